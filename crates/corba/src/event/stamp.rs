//! The quality of service that an event has been given on its way in, by its own header or by its supplier's proxy.

use trunkline_giop::{Any, Scalar, cdr_struct};
use trunkline_message::DEFAULT_PRIORITY;

/// `TimeBase::TimeT` counts units of 100 ns.
const TICKS_PER_MS: u64 = 10_000;
/// From 15 October 1582, where an absolute `TimeT` starts, to 1970.
const UNIX_EPOCH_MS: u64 = 12_219_292_800_000;

/// Times are in milliseconds since 1970, and 0 means none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// Whether the event or its supplier asked for the priority, which is otherwise the channel's.
    pub has_priority: bool,
    /// The same for the timeout.
    pub has_timeout: bool,
    pub priority: i16,
    pub timeout_ms: u64,
    pub stop_ms: u64,
    /// Only if the event was held until then.
    pub start_ms: u64,
}

cdr_struct!(Stamp { has_priority, has_timeout, priority, timeout_ms, stop_ms, start_ms });

impl Stamp {
    /// JMS has ten priorities, and the two defaults are level.
    pub fn jms_priority(&self) -> u8 {
        self.priority.saturating_add(DEFAULT_PRIORITY.into()).clamp(0, 9) as u8
    }

    /// The earlier of the stop time and the end of the timeout.
    pub fn expires_ms(&self, received_ms: u64) -> u64 {
        let timed_out_ms = if self.timeout_ms == 0 { 0 } else { received_ms.saturating_add(self.timeout_ms) };
        [timed_out_ms, self.stop_ms].into_iter().filter(|end_ms| *end_ms != 0).min().unwrap_or(0)
    }

    /// An absolute `TimeT` as milliseconds since 1970. One before that is long past, rather than none.
    pub fn instant_ms(ticks: u64) -> u64 {
        if ticks == 0 { 0 } else { ticks_to_ms(ticks).saturating_sub(UNIX_EPOCH_MS).max(1) }
    }
}

pub(crate) fn ticks_to_ms(ticks: u64) -> u64 {
    ticks.div_ceil(TICKS_PER_MS)
}

/// A `TimeT`, alone or in a `UtcT`. The latter's time zone is only for display.
pub(crate) fn ticks_of(value: &Any) -> Option<u64> {
    let ticks = |scalar: Scalar<'_>| match scalar {
        Scalar::Unsigned(ticks) => Some(ticks),
        Scalar::Signed(ticks) => ticks.try_into().ok(),
        _ => None,
    };
    value.scalar().map_or_else(|| ticks(value.view().member("time")?.scalar()?), ticks)
}
