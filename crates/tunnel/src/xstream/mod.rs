//! Commands as the XML that XStream makes of their Java objects, to and from loose OpenWire frames of version 12.
//!
//! A class name only ever chooses a row of [`classes::CLASSES`], so nothing that a client names is run or loaded.

mod classes;
mod reading;
#[cfg(test)]
mod tests;
mod tree;
mod writing;

pub use self::reading::to_frame;
pub use self::writing::to_xml;

pub(crate) const VERSION: u8 = 12;

/// The classes of the exceptions that clients are sent. A client drops its connection on a class that it lacks or does
/// not trust, and does not say which generation it is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exceptions {
    /// `java.lang.Exception`, which every client trusts, with the proper class in its text.
    Plain,
    Javax,
    Jakarta,
}
