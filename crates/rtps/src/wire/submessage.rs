//! Reads a datagram as submessages, keeping the receiver's state between them (RTPS 8.3.4 and 9.4.5).

use std::ops::Range;

use super::cursor::{Cursor, Malformed, Parsed, require};
use super::{NumberSet, PROTOCOL_VERSION, flag, id, inline};
use crate::{ChangeHeader, Content, EntityId, Guid, GuidPrefix, SharedPayload, Timestamp, VendorId};

/// A DATA or a DATA_FRAG.
pub(crate) struct Data<'a> {
    pub sequence: i64,
    pub header: ChangeHeader,
    /// The writer sent it only to say that the reader's filter refuses it.
    pub filtered: bool,
    pub fragments: Option<Fragments>,
    pub payload: &'a [u8],
    /// What holds `payload`, if that came beside the datagram.
    pub lent: Option<&'a SharedPayload>,
}

/// Which part of a sample a DATA_FRAG holds.
#[derive(Clone, Copy)]
pub(crate) struct Fragments {
    pub offset: usize,
    pub fragment_bytes: usize,
    pub sample_bytes: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Heartbeat {
    pub first: i64,
    pub last: i64,
    pub count: i32,
    pub is_final: bool,
    pub liveliness: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct AckNack {
    pub missing: NumberSet,
    pub count: i32,
    pub is_final: bool,
    /// The heartbeat that it answers, if the reader says so.
    pub echo: Option<i32>,
}

impl AckNack {
    /// Whether a reader that has just matched asks for a first heartbeat: with a base of 0 (Fast DDS) or a count of 0
    /// (Cyclone, and we).
    pub fn is_greeting(&self) -> bool {
        self.missing.base == 0
            || (self.missing.base == 1 && self.count == 0 && !self.is_final && self.missing.is_empty())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct NackFrag {
    pub sequence: i64,
    pub missing: NumberSet,
    pub count: i32,
}

/// What a writer says to a reader.
pub(crate) enum FromWriter<'a> {
    Data(Data<'a>),
    Heartbeat(Heartbeat),
    HeartbeatFrag { sequence: i64, last_fragment: u32 },
    Gap { run: Range<i64>, more: NumberSet },
}

/// What a reader says to a writer.
pub(crate) enum FromReader {
    AckNack(AckNack),
    NackFrag(NackFrag),
}

pub(crate) enum Submessage<'a> {
    ToReader { writer: Guid, reader: EntityId, body: FromWriter<'a> },
    ToWriter { reader: Guid, writer: EntityId, body: FromReader },
}

pub(crate) struct Message<'a> {
    pub source: GuidPrefix,
    pub vendor: VendorId,
    pub lent: Option<&'a SharedPayload>,
    own: GuidPrefix,
    for_us: bool,
    timestamp: Option<Timestamp>,
    echo: Option<i32>,
    rest: &'a [u8],
}

impl<'a> Message<'a> {
    pub fn open(datagram: &'a [u8], own: GuidPrefix) -> Parsed<Self> {
        let mut from = Cursor::new(datagram, true);
        require(from.array()? == *b"RTPS" && from.array::<2>()?[0] == PROTOCOL_VERSION[0])?;
        let (vendor, source) = (VendorId(from.array()?), GuidPrefix(from.array()?));
        Ok(Self { source, vendor, lent: None, own, for_us: true, timestamp: None, echo: None, rest: from.rest })
    }

    /// The next submessage between endpoints that is meant for this participant.
    #[inline]
    pub fn next_submessage(&mut self) -> Parsed<Option<Submessage<'a>>> {
        while !self.rest.is_empty() {
            let mut from = Cursor::new(self.rest, true);
            let [kind, flags] = from.array()?;
            from.little_endian = flags & flag::LITTLE_ENDIAN != 0;
            let length = match from.u16()? {
                0 if kind != id::PAD && kind != id::INFO_TS => from.rest.len(),
                length => length.into(),
            };
            let mut body = Cursor::new(from.take(length)?, from.little_endian);
            self.rest = from.rest;
            match kind {
                id::INFO_TS if flags & flag::INVALIDATE != 0 => self.timestamp = None,
                id::INFO_TS => self.timestamp = body.timestamp()?,
                id::INFO_DST => self.for_us = [self.own.0, [0; 12]].contains(&body.array()?),
                id::INFO_SRC => {
                    body.take(6)?;
                    (self.vendor, self.source) = (VendorId(body.array()?), GuidPrefix(body.array()?));
                    self.timestamp = None;
                }
                // Checked, but not obeyed: answers go where discovery says, so one datagram cannot redirect them.
                id::INFO_REPLY => drop(body.list(Cursor::locator)?),
                id::INFO_REPLY_IP4 => require(length >= 8)?,
                _ if !self.for_us => {}
                id::ECHO if self.vendor == crate::VENDOR => self.echo = Some(body.i32()?),
                id::DATA | id::DATA_FRAG => return self.data(kind, flags, body).map(Some),
                id::HEARTBEAT | id::HEARTBEAT_FRAG | id::GAP => return self.notice(kind, flags, body).map(Some),
                id::ACKNACK | id::NACK_FRAG => return self.request(kind, flags, body).map(Some),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Whether its first submessage between endpoints is of a built-in one. Only the heads are looked at.
    #[inline]
    pub fn begins_with_discovery(&self) -> bool {
        let mut rest = self.rest;
        while let [kind, flags, a, b, body @ ..] = rest {
            let writer_at = match *kind {
                id::DATA | id::DATA_FRAG => 8,
                id::HEARTBEAT | id::ACKNACK | id::GAP => 4,
                _ => {
                    let length = if flags & flag::LITTLE_ENDIAN != 0 { [*a, *b] } else { [*b, *a] };
                    rest = body.get(u16::from_le_bytes(length).into()..).unwrap_or_default();
                    continue;
                }
            };
            let writer = body.get(writer_at..).and_then(|from| from.first_chunk());
            return writer.is_some_and(|&writer| EntityId(writer).is_builtin());
        }
        false
    }

    fn sender(&self, entity: EntityId) -> Guid {
        Guid { prefix: self.source, entity }
    }

    #[inline]
    fn data(&self, kind: u8, flags: u8, mut from: Cursor<'a>) -> Parsed<Submessage<'a>> {
        from.take(2)?;
        let fixed_bytes = from.u16()?;
        let mut fixed = Cursor::new(from.take(fixed_bytes.into())?, from.little_endian);
        let (reader, writer, sequence) = (fixed.entity()?, fixed.entity()?, fixed.sequence(1)?);
        let mut header = ChangeHeader { source_timestamp: self.timestamp, ..ChangeHeader::default() };
        let filtered = flags & flag::INLINE_QOS != 0 && inline::read(&mut from, &mut header)?;
        let mut fragments = None;
        let payload = if kind == id::DATA_FRAG {
            let (first, count) = (u64::from(fixed.u32()?), u64::from(fixed.u16()?));
            let (each, sample) = (u64::from(fixed.u16()?), u64::from(fixed.u32()?));
            require(first > 0 && count > 0 && each > 0 && (first - 1) * each < sample)?;
            let offset = (first - 1) * each;
            fragments = Some(Fragments {
                offset: offset as usize,
                fragment_bytes: each as usize,
                sample_bytes: sample as usize,
            });
            header.content = if flags & flag::FRAGMENT_KEY != 0 { Content::Key } else { Content::Data };
            from.take((count * each).min(sample - offset) as usize)?
        } else {
            header.content = match flags & (flag::DATA | flag::KEY) {
                flag::DATA => Content::Data,
                flag::KEY => Content::Key,
                0 => Content::Nothing,
                _ => return Err(Malformed),
            };
            if header.content == Content::Nothing { &[] } else { from.rest }
        };
        let lent = self.lent.filter(|_| payload.is_empty() && header.content == Content::Data);
        let payload = lent.map_or(payload, |lent| lent.bytes());
        let body = FromWriter::Data(Data { sequence, header, filtered, fragments, payload, lent });
        Ok(Submessage::ToReader { writer: self.sender(writer), reader, body })
    }

    fn notice(&self, kind: u8, flags: u8, mut from: Cursor<'a>) -> Parsed<Submessage<'a>> {
        let (reader, writer) = (from.entity()?, from.entity()?);
        let body = match kind {
            id::HEARTBEAT => {
                // A first of 0 is invalid, but can only mean 1.
                let (first, last) = (from.sequence(0)?.max(1), from.sequence(0)?);
                require(last >= first - 1)?;
                let (is_final, liveliness) = (flags & flag::FINAL != 0, flags & flag::LIVELINESS != 0);
                FromWriter::Heartbeat(Heartbeat { first, last, count: from.i32()?, is_final, liveliness })
            }
            id::HEARTBEAT_FRAG => FromWriter::HeartbeatFrag { sequence: from.sequence(1)?, last_fragment: from.u32()? },
            _ => {
                let run = from.sequence(1)?..from.sequence(1)?;
                FromWriter::Gap { more: NumberSet::read_after(run.end, &mut from)?, run }
            }
        };
        Ok(Submessage::ToReader { writer: self.sender(writer), reader, body })
    }

    fn request(&mut self, kind: u8, flags: u8, mut from: Cursor<'a>) -> Parsed<Submessage<'a>> {
        let (reader, writer) = (from.entity()?, from.entity()?);
        let body = if kind == id::ACKNACK {
            // Fast DDS opens with a base of 0, which the specification forbids.
            let missing = NumberSet::read_after(from.sequence(0)?, &mut from)?;
            FromReader::AckNack(AckNack {
                missing,
                count: from.i32()?,
                is_final: flags & flag::FINAL != 0,
                echo: self.echo.take(),
            })
        } else {
            let (sequence, base) = (from.sequence(1)?, from.u32()?);
            require(base > 0)?;
            let missing = NumberSet::read_after(base.into(), &mut from)?;
            FromReader::NackFrag(NackFrag { sequence, missing, count: from.i32()? })
        };
        Ok(Submessage::ToWriter { reader: self.sender(reader), writer, body })
    }
}
