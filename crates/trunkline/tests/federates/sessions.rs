//! The session layer: resumption, lost federates, back-pressure and bad input.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::BytesMut;
use trunkline_fedpro::frame::{Frame, Header, Kind, NO_SEQUENCE, VERSION, status};
use trunkline_fedpro::{Call, decode_outcome};

use crate::member::*;
use crate::relay::Relay;
use crate::rti::Rti;

/// A federate that writes its own frames.
struct Wire {
    stream: TcpStream,
    input: BytesMut,
    session: u64,
    sequence: u32,
}

impl Wire {
    fn open(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { stream, input: BytesMut::new(), session: 0, sequence: 0 }
    }

    fn start(address: &str) -> Self {
        let mut wire = Self::open(address);
        wire.send(Kind::NewSession, &VERSION.to_be_bytes());
        wire.session = wire.next().unwrap().header.session;
        wire
    }

    fn send(&mut self, kind: Kind, body: &[u8]) {
        let (header, mut out) =
            (Header { sequence: self.sequence, session: self.session, last_received: NO_SEQUENCE, kind }, Vec::new());
        header.write(&mut out, |out| out.extend_from_slice(body));
        self.stream.write_all(&out).unwrap();
        self.sequence += 1;
    }

    /// `None` once the RTI has closed the connection.
    fn next(&mut self) -> Option<Frame> {
        loop {
            if let Some(frame) = Frame::take(&mut self.input, usize::MAX).unwrap() {
                return Some(frame);
            }
            let mut buffer = [0; 1 << 16];
            match self.stream.read(&mut buffer).unwrap() {
                0 => return None,
                count => self.input.extend_from_slice(&buffer[..count]),
            }
        }
    }

    fn answer_to(&mut self, message: &[u8]) -> trunkline_fedpro::Outcome {
        self.send(Kind::Call, message);
        let mut frame = std::iter::from_fn(|| self.next()).find(|it| it.header.kind == Kind::CallResponse).unwrap();
        assert_eq!(frame.word(), Ok(self.sequence - 1));
        decode_outcome(&frame.body).unwrap()
    }

    fn call(&mut self, call: Call) -> trunkline_fedpro::Outcome {
        let mut message = Vec::new();
        call.encode(&mut message);
        self.answer_to(&message)
    }

    /// The status of an attempt to resume this session on another connection.
    fn resume(&self, address: &str, last_received: u32) -> u32 {
        let mut next = Self { session: self.session, sequence: NO_SEQUENCE, ..Self::open(address) };
        next.send(Kind::Resume, &[last_received.to_be_bytes(), NO_SEQUENCE.to_be_bytes()].concat());
        next.next().unwrap().word().unwrap()
    }

    #[track_caller]
    fn expect_end_because(mut self, words: &str) {
        let last = Callback::decode(&self.next().unwrap().body).unwrap();
        assert!(matches!(&last, ConnectionLost { reason } if reason.contains(words)), "{last:?}");
        assert_eq!(self.next(), None);
    }
}

const CONNECT: Call = Call::Connect { configuration: None, credentials: None };

pub fn bad_frames(federation: &Federation) -> Outcome {
    let (bystander, address) = (federation.join("a"), &*federation.address);
    let mut wire = Wire::open(address);
    wire.stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(wire.next(), None);
    let mut wire = Wire::open(address);
    wire.send(Kind::NewSession, &[0, 0, 0, 2]);
    assert_eq!(wire.next().unwrap().word(), Ok(status::UNSUPPORTED_VERSION));

    let mut wire = Wire::start(address);
    raises!(wire.call(Call::ListFederationExecutions), NotConnected);
    wire.call(CONNECT)?;
    raises!(wire.call(CONNECT), AlreadyConnected);
    raises!(wire.answer_to(b"\xfa\x7f\0"), RtiInternalError);
    raises!(wire.answer_to(b"\x62\x7f"), RtiInternalError);
    raises!(wire.answer_to(b"\x9a\x01\x02\x08\x09"), InvalidResignAction);
    wire.send(Kind::Heartbeat, b"");
    assert_eq!(wire.next().unwrap().word(), Ok(wire.sequence - 1));
    wire.stream.write_all(&[0x7f; 4]).unwrap();
    wire.expect_end_because("over the limit");

    let mut wire = Wire::start(address);
    wire.send(Kind::Callback, b"");
    wire.expect_end_because("may not send a Callback");
    let mut wire = Wire::start(address);
    wire.session ^= 1;
    assert_eq!(wire.resume(address, NO_SEQUENCE), status::INVALID_SESSION);
    wire.send(Kind::Heartbeat, b"");
    wire.expect_end_because("another session");
    assert_eq!(Wire::start(address).resume(address, 77), status::MESSAGES_MISSING);
    bystander.declare()
}

#[test]
fn dropped_connections_lose_and_repeat_nothing() -> Outcome {
    let rti = Rti::start("");
    let relay = Relay::to(&rti.address);
    let join = |name| rti.federation().join_by(Federate::builder(&relay.address).stream_updates(true), name);
    let (a, b) = (join("a"), join("b"));
    let car = a.share_vehicle(&b)?;
    relay.cut_after(20_011);
    (0..3000_u32).try_for_each(|number| a.update_attribute_values(car, &[(a.speed, number.encode())], b""))?;
    a.flush()?;
    for number in 0..3000 {
        assert_eq!(gets!(b, ReflectAttributeValues { values, .. } => u32::decode(&values[0].1))?, number);
    }
    gets_no!(b, ReflectAttributeValues { .. });
    assert!(relay.resumptions() > 10);

    a.update_attribute_values(ObjectInstanceHandle(0), &[], b"")?;
    raises!(a.flush(), ObjectInstanceNotKnown);
    a.flush()
}

#[test]
fn a_federate_that_does_not_come_back_is_resigned() -> Outcome {
    let rti = Rti::start("[hla]\nresume_timeout = '300ms'");
    let relay = Relay::to(&rti.address);
    let a = rti.federation().join_by(Federate::builder(&relay.address).resume_timeout(Duration::ZERO), "a");
    let b = rti.federation().join("b");
    let car = a.share_vehicle(&b)?;
    let lost = b.get_interaction_class_handle("HLAmanager.HLAfederate.HLAreport.HLAreportFederateLost")?;
    b.subscribe_interaction_class(lost)?;
    a.set_automatic_resign_directive(ResignAction::DeleteObjects)?;
    a.keep_time().and_then(|()| b.keep_time())?;
    b.time_advance_request(at(9))?;
    gets_no!(b, TimeAdvanceGrant { .. });
    relay.close();
    assert_eq!(b.granted(), 9);
    b.enable_asynchronous_delivery()?;
    gets!(b, RemoveObjectInstance { object, .. } if object == car);
    gets!(b, ReceiveInteraction { interaction, .. } if interaction == lost);
    gets!(a, ConnectionLost { .. });
    raises!(a.query_logical_time(), NotConnected);
    Ok(())
}

#[test]
fn heartbeats_keep_a_connection_and_silence_ends_it() {
    let rti = Rti::start("[hla]\nheartbeat_timeout = '2s'");
    let relay = Relay::to(&rti.address);
    let a =
        rti.federation().join_by(Federate::builder(&relay.address).heartbeat_interval(Duration::from_millis(500)), "a");
    let mut silent = Wire::start(&rti.address);
    assert_eq!(silent.next(), None);
    assert_eq!(silent.resume(&rti.address, NO_SEQUENCE), status::OK);
    assert_eq!((a.declare(), relay.resumptions()), (Ok(()), 0));
}

#[test]
fn a_slow_federate_slows_its_senders_and_nobody_else() -> Outcome {
    const COUNT: usize = 64;
    let rti = Rti::start("");
    let ((a, bystander), mut slow) = (rti.federation().pair(), Wire::start(&rti.address));
    slow.call(CONNECT)?;
    let (federate_type, federation) = ("slow".into(), "Traffic".into());
    slow.call(Call::JoinFederationExecution { name: None, federate_type, federation, modules: vec![] })?;
    slow.call(Call::SubscribeInteractionClass { interaction: a.honk, passive: false })?;
    a.publish_interaction_class(a.honk)?;
    let (sender, honk, loud, sent) = (&*a, a.honk, [(a.volume, vec![0; 1 << 20].into())], AtomicUsize::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..COUNT {
                sender.send_interaction(honk, &loud, b"").unwrap();
                sent.fetch_add(1, Relaxed);
            }
        });
        // Each of these round trips is a turn in which the sender could have gone on.
        let mut turns_without_progress = 0;
        while turns_without_progress < 500 {
            let before = sent.load(Relaxed);
            bystander.query_logical_time().unwrap();
            turns_without_progress =
                if before >= 4 && sent.load(Relaxed) == before { turns_without_progress + 1 } else { 0 };
        }
        let sent_before_the_pause = sent.load(Relaxed);
        assert_eq!(std::iter::from_fn(|| slow.next()).filter(|it| it.body.len() > 1 << 20).take(COUNT).count(), COUNT);
        assert!(sent_before_the_pause < COUNT / 2);
    });
    Ok(())
}
