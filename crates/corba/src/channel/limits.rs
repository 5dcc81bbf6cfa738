//! The channels' fixed bounds. `docs/limits.md` lists them.

/// Longest name of a channel, in bytes. A longer key names nothing.
pub(super) const NAME_BYTES_MAX: usize = 255;
/// Most channels. Each costs about two kilobytes.
pub(super) const CHANNELS_MAX: usize = 50_000;
/// Most channels, admins, proxies and filters together.
pub(super) const OBJECTS_MAX: usize = 500_000;
/// Most filters on one admin or proxy. Each event may meet them all.
pub(super) const FILTERS_PER_OBJECT_MAX: usize = 1024;
/// Most event types that one admin or proxy offers or subscribes to.
pub(super) const EVENT_TYPES_MAX: usize = 10_000;
/// Longest domain or type name in an offer or a subscription, in bytes.
pub(super) const TYPE_NAME_BYTES_MAX: usize = 1024;
/// Most pulls that wait at one proxy.
pub(super) const PULLS_WAITING_MAX: usize = 1024;
/// A reply with several events. omniORB drops a longer one by default, and a pull has no acknowledgement.
pub(super) const PULLED_BATCH_BYTES_MAX: usize = 2 << 20;
/// Requests of one connection that wait for the disk, for room or for a client's filter. Past it, it is not read.
pub(super) const REQUESTS_WAITING_MAX: usize = 1024;
/// The same for pushes that wait for a filter, which hold their events meanwhile.
pub(super) const SCREENINGS_WAITING_MAX: usize = 16;
/// For so long a destroyed channel's name makes no new channel, unless a client narrows a reference to it.
pub(super) const TOMBSTONE_MS: u64 = 60_000;
