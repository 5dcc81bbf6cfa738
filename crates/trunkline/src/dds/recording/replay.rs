//! `trunkline dds replay`.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use mcap::records::{MessageHeader, Record};
use trunkline_dds::qos::overlay::Overlay;
use trunkline_dds::qos::{GroupQos, History, LivelinessKind, ResourceLimits, Target, TopicQos, WriterQos};
use trunkline_dds::{Action, Change, DataWriter, Dynamic, Error, WaitSet, WriteOptions};

use super::channel::Origin;
use super::file::{self, End};
use super::{is_wanted, time};
use crate::dds::domain::{Domain, interrupted};
use crate::dds::outlet::{self, Outlet};
use crate::dds::text;
use crate::failure::Failure;
use crate::options;

/// How long a reliable reader may hold the replay up.
const BLOCKING_MAX: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// The MCAP file
    file: PathBuf,
    /// The topics' names, in which * and ? are wildcards [default: all]
    topics: Vec<String>,
    /// How many times faster than it was recorded, or max
    #[arg(long, default_value = "1", value_name = "FACTOR", value_parser = rate)]
    rate: f64,
    /// Begin only when the writers match this many readers in all; it waits 10s, or --timeout
    #[arg(long, default_value_t = 0, value_name = "COUNT")]
    readers: usize,
    /// Give samples their recorded source timestamps, in place of the present
    #[arg(long)]
    original_timestamps: bool,
    /// Stay this long after the last sample, for the late readers of durable topics
    #[arg(long, value_name = "DURATION", value_parser = options::duration)]
    linger: Option<Duration>,
}

fn rate(text: &str) -> Result<f64, String> {
    let factor = if text.trim().eq_ignore_ascii_case("max") { Some(f64::INFINITY) } else { text.trim().parse().ok() };
    factor.filter(|factor| *factor > 0.0).ok_or_else(|| "write a number above 0, or max".to_owned())
}

pub fn run(domain: &Domain, args: &Args) -> Result<(), Failure> {
    let mut player = Player::new(domain, args)?;
    domain.settle()?;
    let matches = || player.writers.iter().map(|(writer, _)| writer.matched_readers().len()).sum::<usize>();
    if !domain.wait_until(domain.patience(), || matches() >= args.readers)? {
        let cause = format!("{} of {} readers matched within {:?}", matches(), args.readers, domain.patience());
        return Err(Failure::new(cause + ", so nothing was written").hint("`trunkline dds ls` lists the readers"));
    }
    let outlets: Vec<_> = player.writers.iter().map(|(writer, _)| Outlet::of(domain, writer.clone())).collect();
    if outlets.iter().any(Outlet::has_readers) {
        outlet::wait_for_readers(domain, &outlets)?;
    }
    let played = file::scan(&args.file, |record| {
        if let Record::Message { header, data } = record {
            player.play(&header, &data)?;
        }
        Ok(ControlFlow::Continue(()))
    });
    let delivered = outlet::wait_for_delivery(domain, &outlets);
    if played? == End::CutShort {
        text::notice(format_args!("warning: {} was cut short; all that it holds is replayed", args.file.display()));
    }
    text::notice(format_args!("replayed {} samples", player.samples));
    delivered?;
    player.pause_until(Instant::now(), args.linger.unwrap_or_default())?;
    match player.unfit {
        0 => Ok(()),
        count => Err(Failure::new(format!("{count} samples do not fit their schemas, and were left out"))),
    }
}

/// What tells a writer from the others: its topic, its type's name and definition, and its policies.
type Kind = (String, String, String, Overlay);

struct Player<'a> {
    domain: &'a Domain,
    args: &'a Args,
    writers: Vec<(DataWriter<Dynamic>, Kind)>,
    /// A writer's place, and what the channel's messages do.
    channels: HashMap<u16, (usize, Change)>,
    interruption: WaitSet,
    /// How often the writers whose liveliness is manual must show it.
    assertion_period: Duration,
    /// When the first message was written, and when it was recorded.
    start: Option<(Instant, u64)>,
    samples: u64,
    unfit: u64,
}

impl<'a> Player<'a> {
    fn new(domain: &'a Domain, args: &'a Args) -> Result<Self, Failure> {
        let (writers, channels, interruption, start, samples, unfit) = Default::default();
        let assertion_period = Duration::MAX;
        let mut player =
            Self { domain, args, writers, channels, interruption, assertion_period, start, samples, unfit };
        player.interruption.attach(&domain.stop);
        let (stored, mut topics) = (file::channels(&args.file)?, Vec::new());
        for (id, channel) in &stored {
            let topic = channel.dds_topic();
            if is_wanted(&args.topics, &topic) || is_wanted(&args.topics, &channel.topic) {
                let origin = channel.origin().map_err(Failure::new);
                match origin.and_then(|origin| Ok((player.writer_for(&topic, &origin)?, origin.change))) {
                    Ok(route) => _ = player.channels.insert(*id, route),
                    Err(failure) => {
                        let cause = failure.cause().lines().next().unwrap_or_default();
                        text::notice(format_args!("warning: {:?} is left out: {cause}", channel.topic));
                    }
                }
            }
            topics.push(format!("{topic:?}"));
        }
        if player.channels.is_empty() && !(stored.is_empty() && args.topics.is_empty()) {
            topics.sort();
            topics.dedup();
            let failure = Failure::new(format!("{} has nothing that can be replayed as asked", args.file.display()));
            return Err(failure.hint(text::escaped(&format!("its topics are: {}", topics.join(", ")))));
        }
        Ok(player)
    }

    fn writer_for(&mut self, topic: &str, origin: &Origin) -> Result<usize, Failure> {
        // Only an owner's samples were recorded. Were a stronger writer there all along, it would hide the later ones.
        let policies = Overlay { ownership_strength: None, ..origin.policies.clone() };
        let kind = (topic.to_owned(), origin.named.name.clone(), trunkline_idl::to_idl(&origin.named.ty), policies);
        if let Some(index) = self.writers.iter().position(|(_, other)| *other == kind) {
            let (writer, mut qos) = (&self.writers[index].0, self.writers[index].0.qos());
            let stated = self.domain.profile.stated(Target::Writer, topic).ownership_strength;
            qos.ownership_strength =
                stated.or(origin.policies.ownership_strength.max(Some(qos.ownership_strength))).unwrap_or(0);
            writer.set_qos(qos)?;
            return Ok(index);
        }
        let (mut group, mut qos) =
            (origin.policies.over(GroupQos::default()), origin.policies.over(WriterQos::default()));
        if !self.domain.options.partitions.is_empty() {
            group.partitions.clone_from(&self.domain.options.partitions);
        }
        // The readers that are there must miss nothing, whatever the rate. Late ones get what the history would give.
        if let History::KeepLast(depth) = std::mem::replace(&mut qos.history, History::KeepAll) {
            qos.kept_for_later = Some(depth);
        }
        // Disposals are in the recording.
        let qos = qos.autodispose_unregistered_instances(false).max_blocking_time(BLOCKING_MAX);
        let (group, qos) = self.domain.profile.for_writer(topic, group, qos.resource_limits(ResourceLimits::default()));
        if qos.liveliness.kind != LivelinessKind::Automatic {
            self.assertion_period = self.assertion_period.min(qos.liveliness.lease / 3);
        }
        let topic = origin.named.topic(self.domain, topic)?;
        if let Some(data) = origin.policies.topic_data.clone().filter(|_| topic.qos().topic_data.is_empty()) {
            topic.set_qos(TopicQos::topic_data(topic.qos(), data))?;
        }
        let writer = self.domain.participant.create_publisher_with(group)?.create_writer_with(&topic, qos)?;
        self.writers.push((writer, kind));
        Ok(self.writers.len() - 1)
    }

    fn pause_until(&self, start: Instant, offset: Duration) -> Result<(), Failure> {
        while !self.domain.stop.is_triggered() {
            let Some(left) = offset.checked_sub(start.elapsed()).filter(|left| !left.is_zero()) else { return Ok(()) };
            if self.assertion_period < Duration::MAX {
                self.writers.iter().for_each(|(writer, _)| writer.assert_liveliness());
            }
            _ = self.interruption.wait(left.min(self.assertion_period));
        }
        Err(interrupted())
    }

    fn play(&mut self, header: &MessageHeader, payload: &[u8]) -> Result<(), Failure> {
        let Some(&(index, change)) = self.channels.get(&header.channel_id) else { return Ok(()) };
        let (started, first) = *self.start.get_or_insert((Instant::now(), header.log_time));
        let seconds = Duration::from_nanos(header.log_time.saturating_sub(first)).as_secs_f64() / self.args.rate;
        self.pause_until(started, Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))?;

        let (writer, (topic, ..)) = &self.writers[index];
        let options = WriteOptions::default();
        let options =
            if self.args.original_timestamps { options.timestamp(time(header.publish_time)) } else { options };
        let written = match change {
            Change::Written => writer.write_payload(payload, options).map(|_| self.samples += 1),
            Change::Disposed => writer.write_payload(payload, options.action(Action::Dispose)).map(drop),
            // It was the last of the topic's writers to leave the instance, so all of them do.
            Change::NoWriters => self.writers.iter().filter(|(_, kind)| kind.0 == *topic).try_for_each(|(one, _)| {
                match one.write_payload(payload, options.action(Action::Unregister)) {
                    Err(Error::PreconditionNotMet(_) | Error::BadParameter(_) | Error::Decode(_)) => Ok(()),
                    other => other.map(drop),
                }
            }),
        };
        match written {
            Err(Error::Decode(error)) => {
                if self.unfit == 0 {
                    text::notice(format_args!("warning: a sample of {topic:?} does not fit its schema: {error}"));
                }
                self.unfit += 1;
                Ok(())
            }
            Err(Error::Timeout) => Err(Failure::new(format!("a reader of {topic:?} has stopped taking samples"))),
            other => Ok(other?),
        }
    }
}
