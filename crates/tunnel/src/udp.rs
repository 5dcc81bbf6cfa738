//! Sorts the datagrams of one socket by their senders, and runs a conversation with each.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::UdpSocket;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;

use crate::datagram::{Conversation, Packet, RESET};
use crate::pipe::{self, Pipe};
use crate::{Host, Visitor};

/// Addresses that may be forged, and so cost their sender nothing. Further ones are ignored, and ask again.
const UNVERIFIED_MAX: usize = 1024;
/// Datagrams that wait for one conversation's task. Further ones are as good as lost on the way.
const WAITING_MAX: usize = 4096;
/// Strangers are logged no more often than this.
const COMPLAINT_PAUSE: Duration = Duration::from_secs(1);

struct Peer {
    socket: Arc<UdpSocket>,
    address: SocketAddr,
    datagrams: mpsc::Receiver<Vec<u8>>,
    conversation: Conversation,
    unverified: Option<OwnedSemaphorePermit>,
}

/// Serves until `stop` is ready, and returns once every session has ended.
pub async fn serve_udp(socket: UdpSocket, host: Box<dyn Host>, stop: impl Future) {
    let (socket, host, mut stop) = (Arc::new(socket), Arc::<dyn Host>::from(host), std::pin::pin!(stop));
    let (mut peers, mut tasks) = (HashMap::<SocketAddr, mpsc::Sender<Vec<u8>>>::new(), JoinSet::new());
    let (mut buffer, unverified) = (vec![0; 1 << 16], Arc::new(Semaphore::new(UNVERIFIED_MAX)));
    let mut last_complaint = None::<Instant>;
    loop {
        let (size_bytes, address) = tokio::select! {
            biased;
            _ = &mut stop => break,
            Some(Ok(left)) = tasks.join_next() => {
                // The same address may have begun again.
                if peers.get(&left).is_some_and(mpsc::Sender::is_closed) {
                    peers.remove(&left);
                }
                continue;
            }
            Ok(received) = socket.recv_from(&mut buffer) => received,
        };
        let datagram = &buffer[..size_bytes];
        if let Some(peer) = peers.get(&address).filter(|peer| !peer.is_closed()) {
            let _ = peer.try_send(datagram.into());
            continue;
        }
        let terms = host.terms();
        let (refusal, is_client) = match Packet::read(datagram) {
            Err(reason) => (reason, false),
            Ok(packet) if !packet.opens() => ("its connection has ended, or was never opened".into(), true),
            Ok(_) if peers.len() >= terms.clients_max => ("maximumConnections is reached".into(), true),
            Ok(_) => match unverified.clone().try_acquire_owned() {
                Err(_) => (format!("{UNVERIFIED_MAX} others have yet to answer"), false),
                Ok(permit) => {
                    let (sender, datagrams) = mpsc::channel(WAITING_MAX);
                    let _ = sender.try_send(datagram.into());
                    peers.insert(address, sender);
                    let conversation = Conversation::new(terms, u32::from_be_bytes(crate::random()), Instant::now());
                    let peer =
                        Peer { socket: socket.clone(), address, datagrams, conversation, unverified: Some(permit) };
                    let served = peer.serve(host.clone(), terms.options.version);
                    tasks.spawn(async move {
                        served.await;
                        address
                    });
                    continue;
                }
            },
        };
        if is_client {
            // It is smaller than what it answers, and is never answered itself.
            let _ = socket.try_send_to(RESET, address);
        }
        if last_complaint.is_none_or(|last| last.elapsed() >= COMPLAINT_PAUSE) {
            last_complaint = Some(Instant::now());
            tracing::warn!(peer = %address, reason = refusal, "a datagram was refused");
        }
    }
    tasks.shutdown().await;
    for address in peers.into_keys() {
        let _ = socket.send_to(RESET, address).await;
    }
}

impl Peer {
    async fn serve(mut self, host: Arc<dyn Host>, version: u8) {
        if let Err(reason) = self.converse(None).await {
            tracing::debug!(peer = %self.address, reason, "connection closed before its handshake");
            return self.leave(None).await;
        }
        self.unverified = None;
        let address = SocketAddr::new(self.address.ip().to_canonical(), self.address.port());
        let (pipe, session) = pipe::open(&*host, Visitor { address, certificate: None }, version);
        let converse = async {
            let reason = self.converse(Some(pipe)).await.err();
            if let Some(reason) = &reason {
                tracing::warn!(peer = %address, protocol = "OpenWire over UDP", reason, "connection closed");
            }
            self.leave(reason.as_deref()).await;
        };
        tokio::join!(session, converse);
    }

    /// Returns when the client has the session's last words; with no session, once the client is verified.
    async fn converse(&mut self, pipe: Option<Pipe>) -> Result<(), String> {
        let (to_session, mut from_session) = pipe.map(|pipe| (pipe.to_session, pipe.from_session)).unzip();
        let mut has_ended = false;
        loop {
            // Answers that have come must count before their time-outs do.
            for _ in 0..self.datagrams.len() {
                let Ok(datagram) = self.datagrams.try_recv() else { break };
                self.conversation.receive(&datagram, Instant::now())?;
            }
            while let Some(datagram) = self.conversation.poll(Instant::now())? {
                // One that cannot be sent is as one that is lost.
                let _ = self.socket.send_to(&datagram, self.address).await;
            }
            let conversation = &mut self.conversation;
            let is_done =
                if to_session.is_some() { has_ended && conversation.is_settled() } else { conversation.is_verified() };
            if is_done {
                return Ok(());
            }
            let room = async { to_session.as_ref()?.reserve().await.ok() };
            let frame = async { from_session.as_mut()?.recv().await };
            tokio::select! {
                Some(datagram) = self.datagrams.recv() => conversation.receive(&datagram, Instant::now())?,
                Some(room) = room, if conversation.has_command() => {
                    if let Some(command) = conversation.take_command() {
                        room.send(command);
                    }
                }
                frame = frame, if conversation.has_room() && !has_ended => match frame {
                    Some(frame) => conversation.send(frame, Instant::now()),
                    None => has_ended = true,
                },
                () = tokio::time::sleep_until(conversation.deadline().into()) => {}
            }
        }
    }

    async fn leave(&mut self, reason: Option<&str>) {
        self.datagrams.close();
        for datagram in self.conversation.farewell(reason) {
            let _ = self.socket.send_to(&datagram, self.address).await;
        }
    }
}
