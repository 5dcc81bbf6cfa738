//! TLS for listeners. A change to the files takes effect for new connections, and only if all of it is usable.

mod bare_key;
mod cluster;
mod dialling;
mod files;
mod options;
mod subject;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::server::TlsStream;

pub(crate) use self::cluster::for_cluster;
pub(crate) use self::dialling::{client_config, dialler};
use self::files::Contents;
pub(crate) use self::options::{ClientAuth, TlsOptions};
use super::replay::Replay;
use super::{Stream, detect};
use crate::config::TlsFiles;

/// Contents are compared rather than times, which a swapped link or a copy that keeps them would defeat.
const RELOAD_POLL_PERIOD: Duration = Duration::from_millis(500);
const HANDSHAKE_RECORD: u8 = 0x16;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{problem}")]
pub struct TlsError {
    problem: String,
    pub(crate) hint: &'static str,
}

impl TlsError {
    fn new(problem: impl Into<String>, hint: &'static str) -> Self {
        Self { problem: problem.into(), hint }
    }
}

/// One listener's current TLS settings.
#[derive(Clone)]
pub(crate) struct Acceptor(Arc<Mutex<Arc<ServerConfig>>>);

impl Acceptor {
    /// Also gives the subject of the client's certificate, if it sent one.
    pub async fn accept<S: Stream>(&self, mut stream: Replay<S>) -> io::Result<(TlsStream<Replay<S>>, Option<String>)> {
        if stream.unread().is_empty() {
            stream.look_further().await?;
        }
        if stream.unread().first() != Some(&HANDSHAKE_RECORD) {
            return Err(detect::unexpected(stream.unread(), "a TLS handshake"));
        }
        let acceptor = TlsAcceptor::from(self.0.lock().clone());
        let stream = Box::pin(acceptor.accept(stream)).await?;
        let subject = stream.get_ref().1.peer_certificates().and_then(|chain| subject::of(chain.first()?));
        Ok((stream, subject))
    }
}

/// Makes acceptors, and keeps them up to date with the files.
pub(crate) struct Tls {
    files: TlsFiles,
    contents: Result<Contents, TlsError>,
    acceptors: Vec<(TlsOptions, Acceptor)>,
}

impl Tls {
    pub fn new(files: &TlsFiles) -> Self {
        Self { files: files.clone(), contents: Contents::read(files), acceptors: Vec::new() }
    }

    pub fn acceptor(&mut self, options: &TlsOptions) -> Result<Acceptor, TlsError> {
        if let Some((_, acceptor)) = self.acceptors.iter().find(|(known, _)| known == options) {
            return Ok(acceptor.clone());
        }
        let config = options.server_config(&self.contents.clone()?.credentials(&self.files)?)?;
        let acceptor = Acceptor(Arc::new(Mutex::new(config)));
        self.acceptors.push((options.clone(), acceptor.clone()));
        Ok(acceptor)
    }

    pub async fn follow_files(shared: Arc<Mutex<Self>>) {
        if shared.lock().acceptors.is_empty() {
            if shared.lock().files.certificate.is_some() {
                tracing::warn!("a certificate is set, but no listener has a TLS scheme such as ssl, stomp+ssl or wss");
            }
            return;
        }
        loop {
            tokio::time::sleep(RELOAD_POLL_PERIOD).await;
            let shared = shared.clone();
            let Ok(()) = tokio::task::spawn_blocking(move || shared.lock().reload_if_changed()).await else { return };
        }
    }

    fn reload_if_changed(&mut self) {
        let contents = Contents::read(&self.files);
        if contents != self.contents {
            self.contents = contents;
            match self.prepare(&self.files) {
                Ok(renewal) => {
                    self.commit(renewal);
                    tracing::info!("reloaded the TLS files");
                }
                Err(TlsError { problem, hint }) => {
                    tracing::warn!(problem, hint, "the TLS files have changed, but the old ones stay in force");
                }
            }
        }
    }

    /// Does all of a change to these files that can fail, and none of it that shows.
    pub fn prepare(&self, files: &TlsFiles) -> Result<Renewal, TlsError> {
        let (contents, mut configs) = (Contents::read(files), Vec::new());
        if !self.acceptors.is_empty() {
            let credentials = contents.clone()?.credentials(files)?;
            for (options, _) in &self.acceptors {
                configs.push(options.server_config(&credentials)?);
            }
        }
        Ok(Renewal { files: files.clone(), contents, configs })
    }

    pub fn commit(&mut self, renewal: Renewal) {
        (self.files, self.contents) = (renewal.files, renewal.contents);
        for (config, (_, acceptor)) in renewal.configs.into_iter().zip(&self.acceptors) {
            *acceptor.0.lock() = config;
        }
    }
}

pub(crate) struct Renewal {
    files: TlsFiles,
    contents: Result<Contents, TlsError>,
    configs: Vec<Arc<ServerConfig>>,
}
