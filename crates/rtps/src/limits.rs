//! Every bound on memory. `docs/limits.md` says what happens past each.

use std::time::Duration;

const KB: usize = 1024;
const MB: usize = 1024 * KB;

/// The largest sample that a reader reassembles.
pub const SAMPLE_BYTES_MAX: usize = 128 * MB;
/// The largest announcement or TypeLookup message. A reply may hold 4 MB of type objects, and their identifiers.
pub const BUILTIN_SAMPLE_BYTES_MAX: usize = 5 * MB;
/// The largest single policy or name in an announcement: its length has 16 bits.
pub const PARAMETER_BYTES_MAX: usize = 65_532;
/// The largest datagram. Fast DDS receives no more.
pub const DATAGRAM_BYTES_MAX: usize = 65_500;
/// The least that the datagram size can be set to: room for every header and some data.
pub const DATAGRAM_BYTES_MIN: usize = 512;

/// Unacknowledged changes at which a writer has no room. It also bounds how far it sends ahead of one reader.
pub const UNACKNOWLEDGED_CHANGES_MAX: usize = 8192;
/// The same in bytes.
pub const UNACKNOWLEDGED_BYTES_MAX: usize = 4 * MB;
/// Changes that a volatile writer keeps for readers that it has set aside.
pub const SET_ASIDE_CHANGES_MAX: usize = 65_536;
/// The same in bytes.
pub const SET_ASIDE_BYTES_MAX: usize = 32 * MB;
/// Runs of changes or fragments queued for sending again to one reader. It asks again for the rest.
pub const REPAIRS_MAX: usize = 1024;
/// Spare buffers of one writer, or of all readers, in bytes.
pub const SPARE_BYTES_MAX: usize = 16 * MB;

/// Changes of one writer that wait at one reader for an earlier one, or for room.
pub const HELD_CHANGES_MAX: usize = 2 * UNACKNOWLEDGED_CHANGES_MAX;
/// The same in bytes. The change that is next in order is exempt.
pub const HELD_BYTES_MAX: usize = 16 * MB;
/// All of a participant's held and partial changes. Half is reserved for those that are next in order.
pub const REASSEMBLY_BYTES_MAX: usize = 512 * MB;
/// Samples of one writer that a best-effort reader reassembles at once.
pub const BEST_EFFORT_PARTIALS_MAX: usize = 4;
/// How long partial changes are kept when nothing more comes from their writer.
pub const PARTIAL_IDLE_MAX: Duration = Duration::from_secs(30);
/// Separate runs of received fragments in one sample, or of irrelevant changes of one writer.
pub const RUNS_MAX: usize = 8192;
/// Changes kept from writers that are not matched yet, in bytes.
pub const EARLY_BYTES_MAX: usize = 4 * MB;
/// How long those are kept.
pub const EARLY_AGE_MAX: Duration = Duration::from_secs(2);

/// Remote participants.
pub const PARTICIPANTS_MAX: usize = 4096;
/// The announcements of all remote participants and endpoints, in bytes.
pub const DISCOVERY_BYTES_MAX: usize = 128 * MB;
/// Locators of one kind in one announcement.
pub const LOCATORS_MAX: usize = 16;
/// Deleted endpoints whose end is still being told to a participant that does not answer.
pub const FAREWELLS_MAX: usize = 16_384;
/// The largest announcement of a participant that is reassembled from fragments.
pub const PARTICIPANT_ANNOUNCEMENT_BYTES_MAX: usize = 256 * KB;
/// How many of those are reassembled at once.
pub const PARTIAL_ANNOUNCEMENTS_MAX: usize = 16;
