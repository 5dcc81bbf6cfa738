//! Turns the modules of a call into plain files. The RTI fetches no URL, and reads no file outside its directories.

use std::io::Read;
use std::path::PathBuf;

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};
use trunkline_fedpro::{Call, Exception, ExceptionKind, FomModule};

use crate::limits::MODULES_BYTES_MAX;

const LOCAL_HEADER_BYTES: usize = 30;
const STORED: usize = 0;
const DEFLATED: usize = 8;
/// Names the built-in management model, which the node refuses with an exception of its own.
const STANDARD_MIM: &str = "HLAstandardMIM";

/// Returns whether the call is one that may have modules.
pub(crate) fn open(call: &mut Call, directories: &[PathBuf]) -> Result<bool, Exception> {
    use ExceptionKind::{CouldNotOpenFom, CouldNotOpenMim, ErrorReadingFom, ErrorReadingMim};
    let (modules, mim) = match call {
        Call::CreateFederationExecution { modules, mim, .. } => (modules, mim.as_mut()),
        Call::JoinFederationExecution { modules, .. } => (modules, None),
        _ => return Ok(false),
    };
    let modules = modules.iter_mut().map(|module| (module, CouldNotOpenFom, ErrorReadingFom));
    let mut room_bytes = MODULES_BYTES_MAX;
    for (module, missing, unreadable) in modules.chain(mim.map(|mim| (mim, CouldNotOpenMim, ErrorReadingMim))) {
        let (name, content) = match module {
            FomModule::File { .. } => continue,
            FomModule::Url(url) if url == STANDARD_MIM => continue,
            FomModule::Url(url) => find(url, directories, room_bytes).map_err(|cause| missing.because(cause))?,
            FomModule::Compressed(zip) => unzip(zip, room_bytes).map_err(|cause| unreadable.because(cause))?,
        };
        room_bytes -= content.len();
        *module = FomModule::File { name, content: content.into() };
    }
    Ok(true)
}

fn too_large(name: &str) -> String {
    format!("{name}: the modules of one call may have {} MB", MODULES_BYTES_MAX >> 20)
}

/// FedProClient sends a URL for whatever is no file of its own, such as a resource in a JAR.
fn find(url: &str, directories: &[PathBuf], bytes_max: usize) -> Result<(String, Vec<u8>), String> {
    let path = percent_encoding::percent_decode_str(url.trim()).decode_utf8_lossy();
    let name = path.rsplit(['/', '\\', ':']).next().unwrap_or_default();
    let Some(path) = directories.iter().map(|directory| directory.join(name)).find(|path| path.is_file()) else {
        return Err(format!(
            "{url} is no file on the federate's machine, and the RTI fetches no URL; name a file, or put {name} in a \
             directory that the RTI is given with --hla-fom"
        ));
    };
    let mut content = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(bytes_max as u64 + 1).read_to_end(&mut content));
    match read.map_err(|error| format!("cannot read {name}: {error}"))? {
        size if size > bytes_max => Err(too_large(name)),
        _ => Ok((name.to_owned(), content)),
    }
}

/// The first file of a ZIP archive. Java gives its size only afterwards, but a deflated stream shows its own end.
fn unzip(zip: &[u8], bytes_max: usize) -> Result<(String, Vec<u8>), String> {
    let damaged = || "a compressed module is not a whole ZIP archive".to_owned();
    let (header, rest) = zip.split_first_chunk::<LOCAL_HEADER_BYTES>().ok_or_else(damaged)?;
    let number = |at: usize, width| header[at..][..width].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let (name, rest) =
        rest.split_at_checked(number(26, 2)).filter(|_| zip.starts_with(b"PK\x03\x04")).ok_or_else(damaged)?;
    let (name, data) = (String::from_utf8_lossy(name).into_owned(), rest.get(number(28, 2)..).ok_or_else(damaged)?);
    let content = match number(8, 2) {
        STORED if number(18, 4) > bytes_max => return Err(too_large(&name)),
        STORED => data.get(..number(18, 4)).ok_or_else(damaged)?.to_vec(),
        DEFLATED => decompress_to_vec_with_limit(data, bytes_max).map_err(|error| match error.status {
            TINFLStatus::HasMoreOutput => too_large(&name),
            _ => damaged(),
        })?,
        method => return Err(format!("{name} is packed by ZIP method {method}; use deflate")),
    };
    Ok((name, content))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As `ZipOutputStream` writes it: no sizes before the data, and more records after it.
    fn zip(content: &[u8]) -> Vec<u8> {
        let header = [&b"PK\x03\x04\x14\0\x08\x08\x08\0"[..], &[0; 16], b"\x05\0\0\0a.xml"].concat();
        [header, miniz_oxide::deflate::compress_to_vec(content, 6), b"PK\x07\x08 and so on".to_vec()].concat()
    }

    #[test]
    fn an_archive_is_unpacked_within_its_limit() {
        let (content, archive) = (vec![b'x'; 5000], zip(&[b'x'; 5000]));
        assert_eq!(unzip(&archive, 6000), Ok(("a.xml".into(), content)));
        assert_eq!(unzip(&archive, 4000), Err(too_large("a.xml")));
        assert!((0..45).all(|length| unzip(&archive[..length], 6000).is_err()));
    }

    #[test]
    fn a_url_leads_only_to_a_file_of_its_name_in_the_directories() {
        let directories = [PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))];
        assert_eq!(find("jar:file:/app.jar!/foms/lib.rs", &directories, 1 << 20).unwrap().0, "lib.rs");
        for url in ["../Cargo.toml", "..%2FCargo.toml", "..", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")] {
            assert!(find(url, &directories, 1 << 20).is_err(), "{url}");
        }
    }
}
