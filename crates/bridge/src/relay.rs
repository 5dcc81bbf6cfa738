//! Passes one topic's samples from one domain to another, while that has a reader.

use std::collections::VecDeque;
use std::sync::Arc;

use trunkline_dds::qos::{Durability, History};
use trunkline_dds::types::Encoding;
use trunkline_dds::{Action, Change, Role, WriteOptions};

use crate::inbound::Readers;
use crate::link::Link;
use crate::outbound::{Floor, Writers, Written};
use crate::turn::{Machine, Next, Turn};

/// The most samples of an instance that are kept for later readers, whatever the first writer keeps.
const DEPTH_MAX: u32 = 1024;

pub(crate) struct Relay {
    from: Arc<Link>,
    to: Arc<Link>,
    readers: Option<Readers>,
    writers: Writers,
    waiting: VecDeque<(Vec<u8>, WriteOptions)>,
}

impl Relay {
    pub fn new(from: Arc<Link>, to: Arc<Link>) -> Self {
        Self { from, writers: Writers::new(to.clone()), to, readers: None, waiting: VecDeque::new() }
    }

    /// Returns whether all have gone.
    fn write_waiting(&mut self, turn: &Turn<'_>) -> bool {
        while let Some((payload, options)) = self.waiting.front() {
            let encode = |codec: &trunkline_dds::types::Codec, encoding: Encoding, out: &mut Vec<u8>| {
                codec.transcode(payload, encoding, out).map_err(|error| error.to_string())
            };
            match self.writers.write(encode, *options, turn) {
                Written::Blocked => return false,
                Written::Yes => {}
                Written::Unfit(cause) => {
                    self.to.warn(format_args!("a sample of domain {} does not fit: {cause}", self.from.domain))
                }
            }
            self.waiting.pop_front();
        }
        true
    }
}

/// What the writers keep for later readers is kept on the other side too.
fn floor_of(readers: &Readers) -> Floor {
    let durable = readers
        .peers
        .of_role(Role::Writer)
        .map(|writer| &writer.data.qos)
        .filter(|qos| qos.durability > Durability::Volatile);
    let depths = durable.flat_map(|qos| [qos.history, qos.durability_service.history]);
    let depth = depths
        .map(|history| if let History::KeepLast(depth) = history { depth.min(DEPTH_MAX) } else { DEPTH_MAX })
        .max();
    depth.map_or(Floor::default(), |depth| Floor { durability: Durability::TransientLocal, depth })
}

impl Machine for Relay {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        self.writers.follow(turn);
        if !self.writers.has_readers() {
            // A later reader is a first one again, and gets the history from its source.
            let peers = std::mem::take(&mut self.writers.peers);
            *self = Self::new(self.from.clone(), self.to.clone());
            self.writers.peers = peers;
            let is_present = |link: &Link| !link.participant().endpoints(&link.topic).is_empty();
            let is_needed =
                self.from.route.names.only_topic().is_some() || is_present(&self.from) || is_present(&self.to);
            return if is_needed { Next::Wait } else { Next::End };
        }
        let readers = self.readers.get_or_insert_with(|| Readers::new(self.from.clone()));
        readers.follow(turn);
        self.writers.floor = floor_of(readers);
        self.writers.follow(turn);
        if !self.writers.prepare(turn) || self.writers.is_empty() || !self.write_waiting(turn) {
            return Next::Wait;
        }
        let waiting = &mut self.waiting;
        let has_taken = self.readers.as_mut().is_some_and(|readers| {
            readers.take(turn, &mut |arrival| {
                let action = match arrival.info.change {
                    Change::Written => Action::Write,
                    Change::Disposed => Action::Dispose,
                    Change::NoWriters => Action::Unregister,
                };
                let options = WriteOptions::default().action(action).timestamp(arrival.info.source_timestamp);
                waiting.push_back((arrival.payload.to_vec(), options));
            })
        });
        if has_taken || !self.waiting.is_empty() { Next::Again } else { Next::Wait }
    }
}
