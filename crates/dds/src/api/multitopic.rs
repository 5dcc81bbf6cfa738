//! Topics that are joined, filtered and projected by a query.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use parking_lot::Mutex;
use trunkline_types::{Codec, DdsType};

use super::topic::{Described, owned};
use super::{Sealed, TopicDescription};
use crate::join::{Join, Outcome};
use crate::qos::{History, ReaderQos, ResourceLimits, TopicQos, check_name};
use crate::shell::Handle;
use crate::status::StatusKind;
use crate::{
    Change, Data, DataReader, Dynamic, Entity, FilterError, INFINITE, Participant, Result, Selection, Subscriber, Topic,
};

/// The result of a query over other topics, such as `SELECT id, x, name FROM Position NATURAL JOIN Vehicle WHERE x > %0`.
///
/// Its readers are ordinary ones. Each reads the topics for itself, and keeps its results current.
pub struct MultiTopic<T> {
    definition: Arc<Definition>,
    data: PhantomData<fn() -> T>,
}

struct Definition {
    participant: Participant,
    name: String,
    expression: String,
    topics: Vec<Topic<Dynamic>>,
    /// The application's type, if it gave one.
    wanted: Option<Codec>,
    codec: Codec,
    /// The parameters, and the readers that use them.
    current: Mutex<(Vec<String>, Vec<Weak<Feed>>)>,
}

impl Participant {
    /// A multi-topic whose results have a Rust type. The participant must have each topic that `expression` names.
    pub fn create_multitopic<T: DdsType + 'static>(
        &self,
        name: &str,
        expression: &str,
        parameters: &[&str],
    ) -> Result<MultiTopic<T>> {
        self.multitopic_of(name, expression, parameters, Some(Codec::new(trunkline_types::type_of::<T>()?)?))
    }

    /// The same, with a type that is made of what is selected.
    pub fn create_dynamic_multitopic(
        &self,
        name: &str,
        expression: &str,
        parameters: &[&str],
    ) -> Result<MultiTopic<Dynamic>> {
        self.multitopic_of(name, expression, parameters, None)
    }

    /// The same, with results of a type from an IDL file.
    pub fn create_dynamic_multitopic_with(
        &self,
        name: &str,
        expression: &str,
        parameters: &[&str],
        ty: &trunkline_types::DynamicType,
    ) -> Result<MultiTopic<Dynamic>> {
        self.multitopic_of(name, expression, parameters, Some(Codec::new(ty.clone())?))
    }

    fn multitopic_of<T>(
        &self,
        name: &str,
        expression: &str,
        parameters: &[&str],
        wanted: Option<Codec>,
    ) -> Result<MultiTopic<T>> {
        check_name("topic", name)?;
        let (mut join, mut topics) = (Join::new(expression, owned(parameters), wanted.clone())?, Vec::new());
        for (number, located) in join.located_topics().to_vec().iter().enumerate() {
            let known = self.handle.with(|core, _| {
                let oldest =
                    core.topics.iter().filter(|(_, topic)| topic.name == located.text).min_by_key(|(id, _)| **id);
                oldest.map(|(_, topic)| (topic.type_name.clone(), topic.codec.clone(), topic.qos.clone()))
            });
            let cause = || format!("the participant has no topic {:?}; create it or find it first", located.text);
            let (type_name, codec, qos) = known.ok_or_else(|| FilterError::of_query(located.error(cause())))?;
            join.learn(number, codec.ty())?;
            topics.push(self.create_dynamic_topic_with(&located.text, &type_name, codec.ty(), qos)?);
        }
        let codec = join.codec().expect("every topic has its type").clone();
        let (participant, name, expression) = (self.clone(), name.into(), expression.into());
        let current = Mutex::new((owned(parameters), Vec::new()));
        let definition = Definition { participant, name, expression, topics, wanted, codec, current };
        Ok(MultiTopic { definition: Arc::new(definition), data: PhantomData })
    }
}

impl<T> Clone for MultiTopic<T> {
    fn clone(&self) -> Self {
        Self { definition: self.definition.clone(), data: PhantomData }
    }
}

impl<T> std::fmt::Debug for MultiTopic<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("MultiTopic").field(&self.definition.expression).finish()
    }
}

impl<T: Data> MultiTopic<T> {
    /// Its own name.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// The query.
    pub fn expression(&self) -> &str {
        &self.definition.expression
    }

    /// The type of its results.
    pub fn codec(&self) -> &Codec {
        &self.definition.codec
    }

    /// The values of `%0`, `%1` and so on.
    pub fn parameters(&self) -> Vec<String> {
        self.definition.current.lock().0.clone()
    }

    /// Changes them. Its readers get the results that now pass, and the disposal of those that no longer do.
    pub fn set_parameters(&self, parameters: &[&str]) -> Result<()> {
        let mut current = self.definition.current.lock();
        self.definition.join(owned(parameters))?;
        current.0 = owned(parameters);
        for feed in current.1.iter().filter_map(Weak::upgrade) {
            let mut join = feed.join.lock();
            let mut results = Results::default();
            join.set_parameters(owned(parameters), &mut |outcome| results.add(&outcome, SystemTime::now()))?;
            feed.give(results);
        }
        Ok(())
    }
}

impl Definition {
    fn join(&self, parameters: Vec<String>) -> Result<Join> {
        let mut join = Join::new(&self.expression, parameters, self.wanted.clone())?;
        self.topics.iter().enumerate().try_for_each(|(number, topic)| join.learn(number, topic.codec().ty()))?;
        Ok(join)
    }

    /// Of `qos`, what chooses writers and their samples applies to each topic, and the rest to the results.
    fn source_qos(topic: &TopicQos, qos: Option<&ReaderQos>) -> ReaderQos {
        (qos.cloned().unwrap_or_else(|| ReaderQos::default().with_topic(topic)))
            .history(History::KeepAll)
            .resource_limits(ResourceLimits::default())
            .time_based_filter(std::time::Duration::ZERO)
            .autopurge_disposed_delay(INFINITE)
            .autopurge_no_writers_delay(INFINITE)
    }
}

impl<T: Data> TopicDescription<T> for MultiTopic<T> {}

impl<T: Data> Described<T> for MultiTopic<T> {
    fn create_reader(&self, subscriber: &Subscriber, qos: Option<ReaderQos>) -> Result<DataReader<T>> {
        let definition = &self.definition;
        let qos = qos.or_else(|| subscriber.default_reader_qos());
        let first = &definition.topics[0];
        let own_qos = qos.clone().unwrap_or_else(|| ReaderQos::default().with_topic(&first.qos()));
        let handle = subscriber.handle.create(Some(first.handle()), |core| {
            core.create_joined_reader(subscriber.handle.id, definition.codec.clone(), own_qos)
        })?;
        // A subscriber of their own keeps the topics' samples from the application's listeners.
        let group =
            definition.participant.create_subscriber_with(subscriber.qos().autoenable_created_entities(true))?;
        let source_of = |topic: &Topic<Dynamic>| {
            group.create_reader_with(topic, Definition::source_qos(&topic.qos(), qos.as_ref()))
        };
        let sources = definition.topics.iter().map(source_of).collect::<Result<_>>()?;

        let mut current = definition.current.lock();
        let join = Mutex::new(definition.join(current.0.clone())?);
        let feed =
            Arc::new(Feed { sources, join, reader: Arc::downgrade(&handle), is_stalled: AtomicBool::new(false) });
        current.1.retain(|feed| feed.strong_count() > 0);
        current.1.push(Arc::downgrade(&feed));
        drop(current);

        let weak = Arc::downgrade(&feed);
        group.set_listener(StatusKind::DataOnReaders, move |_, _| weak.upgrade().iter().for_each(|feed| feed.run()))?;
        let reader = DataReader::of(handle, &definition.name, definition.codec.clone());
        _ = reader.lender.feed.set(feed);
        Ok(reader)
    }
}

/// What fills one reader of a multi-topic.
pub(super) struct Feed {
    pub sources: Vec<DataReader<Dynamic>>,
    join: Mutex<Join>,
    reader: Weak<Handle>,
    is_stalled: AtomicBool,
}

#[derive(Default)]
struct Results(Vec<(Change, Vec<u8>, SystemTime)>);

impl Results {
    fn add(&mut self, outcome: &Outcome<'_>, written: SystemTime) {
        let mut payload = Vec::new();
        match outcome.change {
            Change::Written => payload.extend_from_slice(outcome.payload),
            _ => outcome.codec.key_payload(outcome.key, outcome.codec.preferred_encoding(), &mut payload),
        }
        self.0.push((outcome.change, payload, written));
    }
}

impl Feed {
    /// Joins what has arrived. While the reader is full that waits, and so in the end do reliable writers.
    pub fn run(&self) {
        let mut join = self.join.lock();
        // Set first, so that a take which comes just after the look does not miss it.
        self.is_stalled.store(true, SeqCst);
        if !self.reader.upgrade().is_some_and(|reader| reader.with(|core, id| core.has_room_for_results(id))) {
            return;
        }
        self.is_stalled.store(false, SeqCst);
        let all = Selection::all().in_arrival_order();
        let loans: Vec<_> = self.sources.iter().map(|source| source.take_loaned(&all).ok()).collect();
        let mut samples = Vec::new();
        for (topic, loan) in loans.iter().enumerate() {
            // So that sorting leaves each topic's own order alone, even if the clock is set back.
            let mut latest = SystemTime::UNIX_EPOCH;
            for sample in loan.iter().flat_map(|loan| loan.iter()) {
                latest = latest.max(sample.info().reception_timestamp);
                samples.push((latest, topic, sample));
            }
        }
        samples.sort_by_key(|(received, ..)| *received);
        let mut results = Results::default();
        for (_, topic, sample) in samples {
            let (source, info) = (&self.sources[topic], sample.info());
            let emit = &mut |outcome: Outcome<'_>| results.add(&outcome, info.source_timestamp);
            if let Err(error) = join.apply((topic, source.lender.codec.ty()), info.change, sample.payload(), emit) {
                tracing::warn!(topic = source.topic_name(), %error, "a multi-topic left something out");
            }
        }
        self.give(results);
    }

    /// For when the application has taken samples.
    pub fn resume(&self) {
        if self.is_stalled.load(SeqCst) {
            self.run();
        }
    }

    /// All in one turn, so that the application never sees a part of them.
    fn give(&self, results: Results) {
        if let Some(reader) = self.reader.upgrade().filter(|_| !results.0.is_empty()) {
            reader.with(|core, id| {
                results
                    .0
                    .iter()
                    .for_each(|(change, payload, written)| core.give_result(id, *change, payload, *written));
            });
        }
    }
}
