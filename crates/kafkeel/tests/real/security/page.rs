//! The page in a browser, with a login to the cluster and another to kafkeel.

use super::cases::Secured;
use super::sasl::{SASL_PLAINTEXT, login};
use crate::support::browser::Browser;
use crate::support::served::Served;
use crate::support::stores::SECRET;
use crate::support::web_security::{PASSWORD, USER, WebSecurity};

/// By now an ACL hides the topic `payroll` from everyone, and the user `health` may see no group.
pub fn check(secured: &Secured) {
    let (security, mut browser) = (WebSecurity::new(), Browser::start(1280));
    let mut open = |password: &str| {
        let lines = [SASL_PLAINTEXT, &login("PLAIN", "health", password)];
        secured.stores.write("serve.properties", &lines.join("\n"));
        let served = Served::start(&[
            "-b",
            &secured.listeners.address("plain"),
            "--command-config",
            &secured.stores.path("serve.properties"),
            "--web.config.file",
            &security.file,
            "--interval",
            "1s",
            "--request-timeout",
            "30s",
        ])
        .unwrap();
        browser.open(&served.url.replace("://", &format!("://{USER}:{PASSWORD}@")));
        let expected = if password == SECRET { "payroll" } else { "login failed" };
        browser.until(&format!("document.body.textContent.includes('{expected}')"));
        // The script's own requests carry the login too.
        browser.until_refreshed();
        browser.until(
            "document.querySelector('.verdict.unknown') && document.getElementById('lost').hidden",
        );
        let page = browser.eval("document.querySelector('main').textContent").to_string();
        assert!(!page.contains(password), "{page}");
        browser.eval("document.querySelector('.tile b').textContent")
    };
    // Neither may show a count of 0 for offline partitions.
    assert_eq!([open(SECRET), open("not-the-password")], ["?"; 2]);
}
