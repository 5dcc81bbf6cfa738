//! A socket, with or without TLS, that one thread reads while another writes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Instant;

use parking_lot::Mutex;

use super::tls::explained;
use crate::limits::CONNECTION_SILENCE_MAX;

const READ_BYTES: usize = 64 << 10;

pub struct Stream {
    socket: TcpStream,
    /// Never held while the socket is waited for.
    tls: Option<Mutex<rustls::Connection>>,
}

/// What has been read, and not used yet.
pub struct Input {
    pub plain: Vec<u8>,
    raw: Vec<u8>,
}

impl Input {
    pub fn new() -> Self {
        Self { plain: Vec::new(), raw: vec![0; READ_BYTES] }
    }
}

impl Stream {
    pub fn new(socket: TcpStream, tls: Option<rustls::Connection>) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(CONNECTION_SILENCE_MAX))?;
        socket.set_write_timeout(Some(CONNECTION_SILENCE_MAX))?;
        let tls = tls.map(|mut tls| {
            tls.set_buffer_limit(None);
            Mutex::new(tls)
        });
        Ok(Self { socket, tls })
    }

    /// Sends `hello`, and reads as many bytes of the other side's. TLS holds ours back until its handshake is done.
    pub fn exchange(&self, hello: &[u8], input: &mut Input) -> io::Result<Vec<u8>> {
        let started = Instant::now();
        self.write(hello)?;
        while input.plain.len() < hello.len() {
            if started.elapsed() > CONNECTION_SILENCE_MAX {
                return Err(io::Error::other("it took too long to say who it is"));
            }
            let read = self.read(input);
            // After a failure, this tells the other side why.
            read.and(self.write(&[]))?;
        }
        Ok(input.plain.drain(..hello.len()).collect())
    }

    pub fn read(&self, input: &mut Input) -> io::Result<()> {
        let mut raw = match (&self.socket).read(&mut input.raw) {
            Ok(0) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "the other side closed it")),
            Ok(bytes) => &input.raw[..bytes],
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(io::Error::other("it fell silent")),
            Err(error) => return Err(error),
        };
        let Some(tls) = &self.tls else {
            input.plain.extend_from_slice(raw);
            return Ok(());
        };
        let mut tls = tls.lock();
        while !raw.is_empty() && tls.read_tls(&mut raw)? > 0 {
            let bytes = tls.process_new_packets().map_err(explained)?.plaintext_bytes_to_read();
            let start = input.plain.len();
            input.plain.resize(start + bytes, 0);
            tls.reader().read_exact(&mut input.plain[start..])?;
        }
        Ok(())
    }

    pub fn write(&self, plain: &[u8]) -> io::Result<()> {
        let Some(tls) = &self.tls else { return (&self.socket).write_all(plain) };
        let (mut tls, mut raw) = (tls.lock(), Vec::new());
        tls.writer().write_all(plain)?;
        while tls.wants_write() {
            tls.write_tls(&mut raw)?;
        }
        drop(tls);
        (&self.socket).write_all(&raw)
    }

    pub fn shut_down(&self, how: Shutdown) {
        _ = self.socket.shutdown(how);
    }
}
