//! Object references (7.6.2). Profiles stay as they came, so a reference is passed on whole.

use std::fmt;
use std::str::FromStr;

use crate::exception::malformed;
use crate::limits::REFERENCE_BYTES_MAX;
use crate::syntax::{LATIN_1, UTF_8, UTF_16};
use crate::{CharSet, Decode, Encode, Fault, Reader, Result, SystemException, Version, Writer, corbaloc};

const TAG_INTERNET_IOP: u32 = 0;
const TAG_MULTIPLE_COMPONENTS: u32 = 1;
const TAG_CODE_SETS: u32 = 1;
const TAG_ALTERNATE_IIOP_ADDRESS: u32 = 3;
const TAG_SSL_SEC_TRANS: u32 = 20;
const TAG_CSI_SEC_MECH_LIST: u32 = 33;
/// Integrity and confidentiality.
const TLS_REQUIRES: u16 = 0x06;
/// Also detection of replay and misordering, and trust in either side.
const TLS_SUPPORTS: u16 = 0x7e;

type Tagged = (u32, Vec<u8>);

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Ior {
    pub type_id: String,
    profiles: Vec<Tagged>,
}

/// Where an object answers IIOP.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub version: Version,
    pub host: String,
    /// 0 if it only speaks TLS.
    pub port: u16,
    pub tls_port: Option<u16>,
    pub key: Vec<u8>,
    /// What to speak to it, if it names its code sets.
    pub chars: Option<CharSet>,
    /// Whether to say that it takes a user's name and password, by CSIv2.
    pub takes_password: bool,
}

fn encapsulate(content: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut writer = Writer::stored();
    content(writer.write(&true));
    writer.into_bytes()
}

impl Ior {
    pub fn nil() -> Self {
        Self::default()
    }

    /// With a profile for each address. One that has `chars` advertises UTF-8, ISO 8859-1 and UTF-16.
    pub fn new(type_id: &str, addresses: &[Address]) -> Self {
        let profile = |address: &Address| (TAG_INTERNET_IOP, encapsulate(|w| address.write_profile(w)));
        Self { type_id: type_id.into(), profiles: addresses.iter().map(profile).collect() }
    }

    pub fn is_nil(&self) -> bool {
        self.profiles.is_empty()
    }

    /// In the order in which to try them. Profiles of other protocols, and broken ones, are left out.
    pub fn addresses(&self) -> Vec<Address> {
        let tagged = |wanted| self.profiles.iter().filter(move |(tag, _)| *tag == wanted).map(|(_, data)| data);
        let read_components = |data| Reader::encapsulated(data)?.read::<Vec<Tagged>>();
        let shared: Vec<_> = tagged(TAG_MULTIPLE_COMPONENTS).flat_map(|data| read_components(data)).flatten().collect();
        tagged(TAG_INTERNET_IOP).flat_map(|data| read_profile(data, &shared)).flatten().take(ADDRESSES_MAX).collect()
    }

    pub(crate) fn key_of(&self, profile: usize) -> Result<&[u8]> {
        self.profiles.get(profile).map_or_else(|| malformed("the target has no such profile"), |(_, data)| key_in(data))
    }
}

/// More than a host has interfaces. Each may cost an attempt to connect.
const ADDRESSES_MAX: usize = 32;

/// The object key in the data of an IIOP profile.
pub(crate) fn key_in(profile: &[u8]) -> Result<&[u8]> {
    let mut r = Reader::encapsulated(profile)?;
    let _version_host_and_port = (r.read::<(u8, u8)>()?, r.name()?, r.read::<u16>()?);
    r.octets()
}

fn read_profile(data: &[u8], shared: &[Tagged]) -> Result<Vec<Address>> {
    let mut r = Reader::encapsulated(data)?;
    let (1u8, minor) = r.read()? else { return Ok(Vec::new()) };
    let (version, host, port, key) = (Version::up_to(minor), r.name()?.into(), r.read()?, r.read()?);
    let mut first = Address { version, host, port, tls_port: None, key, chars: None, takes_password: false };
    let components: Vec<Tagged> = if version == Version::V1_0 || r.remaining() == 0 { Vec::new() } else { r.read()? };
    let mut alternates = Vec::new();
    for (tag, data) in shared.iter().chain(&components) {
        let content = || Reader::encapsulated(data);
        match *tag {
            TAG_CODE_SETS if version > Version::V1_0 => {
                let (native, others): (u32, Vec<u32>) = content()?.read()?;
                let knows = |set| native == set || others.contains(&set);
                // UTF-8 is also the standard's fallback.
                first.chars = Some(if knows(LATIN_1) && !knows(UTF_8) { CharSet::Latin1 } else { CharSet::Utf8 });
            }
            TAG_ALTERNATE_IIOP_ADDRESS => alternates.push(content()?.read::<(String, u16)>()?),
            TAG_SSL_SEC_TRANS => first.tls_port = Some(content()?.read::<(u16, u16, u16)>()?.2),
            _ => {}
        }
    }
    let alternates = alternates.into_iter().map(|(host, port)| Address { host, port, ..first.clone() });
    Ok([first.clone()].into_iter().chain(alternates).take(ADDRESSES_MAX).collect())
}

impl Address {
    fn write_profile(&self, w: &mut Writer) {
        w.write(&(1u8, self.version as u8)).name(&self.host).write(&self.port).octets(&self.key);
        if self.version == Version::V1_0 {
            return;
        }
        let code_sets = |w: &mut Writer| (UTF_8, vec![LATIN_1], UTF_16, Vec::<u32>::new()).encode(w);
        let tls = |port| (TAG_SSL_SEC_TRANS, encapsulate(|w| (TLS_SUPPORTS, TLS_REQUIRES, port).encode(w)));
        let components = [
            self.chars.map(|_| (TAG_CODE_SETS, encapsulate(code_sets))),
            self.tls_port.map(tls),
            self.takes_password.then(|| (TAG_CSI_SEC_MECH_LIST, encapsulate(crate::contexts::write_mechanisms))),
        ];
        w.write(&components.into_iter().flatten().collect::<Vec<_>>());
    }
}

impl Encode for Ior {
    fn encode(&self, w: &mut Writer) {
        w.name(&self.type_id).write(&self.profiles);
    }
}

impl Decode for Ior {
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        let (start, mut ior) = (r.position(), Self { type_id: r.name()?.into(), profiles: Vec::new() });
        for _ in 0..r.count()? {
            let (tag, data) = (r.read()?, r.octets()?);
            if r.position() - start > REFERENCE_BYTES_MAX {
                return malformed(format!("an object reference is over {REFERENCE_BYTES_MAX} bytes"));
            }
            ior.profiles.push((tag, data.into()));
        }
        Ok(ior)
    }
}

impl fmt::Display for Ior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("IOR:")?;
        encapsulate(|w| self.encode(w)).iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl FromStr for Ior {
    type Err = SystemException;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |reason| Fault::BadParam.because(reason).with_minor(9);
        match text.trim().split_once(':') {
            Some((scheme, digits)) if scheme.eq_ignore_ascii_case("IOR") => {
                let bytes: Option<Vec<u8>> = digits.as_bytes().chunks(2).map(corbaloc::hex_byte).collect();
                Reader::encapsulated(&bytes.ok_or_else(|| invalid("an IOR is not hexadecimal"))?)?.read()
            }
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("corbaloc") => corbaloc::parse(rest)
                .map(|addresses| Self::new("", &addresses))
                .ok_or_else(|| invalid("it is not like corbaloc:iiop:1.2@host:2809/key")),
            _ => Err(invalid("a reference starts with IOR: or corbaloc:")),
        }
    }
}
