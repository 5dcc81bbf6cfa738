//! STOMP 1.0 to 1.2 as ActiveMQ speaks it, for servers and clients, without I/O. Internal to Trunkline: no API
//! stability is promised.
//!
//! A [`Decoder`] finds [`Frame`]s in buffered input, and [`Frame::to_message`] turns a SEND into a message.
//! [`write_message`] writes a message of any format as a MESSAGE; [`FrameWriter`] writes every other frame.

mod decoder;
mod deliver;
mod destination;
mod escape;
mod forward;
mod frame;
mod render;
mod send;
mod stored;
mod transformation;
mod writer;

pub use decoder::{Decoded, Decoder, FrameError, Limits};
pub use deliver::{Delivery, Run, write_browse_end, write_message, write_next_message};
pub use destination::{
    DestinationError, NoTemporaries, TemporaryNames, has_destination_prefix, parse_destination, spell_destination,
};
pub use escape::{Version, escaped};
pub use forward::write_send;
pub use frame::{Command, Frame};
pub use send::HeaderError;
pub use stored::FORMAT;
pub use writer::{FrameWriter, write_error, write_receipt};
