//! From a type's description in generated code to its layout. Each is worked out once, and kept for the process.

use std::ffi::c_char;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use trunkline_dds::idl::{Loader, to_idl};
use trunkline_dds::types::Codec;

use super::Layout;
use crate::arguments::{Text, null};
use crate::failure::{Code, Outcome, bad, c_string};

const MAPPING_VERSION: u32 = 1;

#[repr(C)]
pub struct CType {
    mapping_version: u32,
    digest: u64,
    size: usize,
    name: Text,
    idl: *const Text,
}

// SAFETY: the library's own descriptions point to memory that is never changed or freed.
unsafe impl Sync for CType {}
// SAFETY: as above.
unsafe impl Send for CType {}

static KNOWN: LazyLock<RwLock<FxHashMap<u64, &'static Layout>>> = LazyLock::new(RwLock::default);

fn forever(text: &str) -> Text {
    Text(c_string(text).into_raw().cast_const().cast::<c_char>())
}

fn keep(digest: u64, codec: Codec, idl: &str) -> Outcome<&'static Layout> {
    let mut known = KNOWN.write();
    if let Some(layout) = known.get(&digest) {
        return Ok(layout);
    }
    let name = codec.ty().name().to_owned();
    let layout = Layout::new(codec, |size| {
        let idl = Box::leak(Box::new([forever(idl), forever("")])).as_ptr();
        CType { mapping_version: MAPPING_VERSION, digest, size, name: forever(&name), idl }
    })?;
    Ok(known.entry(digest).or_insert(Box::leak(Box::new(layout))))
}

impl CType {
    fn compile(&self) -> Outcome<&'static Layout> {
        let (name, mut idl, mut piece) = (self.name.get("the type's name")?, Vec::new(), self.idl);
        // SAFETY: the pieces go on until an empty one.
        while let Some(bytes @ [_, ..]) = unsafe { piece.as_ref() }.and_then(Text::bytes) {
            idl.extend_from_slice(bytes);
            piece = piece.wrapping_add(1);
        }
        let idl = String::from_utf8_lossy(&idl);
        let file = Loader::new().parse(name, &idl).map_err(bad)?;
        let ty = file.find(name).ok_or_else(|| bad(format_args!("the type's IDL does not define {name}")))?;
        keep(self.digest, Codec::new(ty)?, &idl)
    }
}

impl Layout {
    pub fn of(ty: Option<&CType>) -> Outcome<&'static Self> {
        let ty = ty.ok_or_else(|| null("the type"))?;
        if ty.mapping_version != MAPPING_VERSION {
            let version = ty.mapping_version;
            return Err(Code::Unsupported.because(format_args!(
                "the type has version {version} of the mapping, and this library {MAPPING_VERSION}: generate it again"
            )));
        }
        let known = KNOWN.read().get(&ty.digest).copied();
        let layout = known.map_or_else(|| ty.compile(), Ok)?;
        if layout.size() != ty.size {
            let (name, given, expected) = (layout.codec.ty().name(), ty.size, layout.size());
            return Err(bad(format_args!("{name} has {given} bytes in place of {expected}: do not pack or edit it")));
        }
        Ok(layout)
    }

    /// For a type from the network.
    pub fn of_found(codec: &Codec) -> Outcome<&'static Self> {
        let (idl, mut hasher) = (to_idl(codec.ty()), DefaultHasher::new());
        (codec.ty().name(), &idl).hash(&mut hasher);
        keep(hasher.finish(), codec.clone(), &idl)
    }
}
