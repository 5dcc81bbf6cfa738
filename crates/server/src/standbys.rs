//! Standbys on the same machine tell the active node where they will listen, so that Core clients can fail over to them.
//!
//! A standby may not write to the store. So the nodes meet at an abstract Unix socket that is named after it, and
//! believe only processes of their own user. A standby sends a line of scheme, host and port for each listener.

use std::collections::VecDeque;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use trunkline_sessions::{Signpost, Succession};

use crate::ports::listeners_of;
use crate::{Config, Endpoint};

const RETRY_PERIOD: Duration = Duration::from_millis(100);
/// The node that was active before may still have the socket for a moment.
const BIND_ATTEMPTS: usize = 50;
const READ_PATIENCE: Duration = Duration::from_secs(1);
const INTRODUCTION_BYTES_MAX: u32 = 64 << 10;
/// Past this, the one that came first is forgotten. One that has gone is kept, since it is likely to come back.
const STANDBYS_MAX: usize = 16;

/// The socket's name has the version of what is said there.
fn meeting_place(config: &Config) -> Option<String> {
    let store = if let Some(address) = &config.store {
        address.to_string()
    } else if config.cluster.nodes.is_empty() {
        std::fs::metadata(&config.data).map(|it| format!("{}:{}", it.dev(), it.ino())).ok()?
    } else {
        format!("{:?}", config.cluster.nodes)
    };
    let digest = ring::digest::digest(&ring::digest::SHA256, store.as_bytes());
    Some(format!("\0trunkline/standbys/1/{:032x}", u128::from_be_bytes(*digest.as_ref().first_chunk()?)))
}

fn check_user(stream: &UnixStream) -> io::Result<()> {
    let is_own = stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw();
    if is_own { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Run by a standby. It introduces itself to each node that becomes active.
pub(crate) fn introduce(config: &Config) -> impl Future<Output = ()> + use<> {
    let line = |it: &crate::Listener| format!("{} {} {}\n", it.scheme(), it.published_host(), it.port);
    let (place, lines) = (meeting_place(config), listeners_of(config).iter().map(line).collect::<String>());
    async move {
        let Some(place) = place else { return };
        loop {
            // It fails while no node on this machine is active.
            let _ = attend(&place, &lines).await;
            tokio::time::sleep(RETRY_PERIOD).await;
        }
    }
}

/// Returns when the active node has gone.
async fn attend(place: &str, lines: &str) -> io::Result<()> {
    let mut stream = UnixStream::connect(place).await?;
    check_user(&stream)?;
    stream.write_u32(lines.len() as u32).await?;
    stream.write_all(lines.as_bytes()).await?;
    stream.read_u8().await.map(drop)
}

/// Run by the active node, with all its listeners in order. Those that have a signpost here know no standby yet.
pub(crate) fn receive(
    config: &Config,
    listeners: Vec<(Endpoint, Option<Arc<Signpost>>)>,
) -> impl Future<Output = ()> + use<> {
    let place = meeting_place(config);
    async move {
        let Some(place) = place else { return };
        let Some(socket) = bind(&place).await else { return };
        let (mut standbys, mut attending) = (VecDeque::<String>::new(), JoinSet::new());
        loop {
            let Ok((mut stream, _)) = socket.accept().await else {
                tokio::time::sleep(RETRY_PERIOD).await;
                continue;
            };
            let Ok(Ok(lines)) = tokio::time::timeout(READ_PATIENCE, read(&mut stream)).await else { continue };
            // Even one that is forgotten stays connected, or it would come again at once and push out another.
            while attending.try_join_next().is_some() {}
            attending.spawn(async move { stream.read_u8().await });
            standbys.retain(|known| *known != lines);
            standbys.push_front(lines);
            standbys.truncate(STANDBYS_MAX);
            announce(&listeners, &standbys.iter().map(String::as_str).collect::<Vec<_>>());
            tracing::info!("a standby on this machine has made itself known");
        }
    }
}

async fn bind(place: &str) -> Option<UnixListener> {
    for _ in 0..BIND_ATTEMPTS {
        match UnixListener::bind(place) {
            Ok(socket) => return Some(socket),
            Err(_) => tokio::time::sleep(RETRY_PERIOD).await,
        }
    }
    None
}

async fn read(stream: &mut UnixStream) -> io::Result<String> {
    check_user(stream)?;
    let (size_bytes, mut lines) = (stream.read_u32().await?.min(INTRODUCTION_BYTES_MAX), String::new());
    stream.take(size_bytes.into()).read_to_string(&mut lines).await?;
    Ok(lines)
}

/// A listener's counterpart is the one that has the same place among those of its scheme.
fn announce(listeners: &[(Endpoint, Option<Arc<Signpost>>)], introductions: &[&str]) {
    for (at, (endpoint, signpost)) in listeners.iter().enumerate() {
        let Some(signpost) = signpost else { continue };
        let rank = listeners[..at].iter().filter(|(other, _)| other.scheme == endpoint.scheme).count();
        let counterpart = |lines: &&str| {
            let places = lines.lines().filter_map(|line| line.split_once(' '));
            let (host, port) = places.filter(|(scheme, _)| *scheme == endpoint.scheme).nth(rank)?.1.split_once(' ')?;
            Some((host.to_owned(), port.parse::<u16>().ok().filter(|port| *port != 0)?))
        };
        let (own, is_secure) = ((endpoint.host(), endpoint.address.port()), endpoint.listener.tls.is_some());
        let standbys: Vec<_> = introductions.iter().filter_map(counterpart).filter(|it| *it != own).collect();
        if !standbys.is_empty() {
            signpost.set_succession(Succession { own, standbys, is_secure });
        }
    }
}
