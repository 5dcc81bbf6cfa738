//! A reader.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::Stream;
use parking_lot::Mutex;
use trunkline_types::Codec;

use super::multitopic::Feed;
use super::topic::owned;
use super::writer::{key_of, value_of};
use crate::core::{Core, Lent};
use crate::plain::Frame;
use crate::qos::ReaderQos;
use crate::shell::{Handle, block_on};
use crate::status::StatusKind;
use crate::{
    Data, Dynamic, Entity, EntityId, Guid, InstanceHandle, Loan, QueryCondition, ReadCondition, Result, Sample,
    Selection,
};

/// Receives the samples of one topic, and holds them until they are taken.
pub struct DataReader<T> {
    handle: Arc<Handle>,
    pub(super) lender: Arc<Lender>,
    data: PhantomData<fn() -> T>,
}

pub(super) struct Lender {
    topic_name: String,
    pub codec: Codec,
    /// The last loan's buffers, which the next hands back to the cache.
    pub returned: Mutex<Vec<Lent>>,
    /// Where a multi-topic's reader gets its samples.
    pub feed: OnceLock<Arc<Feed>>,
    /// For each encoding, once a sample is viewed in place.
    pub frames: OnceLock<Vec<Frame>>,
}

entity!(DataReader<T>);

impl<T> Clone for DataReader<T> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), lender: self.lender.clone(), data: PhantomData }
    }
}

impl<T: Data> DataReader<T> {
    pub(super) fn of(handle: Arc<Handle>, topic_name: &str, codec: Codec) -> Self {
        let lender = Arc::new(Lender {
            topic_name: topic_name.into(),
            codec,
            returned: Mutex::default(),
            feed: OnceLock::new(),
            frames: OnceLock::new(),
        });
        Self { handle, lender, data: PhantomData }
    }

    /// Removes and returns every sample.
    pub fn take(&self) -> Result<Vec<Sample<T>>> {
        self.take_where(&Selection::all())
    }

    /// Returns every sample, and keeps it marked as read.
    pub fn read(&self) -> Result<Vec<Sample<T>>> {
        self.read_where(&Selection::all())
    }

    /// Takes these samples.
    pub fn take_where(&self, selection: &Selection) -> Result<Vec<Sample<T>>> {
        Ok(self.take_loaned(selection)?.samples().collect())
    }

    /// Reads these samples.
    pub fn read_where(&self, selection: &Selection) -> Result<Vec<Sample<T>>> {
        Ok(self.read_loaned(selection)?.samples().collect())
    }

    /// Takes these samples as they are, in the reader's own buffers. Nothing is allocated.
    pub fn take_loaned(&self, selection: &Selection) -> Result<Loan<'_, T>> {
        self.handle.shared.poll_transports();
        self.handle.with(|core, id| self.lend(core, id, selection, true))
    }

    /// Reads these samples into the reader's own buffers.
    pub fn read_loaned(&self, selection: &Selection) -> Result<Loan<'_, T>> {
        self.handle.shared.poll_transports();
        self.handle.with(|core, id| self.lend(core, id, selection, false))
    }

    fn lend(&self, core: &mut Core, id: EntityId, selection: &Selection, is_take: bool) -> Result<Loan<'_, T>> {
        let mut loan = Loan::new(self);
        core.select(id, selection, is_take, &mut loan.lent).map(|()| loan)
    }

    /// Waits until there are such samples, and takes them on loan.
    pub fn recv_loaned(&self, selection: &Selection, timeout: Duration) -> Result<Loan<'_, T>> {
        block_on(timeout, self.recv_loaned_async(selection))?
    }

    /// The same, asynchronously. If the future is dropped, nothing is taken.
    pub async fn recv_loaned_async(&self, selection: &Selection) -> Result<Loan<'_, T>> {
        self.handle.until(|core, id| self.lend_any(core, id, selection)).await
    }

    fn lend_any(&self, core: &mut Core, id: EntityId, selection: &Selection) -> Option<Result<Loan<'_, T>>> {
        Some(self.lend(core, id, selection, true)).filter(|loan| !loan.as_ref().is_ok_and(Loan::is_empty))
    }

    /// Takes the oldest sample, if there is one.
    pub fn try_recv(&self) -> Result<Option<Sample<T>>> {
        self.take_loaned(&Selection::all().max_samples(1))?.iter().next().map(|one| one.to_sample()).transpose()
    }

    /// Waits for a sample, and takes the oldest.
    pub fn recv(&self, timeout: Duration) -> Result<Sample<T>> {
        block_on(timeout, self.recv_async())?
    }

    /// The same, asynchronously. If the future is dropped, nothing is taken.
    pub async fn recv_async(&self) -> Result<Sample<T>> {
        std::future::poll_fn(|context| self.poll_recv(context)).await
    }

    fn poll_recv(&self, context: &mut Context<'_>) -> Poll<Result<Sample<T>>> {
        let oldest = Selection::all().max_samples(1);
        let loan = self.handle.poll(context.waker(), |core, id| self.lend_any(core, id, &oldest));
        loan.map(|loan| loan?.at(0).to_sample())
    }

    /// Takes samples one by one, as a stream that never ends.
    pub fn stream(&self) -> SampleStream<T> {
        SampleStream(self.clone())
    }

    /// Waits until there are such samples, and leaves them.
    pub fn wait_for(&self, selection: &Selection, timeout: Duration) -> Result<()> {
        block_on(timeout, self.wait_for_async(selection))
    }

    /// The same, asynchronously.
    pub async fn wait_for_async(&self, selection: &Selection) {
        self.handle.until(|core, id| core.has_samples(id, selection).then_some(())).await;
    }

    /// Makes `listener` the reader's listener for new samples, as [`Entity::set_listener`] does.
    /// It is given the reader, so it need not own it.
    pub fn on_data(&self, mut listener: impl FnMut(&Self) + Send + 'static) -> Result<()> {
        let (handle, lender) = (Arc::downgrade(&self.handle), self.lender.clone());
        self.set_listener(StatusKind::DataAvailable, move |_, _| {
            if let Some(handle) = handle.upgrade() {
                listener(&Self { handle, lender: lender.clone(), data: PhantomData });
            }
        })
    }

    /// A condition that holds while there are such samples.
    pub fn read_condition(&self, selection: Selection) -> ReadCondition {
        ReadCondition::new(self.handle.clone(), selection)
    }

    /// A condition that holds while there are such samples for which `query` holds, such as `speed > %0 ORDER BY speed`.
    pub fn query_condition(&self, selection: Selection, query: &str, parameters: &[&str]) -> Result<QueryCondition> {
        QueryCondition::new(self.read_condition(selection), self.lender.codec.clone(), query, owned(parameters))
    }

    /// The instance with this key, if the reader knows it.
    pub fn lookup(&self, key: &T) -> Result<Option<InstanceHandle>> {
        let key = key_of(&self.lender.codec, key)?;
        Ok(self.handle.with(|core, id| core.inbox.readers.get_mut(&id)?.cache.instances.handle_of_key(&key)))
    }

    /// A value with the instance's key, and defaults elsewhere.
    pub fn key_value(&self, instance: InstanceHandle) -> Result<T> {
        let key = self.handle.with(|core, id| core.inbox.readers[&id].cache.instances.key_of_handle(instance));
        value_of(&self.lender.codec, key)
    }

    /// The name of its topic.
    pub fn topic_name(&self) -> &str {
        &self.lender.topic_name
    }

    /// Its policies.
    pub fn qos(&self) -> ReaderQos {
        self.handle.with(|core, id| core.inbox.readers[&id].cache.qos.clone())
    }

    /// Changes those that are changeable. It matches anew.
    pub fn set_qos(&self, qos: ReaderQos) -> Result<()> {
        self.handle.with(|core, id| core.set_reader_qos(id, qos))
    }

    /// The readers behind that of a multi-topic, in the order of the query. It has none if it is any other's.
    fn joined(&self) -> &[DataReader<Dynamic>] {
        self.lender.feed.get().map_or(&[], |feed| &feed.sources)
    }

    /// The readers that the domain sees: itself, or those behind it.
    fn announced(&self) -> impl Iterator<Item = &Arc<Handle>> {
        let own = Some(&self.handle).filter(|_| self.joined().is_empty());
        own.into_iter().chain(self.joined().iter().map(|source| &source.handle))
    }

    /// The writers that it matches.
    pub fn matched_writers(&self) -> Vec<Guid> {
        let writers = |core: &mut Core, id| core.inbox.readers[&id].sources.keys().copied().collect::<Vec<_>>();
        self.announced().flat_map(|reader| reader.with(writers)).collect()
    }

    /// Waits until it matches at least so many writers; for a multi-topic, of each of its topics.
    pub fn wait_for_writers(&self, count: usize, timeout: Duration) -> Result<()> {
        block_on(timeout, self.wait_for_writers_async(count))
    }

    /// The same, asynchronously.
    pub async fn wait_for_writers_async(&self, count: usize) {
        for reader in self.announced().collect::<Vec<_>>() {
            reader.until(|core, id| (core.inbox.readers[&id].sources.len() >= count).then_some(())).await;
        }
    }

    /// Waits until it has what the durable writers that it has found had kept for it.
    pub fn wait_for_historical_data(&self, timeout: Duration) -> Result<()> {
        block_on(timeout, self.wait_for_historical_data_async())
    }

    /// The same, asynchronously.
    pub async fn wait_for_historical_data_async(&self) {
        for reader in self.announced().collect::<Vec<_>>() {
            reader.until(|core, id| core.has_history(id).then_some(())).await;
        }
        self.lender.feed.get().iter().for_each(|feed| feed.run());
    }

    status_methods! {
        subscription_matched_status: SubscriptionMatched -> Matched;
        requested_incompatible_qos_status: RequestedIncompatibleQos -> IncompatibleQos;
        requested_deadline_missed_status: RequestedDeadlineMissed -> DeadlineMissed;
        liveliness_changed_status: LivelinessChanged -> LivelinessChanged;
        sample_lost_status: SampleLost -> Count;
        sample_rejected_status: SampleRejected -> SampleRejected;
    }
}

/// A reader's samples as they arrive.
pub struct SampleStream<T>(DataReader<T>);

impl<T: Data> Stream for SampleStream<T> {
    type Item = Result<Sample<T>>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_recv(context).map(Some)
    }
}
