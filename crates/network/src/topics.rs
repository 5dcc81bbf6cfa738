//! Which other brokers want a topic's messages. The core asks when it works out a route, and not for each message.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::RwLock;
use trunkline_broker::{NameTree, Router, Want, WantKind};
use trunkline_filter::Selector;
use trunkline_message::Address;

use crate::NodeId;
use crate::advert::WantId;
use crate::graph::{Graph, Links};

struct Subscriber {
    selector: Option<Selector>,
    is_durable: bool,
}

#[derive(Default)]
pub(crate) struct Topics(RwLock<Table>);

#[derive(Default)]
struct Table {
    /// For lasting topics, and for temporary ones.
    subscribers: [NameTree<BTreeMap<WantId, Subscriber>>; 2],
    graph: Option<Arc<Graph>>,
    /// Brokers that have been away so long that only their durable subscriptions count.
    lapsed: BTreeSet<NodeId>,
}

impl Topics {
    pub fn add(&self, id: WantId, want: &Want) {
        // One that looks at earlier messages has to be shown them all.
        let selector = want.selector.as_deref().and_then(|text| Selector::parse(text).ok());
        let selector = selector.filter(|selector| selector.watches().is_empty());
        let subscriber = Subscriber { selector, is_durable: want.kind == WantKind::Durable };
        let tree = &mut self.0.write().subscribers[usize::from(want.destination.kind.is_temporary())];
        tree.slot(&want.destination.name).get_or_insert_default().insert(id, subscriber);
    }

    pub fn remove(&self, id: WantId, topic: &Address) {
        let tree = &mut self.0.write().subscribers[usize::from(topic.kind.is_temporary())];
        let others = tree.slot(&topic.name).get_or_insert_default();
        others.remove(&id);
        if others.is_empty() {
            tree.remove(&topic.name);
        }
    }

    pub fn follow(&self, graph: Arc<Graph>, lapsed: BTreeSet<NodeId>) {
        let mut table = self.0.write();
        (table.graph, table.lapsed) = (Some(graph), lapsed);
    }
}

impl Router for Topics {
    fn brokers_wanting(&self, topic: &Address) -> Vec<(u64, Option<Vec<Selector>>)> {
        let table = self.0.read();
        let Some(graph) = &table.graph else { return Vec::new() };
        let mut wanting: BTreeMap<NodeId, Option<Vec<Selector>>> =
            graph.static_targets(topic).map(|to| (to, None)).collect();
        table.subscribers[usize::from(topic.kind.is_temporary())].patterns_matching(&topic.name, &mut |subscribers| {
            for ((node, _), subscriber) in subscribers {
                if subscriber.is_durable || !table.lapsed.contains(node) {
                    match (wanting.entry(*node).or_insert(Some(Vec::new())), &subscriber.selector) {
                        (Some(selectors), Some(selector)) => selectors.push(selector.clone()),
                        (selectors, _) => *selectors = None,
                    }
                }
            }
        });
        if wanting.is_empty() {
            return Vec::new();
        }
        let paths = graph.paths(topic, Links::Known);
        wanting.into_iter().filter(|(node, _)| paths.contains_key(node)).map(|(node, it)| (node.0, it)).collect()
    }
}
