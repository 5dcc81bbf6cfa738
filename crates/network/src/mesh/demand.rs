//! What this broker's own clients want, and how much a want can take now. Equal wants are one item, so a second
//! subscriber costs the network nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use trunkline_broker::{Appetite, Landing, Want, WantChange, WantKind, is_wildcard};
use trunkline_message::Address;

use super::{Mesh, PortId};
use crate::advert::{Item, WantId};
use crate::frame::Demand;
use crate::limits::PREFETCH_MIN;

#[derive(Default)]
pub(super) struct OwnWants {
    ids: HashMap<Arc<Want>, u64>,
    by_holder: HashMap<(u64, Address), u64>,
    /// For each item, its holders.
    holders: HashMap<u64, BTreeMap<u64, Option<Appetite>>>,
}

impl Mesh {
    pub(super) fn follow_own_wants(&mut self) {
        let (mut fresh, mut deserted) = (BTreeMap::new(), Vec::new());
        for WantChange { holder, want, appetite } in self.broker.take_want_changes() {
            if let Some(id) = self.own_wants.by_holder.remove(&holder) {
                self.own_wants.holders.entry(id).or_default().remove(&holder.0);
                deserted.push(id);
            }
            let Some(want) = want.map(Arc::new) else { continue };
            let id = self.own_wants.ids.get(&want).copied().unwrap_or_else(|| {
                let id = self.next_item();
                self.own_wants.ids.insert(want.clone(), id);
                fresh.insert(id, want);
                id
            });
            self.own_wants.holders.entry(id).or_default().insert(holder.0, appetite);
            self.own_wants.by_holder.insert(holder, id);
        }
        for id in deserted {
            if self.own_wants.holders.get(&id).is_some_and(BTreeMap::is_empty) {
                self.own_wants.holders.remove(&id);
                self.withdraw(id, fresh.remove(&id));
            }
        }
        fresh.into_iter().for_each(|(id, want)| self.publish(id, Some(Item::Want(want))));
    }

    /// One that was `unpublished` came and went before the others could be told.
    fn withdraw(&mut self, id: u64, unpublished: Option<Arc<Want>>) {
        let published = self.own_node().wants.get(&id).cloned();
        if published.is_some() {
            self.publish(id, None);
        }
        if let Some(want) = published.or(unpublished) {
            self.own_wants.ids.remove(&want);
            if want.kind == WantKind::Temporary {
                // Its client may have moved to another broker.
                self.adjust_mirror(&want.destination);
            }
        }
    }

    /// Notes the consumer by which a link serves a want, or that it no longer does.
    pub fn set_proxy(&mut self, want: WantId, port: PortId, appetite: Option<Appetite>) {
        let proxies = self.proxies.entry(want).or_default();
        proxies.retain(|(other, _)| *other != port);
        proxies.extend(appetite.map(|appetite| (port, appetite)));
        if proxies.is_empty() {
            self.proxies.remove(&want);
        }
    }

    /// How many messages the link at `port` may bring for a demand: none unless its consumers, or the next link
    /// towards them, could take one now. So a backlog stays where it is, and never goes to and fro.
    pub fn appetite(&self, demand: &Demand, port: PortId) -> u32 {
        let (queue, appetite) = match demand {
            Demand::Static(pattern) => (pattern, u32::MAX),
            Demand::Want(id @ (node, number)) => {
                let Some(want) = self.nodes.get(node).and_then(|node| node.wants.get(number)) else { return 0 };
                let own = self.own_wants.holders.get(number).filter(|_| *node == self.own);
                let consumers =
                    own.into_iter().flat_map(|holders| holders.values().flatten()).chain(self.onward(id, port));
                (&want.destination, consumers.map(|it| it.measure(&self.broker)).fold(0, u32::saturating_add))
            }
        };
        match appetite {
            0 => 0,
            _ if is_wildcard(&queue.name) => appetite.max(PREFETCH_MIN),
            _ => appetite.max(PREFETCH_MIN).min(self.broker.room_in(queue).try_into().unwrap_or(u32::MAX)),
        }
    }

    /// Who is served first with what the link at `port` brings for a want.
    pub fn landing(&self, want: &WantId, port: PortId) -> Landing {
        match self.onward(want, port).map(|appetite| appetite.consumer).collect::<Vec<_>>() {
            onward if onward.is_empty() => Landing::Here,
            onward => Landing::Onward(onward),
        }
    }

    fn onward(&self, want: &WantId, port: PortId) -> impl Iterator<Item = &Appetite> + use<'_> {
        self.proxies.get(want).into_iter().flatten().filter(move |(other, _)| *other != port).map(|(_, it)| it)
    }
}
