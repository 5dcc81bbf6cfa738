//! Writes a destination's messages to its DDS topic, and keeps the gate that its senders pass.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_broker::{Client, Gate, Inspector};
use trunkline_dds::INFINITE;
use trunkline_message::{Address, AddressKind, DEFAULT_PRIORITY, Message};

use super::feed::{Fate, Feed};
use super::sample::{self, Content};
use super::{Writers, Written};
use crate::limits::{BATCH_MAX, DISCOVERY_WAIT, JOINING_WAIT, UNREAD_BYTES_MAX, UNREAD_MESSAGES_MAX};
use crate::link::Link;
use crate::ros::Door;
use crate::turn::{Machine, Next, Turn};

pub(crate) struct Outlet {
    client: Option<Client>,
    work: Work,
}

struct Work {
    link: Arc<Link>,
    gate: Arc<Gate>,
    /// The way to the ROS service of the same name.
    door: Option<Arc<Door>>,
    feed: Feed,
    writers: Writers,
    /// Until when senders wait for a first reader. `None` once they have stopped.
    hopes_until: Option<Instant>,
    is_gate_current: bool,
    used_at: Instant,
    looks_at: Instant,
    /// The last messages that found no reader.
    unread: VecDeque<Arc<Message>>,
    unread_bytes: usize,
}

impl Outlet {
    pub fn new(link: Arc<Link>, address: Address, gate: Arc<Gate>) -> Self {
        let now = Instant::now();
        let hopes_until = (address.kind == AddressKind::Topic)
            .then(|| (now + DISCOVERY_WAIT).max(link.host.joined_at + JOINING_WAIT));
        let door = Door::of(&link, &address);
        let (feed, writers) = (Feed::new(link.clone(), address), Writers::new(link.clone()));
        let unread = VecDeque::new();
        let work = Work {
            link,
            gate,
            door,
            feed,
            writers,
            hopes_until,
            is_gate_current: false,
            used_at: now,
            looks_at: now,
            unread,
            unread_bytes: 0,
        };
        Self { client: None, work }
    }
}

impl Machine for Outlet {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        let work = &mut self.work;
        work.is_gate_current &= !work.writers.follow(turn);
        let is_ready = work.writers.prepare(turn);
        let Some(client) = work.link.begin_turn(&mut self.client, "writer of", turn) else {
            work.feed.forget();
            work.refuse_all("the bridge cannot connect to the broker".into());
            return Next::Wait;
        };
        if let Err(cause) = work.feed.attach(client, &work.gate, &mut work.writers, turn) {
            work.refuse_all(format!("the bridge cannot consume from it: {cause}"));
            return Next::Wait;
        }
        work.keep_gate(turn);
        let mut has_more = is_ready && work.write_batch(client, turn);
        while has_more && turn.is_last {
            client.flush();
            has_more = work.write_batch(client, turn);
        }
        work.feed.confirm(client, &mut work.writers, turn);
        client.flush();
        match has_more {
            true => Next::Again,
            false if work.is_unused(turn) => Next::End,
            false => Next::Wait,
        }
    }
}

impl Work {
    fn refuse_all(&mut self, reason: String) {
        self.link.warn(&reason);
        self.gate.open(&self.link.host.broker);
        self.gate.take_strays();
        self.gate.admit(Some(Arc::new(move |_| Err(reason.clone()))));
        self.is_gate_current = false;
    }

    fn keep_gate(&mut self, turn: &mut Turn<'_>) {
        let has_readers = self.writers.has_readers();
        let has_takers = || has_readers || self.door.as_deref().is_some_and(Door::has_server);
        // A participant that has just been found may be about to tell of a reader.
        let patience = || if self.link.participant().knows_all_endpoints() { Duration::ZERO } else { JOINING_WAIT };
        let is_over =
            |until: &mut Instant| has_takers() || turn.has_reached(*until) && turn.has_reached(*until + patience());
        let has_stopped_hoping = self.hopes_until.take_if(is_over).is_some();
        if std::mem::replace(&mut self.is_gate_current, true) && !has_stopped_hoping {
            return;
        }
        let (route, mut codecs) = (&self.link.route, self.writers.codecs());
        if codecs.is_empty() {
            codecs.extend(route.ty.as_ref().and_then(|ty| crate::renamed(ty, &route.renames).ok()));
        }
        let (body_form, unknown) =
            (route.body, self.writers.unknown_types().next().filter(|_| !self.feed.is_queue()).cloned());
        let inspector: Inspector = match unknown {
            _ if !codecs.is_empty() => Arc::new(move |message| sample::check(message, body_form, &codecs)),
            Some(problem) => Arc::new(move |_| Err(problem.clone())),
            None => Arc::new(|_| Ok(())),
        };
        let inspector = match &self.door {
            Some(door) => door.around(inspector, has_readers),
            None => inspector,
        };
        self.gate.admit((self.hopes_until.is_none() && !self.writers.is_fetching_type()).then_some(inspector));
    }

    /// Returns whether there may be more to write at once.
    fn write_batch(&mut self, client: &mut Client, turn: &mut Turn<'_>) -> bool {
        if self.hopes_until.is_some() {
            return false;
        }
        if !self.writers.is_empty() && !self.unread.is_empty() {
            let unread = std::mem::take(&mut self.unread);
            self.feed.put_first(unread.into_iter().filter(|_| self.writers.are_durable()));
            self.unread_bytes = 0;
        }
        let mut count = 0;
        while count < BATCH_MAX
            && let Some(message) = self.feed.first(client)
            && let Some(fate) = self.write(&message, client.now_ms(), turn)
        {
            self.feed.finish_first(fate, client);
            count += 1;
        }
        if count > 0 {
            self.writers.flush();
            self.used_at = turn.now;
        }
        count == BATCH_MAX
    }

    /// `None` if the writers have no room.
    fn write(&mut self, message: &Arc<Message>, now_ms: u64, turn: &Turn<'_>) -> Option<Fate> {
        if let Some(door) = self.door.as_ref().filter(|door| door.is_call(message, self.writers.has_readers())) {
            return door.enter(message, now_ms, turn).then_some(Fate::Written);
        }
        let envelope = &message.envelope;
        if (1..=now_ms).contains(&envelope.expires_ms) {
            self.writers.abandon_sample();
            return Some(Fate::Expired);
        } else if self.writers.is_empty() {
            self.keep_unread(message);
            return Some(Fate::Written);
        }
        if !self.link.route.is_on_demand {
            let sent_ms = if envelope.timestamp_ms == 0 { now_ms } else { envelope.timestamp_ms };
            let lifespan = Duration::from_millis(envelope.expires_ms.saturating_sub(sent_ms));
            let priority = if envelope.priority == DEFAULT_PRIORITY { 0 } else { envelope.priority.into() };
            self.writers.set_urgency(priority, if lifespan.is_zero() { INFINITE } else { lifespan });
        }
        let written = Content::of(message, self.link.route.body).map_or_else(Written::Unfit, |content| {
            self.writers.write(|codec, encoding, out| content.encode(codec, encoding, out), content.options, turn)
        });
        match written {
            Written::Yes => Some(Fate::Written),
            Written::Blocked => None,
            Written::Unfit(cause) => {
                self.link.warn(format_args!("a message that the broker had accepted is not written: {cause}"));
                Some(Fate::Unfit(cause))
            }
        }
    }

    fn keep_unread(&mut self, message: &Arc<Message>) {
        self.unread_bytes += message.bytes().len();
        self.unread.push_back(message.clone());
        while (self.unread.len() > UNREAD_MESSAGES_MAX || self.unread_bytes > UNREAD_BYTES_MAX)
            && let Some(oldest) = self.unread.pop_front()
        {
            self.unread_bytes -= oldest.bytes().len();
        }
    }

    /// Whether it has shut its gate, and ends.
    fn is_unused(&mut self, turn: &mut Turn<'_>) -> bool {
        let (route, timeout) = (&self.link.route, self.link.host.settings.idle_timeout);
        if route.names.only_topic().is_some() || !turn.has_reached(self.looks_at) {
            return false;
        }
        self.looks_at = turn.now + timeout / 8;
        turn.wake_at(self.looks_at);
        let is_held = !route.is_on_demand && !self.writers.peers.all.is_empty();
        if self.gate.take_use() | self.gate.has_senders()
            || is_held
            || !self.feed.is_empty()
            || !self.writers.are_drained(turn)
        {
            self.used_at = turn.now;
        }
        turn.now >= self.used_at + timeout && self.gate.shut_if_unused()
    }
}
