//! A webhook on loopback, which keeps what it is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::eventually;

/// It stands in the URL, as a token does in Slack's.
pub const TOKEN: &str = "T000-s3cr3t";

#[derive(Default)]
struct State {
    /// `None` leaves a request unanswered.
    status: Option<u16>,
    accepted: Vec<Value>,
    attempts: usize,
    unanswered: Vec<TcpStream>,
}

pub struct Hook {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Hook {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/services/{TOKEN}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { status: Some(200), ..State::default() }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                answer(stream, &shared);
            }
        });
        Self { url, state }
    }

    pub fn answer_with(&self, status: Option<u16>) {
        let mut state = self.state.lock().unwrap();
        state.status = status;
        state.unanswered.clear();
    }

    pub fn attempts(&self) -> usize {
        self.state.lock().unwrap().attempts
    }

    pub fn posts(&self) -> Vec<Value> {
        self.state.lock().unwrap().accepted.clone()
    }

    /// The events of the posts about findings with this code.
    pub fn events_of(&self, code: &str) -> Vec<Value> {
        let own = self.posts().into_iter().filter(|post| post["finding"]["code"] == code);
        own.map(|post| post["event"].clone()).collect()
    }

    pub fn await_post(&self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        eventually(|| self.posts().into_iter().find(&is_awaited).ok_or_else(|| self.posts()))
    }

    pub fn await_event(&self, event: &str, code: &str) -> Value {
        self.await_post(|post| post["event"] == event && post["finding"]["code"] == code)
    }
}

/// `None` if the sender went away.
fn answer(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head =
        Vec::from_iter(lines.take_while(|line| !line.is_empty()).map(|it| it.to_lowercase()));
    let length =
        head.iter().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?;
    let body = serde_json::from_reader(reader.take(length)).ok()?;
    assert!(head.iter().any(|line| line.starts_with("content-type: application/json")), "{head:?}");
    let mut state = state.lock().unwrap();
    state.attempts += 1;
    let Some(status) = state.status else {
        state.unanswered.push(stream);
        return Some(());
    };
    state.accepted.extend((status == 200).then_some(body));
    write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").ok()
}
