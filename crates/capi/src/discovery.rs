//! What a participant knows of the others.

use std::ffi::{CString, c_char};

use trunkline_dds::qos::overlay::{Overlay, Policies};
use trunkline_dds::{EndpointData, EntityId, Guid, ParticipantData, Role, TopicData};

use crate::arguments::{self, CGuid, Out, Room, Text};
use crate::failure::{Code, bad, c_string, call};
use crate::handles::{Entry, Handle, NONE, create, create_root, get};
use crate::listeners::Context;
use crate::objects::{self, Object, with_reader};
use crate::qos;

/// `tl_discovered`, and then what it points to.
#[repr(C)]
pub struct Discovered {
    guid: CGuid,
    participant: CGuid,
    name: *const c_char,
    type_name: *const c_char,
    user_data: *const u8,
    user_data_size: usize,
    owned: (CString, CString, Vec<u8>),
}

impl Discovered {
    fn new(guid: Guid, participant: Guid, name: String, type_name: String, user_data: Vec<u8>) -> Self {
        let owned = (c_string(name), c_string(type_name), user_data);
        Self {
            guid: guid.into(),
            participant: participant.into(),
            name: owned.0.as_ptr(),
            type_name: owned.1.as_ptr(),
            user_data: owned.2.as_ptr(),
            user_data_size: owned.2.len(),
            owned,
        }
    }
}

impl From<ParticipantData> for Discovered {
    fn from(data: ParticipantData) -> Self {
        Self::new(data.guid, data.guid, data.name.unwrap_or_default(), String::new(), data.user_data)
    }
}

impl From<TopicData> for Discovered {
    fn from(data: TopicData) -> Self {
        Self::new(Guid::default(), Guid::default(), data.name, data.type_name, data.qos.topic_data)
    }
}

impl From<EndpointData> for Discovered {
    fn from(data: EndpointData) -> Self {
        Self::new(data.guid, data.participant(), data.topic_name, data.type_name, data.qos.user_data)
    }
}

type Judge = extern "C" fn(i32, &Discovered, Context) -> bool;

#[unsafe(no_mangle)]
extern "C" fn tl_create_guarded_participant(
    domain: u32,
    qos: Handle,
    admits: Option<Judge>,
    context: Context,
    out: Out<'_, Handle>,
) -> Code {
    create_root(out, || {
        let admits = admits.ok_or_else(|| arguments::null("the function that admits"))?;
        let builder = (qos::settings(qos)?.builder(domain)?)
            .admit_participants(move |other| admits(objects::PARTICIPANT, &other.clone().into(), context))
            .admit_endpoints(move |other| {
                let kind = if other.role == Role::Writer { objects::WRITER } else { objects::READER };
                admits(kind, &other.clone().into(), context)
            });
        Ok(Object::Participant(builder.build()?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_builtin_reader(participant: Handle, kind: i32, out: Out<'_, Handle>) -> Code {
    create(participant, NONE, out, |entry| {
        let participant = entry.participant()?;
        Ok(match kind {
            objects::PARTICIPANT => Object::ParticipantsReader(participant.create_participants_reader()?),
            objects::TOPIC => Object::TopicsReader(participant.create_topics_reader()?),
            objects::WRITER => Object::EndpointsReader(participant.create_publications_reader()?),
            objects::READER => Object::EndpointsReader(participant.create_subscriptions_reader()?),
            _ => return Err(bad(format_args!("{kind} is not TL_PARTICIPANT, TL_TOPIC, TL_WRITER or TL_READER"))),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_discovered_qos(participant: Handle, guid: Option<&CGuid>, qos: Handle) -> Code {
    call(|| {
        let (entry, guid) = (get(participant)?, arguments::guid(guid)?);
        let participant = entry.participant()?;
        let stated = participant.endpoint(guid).map(|endpoint| endpoint.qos.stated()).or_else(|| {
            let other = participant.discovered_participants().into_iter().find(|other| other.guid == guid)?;
            Some(Overlay { user_data: Some(other.user_data), ..Overlay::default() })
        });
        qos::replace(qos, stated.ok_or_else(|| Code::NoData.because(format_args!("{guid} is not in the domain")))?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_matched(endpoint: Handle, room: Room<CGuid>, capacity: usize, count: Out<'_, usize>) -> Code {
    let list = |entry: &Entry| {
        let guids = match &entry.object {
            Object::Writer(writer, _) => writer.matched_readers(),
            _ => with_reader!(entry, reader => reader.matched_writers(), "a writer or a reader")?,
        };
        room.copy(capacity, &guids.into_iter().map(CGuid::from).collect::<Vec<_>>())
    };
    call(|| count.fill(0, || list(&*get(endpoint)?)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_wait_for_matches(endpoint: Handle, count: usize, timeout: i64) -> Code {
    call(|| {
        let entry = get(endpoint)?;
        match &entry.object {
            Object::Writer(writer, _) => entry.wait(timeout, writer.wait_for_readers_async(count)),
            Object::Reader(reader, ..) => entry.wait(timeout, reader.wait_for_writers_async(count)),
            _ => Err(entry.is_not("a writer or a reader")),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_ignore(participant: Handle, guid: Option<&CGuid>) -> Code {
    call(|| {
        let (entry, guid) = (get(participant)?, arguments::guid(guid)?);
        Ok(match guid.entity {
            EntityId::PARTICIPANT => entry.participant()?.ignore_participant(guid),
            // It ignores a reader just as well.
            _ => entry.participant()?.ignore_publication(guid),
        }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_ignore_topic(participant: Handle, name: Text) -> Code {
    call(|| {
        get(participant)?.participant()?.ignore_topic(name.get("the topic's name")?);
        Ok(())
    })
}
