//! The 24 bytes that start every file: its kind, the format version, a tag that ties it to the manifest, a checksum.

use crate::LogError;
use crate::disk::NamedFile;

pub const FORMAT_VERSION: u32 = 1;
pub const PREAMBLE_BYTES: usize = 24;

#[derive(Clone, Copy)]
pub enum Kind {
    Manifest,
    Segment,
    Checkpoint,
    Spill,
    Backup,
}

impl Kind {
    fn magic(self) -> &'static [u8; 8] {
        match self {
            Kind::Manifest => b"TRNKMANI",
            Kind::Segment => b"TRNKSEGM",
            Kind::Checkpoint => b"TRNKCKPT",
            Kind::Spill => b"TRNKSPIL",
            Kind::Backup => b"TRNKBACK",
        }
    }

    pub fn preamble(self, tag: u64) -> [u8; PREAMBLE_BYTES] {
        let mut bytes = [0; PREAMBLE_BYTES];
        bytes[..8].copy_from_slice(self.magic());
        bytes[8..12].copy_from_slice(&FORMAT_VERSION.to_le_bytes());
        bytes[12..20].copy_from_slice(&tag.to_le_bytes());
        let checksum = crc32c::crc32c(&bytes[..20]);
        bytes[20..].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    pub fn read_tag(self, file: &NamedFile) -> Result<u64, LogError> {
        let mut bytes = [0; PREAMBLE_BYTES];
        file.read_at(0, &mut bytes)?;
        let found = u32_at(&bytes, 8);
        // Only the magic and the version keep their place in later formats, so they come before the checksum.
        if bytes.starts_with(self.magic()) && found > FORMAT_VERSION {
            return Err(LogError::NewerFormat { place: file.place.clone(), found, supported: FORMAT_VERSION });
        }
        let tag = u64_at(&bytes, 12);
        if bytes == self.preamble(tag) { Ok(tag) } else { Err(file.damaged(0, "a bad file header")) }
    }

    /// Checks that this is the file that the manifest means, and that it has not been cut short.
    pub fn check(self, file: &NamedFile, tag: u64, least_bytes: u64) -> Result<(), LogError> {
        if self.read_tag(file)? != tag {
            return Err(file.damaged(0, "the header of another file"));
        }
        match file.size()? {
            size if size < least_bytes => Err(file.damaged(size, "the file is cut short")),
            _ => Ok(()),
        }
    }
}

pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*bytes[at..].first_chunk().expect("the caller checked the length"))
}

pub fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().expect("the caller checked the length"))
}

/// CRC32C of a file's tag, a position in it and `bytes`, so that bytes from another life or place never pass.
pub fn checksum(tag: u64, position: u64, bytes: &[u8]) -> u32 {
    let prefix = (u128::from(position) << 64 | u128::from(tag)).to_le_bytes();
    crc32c::crc32c_append(crc32c::crc32c(&prefix), bytes)
}
