//! The domain's durable readers, and which of them are yet to be considered. Each is considered once in its life.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::time::{Instant, SystemTime};

use trunkline_dds::{EndpointData, Guid, VendorId};

use super::limits::{DEPARTED_READERS_MAX, READER_REMEMBERED};
use super::notes::Changes;

#[derive(Clone)]
pub struct Newcomer {
    pub data: EndpointData,
    pub vendor: VendorId,
    /// The addresses of a Cyclone process, which hands each sample to all of its readers that match the writer.
    pub process: Option<Vec<SocketAddr>>,
    pub found_at: Instant,
    /// What was written from then on is its writers' to give.
    pub born_at: SystemTime,
    /// Where it has been before, and was served.
    pub earlier_partitions: Vec<Vec<String>>,
    pub has_called_the_roll: bool,
}

#[derive(Default)]
struct Known {
    /// `None` for one that is known from the log alone.
    topic: Option<String>,
    partitions: Vec<Vec<String>>,
    left_at: Option<Instant>,
    is_saved: bool,
}

#[derive(Default)]
pub struct Roster {
    known: HashMap<Guid, Known>,
    departed: VecDeque<(Instant, Guid)>,
    pub waiting: VecDeque<Newcomer>,
}

impl Roster {
    pub fn restore(readers: &[Guid], now: Instant) -> Self {
        let known =
            readers.iter().map(|&guid| (guid, Known { left_at: Some(now), is_saved: true, ..Known::default() }));
        Self {
            known: known.collect(),
            departed: readers.iter().map(|&guid| (now, guid)).collect(),
            waiting: VecDeque::new(),
        }
    }

    /// Takes note of a reader that is new, has changed, or is back.
    pub fn add(&mut self, mut reader: Newcomer) {
        let EndpointData { guid, topic_name, qos, .. } = &reader.data;
        if let Some(waiting) = self.waiting.iter_mut().find(|waiting| waiting.data.guid == *guid) {
            waiting.data = reader.data;
            return;
        }
        let Some(known) = self.known.get_mut(guid) else { return self.waiting.push_back(reader) };
        known.left_at = None;
        if known.topic.replace(topic_name.clone()).is_none() {
            known.partitions.push(qos.partitions.clone());
        } else if !known.partitions.contains(&qos.partitions) {
            (reader.born_at, reader.earlier_partitions) = (SystemTime::now(), known.partitions.clone());
            self.waiting.push_back(reader);
        }
    }

    pub fn remove(&mut self, guid: Guid, now: Instant) {
        self.waiting.retain(|waiting| waiting.data.guid != guid);
        if let Some(known) = self.known.get_mut(&guid) {
            known.left_at = Some(now);
            self.departed.push_back((now, guid));
        }
    }

    /// The reader is owed nothing more. Where samples outlast the broker, so must that knowledge.
    pub fn settle(&mut self, reader: &EndpointData, is_persistent: bool, changes: &mut Changes) {
        let known = self.known.entry(reader.guid).or_default();
        known.topic = Some(reader.topic_name.clone());
        known.partitions.push(reader.qos.partitions.clone());
        if is_persistent && !std::mem::replace(&mut known.is_saved, true) {
            changes.put_reader(reader.guid);
        }
    }

    /// The topic has a persistent writer now.
    pub fn save_topic(&mut self, topic: &str, changes: &mut Changes) {
        for (&guid, known) in self.known.iter_mut().filter(|(_, known)| known.topic.as_deref() == Some(topic)) {
            if !std::mem::replace(&mut known.is_saved, true) {
                changes.put_reader(guid);
            }
        }
    }

    pub fn sweep(&mut self, now: Instant, changes: &mut Changes) {
        while let Some(&(left_at, guid)) = self.departed.front()
            && (now - left_at > READER_REMEMBERED || self.departed.len() > DEPARTED_READERS_MAX)
        {
            self.departed.pop_front();
            let is_still_away = self.known.get(&guid).is_some_and(|known| known.left_at == Some(left_at));
            if is_still_away && self.known.remove(&guid).is_some_and(|known| known.is_saved) {
                changes.delete_reader(guid);
            }
        }
    }
}
