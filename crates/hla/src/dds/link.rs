//! Finds the other RTIs of the domain, and gives the node a reliable, ordered stream of messages from and to each.
//!
//! Each process reads a topic that is named after it. When a stream breaks, or a process is silent for its lease, the
//! node is told that the peer is lost. Whichever side notices begins a new epoch, and the other follows on hearing of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};
use trunkline_dds::qos::{History, ReaderQos, Reliability, ResourceLimits, WriterQos};
use trunkline_dds::{DataReader, DataWriter, Entity, Participant, ParticipantData, Result, Selection, service};
use trunkline_rti::NodeId;

use super::limits::{DISCOVERY, DISCOVERY_MAX, FRAMES_WAITING_MAX, PEERS_MAX, REVIEW, STALL, UNSENT_BYTES_MAX};
use super::node_id;
use super::outbox::{FORMAT_VERSION, Frame, Outboxes};
use crate::Host;
use crate::session::Session;

#[derive(Default)]
struct Peer {
    epoch: u64,
    /// `None` while it is lost.
    stream: Option<Stream>,
    /// It speaks another version.
    is_refused: bool,
}

struct Stream {
    sender: AbortHandle,
    next_number: u64,
    /// The beginning of a message.
    partial: Vec<u8>,
}

pub struct Link {
    participant: Participant,
    host: Arc<Host>,
    outboxes: Arc<Outboxes>,
    frames: DataReader<Frame>,
    discovery: DataReader<ParticipantData>,
    peers: HashMap<NodeId, Peer>,
    senders: JoinSet<()>,
    /// What congested federates have yet to take, and when that last fell.
    behind_bytes: usize,
    drained_at: Instant,
}

fn topic_name(node: NodeId) -> String {
    format!("trunkline/hla/to/{node}")
}

impl Link {
    pub fn new(participant: Participant, host: Arc<Host>, outboxes: Arc<Outboxes>) -> Result<Self> {
        let topic = participant.create_topic::<Frame>(&topic_name(node_id(participant.guid().prefix)))?;
        let limits = ResourceLimits { max_samples: Some(FRAMES_WAITING_MAX), ..ResourceLimits::default() };
        let qos =
            ReaderQos::default().reliability(Reliability::Reliable).history(History::KeepAll).resource_limits(limits);
        let (frames, discovery) =
            (participant.create_reader_with(&topic, qos)?, participant.create_participants_reader()?);
        Ok(Self {
            participant,
            host,
            outboxes,
            frames,
            discovery,
            peers: HashMap::new(),
            senders: JoinSet::new(),
            behind_bytes: 0,
            drained_at: Instant::now(),
        })
    }

    /// Tells `settled` once it has heard from the processes that were there before it.
    pub async fn run(mut self, settled: oneshot::Sender<()>) {
        let (frames, discovery, all) = (self.frames.clone(), self.discovery.clone(), Selection::all());
        let (started, mut settled, mut review) = (Instant::now(), Some(settled), tokio::time::interval(REVIEW));
        loop {
            let is_congested = self.is_congested();
            tokio::select! {
                Ok(loan) = frames.recv_loaned_async(&all), if !is_congested => {
                    for sample in loan.iter().filter(|sample| sample.info().valid_data()) {
                        if let Ok(frame) = sample.decode() {
                            self.receive(node_id(sample.info().writer.prefix), frame);
                        }
                    }
                }
                () = tokio::time::sleep(Duration::from_millis(1)), if is_congested => {}
                _ = discovery.recv_loaned_async(&all) => self.review(),
                _ = review.tick() => {
                    self.review();
                    let has_heard = self.peers.values().flat_map(|peer| &peer.stream).all(|stream| stream.next_number > 0);
                    if started.elapsed() >= if has_heard { DISCOVERY } else { DISCOVERY_MAX } {
                        settled.take().map(|settled| settled.send(()));
                    }
                }
            }
            tokio::task::consume_budget().await;
        }
    }

    /// While a federate here is far behind, frames wait in the reader, and then at their senders. One that takes nothing
    /// at all is not waited for, since other federations share the link.
    fn is_congested(&mut self) -> bool {
        let exchange = self.host.exchange.lock();
        let behind_bytes = exchange.sessions.values().filter(|it| it.holds_up()).map(Session::unsent_bytes).sum();
        let before = std::mem::replace(&mut self.behind_bytes, behind_bytes);
        if before == 0 || behind_bytes < before {
            self.drained_at = Instant::now();
        }
        behind_bytes > 0 && self.drained_at.elapsed() < STALL
    }

    fn review(&mut self) {
        while self.senders.try_join_next().is_some() {}
        // Some implementations ignore domain tags, so an RTI is known by its reader.
        let others = self.participant.discovered_participants().into_iter().map(|other| node_id(other.guid.prefix));
        let is_reading = |id: &NodeId| {
            self.participant.endpoints(&topic_name(*id)).iter().any(|one| node_id(one.guid.prefix) == *id)
        };
        let present: Vec<_> = others.filter(is_reading).collect();
        for id in Vec::from_iter(self.peers.keys().copied()) {
            if !present.contains(&id) {
                self.lose(id, "it has left, or has been silent for too long");
            } else if !self.outboxes.is_open(id) {
                self.lose(id, "messages for it cannot be sent");
            }
        }
        if self.peers.len() >= PEERS_MAX {
            self.peers.retain(|id, _| present.contains(id));
        }
        present.into_iter().for_each(|id| self.meet(id));
    }

    fn meet(&mut self, id: NodeId) {
        let is_due =
            self.peers.get(&id).map_or(self.peers.len() < PEERS_MAX, |peer| peer.stream.is_none() && !peer.is_refused);
        if !is_due {
            return;
        }
        let writer = match self.writer_to(id) {
            Ok(writer) => writer,
            Err(error) => return tracing::error!(node = %id, %error, "HLA: another process cannot be written to"),
        };
        let peer = self.peers.entry(id).or_default();
        let sender = self.senders.spawn(self.outboxes.open(id, peer.epoch, writer));
        peer.stream = Some(Stream { sender, next_number: 0, partial: Vec::new() });
        tracing::info!(node = %id, "HLA: another process is in the domain");
        self.host.with_node(|node, now| node.peer_up(now, id));
    }

    fn writer_to(&self, id: NodeId) -> Result<DataWriter<Frame>> {
        let topic = self.participant.create_topic::<Frame>(&topic_name(id))?;
        let writer = self.participant.create_writer_with(&topic, WriterQos::default().history(History::KeepAll))?;
        service::set_patience(&writer, true);
        Ok(writer)
    }

    fn lose(&mut self, id: NodeId, reason: &str) {
        let Some(peer) = self.peers.get_mut(&id) else { return };
        let Some(stream) = peer.stream.take() else { return };
        peer.epoch = peer.epoch.saturating_add(1);
        stream.sender.abort();
        self.outboxes.close(id);
        tracing::warn!(node = %id, reason, "HLA: another process is lost");
        self.host.with_node(|node, now| node.peer_lost(now, id));
    }

    fn receive(&mut self, id: NodeId, frame: Frame) {
        let fresh = (self.peers.len() < PEERS_MAX).then_some(0);
        let Some(epoch) = self.peers.get(&id).map(|peer| peer.epoch).or(fresh) else { return };
        if frame.version != FORMAT_VERSION {
            self.lose(id, &format!("its link has format {}, and ours {FORMAT_VERSION}", frame.version));
            self.peers.entry(id).and_modify(|peer| peer.is_refused = true);
            return;
        } else if frame.epoch < epoch {
            return;
        } else if frame.epoch > epoch {
            self.lose(id, "it has lost this one");
            self.peers.entry(id).or_default().epoch = frame.epoch;
        }
        self.meet(id);
        let Some(stream) = self.peers.get_mut(&id).and_then(|peer| peer.stream.as_mut()) else { return };
        if let Err(reason) = stream.receive(id, frame, &self.host) {
            self.lose(id, &reason);
        }
    }
}

impl Stream {
    fn receive(&mut self, id: NodeId, frame: Frame, host: &Host) -> std::result::Result<(), String> {
        if frame.number != self.next_number {
            return Err("some of its messages have been missed".into());
        }
        self.next_number += 1;
        match self.partial.is_empty() {
            true => self.partial = frame.bytes,
            false => self.partial.extend(frame.bytes),
        }
        let mut rest = &self.partial[..];
        host.with_node(|node, now| {
            while let Some((length, after)) = rest.split_first_chunk() {
                let length = u32::from_le_bytes(*length) as usize;
                if length > UNSENT_BYTES_MAX {
                    return Err(format!("it sends a message of {length} bytes"));
                }
                let Some((message, after)) = after.split_at_checked(length) else { break };
                node.receive(now, id, message).map_err(|error| error.to_string())?;
                rest = after;
            }
            Ok(())
        })?;
        if rest.len() < self.partial.len() {
            self.partial = rest.to_vec();
        }
        Ok(())
    }
}
