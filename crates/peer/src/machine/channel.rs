//! Commands to and from one other peer: each once and in order, for as long as an epoch lasts.
//!
//! DDS repairs lost datagrams. It does not repair what was written before two endpoints matched, or while one took the
//! other for dead, and that is what the numbers here are for.

use std::collections::VecDeque;
use std::sync::Arc;

use trunkline_store::Index;

use crate::frame::{Command, Frame, PeerId, Position};

/// A frame is closed once it has so much.
const FRAME_BYTES: usize = 128 << 10;

#[derive(Default)]
pub(super) struct Channel {
    pub epoch: u64,
    /// Whether the other side is known to be in this epoch too.
    pub is_open: bool,
    pub broker: Option<String>,
    pub client_id: Option<String>,
    pub lease_ms: u64,
    pub heard_ms: u64,
    /// Each waits for a record of the log.
    pub unsent: VecDeque<(Index, Command)>,
    unacknowledged: VecDeque<Arc<Frame>>,
    acknowledged: u64,
    /// The last frame that was handed out. A repair sets it back.
    sent: u64,
    received: u64,
    owes_request: bool,
    has_requested: bool,
}

impl Channel {
    pub fn new(epoch: u64, now_ms: u64) -> Self {
        Self { epoch, heard_ms: now_ms, ..Self::default() }
    }

    pub fn position(&self, peer: PeerId) -> Position {
        Position { peer, epoch: self.epoch, sent: self.sent, received: self.received }
    }

    pub fn handle_position(&mut self, theirs: &Position) {
        self.acknowledge(theirs.received);
        // A beat never overtakes a frame, so what it counts and has not come is lost.
        self.owes_request |= theirs.sent > self.received;
    }

    /// Returns the commands to carry out.
    pub fn handle_frame(&mut self, frame: Frame) -> Vec<Command> {
        self.acknowledge(frame.received);
        if frame.wants_repair {
            self.sent = self.acknowledged;
        }
        if frame.number == self.received + 1 {
            (self.received, self.has_requested) = (frame.number, false);
            return frame.commands;
        }
        self.owes_request |= frame.number > self.received && !self.has_requested;
        Vec::new()
    }

    fn acknowledge(&mut self, received: u64) {
        while self.unacknowledged.pop_front_if(|first| first.number <= received).is_some() {
            self.acknowledged += 1;
        }
        self.sent = self.sent.max(self.acknowledged);
    }

    pub fn poll_frame(&mut self, sender: PeerId, receiver: PeerId, committed: Index) -> Option<Arc<Frame>> {
        let frame = Frame { sender, receiver, epoch: self.epoch, received: self.received, ..Frame::default() };
        if std::mem::take(&mut self.owes_request) {
            self.has_requested = true;
            return Some(Arc::new(Frame { wants_repair: true, ..frame }));
        }
        let at = (self.sent - self.acknowledged) as usize;
        if at == self.unacknowledged.len() {
            let (mut commands, mut size_bytes) = (Vec::new(), 0);
            let fits = |(after, command): &(Index, Command), size_bytes: usize| {
                *after <= committed && (size_bytes == 0 || size_bytes + command.size_bytes() <= FRAME_BYTES)
            };
            while let Some((_, command)) = self.unsent.pop_front_if(|first| fits(first, size_bytes)) {
                size_bytes += command.size_bytes();
                commands.push(command);
            }
            if commands.is_empty() {
                return None;
            }
            self.unacknowledged.push_back(Arc::new(Frame { number: self.sent + 1, commands, ..frame }));
        }
        self.sent += 1;
        Some(self.unacknowledged[at].clone())
    }
}
