//! One socket: its handshake, and the loops that move its bytes.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::watch;
use tokio::time::timeout;
use trunkline_openwire::{
    Command, ConnectionControl, ConnectionInfo, Decoded, Decoder, Encoder, Frame, Settings, WireFormatInfo,
};

use super::OpenWire;
use super::consuming::Dispatch;
use super::convert::{Unpacker, refusal};
use super::endpoint::{Endpoint, Stream};
use super::state::State;
use crate::transport::Key;
use crate::{Error, ErrorKind, Result};

/// How much room each read has, at least.
const READ_BYTES: usize = 128 << 10;

/// A buffer that a large message has grown shrinks back to this.
const BUFFER_BYTES_KEPT: usize = 1 << 20;

/// How long the broker has to close its end after our goodbye. Closing ours with bytes unread would reset the
/// connection.
const LINGER: Duration = Duration::from_secs(2);

type Writer = WriteHalf<Box<dyn Stream>>;

/// A socket whose broker has accepted the login.
pub(super) struct Socket {
    reader: Reader,
    writer: Writer,
    settings: Settings,
    /// What the broker last said of its cluster.
    pub control: watch::Sender<ConnectionControl>,
}

/// What the connection's state needs of a new socket.
pub(super) struct Greeting {
    pub encoder: Encoder,
    pub is_trunkline: bool,
}

impl Socket {
    pub async fn open(endpoint: &Endpoint, login: &ConnectionInfo) -> Result<(Self, Greeting)> {
        let stream = endpoint.open().await?;
        Self::greet(stream, endpoint, login).await.map_err(|error| match error.kind() {
            ErrorKind::ConnectionLost => endpoint
                .failure(ErrorKind::Unreachable, format_args!("it did not finish OpenWire's handshake ({error})")),
            _ => error,
        })
    }

    async fn greet(stream: Box<dyn Stream>, endpoint: &Endpoint, login: &ConnectionInfo) -> Result<(Self, Greeting)> {
        let (stream, mut writer) = tokio::io::split(stream);
        // No limit of our own: the broker's applies, and the buffer grows only as bytes arrive.
        let mut offer = WireFormatInfo { max_frame_bytes: i32::MAX.into(), stack_traces: false, ..Default::default() };
        endpoint.dialling.max_inactivity.inspect(|period| offer.max_inactivity_ms = period.as_millis() as i64);
        write_frame(&Frame::oneway(offer.clone()), &mut Encoder::default(), &mut writer).await?;

        let mut reader = Reader { stream, buffer: Vec::new(), decoder: Decoder::default() };
        let foreign = || Error::new(ErrorKind::Protocol, "the server does not speak OpenWire");
        let theirs = reader.until(|command| match command {
            Command::WireFormatInfo(offer) => Some(Ok(offer)),
            _ => Some(Err(foreign())),
        });
        let theirs =
            theirs.await.map_err(|error| if error.kind() == ErrorKind::Protocol { foreign() } else { error })?;
        let settings = offer.negotiate(&theirs).map_err(|error| protocol_error(&error))?;
        let (mut encoder, control) = (Encoder::new(settings), watch::Sender::default());
        reader.decoder = Decoder::new(settings);

        write_frame(&Frame::request(0, login.clone()), &mut encoder, &mut writer).await?;
        let admitted = reader.until(|command| match command {
            Command::Response(_) => Some(Ok(())),
            Command::ExceptionResponse(response) => Some(Err(refusal(response.exception))),
            Command::ConnectionError(error) => Some(Err(refusal(error.exception))),
            Command::ConnectionControl(update) => {
                control.send_replace(update);
                None
            }
            _ => None,
        });
        admitted.await?;
        let is_trunkline = theirs.provider_name.as_deref() == Some("Trunkline");
        Ok((Self { reader, writer, settings, control }, Greeting { encoder, is_trunkline }))
    }

    /// Returns why it has ended.
    pub async fn run(self, link: &OpenWire) -> Error {
        let Self { reader, writer, settings, control } = self;
        let (Err(cause) | Ok(cause)) = tokio::select! {
            ended = reader.run(link, settings, &control) => ended,
            ended = write(writer, link, settings.keep_alive_interval()) => ended,
        };
        cause
    }
}

async fn write_frame(frame: &Frame<'_>, encoder: &mut Encoder, writer: &mut Writer) -> Result<()> {
    let mut bytes = Vec::new();
    encoder.encode(frame, &mut bytes).map_err(|error| Error::invalid(error.to_string()))?;
    write_bytes(&bytes, writer).await
}

async fn write_bytes(bytes: &[u8], writer: &mut Writer) -> Result<()> {
    writer.write_all(bytes).await.map_err(Error::lost)?;
    writer.flush().await.map_err(Error::lost)
}

async fn write(mut writer: Writer, link: &OpenWire, keep_alive: Option<Duration>) -> Result<Error> {
    let mut batch = Vec::new();
    loop {
        let open = {
            let mut state = link.state.lock();
            state.write_acknowledgements();
            state.progress();
            std::mem::swap(&mut state.requests.unwritten, &mut batch);
            state.check_open()
        };
        write_bytes(&batch, &mut writer).await?;
        batch.clear();
        batch.shrink_to(BUFFER_BYTES_KEPT);
        if let Err(cause) = open {
            writer.shutdown().await.map_err(Error::lost)?;
            tokio::time::sleep(LINGER).await;
            return Ok(cause);
        }
        if timeout(keep_alive.unwrap_or(Duration::MAX), link.writable.notified()).await.is_err() {
            link.state.lock().keep_alive();
        }
    }
}

struct Reader {
    stream: ReadHalf<Box<dyn Stream>>,
    buffer: Vec<u8>,
    decoder: Decoder,
}

/// A frame, decoded before the lock is taken.
enum Event {
    Answer(i32, Result<()>),
    Dispatch(Key, Dispatch),
    DispatchedAll(Key),
    ConsumerClosed(Key),
    KeepAliveWanted,
}

impl Reader {
    /// Reads commands until `pick` has an outcome.
    async fn until<T>(&mut self, mut pick: impl FnMut(Command<'_>) -> Option<Result<T>>) -> Result<T> {
        loop {
            match self.decoder.decode(&self.buffer).map_err(|error| protocol_error(&error))? {
                Decoded::Frame { frame, used_bytes } => {
                    let picked = pick(frame.command);
                    self.buffer.drain(..used_bytes);
                    if let Some(outcome) = picked {
                        return outcome;
                    }
                    continue;
                }
                Decoded::NeedMore { .. } => {}
            }
            self.fill(None).await?;
        }
    }

    async fn run(
        mut self,
        link: &OpenWire,
        settings: Settings,
        control: &watch::Sender<ConnectionControl>,
    ) -> Result<Error> {
        let mut silence_max = settings.max_inactivity.map(|limit| limit + settings.inactivity_initial_delay);
        let (mut events, mut unpacker) = (Vec::new(), Unpacker::default());
        loop {
            let decoded = self.decode_all(&mut events, &mut unpacker, control);
            link.with(|state| apply(&mut events, state));
            decoded?;
            self.fill(silence_max).await?;
            silence_max = settings.max_inactivity;
        }
    }

    fn decode_all(
        &mut self,
        events: &mut Vec<Event>,
        unpacker: &mut Unpacker,
        control: &watch::Sender<ConnectionControl>,
    ) -> Result<()> {
        let mut start = 0;
        while let Decoded::Frame { frame, used_bytes } =
            self.decoder.decode(&self.buffer[start..]).map_err(|error| protocol_error(&error))?
        {
            start += used_bytes;
            events.push(match frame.command {
                Command::Response(response) => Event::Answer(response.correlation_id, Ok(())),
                Command::ExceptionResponse(it) => Event::Answer(it.correlation_id, Err(refusal(it.exception))),
                Command::MessageDispatch(dispatch) => {
                    let key = dispatch.consumer_id.value.cast_unsigned();
                    match dispatch.message {
                        Some(wire) => {
                            let nowhere = || Error::new(ErrorKind::Protocol, "the broker sent a message from nowhere");
                            let from = dispatch.destination.or_else(|| wire.destination.clone()).ok_or_else(nowhere)?;
                            let redeliveries = dispatch.redelivery_counter.max(0).cast_unsigned();
                            let content = unpacker.unpack(&wire, &from);
                            Event::Dispatch(key, Dispatch { copy: (wire.message_id, from), redeliveries, content })
                        }
                        None => Event::DispatchedAll(key),
                    }
                }
                Command::ConsumerControl(it) if it.close => Event::ConsumerClosed(it.consumer_id.value.cast_unsigned()),
                Command::KeepAliveInfo(_) if frame.response_required => Event::KeepAliveWanted,
                Command::ConnectionControl(update) => {
                    control.send_replace(update);
                    continue;
                }
                Command::ConnectionError(error) => return Err(refusal(error.exception)),
                Command::ShutdownInfo(_) => return Err(Error::lost("the broker is shutting down")),
                _ => continue,
            });
        }
        if start > 0 {
            self.buffer.drain(..start);
            self.buffer.shrink_to(BUFFER_BYTES_KEPT);
        }
        Ok(())
    }

    async fn fill(&mut self, silence_max: Option<Duration>) -> Result<()> {
        self.buffer.reserve(READ_BYTES);
        let limit = silence_max.unwrap_or(Duration::MAX);
        match timeout(limit, self.stream.read_buf(&mut self.buffer)).await {
            Ok(Ok(0)) => Err(Error::lost("the broker closed it")),
            Ok(read) => read.map(drop).map_err(Error::lost),
            Err(_) => Err(Error::lost(format!("the broker was silent for {limit:?}"))),
        }
    }
}

fn apply(events: &mut Vec<Event>, state: &mut State) {
    let mut served = Vec::new();
    for event in events.drain(..) {
        match event {
            Event::Answer(command_id, result) => state.answer(command_id, result),
            Event::Dispatch(key, dispatch) => {
                state.dispatch(key, dispatch);
                served.extend((served.last() != Some(&key)).then_some(key));
            }
            Event::DispatchedAll(key) => state.deliver(key, true),
            Event::ConsumerClosed(key) => state.dismiss_consumer(key),
            Event::KeepAliveWanted => state.keep_alive(),
        }
    }
    served.into_iter().for_each(|key| state.deliver(key, false));
    state.progress();
}

fn protocol_error(cause: &dyn std::error::Error) -> Error {
    Error::new(ErrorKind::Protocol, format!("the broker cannot be understood: {cause}"))
}
