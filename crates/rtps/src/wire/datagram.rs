//! Packs submessages into datagrams. Large payloads are lent to the network, not copied.

use std::io::IoSlice;
use std::net::SocketAddr;
use std::ops::Range;

use super::cursor::Put;
use super::form::{DATA_FRAG_BYTES, Form, INFO_TS_BYTES};
use super::{AckNack, Heartbeat, NackFrag, PROTOCOL_VERSION, flag, id, inline};
use crate::path::Path;
use crate::{Content, EntityId, GuidPrefix, Network, SharedPayload, Timestamp, VendorId};

pub(super) const HEADER_BYTES: usize = 20;
const INFO_DST_BYTES: usize = 16;
pub(super) const PROLOGUE_BYTES: usize = HEADER_BYTES + INFO_DST_BYTES;
/// Below this, copying is cheaper than another part for the system to gather.
const LEND_FROM_BYTES: usize = 2048;
const LOANS_MAX: usize = 8;
/// What the system charges a socket's buffer for a datagram, beyond its bytes.
const DATAGRAM_OVERHEAD_BYTES: usize = 832;

/// The buffer that datagrams are built in. It always begins with this participant's header.
pub(crate) struct Outbox {
    bytes: Vec<u8>,
}

impl Outbox {
    pub fn new(prefix: GuidPrefix, vendor: VendorId) -> Self {
        Self { bytes: [&b"RTPS"[..], &PROTOCOL_VERSION, &vendor.0, &prefix.0].concat() }
    }
}

/// A run of datagrams to one address. Each leaves when the next submessage does not fit; `send` ends the last.
pub(crate) struct Datagram<'a> {
    bytes: &'a mut Vec<u8>,
    network: &'a mut dyn Network,
    sent: &'a mut u64,
    address: SocketAddr,
    priority: i32,
    bytes_max: usize,
    prologue_bytes: usize,
    /// Payloads, each with the place in `bytes` where it belongs.
    loans: [(usize, &'a [u8]); LOANS_MAX],
    loan_count: usize,
    lent_bytes: usize,
    /// The payload that goes beside it.
    beside: Option<&'a SharedPayload>,
    timestamp: Option<Timestamp>,
    cost: usize,
}

impl<'a> Datagram<'a> {
    /// The room for submessages in one datagram.
    pub fn capacity(path: &Path) -> usize {
        path.datagram_bytes - PROLOGUE_BYTES
    }

    /// For whoever listens at the address.
    pub fn to_any(
        outbox: &'a mut Outbox,
        network: &'a mut dyn Network,
        sent: &'a mut u64,
        address: SocketAddr,
    ) -> Self {
        outbox.bytes.truncate(HEADER_BYTES);
        Self {
            bytes: &mut outbox.bytes,
            network,
            sent,
            address,
            priority: 0,
            bytes_max: usize::MAX,
            prologue_bytes: HEADER_BYTES,
            loans: [(0, &[]); LOANS_MAX],
            loan_count: 0,
            lent_bytes: 0,
            beside: None,
            timestamp: None,
            cost: 0,
        }
    }

    pub fn new(
        outbox: &'a mut Outbox,
        network: &'a mut dyn Network,
        sent: &'a mut u64,
        path: &Path,
        priority: i32,
    ) -> Self {
        let mut datagram = Self::to_any(outbox, network, sent, path.address);
        datagram.begin(id::INFO_DST, 0, 12);
        datagram.bytes.bytes(&path.prefix.0);
        datagram.prologue_bytes += INFO_DST_BYTES;
        (datagram.priority, datagram.bytes_max) = (priority, path.datagram_bytes);
        datagram
    }

    #[inline]
    fn length(&self) -> usize {
        self.bytes.len() + self.lent_bytes
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.len() == self.prologue_bytes
    }

    /// How much of the receiver's socket buffer all this takes, the unsent datagram included.
    #[inline]
    pub fn cost(&self) -> usize {
        self.cost + if self.is_empty() { 0 } else { self.length() + DATAGRAM_OVERHEAD_BYTES }
    }

    pub fn send(&mut self) {
        if self.is_empty() {
            return;
        }
        self.cost = self.cost();
        let mut parts = [IoSlice::new(&[]); 2 * LOANS_MAX + 1];
        let (mut count, mut from) = (0, 0);
        for &(place, payload) in &self.loans[..self.loan_count] {
            parts[count] = IoSlice::new(&self.bytes[from..place]);
            parts[count + 1] = IoSlice::new(payload);
            (count, from) = (count + 2, place);
        }
        if from < self.bytes.len() {
            parts[count] = IoSlice::new(&self.bytes[from..]);
            count += 1;
        }
        match self.beside.take() {
            Some(payload) => self.network.lend(self.address, &parts[..count], payload),
            None => self.network.send(self.address, &parts[..count], self.priority),
        }
        *self.sent += 1;
        self.bytes.truncate(self.prologue_bytes);
        (self.loan_count, self.lent_bytes, self.timestamp) = (0, 0, None);
    }

    #[inline]
    pub fn has_room(&self, bytes: usize) -> bool {
        self.length() + bytes <= self.bytes_max
    }

    /// Makes sure that the next `bytes` share a datagram.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) {
        if !self.has_room(bytes) {
            self.send();
        }
    }

    #[inline]
    fn begin(&mut self, kind: u8, flags: u8, length: usize) {
        let [low, high] = (length as u16).to_le_bytes();
        self.bytes.bytes(&[kind, flags | flag::LITTLE_ENDIAN, low, high]);
    }

    fn begin_between(&mut self, kind: u8, flags: u8, length: usize, [reader, writer]: [EntityId; 2]) {
        self.reserve(12 + length);
        self.begin(kind, flags, 8 + length);
        self.bytes.bytes(&reader.0);
        self.bytes.bytes(&writer.0);
    }

    #[inline]
    fn stamp(&mut self, timestamp: Option<Timestamp>) {
        if timestamp == self.timestamp {
            return;
        }
        self.timestamp = timestamp;
        match timestamp {
            Some(time) => {
                self.begin(id::INFO_TS, 0, 8);
                self.bytes.timestamp(time);
            }
            None => self.begin(id::INFO_TS, flag::INVALIDATE, 0),
        }
    }

    #[inline]
    fn change_head(&mut self, fixed_bytes: u8, [reader, writer]: [EntityId; 2], sequence: i64) {
        let mut head = [0; 20];
        head[2] = fixed_bytes;
        head[4..8].copy_from_slice(&reader.0);
        head[8..12].copy_from_slice(&writer.0);
        head[12..].copy_from_slice(&sequence.rotate_left(32).to_le_bytes());
        self.bytes.bytes(&head);
    }

    #[inline]
    fn payload(&mut self, payload: &'a [u8]) {
        let mut copied = payload;
        if payload.len() >= LEND_FROM_BYTES && self.loan_count < LOANS_MAX {
            // Only whole words are lent, so that `bytes` stays aligned as the datagram is.
            let (lent, tail) = payload.split_at(payload.len() & !3);
            self.loans[self.loan_count] = (self.bytes.len(), lent);
            self.loan_count += 1;
            self.lent_bytes += lent.len();
            copied = tail;
        }
        self.bytes.bytes(copied);
        self.bytes.align();
    }

    /// `ends` is the reader and the writer, here and below.
    #[inline]
    pub fn data(&mut self, ends: [EntityId; 2], sequence: i64, form: &Form<'a>) {
        if form.lent.is_some() && self.beside.is_some() {
            self.send();
        }
        self.reserve(form.bytes());
        self.beside = form.lent.or(self.beside);
        self.stamp(form.header.source_timestamp);
        let content = match form.content {
            Content::Data => flag::DATA,
            Content::Key => flag::KEY,
            Content::Nothing => 0,
        };
        let flags = content | if form.inline_bytes > 0 { flag::INLINE_QOS } else { 0 };
        self.begin(id::DATA, flags, form.bytes() - INFO_TS_BYTES - 4);
        self.change_head(16, ends, sequence);
        if form.inline_bytes > 0 {
            inline::write(self.bytes, form.header, form.with_hash);
        }
        self.payload(form.payload);
    }

    /// Adds as many of the `wanted` fragments, counted from 0, as one datagram takes. Returns the first that is left.
    pub fn fragments(
        &mut self,
        ends: [EntityId; 2],
        sequence: i64,
        form: &Form<'a>,
        path: &Path,
        wanted: Range<u32>,
    ) -> u32 {
        let each = form.fragment_bytes(path);
        self.reserve(form.fragment_overhead() + each);
        let count = wanted.len().min((self.bytes_max - self.length() - form.fragment_overhead()) / each);
        let start = wanted.start as usize * each;
        let part = &form.payload[start..form.payload.len().min(start + count * each)];
        // A reader may take the inline QoS from whichever fragment comes first, so each has it.
        let flags = if form.content == Content::Key { flag::FRAGMENT_KEY } else { 0 }
            | if form.inline_bytes > 0 { flag::INLINE_QOS } else { 0 };
        self.stamp(form.header.source_timestamp);
        self.begin(id::DATA_FRAG, flags, DATA_FRAG_BYTES - 4 + form.inline_bytes + part.len().next_multiple_of(4));
        self.change_head(28, ends, sequence);
        self.bytes.u32(wanted.start + 1);
        self.bytes.u16(count as u16);
        self.bytes.u16(each as u16);
        self.bytes.u32(form.payload.len() as u32);
        if form.inline_bytes > 0 {
            inline::write(self.bytes, form.header, form.with_hash);
        }
        self.payload(part);
        wanted.start + count as u32
    }

    pub fn heartbeat(&mut self, ends: [EntityId; 2], heartbeat: Heartbeat) {
        let flags = u8::from(heartbeat.is_final) * flag::FINAL + u8::from(heartbeat.liveliness) * flag::LIVELINESS;
        self.begin_between(id::HEARTBEAT, flags, 20, ends);
        self.bytes.sequence(heartbeat.first);
        self.bytes.sequence(heartbeat.last);
        self.bytes.i32(heartbeat.count);
    }

    /// Leaves room for a heartbeat, so that the reader gives one answer to both.
    pub fn heartbeat_frag(&mut self, ends: [EntityId; 2], sequence: i64, last_fragment: u32, count: i32) {
        self.reserve(28 + 32);
        self.begin_between(id::HEARTBEAT_FRAG, 0, 16, ends);
        self.bytes.sequence(sequence);
        self.bytes.u32(last_fragment);
        self.bytes.i32(count);
    }

    pub fn gap(&mut self, ends: [EntityId; 2], run: Range<i64>) {
        self.begin_between(id::GAP, 0, 20, ends);
        self.bytes.sequence(run.start);
        self.bytes.sequence(run.end);
        self.bytes.u32(0);
    }

    pub fn acknack(&mut self, ends: [EntityId; 2], acknack: &AckNack) {
        if let Some(count) = acknack.echo {
            self.begin(id::ECHO, 0, 4);
            self.bytes.i32(count);
        }
        self.begin_between(
            id::ACKNACK,
            u8::from(acknack.is_final) * flag::FINAL,
            12 + acknack.missing.bitmap_bytes(),
            ends,
        );
        self.bytes.sequence(acknack.missing.base);
        acknack.missing.put_bitmap(self.bytes);
        self.bytes.i32(acknack.count);
    }

    /// Returns false, and adds nothing, if it would need another datagram.
    pub fn nack_frag(&mut self, ends: [EntityId; 2], nack: &NackFrag) -> bool {
        let length = 16 + nack.missing.bitmap_bytes();
        let fits = self.has_room(12 + length);
        if fits {
            self.begin_between(id::NACK_FRAG, 0, length, ends);
            self.bytes.sequence(nack.sequence);
            self.bytes.u32(nack.missing.base as u32);
            nack.missing.put_bitmap(self.bytes);
            self.bytes.i32(nack.count);
        }
        fits
    }
}
