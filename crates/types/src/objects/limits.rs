//! Bounds on what type discovery takes from the network. `docs/dds-type-matching.md` lists them.

/// Levels of named types and collections inside each other. Every walk over a type recurses once per level.
pub(super) const DEPTH_MAX: usize = 64;
/// The bound that XTypes puts on the names of types and members.
pub(super) const NAME_BYTES_MAX: usize = 256;
/// Named types in one topic's type, and so identifiers in one request or reply.
pub(super) const TYPE_OBJECTS_MAX: usize = 4096;
/// The objects of one topic's type, together. A member takes about 40 bytes.
pub(super) const TYPE_BYTES_MAX: usize = 4 << 20;
/// A request or a reply. Leaves room for the identifiers beside the objects.
pub(super) const MESSAGE_BYTES_MAX: usize = TYPE_BYTES_MAX + (1 << 20);
/// Members of one topic's type, counting inherited ones again for each heir.
pub(super) const MEMBERS_MAX: usize = 1 << 18;
/// Values in a sample with empty sequences and no optionals. More than this would not fit the largest sample.
pub(super) const FIXED_VALUES_MAX: u64 = 1 << 28;
/// What each cache holds: objects from peers, types built from them, and objects of local types.
pub(super) const CACHE_BYTES_MAX: usize = 16 << 20;
/// Type information lists this many dependencies, to keep an announcement small. Peers find the rest in the objects.
pub(super) const LISTED_DEPENDENCIES_MAX: usize = 256;
