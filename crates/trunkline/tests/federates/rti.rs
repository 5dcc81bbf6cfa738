//! The program under test.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::member::Federation;

/// A certificate for 127.0.0.1, with its key.
pub const PEM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../client/tests/conformance/loopback.pem");

pub struct Rti {
    process: Child,
    directory: TempDir,
    pub address: String,
    pub tls_address: String,
    http_address: String,
}

impl Rti {
    /// `settings` is the configuration file.
    pub fn start(settings: &str) -> Self {
        let directory = TempDir::new().unwrap();
        std::fs::write(directory.path().join("settings.toml"), settings).unwrap();
        let (process, [address, tls_address, http_address]) = launch(&directory);
        Self { process, directory, address, tls_address, http_address }
    }

    pub fn federation(&self) -> Federation {
        Federation { address: self.address.clone(), name: "Traffic".into() }
    }

    /// With SIGKILL.
    pub fn kill_and_restart(&mut self) {
        self.kill();
        (self.process, [self.address, self.tls_address, self.http_address]) = launch(&self.directory);
    }

    pub fn reconfigure(&self, settings: &str) {
        std::fs::write(self.directory.path().join("settings.toml"), settings).unwrap();
        assert!(
            Command::new("sh").args(["-c", &format!("kill -HUP {}", self.process.id())]).status().unwrap().success()
        );
    }

    /// The status and the body of an answer of the management API.
    pub fn api(&self, method: &str, path: &str) -> (u16, serde_json::Value) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.http_address).unwrap(), String::new());
        let request = format!("{method} /api/v1{path} HTTP/1.0\r\nHost: localhost\r\n\r\n");
        stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut answer)).unwrap();
        (answer[9..12].parse().unwrap(), serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap())
    }

    fn kill(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Drop for Rti {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(directory: &TempDir) -> (Child, [String; 3]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trunkline"));
    command.env_clear().current_dir(directory).args(["serve", "--config", "settings.toml", "--tls-certificate", PEM]);
    command.args(["--listen", "hla://127.0.0.1:0 hla+ssl://127.0.0.1:0 http://127.0.0.1:0"]);
    command.env("TRUNKLINE_LOG_LEVEL", "error");
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut addresses = lines.filter_map(|line| Some(line.split_once(" is listening on ")?.1.to_owned()));
    (process, std::array::from_fn(|_| addresses.next().expect("the RTI starts")))
}
