//! The mesh's side of each link: what it has for the link to send and to do.

use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use trunkline_broker::{Consignment, Settings};

use super::{Intake, Mesh, Plan, Purpose};
use crate::NodeId;
use crate::advert::{Edge, Item};
use crate::frame::{Control, Frame, Introduction};
use crate::limits::CONTROL_BYTES_MAX;

/// The epoch of what the link receives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PortId(pub u64);

#[derive(Default)]
pub(crate) struct Mail {
    pub control: Control,
    /// Consumers to have, or no longer to have.
    pub orders: Vec<(Purpose, Option<Plan>)>,
    /// Whether the orders name all that the link is to have.
    pub is_whole: bool,
}

pub(super) struct Port {
    pub peer: NodeId,
    pub edge: u64,
    /// That of what the link sends, once the peer has named it.
    pub epoch: Option<u64>,
    /// The peer's epochs that had ended when the link came up.
    pub ended_epochs: Vec<u64>,
    /// Nothing is sent until it is known what earlier links have delivered, so that order is kept.
    is_held: bool,
    is_replaced: bool,
    dismissal: Option<&'static str>,
    mail: Mail,
    waker: Waker,
}

impl Port {
    /// Whether single orders keep it up to date.
    pub fn is_current(&self) -> bool {
        !self.is_held && !self.mail.is_whole
    }

    pub fn order(&mut self, purpose: Purpose, plan: Option<Plan>) {
        self.mail.orders.push((purpose, plan));
        self.waker.wake_by_ref();
    }

    pub fn outdate(&mut self) {
        if self.is_current() {
            (self.mail.is_whole, self.mail.orders) = (true, Vec::new());
            self.waker.wake_by_ref();
        }
    }

    fn dismiss(&mut self, reason: &'static str) {
        self.dismissal = Some(reason);
        self.waker.wake_by_ref();
    }

    fn send(&mut self, encoded: &Control) {
        if self.mail.control.bytes.len() > CONTROL_BYTES_MAX {
            return self.dismiss("the other broker does not read what it is sent");
        }
        self.mail.control.bytes.extend_from_slice(&encoded.bytes);
        self.mail.control.frame_count += encoded.frame_count;
        self.waker.wake_by_ref();
    }
}

impl Mesh {
    /// A link has come up. It replaces one of the same lane, whose end this broker may not have noticed.
    pub fn plug(
        &mut self,
        peer: &Introduction,
        edge: Edge,
        waker: Waker,
    ) -> Result<(PortId, Arc<Mutex<Intake>>), String> {
        self.awaken().map_err(|error| error.to_string())?;
        self.add_node(peer.id)?;
        self.give_up_on_namesakes(peer);
        let is_replaced =
            |old: &Edge| old.to == edge.to && (old.lane == edge.lane || (!old.is_up && old.terms == edge.terms));
        let replaced: Vec<_> =
            self.own_node().edges.iter().filter(|(_, old)| is_replaced(old)).map(|(id, _)| *id).collect();
        for port in self.ports.values_mut().filter(|port| replaced.contains(&port.edge)) {
            port.is_replaced = true;
            port.dismiss("a newer connection has taken its place");
        }
        replaced.into_iter().for_each(|id| self.publish(id, None));
        let id = self.next_item();
        self.publish(id, Some(Item::Edge(Arc::new(edge))));
        self.settle();

        let (at, ended_epochs) = (PortId(self.next_number()), self.ended_epochs(peer.id));
        let mail = Mail::default();
        let port = Port {
            peer: peer.id,
            edge: id,
            epoch: None,
            ended_epochs,
            is_held: true,
            is_replaced: false,
            dismissal: None,
            mail,
            waker,
        };
        self.ports.insert(at, port);
        let intake = self.open_intake(at, peer.id);
        self.send(at, &Frame::Epoch(at.0));
        self.nodes.keys().copied().collect::<Vec<_>>().into_iter().for_each(|node| self.tell_of(node, at));
        self.inquire();
        Ok((at, intake))
    }

    /// A link has ended, with batches that may or may not have arrived, each with its sequence.
    pub fn unplug(&mut self, at: PortId, unsettled: Vec<(u64, Consignment)>) {
        let Some(port) = self.ports.remove(&at) else { return };
        self.close_intake(at.0);
        self.doubts.add(port.peer, port.epoch.unwrap_or_default(), unsettled);
        if let Some(edge) = self.own_node().edges.get(&port.edge) {
            self.publish(port.edge, Some(edge.down()));
        }
        self.settle();
        self.inquire();
    }

    pub fn set_epoch(&mut self, at: PortId, epoch: u64) {
        self.ports.get_mut(&at).into_iter().for_each(|port| port.epoch = Some(epoch));
    }

    /// Why a link has to close. It is not among the mail, which a link that cannot write does not collect.
    pub fn dismissal(&self, at: PortId) -> Option<&'static str> {
        self.ports.get(&at)?.dismissal
    }

    /// The mesh must have settled.
    pub fn collect(&mut self, at: PortId) -> Mail {
        let mut mail = self.ports.get_mut(&at).map(|port| std::mem::take(&mut port.mail)).unwrap_or_default();
        if mail.is_whole {
            mail.orders = self.plan_all(at);
        }
        mail
    }

    pub(super) fn send(&mut self, at: PortId, frame: &Frame) {
        let mut encoded = Control::default();
        encoded.push(frame);
        self.ports.get_mut(&at).into_iter().for_each(|port| port.send(&encoded));
    }

    pub(super) fn flood(&mut self, frame: &Frame, except: Option<PortId>) {
        let mut encoded = Control::default();
        encoded.push(frame);
        self.ports.iter_mut().filter(|(at, _)| Some(**at) != except).for_each(|(_, port)| port.send(&encoded));
    }

    /// Lets the links send that have nothing left to wait for.
    pub(super) fn release_ports(&mut self) {
        let is_clear = |peer| {
            self.doubts.epochs(peer).next().is_none()
                && !self.ports.values().any(|it| it.peer == peer && it.is_replaced)
        };
        let free = self.ports.iter().filter(|(_, port)| port.is_held && port.epoch.is_some() && is_clear(port.peer));
        for (at, peer) in free.map(|(at, port)| (*at, port.peer)).collect::<Vec<_>>() {
            let in_use = self.ports.values().filter(|port| port.peer == peer).filter_map(|port| port.epoch).collect();
            self.vouch(Some(at), Frame::Unsettled(in_use));
            if let Some(port) = self.ports.get_mut(&at) {
                port.is_held = false;
                port.outdate();
            }
        }
    }

    /// A broker that has lost its data comes back under its name with a new id, and can say nothing of what it was sent.
    fn give_up_on_namesakes(&mut self, peer: &Introduction) {
        let absent = self.nodes.iter().filter(|(id, node)| **id != peer.id && node.absent_since_ms.is_some());
        let namesakes =
            absent.filter(|(_, node)| node.identity.name == peer.name && peer.name != Settings::DEFAULT_NAME);
        for id in namesakes.map(|(id, _)| *id).collect::<Vec<_>>() {
            tracing::warn!(
                broker = peer.name,
                hint = format!("if the earlier one is gone for good, run `trunkline network forget {id}`"),
                "a broker has the name of an earlier one, but other data"
            );
            self.recall_all(id);
        }
    }
}
