//! The protocol's DDS topics, and who is who in a domain.

use trunkline_dds::limits::NAME_BYTES_MAX;
use trunkline_dds::{Entity, Guid, Participant, Role};
use trunkline_message::{Address, AddressKind};

use crate::frame::PeerId;
use crate::limits::TEXT_BYTES_MAX;
use crate::{Fault, Result};

pub const EXCHANGE: &str = "jms/exchange";
pub const BROKERS: &str = "jms/brokers";
const TOPICS: [(AddressKind, &str); 2] = [(AddressKind::Topic, "jms/topic/"), (AddressKind::TempTopic, "jms/temp/")];
/// The user data of a broker's reader of the exchange.
pub(crate) const BROKER_MARK: &[u8] = b"broker";

pub fn topic_of(address: &Address) -> Result<String> {
    let prefix = TOPICS.iter().find(|(kind, _)| *kind == address.kind).map_or("", |(_, prefix)| prefix);
    let room = NAME_BYTES_MAX - prefix.len();
    if address.name.len() > room {
        return Err(Fault::Destination.because(format_args!("over DDS, a topic's name has {room} bytes at most")));
    }
    Ok([prefix, &address.name].concat())
}

/// Refuses a name that cannot go into a frame.
pub fn check_text(name: &str) -> Result<()> {
    if name.contains('\0') || name.len() > TEXT_BYTES_MAX {
        let cause = format!("over DDS, a name has {TEXT_BYTES_MAX} bytes at most, and no NUL");
        return Err(Fault::Destination.because(cause));
    }
    Ok(())
}

/// Refuses a destination that DDS cannot carry.
pub fn check(address: &Address) -> Result<()> {
    check_text(&address.name)?;
    if address.kind.is_topic() { topic_of(address).map(drop) } else { Ok(()) }
}

pub fn address_of(topic: &str) -> Option<Address> {
    TOPICS.iter().find_map(|(kind, prefix)| Some(Address::new(*kind, topic.strip_prefix(prefix)?)))
}

/// Whether a DDS topic belongs to this protocol.
pub fn is_reserved(topic: &str) -> bool {
    [EXCHANGE, BROKERS].contains(&topic) || TOPICS.iter().any(|(_, prefix)| topic.starts_with(prefix))
}

/// Whether a name is one destination, and neither a list nor a pattern.
pub fn is_single(name: &str) -> bool {
    !name.contains(',') && !name.split('.').any(|segment| segment == "*" || segment == ">")
}

pub fn peer_of(entity: Guid) -> PeerId {
    entity.prefix.0[4..].iter().fold(0, |id, &byte| id << 8 | u64::from(byte))
}

/// The other peers that DDS has discovered, and whether each is a broker.
pub fn discovered_peers(participant: &Participant) -> Vec<(PeerId, bool)> {
    let readers = participant.endpoints(EXCHANGE).into_iter().filter(|one| one.role == Role::Reader);
    let others = readers.filter(|one| one.participant() != participant.guid());
    others.map(|one| (peer_of(one.guid), one.qos.user_data == BROKER_MARK)).collect()
}

pub fn discovered_brokers(participant: &Participant) -> Vec<PeerId> {
    discovered_peers(participant).into_iter().filter_map(|(peer, is_broker)| is_broker.then_some(peer)).collect()
}
