//! The writers of `pub`: as few as suit all the topic's readers.

use std::time::{Duration, Instant};

use trunkline_dds::qos::{Ownership, Reliability, Target};
use trunkline_dds::{DataWriter, Dynamic, EndpointData, Entity, Role};

use super::domain::Domain;
use super::types::{Named, Types};
use super::{suiting, text};
use crate::failure::Failure;

/// How long the readers that know the writer wait for those that do not.
const STRAGGLER_WAIT: Duration = Duration::from_secs(5);
/// How long readers may take to acknowledge, unless `--timeout` is longer.
const DELIVERY_WAIT: Duration = Duration::from_secs(30);
/// A reader that wanted no more may leave before it acknowledges. One that is gone only after this was lost.
const FAREWELL_WAIT: Duration = Duration::from_secs(2);
/// A best-effort reader tells neither when it has checked a writer's type, nor when it has read the samples that
/// preceded a goodbye.
const BEST_EFFORT_WAIT: Duration = Duration::from_millis(200);

pub struct Outlet {
    pub writer: DataWriter<Dynamic>,
    readers: Vec<EndpointData>,
}

impl Outlet {
    /// A writer whose policies are settled, with the readers that it happens to suit. The others get a warning.
    pub fn of(domain: &Domain, writer: DataWriter<Dynamic>) -> Self {
        let mut readers = domain.endpoints_in_role(writer.topic().name(), Role::Reader);
        readers.retain(|reader| match domain.participant.mismatches(writer.guid(), reader.guid, Duration::MAX) {
            Ok(found) if !found.is_empty() => {
                let (reader, causes) = (text::endpoint(reader), text::mismatches(&found));
                text::notice(format_args!("warning: {reader} of {:?} does not match: {causes}", writer.topic().name()));
                false
            }
            judged => judged.is_ok(),
        });
        Self { writer, readers }
    }

    pub fn has_readers(&self) -> bool {
        !self.readers.is_empty()
    }

    fn reliable_readers_behind(&self) -> impl Iterator<Item = EndpointData> {
        let behind = self.writer.readers_behind();
        let reliable = self.readers.iter().filter(|reader| reader.qos.reliability == Reliability::Reliable);
        reliable.filter(move |reader| behind.contains(&reader.guid)).cloned()
    }
}

/// A writer of this type, that suits the first of `readers` and as many of the others as it can.
pub fn new_writer(
    domain: &Domain,
    topic: &str,
    named: &Named,
    readers: &[EndpointData],
    strength: Option<i32>,
) -> Result<DataWriter<Dynamic>, Failure> {
    let (group, qos) = suiting::writer_for(readers, &domain.options.partitions, domain.patience().max(DELIVERY_WAIT));
    let stated = domain.profile.stated(Target::Writer, topic);
    let (group, mut qos) = domain.profile.for_writer(topic, group, qos);
    if qos.ownership == Ownership::Exclusive {
        let rivals = domain.endpoints_in_role(topic, Role::Writer);
        let strongest = rivals.iter().map(|writer| writer.qos.ownership_strength.saturating_add(1)).max();
        qos.ownership_strength = strength.or(stated.ownership_strength).or(strongest).unwrap_or_default();
    }
    Ok(domain.participant.create_publisher_with(group)?.create_writer_with(&named.topic(domain, topic)?, qos)?)
}

/// Makes writers until each reader has one, or is known to match none.
///
/// Each further writer has a participant of its own, which ignores the readers that are served already.
pub fn open(
    domain: &Domain,
    types: &Types,
    mut unserved: Vec<EndpointData>,
    strength: Option<i32>,
) -> Result<Vec<Outlet>, Failure> {
    let (mut outlets, mut failures, mut further) = (Vec::<Outlet>::new(), Vec::new(), None);
    while let Some(first) = unserved.first().cloned() {
        if !outlets.is_empty() && further.is_none() {
            let new = further.insert(Domain::join(domain.options.clone(), domain.stop.clone())?);
            let mut served = outlets.iter().flat_map(|outlet| &outlet.readers);
            served.try_for_each(|reader| new.participant.ignore_subscription(reader.guid))?;
            new.settle()?;
        }
        let own = further.as_ref().unwrap_or(domain);
        let mut attempt = || {
            let writer = new_writer(own, &first.topic_name, &types.of_endpoint(own, &first)?, &unserved, strength)?;
            let judge = |reader: &EndpointData| own.participant.mismatches(writer.guid(), reader.guid, Duration::MAX);
            let mismatches = judge(&first)?;
            if !mismatches.is_empty() {
                let cause = format!("{} does not match: {}", text::endpoint(&first), text::mismatches(&mismatches));
                return Err(Failure::new(cause));
            }
            let is_served = |reader: &mut EndpointData| judge(reader).is_ok_and(|found| found.is_empty());
            Ok(Outlet { readers: unserved.extract_if(.., is_served).collect(), writer })
        };
        match attempt() {
            Ok(outlet) => {
                outlets.push(outlet);
                further = None;
            }
            Err(failure) => failures.push(failure),
        }
        unserved.retain(|reader| reader.guid != first.guid);
    }
    let fatal = if outlets.is_empty() { failures.pop() } else { None };
    failures.iter().for_each(|failure| text::notice(format_args!("warning: {}", failure.cause())));
    fatal.map_or(Ok(outlets), Err)
}

/// Waits until the readers know their writers, and so will get what is written.
pub fn wait_for_readers(domain: &Domain, outlets: &[Outlet]) -> Result<(), Failure> {
    let is_any_ready = || outlets.iter().any(|outlet| !outlet.writer.matched_readers().is_empty());
    let stragglers = || {
        let of_outlet = |outlet: &Outlet| {
            let (matched, mut readers) = (outlet.writer.matched_readers(), outlet.readers.clone());
            readers.retain(|one| !matched.contains(&one.guid) && domain.participant.endpoint(one.guid).is_some());
            readers
        };
        outlets.iter().flat_map(of_outlet).collect::<Vec<_>>()
    };
    domain.wait_until(domain.patience(), || is_any_ready() || stragglers().is_empty())?;
    if !is_any_ready() {
        return Err(Failure::new("no reader accepted the writer")
            .hint("a reader may have left, or may refuse the type: compare yours with `trunkline dds type`"));
    }
    domain.wait_until(STRAGGLER_WAIT, || stragglers().is_empty())?;
    for reader in stragglers() {
        text::notice(format_args!("warning: {} does not answer", text::endpoint(&reader)));
    }
    allow_for_best_effort(domain, outlets)
}

/// Waits until the readers have all that was written.
pub fn wait_for_delivery(domain: &Domain, outlets: &[Outlet]) -> Result<(), Failure> {
    let patience = domain.patience().max(DELIVERY_WAIT);
    let (started, mut behind, mut failed) = (Instant::now(), Vec::<EndpointData>::new(), Vec::new());
    let is_over = || {
        let is_waited_for = |outlet: &&Outlet| outlet.writer.wait_for_acknowledgments(Duration::ZERO).is_err();
        let is_over = outlets.iter().filter(is_waited_for).count() == 0;
        let is_lost = |reader: &EndpointData| {
            started.elapsed() > FAREWELL_WAIT && domain.participant.endpoint(reader.guid).is_none()
        };
        let before = std::mem::replace(&mut behind, outlets.iter().flat_map(Outlet::reliable_readers_behind).collect());
        failed.extend(before.into_iter().filter(|reader| !behind.contains(reader) && is_lost(reader)));
        is_over
    };
    domain.wait_until(patience, is_over)?;
    let names: Vec<_> = failed.iter().chain(&behind).map(text::endpoint).collect();
    if !names.is_empty() {
        return Err(Failure::new(format!("{} did not acknowledge", names.join(" and ")))
            .hint("it may have stopped, or may refuse the type; any other readers have the samples"));
    }
    allow_for_best_effort(domain, outlets)
}

fn allow_for_best_effort(domain: &Domain, outlets: &[Outlet]) -> Result<(), Failure> {
    let mut readers = outlets.iter().flat_map(|outlet| &outlet.readers);
    let are_all_reliable = readers.all(|reader| reader.qos.reliability == Reliability::Reliable);
    domain.wait_until(BEST_EFFORT_WAIT, || are_all_reliable).map(drop)
}
