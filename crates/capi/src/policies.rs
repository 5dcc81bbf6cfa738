//! The policies of entities that exist, and the defaults of those to come.

use trunkline_dds::qos::overlay::{Overlay, Policies};

use crate::failure::{Code, Failure, Outcome, call};
use crate::handles::{Entry, Handle, get};
use crate::objects::{Object, PUBLISHER, READER, SUBSCRIBER, TOPIC, WRITER, with_reader};
use crate::qos;

impl Entry {
    /// Whether an endpoint's group was made for it alone, and has no handle.
    pub fn has_own_group(&self) -> Outcome<bool> {
        Ok(get(self.parent)?.participant().is_ok())
    }

    fn has_no_default(&self, kind: i32) -> Failure {
        Code::IllegalOperation.because(format_args!("{} has no defaults for kind {kind}", self.object.description()))
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_qos(entity: Handle, qos: Handle) -> Code {
    call(|| {
        let entry = get(entity)?;
        let both = |mut group: Overlay, own: Overlay| {
            group.cover_with(&own);
            group
        };
        let stated = match &entry.object {
            Object::Participant(participant) => participant.qos().stated(),
            Object::Topic(topic, _) => topic.qos().stated(),
            Object::Publisher(publisher) => publisher.qos().stated(),
            Object::Subscriber(subscriber) => subscriber.qos().stated(),
            Object::Writer(writer, _) => both(writer.publisher().qos().stated(), writer.qos().stated()),
            Object::Reader(reader, _, subscriber) => both(subscriber.qos().stated(), reader.qos().stated()),
            _ => with_reader!(entry, reader => reader.qos().stated(), "an entity")?,
        };
        qos::replace(qos, stated)
    })
}

/// Changes an endpoint and its own group together, or neither.
macro_rules! set_both {
    ($entry:expr, $given:expr, $endpoint:expr, $group:expr) => {{
        let (before, has_own_group) = ($endpoint.qos(), $entry.has_own_group()?);
        $endpoint.set_qos($given.over(before.clone()))?;
        let group = $given.over($group.qos());
        if has_own_group && group != $group.qos() {
            $group.set_qos(group).inspect_err(|_| _ = $endpoint.set_qos(before))
        } else {
            Ok(())
        }
    }};
}

#[unsafe(no_mangle)]
extern "C" fn tl_set_qos(entity: Handle, qos: Handle) -> Code {
    call(|| {
        let (entry, given) = (get(entity)?, qos::policies(qos)?);
        Ok(match &entry.object {
            Object::Participant(participant) => participant.set_qos(given.over(participant.qos())),
            Object::Topic(topic, _) => topic.set_qos(given.over(topic.qos())),
            Object::Publisher(publisher) => publisher.set_qos(given.over(publisher.qos())),
            Object::Subscriber(subscriber) => subscriber.set_qos(given.over(subscriber.qos())),
            Object::Writer(writer, _) => set_both!(entry, given, writer, writer.publisher()),
            Object::Reader(reader, _, subscriber) => set_both!(entry, given, reader, subscriber),
            _ => return Err(entry.is_not("an entity whose policies can change")),
        }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_default_qos(parent: Handle, kind: i32, qos: Handle) -> Code {
    call(|| {
        let entry = get(parent)?;
        let stated = match (&entry.object, kind) {
            (Object::Participant(participant), TOPIC) => participant.default_topic_qos().stated(),
            (Object::Participant(participant), PUBLISHER) => participant.default_publisher_qos().stated(),
            (Object::Participant(participant), SUBSCRIBER) => participant.default_subscriber_qos().stated(),
            (Object::Publisher(publisher), WRITER) => publisher.default_writer_qos().unwrap_or_default().stated(),
            (Object::Subscriber(subscriber), READER) => subscriber.default_reader_qos().unwrap_or_default().stated(),
            _ => return Err(entry.has_no_default(kind)),
        };
        qos::replace(qos, stated)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_set_default_qos(parent: Handle, kind: i32, qos: Handle) -> Code {
    call(|| {
        let (entry, given) = (get(parent)?, qos::policies(qos)?);
        Ok(match (&entry.object, kind) {
            (Object::Participant(one), TOPIC) => one.set_default_topic_qos(given.over(one.default_topic_qos())),
            (Object::Participant(one), PUBLISHER) => {
                one.set_default_publisher_qos(given.over(one.default_publisher_qos()))
            }
            (Object::Participant(one), SUBSCRIBER) => {
                one.set_default_subscriber_qos(given.over(one.default_subscriber_qos()))
            }
            (Object::Publisher(one), WRITER) => {
                one.set_default_writer_qos(given.over(one.default_writer_qos().unwrap_or_default()))
            }
            (Object::Subscriber(one), READER) => {
                one.set_default_reader_qos(given.over(one.default_reader_qos().unwrap_or_default()))
            }
            _ => return Err(entry.has_no_default(kind)),
        }?)
    })
}
