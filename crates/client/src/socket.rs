//! The handshake, and the task that moves bytes between a socket and its [`Link`].

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::time::timeout;
use trunkline_openwire::{Command, Decoded, Decoder, Encoder, Frame, Settings, WireFormatInfo};

use crate::consumer::Arrival;
use crate::link::{Link, State};
use crate::{Error, ErrorKind, Result};

/// How much room each read has, at least.
const READ_BYTES: usize = 128 << 10;

/// A buffer that a large message has grown shrinks back to this.
const BUFFER_BYTES_KEPT: usize = 1 << 20;

/// How long the broker has to close its end after our goodbye. Closing ours with bytes unread would reset the
/// connection, and the broker might lose the last acknowledgements.
const LINGER: Duration = Duration::from_secs(2);

/// Exchanges offers, and starts the socket's task.
pub(crate) async fn start(stream: TcpStream) -> Result<Arc<Link>> {
    stream.set_nodelay(true).map_err(Error::lost)?;
    let (socket, mut writer) = stream.into_split();
    // No limit of our own: the broker's applies, and the buffer grows only as bytes arrive.
    let offer = WireFormatInfo { max_frame_bytes: i32::MAX.into(), stack_traces: false, ..WireFormatInfo::default() };
    let mut bytes = Vec::new();
    Encoder::default().encode(&Frame::oneway(offer.clone()), &mut bytes).map_err(Error::unsendable)?;
    writer.write_all(&bytes).await.map_err(Error::lost)?;

    let mut reader = Reader { socket, buffer: Vec::new() };
    let settings = offer.negotiate(&reader.offer().await?).map_err(|error| protocol_error(&error))?;
    let link = Arc::new(Link::new(settings));
    tokio::spawn(run(StopOnDrop(link.clone()), reader, writer, settings));
    Ok(link)
}

/// Wakes every waiter even if the runtime drops the task.
struct StopOnDrop(Arc<Link>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop(Error::lost("its runtime has shut down"));
    }
}

async fn run(link: StopOnDrop, reader: Reader, writer: OwnedWriteHalf, settings: Settings) {
    let ended = tokio::select! {
        ended = reader.run(&link.0, settings) => ended,
        ended = write(writer, &link.0, settings.keep_alive_interval()) => ended,
    };
    if let Err(cause) = ended {
        link.0.stop(cause);
    }
}

async fn write(mut socket: OwnedWriteHalf, link: &Link, keep_alive: Option<Duration>) -> Result<()> {
    let mut batch = Vec::new();
    loop {
        if timeout(keep_alive.unwrap_or(Duration::MAX), link.writable.notified()).await.is_err() {
            link.with(State::keep_alive);
        }
        let ended = link.with(|state| {
            std::mem::swap(&mut state.unwritten, &mut batch);
            state.ended.clone()
        });
        link.progressed.notify_waiters();
        socket.write_all(&batch).await.map_err(Error::lost)?;
        batch.clear();
        batch.shrink_to(BUFFER_BYTES_KEPT);
        if let Some(cause) = ended {
            socket.shutdown().await.map_err(Error::lost)?;
            tokio::time::sleep(LINGER).await;
            return Err(cause);
        }
    }
}

struct Reader {
    socket: OwnedReadHalf,
    buffer: Vec<u8>,
}

impl Reader {
    async fn offer(&mut self) -> Result<WireFormatInfo> {
        loop {
            match Decoder::default().decode(&self.buffer) {
                Ok(Decoded::NeedMore { .. }) => self.fill(None).await?,
                Ok(Decoded::Frame { frame: Frame { command: Command::WireFormatInfo(offer), .. }, used_bytes }) => {
                    self.buffer.drain(..used_bytes);
                    return Ok(offer);
                }
                _ => return Err(Error::new(ErrorKind::Protocol, "the server does not speak OpenWire")),
            }
        }
    }

    async fn run(mut self, link: &Link, settings: Settings) -> Result<()> {
        let mut decoder = Decoder::new(settings);
        let mut silence_max = settings.max_inactivity.map(|limit| limit + settings.inactivity_initial_delay);
        loop {
            let mut start = 0;
            while let Decoded::Frame { frame, used_bytes } =
                decoder.decode(&self.buffer[start..]).map_err(|error| protocol_error(&error))?
            {
                start += used_bytes;
                handle(frame, link)?;
            }
            if start > 0 {
                self.buffer.drain(..start);
                self.buffer.shrink_to(BUFFER_BYTES_KEPT);
                link.progressed.notify_waiters();
            }
            self.fill(silence_max).await?;
            silence_max = settings.max_inactivity;
        }
    }

    async fn fill(&mut self, silence_max: Option<Duration>) -> Result<()> {
        self.buffer.reserve(READ_BYTES);
        let limit = silence_max.unwrap_or(Duration::MAX);
        match timeout(limit, self.socket.read_buf(&mut self.buffer)).await {
            Ok(Ok(0)) => Err(Error::lost("the broker closed it")),
            Ok(read) => read.map(drop).map_err(Error::lost),
            Err(_) => Err(Error::lost(format!("the broker was silent for {limit:?}"))),
        }
    }
}

fn handle(frame: Frame<'_>, link: &Link) -> Result<()> {
    match frame.command {
        Command::Response(response) => link.with(|state| state.answer(response.correlation_id, Ok(()))),
        Command::ExceptionResponse(response) => {
            link.with(|state| state.answer(response.correlation_id, Err(Error::from_broker(response.exception))));
        }
        Command::MessageDispatch(dispatch) => {
            let key = dispatch.consumer_id.value;
            if let Some(arrival) = Arrival::new(dispatch) {
                // With no inbox the consumer has closed, and the broker takes the message back.
                link.with(|state| state.inboxes.get(&key).map(|(_, inbox)| inbox.arrivals.send(arrival)));
            }
        }
        Command::ConsumerControl(control) if control.close => {
            link.with(|state| state.remove_consumer(control.consumer_id.value));
        }
        Command::KeepAliveInfo(_) if frame.response_required => link.with(State::keep_alive),
        Command::ConnectionError(error) => return Err(Error::from_broker(error.exception)),
        Command::ShutdownInfo(_) => return Err(Error::lost("the broker is shutting down")),
        _ => {}
    }
    Ok(())
}

fn protocol_error(cause: &dyn std::error::Error) -> Error {
    Error::new(ErrorKind::Protocol, format!("the broker cannot be understood: {cause}"))
}
