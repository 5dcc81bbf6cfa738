//! The options of a listener that decide when a client is dropped, for its silence or for a newer connection.

use super::listener_options::{Setter, flag};

pub(super) const OPTIONS: &[(&str, Setter)] = &[
    ("allowLinkStealing", |listener, value| flag(value).map(|allows| listener.habits.steals_links = Some(allows))),
    ("maxInactivityDuration", |listener, value| {
        milliseconds(value).map(|period_ms| listener.habits.max_inactivity_ms = Some(period_ms))
    }),
    ("useInactivityMonitor", |listener, value| flag(value).map(|uses| listener.habits.ignores_inactivity = !uses)),
    ("defaultHeartBeat", |listener, value| {
        let text = value.to_lowercase().replace("%2c", ",");
        let (sends, wants) = text.split_once(',').ok_or(format!("{value:?} is not two numbers, as in 10000,10000"))?;
        listener.habits.default_heart_beat_ms = (milliseconds(sends)?, milliseconds(wants)?);
        Ok(())
    }),
    ("hbGracePeriodMultiplier", |listener, value| {
        let factor = value.parse().ok().filter(|factor: &f32| *factor > 0.0 && factor.is_finite());
        listener.habits.heart_beat_grace = factor.ok_or(format!("{value:?} is not valid; write a number above 0"))?;
        Ok(())
    }),
    ("defaultKeepAlive", |listener, value| {
        let period_s = milliseconds(value)?.div_ceil(1000);
        listener.habits.default_keep_alive_s = period_s.try_into().unwrap_or(u16::MAX);
        Ok(())
    }),
    ("idleTimeout", |listener, value| {
        milliseconds(value).map(|period_ms| listener.habits.idle_time_out_ms = Some(period_ms))
    }),
];

/// Files write a negative number or a huge one to mean never. The most is 24 days, as Java's int has it.
fn milliseconds(value: &str) -> Result<u32, String> {
    let number: i64 = value.trim().parse().map_err(|_| format!("{value:?} is not valid; write milliseconds"))?;
    Ok(number.clamp(0, i32::MAX.into()) as u32)
}
