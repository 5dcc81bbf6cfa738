//! Checked reading, and writing, of the values that messages are made of.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use crate::{EntityId, Guid, GuidPrefix, INFINITE, Timestamp};

/// Higher sequence numbers are refused, so that no arithmetic on one overflows.
const SEQUENCE_MAX: i64 = 1 << 62;
const NANOS: u64 = 1_000_000_000;
const LOCATOR_UDP_V4: u32 = 1;
const LOCATOR_UDP_V6: u32 = 2;

/// The bytes are not valid RTPS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Malformed;

pub(super) type Parsed<T> = Result<T, Malformed>;

pub(super) fn require(valid: bool) -> Parsed<()> {
    if valid { Ok(()) } else { Err(Malformed) }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    pub little_endian: bool,
    length: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], little_endian: bool) -> Self {
        Self { rest: bytes, little_endian, length: bytes.len() }
    }

    pub fn take(&mut self, count: usize) -> Parsed<&'a [u8]> {
        self.rest.split_off(..count).ok_or(Malformed)
    }

    pub fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Malformed)?;
        self.rest = rest;
        Ok(*head)
    }

    pub fn boolean(&mut self) -> Parsed<bool> {
        Ok(self.array()? != [0])
    }

    pub fn u16(&mut self) -> Parsed<u16> {
        let bytes = self.array()?;
        Ok(if self.little_endian { u16::from_le_bytes(bytes) } else { u16::from_be_bytes(bytes) })
    }

    pub fn u32(&mut self) -> Parsed<u32> {
        let bytes = self.array()?;
        Ok(if self.little_endian { u32::from_le_bytes(bytes) } else { u32::from_be_bytes(bytes) })
    }

    pub fn i32(&mut self) -> Parsed<i32> {
        self.u32().map(u32::cast_signed)
    }

    pub fn any_sequence(&mut self) -> Parsed<i64> {
        Ok(i64::from(self.i32()?) << 32 | i64::from(self.u32()?))
    }

    pub fn sequence(&mut self, least: i64) -> Parsed<i64> {
        let sequence = self.any_sequence()?;
        require((least..=SEQUENCE_MAX).contains(&sequence)).map(|()| sequence)
    }

    pub fn entity(&mut self) -> Parsed<EntityId> {
        self.array().map(EntityId)
    }

    pub fn guid(&mut self) -> Parsed<Guid> {
        Ok(Guid { prefix: GuidPrefix(self.array()?), entity: self.entity()? })
    }

    /// `None` for the invalid time.
    pub fn timestamp(&mut self) -> Parsed<Option<Timestamp>> {
        let (seconds, fraction) = (self.u32()?, self.u32()?);
        Ok((seconds != u32::MAX).then(|| Timestamp((u64::from(seconds) * NANOS + nanos_of(fraction)) as i64)))
    }

    pub fn duration(&mut self) -> Parsed<Duration> {
        self.duration_by(nanos_of)
    }

    pub fn duration_in_nanoseconds(&mut self) -> Parsed<Duration> {
        self.duration_by(u64::from)
    }

    fn duration_by(&mut self, nanos_of: fn(u32) -> u64) -> Parsed<Duration> {
        match (self.i32()?, self.u32()?) {
            (i32::MAX, _) | (-1, u32::MAX) => Ok(INFINITE),
            (..0, _) => Err(Malformed),
            (seconds, part) => Ok(Duration::from_nanos(seconds as u64 * NANOS + nanos_of(part))),
        }
    }

    pub fn octets(&mut self) -> Parsed<&'a [u8]> {
        self.take((self.length - self.rest.len()).wrapping_neg() % 4)?;
        let length = self.u32()?;
        self.take(length as usize)
    }

    pub fn string(&mut self) -> Parsed<String> {
        let bytes = self.octets()?;
        Ok(String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes)).into_owned())
    }

    /// Memory grows only with the elements that are really there, whatever the count says.
    pub fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.take((self.length - self.rest.len()).wrapping_neg() % 4)?;
        (0..self.u32()?).map(|_| element(self)).collect()
    }

    /// `None` for one that UDP cannot reach, such as shared memory or TCP.
    pub fn locator(&mut self) -> Parsed<Option<SocketAddr>> {
        let (kind, port, address) = (self.u32()?, self.u32()?, self.array::<16>()?);
        let ip = match kind {
            LOCATOR_UDP_V4 => IpAddr::V4(Ipv4Addr::new(address[12], address[13], address[14], address[15])),
            LOCATOR_UDP_V6 => IpAddr::V6(Ipv6Addr::from(address)),
            _ => return Ok(None),
        };
        // An announcement must not steer datagrams into another transport.
        let is_udp = |address: &SocketAddr| crate::Link::of(*address).is_none();
        Ok(u16::try_from(port).ok().filter(|&port| port != 0).map(|port| SocketAddr::new(ip, port)).filter(is_udp))
    }
}

fn nanos_of(fraction: u32) -> u64 {
    (u64::from(fraction) * NANOS + (1 << 31)) >> 32
}

fn fraction_of(nanos: u64) -> u32 {
    (nanos << 32).div_ceil(NANOS) as u32
}

/// Appends little-endian values. Alignment is counted from the start of the buffer.
pub(super) trait Put {
    fn bytes(&mut self, bytes: &[u8]);
    fn align(&mut self);

    fn u16(&mut self, value: u16) {
        self.bytes(&value.to_le_bytes());
    }

    fn u32(&mut self, value: u32) {
        self.bytes(&value.to_le_bytes());
    }

    fn i32(&mut self, value: i32) {
        self.bytes(&value.to_le_bytes());
    }

    fn sequence(&mut self, value: i64) {
        self.bytes(&value.rotate_left(32).to_le_bytes());
    }

    fn guid(&mut self, guid: Guid) {
        self.bytes(&guid.prefix.0);
        self.bytes(&guid.entity.0);
    }

    fn timestamp(&mut self, time: Timestamp) {
        let nanos = time.0.max(0) as u64;
        self.u32((nanos / NANOS).min(u64::from(u32::MAX - 1)) as u32);
        self.u32(fraction_of(nanos % NANOS));
    }

    fn duration(&mut self, duration: Duration) {
        let seconds = i32::try_from(duration.as_secs()).unwrap_or(i32::MAX);
        self.i32(seconds);
        self.u32(if seconds == i32::MAX { u32::MAX } else { fraction_of(duration.subsec_nanos().into()) });
    }

    fn count(&mut self, count: usize) {
        self.align();
        self.u32(count as u32);
    }

    fn octets(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.bytes(bytes);
    }

    fn string(&mut self, text: &str) {
        self.count(text.len() + 1);
        self.bytes(text.as_bytes());
        self.bytes(&[0]);
    }

    fn strings(&mut self, texts: &[String]) {
        self.count(texts.len());
        texts.iter().for_each(|text| self.string(text));
    }

    fn locator(&mut self, address: SocketAddr) {
        let (kind, ip) = match address.ip() {
            IpAddr::V4(ip) => (LOCATOR_UDP_V4, ip.to_ipv6_compatible()),
            IpAddr::V6(ip) => (LOCATOR_UDP_V6, ip),
        };
        self.u32(kind);
        self.u32(address.port().into());
        self.bytes(&ip.octets());
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn align(&mut self) {
        self.resize(self.len().next_multiple_of(4), 0);
    }
}
