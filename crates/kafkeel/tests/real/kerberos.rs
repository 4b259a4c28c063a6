//! Kerberos logins to a real broker, with the files that Kafka's own tool takes.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use kafkeel_sandbox::{Spec, Tool};

use crate::cluster::{Cluster, Topic, properties, spec};
use crate::kdc::{Kdc, REALM};
use crate::support::served::get;
use crate::support::{Run, Running, command, eventually, is_as_expected};

const MODULE: &str = "com.sun.security.auth.module.Krb5LoginModule required";

struct Scene {
    cluster: Cluster,
    kdc: Kdc,
    seed: String,
}

impl Scene {
    fn up() -> Self {
        // Below the ports that sandboxes find for themselves. The controller takes the second.
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let mut blocks = std::iter::repeat_with(|| fastrand::u16(12_000..19_000));
        let first = blocks.find(|&first| (first..first + 4).all(is_free)).unwrap();
        let (secured, kdc_port) = (first + 2, first + 3);
        let principals =
            [("kafka/localhost", "1h"), ("alice", "1h"), ("bob", "1h"), ("brief", "3s")];
        let kdc = Kdc::start(kdc_port, &principals);

        let listeners = |host| format!("PLAINTEXT://127.0.0.1:{first},KRB://{host}:{secured}");
        let login = format!("{MODULE} {};", keytab(&kdc, "kafka", "kafka/localhost"));
        let mut spec = Spec { brokers: 1, first_port: Some(first), ..spec() };
        spec.broker_jvm_args.push(krb5_option(&kdc));
        spec.broker_properties.extend(properties(&[
            ("listeners", &listeners("127.0.0.1")),
            ("advertised.listeners", &listeners("localhost")),
            (
                "listener.security.protocol.map",
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,KRB:SASL_PLAINTEXT",
            ),
            ("listener.name.krb.gssapi.sasl.jaas.config", &login),
            ("sasl.kerberos.service.name", "kafka"),
            ("connections.max.reauth.ms", "2000"),
        ]));
        let cluster = Cluster::up(&spec, &[Topic { name: "orders", replicas: "1", min_isr: None }]);
        Self { cluster, kdc, seed: format!("localhost:{secured}") }
    }

    /// It names no mechanism, since GSSAPI is the default.
    fn file(&self, setting: &str, options: &str) -> String {
        let text = format!(
            "security.protocol=SASL_PLAINTEXT\n{setting}\nsasl.jaas.config={MODULE} {options};"
        );
        self.cluster.write_file("client.properties", &text)
    }

    fn kafkeel(&self, name: &str, file: &str) -> Command {
        let args = [name, "-b", &self.seed, "--command-config", file, "--request-timeout", "30s"];
        let mut command = command(&args);
        command.args(["-o", "json"]).env_remove("KRB5_CLIENT_KTNAME").env_remove("KAFKA_OPTS");
        command.env("KRB5_CONFIG", self.kdc.path("krb5.conf"));
        command.env("KRB5CCNAME", self.kdc.path("bob.cache"));
        command
    }

    #[track_caller]
    fn assert_works_for_both(&self, file: &str) {
        let mut topics = self.cluster.quick_tool(Tool::Topics);
        topics.env("JDK_JAVA_OPTIONS", krb5_option(&self.kdc));
        let listed = Run::of(topics.args([
            "--bootstrap-server",
            &self.seed,
            "--command-config",
            file,
            "--list",
        ]));
        assert_eq!(listed.stdout.trim(), "orders", "{listed:#?}");
        assert_healthy(&mut self.kafkeel("health", file));
    }
}

fn krb5_option(kdc: &Kdc) -> String {
    format!("-Djava.security.krb5.conf={}", kdc.path("krb5.conf"))
}

fn keytab(kdc: &Kdc, name: &str, principal: &str) -> String {
    let path = kdc.path(&format!("{name}.keytab"));
    format!(r#"useKeyTab=true storeKey=true keyTab="{path}" principal="{principal}@{REALM}""#)
}

#[track_caller]
fn assert_healthy(command: &mut Command) {
    let run = Run::of(command);
    assert_eq!(run.json()["counters"]["partitions"], 1, "{run:#?}");
    assert_eq!(run.code, 0, "{run:#?}");
}

#[track_caller]
fn assert_says(run: Run, parts: &[&str]) {
    let said = Vec::from_iter(run.stderr.split_whitespace()).join(" ");
    assert!(run.code == 3 && parts.iter().all(|part| said.contains(part)), "{parts:?}: {run:#?}");
}

#[test]
#[ignore = "needs Java, Maven, MIT's KDC and --features kerberos"]
fn keytabs_and_ticket_caches_work_as_in_java_and_wrong_ones_say_what_to_change() {
    const SERVICE: &str = "sasl.kerberos.service.name=kafka";
    let scene = Scene::up();
    let kdc = &scene.kdc;
    let alice = keytab(kdc, "alice", "alice");
    let health = |setting, options: &str| {
        Run::of(&mut scene.kafkeel("health", &scene.file(setting, options)))
    };
    assert_says(health(SERVICE, "useTicketCache=true"), &["no Kerberos ticket", "Run kinit"]);

    let cache =
        format!(r#"useTicketCache=true ticketCache="{}" serviceName=kafka"#, kdc.kinit("alice"));
    scene.assert_works_for_both(&scene.file("sasl.mechanism=GSSAPI", &cache));

    let own_cache = kdc.kinit("bob");
    let own_tickets = fs::read(&own_cache).unwrap();
    let file = scene.file(SERVICE, &alice);
    scene.assert_works_for_both(&file);
    assert_healthy(
        scene
            .kafkeel("health", &file)
            .env_remove("KRB5_CONFIG")
            .env("KAFKA_OPTS", krb5_option(kdc)),
    );
    assert!(fs::read(&own_cache).unwrap() == own_tickets, "a keytab changed the user's own cache");
    let piped =
        Run::with_input(&mut scene.kafkeel("health", "/dev/stdin"), &fs::read(file).unwrap());
    assert_says(piped, &["Give a plain file, or export KRB5_CLIENT_KTNAME="]);
    assert_healthy(&mut scene.kafkeel("health", &scene.file(SERVICE, "useTicketCache=true")));

    assert_says(
        health("sasl.kerberos.service.name=other", &alice),
        &[
            "ticket for other/localhost",
            "not found in Kerberos database",
            "Check sasl.kerberos.service.name",
        ],
    );
    assert_says(health("", &alice), &["sasl.kerberos.service.name is not set"]);
    assert_says(health(SERVICE, &keytab(kdc, "missing", "alice")), &["keyTab that cannot be read"]);
    assert_says(
        health(SERVICE, &keytab(kdc, "bob", "alice")),
        &["alice@", "Check keyTab, principal"],
    );
    assert_says(health(SERVICE, ""), &["neither a keytab nor the ticket cache"]);

    kafka_exporters_flags_log_in(&scene);
    a_watch_outlives_its_tickets(&scene, &scene.file(SERVICE, &keytab(kdc, "brief", "brief")));
}

/// The chart of prometheus-community names no user unless SCRAM is on too.
fn kafka_exporters_flags_log_in(scene: &Scene) {
    for user in ["alice", ""] {
        let flags = format!(
            "serve --no-history --listen=0 --request-timeout=30s --kafka.server={} --sasl.enabled \
             --sasl.mechanism=gssapi --sasl.username={user} --sasl.service-name=kafka \
             --sasl.kerberos-config-path={} --sasl.realm={REALM} --sasl.keytab-path={} \
             --sasl.kerberos-auth-type=keytabAuth",
            scene.seed,
            scene.kdc.path("krb5.conf"),
            scene.kdc.path("alice.keytab")
        );
        let mut serve = Running::start(&Vec::from_iter(flags.split(' ')));
        let url = format!("{}/readyz", serve.url());
        eventually(|| is_as_expected(get(&url).unwrap(), &(200, "ok\n".to_owned())));
    }
}

fn a_watch_outlives_its_tickets(scene: &Scene, file: &str) {
    let mut watch =
        Running::of(scene.kafkeel("watch", file).args(["--changes", "--interval", "500ms"]));
    watch.next_event("started");
    eventually(|| (scene.kdc.logins_of("brief") >= 3).then_some(()).ok_or("too few renewals"));
    scene.cluster.create(&[Topic { name: "later", replicas: "1", min_isr: None }]);
    watch.next_event("topic-created");
    assert!(
        watch.events().iter().all(|event| event["event"] != "poll-failed"),
        "{:#?}",
        watch.seen
    );
}
