//! Hearing of other brokers, and passing it on.
//!
//! Each update goes out on every link, ahead of all later messages. So a request never reaches a broker before that has
//! heard of the temporary destination for its reply.

use std::collections::BTreeSet;
use std::sync::Arc;

use trunkline_broker::{Want, WantKind};
use trunkline_message::Address;

use super::{IDENTITY, Mesh, Node, PortId, notes};
use crate::NodeId;
use crate::advert::{Item, Update, WantId};
use crate::frame::Frame;
use crate::limits::{BROKERS_MAX, ITEMS_PER_BROKER_MAX};

impl Node {
    fn item(&self, id: u64) -> Option<Item> {
        let identity = (id == IDENTITY).then(|| Item::Identity(self.identity.clone()));
        identity.or(self.edges.get(&id).cloned().map(Item::Edge)).or(self.wants.get(&id).cloned().map(Item::Want))
    }

    /// Its links and wants once an update is applied. An item that only changes adds none.
    fn item_count_after(&self, update: &Update) -> usize {
        let is_whole = update.base == 0;
        let held = if is_whole { 0 } else { self.edges.len() + self.wants.len() };
        let is_held = |id| !is_whole && (self.edges.contains_key(id) || self.wants.contains_key(id));
        let items = || update.items.iter().filter(|(id, _)| *id != IDENTITY);
        let added = items().filter(|(id, item)| item.is_some() && !is_held(id)).count();
        let removed: BTreeSet<_> =
            items().filter(|(id, item)| item.is_none() && is_held(id)).map(|(id, _)| id).collect();
        held + added - removed.len()
    }

    fn item_ids(&self) -> impl Iterator<Item = u64> {
        [IDENTITY].into_iter().chain(self.edges.keys().chain(self.wants.keys()).copied())
    }
}

impl Mesh {
    /// An error closes the link.
    pub fn learn(&mut self, update: Update, from: PortId) -> Result<(), String> {
        let (node, known) = (update.node, self.nodes.get(&update.node).map_or(0, |known| known.version));
        if node == self.own || update.version <= known {
            return Ok(());
        } else if update.base != 0 && update.base != known {
            self.send(from, &Frame::Resend(node));
            return Ok(());
        }
        if self.nodes.get(&node).unwrap_or(&Node::default()).item_count_after(&update) > ITEMS_PER_BROKER_MAX {
            return Err(format!("the broker {node} has over {ITEMS_PER_BROKER_MAX} links and subscriptions"));
        }
        self.add_node(node)?;
        if update.base == 0 {
            let listed: BTreeSet<_> = update.items.iter().map(|(id, _)| *id).collect();
            let gone: Vec<_> = self.nodes[&node].item_ids().filter(|id| !listed.contains(id)).collect();
            gone.into_iter().for_each(|id| self.set_item(node, id, None));
        }
        update.items.iter().for_each(|(id, item)| self.set_item(node, *id, item.clone()));
        self.nodes.entry(node).or_default().version = update.version;
        self.flood(&Frame::Update(update), Some(from));
        Ok(())
    }

    /// Sends all of a broker's items.
    pub fn tell_of(&mut self, node: NodeId, port: PortId) {
        if let Some(known) = self.nodes.get(&node).filter(|known| known.version != 0) {
            let items = known.item_ids().map(|id| (id, known.item(id))).collect();
            self.send(port, &Frame::Update(Update { node, base: 0, version: known.version, items }));
        }
    }

    /// Drops a broker that cannot be reached, here and on the others. Returns whether it has.
    pub fn forget(&mut self, node: NodeId, from: Option<PortId>) -> bool {
        self.settle();
        let is_absent = self.nodes.get(&node).is_some_and(|known| known.absent_since_ms.is_some());
        if is_absent {
            self.drop_node(node);
            self.flood(&Frame::Forget(node), from);
        }
        is_absent
    }

    pub(super) fn add_node(&mut self, node: NodeId) -> Result<(), String> {
        if self.nodes.contains_key(&node) {
            return Ok(());
        } else if self.nodes.len() >= BROKERS_MAX {
            return Err(format!("the network has over {BROKERS_MAX} brokers; forget those that have gone"));
        }
        self.client.set_trunk(node.0, true).map_err(|error| error.to_string())?;
        self.nodes.insert(node, Node::default());
        self.pending.is_graph_stale = true;
        Ok(())
    }

    pub(super) fn drop_node(&mut self, node: NodeId) {
        let (name, dropped) = (&self.nodes[&node].identity.name, self.broker.trunk_depth(node.0));
        tracing::info!(broker = name, id = %node, dropped, "a broker is forgotten, with the topics' messages that waited for it");
        self.recall_all(node);
        self.forget_intakes(|peer, _| peer == node);
        self.nodes[&node].item_ids().collect::<Vec<_>>().into_iter().for_each(|id| self.set_item(node, id, None));
        let edges = self.own_node().edges.iter().filter(|(_, edge)| edge.to == node).map(|(id, _)| *id);
        edges.collect::<Vec<_>>().into_iter().for_each(|id| self.publish(id, None));
        if let Err(error) = self.client.set_trunk(node.0, false) {
            tracing::warn!(%error, "the messages for a forgotten broker cannot be deleted");
        }
        self.nodes.remove(&node);
        self.pending.is_graph_stale = true;
    }

    /// Whether anything durable waits, or may come to wait, for a broker.
    pub(super) fn is_awaited(&self, node: NodeId) -> bool {
        let mut edges = self.nodes.values().flat_map(|known| known.edges.values());
        self.nodes[&node].wants.values().any(|want| want.kind == WantKind::Durable)
            || edges.any(|edge| edge.to == node && !edge.statics().is_empty())
            || self.doubts.message_count(node) > 0
            || self.broker.trunk_depth(node.0) > 0
    }

    pub(super) fn set_item(&mut self, node: NodeId, id: u64, item: Option<Item>) {
        let item = item.filter(|item| (id == IDENTITY) == matches!(item, Item::Identity(_)));
        let known = self.nodes.entry(node).or_default();
        let old = known.item(id);
        if old == item {
            return;
        }
        self.revision += 1;
        self.client.waker().wake_by_ref();
        self.pending.notes.extend(notes::item_note((node, id), node == self.own, old.as_ref(), item.as_ref()));
        self.pending.is_graph_stale |= known.edges.remove(&id).is_some() || matches!(item, Some(Item::Edge(_)));
        let (gone, mut come) = (known.wants.remove(&id), None);
        match item {
            Some(Item::Identity(identity)) => known.identity = identity,
            Some(Item::Edge(edge)) => drop(known.edges.insert(id, edge)),
            Some(Item::Want(want)) => come = Some(known.wants.entry(id).or_insert(want).clone()),
            None => {}
        }
        if node != self.own {
            gone.inspect(|want| self.serve((node, id), want, false));
            come.inspect(|want| self.serve((node, id), want, true));
        }
    }

    pub(super) fn set_lapsed(&mut self, node: NodeId, is_lapsed: bool) {
        let known = self.nodes.entry(node).or_default();
        if std::mem::replace(&mut known.is_lapsed, is_lapsed) != is_lapsed {
            let temporary: Vec<_> = known.wants.values().filter(|it| it.kind == WantKind::Temporary).cloned().collect();
            temporary.iter().for_each(|want| self.count_mirror(&want.destination, !is_lapsed));
        }
    }

    /// Starts or stops acting on another broker's want.
    fn serve(&mut self, id: WantId, want: &Arc<Want>, is_wanted: bool) {
        if want.kind == WantKind::Temporary {
            if !self.nodes[&id.0].is_lapsed {
                self.count_mirror(&want.destination, is_wanted);
            }
        } else if want.destination.kind.is_topic() {
            if is_wanted {
                self.topics.add(id, want)
            } else {
                self.topics.remove(id, &want.destination)
            }
            self.pending.topics.push(want.destination.clone());
        } else {
            self.order(id, is_wanted.then_some(want));
        }
    }

    fn count_mirror(&mut self, address: &Address, is_claimed: bool) {
        match self.mirrors.entry(address.clone()).or_default() {
            count if is_claimed => *count += 1,
            count @ 2.. => *count -= 1,
            _ => drop(self.mirrors.remove(address)),
        }
        self.adjust_mirror(address);
    }

    pub(super) fn adjust_mirror(&mut self, address: &Address) {
        if let Err(error) = self.client.set_mirror(address, self.mirrors.contains_key(address)) {
            tracing::warn!(%error, "another broker's temporary destination cannot be mirrored");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::advert::{Edge, Identity};

    #[test]
    fn only_new_links_and_wants_count_towards_a_brokers_limit() {
        let edge = Arc::new(Edge { to: NodeId(1), lane: String::new(), is_up: true, terms: None, allowed: None });
        let node = Node { edges: [(1, edge.clone()), (2, edge.clone())].into(), ..Node::default() };
        let count = |base, items: &[_]| {
            node.item_count_after(&Update { node: NodeId(2), base, version: 9, items: items.into() })
        };
        let (link, identity) = (Some(Item::Edge(edge)), Some(Item::Identity(Identity::default())));
        assert_eq!(count(1, &[(2, link.clone())]), 2);
        assert_eq!(count(1, &[(3, link.clone())]), 3);
        assert_eq!(count(1, &[(1, None), (1, None), (7, None), (3, link.clone())]), 2);
        assert_eq!(count(0, &[(IDENTITY, identity), (1, link)]), 1);
    }
}
