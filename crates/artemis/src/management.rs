//! A client's request to Artemis's management address, and the answer.

use trunkline_message::convert::write_json;
use trunkline_message::{DecodeError, Reader, Value};

use crate::fields::{Encoding, Nullable, Simple};
use crate::properties::PropertyWriter;
use crate::{Dialect, Head, RawProperties, WireMessage, property};

const SUCCEEDED: &str = "_AMQ_OperationSucceeded";

pub struct Request {
    address: Vec<u8>,
    properties: Vec<u8>,
    body: Vec<u8>,
}

impl Request {
    /// `arguments` is a JSON array.
    pub fn new(address: &str, reply_to: &str, resource: &str, operation: &str, arguments: &str) -> Self {
        let (mut properties, mut body) = (Vec::new(), Vec::new());
        PropertyWriter::write(&mut properties, |to| {
            to.put("_AMQ_ResourceName", &resource.into());
            to.put("_AMQ_OperationName", &operation.into());
            to.put(property::REPLY_TO, &reply_to.into());
        });
        <Nullable<Simple>>::write(&Some(arguments.to_owned()), Dialect::CURRENT, &mut body);
        Self { address: address.encode_utf16().flat_map(u16::to_le_bytes).collect(), properties, body }
    }

    pub fn message(&self) -> WireMessage<'_> {
        let properties = RawProperties::read(&mut Reader::new(&self.properties)).expect("they have been written here");
        WireMessage { head: Head { address: Some(&self.address), properties, ..Head::default() }, body: &self.body }
    }
}

/// The answer to a request that has failed.
pub struct Failure(Request);

impl Failure {
    /// `None` if the request names nowhere to answer.
    pub fn new(request: Head<'_>, dialect: Dialect, reason: &str) -> Option<Self> {
        let reply_to = dialect.read_reply_to(request.properties.get(property::REPLY_TO)?.as_str()?);
        let correlation_id = request.properties.get(property::CORRELATION_ID);
        let (mut properties, mut body) = (Vec::new(), Vec::new());
        PropertyWriter::write(&mut properties, |to| {
            to.put(SUCCEEDED, &Value::Bool(false));
            correlation_id.iter().for_each(|id| to.put(property::CORRELATION_ID, id));
        });
        let json = write_json(&Value::List(vec![reason.into()]));
        <Nullable<Simple>>::write(&Some(json), Dialect::CURRENT, &mut body);
        let address = reply_to.name.encode_utf16().flat_map(u16::to_le_bytes).collect();
        Some(Self(Request { address, properties, body }))
    }

    /// It is in [`Dialect::CURRENT`].
    pub fn message(&self) -> WireMessage<'_> {
        self.0.message()
    }
}

/// Whether the operation succeeded, and a JSON array that holds its result or else its error.
pub fn read_reply(reply: WireMessage<'_>) -> Result<(bool, Option<String>), DecodeError> {
    let has_succeeded = reply.head.properties.get(SUCCEEDED).is_some_and(|value| value.is_true());
    <Nullable<Simple>>::read(&mut Reader::new(reply.body), Dialect::CURRENT, "the result")
        .map(|text| (has_succeeded, text))
}
