//! The writer and the reader that carry a peer's frames.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use trunkline_dds::qos::{History, ReaderQos, Reliability, WriterQos};
use trunkline_dds::status::StatusKind;
use trunkline_dds::{DataReader, DataWriter, Entity, Error, Participant, Selection, StatusStream, WriteOptions};

use crate::frame::{EVERYONE, Frame};
use crate::machine::Exchange;
use crate::{Result, names};

/// Frames that are handled before other work gets its turn.
const BATCH_MAX: usize = 256;

pub struct Port {
    writer: DataWriter<Frame>,
    reader: DataReader<Frame>,
    matches: StatusStream,
    /// It found no room in the writer.
    unwritten: Option<Arc<Frame>>,
}

/// The future's value if it is ready. If not, `waker` is woken when it may be.
pub(crate) fn poll_once<T>(waker: &Waker, future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(waker)) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

impl Port {
    pub fn open(participant: &Participant, is_broker: bool) -> Result<Self> {
        let topic = participant.create_topic::<Frame>(names::EXCHANGE)?;
        let id = names::peer_of(participant.guid()).to_string();
        // Writers apply it, so that a frame travels to its receiver alone.
        let own = topic.filtered("own", &format!("receiver = {EVERYONE} OR receiver = %0"), &[&id])?;
        let requested = ReaderQos::default()
            .reliability(Reliability::Reliable)
            .history(History::KeepAll)
            .ignore_local(true)
            .user_data(if is_broker { names::BROKER_MARK.into() } else { Vec::new() });
        let reader = participant.create_reader_with(&own, requested)?;
        let writer = participant.create_writer_with(&topic, WriterQos::default().history(History::KeepAll))?;
        Ok(Self { matches: writer.statuses(StatusKind::PublicationMatched), writer, reader, unwritten: None })
    }

    pub fn receive(&self, waker: &Waker) -> Vec<Frame> {
        let batch = Selection::all().max_samples(BATCH_MAX);
        let Some(Ok(loan)) = poll_once(waker, self.reader.recv_loaned_async(&batch)) else { return Vec::new() };
        waker.wake_by_ref();
        loan.iter().filter(|one| one.info().valid_data()).filter_map(|one| one.decode().ok()).collect()
    }

    /// Has a new reader greeted at once.
    pub fn follow_matches(&self, exchange: &mut Exchange, waker: &Waker) {
        while poll_once(waker, self.matches.recv_async()).is_some() {
            exchange.beat_now();
        }
    }

    /// Writes frames while there is room, and returns whether it has written them all.
    pub fn transmit(&mut self, waker: &Waker, mut next: impl FnMut() -> Option<Arc<Frame>>) -> bool {
        let mut has_written = false;
        while let Some(frame) = self.unwritten.take().or_else(&mut next) {
            match poll_once(waker, self.writer.write_with_async(&frame, WriteOptions::default())) {
                Some(Ok(_)) => has_written = true,
                None | Some(Err(Error::WouldBlock)) => {
                    self.unwritten = Some(frame);
                    return false;
                }
                Some(Err(error)) => tracing::error!(%error, "a frame for another peer cannot be written"),
            }
        }
        if has_written {
            self.writer.flush();
        }
        true
    }
}
