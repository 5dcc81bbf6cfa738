//! The handshake: version, heart-beats and client id.

use std::task::Poll;
use std::time::Duration;

use trunkline_broker::Identity;
use trunkline_stomp::{Command, Frame, FrameWriter, Version};

use super::{Refusal, Stomp, frame_limits};
use crate::context::{Context, Phase};

impl Stomp {
    pub(super) fn connect(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<Poll<()>, Refusal> {
        let offered = frame.header("accept-version");
        let version = Version::negotiate(offered.as_deref()).ok_or_else(|| {
            Refusal::fatal(format!(
                "Invalid Protocol version[{}], supported versions are: 1.2,1.1,1.0",
                offered.unwrap_or_default()
            ))
        })?;
        let habits = context.entrance.habits;
        let (sends_every_ms, wants_every_ms) = heart_beat(frame, habits.default_heart_beat_ms)?;
        let client_id = frame.header("client-id").or_else(|| frame.header("activemq.clientId"));
        let client_id = client_id.filter(|id| !id.is_empty());
        let client_id = client_id.map_or_else(|| context.client.connection_id().to_owned(), Into::into);
        let login = frame.header("login");
        let passcode = frame.exact_header("passcode");
        let passcode = if version == Version::V1_0 { passcode.map(<[u8]>::trim_ascii) } else { passcode };
        if context.log_in(login.as_deref(), passcode)?.is_pending() {
            return Ok(Poll::Pending);
        }
        let takes_over = habits.steals_links == Some(true);
        let identity = Identity { client_id: &client_id, user: login.as_deref(), connection_id: None, takes_over };
        if context.identify(&identity)?.is_pending() {
            return Ok(Poll::Pending);
        }
        self.version = version;
        self.decoder.set_version(version);
        self.decoder.set_limits(frame_limits(context.limits.message_bytes_max));
        // Both directions get a margin of two, as the specification advises for timing errors.
        let interval = |every_ms: u64| (every_ms > 0).then(|| Duration::from_millis(every_ms));
        let silence_max_ms = (sends_every_ms as f64 * f64::from(habits.heart_beat_grace.max(2.0))) as u64;
        context.liveness.agree(interval(silence_max_ms), interval(wants_every_ms.div_ceil(2)));
        context.phase = Phase::Open;
        let request_id = frame.header("request-id").or_else(|| frame.receipt());
        context.reply(|out| {
            FrameWriter::new(out, version, Command::Connected)
                .header("server", concat!("Trunkline/", env!("CARGO_PKG_VERSION")))
                .header("heart-beat", &format!("{wants_every_ms},{sends_every_ms}"))
                .header("session", &client_id)
                .header("version", version.as_str())
                .optional_header("response-id", request_id.as_deref())
                .optional_header("receipt-id", request_id.as_deref())
                .end();
        });
        Ok(Poll::Ready(()))
    }
}

fn heart_beat(frame: &Frame<'_>, otherwise: (u32, u32)) -> Result<(u64, u64), Refusal> {
    let Some(text) = frame.header("heart-beat") else { return Ok((otherwise.0.into(), otherwise.1.into())) };
    let parsed =
        text.split_once(',').and_then(|(sends, wants)| Some((sends.trim().parse().ok()?, wants.trim().parse().ok()?)));
    parsed.ok_or_else(|| {
        Refusal::fatal(format!("Invalid heart-beat header: {text:?} is not two numbers, as in 10000,10000"))
    })
}
