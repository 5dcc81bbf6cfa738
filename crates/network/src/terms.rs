//! What a link carries, and how far.

use trunkline_broker::{covers, members};
use trunkline_message::{Address, DecodeError, Reader, Writer};

#[derive(Debug, Clone, PartialEq)]
pub struct Terms {
    /// Whether messages also flow towards the broker that has the connector.
    pub duplex: bool,
    /// The most links on a path that includes this one. `None` for any number.
    pub ttl: Option<u32>,
    pub decrease_priority: bool,
    pub priority_base: i32,
    /// Whether it carries temporary destinations. The lists do not apply to those.
    pub temporary: bool,
    /// Whether it carries only `statics`.
    pub static_only: bool,
    /// Unless it is empty, only these are carried on demand.
    pub included: Vec<Address>,
    pub excluded: Vec<Address>,
    /// Carried with or without demand.
    pub statics: Vec<Address>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            duplex: false,
            ttl: None,
            decrease_priority: false,
            priority_base: -5,
            temporary: true,
            static_only: false,
            included: Vec::new(),
            excluded: Vec::new(),
            statics: Vec::new(),
        }
    }
}

pub(crate) fn lists(patterns: &[Address], address: &Address) -> bool {
    patterns.iter().any(|pattern| covers(pattern, address))
}

impl Terms {
    pub fn admits(&self, address: &Address) -> bool {
        if address.kind.is_temporary() {
            return self.temporary;
        }
        let is_demanded = !self.static_only && (self.included.is_empty() || lists(&self.included, address));
        !lists(&self.excluded, address) && (is_demanded || lists(&self.statics, address))
    }

    pub fn is_static(&self, address: &Address) -> bool {
        lists(&self.statics, address) && !lists(&self.excluded, address)
    }

    pub(crate) fn admits_everything(&self) -> bool {
        self.temporary && !self.static_only && self.included.is_empty() && self.excluded.is_empty()
    }

    /// The priority of a consumer so many links away.
    pub(crate) fn priority(&self, hops: u32) -> i32 {
        if self.decrease_priority { self.priority_base.saturating_sub_unsigned(hops.saturating_sub(1)) } else { 0 }
    }

    /// Those of the way back, if there is one. A static queue comes back only on demand, or it would never rest.
    pub(crate) fn reversed(&self) -> Option<Self> {
        let mut back = self.duplex.then(|| self.clone())?;
        if self.static_only && !self.statics.is_empty() {
            (back.static_only, back.included) = (false, self.statics.clone());
        } else if !self.included.is_empty() {
            back.included.extend(self.statics.iter().cloned());
        }
        back.statics.retain(|pattern| pattern.kind.is_topic());
        Some(back)
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        out.extend([self.duplex, self.decrease_priority, self.temporary, self.static_only].map(u8::from));
        out.put_varint(self.ttl.unwrap_or(0).into());
        out.extend_from_slice(&self.priority_base.to_be_bytes());
        [&self.included, &self.excluded, &self.statics].into_iter().for_each(|list| put_patterns(out, list));
    }

    pub(crate) fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let field = "a link's terms";
        let [duplex, decrease_priority, temporary, static_only] = reader.array(field)?.map(|flag| flag != 0);
        Ok(Self {
            duplex,
            decrease_priority,
            temporary,
            static_only,
            ttl: Some(reader.varint_as(field)?).filter(|ttl| *ttl != 0),
            priority_base: reader.i32(field)?,
            included: read_patterns(reader)?,
            excluded: read_patterns(reader)?,
            statics: read_patterns(reader)?,
        })
    }
}

pub(crate) fn put_patterns(out: &mut Vec<u8>, patterns: &[Address]) {
    out.put_list(patterns, |out, pattern| pattern.encode(out));
}

pub(crate) fn read_patterns(reader: &mut Reader<'_>) -> Result<Vec<Address>, DecodeError> {
    reader.list("destinations", read_destination)
}

/// One destination or pattern that a broker would accept.
pub(crate) fn read_destination(reader: &mut Reader<'_>) -> Result<Address, DecodeError> {
    let address = Address::decode(reader)?;
    match members(&address) {
        Ok(_) if !address.name.contains(',') => Ok(address),
        _ => Err(DecodeError::Invalid { field: "a destination", reason: "it is empty, too long or a composite" }),
    }
}
