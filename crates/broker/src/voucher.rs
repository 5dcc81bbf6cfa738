//! A scheduled message or a will carries its sender's voucher, so that the right to write is checked again when it
//! takes effect.

use std::sync::Arc;

use trunkline_access::Access;
use trunkline_message::{Amendments, Message, Value};

use crate::{Broker, pattern};

/// It is read from amendments alone, so no sender can set it.
const SENT_BY: &str = "AMQ_SENT_BY";

pub(crate) fn attach(amendments: &mut Amendments, voucher: &str) {
    amendments.properties.set(SENT_BY, voucher);
}

pub(crate) fn detach(amendments: &mut Amendments) {
    amendments.properties.remove(SENT_BY);
}

pub(crate) fn of(message: &Message) -> Option<&str> {
    message.amendments()?.properties.get(SENT_BY).and_then(Value::as_str)
}

impl Broker {
    /// Says whom to ask about the senders of scheduled messages and wills. Call it before the first tick.
    pub fn set_access(&self, access: Arc<Access>) {
        self.access.get_or_init(|| access);
    }

    pub(crate) fn has_lost_its_right(&self, message: &Message) -> bool {
        let (Some(access), Some(voucher)) = (self.access.get(), of(message)) else { return false };
        pattern::members(&message.envelope.destination).is_ok_and(|members| !access.may_still_write(voucher, &members))
    }
}
