//! The batches that a link receives, and the credit that it gives for queues' messages.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_broker::{Barrier, Client, Forwarded, Landing};
use trunkline_message::{Address, Message, USER_ID};

use crate::frame::{Control, Demand, Frame};
use crate::limits::{APPETITE_POLL_MS_MAX, ITEMS_PER_BROKER_MAX, RETRY_MS, UNSETTLED_BATCHES_MAX, UNSETTLED_BYTES_MAX};
use crate::mesh::{Intake, Mesh, PortId, intake_note};
use crate::parcel::{Batch, Parcel, Way};
use crate::rights::{Rights, allows};
use crate::{NodeId, Now, Terms};

struct Flow {
    demand: Demand,
    /// Credit that the other broker has not used, as far as this one knows.
    outstanding: u32,
    /// What that was last brought up to.
    window: u32,
    /// Since when half of that is used.
    asking_since_ms: Option<u64>,
}

pub(super) struct Inbound {
    own: NodeId,
    port: PortId,
    intake: Arc<Mutex<Intake>>,
    /// `None` if no messages flow this way.
    terms: Option<Terms>,
    pub rights: Rights,
    prefetch: u32,
    flows: HashMap<u64, Flow>,
    /// When to look again at each flow that asks for credit.
    asking: BTreeSet<(u64, u64)>,
    last_sequence: u64,
    /// Those that wait for room.
    batches: VecDeque<Batch>,
    waiting_bytes: usize,
    retry_ms: Option<u64>,
    /// Batches that are stored once their barriers are passed.
    landed: VecDeque<(Barrier, u64)>,
}

impl Inbound {
    pub fn new(
        (own, port): (NodeId, PortId),
        intake: Arc<Mutex<Intake>>,
        terms: Option<Terms>,
        rights: Rights,
        prefetch: u32,
    ) -> Self {
        Self {
            own,
            port,
            intake,
            terms,
            rights,
            prefetch: prefetch.max(1),
            flows: HashMap::new(),
            asking: BTreeSet::new(),
            last_sequence: 0,
            batches: VecDeque::new(),
            waiting_bytes: 0,
            retry_ms: None,
            landed: VecDeque::new(),
        }
    }

    pub fn open(&mut self, flow: u64, demand: Demand, now_ms: u64) -> Result<(), String> {
        if self.flows.len().max(self.asking.len()) >= ITEMS_PER_BROKER_MAX {
            return Err(format!("the other broker serves over {ITEMS_PER_BROKER_MAX} consumers by this link"));
        }
        self.flows.insert(flow, Flow { demand, outstanding: 0, window: 0, asking_since_ms: Some(now_ms) });
        self.asking.insert((now_ms, flow));
        Ok(())
    }

    pub fn close(&mut self, flow: u64) {
        self.flows.remove(&flow);
    }

    pub fn queue(&mut self, batch: Batch) -> Result<(), String> {
        let is_allowed = |to: &&Address| self.terms.is_some() && allows(&self.rights.write, to);
        if let Some(forbidden) = batch.parcels.iter().map(Parcel::destination).find(|to| !is_allowed(to)) {
            return Err(format!("the link is not authorized to write to {forbidden}"));
        } else if batch.sequence != self.last_sequence + 1
            || self.batches.len() >= UNSETTLED_BATCHES_MAX
            || self.waiting_bytes >= UNSETTLED_BYTES_MAX
        {
            return Err("the other broker broke the protocol: a batch is out of order or beyond the window".into());
        }
        (self.last_sequence, self.waiting_bytes) = (batch.sequence, self.waiting_bytes + batch.size_bytes());
        self.batches.push_back(batch);
        Ok(())
    }

    pub fn has_batches(&self) -> bool {
        !self.batches.is_empty()
    }

    /// Stores the batches that there is room for. Returns how many messages they had.
    pub fn land(&mut self, mesh: &Mutex<Mesh>, client: &mut Client, now: Now) -> Result<u64, String> {
        let mut count = 0;
        self.retry_ms = None;
        while let Some(batch) = self.batches.front() {
            let mut mesh = super::lock(mesh, now);
            mesh.settle();
            let forwarded: Vec<_> = batch.parcels.iter().map(|parcel| self.unpack(parcel, &mesh)).collect();
            drop(mesh);
            let mut intake = self.intake.lock();
            if intake.has_ended {
                return Err("the other broker has given up this connection".into());
            }
            let note = batch.is_logged.then(|| intake_note(self.port.0, intake.peer, batch.sequence));
            // A queue that the link could carry has been fed where the message was sent.
            let carries =
                |queue: &Address| self.terms.as_ref().is_some_and(|it| it.admits(queue)) && self.may_write(queue);
            let failure = |error| format!("messages cannot be stored: {error}");
            if !client.land(&forwarded, note, &|queue| !carries(queue)).map_err(failure)? {
                self.retry_ms = Some(now.steady_ms + RETRY_MS);
                break;
            }
            intake.sequence = batch.sequence;
            drop(intake);
            self.landed.push_back((client.barrier().map_err(failure)?, batch.sequence));
            (count, self.waiting_bytes) = (count + forwarded.len() as u64, self.waiting_bytes - batch.size_bytes());
            self.batches.pop_front().into_iter().for_each(|batch| self.count_arrivals(&batch, now.steady_ms));
        }
        Ok(count)
    }

    /// Gives credit to the flows that have used theirs, if their consumers have room.
    pub fn grant(&mut self, mesh: &Mesh, control: &mut Control, now_ms: u64) {
        while let Some((_, id)) = self.asking.first().copied().filter(|(due_ms, _)| *due_ms <= now_ms) {
            self.asking.pop_first();
            let Some(flow) = self.flows.get_mut(&id) else { continue };
            let window = mesh.appetite(&flow.demand, self.port).min(self.prefetch);
            if window == 0 {
                let waited_ms = now_ms.saturating_sub(flow.asking_since_ms.unwrap_or(now_ms));
                self.asking.insert((now_ms + (waited_ms / 4).clamp(1, APPETITE_POLL_MS_MAX), id));
                continue;
            } else if window > flow.outstanding {
                control.push(&Frame::Grant { flow: id, count: window - flow.outstanding });
            }
            (flow.window, flow.outstanding, flow.asking_since_ms) = (window, flow.outstanding.max(window), None);
        }
    }

    pub fn acknowledge(&mut self, client: &Client, out: &mut Vec<u8>) {
        let stored = std::iter::from_fn(|| self.landed.pop_front_if(|(barrier, _)| client.has_passed(*barrier)));
        if let Some((_, sequence)) = stored.last() {
            Frame::Ack(sequence).encode(out);
        }
    }

    pub fn deadline_ms(&self) -> Option<u64> {
        self.asking.first().map(|(due_ms, _)| *due_ms).into_iter().chain(self.retry_ms).min()
    }

    fn may_write(&self, address: &Address) -> bool {
        allows(&self.rights.write, address)
    }

    fn count_arrivals(&mut self, batch: &Batch, now_ms: u64) {
        for parcel in &batch.parcels {
            if let Way::Queue { flow: id, .. } = parcel.way
                && let Some(flow) = self.flows.get_mut(&id)
            {
                flow.outstanding = flow.outstanding.saturating_sub(1);
                if flow.outstanding <= flow.window / 2 && flow.asking_since_ms.is_none() {
                    flow.asking_since_ms = Some(now_ms);
                    self.asking.insert((now_ms, id));
                }
            }
        }
    }

    fn unpack(&self, parcel: &Parcel, mesh: &Mesh) -> Forwarded {
        let (message, to) = (self.signed(&parcel.message), parcel.destination());
        let mut forwarded = Forwarded::new(message, to.clone(), |address| self.may_write(address));
        match &parcel.way {
            Way::Queue { flow, is_static, redeliveries, .. } => {
                forwarded.redeliveries = *redeliveries;
                forwarded.landing = match self.flows.get(flow).map(|flow| &flow.demand) {
                    _ if *is_static => Landing::Sent,
                    Some(Demand::Want(want)) => mesh.landing(want, self.port),
                    _ => Landing::Here,
                };
            }
            Way::Topic(brokers) => {
                forwarded.trunks =
                    brokers.iter().filter(|broker| **broker != self.own).map(|broker| broker.0).collect();
                forwarded.landing = match brokers.contains(&self.own) {
                    false => Landing::Nowhere,
                    true if self.terms.as_ref().is_some_and(|terms| terms.is_static(to)) => Landing::Sent,
                    true => Landing::Here,
                };
            }
        }
        forwarded
    }

    fn signed(&self, message: &Arc<Message>) -> Arc<Message> {
        let names_none =
            || message.headers().is_ok_and(|it| it.user_id.is_none() && it.properties.get(USER_ID).is_none());
        match self.rights.signature.as_deref().filter(|_| !names_none()) {
            Some(user) => Arc::new(message.amended(|_, amendments| amendments.properties.set(USER_ID, user))),
            None => message.clone(),
        }
    }
}
