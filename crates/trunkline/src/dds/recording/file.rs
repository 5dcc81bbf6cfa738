//! Reads an MCAP file as a stream, whole or cut short.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::path::Path;

use mcap::records::{Record, op};
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::sans_io::summary_reader::{SummaryReadEvent, SummaryReader, SummaryReaderOptions};
use mcap::{McapError, McapResult};

use super::channel::Stored;
use crate::dds::text;
use crate::failure::Failure;

/// Twice the largest sample. A chunk is held whole, so that its checksum is known before any of it is written.
const RECORD_BYTES_MAX: usize = 256 << 20;
const READ_BYTES_MAX: usize = 1 << 20;

#[derive(PartialEq)]
pub enum End {
    Whole,
    CutShort,
}

fn open(path: &Path) -> Result<BufReader<File>, Failure> {
    let file = File::open(path).map_err(|error| Failure::new(format!("cannot read {}: {error}", path.display())))?;
    if !file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Err(
            Failure::new(format!("{} is not a file", path.display())).hint("of a ROS 2 bag, name the .mcap file")
        );
    }
    Ok(BufReader::new(file))
}

/// Visits the records before the summary, those within chunks included.
pub fn scan(
    path: &Path,
    mut visit: impl FnMut(Record<'_>) -> Result<ControlFlow<()>, Failure>,
) -> Result<End, Failure> {
    let options =
        LinearReaderOptions::default().with_prevalidate_chunk_crcs(true).with_record_length_limit(RECORD_BYTES_MAX);
    let (mut file, mut reader, mut position) = (open(path)?, LinearReader::new_with_options(options), 0);
    let damaged = |error: McapError, position: usize| match error {
        McapError::BadMagic | McapError::UnexpectedEof => {
            Failure::new(format!("{} is not an MCAP file", path.display()))
                .hint("`ros2 bag convert` makes one of a bag in SQLite")
        }
        _ => Failure::new(text::escaped(&format!("{} cannot be read before byte {position}: {error}", path.display()))),
    };
    while let Some(event) = reader.next_event() {
        match event {
            Ok(LinearReadEvent::ReadRequest(wanted)) => {
                let count = file.read(reader.insert(wanted.min(READ_BYTES_MAX)));
                let count = count.map_err(|error| damaged(error.into(), position))?;
                reader.notify_read(count);
                position += count;
            }
            Ok(LinearReadEvent::Record { opcode: op::DATA_END, .. }) => break,
            Ok(LinearReadEvent::Record { opcode: opcode @ (op::SCHEMA | op::CHANNEL | op::MESSAGE), data }) => {
                if visit(mcap::parse_record(opcode, data).map_err(|error| damaged(error, position))?)?.is_break() {
                    break;
                }
            }
            Ok(LinearReadEvent::Record { .. }) => {}
            Err(McapError::UnexpectedEof) if position >= mcap::MAGIC.len() => return Ok(End::CutShort),
            // A writer that seeks back to fill in a chunk's length leaves this if it is killed.
            Err(McapError::RecordTooLarge { len: u64::MAX, .. } | McapError::ChunkTooLarge(u64::MAX)) => {
                return Ok(End::CutShort);
            }
            Err(error) => return Err(damaged(error, position)),
        }
    }
    Ok(End::Whole)
}

fn summary(mut file: BufReader<File>) -> McapResult<Option<mcap::Summary>> {
    let options = SummaryReaderOptions::default().with_record_length_limit(RECORD_BYTES_MAX);
    let mut reader = SummaryReader::new_with_options(options.with_file_size(file.get_ref().metadata()?.len()));
    while let Some(event) = reader.next_event() {
        match event? {
            SummaryReadEvent::ReadRequest(wanted) => {
                let count = file.read(reader.insert(wanted))?;
                reader.notify_read(count);
            }
            SummaryReadEvent::SeekRequest(to) => reader.notify_seeked(file.seek(to)?),
        }
    }
    Ok(reader.finish())
}

/// From the summary if there is one, or else from the whole file.
pub fn channels(path: &Path) -> Result<BTreeMap<u16, Stored>, Failure> {
    let with_schema = |name: &str, encoding: &str, data: &[u8]| Stored {
        schema_name: name.into(),
        schema_encoding: encoding.into(),
        schema: data.into(),
        ..Stored::default()
    };
    let mut channels = BTreeMap::new();
    for (id, channel) in summary(open(path)?).ok().flatten().map(|summary| summary.channels).unwrap_or_default() {
        let mcap::Channel { topic, message_encoding, metadata, schema, .. } = (*channel).clone();
        let schema = schema.map(|schema| with_schema(&schema.name, &schema.encoding, &schema.data));
        channels.insert(id, Stored { topic, message_encoding, metadata, ..schema.unwrap_or_default() });
    }
    if !channels.is_empty() {
        return Ok(channels);
    }
    let mut schemas = HashMap::new();
    let scanned = scan(path, |record| {
        match record {
            Record::Schema { header, data } => _ = schemas.insert(header.id, (header, data.into_owned())),
            Record::Channel(mcap::records::Channel { id, schema_id, topic, message_encoding, metadata }) => {
                let schema = schemas.get(&schema_id).map(|(one, data)| with_schema(&one.name, &one.encoding, data));
                channels.insert(id, Stored { topic, message_encoding, metadata, ..schema.unwrap_or_default() });
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    });
    // What precedes any damage can be replayed, and then it is met again.
    if channels.is_empty() { scanned.map(|_| channels) } else { Ok(channels) }
}
