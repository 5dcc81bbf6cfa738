//! What the server tells the core at start.

use trunkline_filter::Selector;
use trunkline_message::{Address, BodyForm, Formats, Properties};

use crate::{PolicyRule, pattern};

#[derive(Clone)]
pub struct Settings {
    /// What advisories, statistics and Jolokia call the broker.
    pub name: String,
    /// How much memory queued messages may take before they are paged out.
    pub memory_limit_bytes: usize,
    /// The least amount of log between checkpoints under load. A restart replays about this much.
    pub checkpoint_bytes: u64,
    /// The size of the records in which an uploaded body lies. One that fits a single chunk stays with its message.
    pub chunk_bytes: usize,
    /// The wire formats that stored messages may have.
    pub formats: Formats,
    pub policies: Vec<PolicyRule>,
    pub routes: Vec<RouteRule>,
    pub virtual_topics: Vec<VirtualTopic>,
}

impl Settings {
    pub const DEFAULT_NAME: &str = "localhost";

    /// Keeps apart the message ids of brokers that start together, and below 2^53, which JSON can still tell apart.
    pub(crate) fn number_offset(&self) -> u64 {
        if self.name == Self::DEFAULT_NAME { 0 } else { xxhash_rust::xxh3::xxh3_64(self.name.as_bytes()) >> 12 }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: Self::DEFAULT_NAME.into(),
            memory_limit_bytes: 512 << 20,
            checkpoint_bytes: 48 << 20,
            chunk_bytes: 128 << 10,
            formats: Formats::default(),
            policies: Vec::new(),
            routes: Vec::new(),
            virtual_topics: vec![VirtualTopic::default()],
        }
    }
}

/// A topic that matches `pattern` also feeds the queues that match `prefix` followed by its name.
#[derive(Debug, Clone, PartialEq)]
pub struct VirtualTopic {
    pub pattern: String,
    pub prefix: String,
}

impl Default for VirtualTopic {
    fn default() -> Self {
        Self { pattern: "VirtualTopic.>".into(), prefix: "Consumer.*.".into() }
    }
}

/// Forwards, and may change, what is sent to a destination.
#[derive(Debug, Clone, PartialEq)]
pub struct RouteRule {
    pub from: Address,
    pub to: Vec<Address>,
    pub filter: Option<Selector>,
    /// Whether a message that it takes stays in `from` too.
    pub keep: bool,
    pub rename: Vec<(String, String)>,
    pub drop: Vec<String>,
    pub set: Properties,
    pub body: Option<BodyForm>,
}

impl RouteRule {
    /// The first of `rules` that leads, with no filter on the way, back to a destination that it has sent to.
    pub fn find_loop(rules: &[Self]) -> Option<usize> {
        (0..rules.len()).filter(|start| rules[*start].filter.is_none()).find(|&start| {
            let (mut reached, mut to_follow) = (vec![false; rules.len()], vec![start]);
            while let Some(at) = to_follow.pop() {
                for (next, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.filter.is_none()) {
                    if rules[at].to.iter().any(|to| pattern::covers(&rule.from, to))
                        && !std::mem::replace(&mut reached[next], true)
                    {
                        to_follow.push(next);
                    }
                }
            }
            reached[start]
        })
    }
}
