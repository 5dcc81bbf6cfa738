//! Reads one topic, and shows a transaction's messages only when it has them all.

use std::task::Waker;

use rustc_hash::FxHashMap;
use trunkline_dds::qos::{History, ReaderQos, Reliability, ResourceLimits};
use trunkline_dds::{DataReader, Guid, Participant, Selection, service};
use trunkline_filter::Selector;
use trunkline_message::Address;

use crate::frame::PeerId;
use crate::limits::{HELD_BYTES_MAX, SUBSCRIBER_MESSAGES_MAX};
use crate::port::poll_once;
use crate::{Envelope, Result, names, selector};

/// Samples that are taken under one lock.
const BATCH_MAX: usize = 512;

pub struct Subscriber {
    reader: DataReader<Envelope>,
    address: Address,
    selector: Option<Selector>,
    /// Each writer's transaction so far, with its size.
    sets: FxHashMap<Guid, (Vec<Envelope>, usize)>,
}

impl Subscriber {
    pub fn new(participant: &Participant, address: &Address, selector: Option<&str>, no_local: bool) -> Result<Self> {
        let (selector, topic) = (selector::parse(selector)?, participant.create_topic(&names::topic_of(address)?)?);
        let qos = ReaderQos::default()
            .reliability(Reliability::Reliable)
            .history(History::KeepAll)
            .resource_limits(ResourceLimits { max_samples: Some(SUBSCRIBER_MESSAGES_MAX), ..Default::default() })
            .ignore_local(no_local);
        let reader = match &selector {
            None => participant.create_reader_with(&topic, qos)?,
            Some(selector) => participant
                .create_reader_with(&service::filtered(&topic, selector::FILTER_CLASS, selector.text())?, qos)?,
        };
        Ok(Self { reader, address: address.clone(), selector, sets: FxHashMap::default() })
    }

    pub fn reader(&self) -> &DataReader<Envelope> {
        &self.reader
    }

    /// Passes on a batch, and returns whether there may be more. If not, a `waker` is woken when there is.
    /// What comes from a peer that is not `is_heard` is dropped without a look.
    #[inline]
    pub fn take(
        &mut self,
        waker: Option<&Waker>,
        is_heard: impl Fn(PeerId) -> bool,
        mut sink: impl FnMut(Envelope),
    ) -> bool {
        let batch = Selection::all().max_samples(BATCH_MAX);
        let taken = match waker {
            Some(waker) => poll_once(waker, self.reader.recv_loaned_async(&batch)),
            None => Some(self.reader.take_loaned(&batch)),
        };
        let Some(Ok(loan)) = taken else { return false };
        for sample in loan.iter().filter(|one| one.info().valid_data() && is_heard(names::peer_of(one.info().writer))) {
            let (Ok(mut envelope), info) = (sample.decode(), sample.info()) else { continue };
            if envelope.source == 0 {
                // A plain DDS application need not make ids.
                let entity = info.writer.entity.0.iter().fold(0, |id, &byte| id << 8 | u64::from(byte));
                envelope.source = names::peer_of(info.writer).wrapping_add(entity);
                envelope.serial = info.sequence.0.cast_unsigned();
            }
            if envelope.set_size == 0 {
                sink(envelope);
                continue;
            }
            let begun = self.sets.remove(&info.writer).filter(|_| envelope.set_index > 0);
            let ((mut set, mut size_bytes), size) = (begun.unwrap_or_default(), envelope.set_size as usize);
            size_bytes += envelope.size_bytes();
            // One whose start was missed, as by a subscriber that came in the middle, is dropped whole.
            if set.len() != envelope.set_index as usize || size_bytes > HELD_BYTES_MAX {
                continue;
            }
            set.push(envelope);
            if set.len() < size {
                self.sets.insert(info.writer, (set, size_bytes));
                continue;
            }
            let selects = |one: &Envelope| {
                self.selector.as_ref().is_none_or(|selector| selector::matches(selector, one.clone(), &self.address, 0))
            };
            set.into_iter().filter(selects).for_each(&mut sink);
        }
        if !self.sets.is_empty() && loan.len() < BATCH_MAX {
            // What a dead writer left here is all taken by now, unless it has only just come.
            let writers = self.reader.matched_writers();
            let is_drained =
                || self.reader.read_loaned(&Selection::all().max_samples(1)).is_ok_and(|rest| rest.is_empty());
            self.sets.retain(|writer, _| writers.contains(writer) || !is_drained());
        }
        waker.is_some() || loan.len() == BATCH_MAX
    }
}
