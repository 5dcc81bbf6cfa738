//! The sessions of a connection that may be reattached. All that the connection sends passes here, to be kept for them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use trunkline_artemis::Outline;

use super::berths::{Berth, MISSES_MAX};
use super::resend::Resend;
use crate::{Entrance, Signpost};

/// What the sessions of a connection, and of a listener, keep to send again. A session whose packet does not fit cannot
/// be reattached until its client has had that packet.
const CONNECTION_BYTES_MAX: usize = 128 << 20;
const LISTENER_BYTES_MAX: usize = 1 << 30;

pub(crate) struct Tether {
    signpost: Arc<Signpost>,
    pub(super) berth: Arc<Berth>,
    lines: FxHashMap<i64, Line>,
    /// The channels whose packets are sent again before anything else.
    to_replay: Vec<i64>,
    kept_bytes: usize,
    /// How much of that the listener's sum includes.
    reported_bytes: usize,
    /// The unknown sessions that have been asked for on the present socket.
    miss_count: u32,
}

struct Line {
    name: String,
    resend: Resend,
    /// If not, the client does not listen on its channel yet.
    is_attached: bool,
}

impl Tether {
    /// `None` for a connection that came by no listener, or by one that reattaches nothing.
    pub(super) fn new(entrance: &Entrance) -> Option<Box<Self>> {
        let (signpost, relay) = entrance.signpost.clone().filter(|it| it.reattaches).zip(entrance.relay.clone())?;
        let (berth, (lines, to_replay)) = (Arc::new(Berth::new(entrance, relay)), Default::default());
        Some(Box::new(Self { signpost, berth, lines, to_replay, kept_bytes: 0, reported_bytes: 0, miss_count: 0 }))
    }

    pub(super) fn add(&mut self, channel: i64, name: &str) {
        self.signpost.berths.enter(name, &self.berth);
        self.lines.insert(channel, Line { name: name.to_owned(), resend: Resend::default(), is_attached: true });
    }

    pub(super) fn remove(&mut self, channel: i64) {
        if let Some(line) = self.lines.remove(&channel) {
            self.signpost.berths.leave(&line.name, &self.berth);
            self.kept_bytes -= line.resend.size_bytes();
            self.berth.wake_claimants();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn is_detached(&self, channel: i64) -> bool {
        self.lines.get(&channel).is_some_and(|line| !line.is_attached)
    }

    pub(super) fn has(&self, channel: i64) -> bool {
        self.lines.contains_key(&channel)
    }

    pub(super) fn detached_channel(&self, name: &str) -> Option<i64> {
        self.lines.iter().find(|(_, line)| !line.is_attached && line.name == name).map(|(channel, _)| *channel)
    }

    /// False once, for the miss that reaches the limit.
    pub(super) fn forgives_miss(&mut self) -> bool {
        self.miss_count = self.miss_count.saturating_add(1);
        self.miss_count != MISSES_MAX
    }

    pub(super) fn detach(&mut self) {
        self.miss_count = 0;
        self.to_replay.clear();
        self.lines.values_mut().for_each(|line| line.is_attached = false);
    }

    /// Returns whether all that follows `last` is still here.
    pub(super) fn confirm(&mut self, channel: i64, last: i32) -> bool {
        let Some(Line { resend, .. }) = self.lines.get_mut(&channel) else { return false };
        self.kept_bytes -= resend.size_bytes();
        let is_whole = resend.confirm(last);
        self.kept_bytes += resend.size_bytes();
        is_whole
    }

    pub(super) fn attach(&mut self, channel: i64) {
        self.lines.entry(channel).and_modify(|line| line.is_attached = true);
        self.to_replay.push(channel);
    }

    /// Keeps the packets in `out` from `start` on, takes out those of detached sessions, and puts replays before them.
    pub(super) fn pass(&mut self, out: &mut Vec<u8>, start: usize) {
        let mut replays = Vec::new();
        let due = self.to_replay.drain(..).filter_map(|channel| self.lines.get(&channel));
        due.for_each(|line| line.resend.replay(&mut replays));
        let others_bytes = self.signpost.berths.kept_bytes.load(Relaxed).saturating_sub(self.reported_bytes);
        let bytes_max = CONNECTION_BYTES_MAX.min(LISTENER_BYTES_MAX.saturating_sub(others_bytes));
        let (mut at, mut end) = (start, start);
        while let Some(Outline { channel, size_bytes, is_numbered }) = Outline::of(&out[at..]) {
            let (packet, mut line) = (at..at + size_bytes, self.lines.get_mut(&channel));
            if let Some(Line { resend, .. }) = line.as_deref_mut().filter(|_| is_numbered) {
                if self.kept_bytes + size_bytes <= bytes_max {
                    self.kept_bytes += size_bytes;
                    resend.push(&out[packet.clone()]);
                } else {
                    self.kept_bytes -= resend.size_bytes();
                    resend.skip();
                }
            }
            if line.is_none_or(|line| line.is_attached) {
                if end < at {
                    out.copy_within(packet, end);
                }
                end += size_bytes;
            }
            at += size_bytes;
        }
        out.truncate(end);
        if !replays.is_empty() {
            out.splice(start..start, replays);
        }
        self.report();
    }

    fn report(&mut self) {
        let before = std::mem::replace(&mut self.reported_bytes, self.kept_bytes);
        if before != self.kept_bytes {
            self.signpost.berths.kept_bytes.fetch_add(self.kept_bytes.wrapping_sub(before), Relaxed);
        }
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        self.lines.values().for_each(|line| self.signpost.berths.leave(&line.name, &self.berth));
        self.berth.wake_claimants();
        self.kept_bytes = 0;
        self.report();
    }
}
