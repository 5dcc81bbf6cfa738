//! Puts a client's datagrams in order, and finds those that are missing. No command is ever passed over.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::Packet;
use super::joining::{Fragment, Joiner};
use crate::pipe::{CODE_AT, CONNECTION_INFO};

/// The client's threads take their numbers before they take turns to send, so a gap often closes by itself. Asking
/// early does harm: the client spoils a datagram that is asked for while another of its threads is sending it.
const FIRST_ASK_DELAY: Duration = Duration::from_millis(250);
/// With so many behind a gap it is asked for at once, since the client keeps only its last 49.
const EARLY_PATIENT_MAX: usize = 16;
const ASK_PERIOD: Duration = Duration::from_millis(100);
/// A datagram that has not come by then is no longer among those that the client keeps.
const GAP_MAX: Duration = Duration::from_secs(5);
const ASKED_MAX: i32 = 64;
/// What is counted for keeping a datagram, besides its bytes.
const OVERHEAD_BYTES: usize = 128;

enum Piece {
    Whole(Vec<u8>),
    Fragment(Fragment),
    /// It only takes up its number.
    Filler,
}

impl Piece {
    fn held_bytes(&self) -> usize {
        OVERHEAD_BYTES
            + match self {
                Self::Whole(frame) => frame.len(),
                Self::Fragment(fragment) => fragment.data.len(),
                Self::Filler => 0,
            }
    }
}

/// The next datagram is missing.
struct Gap {
    since: Instant,
    asked: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Inbound {
    last_id: i32,
    fragments_seen: u64,
    early: BTreeMap<i32, Piece>,
    gap: Option<Gap>,
    joiner: Joiner,
    commands: VecDeque<Vec<u8>>,
    /// Of `early` and `commands`.
    held_bytes: usize,
    pub has_presented_login: bool,
}

impl Inbound {
    pub fn receive(
        &mut self,
        packet: Packet<'_>,
        is_sequenced: bool,
        bytes_max: usize,
        now: Instant,
    ) -> Result<(), String> {
        let (id, piece) = match packet {
            Packet::KeepAlive { .. } => return Ok(()),
            // A repeat must not take a place among the arrivals, by which fragments are told apart.
            Packet::Whole { id, .. } | Packet::Replay { id, .. } | Packet::Fragment { id, .. }
                if is_sequenced && (id <= self.last_id || self.early.contains_key(&id)) =>
            {
                return Ok(());
            }
            Packet::Whole { id, frame } => (id, Piece::Whole(frame.into())),
            Packet::Replay { id, .. } => (id, Piece::Filler),
            Packet::Fragment { id, data, is_last } => {
                self.fragments_seen += 1;
                (id, Piece::Fragment(Fragment { id, arrival: self.fragments_seen, data: data.into(), is_last }))
            }
        };
        if !is_sequenced {
            return self.accept(piece, bytes_max);
        }
        self.held_bytes += piece.held_bytes();
        self.early.insert(id, piece);
        while let Some(next) = self.early.first_entry().filter(|next| *next.key() - 1 == self.last_id) {
            let (id, piece) = next.remove_entry();
            (self.last_id, self.gap, self.held_bytes) = (id, None, self.held_bytes - piece.held_bytes());
            self.accept(piece, bytes_max)?;
        }
        if !self.early.is_empty() {
            self.gap.get_or_insert(Gap { since: now, asked: None });
        }
        Ok(())
    }

    fn accept(&mut self, piece: Piece, frame_bytes_max: usize) -> Result<(), String> {
        let frame = match piece {
            Piece::Whole(frame) => Some(frame),
            Piece::Fragment(fragment) => self.joiner.add(fragment, frame_bytes_max)?,
            Piece::Filler => None,
        };
        if let Some(frame) = frame {
            self.has_presented_login |= frame[CODE_AT] == CONNECTION_INFO;
            self.held_bytes += frame.len() + OVERHEAD_BYTES;
            self.commands.push_back(frame);
        }
        Ok(())
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes + self.joiner.held_bytes()
    }

    pub fn has_command(&self) -> bool {
        !self.commands.is_empty()
    }

    pub fn take(&mut self) -> Option<Vec<u8>> {
        self.commands.pop_front().inspect(|frame| self.held_bytes -= frame.len() + OVERHEAD_BYTES)
    }

    /// The first and the last datagram to ask for, if it is time to.
    pub fn missing(&mut self, now: Instant) -> Result<Option<(i32, i32)>, String> {
        let is_due = self.deadline().is_some_and(|due| now >= due);
        let (true, Some(gap), Some((after, _))) = (is_due, &mut self.gap, self.early.first_key_value()) else {
            return Ok(None);
        };
        let first = self.last_id + 1;
        if now >= gap.since + GAP_MAX {
            return Err(format!("its datagram {first} was lost, and the client no longer has it"));
        }
        gap.asked = Some(now);
        Ok(Some((first, (after - 1).min(first.saturating_add(ASKED_MAX)))))
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.gap.as_ref().map(|gap| match gap.asked {
            Some(asked) => asked + ASK_PERIOD,
            None if self.early.len() > EARLY_PATIENT_MAX => gap.since,
            None => gap.since + FIRST_ASK_DELAY,
        })
    }
}
