//! Writes one topic.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::task::Waker;
use std::time::Duration;

use trunkline_dds::qos::{History, WriterQos};
use trunkline_dds::{DataWriter, Error, INFINITE, Participant, SequenceNumber, Topic, WriteOptions, service};
use trunkline_message::Address;

use crate::frame::PeerId;
use crate::port::poll_once;
use crate::{Envelope, Patience, Result, names, selector};

pub struct Publisher {
    participant: Participant,
    topic: Topic<Envelope>,
    outlet: Option<Arc<Outlet>>,
    lifespan: Duration,
    /// While a writer is new: the brokers that have yet to make a reader for it.
    awaited: Option<(Vec<PeerId>, Patience)>,
    last: SequenceNumber,
}

/// A writer, and how far its subscribers have come.
pub struct Outlet {
    writer: DataWriter<Envelope>,
    acknowledged: AtomicI64,
}

impl Outlet {
    /// Whether each subscriber that is not silent has the message of this number, which a broker says once it has
    /// synced it. If not, `waker` is woken when they may.
    #[inline]
    pub fn has_delivered(&self, number: u64, waker: &Waker) -> bool {
        let sequence = SequenceNumber(number.cast_signed());
        self.acknowledged.load(Relaxed) >= sequence.0
            || poll_once(waker, self.writer.acknowledged_through(sequence))
                .inspect(|through| _ = self.acknowledged.fetch_max(through.0, Relaxed))
                .is_some()
    }
}

impl Publisher {
    /// It has no writer before its first message, which sets the lifespan.
    pub fn new(participant: &Participant, address: &Address) -> Result<Self> {
        service::add_filter_class(participant, selector::FILTER_CLASS);
        let (topic, participant) = (participant.create_topic(&names::topic_of(address)?)?, participant.clone());
        Ok(Self { participant, topic, outlet: None, lifespan: INFINITE, awaited: None, last: SequenceNumber(0) })
    }

    /// Makes a writer at once, for subscribers to wait for.
    pub fn open(&mut self, lifespan: Duration) -> Result<()> {
        let qos = WriterQos::default().history(History::KeepAll).lifespan(lifespan);
        let writer = self.participant.create_writer_with(&self.topic, qos)?;
        (self.lifespan, self.last) = (lifespan, SequenceNumber(0));
        self.outlet = Some(Arc::new(Outlet { writer, acknowledged: AtomicI64::new(0) }));
        self.awaited = Some((Vec::new(), Patience::from_now()));
        Ok(())
    }

    /// The writer, and the number there, of its last message.
    #[inline]
    pub fn last(&self) -> Option<(&Arc<Outlet>, u64)> {
        Some((self.outlet.as_ref()?, self.last.0.cast_unsigned()))
    }

    /// Whether subscribers have all that it wrote. If not, `waker` is woken when they may.
    pub fn is_delivered(&self, waker: &Waker) -> bool {
        self.last().is_none_or(|(outlet, number)| outlet.has_delivered(number, waker))
    }

    /// Returns false if it has to be offered again: when `waker` is woken, and now and then in any case.
    #[inline]
    pub fn offer(&mut self, envelope: &Envelope, waker: &Waker) -> Result<bool> {
        let lifespan = match envelope.expires_ms.checked_sub(envelope.timestamp_ms) {
            Some(lifespan_ms @ 1..) if envelope.set_size == 0 => Duration::from_millis(lifespan_ms),
            _ => INFINITE,
        };
        if (self.outlet.is_none() || lifespan > self.lifespan) && !self.replace_writer(lifespan, waker)? {
            return Ok(false);
        }
        let Some(Outlet { writer, .. }) = self.outlet.as_deref() else { return Ok(false) };
        if let Some((brokers, patience)) = &mut self.awaited {
            // This wait never ends, and has `waker` woken by each match.
            poll_once(waker, writer.wait_for_readers_async(usize::MAX));
            let matched: Vec<_> = writer.matched_readers().into_iter().map(names::peer_of).collect();
            brokers.retain(|broker| !matched.contains(broker));
            // Another application's envelope type is seldom the very same, and is compared before its reader counts.
            if service::is_awaiting_type(writer) || patience.lasts_for_peers(&self.participant, brokers) {
                return Ok(false);
            }
            self.awaited = None;
        }
        let written = match writer.write_with(envelope, WriteOptions::default().without_waiting()) {
            Err(Error::WouldBlock) => poll_once(waker, writer.write_with_async(envelope, WriteOptions::default())),
            written => Some(written),
        };
        let Some(identity) = written.transpose()? else { return Ok(false) };
        self.last = identity.sequence;
        Ok(true)
    }

    /// A change of lifespan would reach readers apart from the samples, and could end one too soon. So a message that
    /// outlives the writer's lifespan gets a writer without any, once the earlier ones have arrived.
    #[cold]
    fn replace_writer(&mut self, lifespan: Duration, waker: &Waker) -> Result<bool> {
        if !self.is_delivered(waker) {
            return Ok(false);
        }
        self.open(if self.outlet.is_some() { INFINITE } else { lifespan })?;
        self.awaited = Some((names::discovered_brokers(&self.participant), Patience::from_now()));
        Ok(true)
    }
}
