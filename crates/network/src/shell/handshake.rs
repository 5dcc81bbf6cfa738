//! How a link begins. The dialling broker greets as an OpenWire client does, so it needs no port of its own, and learns
//! from the answer what product it has reached. Between Trunklines, the link's own frames follow.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use trunkline_access::{Credentials, Peer};
use trunkline_broker::{Client, Settings};
use trunkline_message::Formats;
use trunkline_openwire::{self as openwire, Command, Decoded, Decoder, Encoder, LINK_PROVIDER, WireFormatInfo};

use super::{Network, Stream, driver};
use crate::Connector;
use crate::frame::{self, Frame, Introduction, Login, VERSION};
use crate::limits::{HANDSHAKE_BYTES_MAX, HANDSHAKE_MS, PREFETCH_MAX};
use crate::link::{Meeting, Side};
use crate::rights::Rights;

pub(super) const PROTOCOL: &str = "network link";
pub(super) const ITSELF: &str = "the broker has reached itself";

/// A connection to a broker of another product, once both have sent their `WireFormatInfo`.
pub struct Greeted {
    pub stream: Box<dyn Stream>,
    pub settings: openwire::Settings,
    pub unread: Vec<u8>,
}

pub(super) enum Answer {
    Trunkline(Box<Met>),
    Other(Greeted),
}

pub(super) struct Met {
    pub line: Line,
    pub client: Client,
    pub meeting: Meeting,
}

pub(super) struct Line {
    pub stream: Box<dyn Stream>,
    pub unread: Vec<u8>,
}

pub(super) async fn in_time<T>(work: impl Future<Output = T>) -> Result<T, String> {
    let outcome = tokio::time::timeout(Duration::from_millis(HANDSHAKE_MS), work).await;
    outcome.map_err(|_| "the other broker did not finish its handshake in time".into())
}

impl Line {
    async fn write(&mut self, bytes: &[u8]) -> Result<(), String> {
        async { self.stream.write_all(bytes).await.and(self.stream.flush().await) }.await.map_err(|it| it.to_string())
    }

    pub async fn send(&mut self, frame: &Frame) -> Result<(), String> {
        let mut bytes = Vec::new();
        frame.encode(&mut bytes);
        self.write(&bytes).await
    }

    /// The next frame, of OpenWire or of the link: both begin with their size.
    async fn read(&mut self) -> Result<Vec<u8>, String> {
        loop {
            let size_bytes = frame::size_of_first(&self.unread, HANDSHAKE_BYTES_MAX).map_err(|_| WRONG_PORT)?;
            if let Some(size_bytes) = size_bytes.filter(|size_bytes| *size_bytes <= self.unread.len()) {
                return Ok(self.unread.drain(..size_bytes).collect());
            }
            self.unread.reserve(1024);
            if self.stream.read_buf(&mut self.unread).await.map_err(|error| error.to_string())? == 0 {
                return Err(
                    "the connection was closed during the handshake; check the port, and tcp:// or ssl://".into()
                );
            }
        }
    }

    async fn receive(&mut self) -> Result<Frame, String> {
        match Frame::decode(&self.read().await?, Formats::default(), 0) {
            Ok(Frame::Farewell(reason)) if reason == ITSELF => Err(reason),
            Ok(Frame::Farewell(reason)) => Err(format!("it is refused: {reason}")),
            decoded => decoded.map_err(|error| format!("the other broker broke the protocol: {error}")),
        }
    }
}

const WRONG_PORT: &str = "the answer is not OpenWire; check the port, and tcp:// or ssl://";
const OUT_OF_TURN: &str = "the other broker broke the protocol: it sent a frame out of turn";

pub(super) async fn call(
    network: &Network,
    stream: Box<dyn Stream>,
    connector: &Connector,
    lane: &str,
) -> Result<Answer, String> {
    let (mut line, mut bytes) = (Line { stream, unread: Vec::new() }, Vec::new());
    let offer = WireFormatInfo { provider_name: Some(LINK_PROVIDER.into()), ..WireFormatInfo::default() };
    Encoder::default()
        .encode(&openwire::Frame::oneway(offer.clone()), &mut bytes)
        .map_err(|error| error.to_string())?;
    line.write(&bytes).await?;
    let answer = line.read().await?;
    let theirs = match Decoder::default().decode(&answer) {
        Ok(Decoded::Frame { frame: openwire::Frame { command: Command::WireFormatInfo(theirs), .. }, .. }) => theirs,
        _ => return Err(WRONG_PORT.into()),
    };
    if theirs.provider_name != WireFormatInfo::default().provider_name {
        let settings = offer.negotiate(&theirs).map_err(|error| error.to_string())?;
        return Ok(Answer::Other(Greeted { stream: line.stream, settings, unread: line.unread }));
    }
    match line.receive().await? {
        Frame::Greeting { version: VERSION } => {}
        Frame::Greeting { version } => {
            return Err(format!("its links are of version {version}, and this one's of {VERSION}"));
        }
        _ => return Err(OUT_OF_TURN.into()),
    }
    let (client, from) = network.introduce_itself().await?;
    let Connector { name, user, password, terms, prefetch, .. } = connector.clone();
    let login = Login { from, user, password, connector: name, lane: lane.into(), terms: terms.clone(), prefetch };
    line.send(&Frame::Login(Box::new(login))).await?;
    let Frame::Welcome(peer, allowed) = line.receive().await? else { return Err(OUT_OF_TURN.into()) };
    network.check_peer(&peer)?;
    let meeting = Meeting { peer, lane: lane.into(), terms, prefetch, side: Side::Dialled(allowed) };
    Ok(Answer::Trunkline(Box::new(Met { line, client, meeting })))
}

impl Network {
    /// Serves a Trunkline that has dialled this one, once both have sent their `WireFormatInfo`.
    pub async fn accept(self: &Arc<Self>, stream: Box<dyn Stream>, address: SocketAddr, certificate: Option<String>) {
        let mut line = Line { stream, unread: Vec::new() };
        match in_time(self.admit(&mut line, address, certificate)).await.flatten() {
            Ok((client, meeting, connector)) => {
                let (meter, peer) = (self.meter("", "Trunkline", address.to_string()), meeting.peer.name.clone());
                meter.update(|report| report.connector = connector);
                let reason = driver::run(self, Met { line, client, meeting }, address.to_string(), &meter).await;
                tracing::warn!(%address, peer, reason, "a link is down");
            }
            Err(reason) => {
                if reason != ITSELF {
                    tracing::warn!(%address, reason, "a link is refused");
                }
                // The reason is a courtesy, and the peer may have gone.
                let _ = in_time(line.send(&Frame::Farewell(reason))).await;
            }
        }
    }

    /// Also gives the name of the peer's connector.
    async fn admit(
        &self,
        line: &mut Line,
        address: SocketAddr,
        certificate: Option<String>,
    ) -> Result<(Client, Meeting, String), String> {
        line.send(&Frame::Greeting { version: VERSION }).await?;
        let Frame::Login(login) = line.receive().await? else { return Err(OUT_OF_TURN.into()) };
        let Login { from: peer, user, password, connector, lane, terms, prefetch } = *login;
        let (user, password) = (user.as_deref(), password.as_deref().map(str::as_bytes));
        let credentials = Credentials { user, password, token: None, certificate: certificate.as_deref() };
        let (access, source) = (self.access(), Peer { address: Some(address), protocol: PROTOCOL });
        let principal = access.login(credentials, source, self.now().wall_ms).await.map_err(|it| it.to_string())?;
        let rights = Rights::of(&principal)?;
        self.check_peer(&peer)?;
        let (mut client, own) = self.introduce_itself().await?;
        client.show_user(Some(principal.name()).filter(|_| !principal.is_unchecked()));
        let admission =
            access.admit(principal, source, client.waker().clone()).map_err(|refusal| refusal.to_string())?;
        line.send(&Frame::Welcome(own, rights.write.clone())).await?;
        let side = Side::Accepted(rights, Some(Box::new(admission)));
        Ok((client, Meeting { peer, lane, terms, prefetch: prefetch.min(PREFETCH_MAX), side }, connector))
    }

    /// Waits until the broker's id is stored, so that no crash can change what a peer knows it by.
    async fn introduce_itself(&self) -> Result<(Client, Introduction), String> {
        let (waker, now) = (poll_fn(|cx| Poll::Ready(cx.waker().clone())).await, self.now());
        let client = self.broker().connect(waker, now.wall_ms);
        let (barrier, own) = {
            let mut mesh = self.mesh.lock();
            mesh.begin(now);
            (mesh.awaken().map_err(|error| error.to_string())?, mesh.introduction())
        };
        let mut client = Some(client);
        let stored =
            poll_fn(|_| client.take_if(|client| client.has_passed(barrier)).map_or(Poll::Pending, Poll::Ready));
        Ok((stored.await, own))
    }

    fn check_peer(&self, peer: &Introduction) -> Result<(), String> {
        let own = self.mesh.lock().introduction();
        if (peer.id, peer.run) == (own.id, own.run) {
            return Err(ITSELF.into());
        } else if peer.id == own.id {
            return Err("the two brokers' data directories are copies of one; give one of them a new directory".into());
        } else if peer.name == own.name && own.name != Settings::DEFAULT_NAME {
            tracing::warn!(name = own.name, "two linked brokers have the same name; give each its own with --name");
        }
        Ok(())
    }
}
