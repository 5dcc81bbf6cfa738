//! Delivery states (3.4) and the requests and states of transactions (4.5).

use trunkline_message::DecodeError;

use crate::composite::{choice, composite, read_field};
use crate::message::Sections;
use crate::{Encoded, Error, descriptor};

composite!(RECEIVED Received { section_number: u32, section_offset: u64 });
composite!(ACCEPTED Accepted {});
composite!(REJECTED Rejected<'a> { error: Option<Error<'a>> });
composite!(RELEASED Released {});
composite!(MODIFIED Modified<'a> {
    delivery_failed: bool,
    undeliverable_here: bool,
    message_annotations: Option<Encoded<'a>>,
});
composite!(DECLARE Declare<'a> { global_id: Option<Encoded<'a>> });
composite!(DISCHARGE Discharge<'a> { txn_id: &'a [u8], fail: bool });
composite!(DECLARED Declared<'a> { txn_id: &'a [u8] });
composite!(TRANSACTIONAL_STATE TransactionalState<'a> { txn_id: &'a [u8], outcome: Option<Outcome<'a>> });

choice!(Outcome {
    Accepted(Accepted),
    Released(Released),
    Modified(Modified<'a>),
    Rejected(Rejected<'a>),
    Declared(Declared<'a>),
});

choice!(DeliveryState { Outcome(Outcome<'a>), Transactional(TransactionalState<'a>), Received(Received) });

choice!(
    /// What a message to a transaction coordinator asks for.
    Control { Declare(Declare<'a>), Discharge(Discharge<'a>) }
);

impl<'a> Control<'a> {
    pub fn from_message(payload: &'a [u8]) -> Result<Self, DecodeError> {
        let body = Sections::split(payload)?.body_sections().next();
        let value = body.filter(|body| body.descriptor() == Some(descriptor::AMQP_VALUE));
        let request = value.and_then(|value| value.described()).map(|(_, request)| Ok(request));
        read_field(request, "the declare or discharge in a message to a coordinator")
    }
}
