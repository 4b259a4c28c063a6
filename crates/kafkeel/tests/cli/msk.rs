//! What the binary sends for MSK's IAM logins. The broker and STS are fakes, and the keys made up.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};
use kafkeel_fake::{ApiKey, FakeCluster, Fault};
use serde_json::Value;
use tempfile::TempDir;

use crate::healthy_cluster;
use crate::support::{Run, Running, command, eventually};

const ROLE: &str = r#"awsRoleArn="arn:aws:iam::123456789012:role/ops" awsRoleSessionName="drill"
    awsRoleExternalId="ticket-7" awsStsRegion="eu-north-1""#;
const SASL_AUTHENTICATION_FAILED: i16 = 58;

struct Scene {
    cluster: FakeCluster,
    home: TempDir,
    sts: String,
    /// Each request that STS has had.
    asked: Receiver<String>,
}

impl Scene {
    /// `answer` gives STS's status and body for its nth request.
    fn new(answer: fn(usize) -> (u16, String)) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let sts = format!("http://{}", listener.local_addr().unwrap());
        let (sender, asked) = mpsc::channel();
        thread::spawn(move || {
            for (count, mut stream) in listener.incoming().flatten().enumerate() {
                let _ = sender.send(read_request(BufReader::new(&stream)));
                let (status, body) = answer(count);
                let _ = write!(stream, "HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n{body}");
            }
        });
        Self { cluster: healthy_cluster(), home: tempfile::tempdir().unwrap(), sts, asked }
    }

    fn command(&self, name: &str, sasl: &str) -> Command {
        let file = self.home.path().join("client.properties");
        fs::write(&file, format!("security.protocol=SASL_PLAINTEXT\n{sasl}")).unwrap();
        self.command_with(&[name, "--command-config", file.to_str().unwrap()])
    }

    fn command_with(&self, args: &[&str]) -> Command {
        let mut command = command(args);
        command.args(["-b", &self.cluster.bootstrap(), "--request-timeout", "60s"]);
        command.env_clear().env("HOME", self.home.path()).envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", &self.sts),
            ("AWS_ACCESS_KEY_ID", "AKIDENVIRONMENT"),
            ("AWS_SECRET_ACCESS_KEY", "hush-environment"),
            ("AWS_REGION", "eu-west-1"),
        ]);
        command
    }

    fn health(&self, options: &str) -> Run {
        Run::of(&mut self.command("health", &iam(options)))
    }

    fn write_profiles(&self, text: &str) {
        fs::create_dir_all(self.home.path().join(".aws")).unwrap();
        fs::write(self.home.path().join(".aws/credentials"), text).unwrap();
    }

    /// The mechanism and the latest message.
    fn login(&self) -> Option<(String, String)> {
        self.cluster.edit(|state| {
            let message = String::from_utf8(state.sasl_messages.last()?.clone()).unwrap();
            Some((state.sasl_mechanism.clone()?, message))
        })
    }

    /// That of a health check, which must pass.
    fn payload(&self, options: &str) -> Value {
        let run = self.health(options);
        assert_eq!(run.code, 0, "{run:#?}");
        let (mechanism, message) = self.login().unwrap();
        assert_eq!(mechanism, "AWS_MSK_IAM");
        serde_json::from_str(&message).unwrap()
    }
}

fn read_request(mut stream: impl BufRead) -> String {
    let mut request = String::new();
    while stream.read_line(&mut request).unwrap() > "\r\n".len() {}
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.unwrap().parse().unwrap();
    stream.by_ref().take(length).read_to_string(&mut request).unwrap();
    request
}

fn iam(options: &str) -> String {
    format!(
        "sasl.mechanism=AWS_MSK_IAM
        sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required {};
        sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler ",
        options.replace('\n', " ")
    )
}

fn grant(count: usize, seconds: i64) -> (u16, String) {
    let expiry = Timestamp::now() + SignedDuration::from_secs(seconds);
    let body = format!(
        "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>AKIDROLE{count}</AccessKeyId>\
         <SecretAccessKey>hush-role</SecretAccessKey><SessionToken>hush-session</SessionToken>\
         <Expiration>{expiry}</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
    );
    (200, body)
}

fn deny(_: usize) -> (u16, String) {
    let error = "<Error><Code>AccessDenied</Code><Message>hush</Message></Error>";
    (403, format!("<ErrorResponse>{error}</ErrorResponse>"))
}

fn key_and_region(payload: &Value) -> [&str; 2] {
    let scope = Vec::from_iter(payload["x-amz-credential"].as_str().unwrap().split('/'));
    [scope[0], scope[2]]
}

#[test]
fn the_payload_is_signed_with_the_environment_s_keys_or_the_named_profile_s() {
    let scene = Scene::new(deny);
    let payload = scene.payload("");
    assert_eq!(key_and_region(&payload), ["AKIDENVIRONMENT", "eu-west-1"]);
    assert_eq!([&payload["host"], &payload["action"]], ["127.0.0.1", "kafka-cluster:Connect"]);
    assert_eq!(payload["x-amz-signature"].as_str().unwrap().len(), 64);

    scene.write_profiles("[ops]\naws_access_key_id=AKIDPROFILE\naws_secret_access_key=hush\n");
    assert_eq!(key_and_region(&scene.payload("awsProfileName=ops"))[0], "AKIDPROFILE");
}

#[test]
fn the_token_handler_sends_a_signed_url_as_a_bearer_token() {
    let scene = Scene::new(deny);
    let handler = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";
    let sasl = format!(
        "sasl.mechanism=OAUTHBEARER
        sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
        sasl.login.callback.handler.class={handler}
        sasl.client.callback.handler.class={handler}"
    );
    let run = Run::of(&mut scene.command("health", &sasl));
    assert_eq!(run.code, 0, "{run:#?}");
    assert_signed_url(scene.login().unwrap(), "eu-west-1");
}

#[test]
fn kafka_exporters_flags_send_such_a_token_for_their_region() {
    let scene = Scene::new(deny);
    let flags = "serve --no-history --listen=0 --sasl.enabled --sasl.mechanism=awsiam \
        --sasl.aws-region=ap-south-1";
    let _serve = Running::of(&mut scene.command_with(&Vec::from_iter(flags.split(' '))));
    assert_signed_url(eventually(|| scene.login().ok_or("no login")), "ap-south-1");
}

#[track_caller]
fn assert_signed_url((mechanism, message): (String, String), region: &str) {
    assert_eq!(mechanism, "OAUTHBEARER");
    let token = message.strip_prefix("n,,\x01auth=Bearer ").unwrap().strip_suffix("\x01\x01");
    let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token.unwrap()).unwrap()).unwrap();
    let start = format!("https://kafka.{region}.");
    assert!(url.starts_with(&start) && url.contains("=AKIDENVIRONMENT"), "{url}");
}

#[test]
fn a_role_is_assumed_once_for_all_brokers() {
    let scene = Scene::new(|count| grant(count, 3600));
    let payload = scene.payload(ROLE);
    assert_eq!(key_and_region(&payload), ["AKIDROLE0", "eu-west-1"]);
    assert_eq!(payload["x-amz-security-token"], "hush-session");
    let asked = Vec::from_iter(scene.asked.try_iter());
    assert_eq!(asked.len(), 1);
    for part in ["AKIDENVIRONMENT", "/eu-north-1/sts/", "role%2Fops", "Name=drill", "Id=ticket-7"] {
        assert!(asked[0].contains(part), "no {part} in {asked:?}");
    }
}

#[test]
fn a_watch_outlives_its_credentials() {
    let scene = Scene::new(|count| grant(count, 6));
    scene.cluster.edit(|state| state.sasl_session_ms = 500);
    let _watch = Running::of(scene.command("watch", &iam(ROLE)).args(["--interval", "500ms"]));
    eventually(|| {
        scene.login().filter(|(_, sent)| sent.contains("AKIDROLE1")).ok_or("the old key")
    });
}

#[test]
fn each_failure_says_what_to_change_and_holds_no_secret() {
    let scene = Scene::new(deny);
    let assert_says = |run: Run, expected: &str| {
        let said = Vec::from_iter(run.stderr.split_whitespace()).join(" ");
        assert!(run.code == 3 && said.contains(expected), "no {expected} in {run:#?}");
        assert!(!format!("{run:?}").contains("hush"), "{run:#?}");
    };
    assert_says(scene.health(ROLE), "role/ops: AWS answers AccessDenied. Check your own");
    assert_says(scene.health("awsRoleSecretAccessKey=hush"), "only one of awsRoleAccessKeyId");
    assert_says(scene.health("awsProfileName=ops"), "no AWS credentials from the profile ops");
    assert_says(
        Run::of(scene.command("health", &iam("")).env_remove("AWS_REGION")),
        "Set AWS_REGION",
    );
    assert_eq!(scene.login(), None);

    for broker in 1..=3 {
        let refusal = Fault::Error(SASL_AUTHENTICATION_FAILED);
        scene.cluster.set_fault(broker, Some(ApiKey::SaslAuthenticate), refusal);
    }
    assert_says(scene.health(""), "may kafka-cluster:Connect");
    scene.write_profiles("[ops]\naws_secret_access_key hush\n");
    assert_says(scene.health("awsProfileName=ops"), "malformed. Check awsProfileName");
}
