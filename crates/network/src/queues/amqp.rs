//! A bridge queue's connection over AMQP 1.0: SASL, one session and one link. Section numbers are the standard's.

use std::collections::VecDeque;
use std::time::Duration;

use trunkline_amqp::{
    self as wire, AMQP_HEADER, Accepted, Attach, Begin, Body, Close, Composite, DeliveryState, Disposition,
    EMPTY_FRAME, FRAME_BYTES_MIN, Flow, Frame, FrameError, Incoming, Open, Outcome, SASL_HEADER, SaslInit, Source,
    Symbol, Symbols, Target, TargetKind, Transfer, condition, put_frame, put_message,
};
use trunkline_broker::Client;
use trunkline_message::Message;

use super::BridgeQueue;
use super::remote::{Heard, Remote, Role, WINDOW};
use crate::pump::Periods;

const FRAME_BYTES_MAX: u32 = 1 << 20;
/// A message that grows past this, frame by frame, ends the connection.
const MESSAGE_BYTES_MAX: usize = 128 << 20;
/// At least what a frame's header and a transfer take.
const TRANSFER_BYTES_MAX: usize = 48;
/// Link credit is what bounds the flow, so the session's window is as wide as can be.
const SESSION_WINDOW: u32 = i32::MAX.cast_unsigned();
const IDLE_TIME_OUT: Duration = Duration::from_secs(30);
/// `snd_settle_mode` for deliveries that wait for an outcome.
const SENDER_UNSETTLED: u8 = 0;
/// Rejections that say nothing against the message, which is tried again.
const PASSING: [&str; 4] = [
    condition::RESOURCE_LIMIT_EXCEEDED,
    condition::UNAUTHORIZED_ACCESS,
    condition::NOT_FOUND,
    condition::INTERNAL_ERROR,
];

pub(super) struct Amqp {
    settings: BridgeQueue,
    role: Role,
    id: String,
    /// The protocol header that must come next.
    awaited_header: Option<[u8; 8]>,
    is_open: bool,
    keep_alive: Option<Duration>,
    frame_bytes_max: usize,
    next_incoming_id: u32,
    next_outgoing_id: u32,
    /// Frames that the peer's session still takes.
    peer_window: u32,
    /// Transfers that wait for that window.
    frames: VecDeque<Vec<u8>>,
    delivery_count: u32,
    credit: u32,
    /// The id of a delivery that is arriving, and its bytes so far.
    partial: Option<(u32, Vec<u8>)>,
    unacknowledged: VecDeque<u32>,
}

fn put<'a>(out: &mut Vec<u8>, body: &impl Composite<'a>) {
    put_frame(out, 0, body, |_| {});
}

fn refusal(error: Option<wire::Error<'_>>) -> String {
    let describe =
        |error: wire::Error<'_>| format!("{} ({})", error.description.unwrap_or_default(), error.condition.0);
    format!("it refused: {}", error.map_or_else(|| "no cause was given".into(), describe))
}

impl Amqp {
    pub fn new(settings: BridgeQueue, role: Role, id: &str, out: &mut Vec<u8>) -> Self {
        out.extend_from_slice(&SASL_HEADER);
        Self {
            settings,
            role,
            id: id.into(),
            awaited_header: Some(SASL_HEADER),
            is_open: false,
            keep_alive: None,
            frame_bytes_max: FRAME_BYTES_MIN as usize,
            next_incoming_id: 0,
            next_outgoing_id: 0,
            peer_window: 0,
            frames: VecDeque::new(),
            delivery_count: 0,
            credit: 0,
            partial: None,
            unacknowledged: VecDeque::new(),
        }
    }

    fn log_in(&self, offered: Symbols<'_>, out: &mut Vec<u8>) -> Result<(), String> {
        let BridgeQueue { user, password, virtual_host, .. } = &self.settings;
        let (mechanism, response) = match user {
            Some(user) => ("PLAIN", format!("\0{user}\0{}", password.as_deref().unwrap_or_default())),
            None if offered.contains("EXTERNAL") => ("EXTERNAL", String::new()),
            None => ("ANONYMOUS", String::new()),
        };
        if !offered.contains(mechanism) {
            return Err(format!("it does not offer the SASL mechanism {mechanism}; check `user` and `password`"));
        }
        let initial_response = Some(response.as_bytes());
        put(out, &SaslInit { mechanism: Symbol(mechanism), initial_response, hostname: Some(virtual_host) });
        Ok(())
    }

    fn open(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&AMQP_HEADER);
        let open = Open {
            container_id: &self.id,
            hostname: Some(&self.settings.virtual_host),
            max_frame_size: Some(FRAME_BYTES_MAX),
            idle_time_out_ms: Some(IDLE_TIME_OUT.as_millis() as u32),
            ..Open::default()
        };
        put(out, &open);
        put(out, &Begin { incoming_window: SESSION_WINDOW, outgoing_window: SESSION_WINDOW, ..Begin::default() });
    }

    fn attach(&self, out: &mut Vec<u8>) {
        let (address, capabilities) = (Some(&*self.settings.remote), Symbols::Listed(&["queue"]));
        let (role, source, target) = match self.role {
            Role::Sender => {
                (wire::Role::Sender, Source::default(), Target { address, capabilities, ..Target::default() })
            }
            Role::Receiver => {
                (wire::Role::Receiver, Source { address, capabilities, ..Source::default() }, Target::default())
            }
        };
        let attach = Attach {
            name: &self.id,
            role,
            snd_settle_mode: Some(SENDER_UNSETTLED),
            source: Some(source),
            target: Some(TargetKind::Node(target)),
            initial_delivery_count: (self.role == Role::Sender).then_some(0),
            ..Attach::default()
        };
        put(out, &attach);
    }

    fn grant(&mut self, count: u32, out: &mut Vec<u8>) {
        self.credit += count;
        let flow = Flow {
            next_incoming_id: Some(self.next_incoming_id),
            incoming_window: SESSION_WINDOW,
            next_outgoing_id: self.next_outgoing_id,
            outgoing_window: SESSION_WINDOW,
            handle: Some(0),
            delivery_count: Some(self.delivery_count),
            link_credit: Some(self.credit),
            ..Flow::default()
        };
        put(out, &flow);
    }

    /// What the peer allows, less what it had not yet seen when it said so (2.5.6 and 2.6.7).
    fn follow_flow(&mut self, flow: &Flow<'_>, out: &mut Vec<u8>) {
        let unseen = |sent: u32, seen: Option<u32>| sent.wrapping_sub(seen.unwrap_or(0));
        self.peer_window = flow.incoming_window.saturating_sub(unseen(self.next_outgoing_id, flow.next_incoming_id));
        if let Some(credit) = flow.link_credit.filter(|_| self.role == Role::Sender) {
            self.credit = credit.saturating_sub(unseen(self.delivery_count, flow.delivery_count));
        }
        self.release_frames(out);
    }

    fn release_frames(&mut self, out: &mut Vec<u8>) {
        while let Some(frame) = self.frames.pop_front_if(|_| self.peer_window > 0) {
            out.extend_from_slice(&frame);
            self.peer_window -= 1;
            self.next_outgoing_id = self.next_outgoing_id.wrapping_add(1);
        }
    }

    fn count_delivery(&mut self) {
        self.delivery_count = self.delivery_count.wrapping_add(1);
        self.credit = self.credit.saturating_sub(1);
    }

    /// Returns the message that this frame completes.
    fn gather(&mut self, transfer: &Transfer<'_>, part: &[u8], client: &mut Client) -> Result<Option<Message>, String> {
        self.next_incoming_id = self.next_incoming_id.wrapping_add(1);
        let begun = self.partial.take().or_else(|| Some((transfer.delivery_id?, Vec::new())));
        let (id, mut payload) = begun.ok_or("a transfer has no delivery id")?;
        if payload.len() + part.len() > MESSAGE_BYTES_MAX {
            return Err(format!("a message is larger than {MESSAGE_BYTES_MAX} bytes"));
        }
        payload.extend_from_slice(part);
        if transfer.aborted {
            // Its credit is used, and given again with the next grant.
            self.delivery_count = self.delivery_count.wrapping_add(1);
            return Ok(None);
        } else if transfer.more == Some(true) {
            self.partial = Some((id, payload));
            return Ok(None);
        }
        self.count_delivery();
        self.unacknowledged.push_back(id);
        let incoming = Incoming::read(&payload).map_err(|error| format!("a message is malformed: {error}"))?;
        Ok(Some(incoming.to_message(self.settings.queue.clone(), client.next_serial(), client.now_ms())))
    }

    fn handle(&mut self, body: Body<'_>, client: &mut Client, out: &mut Vec<u8>) -> Result<Option<Heard>, String> {
        match body {
            Body::SaslMechanisms(offer) => self.log_in(offer.mechanisms, out)?,
            Body::SaslOutcome(outcome) if outcome.code == 0 => {
                self.awaited_header = Some(AMQP_HEADER);
                self.open(out);
            }
            Body::SaslOutcome(_) | Body::SaslChallenge(_) => return Err("it refused the login".into()),
            Body::Open(open) => {
                self.frame_bytes_max =
                    open.max_frame_size.unwrap_or(u32::MAX).clamp(FRAME_BYTES_MIN, FRAME_BYTES_MAX) as usize;
                self.keep_alive =
                    open.idle_time_out_ms.filter(|ms| *ms > 0).map(|ms| Duration::from_millis((ms / 2).into()));
            }
            Body::Begin(begin) => {
                (self.next_incoming_id, self.peer_window) = (begin.next_outgoing_id, begin.incoming_window);
                self.attach(out);
            }
            // An attach that lacks the peer's own end is a refusal, whose cause follows in a detach (2.6.3).
            Body::Attach(attach) if self.role == Role::Sender => self.is_open = attach.target.is_some(),
            Body::Attach(attach) if attach.source.is_some() => {
                (self.is_open, self.delivery_count) = (true, attach.initial_delivery_count.unwrap_or(0));
                self.grant(WINDOW, out);
            }
            Body::Flow(flow) => self.follow_flow(&flow, out),
            Body::Transfer(transfer, part) => return Ok(self.gather(&transfer, part, client)?.map(Heard::Message)),
            Body::Disposition(disposition) if self.role == Role::Sender => return settled(&disposition),
            Body::Detach(detach) => return Err(refusal(detach.error)),
            Body::End(end) => return Err(refusal(end.error)),
            Body::Close(close) => return Err(refusal(close.error)),
            _ => {}
        }
        Ok(None)
    }
}

fn settled(disposition: &Disposition<'_>) -> Result<Option<Heard>, String> {
    let rejection = match disposition.state {
        Some(DeliveryState::Outcome(Outcome::Accepted(_))) => None,
        Some(DeliveryState::Outcome(Outcome::Rejected(rejected))) => match rejected.error {
            Some(error) if PASSING.contains(&error.condition.0) => return Err(refusal(Some(error))),
            error => Some(refusal(error)),
        },
        None | Some(DeliveryState::Received(_)) if !disposition.settled => return Ok(None),
        _ => return Err("it gave a message back without taking it".into()),
    };
    Ok(Some(Heard::Settled {
        first: disposition.first,
        last: disposition.last.unwrap_or(disposition.first),
        rejection,
    }))
}

impl Remote for Amqp {
    fn read(
        &mut self,
        input: &mut &[u8],
        client: &mut Client,
        heard: &mut Vec<Heard>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        loop {
            if let Some(awaited) = self.awaited_header {
                let Some((header, rest)) = input.split_first_chunk() else { return Ok(()) };
                if *header != awaited {
                    return Err("it does not speak AMQP 1.0 with SASL".into());
                }
                (*input, self.awaited_header) = (rest, None);
            }
            let malformed =
                |(FrameError::Framing(error) | FrameError::Body(error))| format!("a frame is malformed: {error}");
            let Some(frame) = Frame::decode(input, FRAME_BYTES_MAX).map_err(malformed)? else { return Ok(()) };
            *input = &input[frame.size_bytes..];
            heard.extend(self.handle(frame.body, client, out)?);
        }
    }

    fn periods(&self) -> Option<Periods> {
        self.is_open.then_some(Periods { silence_max: Some(2 * IDLE_TIME_OUT), keep_alive: self.keep_alive })
    }

    fn has_credit(&self) -> bool {
        self.credit > 0 && self.frames.is_empty()
    }

    fn send(&mut self, number: u32, message: &Message, now_ms: u64, out: &mut Vec<u8>) -> Result<(), String> {
        let (mut payload, tag) = (Vec::new(), number.to_be_bytes());
        put_message(&mut payload, message, 0, now_ms).map_err(|error| error.to_string())?;
        let mut parts = payload.chunks(self.frame_bytes_max - TRANSFER_BYTES_MAX).peekable();
        while let Some(part) = parts.next() {
            let transfer = Transfer {
                delivery_id: Some(number),
                delivery_tag: Some(&tag),
                message_format: Some(0),
                settled: Some(false),
                more: Some(parts.peek().is_some()),
                ..Transfer::default()
            };
            let mut frame = Vec::with_capacity(part.len() + TRANSFER_BYTES_MAX);
            put_frame(&mut frame, 0, &transfer, |frame| frame.extend_from_slice(part));
            self.frames.push_back(frame);
        }
        self.count_delivery();
        self.release_frames(out);
        Ok(())
    }

    fn acknowledge(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), String> {
        let ids: Vec<_> = self.unacknowledged.drain(..count).collect();
        let Some((&first, &last)) = ids.first().zip(ids.last()) else { return Ok(()) };
        let state = Some(DeliveryState::Outcome(Outcome::Accepted(Accepted {})));
        let role = wire::Role::Receiver;
        put(out, &Disposition { role, first, last: Some(last), settled: true, state, batchable: false });
        self.grant(count as u32, out);
        Ok(())
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(&EMPTY_FRAME);
    }

    fn part(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        put(out, &Close::default());
        Ok(())
    }
}
