//! The bounds on work that a payload, a JSON text or a type from the network can cause.

/// Structures, unions and collections inside each other, in a value or in a type. Keeps the stack small.
pub const NESTING_MAX: u32 = 200;

/// Bytes of values that a payload may stand for without holding them: defaults of missing members, and elements of no
/// size. A payload gets [`IMPLIED_BYTES_PER_BYTE`] more for each of its own bytes. Past it, the payload is refused.
pub const IMPLIED_BYTES_MAX: usize = 16 << 20;

/// See [`IMPLIED_BYTES_MAX`].
pub const IMPLIED_BYTES_PER_BYTE: usize = 64;

/// What a value of no size counts as, so that about a million fit in [`IMPLIED_BYTES_MAX`].
pub(crate) const EMPTY_VALUE_BYTES: usize = 16;

/// The size of a type's default value, arrays included. Twice the largest sample that RTPS carries.
pub const DEFAULT_VALUE_BYTES_MAX: usize = 256 << 20;

/// Member ids have 28 bits (XTypes 7.2.2.4.4.4).
pub(crate) const MEMBER_ID_MAX: u32 = 0x0fff_ffff;

/// Dimensions of an array, counting those of a typedef that is its element.
pub const DIMENSIONS_MAX: usize = 32;
