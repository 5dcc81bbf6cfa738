//! GIOP 1.0 to 1.2 (CORBA 3.3, part 2, chapter 9), for servers and clients. Internal to Trunkline: no API stability is
//! promised.
//!
//! An [`Assembler`] cuts a stream into messages and joins their fragments. [`Message`] reads their headers, and a
//! [`Reader`] their bodies; a [`Writer`] writes both. There is no I/O here.

mod any;
mod assembler;
mod codec;
mod contexts;
mod corbaloc;
mod exception;
mod ior;
pub mod limits;
mod message;
mod reader;
mod syntax;
mod type_code;
mod writer;

pub use any::{Any, Scalar, View};
pub use assembler::{Assembler, Frame};
pub use codec::{Decode, Encode, from_stored, to_stored};
pub use contexts::{Contexts, Login};
pub use corbaloc::escape;
pub use exception::{Completion, Fault, Result, SystemException};
pub use ior::{Address, Ior};
pub use message::{Call, LocateStatus, Message, MessageKind, ReplyStatus};
pub use reader::Reader;
pub use syntax::{CharSet, Syntax, Version};
pub use trunkline_types::ByteOrder;
pub use type_code::{Kind, TypeCode, TypeCodeBuilder, TypeNumber};
pub use writer::Writer;

/// The port of `corbaloc` addresses that name none.
pub const PORT: u16 = 2809;
