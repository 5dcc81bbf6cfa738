//! Recognises a protocol by a client's first bytes.

use std::io;
use std::time::Duration;

use trunkline_sessions::Wire;

use super::replay::Replay;
use super::{Stream, violation};
use crate::protocols::Protocol;

/// A client that stays silent this long is taken to wait for OpenWire's greeting. Any other client that is slower
/// than this is misjudged, so it leaves room for a lost packet or a JVM that is still loading classes.
const SILENCE_MAX: Duration = Duration::from_secs(2);
const QUOTED_BYTES_MAX: usize = 16;

pub(super) async fn protocol<S: Stream>(
    stream: &mut Replay<S>,
    protocols: &[&Protocol],
    handshake_timeout: Duration,
) -> io::Result<Wire> {
    if stream.unread().is_empty() && protocols.iter().any(|protocol| protocol.wire == Wire::OpenWire) {
        match tokio::time::timeout(SILENCE_MAX.min(handshake_timeout / 2), stream.look_further()).await {
            Ok(result) => result?,
            Err(_) => return Ok(Wire::OpenWire),
        }
    }
    let openings = protocols.iter().flat_map(|protocol| protocol.openings.iter().map(|bytes| (protocol.wire, *bytes)));
    let openings: Vec<_> = openings.collect();
    loop {
        let first = stream.unread();
        if let Some((wire, _)) = openings.iter().find(|(_, opening)| first.starts_with(opening)) {
            return Ok(*wire);
        }
        if !openings.iter().any(|(_, opening)| opening.starts_with(first)) {
            return Err(unexpected(first, "a protocol that this listener serves"));
        }
        stream.look_further().await?;
    }
}

/// Says what a client sent instead of what was `expected`, which mostly shows that it has the wrong port.
pub(super) fn unexpected(first: &[u8], expected: &str) -> io::Error {
    let found = match first {
        [0x16, 0x03, ..] => "a TLS handshake".into(),
        [b'G', b'E', b'T', b' ', ..] => "an HTTP request".into(),
        [b'P', b'R', b'O', b'X', b'Y', ..] => "a PROXY header".into(),
        _ => format!("`{}`", first[..first.len().min(QUOTED_BYTES_MAX)].escape_ascii()),
    };
    violation(format!("it began with {found} instead of {expected}"))
}
