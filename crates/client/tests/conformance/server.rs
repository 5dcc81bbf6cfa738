//! A Trunkline on ports of the system's choosing.

use tempfile::TempDir;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use trunkline_server::Config;

/// A self-signed certificate for 127.0.0.1 with its key, which protects nothing but these tests.
pub const CERTIFICATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/loopback.pem");

pub struct Server {
    pub tcp: String,
    pub ssl: String,
    stop: oneshot::Sender<()>,
    running: JoinHandle<()>,
    _data: TempDir,
}

impl Server {
    pub async fn start() -> Self {
        Self::start_in(None).await
    }

    /// It joins the DDS domain on loopback alone.
    pub async fn start_in(domain: Option<u32>) -> Self {
        let (data, mut config) = (tempfile::tempdir().unwrap(), Config::default());
        (config.dds.domain, config.dds.interfaces, config.dds.uses_multicast) =
            (domain, vec!["127.0.0.1".into()], false);
        config.data = data.path().into();
        config.listeners = ["tcp://127.0.0.1:0", "ssl://127.0.0.1:0"].map(|url| url.parse().unwrap()).into();
        config.tls.certificate = Some(CERTIFICATE.into());
        let server = trunkline_server::Server::start(&config).await.unwrap();
        let endpoints = server.endpoints();
        let (tcp, ssl) = (format!("tcp://{}", endpoints[0].address), format!("ssl://{}", endpoints[1].address));
        let (stop, stopped) = oneshot::channel();
        let running = tokio::spawn(async { server.run_until(async { drop(stopped.await) }).await.unwrap() });
        Self { tcp, ssl, stop, running, _data: data }
    }

    pub async fn stop(self) {
        drop(self.stop);
        self.running.await.unwrap();
    }
}
