//! The receiving end of a link. Whatever the peer gives is checked, and a fault ends only this link.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;
use trunkline_rtps::{GuidPrefix, SharedBytes, SharedPayload};

use super::End;
use super::channel::{Channel, Heard, Notice};
use super::pool::SLAB_BYTES_MAX;
use super::ring::{BODY_BYTES_MAX, Consumer, Record, Returns};
use super::segment::{Access, Segment};
use crate::limits::{LENT_BYTES_MAX, LENT_SAMPLES_MAX, SAMPLE_BYTES_MAX};

/// Far more than a peer's writers have. It bounds this process's mappings.
const SLABS_MAX: usize = 8192;

pub struct Inbound {
    pub number: u64,
    pub channel: Arc<Channel>,
    /// Once the peer has said hello.
    pub attached: Option<Attached>,
    /// Nothing more comes than what is in the ring.
    pub end: Option<End>,
    slabs: FxHashMap<u64, Arc<Segment>>,
}

pub struct Attached {
    pub peer: GuidPrefix,
    pub ring: Consumer,
    pub is_new: bool,
    account: Arc<Account>,
}

/// What is borrowed over one link.
#[derive(Debug)]
struct Account {
    returns: Returns,
    bytes: AtomicUsize,
    /// The peer takes the socket's end to mean that nothing is borrowed any more.
    _channel: Arc<Channel>,
}

#[derive(Debug)]
struct Borrowed {
    slab: Arc<Segment>,
    range: Range<usize>,
    token: usize,
    account: Arc<Account>,
}

impl SharedBytes for Borrowed {
    #[inline]
    fn bytes(&self) -> &[u8] {
        // SAFETY: the writer leaves the slot alone until the token is returned. It is a process of the same user, so it
        // is trusted that far: it could as well write to this process's own memory.
        unsafe { self.slab.slice(&self.range) }
    }
}

impl Drop for Borrowed {
    #[inline]
    fn drop(&mut self) {
        self.account.bytes.fetch_sub(self.range.len(), Ordering::Relaxed);
        self.account.returns.give(self.token);
    }
}

/// A datagram's length, and the sample that came with it.
pub struct Arrival {
    pub bytes: usize,
    pub sample: Option<SharedPayload>,
}

/// Stands in for a sample when readers keep so much of the peer's already that it would soon have to stop sending.
#[derive(Debug)]
struct Copied(Vec<u8>);

impl SharedBytes for Copied {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn is_original(&self) -> bool {
        false
    }
}

impl Inbound {
    pub fn new(number: u64, channel: Channel) -> Self {
        Self { number, channel: Arc::new(channel), attached: None, end: None, slabs: FxHashMap::default() }
    }

    #[inline]
    pub fn has_records(&self) -> bool {
        self.attached.as_ref().is_some_and(|attached| attached.ring.has_records())
    }

    pub fn listen(&mut self) {
        // Bounded, so that a peer cannot keep this thread to itself.
        for _ in 0..SLABS_MAX {
            match self.take_notice() {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => return self.refuse(&error),
            }
        }
    }

    fn take_notice(&mut self) -> io::Result<bool> {
        if self.end.is_some() {
            return Ok(false);
        }
        match self.channel.receive()? {
            Heard::Nothing => return Ok(false),
            Heard::HungUp => self.end = Some(End::Died),
            Heard::Notice(Notice::Leave) => self.end = Some(End::Left),
            Heard::Notice(Notice::Wake) => {}
            Heard::Notice(Notice::Hello(peer, file)) if self.attached.is_none() => {
                let (ring, returns) = Consumer::open(&file)?;
                let account = Arc::new(Account { returns, bytes: AtomicUsize::new(0), _channel: self.channel.clone() });
                self.attached = Some(Attached { peer, ring, is_new: true, account });
            }
            Heard::Notice(Notice::Slab(id, file)) if self.slabs.len() < SLABS_MAX => {
                self.slabs.insert(id, Arc::new(Segment::open(&file, 1..=SLAB_BYTES_MAX, Access::Read)?));
            }
            Heard::Notice(_) => return Err(io::Error::other("it sent a second ring, or too many segments")),
        }
        Ok(true)
    }

    /// The peer falls back to UDP.
    #[cold]
    fn refuse(&mut self, error: &io::Error) {
        let peer = self.attached.take().map(|attached| tracing::field::display(attached.peer));
        tracing::warn!(peer, %error, "closed a peer's shared memory");
        _ = self.channel.send(Notice::Leave);
        self.end = Some(End::Left);
    }

    /// Takes one record. `None` if there was none, or it held no datagram.
    #[inline]
    pub fn pop(&mut self, body: &mut [u8; BODY_BYTES_MAX]) -> Option<Arrival> {
        self.try_pop(body).inspect_err(|error| self.refuse(error)).ok()?
    }

    #[inline]
    fn try_pop(&mut self, body: &mut [u8; BODY_BYTES_MAX]) -> io::Result<Option<Arrival>> {
        let Some(attached) = &mut self.attached else { return Ok(None) };
        let Some((record, length)) = attached.ring.pop(body)? else { return Ok(None) };
        let (token, slab, offset, bytes) = match record {
            Record::Datagram => return Ok(Some(Arrival { bytes: length, sample: None })),
            Record::Lending { token, slab, offset, bytes } => (token as usize, slab, offset, bytes),
            Record::Forget { slab } => {
                self.listen();
                self.slabs.remove(&slab);
                return Ok(None);
            }
        };
        let account = attached.account.clone();
        while !self.slabs.contains_key(&slab) && self.take_notice()? {}
        let holds = |slab: &&Arc<Segment>| offset.checked_add(bytes).is_some_and(|end| end <= slab.size() as u64);
        let slab = self.slabs.get(&slab).filter(holds).filter(|_| bytes <= SAMPLE_BYTES_MAX as u64);
        let slab = slab.ok_or_else(|| io::Error::other("it lent a sample outside its segments"))?.clone();
        let range = offset as usize..(offset + bytes) as usize;
        let held_bytes = account.bytes.fetch_add(range.len(), Ordering::Relaxed) + range.len();
        let may_keep = held_bytes <= LENT_BYTES_MAX / 2 && Arc::strong_count(&account) <= LENT_SAMPLES_MAX / 2;
        let sample = Borrowed { slab, range, token, account };
        let sample: SharedPayload = if may_keep { Arc::new(sample) } else { Arc::new(Copied(sample.bytes().to_vec())) };
        Ok(Some(Arrival { bytes: length, sample: Some(sample) }))
    }
}
