//! The payloads of discovery (RTPS 9.6.2). None that we write has a vendor's private parameter.

use std::net::SocketAddr;
use std::time::Duration;

use super::cursor::{Cursor, Malformed, Parsed, Put};
use super::parameters::{ListWriter, pid, read_payload, write_payload};
use super::{PROTOCOL_VERSION, policies};
use crate::limits::LOCATORS_MAX;
use crate::{
    ChangeHeader, Config, ContentFilterProperty, EndpointDescription, EntityId, Guid, ParticipantDescription, Role,
    VendorId,
};

/// Tells other Trunkline participants how large a window they may use.
const RECEIVE_BUFFER_PROPERTY: &str = "trunkline.receive_buffer_bytes";
/// OpenDDS sets this flag if its policies hold durations as RTPS defines them.
const OPEN_DDS_USES_FRACTIONS: u32 = 0x8;
const LEASE_IF_ABSENT: Duration = Duration::from_secs(100);
/// What is left of a datagram after the headers of a participant's announcement.
const PARTICIPANT_BYTES_MAX: usize = 65_000;

pub(crate) struct ParticipantAnnouncement {
    pub description: ParticipantDescription,
    pub domain: Option<u32>,
    pub domain_tag: String,
    pub receive_buffer_bytes: Option<usize>,
}

fn add_locator(from: &mut Cursor<'_>, locators: &mut Vec<SocketAddr>) -> Parsed<()> {
    let locator = from.locator()?.filter(|locator| locators.len() < LOCATORS_MAX && !locators.contains(locator));
    locators.extend(locator);
    Ok(())
}

fn put_locators(list: &mut ListWriter<'_>, id: u16, locators: &[SocketAddr]) {
    locators.iter().for_each(|&locator| list.put(id, |to| to.locator(locator)));
}

fn put_origin(list: &mut ListWriter<'_>, participant: Guid, vendor: VendorId) {
    list.put(pid::PROTOCOL_VERSION, |to| to.bytes(&PROTOCOL_VERSION));
    list.put(pid::VENDOR_ID, |to| to.bytes(&vendor.0));
    list.put(pid::PARTICIPANT_GUID, |to| to.guid(Guid { entity: EntityId::PARTICIPANT, ..participant }));
}

pub(crate) fn read_participant(payload: &[u8], vendor: VendorId) -> Parsed<ParticipantAnnouncement> {
    let mut found = ParticipantDescription { vendor, lease: LEASE_IF_ABSENT, ..Default::default() };
    let (mut guid, mut domain, mut domain_tag, mut receive_buffer_bytes) = (None, None, String::new(), None);
    let (mut version, mut flags) = (None, 0);
    read_payload(payload, |id, from| {
        match id {
            pid::PARTICIPANT_GUID => guid = Some(from.guid()?),
            pid::PROTOCOL_VERSION => {}
            pid::VENDOR_ID => found.vendor = VendorId(from.array()?),
            pid::DOMAIN_ID => domain = Some(from.u32()?),
            pid::DOMAIN_TAG => domain_tag = from.string()?,
            pid::LEASE => found.lease = from.duration()?,
            pid::BUILTIN_ENDPOINTS => found.builtin_endpoints = from.u32()?,
            pid::BUILTIN_ENDPOINT_QOS => found.has_best_effort_message_reader = from.u32()? & 1 != 0,
            pid::ENTITY_NAME => found.name = Some(from.string()?),
            pid::USER_DATA => found.user_data = from.octets()?.to_vec(),
            pid::PROPERTIES => found.properties = from.list(|from| Ok((from.string()?, from.string()?)))?,
            pid::METATRAFFIC_UNICAST_LOCATOR => add_locator(from, &mut found.discovery_locators.unicast)?,
            pid::METATRAFFIC_MULTICAST_LOCATOR => add_locator(from, &mut found.discovery_locators.multicast)?,
            pid::DEFAULT_UNICAST_LOCATOR => add_locator(from, &mut found.data_locators.unicast)?,
            pid::DEFAULT_MULTICAST_LOCATOR => add_locator(from, &mut found.data_locators.multicast)?,
            pid::CYCLONE_VERSION if vendor == VendorId::CYCLONE => version = read_cyclone_version(from),
            pid::CYCLONE_RECEIVE_BUFFER if vendor == VendorId::CYCLONE => {
                receive_buffer_bytes = Some(from.u32()? as usize)
            }
            pid::OPEN_DDS_FLAGS if vendor == VendorId::OPEN_DDS => flags = from.u32()?,
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    found.prefix = guid.ok_or(Malformed)?.prefix;
    found.has_durations_in_nanoseconds = vendor == VendorId::OPEN_DDS && flags & OPEN_DDS_USES_FRACTIONS == 0;
    found.properties.extend(version.map(|version| (crate::path::VERSION_PROPERTY.to_owned(), version)));
    if let Some(index) = found.properties.iter().position(|(name, _)| name == RECEIVE_BUFFER_PROPERTY) {
        receive_buffer_bytes = found.properties.remove(index).1.parse().ok();
    }
    Ok(ParticipantAnnouncement { description: found, domain, domain_tag, receive_buffer_bytes })
}

/// Five words, then "node/version/build system/target system".
fn read_cyclone_version(from: &mut Cursor<'_>) -> Option<String> {
    from.take(20).ok()?;
    from.string().ok()?.split('/').nth(1).map(String::from)
}

/// `None` if it does not fit one datagram.
pub(crate) fn write_participant(config: &Config) -> Option<Vec<u8>> {
    let own = &config.description;
    let payload = write_payload(|list| {
        put_origin(list, Guid { prefix: own.prefix, entity: EntityId::PARTICIPANT }, own.vendor);
        list.put(pid::DOMAIN_ID, |to| to.u32(config.domain));
        list.put_if(!config.domain_tag.is_empty(), pid::DOMAIN_TAG, |to| to.string(&config.domain_tag));
        list.put(pid::LEASE, |to| to.duration(own.lease));
        list.put(pid::BUILTIN_ENDPOINTS, |to| to.u32(own.builtin_endpoints));
        put_locators(list, pid::METATRAFFIC_UNICAST_LOCATOR, &own.discovery_locators.unicast);
        put_locators(list, pid::METATRAFFIC_MULTICAST_LOCATOR, &own.discovery_locators.multicast);
        put_locators(list, pid::DEFAULT_UNICAST_LOCATOR, &own.data_locators.unicast);
        put_locators(list, pid::DEFAULT_MULTICAST_LOCATOR, &own.data_locators.multicast);
        list.put_some(pid::ENTITY_NAME, own.name.as_deref(), Put::string);
        list.put_if(!own.user_data.is_empty(), pid::USER_DATA, |to| to.octets(&own.user_data));
        list.put(pid::PROPERTIES, |to| {
            let buffer = (RECEIVE_BUFFER_PROPERTY.to_owned(), config.receive_buffer_bytes.to_string());
            to.count(own.properties.len() + 1);
            for (name, value) in own.properties.iter().chain([&buffer]) {
                to.string(name);
                to.string(value);
            }
        });
    });
    payload.filter(|payload| payload.len() <= PARTICIPANT_BYTES_MAX)
}

fn read_content_filter(from: &mut Cursor<'_>) -> Parsed<ContentFilterProperty> {
    let (filtered_topic_name, _related_topic_name) = (from.string()?, from.string()?);
    let (class_name, expression) = (from.string()?, from.string()?);
    Ok(ContentFilterProperty { filtered_topic_name, class_name, expression, parameters: from.list(Cursor::string)? })
}

pub(crate) fn read_endpoint(
    payload: &[u8],
    header: &ChangeHeader,
    role: Role,
    peer: &ParticipantDescription,
) -> Parsed<EndpointDescription> {
    let mut found = EndpointDescription { role, qos: policies::defaults(role), ..Default::default() };
    let (mut guid, mut group, mut topic_name, mut type_name) = (header.key_hash.map(guid_of_hash), None, None, None);
    read_payload(payload, |id, from| {
        match id {
            pid::ENDPOINT_GUID => guid = Some(from.guid()?),
            pid::GROUP_GUID => group = Some(from.guid()?.entity),
            pid::GROUP_ENTITY_ID => group = Some(from.entity()?),
            pid::TOPIC_NAME => topic_name = Some(from.string()?),
            pid::TYPE_NAME => type_name = Some(from.string()?),
            pid::TYPE_INFORMATION => found.type_information = Some(from.rest.to_vec()),
            pid::CONTENT_FILTER => found.content_filter = Some(read_content_filter(from)?),
            pid::UNICAST_LOCATOR => add_locator(from, &mut found.locators.unicast)?,
            pid::MULTICAST_LOCATOR => add_locator(from, &mut found.locators.multicast)?,
            pid::CYCLONE_WRITER_LIFECYCLE if peer.vendor == VendorId::CYCLONE => {
                found.qos.autodispose_unregistered_instances = from.boolean()?;
            }
            pid::PARTICIPANT_GUID | pid::PROTOCOL_VERSION | pid::VENDOR_ID => {}
            _ => return policies::read(id, from, &mut found.qos, peer.has_durations_in_nanoseconds),
        }
        Ok(true)
    })?;
    found.guid = guid.ok_or(Malformed)?;
    found.group = group.filter(|&entity| entity != EntityId::UNKNOWN).map(|entity| Guid { entity, ..found.guid });
    (found.topic_name, found.type_name) = topic_name.zip(type_name).ok_or(Malformed)?;
    Ok(found)
}

/// `None` if a name or a policy is too long for a parameter.
pub(crate) fn write_endpoint(own: &EndpointDescription, vendor: VendorId) -> Option<Vec<u8>> {
    write_payload(|list| {
        put_origin(list, own.guid, vendor);
        list.put(pid::ENDPOINT_GUID, |to| to.guid(own.guid));
        list.put_some(pid::GROUP_GUID, own.group, Put::guid);
        list.put(pid::TOPIC_NAME, |to| to.string(&own.topic_name));
        list.put(pid::TYPE_NAME, |to| to.string(&own.type_name));
        policies::write(list, &own.qos, own.role);
        put_locators(list, pid::UNICAST_LOCATOR, &own.locators.unicast);
        put_locators(list, pid::MULTICAST_LOCATOR, &own.locators.multicast);
        list.put_some(pid::CONTENT_FILTER, own.content_filter.as_ref(), |to, filter| {
            for text in [&filter.filtered_topic_name, &own.topic_name, &filter.class_name, &filter.expression] {
                to.string(text);
            }
            to.strings(&filter.parameters);
        });
        list.put_some(pid::TYPE_INFORMATION, own.type_information.as_deref(), Put::bytes);
    })
}

impl EndpointDescription {
    /// Whether each name and policy is within [`PARAMETER_BYTES_MAX`](crate::limits::PARAMETER_BYTES_MAX).
    pub fn can_be_announced(&self) -> bool {
        write_endpoint(self, crate::VENDOR).is_some()
    }
}

impl Config {
    /// Whether the participant's announcement, with its user data and properties, fits one datagram.
    pub fn can_be_announced(&self) -> bool {
        write_participant(self).is_some()
    }
}

fn guid_of_hash(hash: [u8; 16]) -> Guid {
    Cursor::new(&hash, true).guid().unwrap_or_default()
}

pub(crate) fn hash_of_guid(guid: Guid) -> [u8; 16] {
    let mut hash = [0; 16];
    hash[..12].copy_from_slice(&guid.prefix.0);
    hash[12..].copy_from_slice(&guid.entity.0);
    hash
}

/// Whose end a disposal tells. Fast DDS sends only the key hash, Cyclone only the key.
pub(crate) fn read_key(payload: &[u8], header: &ChangeHeader) -> Parsed<Guid> {
    if let Some(hash) = header.key_hash {
        return Ok(guid_of_hash(hash));
    }
    let (mut endpoint, mut participant) = (None, None);
    read_payload(payload, |id, from| {
        match id {
            pid::ENDPOINT_GUID => endpoint = Some(from.guid()?),
            pid::PARTICIPANT_GUID => participant = Some(from.guid()?),
            _ => {}
        }
        Ok(true)
    })?;
    endpoint.or(participant).ok_or(Malformed)
}

pub(crate) fn write_key(guid: Guid) -> Vec<u8> {
    let id = if guid.entity == EntityId::PARTICIPANT { pid::PARTICIPANT_GUID } else { pid::ENDPOINT_GUID };
    write_payload(|list| list.put(id, |to| to.guid(guid))).unwrap_or_default()
}
