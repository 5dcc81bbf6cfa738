//! A sender's persistent messages in its own log. `docs/jms-over-dds.md` gives the format.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::Arc;

use trunkline_dds::types::{self, ByteOrder, Encoding};
use trunkline_message::{Reader, Writer};
use trunkline_store::{Claim, Index, Log, LogError, Retained, Urgency};

use super::queue::Held;
use crate::{Envelope, Fault, Result};

const FORMAT: u8 = 1;
/// A checkpoint is taken once a restart would replay this much, and twice what is live.
const CHECKPOINT_BYTES: u64 = 16 << 20;

/// Without a log it keeps nothing.
#[derive(Default)]
pub(super) struct Ledger {
    log: Option<Arc<dyn Log>>,
    /// Their `deliveries` count each loan, since any may have been seen.
    live: BTreeMap<u64, Held>,
    live_bytes: u64,
    lent: Vec<u64>,
    gone: Vec<u64>,
    pub appended: Index,
}

/// What was live at one record.
pub struct Snapshot {
    log: Arc<dyn Log>,
    live: Vec<Held>,
    last: Index,
}

fn encode(added: &[&Held], lent: &[u64], gone: &[u64]) -> Result<Vec<u8>> {
    let (mut record, mut payload) = (vec![FORMAT], Vec::new());
    record.put_varint(added.len() as u64);
    for held in added {
        payload.clear();
        types::encode(&*held.envelope, Encoding::Xcdr2, ByteOrder::Little, &mut payload)
            .map_err(|error| Fault::Invalid.because(error))?;
        record.put_varint(held.number);
        record.put_varint(held.deliveries.into());
        record.put_sized(&payload);
    }
    record.put_list(lent, |record, number| record.put_varint(*number));
    record.put_list(gone, |record, number| record.put_varint(*number));
    Ok(record)
}

fn apply(record: &[u8], live: &mut BTreeMap<u64, Held>) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let mut reader = Reader::new(record);
    let format = reader.u8("format")?;
    if format != FORMAT {
        return Err(format!("it has format {format}, and this program reads {FORMAT}").into());
    }
    for _ in 0..reader.varint("messages")? {
        let (number, deliveries) = (reader.varint("number")?, reader.varint_as("deliveries")?);
        let envelope: Envelope = types::decode(reader.sized("envelope")?)?;
        live.insert(number, Held { deliveries, ..Held::new(number, envelope, true) });
    }
    for number in reader.list("lent", |reader| reader.varint("number"))? {
        live.entry(number).and_modify(|held| held.deliveries = held.deliveries.saturating_add(1));
    }
    for number in reader.list("gone", |reader| reader.varint("number"))? {
        live.remove(&number);
    }
    Ok(())
}

impl Ledger {
    /// Also returns what the log holds, oldest first.
    pub fn recover(log: Arc<dyn Log>) -> Result<(Self, Vec<Held>)> {
        let (mut live, mut first) = (BTreeMap::new(), 1);
        let damaged =
            |place: String, reason: &dyn std::fmt::Display| LogError::Damaged { place, reason: reason.to_string() };
        if let Some(mut checkpoint) = log.checkpoint()? {
            let (mut state, place) = (Vec::new(), || "the checkpoint".to_owned());
            checkpoint.state.read_to_end(&mut state).map_err(|error| damaged(place(), &error))?;
            apply(&state, &mut live).map_err(|error| damaged(place(), &error))?;
            first = checkpoint.replay_from;
        }
        log.replay(first, &mut |index, record| {
            apply(record, &mut live).map_err(|error| damaged(format!("record {index}"), &error))
        })?;
        let held: Vec<Held> = live.values().cloned().collect();
        let (live_bytes, appended) = (held.iter().map(|held| held.size_bytes as u64).sum(), log.progress().appended);
        Ok((Self { log: Some(log), live, live_bytes, appended, ..Self::default() }, held))
    }

    pub fn has_log(&self) -> bool {
        self.log.is_some()
    }

    pub fn committed(&self) -> Index {
        self.log.as_ref().map_or(0, |log| log.progress().committed)
    }

    /// Writes those that are to be logged as one record.
    pub fn add(&mut self, batch: &[Held]) -> Result<()> {
        let added: Vec<_> = batch.iter().filter(|held| held.is_logged).collect();
        let Some(log) = self.log.as_ref().filter(|_| !added.is_empty()) else { return Ok(()) };
        self.appended = log.append(Claim::Ordinary, &[&encode(&added, &[], &[])?])?;
        log.flush(Urgency::Now);
        self.live_bytes += added.iter().map(|held| held.size_bytes as u64).sum::<u64>();
        self.live.extend(added.into_iter().map(|held| (held.number, held.clone())));
        Ok(())
    }

    pub fn note_lent(&mut self, number: u64) {
        if let Some(held) = self.live.get_mut(&number) {
            held.deliveries = held.deliveries.saturating_add(1);
            self.lent.push(number);
        }
    }

    pub fn note_gone(&mut self, number: u64) {
        if let Some(held) = self.live.remove(&number) {
            self.live_bytes -= held.size_bytes as u64;
            self.gone.push(number);
        }
    }

    /// Writes what was noted.
    pub fn flush(&mut self) -> Result<()> {
        let Some(log) = self.log.as_ref().filter(|_| !(self.lent.is_empty() && self.gone.is_empty())) else {
            return Ok(());
        };
        self.appended = log.append(Claim::Reserved, &[&encode(&[], &self.lent, &self.gone)?])?;
        log.flush(Urgency::Now);
        self.lent.clear();
        self.gone.clear();
        Ok(())
    }

    /// `None` unless a checkpoint is worth taking.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let log = self.log.clone().filter(|_| self.lent.is_empty() && self.gone.is_empty())?;
        (log.progress().bytes_since_checkpoint > CHECKPOINT_BYTES.max(2 * self.live_bytes)).then(|| Snapshot {
            log,
            live: self.live.values().cloned().collect(),
            last: self.appended,
        })
    }
}

impl Snapshot {
    /// It may be written only after that.
    pub fn is_committed(&self) -> bool {
        self.log.progress().committed >= self.last
    }

    pub fn write(self) -> Result<()> {
        let (mut writer, state) = (self.log.begin_checkpoint()?, encode(&Vec::from_iter(&self.live), &[], &[])?);
        writer.write_all(&state).map_err(|source| LogError::Io { action: "write a checkpoint".into(), source })?;
        Ok(writer.finish(self.last + 1, &Retained::new())?)
    }
}
