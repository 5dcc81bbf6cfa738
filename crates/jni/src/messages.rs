//! Messages as `MessageCodec.java` writes and reads them. A value has the letter of its type in a JVM descriptor.

use std::time::{SystemTime, UNIX_EPOCH};

use trunkline_client::{Body, Delivery, Message, Value};

use crate::failure::{Failure, Result};
use crate::wire::{Reader, Writer};

pub fn read(input: &mut Reader<'_>) -> Result<Message> {
    let mut message = Message::new(match input.code()? {
        b'E' => Body::Empty,
        b'T' => input.optional_text()?.map_or(Body::NullText, Body::from),
        b'B' => input.bytes()?.into(),
        b'M' => Body::Map(input.list(read_entry)?),
        b'S' => Body::Stream(input.list(read_value)?),
        b'O' => Body::Object(input.bytes()?.to_vec()),
        _ => return Err(Failure::mismatch()),
    });
    for (name, value) in input.list(read_entry)? {
        message = message.with_property(name, value);
    }
    message = message.with_persistence(input.flag()?).with_priority(input.code()?);
    if let Some(id) = input.optional_text()? {
        message = message.with_correlation_id(id);
    }
    if let Some(message_type) = input.optional_text()? {
        message = message.with_message_type(message_type);
    }
    if let Some(reply_to) = input.optional_text()? {
        message = message.with_reply_to(reply_to.parse()?);
    }
    let (time_to_live, delay, sent) = (input.milliseconds()?, input.milliseconds()?, input.milliseconds()?);
    Ok(message.with_timestamp(UNIX_EPOCH + sent).with_time_to_live(time_to_live).with_delay(delay))
}

pub fn write(delivery: &Delivery, out: &mut Writer) {
    match delivery.body() {
        Body::Text(text) => out.code(b'T').text(text),
        Body::NullText => out.code(b'T').optional_text(None),
        Body::Bytes(bytes) => out.code(b'B').bytes(bytes),
        Body::Map(entries) => out.code(b'M').list(entries, write_entry),
        Body::Stream(items) => out.code(b'S').list(items, write_value),
        Body::Object(bytes) => out.code(b'O').bytes(bytes),
        _ => out.code(b'E'),
    };
    out.list(&Vec::from_iter(delivery.properties()), |out, (name, value)| write_value(out.text(name), value))
        .flag(delivery.is_persistent())
        .code(delivery.priority())
        .optional_text(delivery.correlation_id())
        .optional_text(delivery.message_type())
        .optional_text(delivery.reply_to().map(ToString::to_string).as_deref())
        .text(&delivery.destination().to_string())
        .text(&delivery.message_id().to_string())
        .number(unix_ms(delivery.sent_at()))
        .number(unix_ms(delivery.expires_at()))
        .number(delivery.delivery_count());
}

/// JMS has 0 for no time.
fn unix_ms(time: Option<SystemTime>) -> i64 {
    let since = time.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since.map_or(0, |since| since.as_millis().try_into().unwrap_or(i64::MAX))
}

fn read_entry(input: &mut Reader<'_>) -> Result<(String, Value)> {
    Ok((input.text()?.to_owned(), read_value(input)?))
}

/// Java can only pass on the lists and maps that it has received, so their depth has been checked.
fn read_value(input: &mut Reader<'_>) -> Result<Value> {
    Ok(match input.code()? {
        b'V' => Value::Null,
        b'Z' => Value::Bool(input.flag()?),
        b'B' => Value::Byte(input.number()? as i8),
        b'S' => Value::Short(input.number()? as i16),
        b'I' => Value::Int(input.number()? as i32),
        b'J' => Value::Long(input.number()?),
        b'F' => Value::Float(f32::from_bits(input.number()? as u32)),
        b'D' => Value::Double(f64::from_bits(input.number()?.cast_unsigned())),
        b'C' => Value::Char(input.number()? as u16),
        b'L' => input.text()?.into(),
        b'[' => Value::Bytes(input.bytes()?.to_vec()),
        b'{' => Value::Map(input.list(read_entry)?),
        b'(' => Value::List(input.list(read_value)?),
        _ => return Err(Failure::mismatch()),
    })
}

fn write_entry<'a>(out: &'a mut Writer, (name, value): &(String, Value)) -> &'a mut Writer {
    write_value(out.text(name), value)
}

fn write_value<'a>(out: &'a mut Writer, value: &Value) -> &'a mut Writer {
    match value {
        Value::Bool(flag) => out.code(b'Z').flag(*flag),
        Value::Byte(number) => out.code(b'B').number(*number),
        Value::Short(number) => out.code(b'S').number(*number),
        Value::Int(number) => out.code(b'I').number(*number),
        Value::Long(number) => out.code(b'J').number(*number),
        Value::Float(number) => out.code(b'F').number(number.to_bits()),
        Value::Double(number) => out.code(b'D').number(number.to_bits().cast_signed()),
        Value::Char(unit) => out.code(b'C').number(*unit),
        Value::String(text) => out.code(b'L').text(text),
        Value::Bytes(bytes) => out.code(b'[').bytes(bytes),
        Value::Map(entries) => out.code(b'{').list(entries, write_entry),
        Value::List(items) => out.code(b'(').list(items, write_value),
        _ => out.code(b'V'),
    }
}
