//! JMS selectors on envelopes, and as a class of DDS content filter.

use std::sync::Arc;

use trunkline_dds::service::{FilterClass, PayloadFilter};
use trunkline_dds::types;
use trunkline_filter::{MessageFields, Selector};
use trunkline_message::{Address, Serial};

use crate::{Envelope, Fault, Result, names};

/// A writer of another vendor does not know the class, and leaves the filtering to the reader.
pub(crate) const FILTER_CLASS: FilterClass = FilterClass { name: "JMS", compile };

/// `None` for one that passes everything.
pub(crate) fn parse(text: Option<&str>) -> Result<Option<Selector>> {
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let invalid =
        |cause: &dyn std::fmt::Display| Fault::Selector.because(format_args!("the selector is invalid: {cause}"));
    match Selector::parse(text).map_err(|error| invalid(&error))? {
        _ if text.contains('\0') => Err(invalid(&"over DDS it cannot hold NUL")),
        selector if selector.watches().is_empty() => Ok(Some(selector)),
        _ => Err(Fault::Unsupported.because("a selector with LATEST needs a broker's queue or subscription")),
    }
}

/// Refuses one that not even a broker could run.
pub fn check_selector(text: Option<&str>) -> Result<()> {
    match parse(text) {
        Err(error) if error.fault != Fault::Unsupported => Err(error),
        _ => Ok(()),
    }
}

pub(crate) fn matches(selector: &Selector, envelope: Envelope, address: &Address, redeliveries: u32) -> bool {
    let message = envelope.into_message(address.clone(), Serial::default(), 0);
    selector.matches(&MessageFields::new(&message, redeliveries))
}

struct Filter(Selector, Address);

fn compile(topic: &str, expression: &str) -> Option<Arc<dyn PayloadFilter>> {
    Some(Arc::new(Filter(parse(Some(expression)).ok()??, names::address_of(topic)?)))
}

impl PayloadFilter for Filter {
    /// A subscriber needs all of a transaction's messages to know that it has them all.
    fn passes(&self, payload: &[u8]) -> bool {
        types::decode::<Envelope>(payload).is_ok_and(|one| one.set_size > 0 || matches(&self.0, one, &self.1, 0))
    }
}
