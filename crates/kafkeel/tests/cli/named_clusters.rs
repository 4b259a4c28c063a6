//! `--cluster`, and the file that gives the names.

use kafkeel_fake::FakeCluster;

use crate::support::Run;
use crate::{Folder, healthy_cluster};

/// A config folder in which `east` is healthy and `west` has lost a broker.
fn two_clusters(more_of_west: &str) -> (Folder, [FakeCluster; 2]) {
    let (east, west) = (healthy_cluster(), healthy_cluster());
    let text = format!(
        "[clusters.east]\nbootstrap_server = \"{}\"\n[clusters.west]\nbootstrap_server = \"{}\"\n{more_of_west}",
        east.bootstrap(),
        west.bootstrap()
    );
    west.edit(|state| state.fence(3));
    let folder = Folder::with(&[]);
    std::fs::create_dir(folder.0.path().join("kafkeel")).unwrap();
    std::fs::write(folder.0.path().join("kafkeel/clusters.toml"), text).unwrap();
    (folder, [east, west])
}

fn run(folder: &Folder, line: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = folder.command(&format!("{line} --request-timeout 60s"));
    Run::of(command.env("XDG_CONFIG_HOME", folder.0.path()).envs(variables.iter().copied()))
}

#[test]
fn a_flag_outranks_the_environment_and_two_variables_are_refused() {
    let (folder, [east, _west]) = two_clusters("");
    let (seeds, in_west) = (east.bootstrap(), [("KAFKEEL_CLUSTER", "west")]);
    let code = |line: &str, variables: &[(&str, &str)]| run(&folder, line, variables).code;
    assert_eq!([code("health --cluster east", &[]), code("health --cluster west", &[])], [0, 1]);
    assert_eq!(code("health", &in_west), 1);
    assert_eq!(code("health --cluster east", &in_west), 0);
    assert_eq!(code(&format!("health -b {seeds}"), &in_west), 0);
    assert_eq!(code("health --cluster west", &[("KAFKEEL_BOOTSTRAP_SERVER", &seeds)]), 1);
    let both = run(&folder, "health", &[in_west[0], ("KAFKEEL_BOOTSTRAP_SERVER", &seeds)]);
    assert!(both.code == 3 && both.stderr.contains("Unset one"), "{both:#?}");
    // The login of another cluster is not even opened.
    let others = [("KAFKEEL_COMMAND_CONFIG", "absent"), ("KAFKEEL_METRICS_URL", "no URL")];
    assert_eq!(code("snapshot --cluster east", &others), 0);
    let report = run(&folder, "health --cluster west -o json", &others).stdout;
    assert!(report.contains(" --command-config /dev/null"), "{report}");
}

#[test]
fn a_clusters_disks_lie_beside_the_file_and_give_way_to_those_on_the_command_line() {
    let (folder, _clusters) = two_clusters("disks = \"disks.csv\"\n");
    for (path, size) in [("kafkeel/disks.csv", "7TB"), ("other.csv", "9TB")] {
        let table = format!("broker,log_dir,capacity\n1,/var/lib/kafka/data,{size}\n");
        std::fs::write(folder.0.path().join(path), table).unwrap();
    }
    let capacity =
        |line: &str| run(&folder, line, &[]).json()["disks"][0]["capacity_bytes"].as_f64();
    assert_eq!(capacity("disks -o json --cluster west"), Some(7e12));
    assert_eq!(capacity("disks -o json other.csv --cluster west"), Some(9e12));
    assert_eq!(run(&folder, "health --cluster west", &[]).code, 1);
}

#[test]
fn a_fault_names_its_line_and_a_wrong_name_lists_the_right_ones() {
    for (more, line, expected) in [
        ("", "health --cluster north", "has no cluster north. It has east and west"),
        ("", "health --clusters kafkeel/clusters.toml", "pick one cluster with --cluster NAME"),
        ("", "health --cluster east --clusters absent.toml", "cannot open absent.toml"),
        ("", "serve --clusters --command-config /dev/null", "its own command_config"),
        ("", "serve --clusters --token-command true", "one login must not go to every cluster"),
        ("command_config = 'a'", "serve --cluster west --tls.enabled", "has a command_config"),
        ("prob = true", "serve --clusters", "clusters.toml, line 5: unknown field `prob`"),
        ("metrics_url = 'host:9405'", "health --cluster east", "line 5: metrics_url must be"),
        ("command_config = 'absent'", "health --cluster west", "clusters.toml, line 5: "),
        ("disks = ['absent']", "disks --cluster west", "clusters.toml, line 5: cannot open"),
    ] {
        let (folder, _clusters) = two_clusters(more);
        let run = run(&folder, line, &[]);
        assert!(run.code == 3 && run.stderr.replace('\n', " ").contains(expected), "{run:#?}");
    }
}
