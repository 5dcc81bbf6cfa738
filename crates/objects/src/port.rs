//! A cache's writers and readers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use trunkline_dds::qos::{AccessScope, Durability, GroupQos, History, Presentation, Reliability, TopicQos, WriterQos};
use trunkline_dds::{
    Action, DataReader, DataWriter, Dynamic, Entity, GuardCondition, Guid, INFINITE, Participant, Publisher, Result,
    Selection, Topic, WaitSet, WriteOptions, service,
};

use crate::replica::{Publication, Replica};
use crate::schema::Schema;
use crate::wire::{COMMITS_TOPIC, Commit, FORMAT, Sample, State};

pub(crate) struct Topics {
    participant: Participant,
    group: GroupQos,
    schema: Arc<Schema>,
    commits: Topic<Commit>,
    classes: Vec<Topic<Dynamic>>,
}

impl Topics {
    pub fn new(participant: Participant, group: GroupQos, schema: Arc<Schema>) -> Result<Self> {
        let qos = (TopicQos::default().reliability(Some(Reliability::Reliable)))
            .durability(Durability::TransientLocal)
            .history(History::KeepAll);
        let classes = schema.classes.iter().map(|class| {
            participant.create_dynamic_topic_with(
                &class.topic,
                class.sample_type.name(),
                &class.sample_type,
                qos.clone(),
            )
        });
        let classes = classes.collect::<Result<_>>()?;
        Ok(Self { commits: participant.create_topic_with(COMMITS_TOPIC, qos)?, classes, participant, group, schema })
    }
}

pub(crate) struct Outlet {
    pub publisher: Publisher,
    commits: DataWriter<Commit>,
    classes: Vec<DataWriter<Dynamic>>,
}

impl Outlet {
    pub fn new(topics: &Topics) -> Result<Self> {
        let presentation =
            Presentation { access_scope: AccessScope::Group, coherent_access: true, ordered_access: true };
        let publisher = topics.participant.create_publisher_with(topics.group.clone().presentation(presentation))?;
        // Readers that are there miss nothing, and a later one gets the last sample of each instance.
        let qos = (WriterQos::default().with_topic(&topics.commits.qos()).kept_for_later(Some(1)))
            .max_blocking_time(INFINITE)
            .autodispose_unregistered_instances(false);
        let classes = topics.classes.iter().map(|topic| publisher.create_writer_with(topic, qos.clone()));
        let classes: Vec<_> = classes.collect::<Result<_>>()?;
        classes.iter().for_each(|writer| service::set_patience(writer, true));
        Ok(Self { commits: publisher.create_writer_with(&topics.commits, qos)?, classes, publisher })
    }

    pub fn write(&self, publication: &Publication) -> Result<()> {
        let set = self.publisher.begin_coherent_changes()?;
        for (sample, payload) in &publication.samples {
            let actions = match sample.header.state {
                State::Live => &[Action::Write][..],
                State::Deleted => &[Action::Write, Action::Dispose],
                State::Released => &[Action::Write, Action::Dispose, Action::Unregister],
            };
            for &action in actions {
                self.classes[sample.value.class].write_payload(payload, WriteOptions::default().action(action))?;
            }
        }
        self.commits.write(&publication.commit)?;
        set.end();
        Ok(())
    }
}

/// The readers ask for no coherent access: DCPS drops the sets of which a history has only a part.
struct Readers {
    commits: DataReader<Commit>,
    classes: Vec<DataReader<Dynamic>>,
    news: WaitSet,
}

impl Readers {
    fn new(topics: &Topics, stop: &GuardCondition) -> Result<Self> {
        let (subscriber, news) = (topics.participant.create_subscriber_with(topics.group.clone())?, WaitSet::new());
        let classes: Vec<_> =
            topics.classes.iter().map(|topic| subscriber.create_reader(topic)).collect::<Result<_>>()?;
        let commits = subscriber.create_reader(&topics.commits)?;
        classes.iter().for_each(|reader| news.attach(&reader.read_condition(Selection::all())));
        news.attach(&commits.read_condition(Selection::all()));
        news.attach(stop);
        Ok(Self { commits, classes, news })
    }
}

pub(crate) struct Inlet {
    topics: Topics,
    readers: Readers,
    pub stop: GuardCondition,
    /// Our own writers, whose samples need no decoding.
    own: Vec<Guid>,
    /// Each publisher's writer of commits.
    writers: HashMap<u64, Guid>,
    has_warned_of_format: bool,
}

impl Inlet {
    pub fn new(topics: Topics, outlet: Option<&Outlet>) -> Result<Self> {
        let own = outlet.into_iter().flat_map(|outlet| &outlet.classes).map(Entity::guid).collect();
        let (stop, writers) = (GuardCondition::new(), HashMap::new());
        Ok(Self { readers: Readers::new(&topics, &stop)?, topics, stop, own, writers, has_warned_of_format: false })
    }

    pub fn news(&self) -> &WaitSet {
        &self.readers.news
    }

    /// Hands over what has arrived.
    pub fn feed(&mut self, replica: &mut Replica, now: Instant) -> Result<()> {
        // New readers never hear of the end of a writer that went before they were made.
        let gone: Vec<_> =
            self.writers.extract_if(|_, writer| self.topics.participant.endpoint(*writer).is_none()).collect();
        let (all, mut is_in_step) = (Selection::all().in_arrival_order(), true);
        for sample in self.readers.commits.take_where(&all)? {
            let (publisher, writer) = (sample.key().publisher, sample.info().writer);
            match sample.into_data() {
                Some(commit) if commit.format == FORMAT => {
                    self.writers.insert(publisher, writer);
                    is_in_step &= replica.add_commit(commit, now);
                }
                Some(Commit { format, .. }) if !std::mem::replace(&mut self.has_warned_of_format, true) => {
                    tracing::warn!(%writer, "a cache is left out: it has format {format}, and this one {FORMAT}");
                }
                Some(_) => {}
                None => replica.part_from(publisher, now),
            }
        }
        gone.into_iter().for_each(|(publisher, _)| replica.part_from(publisher, now));
        for (class, reader) in self.readers.classes.iter().enumerate() {
            let loan = reader.take_loaned(&all)?;
            for sample in loan.iter().filter(|one| one.info().valid_data() && !self.own.contains(&one.info().writer)) {
                match Sample::decode(&self.topics.schema, class, sample.payload()) {
                    Ok(sample) => replica.add_sample(sample),
                    Err(error) => tracing::warn!(topic = reader.topic_name(), %error, "an object cannot be read"),
                }
            }
        }
        replica.settle(now);
        if is_in_step { Ok(()) } else { self.start_over(replica) }
    }

    /// New readers get every publisher's history again.
    pub fn start_over(&mut self, replica: &mut Replica) -> Result<()> {
        self.readers = Readers::new(&self.topics, &self.stop)?;
        replica.start_over();
        Ok(())
    }
}
