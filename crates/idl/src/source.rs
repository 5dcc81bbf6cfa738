//! The text of the files being read, however it was saved, and the diagnostics that point into it.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{IdlError, Place, Result, Warning};
use crate::limits::{FILE_BYTES_MAX, WARNINGS_MAX};

/// A byte of one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub file: u32,
    pub offset: u32,
}

#[derive(Default)]
pub struct Sources {
    files: Vec<(String, String)>,
    warned: HashSet<String>,
    pub warnings: Vec<Warning>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> u32 {
        self.files.push((name, text));
        self.files.len() as u32 - 1
    }

    pub fn name(&self, file: u32) -> &str {
        &self.files[file as usize].0
    }

    pub fn text(&self, file: u32) -> &str {
        &self.files[file as usize].1
    }

    fn place(&self, at: Position) -> Place {
        Place::new(self.name(at.file), self.text(at.file), at.offset as usize)
    }

    pub fn error(&self, at: Position, cause: impl AsRef<str>) -> IdlError {
        IdlError::at(self.place(at), cause)
    }

    /// Warns once for each cause, at its first place.
    pub fn warn(&mut self, at: Position, cause: impl Into<String>) {
        let cause = cause.into();
        if self.warnings.len() > WARNINGS_MAX || !self.warned.insert(cause.clone()) {
            return;
        }
        self.warnings.push(match self.warnings.len() {
            WARNINGS_MAX => Warning::new(None, &format!("only the first {WARNINGS_MAX} warnings are shown")),
            _ => Warning::new(Some(self.place(at)), &cause),
        });
    }
}

/// Reads a file as UTF-8 or UTF-16, taking bytes that are neither as Latin-1.
#[doc(hidden)]
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
        .map_err(|error| IdlError::new(format!("cannot read {}: {error}", path.display())))?;
    check_size(&path.display().to_string(), bytes.len())?;
    Ok(normalize(&decode(&bytes)))
}

pub fn check_size(name: &str, size_bytes: usize) -> Result<()> {
    if size_bytes as u64 > FILE_BYTES_MAX {
        return Err(IdlError::new(format!("{name} is over the limit of {} MB", FILE_BYTES_MAX >> 20)));
    }
    Ok(())
}

fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes),
        _ => bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|byte| char::from(*byte)));
            text
        }),
    }
}

/// Drops the byte order mark and DOS's end-of-file mark, and ends every line with a line feed alone.
pub fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\x1a', '\0']);
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}
