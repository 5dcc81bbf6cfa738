//! Service contexts. Those that are not named here are passed over.

use crate::exception::malformed;
use crate::syntax::{ASCII, LATIN_1, UCS_2, UTF_8, UTF_16};
use crate::{CharSet, Encode, Fault, Reader, Result, Writer};

const CODE_SETS: u32 = 1;
const EXCEPTION_DETAIL_MESSAGE: u32 = 14;
const SECURITY_ATTRIBUTE_SERVICE: u32 = 15;

const ESTABLISH_CONTEXT: i16 = 0;
const COMPLETE_ESTABLISH_CONTEXT: i16 = 1;
/// The object identifier of GSSUP, 2.23.130.1.1.1, in DER.
const GSSUP: &[u8] = &[0x06, 0x06, 0x67, 0x81, 0x02, 0x01, 0x01, 0x01];

/// What the contexts of a request hold, still encapsulated.
#[derive(Debug, Clone, Copy, Default)]
pub struct Contexts<'a> {
    code_sets: Option<&'a [u8]>,
    security: Option<&'a [u8]>,
}

/// A user's name and password, by CSIv2's GSSUP mechanism (10.2.4.1).
#[derive(Clone, PartialEq, Eq)]
pub struct Login {
    pub context_id: u64,
    pub user: String,
    pub password: Vec<u8>,
}

impl<'a> Contexts<'a> {
    pub(crate) fn read(r: &mut Reader<'a>) -> Result<Self> {
        let mut contexts = Self::default();
        for _ in 0..r.count()? {
            match (r.read()?, r.octets()?) {
                (CODE_SETS, data) => contexts.code_sets = Some(data),
                (SECURITY_ATTRIBUTE_SERVICE, data) => contexts.security = Some(data),
                _ => {}
            }
        }
        Ok(contexts)
    }

    /// What the client has chosen for this connection.
    pub fn chars(&self) -> Result<Option<CharSet>> {
        let Some(data) = self.code_sets else { return Ok(None) };
        match Reader::encapsulated(data)?.read()? {
            (UTF_8, 0 | UTF_16 | UCS_2) => Ok(Some(CharSet::Utf8)),
            (0 | LATIN_1 | ASCII, 0 | UTF_16 | UCS_2) => Ok(Some(CharSet::Latin1)),
            (narrow, wide) => Err(Fault::CodesetIncompatible.because(format!(
                "the code sets {narrow:#010x} and {wide:#010x} are not UTF-8 or ISO 8859-1, and UTF-16"
            ))),
        }
    }

    pub fn login(&self) -> Result<Option<Login>> {
        let Some(data) = self.security else { return Ok(None) };
        let mut r = Reader::encapsulated(data)?;
        if r.read::<i16>()? != ESTABLISH_CONTEXT {
            return Ok(None);
        }
        let context_id = r.read()?;
        // Authorization tokens and an asserted identity, which count for nothing here.
        r.read::<Vec<(u32, Vec<u8>)>>()?;
        if r.read::<u32>()? <= 1 { r.read::<bool>().map(drop) } else { r.octets().map(drop) }?;
        let inner = match r.octets()? {
            [] => return Ok(None),
            [0x60, length @ 0x80..=0xff, rest @ ..] => rest.get(usize::from(length & 0x7f)..),
            [0x60, _, rest @ ..] => Some(rest),
            _ => None,
        };
        let Some(inner) = inner.and_then(|inner| inner.strip_prefix(GSSUP)) else {
            return malformed("the client's authentication token is not GSSUP");
        };
        let mut r = Reader::encapsulated(inner)?;
        Ok(Some(Login { context_id, user: String::from_utf8_lossy(r.octets()?).into(), password: r.read()? }))
    }
}

/// Tells a server what its client has chosen.
pub(crate) fn write_code_sets(chars: CharSet, w: &mut Writer) {
    w.write(&CODE_SETS).encapsulation(|w| (chars.id(), UTF_16).encode(w));
}

/// The reason for an exception, which Java's ORBs show as its message.
pub(crate) fn write_detail(reason: &str, w: &mut Writer) {
    w.write(&EXCEPTION_DETAIL_MESSAGE).encapsulation(|w| w.wstring(&reason.encode_utf16().collect::<Vec<_>>()));
}

/// Accepts a [`Login`], and says that no state is kept for it.
pub(crate) fn write_acceptance(context_id: u64, w: &mut Writer) {
    let acceptance = (COMPLETE_ESTABLISH_CONTEXT, context_id, false, 0u32);
    w.write(&SECURITY_ATTRIBUTE_SERVICE).encapsulation(|w| acceptance.encode(w));
}

/// For a reference: one mechanism, which keeps no state and takes GSSUP without demanding it (10.5.1).
pub(crate) fn write_mechanisms(w: &mut Writer) {
    const NO_TRANSPORT: u32 = 34;
    const TRUST_IN_CLIENT: u16 = 0x40;
    // An exported name: its mechanism, and an empty realm.
    let target_name = [&[4, 1, 0, GSSUP.len() as u8], GSSUP, &[0; 4]].concat();
    w.write(&false).count(1).write(&(0u16, NO_TRANSPORT)).octets(&[]);
    w.write(&(TRUST_IN_CLIENT, 0u16, GSSUP, target_name));
    // No assertion of identities.
    w.write(&(0u16, 0u16)).count(0).count(0).write(&0u32);
}
