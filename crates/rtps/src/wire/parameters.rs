//! Parameter lists (RTPS 9.4.2.11).

use super::cursor::{Cursor, Malformed, Parsed, Put, require};
use crate::limits::PARAMETER_BYTES_MAX;

/// Parameter ids (RTPS 9.6.2.2 and 9.6.4, XTypes 7.6.3).
pub(super) mod pid {
    pub const SENTINEL: u16 = 0x01;
    pub const LEASE: u16 = 0x02;
    pub const TIME_BASED_FILTER: u16 = 0x04;
    pub const TOPIC_NAME: u16 = 0x05;
    pub const OWNERSHIP_STRENGTH: u16 = 0x06;
    pub const TYPE_NAME: u16 = 0x07;
    pub const DOMAIN_ID: u16 = 0x0f;
    pub const PROTOCOL_VERSION: u16 = 0x15;
    pub const VENDOR_ID: u16 = 0x16;
    pub const RELIABILITY: u16 = 0x1a;
    pub const LIVELINESS: u16 = 0x1b;
    pub const DURABILITY: u16 = 0x1d;
    pub const DURABILITY_SERVICE: u16 = 0x1e;
    pub const OWNERSHIP: u16 = 0x1f;
    pub const PRESENTATION: u16 = 0x21;
    pub const DEADLINE: u16 = 0x23;
    pub const DESTINATION_ORDER: u16 = 0x25;
    pub const LATENCY_BUDGET: u16 = 0x27;
    pub const PARTITION: u16 = 0x29;
    pub const LIFESPAN: u16 = 0x2b;
    pub const USER_DATA: u16 = 0x2c;
    pub const GROUP_DATA: u16 = 0x2d;
    pub const TOPIC_DATA: u16 = 0x2e;
    pub const UNICAST_LOCATOR: u16 = 0x2f;
    pub const MULTICAST_LOCATOR: u16 = 0x30;
    pub const DEFAULT_UNICAST_LOCATOR: u16 = 0x31;
    pub const METATRAFFIC_UNICAST_LOCATOR: u16 = 0x32;
    pub const METATRAFFIC_MULTICAST_LOCATOR: u16 = 0x33;
    pub const CONTENT_FILTER: u16 = 0x35;
    pub const HISTORY: u16 = 0x40;
    pub const RESOURCE_LIMITS: u16 = 0x41;
    pub const DEFAULT_MULTICAST_LOCATOR: u16 = 0x48;
    pub const TRANSPORT_PRIORITY: u16 = 0x49;
    pub const PARTICIPANT_GUID: u16 = 0x50;
    pub const GROUP_GUID: u16 = 0x52;
    pub const GROUP_ENTITY_ID: u16 = 0x53;
    pub const COHERENT_SET: u16 = 0x56;
    pub const BUILTIN_ENDPOINTS: u16 = 0x58;
    pub const PROPERTIES: u16 = 0x59;
    pub const ENDPOINT_GUID: u16 = 0x5a;
    pub const ORIGINAL_WRITER: u16 = 0x61;
    pub const ENTITY_NAME: u16 = 0x62;
    pub const GROUP_COHERENT_SET: u16 = 0x63;
    pub const GROUP_SEQUENCE: u16 = 0x64;
    pub const WRITER_GROUP: u16 = 0x65;
    pub const KEY_HASH: u16 = 0x70;
    pub const STATUS_INFO: u16 = 0x71;
    pub const DATA_REPRESENTATION: u16 = 0x73;
    pub const TYPE_CONSISTENCY: u16 = 0x74;
    pub const TYPE_INFORMATION: u16 = 0x75;
    pub const BUILTIN_ENDPOINT_QOS: u16 = 0x77;
    pub const RELATED_SAMPLE: u16 = 0x83;
    pub const DOMAIN_TAG: u16 = 0x4014;
    pub const CYCLONE_WRITER_LIFECYCLE: u16 = 0x8003;
    pub const CYCLONE_VERSION: u16 = 0x8007;
    pub const FAST_DDS_RELATED_SAMPLE: u16 = 0x800f;
    pub const CYCLONE_RECEIVE_BUFFER: u16 = 0x8019;
    pub const OPEN_DDS_FLAGS: u16 = 0xb005;
}

const MUST_UNDERSTAND: u16 = 0x4000;
const VENDOR_SPECIFIC: u16 = 0x8000;
const PL_CDR_BE: [u8; 2] = [0, 2];
const PL_CDR_LE: [u8; 2] = [0, 3];

/// Reads up to the sentinel. `visit` says whether it knew the parameter.
pub(super) fn read_list<'a>(
    from: &mut Cursor<'a>,
    mut visit: impl FnMut(u16, &mut Cursor<'a>) -> Parsed<bool>,
) -> Parsed<()> {
    loop {
        let (id, length) = (from.u16()?, from.u16()?);
        if id == pid::SENTINEL {
            return Ok(());
        }
        let mut value = Cursor::new(from.take(length.into())?, from.little_endian);
        let mandatory = id & (MUST_UNDERSTAND | VENDOR_SPECIFIC) == MUST_UNDERSTAND;
        let known = visit(if mandatory && id != pid::DOMAIN_TAG { id & !MUST_UNDERSTAND } else { id }, &mut value)?;
        require(known || !mandatory)?;
    }
}

/// Reads a payload that is a parameter list.
pub(super) fn read_payload<'a>(
    payload: &'a [u8],
    visit: impl FnMut(u16, &mut Cursor<'a>) -> Parsed<bool>,
) -> Parsed<()> {
    let (&[first, second, _, _], list) = payload.split_first_chunk().ok_or(Malformed)?;
    require(matches!([first, second], PL_CDR_BE | PL_CDR_LE))?;
    read_list(&mut Cursor::new(list, [first, second] == PL_CDR_LE), visit)
}

pub(super) struct ListWriter<'a> {
    to: &'a mut Vec<u8>,
    fits: bool,
}

impl<'a> ListWriter<'a> {
    pub fn new(to: &'a mut Vec<u8>) -> Self {
        Self { to, fits: true }
    }

    pub fn put(&mut self, id: u16, value: impl FnOnce(&mut Vec<u8>)) {
        self.to.u32(id.into());
        let start = self.to.len();
        value(self.to);
        self.to.align();
        let length = self.to.len() - start;
        self.fits &= length <= PARAMETER_BYTES_MAX;
        self.to[start - 2..start].copy_from_slice(&(length as u16).to_le_bytes());
    }

    pub fn put_if(&mut self, wanted: bool, id: u16, value: impl FnOnce(&mut Vec<u8>)) {
        if wanted {
            self.put(id, value);
        }
    }

    pub fn put_some<T>(&mut self, id: u16, value: Option<T>, put: impl FnOnce(&mut Vec<u8>, T)) {
        if let Some(value) = value {
            self.put(id, |to| put(to, value));
        }
    }

    /// Returns whether every parameter fitted its length field.
    pub fn finish(self) -> bool {
        self.to.u32(pid::SENTINEL.into());
        self.fits
    }
}

/// A payload that is a parameter list, unless a parameter is too long.
pub(super) fn write_payload(fill: impl FnOnce(&mut ListWriter<'_>)) -> Option<Vec<u8>> {
    let mut payload = [PL_CDR_LE, [0, 0]].concat();
    let mut list = ListWriter::new(&mut payload);
    fill(&mut list);
    list.finish().then_some(payload)
}
