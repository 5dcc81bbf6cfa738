//! An OpenWire connection to another broker: its handshake, its framing and its keep-alives.

use trunkline_openwire::{
    Command, ConnectionId, ConnectionInfo, ConsumerId, Decoded, Decoder, Encoder, Frame, JavaException, KeepAliveInfo,
    ProducerId, SessionId, SessionInfo, WireFormatInfo,
};

use crate::pump::Periods;

pub(crate) struct Channel {
    decoder: Decoder,
    pub encoder: Encoder,
    pub is_negotiated: bool,
    /// It has one session, with one producer and one consumer.
    pub connection: ConnectionId,
}

impl Channel {
    /// Opens the handshake.
    pub fn calling(connection: ConnectionId, out: &mut Vec<u8>) -> Self {
        let mut encoder = Encoder::default();
        // It cannot fail: an offer is far smaller than a frame.
        let _ = encoder.encode(&Frame::oneway(WireFormatInfo::default()), out);
        Self { decoder: Decoder::default(), encoder, is_negotiated: false, connection }
    }

    /// Carries on from a handshake that is over.
    pub fn negotiated(connection: ConnectionId, decoder: Decoder, encoder: Encoder) -> Self {
        Self { decoder, encoder, is_negotiated: true, connection }
    }

    /// The next whole frame of `input`, which is moved past it. The peer's offer takes effect here.
    pub fn next<'a>(&mut self, input: &mut &'a [u8], out: &mut Vec<u8>) -> Result<Option<Frame<'a>>, String> {
        let decoded = self.decoder.decode(input).map_err(|error| format!("it does not speak OpenWire: {error}"))?;
        let Decoded::Frame { frame, used_bytes } = decoded else { return Ok(None) };
        *input = &input[used_bytes..];
        match &frame.command {
            Command::WireFormatInfo(theirs) if !self.is_negotiated => {
                let settings = WireFormatInfo::default().negotiate(theirs).map_err(|error| error.to_string())?;
                (self.decoder, self.encoder) = (Decoder::new(settings), Encoder::new(settings));
                self.is_negotiated = true;
            }
            Command::WireFormatInfo(_) => return Err("it sent WireFormatInfo twice".into()),
            _ if !self.is_negotiated => return Err("its first frame is not WireFormatInfo".into()),
            Command::KeepAliveInfo(_) if frame.response_required => self.keep_alive(out),
            Command::ConnectionError(error) => return Err(refusal(&error.exception)),
            Command::ShutdownInfo(_) => return Err("it is shutting down".into()),
            _ => {}
        }
        Ok(Some(frame))
    }

    pub fn send(&mut self, frame: &Frame<'_>, out: &mut Vec<u8>) -> Result<(), String> {
        self.encoder.encode(frame, out).map_err(|error| error.to_string())
    }

    pub fn tell<'a>(&mut self, command: impl Into<Command<'a>>, out: &mut Vec<u8>) -> Result<(), String> {
        self.send(&Frame::oneway(command), out)
    }

    pub fn login(&self, client_id: String, user: Option<&str>, password: Option<&str>) -> ConnectionInfo {
        ConnectionInfo {
            connection_id: self.connection.clone(),
            client_id: Some(client_id),
            user_name: user.map(Into::into),
            password: password.map(Into::into),
            ..ConnectionInfo::default()
        }
    }

    pub fn session(&self) -> SessionInfo {
        SessionInfo { session_id: SessionId { connection: self.connection.clone(), value: 1 } }
    }

    pub fn producer(&self) -> ProducerId {
        ProducerId { connection: self.connection.clone(), session: 1, value: 1 }
    }

    pub fn consumer(&self) -> ConsumerId {
        ConsumerId { connection: self.connection.clone(), session: 1, value: 1 }
    }

    pub fn keep_alive(&mut self, out: &mut Vec<u8>) {
        // It cannot fail: no frame is smaller.
        let _ = self.tell(KeepAliveInfo {}, out);
    }

    pub fn periods(&self) -> Periods {
        let settings = self.encoder.settings();
        // Java looks at its own silence every third of the period, and may just have missed one look.
        let silence_max = settings.max_inactivity.map(|period| period.saturating_add(period / 2));
        Periods { silence_max, keep_alive: settings.keep_alive_interval() }
    }
}

pub(crate) fn refusal(exception: &Option<JavaException>) -> String {
    exception.as_ref().map_or_else(|| "it refused, and gave no cause".into(), |cause| format!("it refused: {cause}"))
}
