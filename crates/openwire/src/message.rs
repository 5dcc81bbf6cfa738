//! A message as it travels. Its content and properties stay marshalled, and borrow from the input.

use trunkline_message::{Address, Body, DecodeError, Headers};

use crate::input::Input;
use crate::output::Output;
use crate::structure::Object;
use crate::{
    BodyKind, BrokerId, ConsumerId, DataStructure, MessageId, ProducerId, TransactionId, Utf, decode_body,
    decode_properties,
};

/// What Java adds to the size of every message when it counts a producer's window.
const WINDOW_OVERHEAD_BYTES: usize = 1024;

structures! {
    #[derive(PartialEq)]
    struct WireMessage<'a> {
        kind: BodyKind = apart,
        producer_id: Option<ProducerId> = cached,
        destination: Option<Address> = cached,
        transaction_id: Option<TransactionId> = cached,
        original_destination: Option<Address> = cached,
        message_id: MessageId = nested_required,
        original_transaction_id: Option<TransactionId> = cached,
        group_id: Option<Utf<'a>> = plain,
        group_sequence: i32 = plain,
        correlation_id: Option<Utf<'a>> = plain,
        persistent: bool = plain,
        expiration_ms: i64 = plain,
        priority: i8 = plain,
        reply_to: Option<Address> = nested,
        timestamp_ms: i64 = plain,
        message_type: Option<Utf<'a>> = plain,
        /// See [`decode_body`] and [`encode_body`](crate::encode_body).
        content: Option<&'a [u8]> = plain,
        /// See [`decode_properties`] and [`encode_properties`](crate::encode_properties).
        properties: Option<&'a [u8]> = plain,
        data_structure: Option<DataStructure<'a>> = nested,
        target_consumer_id: Option<ConsumerId> = cached,
        compressed: bool = plain,
        redelivery_counter: i32 = plain,
        broker_path: Option<Vec<BrokerId>> = array,
        arrival_ms: i64 = plain,
        user_id: Option<Utf<'a>> = plain,
        received_by_bridge: bool = plain,
        droppable: bool = plain,
        cluster: Option<Vec<BrokerId>> = array,
        broker_in_ms: i64 = plain,
        broker_out_ms: i64 = plain,
        group_first_for_consumer: bool = plain in 10..,
        /// Travels only if the kind is [`BodyKind::Blob`].
        blob: Option<Box<Blob>> = apart,
    }

    /// Where the body of a blob message is kept.
    #[derive(PartialEq)]
    struct Blob {
        url: Option<String> = plain,
        mime_type: Option<String> = plain,
        deleted_by_broker: bool = plain,
    }
}

impl<'a> Object<'a> for WireMessage<'a> {
    fn code(&self) -> u8 {
        self.kind as u8
    }

    #[inline]
    fn read_as(code: u8, input: &mut Input<'a, '_>, field: &'static str) -> Result<Self, DecodeError> {
        let kind = BodyKind::from_code(code, field)?;
        let mut read = input.plain::<Self>(field);
        if let Ok(message) = &mut read {
            message.kind = kind;
            if kind == BodyKind::Blob {
                message.blob = Some(Box::new(input.plain(field)?));
            }
        }
        read
    }

    fn write_fields(&self, output: &mut Output<'_>) {
        output.plain(self);
        if self.kind == BodyKind::Blob {
            output.plain(self.blob.as_deref().unwrap_or(&Blob::default()));
        }
    }
}

impl WireMessage<'_> {
    /// The size that a `ProducerAck` reports for this message.
    pub fn window_bytes(&self) -> i32 {
        let marshalled_bytes = self.content.map_or(0, <[u8]>::len) + self.properties.map_or(0, <[u8]>::len);
        i32::try_from(WINDOW_OVERHEAD_BYTES + marshalled_bytes).unwrap_or(i32::MAX)
    }

    /// The headers and properties in the common model.
    pub fn headers(&self) -> Result<Headers, DecodeError> {
        let owned = |text: &Option<Utf<'_>>| text.as_ref().map(|text| text.to_str().into_owned());
        Ok(Headers {
            message_id: Some(self.message_id.to_string()),
            correlation_id: owned(&self.correlation_id),
            reply_to: self.reply_to.clone(),
            message_type: owned(&self.message_type),
            user_id: owned(&self.user_id),
            group_id: owned(&self.group_id),
            group_sequence: self.group_sequence,
            properties: decode_properties(self.properties.unwrap_or_default())?,
            notice: None,
        })
    }

    /// The body in the common model.
    pub fn body(&self) -> Result<Body, DecodeError> {
        decode_body(self.kind, self.content, self.compressed)
    }
}
