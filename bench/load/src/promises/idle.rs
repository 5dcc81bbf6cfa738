//! Connections that log in and then do nothing.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use trunkline_message::Address;
use trunkline_openwire::{
    Command, ConnectionId, ConnectionInfo, ConsumerId, ConsumerInfo, Decoded, Decoder, Encoder, Frame, WireFormatInfo,
};

use super::Client;
use crate::client::open_socket;
use crate::{Figures, announce_measuring};

const OPENWIRE_PORT: u16 = 61616;
/// The broker has this long to settle before its memory is read, and the harness as long to read it.
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Stomp,
    /// As the Java client, with its consumer of advisories about temporary destinations
    Openwire,
}

pub fn run(kind: Kind, connections: u64) -> Result<Figures> {
    let start = Instant::now();
    let open = |number| match kind {
        Kind::Stomp => Client::connect().map(Client::into_socket),
        Kind::Openwire => open_as_java(number),
    };
    let sockets = (0..connections).map(|number| open(number).with_context(|| format!("connection {number}")));
    let sockets = sockets.collect::<Result<Vec<_>>>()?;
    let figures = Figures::totals(connections, start);
    thread::sleep(PAUSE);
    announce_measuring();
    thread::sleep(PAUSE);
    for mut socket in &sockets {
        socket.set_nonblocking(true)?;
        let is_open = socket.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        ensure!(is_open, "the broker closed an idle connection");
    }
    Ok(figures)
}

fn open_as_java(number: u64) -> Result<TcpStream> {
    // Nothing here sends keep-alives, so the broker is asked to wait long for them.
    let offer = WireFormatInfo { max_inactivity_ms: 600_000, ..WireFormatInfo::default() };
    let mut link = Link { socket: open_socket(OPENWIRE_PORT)?, input: Vec::new() };
    link.write(&mut Encoder::default(), &Frame::oneway(offer.clone()))?;
    let theirs = link.read(&mut Decoder::default(), |command| match command {
        Command::WireFormatInfo(theirs) => Some(theirs),
        _ => None,
    })?;
    let settings = offer.negotiate(&theirs)?;
    let (mut encoder, mut decoder) = (Encoder::new(settings), Decoder::new(settings));

    let connection = ConnectionId::new(format!("ID:bench.example.com-40000-1700000000000-1:{number}"));
    let login = ConnectionInfo {
        connection_id: connection.clone(),
        client_id: Some(format!("ID:bench.example.com-40000-1700000000000-0:{number}")),
        manageable: true,
        client_master: true,
        ..ConnectionInfo::default()
    };
    let advisories = ConsumerInfo {
        consumer_id: ConsumerId { connection, session: -1, value: 1 },
        destination: Some(Address::topic("ActiveMQ.Advisory.TempQueue,ActiveMQ.Advisory.TempTopic")),
        prefetch_size: 1000,
        no_local: true,
        dispatch_async: true,
        ..ConsumerInfo::default()
    };
    for request in [Frame::request(1, login), Frame::request(2, advisories)] {
        link.write(&mut encoder, &request)?;
        link.read(&mut decoder, |command| matches!(command, Command::Response(_)).then_some(()))?;
    }
    Ok(link.socket)
}

struct Link {
    socket: TcpStream,
    input: Vec<u8>,
}

impl Link {
    fn write(&mut self, encoder: &mut Encoder, frame: &Frame<'_>) -> Result<()> {
        let mut bytes = Vec::new();
        encoder.encode(frame, &mut bytes)?;
        Ok(self.socket.write_all(&bytes)?)
    }

    /// Reads on until `pick` takes a command.
    fn read<T>(&mut self, decoder: &mut Decoder, pick: impl Fn(Command<'_>) -> Option<T>) -> Result<T> {
        loop {
            match decoder.decode(&self.input)? {
                Decoded::NeedMore { total_bytes } => {
                    let filled = self.input.len();
                    self.input.resize(total_bytes, 0);
                    self.socket.read_exact(&mut self.input[filled..]).context("nothing came from the broker")?;
                }
                Decoded::Frame { frame: Frame { command: Command::ExceptionResponse(refusal), .. }, .. } => {
                    bail!("the broker sent: {refusal:?}")
                }
                Decoded::Frame { frame, .. } => {
                    let picked = pick(frame.command);
                    self.input.clear();
                    if let Some(picked) = picked {
                        return Ok(picked);
                    }
                }
            }
        }
    }
}
