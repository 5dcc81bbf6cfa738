//! One connection between two Trunklines, after its login. Both ends run the same machine.
//!
//! Each time it is woken, its driver calls [`Link::begin_turn`], [`Link::receive`] with what it has read, and
//! [`Link::produce`]. Dropping it hands what is unsettled to the mesh.

mod gathering;
mod inbound;
mod outbound;
mod proxies;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use trunkline_access::Admission;
use trunkline_broker::{Broker, Client};

use self::inbound::Inbound;
use self::outbound::Outbound;
use self::proxies::Proxies;
use crate::advert::{ACCEPTED, DIALLED, Edge};
use crate::frame::{self, Control, Frame, Introduction};
use crate::limits::{FRAME_BYTES_MAX, KEEP_ALIVE_MS, SILENCE_MAX_MS};
use crate::mesh::{Mesh, PortId};
use crate::rights::{Allowed, Rights};
use crate::{Meter, Now, Terms};

/// No more batches are encoded while this much waits to be written.
const OUTPUT_BYTES_MAX: usize = 256 << 10;

/// What a login has settled.
pub(crate) struct Meeting {
    pub peer: Introduction,
    pub lane: String,
    /// The connector's.
    pub terms: Terms,
    pub prefetch: u32,
    pub side: Side,
}

pub(crate) enum Side {
    /// With what the other broker lets it send.
    Dialled(Allowed),
    /// With the other broker's login, if it has one.
    Accepted(Rights, Option<Box<Admission>>),
}

pub(crate) struct Link {
    mesh: Arc<Mutex<Mesh>>,
    port: PortId,
    broker: Arc<Broker>,
    client: Client,
    admission: Option<Box<Admission>>,
    proxies: Proxies,
    outbound: Outbound,
    inbound: Inbound,
    meter: Meter,
    /// The start of a frame that has not arrived whole.
    partial: Vec<u8>,
    now: Now,
    heard_ms: u64,
    spoke_ms: u64,
    /// Nothing but keep-alives is due until the output has drained.
    is_congested: bool,
    ending: Option<String>,
}

impl Link {
    pub fn new(
        (mesh, broker): (Arc<Mutex<Mesh>>, Arc<Broker>),
        client: Client,
        meeting: Meeting,
        meter: Meter,
        now: Now,
    ) -> Result<Self, String> {
        let Meeting { peer, lane, terms, prefetch, side } = meeting;
        let (lane, [sending, receiving], allowed, rights, admission) = match side {
            Side::Dialled(allowed) => {
                (format!("{DIALLED}{lane}"), [Some(terms.clone()), terms.reversed()], allowed, Rights::default(), None)
            }
            Side::Accepted(rights, admission) => (
                format!("{ACCEPTED}{lane}"),
                [terms.reversed(), Some(terms.clone())],
                rights.read.clone(),
                rights,
                admission,
            ),
        };
        let edge = Edge { to: peer.id, lane, is_up: true, terms: sending, allowed };
        let (port, intake) = lock(&mesh, now).plug(&peer, edge, client.waker().clone())?;
        let own = mesh.lock().introduction().id;
        meter.up(&peer.name, terms.duplex);
        Ok(Self {
            mesh,
            port,
            broker,
            client,
            admission,
            proxies: Proxies::default(),
            outbound: Outbound::new(peer.id),
            inbound: Inbound::new((own, port), intake, receiving, rights, prefetch),
            meter,
            partial: Vec::new(),
            now,
            heard_ms: now.steady_ms,
            spoke_ms: now.steady_ms,
            is_congested: false,
            ending: None,
        })
    }

    pub fn begin_turn(&mut self, now: Now) {
        self.now = now;
        self.client.begin_turn(now.wall_ms);
        if self.client.is_dismissed() {
            self.end("an operator closed the connection".into());
        } else if let Some(reason) = self.broker.stopped() {
            self.end(format!("the broker has stopped: {reason}"));
        } else if let Err(reason) = self.follow_rights() {
            self.end(reason);
        }
    }

    pub fn receive(&mut self, bytes: &[u8]) {
        self.heard_ms = self.now.steady_ms;
        let mut input = std::mem::take(&mut self.partial);
        input.extend_from_slice(bytes);
        let mut used = 0;
        while self.ending.is_none() {
            match self.receive_frame(&input[used..]) {
                Ok(Some(size_bytes)) => used += size_bytes,
                Ok(None) => break,
                Err(reason) => self.end(reason),
            }
        }
        self.partial = if used == 0 { input } else { input[used..].to_vec() };
    }

    /// Appends what there is to send.
    pub fn produce(&mut self, out: &mut Vec<u8>) {
        let start = out.len();
        if self.ending.is_none()
            && let Err(reason) = self.work(out)
        {
            self.end(reason);
        }
        self.client.flush();
        if self.now.steady_ms >= self.heard_ms + SILENCE_MAX_MS {
            self.end(format!("the other broker has been silent for {} s", SILENCE_MAX_MS / 1000));
        } else if out.len() > start || self.now.steady_ms >= self.spoke_ms + KEEP_ALIVE_MS {
            self.spoke_ms = self.now.steady_ms;
            if out.is_empty() {
                Frame::KeepAlive.encode(out);
            }
        }
    }

    /// Why the link is over, once it is.
    pub fn ending(&self) -> Option<&str> {
        self.ending.as_deref()
    }

    /// When to wake the link if nothing else does.
    pub fn deadline_ms(&self) -> u64 {
        let own =
            [self.inbound.deadline_ms(), self.proxies.retry_ms].into_iter().flatten().filter(|_| !self.is_congested);
        own.fold((self.heard_ms + SILENCE_MAX_MS).min(self.spoke_ms + KEEP_ALIVE_MS), u64::min)
    }

    fn end(&mut self, reason: String) {
        self.ending.get_or_insert(reason);
    }

    /// The link's terms rest on its user's rights, so it starts afresh when those change.
    fn follow_rights(&mut self) -> Result<(), String> {
        let Some(admission) = &mut self.admission else { return Ok(()) };
        let has_changed = admission.refresh(self.now.wall_ms).map_err(|refusal| refusal.to_string())?;
        match has_changed && Rights::of(admission.principal())? != self.inbound.rights {
            true => Err("the rights of the link's user have changed".into()),
            false => Ok(()),
        }
    }

    /// Returns the size of the frame, or `None` if it is not whole yet.
    fn receive_frame(&mut self, input: &[u8]) -> Result<Option<usize>, String> {
        let violation = |error| format!("the other broker broke the protocol: {error}");
        let size_bytes = frame::size_of_first(input, FRAME_BYTES_MAX).map_err(violation)?;
        let Some(bytes) = size_bytes.and_then(|size_bytes| input.get(..size_bytes)) else { return Ok(None) };
        let (mesh, port) = (|| lock(&self.mesh, self.now), self.port);
        match Frame::decode(bytes, self.broker.formats(), self.now.wall_ms).map_err(violation)? {
            Frame::KeepAlive => {}
            Frame::Farewell(reason) => return Err(format!("the other broker has closed it: {reason}")),
            Frame::Epoch(epoch) if self.outbound.epoch.is_none() => {
                self.outbound.epoch = Some(epoch);
                mesh().set_epoch(port, epoch);
            }
            Frame::Update(update) => mesh().learn(update, port)?,
            Frame::Resend(node) => mesh().tell_of(node, port),
            Frame::Forget(node) => drop(mesh().forget(node, Some(port))),
            Frame::Letter(letter) => {
                let mut mesh = mesh();
                mesh.settle();
                mesh.post(letter);
            }
            Frame::Unsettled(epochs) => mesh().retire_epochs(port, &epochs),
            Frame::Open { flow, demand } => self.inbound.open(flow, demand, self.now.steady_ms)?,
            Frame::Close { flow } => self.inbound.close(flow),
            Frame::Grant { flow, count } => self.proxies.grant(flow, count, &mut self.client),
            Frame::Batch(batch) => self.inbound.queue(batch)?,
            Frame::Ack(sequence) => self.meter.count_sent(self.outbound.acknowledge(sequence, &mut self.client)?),
            _ => return Err("the other broker broke the protocol: it sent a frame out of turn".into()),
        }
        Ok(size_bytes)
    }

    fn work(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        if self.inbound.has_batches() {
            self.meter.count_received(self.inbound.land(&self.mesh, &mut self.client, self.now)?);
        }
        self.client.flush();
        self.outbound.gather(&self.proxies, &mut self.client)?;
        // After gathering, so that all that happened before a message was sent is told ahead of it.
        let mut mesh = lock(&self.mesh, self.now);
        mesh.settle();
        self.is_congested = out.len() >= OUTPUT_BYTES_MAX;
        if let Some(reason) = mesh.dismissal(self.port) {
            return Err(reason.into());
        } else if self.is_congested {
            return Ok(());
        }
        let mut mail = mesh.collect(self.port);
        self.proxies.follow(&mut mail, (&mut mesh, self.port), &mut self.client, self.now.steady_ms);
        self.inbound.grant(&mesh, &mut mail.control, self.now.steady_ms);
        drop(mesh);
        let Control { bytes, frame_count } = mail.control;
        if frame_count > 0 {
            out.extend_from_slice(&bytes);
            self.meter.update(|report| {
                report.control_frames_sent += frame_count;
                report.control_bytes_sent += bytes.len() as u64;
            });
        }
        self.inbound.acknowledge(&self.client, out);
        while out.len() < OUTPUT_BYTES_MAX && self.outbound.release(&self.client, out) {}
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let mut mesh = lock(&self.mesh, self.now);
        // The consumers go first, or what is put back would be offered to them.
        self.proxies.close_all((&mut mesh, self.port), &mut self.client);
        let unsettled = self.outbound.abandon(&mut self.client);
        self.client.flush();
        mesh.unplug(self.port, unsettled);
    }
}

fn lock(mesh: &Mutex<Mesh>, now: Now) -> MutexGuard<'_, Mesh> {
    let mut mesh = mesh.lock();
    mesh.begin(now);
    mesh
}
