//! Message and correlation ids as text. Those that are not strings carry their type in a prefix.

use std::fmt::Write;

use crate::{Encoded, Put, Value};

/// JMS requires it of a message id.
const JMS_PREFIX: &str = "ID:";

/// `prefix` goes before a type's own: [`JMS_PREFIX`] for a message id, nothing for a correlation id.
fn to_text(id: Encoded<'_>, prefix: &str) -> Option<String> {
    Some(match id.value().ok()? {
        Value::Ulong(number) => format!("{prefix}AMQP_ULONG:{number}"),
        Value::Uuid(uuid) => format!("{prefix}AMQP_UUID:{}", uuid_text(uuid)),
        Value::Binary(bytes) => bytes.iter().fold(format!("{prefix}AMQP_BINARY:"), |mut text, byte| {
            let _ = write!(text, "{byte:02X}");
            text
        }),
        _ => match String::from_utf8_lossy(id.text_bytes()?) {
            text if typed(&text).is_some() => format!("{prefix}AMQP_STRING:{text}"),
            text => text.into_owned(),
        },
    })
}

pub(super) fn message_id_text(id: Encoded<'_>) -> Option<String> {
    to_text(id, JMS_PREFIX)
}

pub(super) fn correlation_id_text(id: Encoded<'_>) -> Option<String> {
    to_text(id, "")
}

pub(super) fn uuid_text(uuid: u128) -> String {
    let hex = format!("{uuid:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// The encoded id that a text stands for.
pub(super) fn encode(text: &str) -> Vec<u8> {
    typed(text).unwrap_or_else(|| {
        let mut out = Vec::new();
        out.put_string(text);
        out
    })
}

fn typed(text: &str) -> Option<Vec<u8>> {
    let (kind, rest) = text.strip_prefix(JMS_PREFIX).unwrap_or(text).strip_prefix("AMQP_")?.split_once(':')?;
    let mut out = Vec::new();
    match kind {
        "ULONG" => out.put_ulong(rest.parse().ok()?),
        "UUID" => out.put_fixed(0x98, &from_hex(&rest.replace('-', "")).filter(|bytes| bytes.len() == 16)?),
        "BINARY" => out.put_binary(&from_hex(rest)?),
        "STRING" | "NO_PREFIX" => out.put_string(rest),
        _ => return None,
    }
    Some(out)
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    text.as_bytes().chunks(2).map(|pair| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8)).collect()
}
