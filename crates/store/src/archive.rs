//! A backup: the files of a data directory in one stream of checksummed frames. `docs/storage.md` gives the format.

use std::io::{self, Read, Write};

use crate::LogError;
use crate::disk::{Context, NamedFile};
use crate::preamble::{FORMAT_VERSION, Kind, PREAMBLE_BYTES, checksum, u32_at, u64_at};

const PAYLOAD_BYTES_MAX: usize = 256 << 10;
const HEAD_BYTES: usize = 5;
const CHECKSUM_BYTES: usize = 4;

const START: u8 = 1;
const FILE: u8 = 2;
const DATA: u8 = 3;
const END: u8 = 4;

pub(crate) struct ArchiveWriter<'a> {
    out: &'a mut dyn Write,
    created_ms: u64,
    offset: u64,
    frame: Vec<u8>,
}

impl<'a> ArchiveWriter<'a> {
    pub fn start(out: &'a mut dyn Write, created_ms: u64, total_bytes: u64) -> io::Result<Self> {
        out.write_all(&Kind::Backup.preamble(created_ms))?;
        let mut writer = Self { out, created_ms, offset: PREAMBLE_BYTES as u64, frame: Vec::new() };
        writer.put(START, &total_bytes.to_le_bytes()).map(|()| writer)
    }

    pub fn put_bytes(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.put(FILE, name.as_bytes())?;
        bytes.chunks(PAYLOAD_BYTES_MAX).try_for_each(|piece| self.put(DATA, piece))
    }

    pub fn put_file(&mut self, name: &str, file: &NamedFile, bytes: u64) -> io::Result<()> {
        self.put(FILE, name.as_bytes())?;
        let mut buffer = vec![0; PAYLOAD_BYTES_MAX];
        (0..bytes).step_by(PAYLOAD_BYTES_MAX).try_for_each(|offset| {
            let piece = &mut buffer[..(bytes - offset).min(PAYLOAD_BYTES_MAX as u64) as usize];
            file.read_at(offset, piece).map_err(io::Error::other)?;
            self.put(DATA, piece)
        })
    }

    pub fn finish(mut self, damage: Option<&str>) -> io::Result<()> {
        self.put(END, damage.unwrap_or_default().as_bytes())?;
        self.out.flush()
    }

    fn put(&mut self, kind: u8, payload: &[u8]) -> io::Result<()> {
        self.frame.clear();
        self.frame.push(kind);
        self.frame.extend((payload.len() as u32).to_le_bytes());
        self.frame.extend_from_slice(payload);
        self.frame.extend(checksum(self.created_ms, self.offset, &self.frame).to_le_bytes());
        self.offset += self.frame.len() as u64;
        self.out.write_all(&self.frame)
    }
}

/// What an archive holds, in order. Each has passed its checksum.
pub enum Piece<'a> {
    /// Starts a file. Its name is plain, so it cannot lead out of a directory.
    File(&'a str),
    Data(&'a [u8]),
    /// With the first fault that the journal had when it was copied.
    End(Option<String>),
}

pub struct ArchiveReader<R> {
    input: R,
    place: String,
    pub created_ms: u64,
    /// Of all its files.
    pub total_bytes: u64,
    pub read_bytes: u64,
    offset: u64,
    frame: Vec<u8>,
}

impl<R: Read> ArchiveReader<R> {
    /// `place` names the archive in errors.
    pub fn open(mut input: R, place: &str) -> Result<Self, LogError> {
        let mut header = Vec::new();
        input.by_ref().take(PREAMBLE_BYTES as u64).read_to_end(&mut header).context("read", place)?;
        if !is_archive(&header) {
            return Err(io::Error::other("it is not a backup of Trunkline's")).context("read", place);
        }
        header.resize(PREAMBLE_BYTES, 0);
        let (found, created_ms, place) = (u32_at(&header, 8), u64_at(&header, 12), place.to_owned());
        if found > FORMAT_VERSION {
            return Err(LogError::NewerFormat { place, found, supported: FORMAT_VERSION });
        }
        let mut reader = Self { input, place, created_ms, total_bytes: 0, read_bytes: 0, offset: 0, frame: Vec::new() };
        if header != Kind::Backup.preamble(created_ms) {
            return Err(reader.damaged("a bad file header"));
        }
        reader.offset = PREAMBLE_BYTES as u64;
        match (reader.read_frame()?, reader.frame[HEAD_BYTES..].first_chunk()) {
            (START, Some(total)) => reader.total_bytes = u64::from_le_bytes(*total),
            _ => return Err(reader.damaged("a frame out of place")),
        }
        Ok(reader)
    }

    /// Not to be called after `Piece::End`.
    pub fn next_piece(&mut self) -> Result<Piece<'_>, LogError> {
        let kind = self.read_frame()?;
        if kind == END && self.input.read(&mut [0]).context("read", &self.place)? > 0 {
            return Err(self.damaged("there is more after its end"));
        }
        let payload = &self.frame[HEAD_BYTES..];
        match kind {
            FILE => match str::from_utf8(payload).ok().filter(|name| is_plain(name)) {
                Some(name) => Ok(Piece::File(name)),
                None => Err(self.damaged(&format!("the unsafe file name {:?}", String::from_utf8_lossy(payload)))),
            },
            DATA => {
                self.read_bytes += payload.len() as u64;
                Ok(Piece::Data(payload))
            }
            END if self.read_bytes == self.total_bytes => {
                Ok(Piece::End((!payload.is_empty()).then(|| String::from_utf8_lossy(payload).into_owned())))
            }
            _ => Err(self.damaged("a frame out of place")),
        }
    }

    /// Leaves the frame's head and payload in `frame`.
    fn read_frame(&mut self) -> Result<u8, LogError> {
        self.frame.clear();
        self.read_more(HEAD_BYTES)?;
        let bytes = u32_at(&self.frame, 1) as usize;
        if bytes > PAYLOAD_BYTES_MAX {
            return Err(self.damaged("a frame of impossible length"));
        }
        self.read_more(bytes + CHECKSUM_BYTES)?;
        let stored = u32_at(&self.frame, HEAD_BYTES + bytes);
        self.frame.truncate(HEAD_BYTES + bytes);
        if stored != checksum(self.created_ms, self.offset, &self.frame) {
            return Err(self.damaged("a frame fails its checksum"));
        }
        self.offset += (self.frame.len() + CHECKSUM_BYTES) as u64;
        Ok(self.frame[0])
    }

    fn read_more(&mut self, bytes: usize) -> Result<(), LogError> {
        let read = self.input.by_ref().take(bytes as u64).read_to_end(&mut self.frame).context("read", &self.place)?;
        if read == bytes { Ok(()) } else { Err(self.damaged("it is cut short")) }
    }

    fn damaged(&self, what: &str) -> LogError {
        LogError::Damaged { place: self.place.clone(), reason: format!("{what} at offset {}", self.offset) }
    }
}

/// Whether a file that starts so is a backup.
pub fn is_archive(start: &[u8]) -> bool {
    start.starts_with(&Kind::Backup.preamble(0)[..8])
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
}
