//! The page, in a real browser.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kafkeel_fake::{FakeCluster, LogDir};
use serde_json::json;

use super::clusters::serve_all;
use super::{await_looks, serve};
use crate::healthy_cluster;
use crate::support::browser::{Browser, dom_after};
use crate::support::{await_series, eventually, is_as_expected};
use crate::transactions::open_transaction;

const HOSTILE: &str = r#""><img src=x onerror=alert(1)><script>"#;

#[test]
fn a_topics_page_shows_its_hanging_transaction_and_no_other_topics_does() {
    let cluster = open_transaction(None);
    cluster.edit(|state| state.add_topic("order", 1, 3, 2));
    let served = serve(&cluster, &[]);
    let hangs = |topic| {
        served.get(&format!("/topics/{topic}")).unwrap().1.contains("</span> 1 transaction hangs")
    };
    eventually(|| is_as_expected([hangs("orders"), hangs("order")], &[true, false]));
}

#[test]
fn events_and_findings_are_on_the_pages_of_their_own_subjects() {
    let cluster = FakeCluster::start(12).unwrap();
    cluster.edit(|state| {
        for name in ["a", "b", "c", "orders", "order"] {
            state.add_topic(name, 1, 2, 1);
            let replicas = if name == "order" { vec![1, 3] } else { vec![12, 2] };
            state.topics.get_mut(name).unwrap().partitions[0] =
                kafkeel_fake::Partition::healthy(replicas);
        }
    });
    let served = serve(&cluster, &[]);
    await_series(&served, &[("kafkeel_verdict", Some(0))]);
    cluster.edit(|state| state.fence(12));
    await_series(
        &served,
        &[("kafkeel_under_replicated_partitions", Some(4)), ("kafkeel_verdict", Some(1))],
    );
    let pages = ["/topics/orders", "/topics/order", "/brokers/12", "/brokers/1", "/brokers/2"];
    let with = |text: &str| pages.map(|page| served.get(page).unwrap().1.contains(text));
    await_looks(&served, 1);
    // The message names only a, b and c.
    assert_eq!(with("4 ISRs shrank"), [true, false, true, false, false]);
    assert_eq!(with("4 leaders moved"), [true, false, true, false, true]);
    eventually(|| {
        is_as_expected(with(r#"data-key="under-replicated""#), &[true, false, true, false, false])
    });
    eventually(|| {
        is_as_expected(with("Elsewhere in the cluster"), &[false, true, false, true, true])
    });
}

#[test]
fn what_is_not_there_gets_a_page_that_says_so() {
    let cluster = healthy_cluster();
    let served = serve(&cluster, &[]);
    await_series(&served, &[("kafkeel_verdict", Some(0))]);
    for (path, thing) in [
        ("/brokers/abc", "broker abc"),
        ("/brokers/99999999999", "broker 99999999999"),
        ("/topics/none", "topic none"),
        ("/groups/a%2Fb", "group a/b"),
        ("/groups/?id=..", "group .."),
    ] {
        let (status, page) = served.get(path).unwrap();
        assert!(status == 404 && page.contains(&format!("<h1>there is no {thing}</h1>")), "{page}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone_no_figure_is_cut_every_list_has_its_rest_and_the_focus_stays() {
    let cluster = healthy_cluster();
    cluster.edit(|state| {
        state.add_topic("a-topic-with-many-partitions", 2100, 3, 2);
        state.topics.get_mut("orders").unwrap().partitions[0].high_watermark = 1_234_567_890_123;
        state.fence(3);
    });
    let served =
        serve_all(&[("east", &cluster)], &["--offsets-interval", "1s", "--slow-interval", "1s"]);
    let mut browser = Browser::start(360);
    browser.open(&served.url);
    browser.until_it_shows("2,106");
    assert_eq!(browser.cut_off(), json!([]));
    browser.follow("east");
    browser.until_it_shows("Partitions in trouble");
    assert_eq!(browser.cut_off(), json!([]));

    browser.eval("document.querySelectorAll('td a[href$=\"brokers/1\"]')[1].focus()");
    let focus = "[document.activeElement.textContent, document.activeElement.closest('tr').cells[0].textContent, scrollY]";
    let before = browser.eval(focus);
    browser.until_refreshed();
    assert!(before[0] == "1" && before[2].as_f64() > Some(0.0), "{before}");
    assert_eq!(browser.eval(focus), before);

    browser.follow("and 2,098 more");
    browser.follow("and 106 more");
    browser.until("document.querySelectorAll('tr').length == 107");
    browser.follow("orders-0");
    browser.until_it_shows("1234567890123");
    assert_eq!(browser.cut_off(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn each_volume_has_its_own_bar_and_a_full_one_is_critical() {
    const TB: i64 = 1_000_000_000_000;
    let cluster = healthy_cluster();
    let dir = |path: &str, total_bytes, usable_bytes| LogDir {
        path: path.to_owned(),
        total_bytes,
        usable_bytes,
        ..LogDir::default()
    };
    cluster.edit(|state| {
        state.brokers.get_mut(&1).unwrap().log_dirs =
            vec![dir("/a", TB, TB / 2), dir("/b", 2 * TB, 0)];
        state.brokers.get_mut(&2).unwrap().log_dirs = vec![dir("/c", 900_000 * TB, 800_000 * TB)];
    });
    let served = serve(&cluster, &[]);
    let mut browser = Browser::start(1280);
    browser.open(&format!("{}/brokers/1", served.url));
    browser.until_it_shows("CRITICAL");
    let bars = "[...document.querySelectorAll('.disk')].map(it => [it.title.split(':')[0], it.classList.contains('critical'),
        Math.round(100 * it.querySelector('rect').getBoundingClientRect().width / it.querySelector('svg').getBoundingClientRect().width)])";
    assert_eq!(browser.eval(bars), json!([["/a", false, 50], ["/b", true, 100]]));

    browser.open(&format!("{}/brokers/2", served.url));
    eventually(|| {
        crate::load::write(&cluster, 10);
        cluster.edit(|state| state.brokers.get_mut(&2).unwrap().log_dirs[0].usable_bytes -= 10_000);
        await_looks(&served, 1);
        let text = browser.eval("document.querySelector('.disk').innerText");
        text.to_string().contains("full in over a year").then_some(()).ok_or(text)
    });
    browser.until("document.querySelector('.verdict.healthy') && document.querySelector('.elsewhere .critical')");
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_follows_the_cluster_keeps_names_as_text_and_says_when_it_is_cut_off() {
    let cluster = healthy_cluster();
    cluster.edit(|state| {
        let broker = state.brokers.get_mut(&1).unwrap();
        (broker.rack, broker.log_dirs[0].path) = (Some(HOSTILE.to_owned()), format!("/{HOSTILE}"));
        state.add_topic(HOSTILE, 1, 3, 2);
    });
    let served = Arc::new(serve(&cluster, &[]));
    await_series(&served, &[("kafkeel_verdict", Some(0))]);

    // Stands between the two: the first load is healthy, the second is not, and later ones fail.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, loads) =
        (format!("http://{}/", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let (cluster, counted) = (Arc::new(cluster), Arc::clone(&loads));
    // The relay outlives the test, and must not keep the server alive.
    let server = Arc::downgrade(&served);
    let relay = move |mut stream: std::net::TcpStream| {
        let served = server.upgrade()?;
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let path = head.first()?.split(' ').nth(1)?;
        match (path == "/").then(|| counted.fetch_add(1, Ordering::SeqCst)) {
            Some(1) => {
                cluster.edit(|state| state.fence(3));
                await_series(
                    &served,
                    &[
                        ("kafkeel_under_replicated_partitions", Some(7)),
                        ("kafkeel_verdict", Some(1)),
                    ],
                );
            }
            Some(2..) => return None,
            _ => {}
        }
        let kind = ["css", "js"]
            .into_iter()
            .zip(["css", "javascript"])
            .find(|(end, _)| path.ends_with(end));
        let (kind, body) = (kind.map_or("html", |(_, kind)| kind), served.get(path).ok()?.1);
        write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/{kind}; charset=utf-8\r\n\r\n{body}")
            .ok()
    };
    std::thread::spawn(move || {
        for (stream, relay) in listener.incoming().flatten().zip(std::iter::repeat(relay)) {
            std::thread::spawn(move || relay(stream));
        }
    });

    let dom = dom_after(5, &url);
    assert!(
        loads.load(Ordering::SeqCst) > 2 && dom.contains("broker 3 is missing from 7 ISRs"),
        "{dom}"
    );
    assert!(dom.contains(r#"role="alert">Stale: kafkeel does not answer"#), "{dom}");
    assert!(
        dom.contains("<h2>\"&gt;&lt;img src=x onerror=alert(1)&gt;&lt;script&gt;</h2>"),
        "{dom}"
    );
    // The relay drops the content policy, so it is the escaping alone that is tested.
    let outside_titles: String = dom
        .split(" title=\"")
        .map(|part| part.split_once('"').map_or(part, |(_, rest)| rest))
        .collect();
    assert_eq!(
        (outside_titles.matches("<img").count(), outside_titles.matches("<script").count()),
        (0, 1),
        "{dom}"
    );
    assert!(!dom.contains("http://") && !dom.contains("https://"), "{dom}");
}
