//! The limits that take too long, or too much memory, to reach through a socket.

use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use trunkline_access::Access;
use trunkline_artemis::{ARTEMIS_GREETING, Dialect, PING_CHANNEL, SessionRequest, VERSION, decode};
use trunkline_broker::{Broker, Settings};
use trunkline_store::sim::SimDisk;
use trunkline_store::{Journal, JournalOptions, Spill};

use super::*;
use crate::artemis::Tether;
use crate::{Entrance, Limits, Signpost, Wire};

const CHANNEL: i64 = 10;
const NAME: &str = "the session";

struct Listener {
    broker: Arc<Broker>,
    journal: Arc<Journal>,
    signpost: Arc<Signpost>,
    now: Now,
}

impl Listener {
    fn new() -> Self {
        let (disk, now) = (SimDisk::new(0), Now { instant: Instant::now(), wall_ms: 1_000_000 });
        let journal = Journal::open_manual(disk.clone(), JournalOptions { segment_bytes: 128 << 10 }).unwrap();
        let spill = Spill::open(disk).unwrap();
        let broker = Broker::open(journal.clone(), spill, Settings::default(), now.wall_ms).unwrap();
        Self { broker, journal, signpost: Arc::new(Signpost::new(String::new(), String::new(), false)), now }
    }

    fn entrance(&self) -> (Entrance, Waker) {
        let (access, address) = (Access::new(Default::default()), ([127, 0, 0, 1], 1).into());
        let signpost = Some(self.signpost.clone());
        let mut entrance =
            Entrance { access, address, certificate: None, signpost, habits: Default::default(), relay: None };
        let waker = entrance.waker_for(Wire::Core, Waker::noop().clone());
        (entrance, waker)
    }

    fn connect(&self) -> Session {
        let (entrance, waker) = self.entrance();
        let client = self.broker.connect(waker, self.now.wall_ms);
        let mut session = Session::new(Wire::Core, client, entrance, Limits::default(), self.now.instant);
        session.receive(ARTEMIS_GREETING);
        session
    }

    /// Returns all that the broker answers.
    fn send(&self, session: &mut Session, channel: i64, packet: &Packet<'_>) -> Vec<u8> {
        let (mut input, mut output) = (Vec::new(), Vec::new());
        packet.encode(channel, Dialect::CURRENT, &mut input);
        session.begin_turn(self.now);
        session.receive(&input);
        // A takeover needs a second turn.
        for _ in 0..2 {
            session.produce(&mut output);
            while self.journal.step() {}
            session.begin_turn(self.now);
        }
        session.produce(&mut output);
        output
    }

    /// A session that is sent one numbered packet, and then loses its socket.
    fn lose_session(&self, ttl_ms: i64) -> Detached {
        let (mut session, name) = (self.connect(), NAME.to_owned());
        self.send(&mut session, PING_CHANNEL, &Packet::Ping { ttl_ms });
        let request = SessionRequest { name, channel: CHANNEL, version: VERSION, ..SessionRequest::default() };
        self.send(&mut session, SESSIONS_CHANNEL, &Packet::CreateSession { request });
        self.send(&mut session, CHANNEL, &Packet::XaGetTimeout {});
        session.close(CloseReason::HungUp);
        assert_eq!(session.finished(false), Some(&CloseReason::Detached));
        Detached::new(session)
    }

    fn reattaches(&self, last_confirmed: i32) -> bool {
        let request = Packet::Reattach { name: NAME.to_owned(), last_confirmed };
        let output = self.send(&mut self.connect(), SESSIONS_CHANNEL, &request);
        let mut rest = &output[..];
        loop {
            let frame = decode(rest, Dialect::CURRENT, usize::MAX).unwrap().expect("it is answered");
            if let Packet::Reattached { is_attached, .. } = frame.packet {
                return is_attached;
            }
            rest = &rest[frame.size_bytes..];
        }
    }
}

#[test]
fn session_waits_for_its_time_to_live_and_at_most_an_hour() {
    for (ttl_ms, wait_ms) in [(60_000, 60_000), (7_200_000, 3_600_000), (-1, 3_600_000)] {
        for (passed_ms, is_kept) in [(wait_ms - 1, true), (wait_ms, false)] {
            let mut listener = Listener::new();
            let detached = listener.lose_session(ttl_ms);
            listener.now.instant += Duration::from_millis(passed_ms);
            assert_eq!(detached.attend(listener.now).is_some(), is_kept);
            assert_eq!(listener.reattaches(-1), is_kept);
        }
    }
}

#[test]
fn past_the_listeners_limit_only_a_client_that_lacks_nothing_is_reattached() {
    for (others_bytes, last_confirmed, is_kept) in
        [((1 << 30) - 100, -1, true), (1 << 30, -1, false), (1 << 30, 0, true)]
    {
        let listener = Listener::new();
        listener.signpost.berths.kept_bytes.store(others_bytes, Relaxed);
        let _detached = listener.lose_session(60_000);
        assert_eq!(listener.reattaches(last_confirmed), is_kept);
        assert_eq!(listener.signpost.berths.kept_bytes.load(Relaxed), others_bytes, "it gives back what it took");
    }
}

#[test]
fn past_the_connections_limit_only_the_session_whose_packet_does_not_fit_is_affected() {
    let listener = Listener::new();
    let mut tether = Tether::new(&listener.entrance().0).unwrap();
    tether.add(CHANNEL, NAME);
    tether.add(CHANNEL + 1, "a quiet one");
    let megabyte = |tether: &mut Tether, channel| {
        let (mut out, bytes) = (Vec::new(), &vec![0; (1 << 20) - 100][..]);
        Packet::ReceiveChunk { bytes, continues: true, consumer: 0 }.encode(channel, Dialect::CURRENT, &mut out);
        let size_bytes = out.len();
        tether.pass(&mut out, 0);
        assert_eq!(out.len(), size_bytes, "it is sent, whether or not it is kept");
    };
    megabyte(&mut tether, CHANNEL + 1);
    (0..127).for_each(|_| megabyte(&mut tether, CHANNEL));
    assert!(tether.confirm(CHANNEL, -1));
    megabyte(&mut tether, CHANNEL);
    assert!(listener.signpost.berths.kept_bytes.load(Relaxed) < 1 << 20);
    assert!(!tether.confirm(CHANNEL, 126));
    assert!(tether.confirm(CHANNEL, 127));
    assert!(tether.confirm(CHANNEL + 1, -1));
}
