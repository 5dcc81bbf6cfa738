//! Making entities, and asking what they are.

use std::ffi::c_char;

use trunkline_dds::qos::{ReaderQos, WriterQos};
use trunkline_dds::{Dynamic, Entity, Topic};

use crate::arguments::{Array, CGuid, Out, Text};
use crate::failure::{Code, Outcome, call};
use crate::handles::{self, Entry, Handle, NONE, create, create_root, get};
use crate::objects::{Object, with_entity, with_reader};
use crate::qos;
use crate::values::{CType, Layout};

impl Entry {
    /// The topic that a topic is, or that a filtered one filters.
    fn related_topic(&self) -> Outcome<(&Topic<Dynamic>, &'static Layout)> {
        match &self.object {
            Object::Topic(topic, layout) => Ok((topic, layout)),
            Object::Filtered(filtered, layout) => Ok((filtered.related_topic(), layout)),
            _ => Err(self.is_not("a topic")),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_participant(domain: u32, qos: Handle, out: Out<'_, Handle>) -> Code {
    create_root(out, || Ok(Object::Participant(qos::settings(qos)?.builder(domain)?.build()?)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_topic(
    parent: Handle,
    ty: Option<&CType>,
    name: Text,
    qos: Handle,
    out: Out<'_, Handle>,
) -> Code {
    tl_create_topic_as(parent, ty, Text(std::ptr::null()), name, qos, out)
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_topic_as(
    parent: Handle,
    ty: Option<&CType>,
    type_name: Text,
    name: Text,
    qos: Handle,
    out: Out<'_, Handle>,
) -> Code {
    create(parent, NONE, out, |entry| {
        let (participant, layout) = (entry.participant()?, Layout::of(ty)?);
        let (ty, qos) = (layout.codec.ty(), qos::policies(qos)?.over(participant.default_topic_qos()));
        let type_name = type_name.optional("the type's name")?.unwrap_or(ty.name());
        Ok(Object::Topic(
            participant.create_dynamic_topic_with(name.get("the topic's name")?, type_name, ty, qos)?,
            layout,
        ))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_find_topic(parent: Handle, name: Text, timeout: i64, out: Out<'_, Handle>) -> Code {
    let find = || {
        let (entry, name) = (get(parent)?, name.get("the topic's name")?);
        let participant = entry.participant()?;
        let topic = entry.wait(timeout, participant.find_topic_async(name))??;
        let layout = Layout::of_found(topic.codec())?;
        handles::insert(Object::Topic(topic, layout), parent, NONE)
    };
    call(|| out.fill(NONE, find))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_filtered_topic(
    topic: Handle,
    name: Text,
    expression: Text,
    parameters: Array<Text>,
    count: usize,
    out: Out<'_, Handle>,
) -> Code {
    let filter = || {
        let (entry, parameters) = (get(topic)?, parameters.texts(count, "the parameters")?);
        let Object::Topic(related, layout) = &entry.object else { return Err(entry.is_not("a topic")) };
        let filtered = related.filtered(name.get("the name")?, expression.get("the expression")?, &parameters)?;
        handles::insert(Object::Filtered(filtered, layout), entry.parent, topic)
    };
    call(|| out.fill(NONE, filter))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_multi_topic(
    parent: Handle,
    ty: Option<&CType>,
    name: Text,
    query: Text,
    parameters: Array<Text>,
    count: usize,
    out: Out<'_, Handle>,
) -> Code {
    create(parent, NONE, out, |entry| {
        let (participant, parameters) = (entry.participant()?, parameters.texts(count, "the parameters")?);
        let (name, query) = (name.get("the name")?, query.get("the query")?);
        if ty.is_none() {
            let joined = participant.create_dynamic_multitopic(name, query, &parameters)?;
            return Layout::of_found(joined.codec()).map(|layout| Object::Multi(joined, layout));
        }
        let layout = Layout::of(ty)?;
        Ok(Object::Multi(
            participant.create_dynamic_multitopic_with(name, query, &parameters, layout.codec.ty())?,
            layout,
        ))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_set_parameters(filter: Handle, parameters: Array<Text>, count: usize) -> Code {
    call(|| {
        let (entry, parameters) = (get(filter)?, parameters.texts(count, "the parameters")?);
        match &entry.object {
            Object::Filtered(filtered, _) => Ok(filtered.set_parameters(&parameters)?),
            Object::Multi(joined, _) => Ok(joined.set_parameters(&parameters)?),
            Object::Query(query) => Ok(query.set_parameters(&parameters)?),
            _ => Err(entry.is_not("a filtered topic, a multi-topic or a query condition")),
        }
    })
}

fn publisher(entry: &Entry, qos: Handle) -> Outcome<trunkline_dds::Publisher> {
    let participant = entry.participant()?;
    Ok(participant.create_publisher_with(qos::policies(qos)?.over(participant.default_publisher_qos()))?)
}

fn subscriber(entry: &Entry, qos: Handle) -> Outcome<trunkline_dds::Subscriber> {
    let participant = entry.participant()?;
    Ok(participant.create_subscriber_with(qos::policies(qos)?.over(participant.default_subscriber_qos()))?)
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_publisher(participant: Handle, qos: Handle, out: Out<'_, Handle>) -> Code {
    create(participant, NONE, out, |entry| publisher(entry, qos).map(Object::Publisher))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_subscriber(participant: Handle, qos: Handle, out: Out<'_, Handle>) -> Code {
    create(participant, NONE, out, |entry| subscriber(entry, qos).map(Object::Subscriber))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_writer(parent: Handle, topic: Handle, qos: Handle, out: Out<'_, Handle>) -> Code {
    create(parent, topic, out, |entry| {
        let source = get(topic)?;
        let Object::Topic(topic, layout) = &source.object else { return Err(source.is_not("a topic")) };
        let publisher = match &entry.object {
            Object::Publisher(publisher) => publisher.clone(),
            Object::Participant(_) => publisher(entry, qos)?,
            _ => return Err(entry.is_not("a participant or a publisher")),
        };
        let defaults = publisher.default_writer_qos().unwrap_or_else(|| WriterQos::default().with_topic(&topic.qos()));
        Ok(Object::Writer(publisher.create_writer_with(topic, qos::policies(qos)?.over(defaults))?, layout))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_reader(parent: Handle, topic: Handle, qos: Handle, out: Out<'_, Handle>) -> Code {
    create(parent, topic, out, |entry| {
        let source = get(topic)?;
        let subscriber = match &entry.object {
            Object::Subscriber(subscriber) => subscriber.clone(),
            Object::Participant(_) => subscriber(entry, qos)?,
            _ => return Err(entry.is_not("a participant or a subscriber")),
        };
        if let Object::Multi(joined, layout) = &source.object {
            // Given no policies, it reads each topic with that topic's.
            let reader = match qos {
                NONE => subscriber.create_reader(joined)?,
                _ => {
                    let qos = qos::policies(qos)?.over(subscriber.default_reader_qos().unwrap_or_default());
                    subscriber.create_reader_with(joined, qos)?
                }
            };
            return Ok(Object::Reader(reader, layout, subscriber));
        }
        let (topic, layout) = source.related_topic()?;
        let defaults = subscriber.default_reader_qos().unwrap_or_else(|| ReaderQos::default().with_topic(&topic.qos()));
        let qos = qos::policies(qos)?.over(defaults);
        let reader = match &source.object {
            Object::Filtered(filtered, _) => subscriber.create_reader_with(filtered, qos)?,
            _ => subscriber.create_reader_with(topic, qos)?,
        };
        Ok(Object::Reader(reader, layout, subscriber))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_enable(entity: Handle) -> Code {
    call(|| {
        let entry = get(entity)?;
        match &entry.object {
            Object::Writer(writer, _) if entry.has_own_group()? => writer.publisher().enable()?,
            Object::Reader(_, _, subscriber) if entry.has_own_group()? => subscriber.enable()?,
            _ => {}
        }
        with_entity!(entry, entity => entity.enable()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_guid(entity: Handle, out: Out<'_, CGuid>) -> Code {
    call(|| {
        let entry = get(entity)?;
        out.fill(CGuid::default(), || with_entity!(entry, entity => entity.guid().into()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_topic(handle: Handle, out: Out<'_, Handle>) -> Code {
    let find =
        |entry: &Entry| if entry.topic == NONE { Err(entry.is_not("made from a topic")) } else { Ok(entry.topic) };
    call(|| out.fill(NONE, || find(&*get(handle)?)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_type(handle: Handle, out: Out<'_, *const CType>) -> Code {
    let find = |entry: &Entry| match &entry.object {
        Object::Writer(_, layout) | Object::Reader(_, layout, _) | Object::Multi(_, layout) => Ok(layout.description()),
        _ => Ok(entry.related_topic()?.1.description()),
    };
    call(|| out.fill(std::ptr::null(), || find(&*get(handle)?)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_topic_name(handle: Handle, out: Out<'_, *mut c_char>) -> Code {
    let find = |entry: &Entry| match &entry.object {
        Object::Topic(topic, _) => Ok(topic.name().to_owned()),
        Object::Filtered(filtered, _) => Ok(filtered.name().to_owned()),
        Object::Multi(joined, _) => Ok(joined.name().to_owned()),
        Object::Writer(writer, _) => Ok(writer.topic().name().to_owned()),
        _ => with_reader!(entry, reader => reader.topic_name().to_owned(), "a topic, a writer or a reader"),
    };
    call(|| out.give(|| find(&*get(handle)?)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_assert_liveliness(entity: Handle) -> Code {
    call(|| {
        let entry = get(entity)?;
        match &entry.object {
            Object::Participant(participant) => participant.assert_liveliness(),
            Object::Writer(writer, _) => writer.assert_liveliness(),
            _ => return Err(entry.is_not("a participant or a writer")),
        }
        Ok(())
    })
}
