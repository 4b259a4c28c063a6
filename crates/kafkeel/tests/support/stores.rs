//! Keys and certificates, made afresh for each test. openssl makes those in PEM, which keytool cannot.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

/// Every secret in these tests has this in it, so that a leak is easy to find.
pub const SECRET: &str = "hunter2";
pub const FOR_LOCALHOST: &str = "subjectAltName=DNS:localhost";
pub const IS_CA: &str = "basicConstraints=critical,CA:TRUE";

pub struct Stores(TempDir);

impl Stores {
    /// Begins with the CA `ca`.
    pub fn new() -> Self {
        let stores = Self(tempfile::tempdir().unwrap());
        stores.issue("ca", "ca", "ca", IS_CA);
        stores
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, file: &str) -> String {
        self.dir().join(file).to_str().unwrap().to_owned()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, content: &str) {
        fs::write(self.path(file), content).unwrap();
    }

    pub fn join(&self, file: &str, parts: &[&str]) {
        self.write(file, &String::from_iter(parts.iter().map(|part| self.read(part))));
    }

    /// A file's text as the value of a property.
    pub fn inline(&self, file: &str) -> String {
        self.read(file).trim().replace('\n', " \\\n    ")
    }

    /// Makes `NAME.key` and `NAME.csr`.
    pub fn request(&self, name: &str, common_name: &str) {
        self.openssl(&format!(
            "req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={common_name} \
             -keyout {name}.key -out {name}.csr"
        ));
    }

    /// Makes `NAME.key` and `NAME.crt`. The issuer may be `name` itself.
    pub fn issue(&self, name: &str, common_name: &str, issuer: &str, extensions: &str) {
        self.request(name, common_name);
        self.sign(name, issuer, extensions);
    }

    pub fn sign(&self, name: &str, issuer: &str, extensions: &str) {
        self.write("extensions", extensions);
        let signer = match issuer == name {
            true => format!("-signkey {name}.key"),
            false => format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial"),
        };
        self.openssl(&format!(
            "x509 -req -in {name}.csr {signer} -extfile extensions -out {name}.crt"
        ));
    }

    /// A certificate for localhost, as `openssl x509 -req` made them before OpenSSL 3.2.
    pub fn issue_version_1(&self, name: &str, issuer: &str) {
        self.request(name, "localhost");
        let files = format!("-in {name}.csr -CA {issuer}.crt -CAkey {issuer}.key -out {name}.crt");
        let is_version_1 =
            || self.openssl(&format!("x509 -text -in {name}.crt")).contains("Version: 1");
        self.openssl(&format!("x509 -req -CAcreateserial {files}"));
        if !is_version_1() {
            self.openssl(&format!("req -x509v1 -config /dev/null {files}"));
        }
        assert!(is_version_1());
    }

    #[track_caller]
    pub fn openssl(&self, args: &str) -> String {
        self.run(&mut Command::new("openssl"), args)
    }

    #[track_caller]
    pub fn keytool(&self, args: &str) {
        let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
        let program = home.map_or("keytool".into(), |home| Path::new(&home).join("bin/keytool"));
        let mut keytool = Command::new(program);
        // Java decodes its arguments by the locale.
        self.run(keytool.env("LC_ALL", "C.UTF-8").arg("-J-XX:TieredStopAtLevel=1"), args);
    }

    #[track_caller]
    fn run(&self, command: &mut Command, args: &str) -> String {
        let output = command.args(args.split_whitespace()).current_dir(self.dir()).output();
        let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        assert!(output.status.success(), "{args}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}
