//! Writes a message of any format as a SEND, for a broker that passes it on to another.

use trunkline_message::{DecodeError, Message};

use crate::deliver::stored_form;
use crate::escape::{put_line, unescape};
use crate::frame::{Slot, split_line};
use crate::stored::Stored;
use crate::writer::FRAME_END;
use crate::{NoTemporaries, Version, spell_destination};

/// Writes nothing if the message cannot be decoded.
pub fn write_send(
    out: &mut Vec<u8>,
    version: Version,
    message: &Message,
    destination: &str,
    receipt: &str,
) -> Result<(), DecodeError> {
    let (envelope, stored) = (&message.envelope, Stored::read(stored_form(message)?)?);
    let own = [
        ("destination", Some(destination.to_owned())),
        ("receipt", Some(receipt.to_owned())),
        ("persistent", Some(envelope.persistent.to_string())),
        ("priority", Some(envelope.priority.to_string())),
        ("expires", (envelope.expires_ms != 0).then(|| envelope.expires_ms.to_string())),
        ("reply-to", stored.reply_to.as_ref().map(|address| spell_destination(address, &NoTemporaries))),
    ];
    out.extend_from_slice(b"SEND\n");
    for (name, value) in own {
        value.inspect(|value| put_line(out, version, name.as_bytes(), value.as_bytes()));
    }
    // A property called `transaction` would be obeyed, and RabbitMQ refuses a SEND that names its own id.
    let travels = |line: &&[u8]| {
        !line.starts_with(b"message-id:") && Slot::of_line(line).is_none_or(|(slot, _)| slot == Slot::ContentLength)
    };
    let mut lines = stored.lines();
    for (name, value) in lines.by_ref().filter(travels).map(split_line) {
        put_line(out, version, &unescape(Version::V1_2, name), &unescape(Version::V1_2, value));
    }
    out.push(b'\n');
    out.extend_from_slice(lines.rest);
    out.extend_from_slice(FRAME_END);
    Ok(())
}
