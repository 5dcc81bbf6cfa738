//! The audit log: one JSON object a line, written by a thread of its own and bounded by rotation.

use std::fmt::{Display, Write as _};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde_json::Value;

use crate::{Peer, Principal};

/// The layout of a line.
const VERSION: u32 = 1;
/// Longer text is cut, so that no client fills the log with one entry.
const TEXT_BYTES_MAX: usize = 1024;
/// Entries that wait for a slow disk. Further ones are counted, and the count is logged.
const WAITING_MAX: usize = 10_000;
/// The thread ends when it has had nothing to write for this long.
const IDLE_MAX: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq)]
pub struct AuditSettings {
    pub file: PathBuf,
    /// At this size the file becomes `FILE.1`.
    pub file_bytes_max: u64,
    /// How many earlier files are kept.
    pub keep: u32,
}

impl AuditSettings {
    pub fn at(file: PathBuf) -> Self {
        Self { file, file_bytes_max: 10 << 20, keep: 5 }
    }
}

/// One thing that happened. Give it no password, token or message body.
#[derive(Debug, Clone)]
pub struct Entry {
    event: &'static str,
    is_refused: bool,
    fields: Vec<(&'static str, Value)>,
}

impl Entry {
    pub fn new(event: &'static str) -> Self {
        Self { event, is_refused: false, fields: Vec::new() }
    }

    pub fn by(self, principal: &Principal) -> Self {
        self.with("user", principal.name())
    }

    pub fn from(self, peer: Peer) -> Self {
        self.with("address", peer.address.map(|address| address.to_string())).with("protocol", peer.protocol)
    }

    pub fn refused(self, reason: impl Display) -> Self {
        Self { is_refused: true, ..self }.with("reason", reason.to_string())
    }

    /// A null value is left out.
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => {}
            Value::String(text) => self.fields.push((name, text[..text.floor_char_boundary(TEXT_BYTES_MAX)].into())),
            value => self.fields.push((name, value)),
        }
        self
    }

    fn line(&self) -> String {
        let (time, outcome) = (jiff::Timestamp::now(), if self.is_refused { "refused" } else { "ok" });
        let mut json = format!(r#"{{"v":{VERSION},"time":"{time:.3}","event":"{}","outcome":"{outcome}""#, self.event);
        for (name, value) in &self.fields {
            let _ = write!(json, r#","{name}":{value}"#);
        }
        let mut line = String::with_capacity(json.len() + 2);
        for letter in json.chars() {
            // JSON allows these as they are, but terminals and editors obey them.
            match letter {
                '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                    let _ = write!(line, "\\u{:04x}", u32::from(letter));
                }
                _ => line.push(letter),
            }
        }
        line + "}\n"
    }
}

#[derive(Default)]
pub(crate) struct Audit(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    settings: Option<AuditSettings>,
    waiting: Vec<String>,
    lost_count: usize,
    is_writing: bool,
    has_failed: bool,
}

impl State {
    /// After a failure, the count of what was lost waits for the next entry.
    fn has_news(&self) -> bool {
        !self.waiting.is_empty() || (self.lost_count > 0 && !self.has_failed)
    }
}

impl Audit {
    pub fn configure(&self, settings: Option<AuditSettings>) {
        self.0.0.lock().settings = settings;
    }

    pub fn record(&self, entry: Entry) {
        let (line, mut state) = (entry.line(), self.0.0.lock());
        if state.settings.is_none() {
            return;
        } else if state.waiting.len() < WAITING_MAX {
            state.waiting.push(line);
        } else {
            state.lost_count += 1;
        }
        if !state.is_writing {
            let writer = Self(self.0.clone());
            state.is_writing = std::thread::Builder::new().name("audit".into()).spawn(move || writer.drain()).is_ok();
        }
        self.0.1.notify_all();
    }

    pub fn flush(&self) {
        let (state, changed) = &*self.0;
        let mut state = state.lock();
        changed.wait_while(&mut state, |state| state.is_writing && state.has_news());
    }

    /// Lines stay in `waiting` until they are written, so that [`Self::flush`] can tell.
    fn drain(&self) {
        let (state, changed) = &*self.0;
        let mut state = state.lock();
        while !changed.wait_while_for(&mut state, |state| !state.has_news(), IDLE_MAX).timed_out() || state.has_news() {
            let (mut lines, settings) = (state.waiting.clone(), state.settings.clone());
            let (count, lost_count) = (lines.len(), state.lost_count);
            lines.extend((lost_count > 0).then(|| Entry::new("lost").with("entries", lost_count).line()));
            let written = parking_lot::MutexGuard::unlocked(&mut state, || {
                settings.map_or(Ok(()), |settings| append(&settings, &lines))
            });
            if let Err(error) = &written {
                state.lost_count += count;
                if !state.has_failed {
                    tracing::error!(%error, "the audit log cannot be written");
                }
            } else {
                state.lost_count -= lost_count;
            }
            state.has_failed = written.is_err();
            state.waiting.drain(..count);
            changed.notify_all();
        }
        state.is_writing = false;
    }
}

/// The file is opened each time, so that another program may rotate it too.
fn append(settings: &AuditSettings, mut lines: &[String]) -> io::Result<()> {
    while !lines.is_empty() {
        let mut file = open(settings)?;
        let (mut size_bytes, mut text) = (file.metadata()?.len(), String::new());
        while let [line, rest @ ..] = lines
            && (size_bytes == 0 || size_bytes + line.len() as u64 <= settings.file_bytes_max)
        {
            (size_bytes, lines) = (size_bytes + line.len() as u64, rest);
            text += line;
        }
        file.write_all(text.as_bytes())?;
        if !lines.is_empty() {
            rotate(settings)?;
        }
    }
    Ok(())
}

fn open(settings: &AuditSettings) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(&settings.file)
}

fn rotate(settings: &AuditSettings) -> io::Result<()> {
    let numbered = |number: u32| match number {
        0 => settings.file.clone(),
        _ => settings.file.with_added_extension(number.to_string()),
    };
    (0..settings.keep.max(1)).rev().try_for_each(|number| match fs::rename(numbered(number), numbered(number + 1)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_past_10_000_that_wait_are_counted_in_the_log_without_a_further_entry() {
        let (directory, audit) = (tempfile::tempdir().unwrap(), Audit::default());
        let file = directory.path().join("audit");
        audit.configure(Some(AuditSettings::at(file.clone())));
        let written = || {
            audit.flush();
            let text = fs::read_to_string(&file).unwrap();
            (
                text.lines().count(),
                serde_json::from_str::<Value>(text.lines().last().unwrap()).unwrap()["entries"].as_u64(),
            )
        };
        // No writer starts before the last entry.
        audit.0.0.lock().is_writing = true;
        (0..10_002).for_each(|_| audit.record(Entry::new("login")));
        audit.0.0.lock().is_writing = false;
        audit.record(Entry::new("login"));
        assert_eq!(written(), (10_001, Some(3)));
        // As for entries that are dropped while the others are being written.
        audit.0.0.lock().lost_count = 5;
        audit.0.1.notify_all();
        assert_eq!(written(), (10_002, Some(5)));
    }
}
