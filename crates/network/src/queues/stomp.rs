//! A bridge queue's connection over STOMP 1.1 or 1.2.

use std::collections::VecDeque;
use std::time::Duration;

use trunkline_broker::Client;
use trunkline_message::{Address, Message};
use trunkline_stomp::{
    Command, Decoded, Decoder, DestinationError, Frame, FrameWriter, Version, has_destination_prefix,
    parse_destination, write_send,
};

use super::BridgeQueue;
use super::remote::{Heard, Remote, Role, WINDOW};
use crate::pump::Periods;

/// How often each end is asked to show that it is alive.
const HEART_BEAT_MS: u64 = 10_000;
const SUBSCRIPTION: &str = "bridge";

pub(super) struct Stomp {
    settings: BridgeQueue,
    role: Role,
    decoder: Decoder,
    version: Version,
    destination: String,
    periods: Periods,
    is_open: bool,
    /// What an ACK calls each delivery.
    unacknowledged: VecDeque<String>,
}

impl Stomp {
    pub fn new(settings: BridgeQueue, role: Role, out: &mut Vec<u8>) -> Self {
        FrameWriter::new(out, Version::V1_0, Command::Connect)
            .header("accept-version", "1.1,1.2")
            .header("host", &settings.virtual_host)
            .header("heart-beat", &format!("{HEART_BEAT_MS},{HEART_BEAT_MS}"))
            .optional_header("login", settings.user.as_deref())
            .optional_header("passcode", settings.password.as_deref())
            .end();
        let prefix = if settings.remote.starts_with('/') { "" } else { "/queue/" };
        Self {
            destination: [prefix, settings.remote.trim_start_matches("queue://")].concat(),
            settings,
            role,
            decoder: Decoder::default(),
            version: Version::V1_2,
            periods: Periods::default(),
            is_open: false,
            unacknowledged: VecDeque::new(),
        }
    }

    fn connected(&mut self, frame: &Frame<'_>, out: &mut Vec<u8>) -> Result<(), String> {
        let version = Version::negotiate(frame.header("version").as_deref()).filter(|it| *it > Version::V1_0);
        self.version = version.ok_or("it speaks neither STOMP 1.1 nor 1.2")?;
        self.decoder.set_version(self.version);
        let beats = frame.header("heart-beat").unwrap_or_default();
        let (sends, wants) = beats.split_once(',').unwrap_or_default();
        let period = |text: &str| {
            let period_ms = text.trim().parse::<u32>().ok().filter(|period_ms| *period_ms > 0)?;
            Some(Duration::from_millis(HEART_BEAT_MS.max(period_ms.into())))
        };
        self.periods =
            Periods { silence_max: period(sends).map(|it| it * 3), keep_alive: period(wants).map(|it| it / 2) };
        self.is_open = self.role == Role::Sender;
        if self.role == Role::Receiver {
            FrameWriter::new(out, self.version, Command::Subscribe)
                .header("id", SUBSCRIPTION)
                .header("destination", &self.destination)
                .header("ack", "client-individual")
                .header("activemq.prefetchSize", &WINDOW.to_string())
                // RabbitMQ's name for it.
                .header("prefetch-count", &WINDOW.to_string())
                .header("receipt", SUBSCRIPTION)
                .end();
        }
        Ok(())
    }

    fn message(&mut self, frame: &Frame<'_>, client: &mut Client) -> Result<Message, String> {
        let name = if self.version == Version::V1_2 { "ack" } else { "message-id" };
        let id = frame.header(name).ok_or_else(|| format!("a MESSAGE has no {name} header"))?;
        self.unacknowledged.push_back(id.into_owned());
        let reply_to = frame.reply_to().filter(|text| has_destination_prefix(text)).and_then(|text| {
            parse_destination::<DestinationError>(&text, |kind, name| Ok(Address::new(kind, name))).ok()
        });
        let message = frame.to_message(self.settings.queue.clone(), reply_to, client.next_serial(), client.now_ms());
        message.map_err(|error| format!("a message is malformed: {error}"))
    }
}

impl Remote for Stomp {
    fn read(
        &mut self,
        input: &mut &[u8],
        client: &mut Client,
        heard: &mut Vec<Heard>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        loop {
            let frame = match self.decoder.decode(input).map_err(|error| format!("it does not speak STOMP: {error}"))? {
                Decoded::NeedMore { used_bytes } => {
                    *input = &input[used_bytes..];
                    return Ok(());
                }
                Decoded::Frame { frame, used_bytes } => {
                    *input = &input[used_bytes..];
                    frame
                }
            };
            match frame.command {
                Command::Connected => self.connected(&frame, out)?,
                Command::Receipt => match frame.header("receipt-id").and_then(|id| id.parse().ok()) {
                    Some(number) => heard.push(Heard::Settled { first: number, last: number, rejection: None }),
                    None => self.is_open = true,
                },
                Command::Message => heard.push(Heard::Message(self.message(&frame, client)?)),
                Command::Error => return Err(format!("it refused: {}", frame.header("message").unwrap_or_default())),
                other => return Err(format!("it sent {}, which only a client sends", other.as_str())),
            }
        }
    }

    fn periods(&self) -> Option<Periods> {
        self.is_open.then_some(self.periods)
    }

    fn send(&mut self, number: u32, message: &Message, _: u64, out: &mut Vec<u8>) -> Result<(), String> {
        write_send(out, self.version, message, &self.destination, &number.to_string())
            .map_err(|error| error.to_string())
    }

    fn acknowledge(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), String> {
        for id in self.unacknowledged.drain(..count) {
            let frame = FrameWriter::new(out, self.version, Command::Ack);
            match self.version {
                Version::V1_2 => frame.header("id", &id).end(),
                _ => frame.header("message-id", &id).header("subscription", SUBSCRIPTION).end(),
            }
        }
        Ok(())
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        out.push(b'\n');
    }

    fn part(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        FrameWriter::new(out, self.version, Command::Disconnect).end();
        Ok(())
    }
}
