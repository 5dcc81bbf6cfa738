//! STOMP's spelling of destinations, as ActiveMQ defines it.

use trunkline_message::{Address, AddressKind};

const OWN_TEMPORARIES: [(&str, AddressKind); 2] =
    [("/temp-queue/", AddressKind::TempQueue), ("/temp-topic/", AddressKind::TempTopic)];
const KINDS: [AddressKind; 4] =
    [AddressKind::Queue, AddressKind::Topic, AddressKind::TempQueue, AddressKind::TempTopic];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("Illegal destination name {0:?}: a name is missing, as in /queue/NAME or /topic/NAME")]
pub struct DestinationError(String);

/// The names that one connection gave to its own temporary destinations.
pub trait TemporaryNames {
    /// The client's whole spelling, such as `/temp-queue/replies`, if the connection owns `address`.
    fn own_name(&self, address: &Address) -> Option<&str>;
}

/// For a connection that owns no temporary destinations.
pub struct NoTemporaries;

impl TemporaryNames for NoTemporaries {
    fn own_name(&self, _: &Address) -> Option<&str> {
        None
    }
}

fn prefix(kind: AddressKind) -> &'static str {
    match kind {
        AddressKind::Queue => "/queue/",
        AddressKind::Topic => "/topic/",
        AddressKind::TempQueue => "/remote-temp-queue/",
        AddressKind::TempTopic => "/remote-temp-topic/",
    }
}

fn split_prefix(part: &str) -> Option<(AddressKind, &str)> {
    KINDS.into_iter().find_map(|kind| Some((kind, part.strip_prefix(prefix(kind))?)))
}

fn split_own_prefix(part: &str) -> Option<(AddressKind, &str)> {
    OWN_TEMPORARIES.into_iter().find_map(|(prefix, kind)| Some((kind, part.strip_prefix(prefix)?)))
}

/// As in ActiveMQ, options after a `?` are no part of the name.
fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split_once('?').map_or(text, |(names, _)| names).split(',').map(str::trim).filter(|part| !part.is_empty())
}

/// ActiveMQ takes a `reply-to` for a destination only if this holds, and otherwise for an ordinary property.
pub fn has_destination_prefix(text: &str) -> bool {
    let is_named =
        |part| split_prefix(part).or_else(|| split_own_prefix(part)).is_some_and(|(_, name)| !name.is_empty());
    parts(text).next().is_some() && parts(text).all(is_named)
}

/// Reads a destination or a comma-separated composite. A name with no prefix is a queue.
///
/// `own_temporary` gets the kind and the whole spelling of each `/temp-queue/` or `/temp-topic/` name. A composite has
/// the kind of its first part, and its parts of other kinds are qualified: `a,b,topic://c`.
pub fn parse_destination<E: From<DestinationError>>(
    text: &str,
    mut own_temporary: impl FnMut(AddressKind, &str) -> Result<Address, E>,
) -> Result<Address, E> {
    let unnamed = || E::from(DestinationError(text.to_owned()));
    let mut addresses = parts(text).map(|part| {
        let address = match (split_prefix(part), split_own_prefix(part)) {
            (Some((kind, name)), _) => Address::new(kind, name.trim_start()),
            (_, Some((_, ""))) => return Err(unnamed()),
            (_, Some((kind, _))) => own_temporary(kind, part)?,
            _ => Address::parse(part, AddressKind::Queue),
        };
        if address.name.is_empty() { Err(unnamed()) } else { Ok(address) }
    });
    let first = addresses.next().ok_or_else(unnamed)??;
    let mut others = String::new();
    for address in addresses {
        let Address { kind, name } = address?;
        others.extend([",", if kind == first.kind { "" } else { kind.prefix() }, &name]);
    }
    Ok(if others.is_empty() { first } else { Address::new(first.kind, [&*first.name, &others].concat()) })
}

/// The spelling that [`parse_destination`] reads, not yet escaped.
pub fn spell_destination(address: &Address, temporaries: &dyn TemporaryNames) -> String {
    if address.name.contains(',') {
        let spell = |part| spell_destination(&Address::parse(part, address.kind), temporaries);
        return parts(&address.name).map(spell).collect::<Vec<_>>().join(",");
    }
    match address.kind.is_temporary().then(|| temporaries.own_name(address)).flatten() {
        Some(name) => name.to_owned(),
        None => [prefix(address.kind), &address.name].concat(),
    }
}
