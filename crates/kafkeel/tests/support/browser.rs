//! Headless Chromium, which can reach nothing but loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::eventually;

/// `script` is a shell line that runs `"$@"`.
fn chromium(script: &str, profile: &Path) -> Command {
    let mut chromium = Command::new("sh");
    chromium.args(["-c", script, "sh"]);
    chromium.arg(std::env::var_os("KAFKEEL_TEST_CHROMIUM").unwrap_or("chromium".into()));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--no-proxy-server",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1");
    chromium.arg(format!("--user-data-dir={}", profile.display()));
    // It refuses to run as root with its protection on.
    if profile.metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium
}

/// A page as its script has left it, after some seconds of the browser's own, hurried clock.
pub fn dom_after(seconds: u32, url: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let output = chromium(r#"exec "$@""#, profile.path())
        .args([&format!("--virtual-time-budget={seconds}000"), "--dump-dom", url])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// One tab, driven over the DevTools protocol. It takes any certificate.
pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    tab: Value,
    calls: u64,
    _profile: TempDir,
}

impl Browser {
    pub fn start(width: u32) -> Self {
        let profile = tempfile::tempdir().unwrap();
        // It speaks the protocol on descriptors 3 and 4.
        let mut child =
            chromium(r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, profile.path())
                .args(["--remote-debugging-pipe", "--ignore-certificate-errors"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, replies, tab: Value::Null, calls: 0, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let target = json!({"targetId": target["targetId"], "flatten": true});
        browser.tab = browser.call("Target.attachToTarget", target)["sessionId"].take();
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser
    }

    /// The result, or null if the call failed, as it does between two pages.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if !self.tab.is_null() {
            call["sessionId"] = self.tab.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{call}\0").unwrap();
        let messages = self.replies.by_ref().split(0);
        let mut messages =
            messages.map(|it| serde_json::from_slice::<Value>(&it.unwrap()).unwrap());
        messages.find(|message| message["id"] == self.calls).unwrap()["result"].take()
    }

    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
        self.until("document.readyState == 'complete' && location.href != 'about:blank'");
    }

    pub fn eval(&mut self, script: &str) -> Value {
        let call = json!({"expression": script, "returnByValue": true});
        self.call("Runtime.evaluate", call)["result"]["value"].take()
    }

    pub fn until(&mut self, condition: &str) {
        eventually(|| match self.eval(&format!("Boolean({condition})")) == true {
            true => Ok(()),
            false => Err(format!("{condition} in {}", self.eval("document.body.innerText"))),
        });
    }

    pub fn until_it_shows(&mut self, text: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(text)));
    }

    /// Follows the first link with this text, once there is one.
    pub fn follow(&mut self, text: &str) {
        let link = format!("[...document.links].find(it => it.textContent == {})", json!(text));
        self.until(&format!("(link => link && (window.left = true, link.click(), true))({link})"));
        self.until("!window.left && document.readyState == 'complete'");
    }

    /// Waits until the page's own script has replaced what it shows.
    pub fn until_refreshed(&mut self) {
        self.eval("document.querySelector('main').isOld = true");
        self.until("!document.querySelector('main').isOld");
    }

    /// The text of every cell and figure that is not whole within the window.
    pub fn cut_off(&mut self) -> Value {
        self.eval(
            "[...document.querySelectorAll('td, .tile b, .disk b')].filter(it => {
                const range = document.createRange();
                range.selectNodeContents(it);
                const edge = (it.closest('.scroll, .tile') ?? document.body).getBoundingClientRect().right;
                return range.getBoundingClientRect().right > Math.min(edge, innerWidth) + 1;
            }).map(it => it.textContent)",
        )
    }
}

impl Drop for Browser {
    /// It ends with its pipe, and takes its other processes along.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
