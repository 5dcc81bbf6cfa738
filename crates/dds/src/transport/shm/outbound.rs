//! The sending end of a link. It keeps each sample that it has lent until that is returned, or the receiver is gone.

use std::any::Any;
use std::io::{self, IoSlice};
use std::os::fd::AsFd;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use trunkline_rtps::{GuidPrefix, SharedPayload};

use super::End;
use super::channel::{Channel, Heard, Notice};
use super::pool::{Chunk, Slab};
use super::ring::{Producer, Record};
use crate::limits::{LENT_BYTES_MAX, LENT_SAMPLES_MAX};

/// A peer that has not taken the ring by then gets UDP.
const ATTACH_WAIT: Duration = Duration::from_secs(3);

pub struct Outbound {
    pub peer: GuidPrefix,
    pub channel: Channel,
    ring: Producer,
    opened_at: Instant,
    /// Nothing more is sent. The receiver may still be reading samples, so they are kept until it hangs up.
    is_left: bool,
    /// By token.
    lent: slab::Slab<SharedPayload>,
    lent_bytes: usize,
    /// No token in use is this high.
    tokens_end: usize,
    /// Those that the receiver has mapped.
    slabs: FxHashMap<u64, Weak<Slab>>,
}

impl Outbound {
    pub fn open(own: GuidPrefix, peer: GuidPrefix) -> io::Result<Self> {
        let channel = Channel::connect(peer)?;
        let (ring, file) = Producer::create()?;
        channel.send(Notice::Hello(own, file.as_fd()))?;
        let (lent, slabs) = Default::default();
        Ok(Self {
            peer,
            channel,
            ring,
            opened_at: Instant::now(),
            is_left: false,
            lent,
            lent_bytes: 0,
            tokens_end: 0,
            slabs,
        })
    }

    /// Drops the datagram if the receiver is too far behind.
    #[inline]
    pub fn send(&mut self, parts: &[IoSlice<'_>], payload: Option<&SharedPayload>) {
        match payload {
            _ if self.is_left => {}
            Some(payload) => self.lend(parts, payload),
            None => _ = self.push(Record::Datagram, parts),
        }
    }

    #[inline]
    fn push(&mut self, record: Record, parts: &[IoSlice<'_>]) -> bool {
        let is_pushed = self.ring.push(record, parts);
        if self.ring.take_wish_to_wake() {
            _ = self.channel.send(Notice::Wake);
        }
        is_pushed
    }

    #[inline]
    fn lend(&mut self, parts: &[IoSlice<'_>], payload: &SharedPayload) {
        let Some(Chunk { slab, range, .. }) = (&**payload as &dyn Any).downcast_ref() else { return };
        if self.lent.len() < LENT_SAMPLES_MAX && self.lent_bytes + range.len() <= LENT_BYTES_MAX && self.share(slab) {
            let (token, offset, bytes) = (self.lent.vacant_key(), range.start as u64, range.len() as u64);
            if self.push(Record::Lending { token: token as u64, slab: slab.id, offset, bytes }, parts) {
                self.lent.insert(payload.clone());
                (self.lent_bytes, self.tokens_end) = (self.lent_bytes + range.len(), self.tokens_end.max(token + 1));
            }
        }
        self.collect();
    }

    /// Whether the receiver has the slab, or will find it on the socket.
    #[inline]
    fn share(&mut self, slab: &Arc<Slab>) -> bool {
        if self.slabs.contains_key(&slab.id) {
            return true;
        }
        self.retire_slabs();
        let is_sent = self.channel.send(Notice::Slab(slab.id, slab.file.as_fd())).is_ok();
        self.slabs.extend(is_sent.then(|| (slab.id, Arc::downgrade(slab))));
        is_sent
    }

    #[inline]
    fn collect(&mut self) {
        self.ring.take_returned(self.tokens_end, |token| {
            self.lent_bytes -= self.lent.try_remove(token).map_or(0, |payload| payload.bytes().len());
        });
        if self.lent.is_empty() {
            self.lent.clear();
            self.tokens_end = 0;
        }
    }

    fn retire_slabs(&mut self) {
        let mut slabs = std::mem::take(&mut self.slabs);
        slabs.retain(|&id, slab| slab.strong_count() > 0 || !self.push(Record::Forget { slab: id }, &[]));
        self.slabs = slabs;
    }

    /// Frees what an idle link would otherwise keep. Returns whether the link has just been given up.
    pub fn tidy(&mut self, now: Instant) -> bool {
        self.collect();
        self.retire_slabs();
        !self.ring.is_attached() && now > self.opened_at + ATTACH_WAIT && self.leave()
    }

    /// Returns whether it was in use until now.
    pub fn leave(&mut self) -> bool {
        let was_in_use = !std::mem::replace(&mut self.is_left, true);
        if was_in_use {
            _ = self.channel.send(Notice::Leave);
        }
        was_in_use
    }

    /// The receiver says nothing but that it leaves. Returns how the link ended, and whether it has hung up.
    pub fn listen(&mut self) -> Option<(End, bool)> {
        match self.channel.receive() {
            Ok(Heard::Nothing) => None,
            Ok(Heard::HungUp) => {
                Some((if self.is_left || !self.ring.is_attached() { End::Left } else { End::Died }, true))
            }
            Ok(Heard::Notice(_)) | Err(_) => {
                self.is_left = true;
                Some((End::Left, false))
            }
        }
    }
}
