//! Who is let in, and what the others see.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Instant;

use super::Server;
use crate::Folder;
use crate::support::web_security::{PASSWORD, USER, WebClient, users};
use crate::support::{PATIENCE, command, eventually, is_as_expected};

fn configured(text: &str) -> (Server, Folder) {
    let folder = Folder::with(&[("web.yml", text)]);
    (Server::of(folder.command(""), &["--web.config.file=web.yml"]), folder)
}

fn login(user: &str, password: &str) -> WebClient {
    WebClient::default().with_login(user, password)
}

#[test]
fn without_a_good_login_every_path_but_the_probes_answers_401() {
    // The toolkit's own hash of "fakepassword", which Go made.
    let go = "  carol: $2y$10$QOauhQNbBCuQDKes6eFzPeMqBSjb7Mr5DUmpZ/VcEd00UAV/LDeSi\n";
    let (server, _folder) = configured(&(users("pass:wörd", 4) + go));
    let anyone = WebClient::default;
    for stranger in [
        anyone(),
        login(USER, ""),
        login(USER, "fakepassword"),
        login("nobody", "fakepassword"),
        anyone().with_header("authorization", "Basic !"),
        anyone().with_header("authorization", "Bearer Y2Fyb2w6ZmFrZXBhc3N3b3Jk"),
    ] {
        for path in ["/", "/metrics", "/api/v1/status", "/page.css", "/none", "/healthz/../metrics"]
        {
            let reply = stranger.request(&server.at(path)).unwrap();
            assert_eq!(reply.status(), 401, "{path}");
            assert!(reply.headers()["www-authenticate"].to_str().unwrap().starts_with("Basic "));
        }
        assert_eq!(stranger.get(&server.at("/healthz")).unwrap(), (200, "ok\n".to_owned()));
    }
    for user in [login(USER, "pass:wörd"), login("carol", "fakepassword")] {
        assert_eq!(user.status(&server.at("/")), Some(200));
        assert!(user.get(&server.at("/metrics")).unwrap().1.contains("kafkeel_up"));
    }
}

#[test]
fn only_a_user_is_told_why_it_is_not_ready() {
    let (Server { running: _running, url, cluster }, _folder) = configured(&users(PASSWORD, 4));
    let ask = |client: WebClient| client.get(&format!("{url}/readyz")).unwrap();
    eventually(|| is_as_expected(ask(WebClient::default()), &(200, "ok\n".to_owned())));
    drop(cluster);
    eventually(|| is_as_expected(ask(WebClient::default()), &(503, String::new())));
    assert_eq!(ask(login(USER, "wrong")), (503, String::new()));
    let (status, reason) = ask(login(USER, PASSWORD));
    assert!(status == 503 && reason.contains("127.0.0.1"), "{reason}");
}

#[test]
fn a_new_password_holds_at_once_and_a_bad_or_laxer_file_changes_nothing() {
    let (mut server, folder) = configured(&users("old", 4));
    let write = |text: &str| std::fs::write(folder.0.path().join("web.yml"), text).unwrap();
    let url = server.at("/metrics");
    let statuses = || ["old", "new"].map(|password| login(USER, password).status(&url).unwrap());
    assert_eq!(statuses(), [200, 401]);
    write(&(users("new", 4) + "\n"));
    assert_eq!(statuses(), [401, 200]);
    for (text, why) in [("", "would turn off logins"), ("basic_auth_user: {}", "line 1")] {
        write(text);
        assert_eq!(statuses(), [401, 200]);
        server.await_note(why);
    }
    std::fs::remove_file(folder.0.path().join("web.yml")).unwrap();
    assert_eq!(statuses(), [401, 200]);
    write(&users("old", 4));
    assert_eq!(statuses(), [200, 401]);
}

#[test]
fn wrong_passwords_hold_up_no_known_login_no_other_user_and_no_second_try() {
    const GUESSERS: usize = 48;
    let admin = users("other", 10).lines().last().unwrap().replace(USER, "admin");
    let (server, _folder) = configured(&(users(PASSWORD, 10) + &admin));
    let (url, is_done, refused) =
        (server.at("/metrics"), AtomicBool::new(false), AtomicUsize::new(0));
    let admin = || login("admin", "other");
    let waits = thread::scope(|scope| {
        for _ in 0..GUESSERS {
            scope.spawn(|| {
                // A failure must not leave the scope waiting for ever.
                let began = Instant::now();
                while !is_done.load(SeqCst) && began.elapsed() < PATIENCE {
                    let guess = login("admin", &fastrand::u64(..).to_string());
                    refused.fetch_add((guess.status(&url) == Some(401)).into(), SeqCst);
                }
            });
        }
        let await_guesses = |more: usize| {
            let goal = refused.load(SeqCst) + more;
            eventually(|| (refused.load(SeqCst) >= goal).then_some(()).ok_or("too few refusals"));
        };
        await_guesses(4);
        // It has the name and the address of the guesses, so it stands behind them all.
        scope.spawn(|| admin().status(&url));
        await_guesses(4);
        // Waits are counted in guesses, which a slow machine slows as much.
        let waits = [admin(), admin(), login(USER, PASSWORD)].map(|user| {
            let before = refused.load(SeqCst);
            (user.status(&url), refused.load(SeqCst) - before)
        });
        is_done.store(true, SeqCst);
        drop(server);
        waits
    });
    let is_quick = |(status, guesses): &(_, usize)| *status == Some(200) && *guesses < GUESSERS / 2;
    assert!(waits.iter().all(is_quick), "{waits:?}");
}

#[test]
fn headers_are_added_and_strangers_do_not_use_up_the_rate_limit() {
    let more = "http_server_config:\n  http2: false\n  headers:\n    X-Frame-Options: deny\n    \
        Content-Security-Policy: frame-ancestors 'none'\n    X-XSS-Protection:\n\
        rate_limit:\n  interval: 1h30m\n  burst: 2\n";
    let (server, _folder) = configured(&(users(PASSWORD, 4) + more));
    let (url, user) = (server.at("/"), login(USER, PASSWORD));
    assert_eq!([(); 3].map(|()| login(USER, "wrong").status(&url).unwrap()), [401; 3]);
    let reply = user.request(&url).unwrap();
    assert_eq!(reply.headers()["x-frame-options"], "deny");
    assert_eq!(reply.headers().get_all("content-security-policy").iter().count(), 2);
    assert!(!reply.headers().contains_key("x-xss-protection"));
    assert_eq!([(); 2].map(|()| user.status(&url).unwrap()), [200, 429]);
    assert_eq!(user.status(&server.at("/healthz")), Some(200));
}

#[test]
fn a_file_that_protects_nothing_is_served_with_a_warning() {
    let folder =
        Folder::with(&[("web.yml", "# Nothing yet.\ntls_server_config:\nbasic_auth_users:\n")]);
    let file = folder.0.path().join("web.yml");
    let server = Server::of(command(&[]), &["--web.config.file", file.to_str().unwrap()]);
    assert!(server.running.seen.concat().contains("neither TLS nor a login"));
    assert_eq!(WebClient::default().status(&server.at("/")), Some(200));
}
