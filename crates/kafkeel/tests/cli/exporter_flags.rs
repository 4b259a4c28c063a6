//! The flags of kafka_exporter that do nothing here, and those that cannot be honoured.

use crate::Folder;
use crate::support::Run;

/// The port is out of range, so a run that gets as far as listening ends there.
fn serve(flags: &str) -> Run {
    let start = "serve --kafka-exporter --no-history --kafka.server=127.0.0.1:1 --listen :70000";
    Folder::with(&[("empty", "")]).run(&format!("{start} {flags}"))
}

#[test]
fn tuning_and_security_that_is_off_are_accepted() {
    let run = serve(
        "--verbosity=1 --log.enable-sarama --log.level debug --log.format=json --kafka.version=3.0.0 \
         --refresh.metadata 30s --topic.workers=8 --no-concurrent.enable --concurrent.enable=true \
         --kafka.allow-auto-topic-creation --use.consumelag.zookeeper --zookeeper.server=a:1 \
         --zookeeper.server=b:1 --sasl.enabled=false --no-tls.enabled --sasl.handshake --sasl.username=",
    );
    assert!(run.stderr.contains("cannot listen on :70000"), "{run:#?}");
    assert!(run.stderr.contains("ZooKeeper are not read"), "{run:#?}");
}

#[test]
fn a_switch_with_an_empty_value_is_off() {
    let run = serve("--sasl.enabled= --tls.enabled= --server.tls.enabled= --sasl.handshake=");
    assert!(run.stderr.contains("cannot listen on :70000"), "{run:#?}");
}

#[test]
fn a_charts_address_outranks_that_of_the_script_that_wraps_us() {
    let run = serve("--web.listen-address=:70001");
    assert!(run.stderr.contains("cannot listen on :70001"), "{run:#?}");
}

#[test]
fn flags_that_would_be_less_secure_than_they_look_are_refused_and_no_secret_is_shown() {
    for (flags, wanted) in [
        ("--sasl.password -hunter2", "--sasl.password does nothing without --sasl.enabled"),
        ("--tls.ca-file=ca.pem", "does nothing without --tls.enabled"),
        ("--server.tls.mutual-auth-enabled=true", "does nothing without --server.tls.enabled"),
        ("--sasl.enabled --sasl.username --tls.enabled", "required for '--sasl.username"),
        ("--sasl.enabled --sasl.password --tls.enabled", "required for '--sasl.password"),
        ("--sasl.password --sasl.username=hunter2", "required for '--sasl.password"),
        ("--sasl.password --no-offset.show-all", "required for '--sasl.password"),
        ("--tls.key-file --sasl.password=hunter2", "required for '--tls.key-file"),
        ("--tls.enabled= --tls.ca-file=ca.pem", "does nothing without --tls.enabled"),
        ("--tls.key-file '-----BEGIN hunter2'", "does nothing without --tls.enabled"),
        (
            "--tls.enabled --tls.ca-file=MC4CAQAwBQYDK2VwBCIEIhunter2/hunter2+hunter2hunter2=",
            "cannot read --tls.ca-file <not shown",
        ),
        ("--tls.enabled=maybe", "invalid value"),
        ("--sasl.enabled --no-sasl.enabled --sasl.password=hunter2", "is passed over"),
        ("--no-sasl.enabled --sasl.enabled --sasl.password=hunter2", "needs --sasl.username"),
        ("--sasl.enabled --sasl.username=hunter2", "or the variable SASL_USER_PASSWORD"),
        ("--sasl.enabled --sasl.mechanism=hunter2", "must be plain, scram-sha256"),
        ("--sasl.enabled --sasl.mechanism=oauthbearer", "needs --sasl.oauthbearer-token-url"),
        ("--sasl.enabled --sasl.mechanism=gssapi --sasl.password=hunter2", "=keytabAuth"),
        ("--tls.enabled --tls.ca-file=none", "cannot read --tls.ca-file none"),
        ("--tls.enabled --tls.ca-file=empty", "--tls.ca-file empty holds no certificate"),
        ("--tls.enabled --tls.ca-file=-----hunter2", "takes the path of a file"),
        ("--tls.enabled --tls.cert-file=empty", "both --tls.cert-file and --tls.key-file"),
        ("--tls.enabled --command-config=empty", "not both"),
        ("--server.tls.enabled", "needs --server.tls.cert-file"),
        (
            "--server.tls.enabled --server.tls.cert-file=a --server.tls.key-file=a --web.config.file=a",
            "not both",
        ),
    ] {
        let run = serve(flags);
        assert!(run.code == 3 && run.stderr.contains(wanted), "{flags}: {run:#?}");
        assert!(!run.stderr.contains("hunter2"), "{run:#?}");
    }
}
