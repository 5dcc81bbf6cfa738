//! What Trunkline's other crates need beyond DCPS. Internal to Trunkline: no stability is promised.

use std::time::Instant;

pub use trunkline_rtps::{Audience, PayloadFilter};

use crate::api::Sealed;
pub use crate::api::raw_slots::{RawSlot, RawSlots};
pub use crate::content_filter::check_filter;
use crate::core::Filter;
pub use crate::core::FilterClass;
pub use crate::join::{Join, Outcome};
pub use crate::matching::{fits as name_fits, partitions_meet, policies_match};
pub use crate::shell::block_on;
use crate::transport::Fence;
use crate::{
    ContentFilteredTopic, Data, DataReader, DataWriter, Error, Guid, Participant, ParticipantBuilder, Result,
    SampleIdentity, Topic,
};

/// Makes a participant ignore the UDP of other hosts, and keep its multicast from them. It logs `advice` when it first
/// hears one.
pub fn confine(mut builder: ParticipantBuilder, advice: &'static str) -> ParticipantBuilder {
    builder.fence = Some(Fence::new(advice));
    builder
}

/// Lets the participant's writers apply filters of this class for the readers that they match from now on.
pub fn add_filter_class(participant: &Participant, class: FilterClass) {
    participant.handle.with(|core, _| {
        core.filter_classes.retain(|known| known.name != class.name);
        core.filter_classes.push(class);
    });
}

/// A view of a topic through a filter of this class.
pub fn filtered<T: Data>(topic: &Topic<T>, class: FilterClass, expression: &str) -> Result<ContentFilteredTopic<T>> {
    let invalid = || Error::BadParameter(format!("the {} filter is invalid", class.name));
    let compile = |_: &[String]| (class.compile)(topic.name(), expression).ok_or_else(invalid);
    topic.with_filter(class.name, Filter::of_class(class.name, class.name, expression, Vec::new(), compile)?)
}

/// A test for payloads of a type, in the language of content filters.
pub fn compile_filter(
    codec: &trunkline_types::Codec,
    expression: &str,
    parameters: &[String],
) -> Result<impl Fn(&[u8]) -> bool + Send + Sync + use<>> {
    let filter = crate::content_filter::ContentFilter::compile(codec, expression, parameters)?;
    Ok(move |payload: &[u8]| filter.passes(payload))
}

/// Limits a writer to these readers. Do so first before it is enabled; later calls change who they are.
pub fn set_audience<T: Data>(writer: &DataWriter<T>, audience: Audience) {
    writer.handle().with(|core, id| core.set_audience(id, audience));
}

/// Makes a writer send to these readers alone. Unlike an audience, they may be in any processes, and all hear of it.
pub fn limit_readers<T: Data>(writer: &DataWriter<T>, readers: Vec<Guid>) {
    writer.handle().with(|core, id| core.limit_readers(id, readers));
}

/// Makes an enabled writer wait for a silent reader as long as its lease lasts, unless another reader is ahead of it.
pub fn set_patience<T: Data>(writer: &DataWriter<T>, is_patient: bool) {
    writer.handle().with(|core, id| core.set_patience(id, is_patient));
}

/// Whether a reader's type is still being fetched. That reader misses what is written meanwhile.
pub fn is_awaiting_type<T: Data>(writer: &DataWriter<T>) -> bool {
    writer.handle().with(|core, id| core.is_awaiting_type(id))
}

/// Makes a reader acknowledge, from now on, only what [`acknowledge`] allows.
pub fn hold_acknowledgements<T: Data>(reader: &DataReader<T>) {
    reader.handle().with(|core, id| core.hold_acknowledgements(id));
}

/// How far such a reader has come with each writer that does not know it yet. A take that follows has all up to there.
pub fn unacknowledged<T: Data>(reader: &DataReader<T>) -> Vec<SampleIdentity> {
    reader.handle().with(|core, id| core.unacknowledged(id))
}

/// Acknowledges a writer's changes up to this one.
pub fn acknowledge<T: Data>(reader: &DataReader<T>, last: SampleIdentity) {
    reader.handle().with(|core, id| core.acknowledge(id, last));
}

/// When a datagram last came from the participant of another's entity.
pub fn last_heard(participant: &Participant, entity: Guid) -> Option<Instant> {
    participant.handle.with(|core, _| core.last_heard(entity))
}
