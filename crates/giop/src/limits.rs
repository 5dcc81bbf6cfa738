//! What a message may hold. Past any of these it gets `MARSHAL`.

/// The TypeCodes of large telecom models take tens of kilobytes.
pub const TYPE_CODE_BYTES_MAX: usize = 1 << 20;
/// TypeCodes inside TypeCodes. Reading recurses once for each.
pub const TYPE_NESTING_MAX: usize = 128;
/// A name or repository id in a TypeCode. JSON repeats a member's name for each value.
pub const NAME_BYTES_MAX: usize = 4096;
/// Values inside values. A node of a recursive list takes two levels.
pub const VALUE_NESTING_MAX: usize = 1024;
/// Some values take no bytes, and an indirection stands for many. So the work on a message is limited by its size.
pub const STEPS_PER_BYTE_MAX: usize = 16;
/// Steps that even the smallest message may take.
pub const FREE_STEPS: usize = 1 << 16;
/// The elements of a sequence that is read into a list, such as a batch of events or an event's properties.
pub const LIST_LENGTH_MAX: usize = 1 << 20;
/// An object reference. Real ones take a few hundred bytes.
pub const REFERENCE_BYTES_MAX: usize = 64 << 10;
/// Messages of one connection whose last fragment has yet to come. A client has one for each of its threads.
pub const UNFINISHED_MESSAGES_MAX: usize = 256;
/// An any's JSON may be this many times its size, beyond [`FREE_JSON_BYTES`].
pub const JSON_BYTES_PER_BYTE_MAX: usize = 64;
pub const FREE_JSON_BYTES: usize = 1 << 20;

pub(crate) fn steps_for(size_bytes: usize) -> usize {
    size_bytes.saturating_mul(STEPS_PER_BYTE_MAX).saturating_add(FREE_STEPS)
}
