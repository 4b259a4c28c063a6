//! Logging in, and staying logged in.

use kafkeel_sandbox::Tool;

use super::cases::{Case, Secured, fails, works};
use super::least_acls;
use super::listeners::Listeners;
use super::token_endpoint::TokenEndpoint;
use crate::cluster::{Cluster, Topic, properties, with_authorizer};
use crate::support::stores::{FOR_LOCALHOST, SECRET, Stores};
use crate::support::{Run, Running, eventually, is_as_expected};

const SASL_SSL: &str =
    "security.protocol=SASL_SSL\nssl.truststore.type=PEM\nssl.truststore.location=ca.crt";
pub const SASL_PLAINTEXT: &str = "security.protocol=SASL_PLAINTEXT";
const SECURITY: &str = "org.apache.kafka.common.security";

/// One cluster serves all three, since it takes longer to start than they take to run.
#[test]
#[ignore = "needs Java, Maven, openssl and Chromium"]
fn logins_work_as_for_kafkas_own_tool_and_last_and_need_only_the_documented_acls_from_3_9() {
    let stores = Stores::new();
    let endpoint = TokenEndpoint::start(&stores);
    let allowed = format!(
        "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={},{}",
        endpoint.url, endpoint.keys_url
    );
    let secured = start(stores, &endpoint, &allowed);
    let jaas = format!(
        "KafkaServer {{ a.B required; }};\n// Ours.\nKafkaClient {{\n  {}\n}};\n",
        module("PLAIN", "ops", SECRET)
    );
    secured.stores.write("jaas.conf", &jaas);
    secured.stores.write("secrets", &format!("password={SECRET}"));

    let cases = Vec::from_iter(passwords().into_iter().chain(tokens(&endpoint)));
    secured.judge(&cases, &[allowed, "-Djava.security.auth.login.config=jaas.conf".to_owned()]);
    flags_stand_in_for_settings(&secured, &endpoint);
    super::exporter_flags::check_logins(&secured, &endpoint);
    a_watch_outlives_its_logins(&secured, &endpoint);
    least_acls::check(&secured);
}

fn start(stores: Stores, endpoint: &TokenEndpoint, java_option: &str) -> Secured {
    stores.issue("broker", "broker", "ca", FOR_LOCALHOST);
    stores.join("broker.pem", &["broker.key", "broker.crt"]);
    let users = least_acls::users().chain(["ops"]);
    let users = String::from_iter(users.map(|user| format!(r#" user_{user}="{SECRET}""#)));
    let plain =
        format!(r#"{SECURITY}.plain.PlainLoginModule required{users} user_odd="{SECRET} ü;=\"";"#);
    let scram = format!("{SECURITY}.scram.ScramLoginModule required;");
    let bearer = format!("{SECURITY}.oauthbearer.OAuthBearerLoginModule required;");
    let validator = format!("{SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler");
    let keystore = stores.path("broker.pem");
    let all = [
        ("ssl.keystore.type", "PEM"),
        ("ssl.keystore.location", &keystore),
        ("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER"),
        ("plain.sasl.jaas.config", &plain),
        ("scram-sha-256.sasl.jaas.config", &scram),
        ("scram-sha-512.sasl.jaas.config", &scram),
        ("oauthbearer.sasl.jaas.config", &bearer),
        ("oauthbearer.sasl.server.callback.handler.class", &validator),
        // The first is shorter than the life of any token, and the second longer.
        ("scram-sha-512.connections.max.reauth.ms", "3000"),
        ("oauthbearer.connections.max.reauth.ms", "3600000"),
    ];
    let mut listeners = Listeners::on_free_ports();
    listeners.add("sasl", "SASL_SSL", &all);
    let few = [("sasl.enabled.mechanisms", "PLAIN"), ("plain.sasl.jaas.config", &plain)];
    listeners.add("plain", "SASL_PLAINTEXT", &few);

    let mut spec = with_authorizer(listeners.spec());
    let closed = properties(&[
        ("allow.everyone.if.no.acl.found", "false"),
        ("super.users", "User:ANONYMOUS;User:ops;User:odd"),
    ]);
    spec.controller_properties.extend(closed.clone());
    spec.broker_properties.extend(closed);
    spec.broker_properties.extend(properties(&[
        ("sasl.oauthbearer.jwks.endpoint.url", &endpoint.keys_url),
        ("sasl.oauthbearer.expected.audience", "kafka"),
        ("sasl.oauthbearer.expected.issuer", "test"),
    ]));
    spec.broker_jvm_args.push(java_option.to_owned());
    let topics = ["orders", "payroll"].map(|name| Topic { name, replicas: "1", min_isr: None });
    let secured = Secured { cluster: Cluster::up(&spec, &topics), listeners, stores };
    for mechanism in ["SCRAM-SHA-256", "SCRAM-SHA-512"] {
        let secret = format!("{mechanism}=[password={SECRET}]");
        secured
            .cluster
            .run_tool(Tool::Configs, &["--alter", "--user", "ops", "--add-config", &secret]);
        let lines = [SASL_SSL, &login(mechanism, "ops", SECRET)];
        eventually(|| {
            is_as_expected(secured.kafkeel("sasl", &lines, &["health"]).stderr, &String::new())
        });
    }
    secured
}

fn module(mechanism: &str, user: &str, password: &str) -> String {
    let class = if mechanism == "PLAIN" { "plain.Plain" } else { "scram.Scram" };
    format!(r#"{SECURITY}.{class}LoginModule required username="{user}" password="{password}";"#)
}

pub fn login(mechanism: &str, user: &str, password: &str) -> String {
    format!("sasl.mechanism={mechanism}\nsasl.jaas.config={}", module(mechanism, user, password))
}

fn oauth(endpoint: &TokenEndpoint, secret: &str, scope: &str) -> String {
    format!(
        "{SASL_SSL}\nsasl.mechanism=OAUTHBEARER\n\
         sasl.oauthbearer.token.endpoint.url={}\n\
         sasl.login.callback.handler.class={SECURITY}.oauthbearer.OAuthBearerLoginCallbackHandler\n\
         sasl.jaas.config={SECURITY}.oauthbearer.OAuthBearerLoginModule required \\\n  \
         clientId='ops' clientSecret='{secret}' scope='{scope}' extension_cluster='one';",
        endpoint.url
    )
}

fn passwords() -> Vec<Case> {
    let plain = |password| login("PLAIN", "ops", password);
    let provider = |class: &str| {
        format!(
            "config.providers=it\nconfig.providers.it.class=org.apache.kafka.common.config.provider.{class}ConfigProvider"
        )
    };
    let check = "Check username and password";
    vec![
        works("sasl", &[SASL_SSL, &plain(SECRET)]),
        works("sasl", &[SASL_SSL, &login("SCRAM-SHA-256", "ops", SECRET)]),
        works("sasl", &[SASL_SSL, &login("SCRAM-SHA-512", "ops", SECRET)]),
        works("plain", &[SASL_PLAINTEXT, &plain(SECRET), "acks=all", "group.id=unused"]),
        works("plain", &[SASL_PLAINTEXT, &login("PLAIN", "odd", r#"hunter2 \u00fc;=\\""#)]),
        works("plain", &[SASL_PLAINTEXT, "sasl.mechanism=PLAIN"]),
        works("plain", &[SASL_PLAINTEXT, &provider("File"), &plain("${it:secrets:password}")]),
        works("plain", &[SASL_PLAINTEXT, &provider("EnvVar"), &plain("${it:KAFKA_PASSWORD}")]),
        fails(
            "plain",
            &[SASL_PLAINTEXT, &provider("EnvVar"), &plain("${it:UNSET_PASSWORD}")],
            "UNSET_PASSWORD, which is not set",
        ),
        fails("sasl", &[SASL_SSL, &plain("not-hunter2")], check),
        fails("sasl", &[SASL_SSL, &login("SCRAM-SHA-256", "ops", "not-hunter2")], check),
        fails("sasl", &[SASL_SSL, &login("SCRAM-SHA-512", "nobody", SECRET)], check),
        fails(
            "plain",
            &[SASL_PLAINTEXT, &login("SCRAM-SHA-512", "ops", SECRET)],
            "does not offer SCRAM-SHA-512, only PLAIN",
        ),
        fails("plaintext", &[SASL_PLAINTEXT, &plain(SECRET)], "this listener has no SASL"),
        fails("plain", &["security.protocol=PLAINTEXT"], "requires SASL"),
        fails("sasl", &[SASL_SSL, "security.protocol=SSL"], "requires SASL"),
        fails("sasl", &[SASL_PLAINTEXT, &plain(SECRET)], "the port speaks TLS"),
    ]
}

fn tokens(endpoint: &TokenEndpoint) -> Vec<Case> {
    vec![
        works("sasl", &[&oauth(endpoint, SECRET, "kafka")]),
        fails(
            "sasl",
            &[&oauth(endpoint, "not-hunter2", "kafka")],
            "HTTP 401 Unauthorized (invalid_client)",
        ),
        fails("sasl", &[&oauth(endpoint, SECRET, "other")], "The broker refuses the token"),
    ]
}

fn flags_stand_in_for_settings(secured: &Secured, endpoint: &TokenEndpoint) {
    let servers = format!("bootstrap.servers={}", secured.listeners.address("sasl"));
    secured.stores.write("token", &endpoint.token("kafka", 3600));
    for (mechanism, flag, value) in [
        ("sasl.mechanism=PLAIN", "--jaas-config", "jaas.conf"),
        ("sasl.mechanism=OAUTHBEARER", "--token-command", "cat token"),
    ] {
        let (lines, args) = ([SASL_SSL, &servers, mechanism], ["health", flag, value]);
        let run = Run::of(&mut secured.command("flags.properties", &lines, &args));
        assert_eq!(run.code, 0, "{run:#?}");
    }
}

fn a_watch_outlives_its_logins(secured: &Secured, endpoint: &TokenEndpoint) {
    let args = ["watch", "-b", &secured.listeners.address("sasl"), "--interval", "200ms"];
    let watch = |name, lines: &[&str]| Running::of(&mut secured.command(name, lines, &args));
    let mut watches = [
        watch("scram.properties", &[SASL_SSL, &login("SCRAM-SHA-512", "ops", SECRET)]),
        watch("token.properties", &[&oauth(endpoint, SECRET, "brief")]),
    ];
    // By the third token the first has expired, and so have two SCRAM logins.
    eventually(|| (endpoint.brief_tokens() >= 3).then_some(()).ok_or("too few tokens"));
    for watch in &mut watches {
        watch.skip_what_is_printed();
        watch.until(|line| line == "---");
        watch.until(|line| line == "---");
        // Apart from their times, all ticks are alike.
        let ticks = watch.seen.split_inclusive(|line| line == "---");
        let ticks = Vec::from_iter(ticks.map(|tick| &tick[1..]));
        assert!(ticks[1].iter().any(|line| line.contains("orders")), "{ticks:#?}");
        assert!(ticks[1..].iter().all(|tick| *tick == ticks[1]), "{ticks:#?}");
    }
}
