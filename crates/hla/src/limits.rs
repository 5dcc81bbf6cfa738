//! The bounds on federates' sessions and on saves. `docs/limits.md` lists them.

use std::time::Duration;

/// Sessions, with those that wait to be resumed. Past it, a new one is refused as out of resources.
pub const SESSIONS_MAX: usize = 16_384;
/// A frame from somebody who has yet to log in.
pub const STRANGER_FRAME_BYTES_MAX: usize = 64 << 10;
/// With this much unsent to a federate, those who send to it are not read until it is down to a half.
pub const CONGESTED_BYTES: usize = 4 << 20;
/// A federate that holds others up in this way, and takes nothing for so long, is lost.
pub const STALL_MAX: Duration = Duration::from_secs(30);
/// With this much unsent, a federate is lost. Only what cannot be slowed gets here, such as data from other processes.
pub const UNSENT_BYTES_MAX: usize = 512 << 20;
/// What is kept for a resumption after it was sent. It is well above what sockets hold.
pub const RESENDABLE_BYTES_MAX: usize = 16 << 20;
/// With this many calls waiting for another process, a federate is not read.
pub const CALLS_WAITING_PAUSE: usize = 4096;
/// How long the reply to an update or an interaction may wait for other frames, if its federate does not wait for it.
pub const CORK_MAX: Duration = Duration::from_millis(3);
/// How much of such replies may wait.
pub const CORK_BYTES_MAX: usize = 4 << 10;
/// How long none waits, once the federate seems to wait for them after all.
pub const CORK_REST: Duration = Duration::from_secs(1);
/// The modules of one call, unpacked.
pub const MODULES_BYTES_MAX: usize = 64 << 20;
/// One save, which has to fit a record of the log.
pub const SAVE_BYTES_MAX: usize = 128 << 20;
/// All saves, which are held in memory too. Past it, a save fails until others are deleted.
pub const SAVES_BYTES_MAX: usize = 256 << 20;
/// What a save counts for against that, beside its state and its names.
pub const SAVE_OVERHEAD_BYTES: usize = 256;
/// How often timeouts are looked at.
pub const TICK: Duration = Duration::from_millis(100);
