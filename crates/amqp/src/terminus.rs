//! The two ends of a link (3.5), with the capabilities and filters that JMS clients use.

use trunkline_message::{AddressKind, DecodeError};

use crate::composite::{choice, composite};
use crate::value::invalid;
use crate::{Encoded, MapBuilder, Outcome, Put, Symbol, Symbols, descriptor};

composite!(SOURCE Source<'a> {
    address: Option<&'a str>,
    durable: Option<u32>,
    expiry_policy: Option<Symbol<'a>>,
    timeout_seconds: Option<u32>,
    dynamic: bool,
    dynamic_node_properties: Option<Encoded<'a>>,
    distribution_mode: Option<Symbol<'a>>,
    filter: Option<Encoded<'a>>,
    default_outcome: Option<Outcome<'a>>,
    outcomes: Symbols<'a>,
    capabilities: Symbols<'a>,
});

composite!(TARGET Target<'a> {
    address: Option<&'a str>,
    durable: Option<u32>,
    expiry_policy: Option<Symbol<'a>>,
    timeout_seconds: Option<u32>,
    dynamic: bool,
    dynamic_node_properties: Option<Encoded<'a>>,
    capabilities: Symbols<'a>,
});

composite!(COORDINATOR Coordinator<'a> { capabilities: Symbols<'a> });

choice!(TargetKind { Node(Target<'a>), Coordinator(Coordinator<'a>) });

pub fn kind_capability(kind: AddressKind) -> &'static str {
    match kind {
        AddressKind::Queue => "queue",
        AddressKind::Topic => "topic",
        AddressKind::TempQueue => "temporary-queue",
        AddressKind::TempTopic => "temporary-topic",
    }
}

/// The kind of destination that a terminus's capabilities ask for; a queue if they name none.
pub fn kind_of(capabilities: Symbols<'_>) -> AddressKind {
    let kinds = [AddressKind::TempTopic, AddressKind::TempQueue, AddressKind::Topic];
    kinds.into_iter().find(|kind| capabilities.contains(kind_capability(*kind))).unwrap_or(AddressKind::Queue)
}

/// The filters that the broker applies. Each is known by its descriptor, whatever its key.
#[derive(Debug, Default)]
pub struct Filters<'a> {
    pub selector: Option<&'a str>,
    pub no_local: bool,
    /// The filter set to answer with: leaving a filter out tells the peer that it is not applied.
    pub applied: MapBuilder,
}

impl<'a> Filters<'a> {
    pub fn read(filter_set: Option<Encoded<'a>>) -> Result<Self, DecodeError> {
        let mut filters = Self::default();
        for (key, filter) in filter_set.iter().flat_map(Encoded::entries) {
            match filter.descriptor() {
                Some(descriptor::SELECTOR_FILTER) if filters.selector.is_none() => {
                    filters.selector = Some(filter.text().ok_or(invalid("the selector filter", "it is not text"))?);
                }
                Some(descriptor::NO_LOCAL_FILTER) => filters.no_local = true,
                _ => continue,
            }
            let key = key.text().ok_or(invalid("a filter's key", "it is not a symbol"))?;
            filters.applied.add(key, |out| filter.write(out));
        }
        Ok(filters)
    }

    /// Under the keys that Qpid JMS uses.
    pub fn new(selector: Option<&'a str>, no_local: bool) -> Self {
        let mut applied = MapBuilder::default();
        if let Some(selector) = selector {
            applied.add("jms-selector", |out| {
                out.put_descriptor(descriptor::SELECTOR_FILTER);
                out.put_string(selector);
            });
        }
        if no_local {
            applied.add("no-local", |out| {
                out.put_descriptor(descriptor::NO_LOCAL_FILTER);
                out.put_list(|_| 0);
            });
        }
        Self { selector, no_local, applied }
    }
}
