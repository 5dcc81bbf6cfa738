//! A socket that carries frames, with a thread that reads and one that keeps it alive.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use trunkline_openwire::{Command, Decoded, Decoder, Encoder, Frame, KeepAliveInfo, Settings, WireFormatInfo};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How many periods of keep-alives a broker may miss, as in a long garbage collection.
const SILENT_PERIODS_MAX: u32 = 4;
/// Above the largest message that Trunkline can be set to take.
pub const FRAME_BYTES_MAX: usize = 1 << 30;

pub struct Socket {
    pub stream: Stream,
    pub settings: Settings,
    pub is_trunkline: bool,
    /// The broker closes the connection on a larger frame.
    pub taken_bytes_max: usize,
}

impl Socket {
    pub fn connect(address: &str) -> io::Result<Self> {
        let mut stream = dial(address)?;
        // With no cache, each frame can be kept and read on its own.
        let offer = WireFormatInfo {
            cache_enabled: false,
            stack_traces: false,
            max_frame_bytes: FRAME_BYTES_MAX as i64,
            ..WireFormatInfo::default()
        };
        stream.write_all(&encode(&Frame::oneway(offer.clone()), Settings::default())?)?;
        let mut reader = BufReader::with_capacity(128 << 10, stream.try_clone()?);
        let greeting = read_frame(&mut reader, Settings::default().frame_bytes_max).unwrap_or_default();
        let Ok(Command::WireFormatInfo(theirs)) = decode(&greeting, Settings::default()) else {
            return Err(io::Error::other("it does not answer in OpenWire"));
        };
        let settings = offer.negotiate(&theirs).map_err(io::Error::other)?;
        let taken_bytes_max = settings.frame_bytes_max;
        // A broker's own limit is on what it takes, and is for it to enforce.
        let settings = Settings { frame_bytes_max: FRAME_BYTES_MAX, ..settings };
        stream.set_read_timeout(settings.max_inactivity.map(|period| period * SILENT_PERIODS_MAX))?;

        let beat = encode(&Frame::oneway(KeepAliveInfo {}), settings)?;
        let stream = Stream::start(stream, reader, settings.keep_alive_interval().map(|interval| (interval, beat)))?;
        Ok(Self {
            stream,
            settings,
            taken_bytes_max,
            is_trunkline: theirs.provider_name.as_deref() == Some("Trunkline"),
        })
    }
}

pub fn dial(address: &str) -> io::Result<TcpStream> {
    let mut stream = Err(io::Error::other("the name has no address"));
    for address in address.to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let stream = stream?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(CONNECT_TIMEOUT))?;
    Ok(stream)
}

/// Frames that begin with their size, as OpenWire's and Core's do.
pub struct Stream {
    stream: Arc<Mutex<TcpStream>>,
    frames: Receiver<io::Result<Vec<u8>>>,
}

impl Stream {
    /// `keep_alive` is a frame, and how often to send it.
    pub fn start(
        stream: TcpStream,
        mut reader: BufReader<TcpStream>,
        keep_alive: Option<(Duration, Vec<u8>)>,
    ) -> io::Result<Self> {
        let (arrivals, frames) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            loop {
                let frame = read_frame(&mut reader, FRAME_BYTES_MAX);
                let is_last = frame.is_err();
                if arrivals.send(frame).is_err() || is_last {
                    break;
                }
            }
        })?;
        let stream = Arc::new(Mutex::new(stream));
        if let Some((interval, beat)) = keep_alive {
            let stream = Arc::downgrade(&stream);
            thread::Builder::new().spawn(move || {
                while stream.upgrade().is_some_and(|stream| write(&stream, &beat).is_ok()) {
                    thread::sleep(interval);
                }
            })?;
        }
        Ok(Self { stream, frames })
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        write(&self.stream, bytes)
    }

    /// `None` if no frame came in time.
    pub fn read(&self, patience: Duration) -> io::Result<Option<Vec<u8>>> {
        match self.frames.recv_timeout(patience) {
            Ok(frame) => frame.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(io::Error::other("it is closed")),
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // This ends the reading thread. It fails only if the socket is already closed.
        let _ = self.stream.lock().unwrap_or_else(PoisonError::into_inner).shutdown(Shutdown::Both);
    }
}

fn write(stream: &Mutex<TcpStream>, bytes: &[u8]) -> io::Result<()> {
    stream.lock().unwrap_or_else(PoisonError::into_inner).write_all(bytes)
}

fn read_frame(reader: &mut impl Read, bytes_max: usize) -> io::Result<Vec<u8>> {
    let closed = || io::Error::other("the broker closed it");
    let mut prefix = [0; 4];
    reader.read_exact(&mut prefix).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => closed(),
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => io::Error::other("the broker has fallen silent"),
        _ => error,
    })?;
    let size_bytes = u32::from_be_bytes(prefix) as usize;
    if size_bytes > bytes_max {
        return Err(io::Error::other(format!("a frame has {size_bytes} bytes, above the limit of {bytes_max}")));
    }
    let mut frame = prefix.to_vec();
    if reader.take(size_bytes as u64).read_to_end(&mut frame)? < size_bytes { Err(closed()) } else { Ok(frame) }
}

pub fn encode(frame: &Frame<'_>, settings: Settings) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Encoder::new(settings).encode(frame, &mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}

pub fn decode(bytes: &[u8], settings: Settings) -> io::Result<Command<'_>> {
    match Decoder::new(settings).decode(bytes).map_err(io::Error::other)? {
        Decoded::Frame { frame, .. } => Ok(frame.command),
        Decoded::NeedMore { .. } => Err(io::Error::other("a frame is cut short")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_of_over_a_gigabyte_is_refused_unread() {
        let cause =
            |size_bytes: u32| read_frame(&mut &size_bytes.to_be_bytes()[..], FRAME_BYTES_MAX).unwrap_err().to_string();
        assert_eq!(cause(1 << 30), "the broker closed it");
        assert!(cause((1 << 30) + 1).contains("above the limit"));
    }
}
