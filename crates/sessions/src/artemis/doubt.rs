//! The client does not number the start that ends a session's restoration, but it does number the application's start
//! of a session that was restored stopped, and the two are alike. So is a forced delivery just before either.
//!
//! The broker counts neither, and may thus be one or two low. It lets the client forget packets only up to a place where
//! neighbours can be told apart. The first packet that a reattached client sends again then shows the true count.

use trunkline_artemis::{Dialect, Packet};

/// How many packets the client is made to keep for want of such a place. Past that, one of them may be handled twice.
const WITHHELD_MAX: i32 = 1024;

/// What stays the same when a packet is sent again. Its bytes need not, since the client encodes a message anew.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mark {
    code: i8,
    id: i128,
    /// Whether no later packet will have the same.
    is_unique: bool,
}

impl Mark {
    pub fn of(packet: &Packet<'_>, dialect: Dialect) -> Self {
        let (id, is_unique) = match packet {
            Packet::Send { sent, .. } if dialect.answers_each_send() => (sent.correlation.into(), false),
            Packet::Send { message, .. } => {
                message.head.user_id.map_or((0, false), |id| (i128::from_be_bytes(id), true))
            }
            Packet::SendChunk { chunk } => (chunk.correlation.into(), false),
            Packet::Acknowledge { message: id, .. }
            | Packet::AcknowledgeOne { message: id, .. }
            | Packet::ForceDelivery { sequence: id, .. } => ((*id).into(), false),
            _ => (0, false),
        };
        Self { code: packet.code(dialect), id, is_unique }
    }
}

/// Those of the last packets up to some place, newest first: one for each packet that may be uncounted.
type Marks = [Option<Mark>; 2];

pub(super) struct Doubt {
    latest: Marks,
    /// The last packet that the client may forget, and the marks there that differ from the next packet's.
    place: (i32, Marks),
    has_asked: bool,
}

impl Doubt {
    pub fn new(start: Mark, forced_delivery: Option<Mark>) -> Self {
        Self { latest: [Some(start), forced_delivery], place: (-1, [None; 2]), has_asked: false }
    }

    /// Notes the next packet. `previous` is the number of the one before, if that is safe.
    pub fn note(&mut self, mark: Mark, previous: Option<i32>) {
        let [newer, older] = self.latest;
        if let Some(previous) = previous.filter(|_| newer != older && !self.latest.contains(&Some(mark))) {
            self.place = (previous, self.latest);
        }
        self.latest = [Some(mark), older.and(newer)];
    }

    /// How far to confirm, when all up to `last` is safe. An older client waits for that to hear of its sends.
    pub fn confirmable(&mut self, last: i32, dialect: Dialect) -> i32 {
        if !dialect.answers_each_send() || last.wrapping_sub(self.place.0) > WITHHELD_MAX {
            self.place = (last, self.latest.map(|mark| mark.filter(|mark| mark.is_unique)));
        }
        self.place.0
    }

    /// The number after which a reattached client is to send again.
    pub fn ask(&mut self) -> i32 {
        self.has_asked = true;
        self.place.0
    }

    pub fn has_asked(&self) -> bool {
        self.has_asked
    }

    /// How many packets went uncounted, given the first that has come since. If that cannot be told it is 0, and they
    /// are made up for by handling as many twice.
    pub fn settle(self, first: Mark) -> u32 {
        self.place.1.iter().position(|mark| *mark == Some(first)).map_or(0, |at| at as u32 + 1)
    }
}
