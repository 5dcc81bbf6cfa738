//! The count of the packets that a session with a confirmation window has sent. Packets carry no numbers, so both sides
//! count. If the broker is one low, the next reattachment doubles a packet; if one high, it loses one.

use trunkline_artemis::{Chunk, Dialect, Packet, Sent};

use super::doubt::{Doubt, Mark};

/// Packets are confirmed at least this often, however wide a window the client has.
const UNCONFIRMED_BYTES_MAX: usize = 1 << 20;

pub(super) struct Numbering {
    window_bytes: usize,
    last: i32,
    unconfirmed_bytes: usize,
    is_due: bool,
    /// The last packet before the first of those that wait for room.
    last_before_parked: i32,
    /// How many packets the client is about to send again that have been handled.
    repeat_count: u32,
    /// The highest correlation id of a send that did not block.
    newest_send: i64,
    is_reattached: bool,
    restoring: Option<Restoring>,
    doubt: Option<Box<Doubt>>,
}

/// What a client sends to restore a session after a failover, it does not number. Only their order tells those packets
/// from the ones that follow. This is the last of them so far.
#[derive(Clone, Copy)]
enum Restoring {
    Other,
    Consumer,
    Credit,
    ForcedDelivery(Mark),
}

impl Restoring {
    /// `None` if the packet is no part of it, or is the start that ends it.
    fn after(self, packet: &Packet<'_>, dialect: Dialect) -> Option<Self> {
        match (self, packet) {
            (_, Packet::CreateConsumer { is_awaited: false, .. }) => Some(Self::Consumer),
            (Self::Consumer, Packet::ConsumerCredit { .. }) => Some(Self::Credit),
            (Self::Credit, Packet::ForceDelivery { .. }) => Some(Self::ForcedDelivery(Mark::of(packet, dialect))),
            (_, Packet::CreateQueue { is_awaited: false, .. } | Packet::XaFailed { .. }) => Some(Self::Other),
            (_, Packet::Confirmed { .. }) => Some(self),
            _ => None,
        }
    }
}

/// The correlation id of a send that does not block. These rise within a session.
fn send_id(packet: &Packet<'_>) -> Option<i64> {
    match packet {
        Packet::Send { sent: Sent { is_awaited: true, correlation, .. }, .. }
        | Packet::SendChunk { chunk: Chunk { is_awaited: true, correlation, .. } } => {
            Some(*correlation).filter(|id| *id > 0)
        }
        _ => None,
    }
}

impl Numbering {
    pub fn new(window_bytes: usize, is_restoring: bool) -> Self {
        Self {
            window_bytes: window_bytes.min(UNCONFIRMED_BYTES_MAX),
            last: -1,
            unconfirmed_bytes: 0,
            is_due: false,
            last_before_parked: -1,
            repeat_count: 0,
            newest_send: 0,
            is_reattached: false,
            restoring: is_restoring.then_some(Restoring::Other),
            doubt: None,
        }
    }

    pub fn is_restoring(&self) -> bool {
        self.restoring.is_some()
    }

    /// Counts a packet that has been handled. Returns whether that has made a confirmation due.
    pub fn count(&mut self, packet: &Packet<'_>, size_bytes: usize, dialect: Dialect, has_parked: bool) -> bool {
        if self.restores(packet, dialect) || !packet.is_numbered() {
            return false;
        }
        if !has_parked {
            self.last_before_parked = self.last;
        }
        if let Some(doubt) = &mut self.doubt {
            doubt.note(Mark::of(packet, dialect), (!has_parked).then_some(self.last));
        }
        self.last = self.last.wrapping_add(1);
        self.newest_send = self.newest_send.max(send_id(packet).unwrap_or(0));
        self.unconfirmed_bytes += size_bytes;
        // An older client hears of an asynchronous send in no other way.
        let is_wanted =
            !dialect.answers_each_send() && matches!(packet, Packet::Send { .. } | Packet::SendChunk { .. });
        (is_wanted || self.unconfirmed_bytes >= self.window_bytes) && !std::mem::replace(&mut self.is_due, true)
    }

    /// Whether a packet is taken for part of the session's restoration.
    fn restores(&mut self, packet: &Packet<'_>, dialect: Dialect) -> bool {
        let Some(step) = self.restoring else { return false };
        self.restoring = step.after(packet, dialect);
        let forced = if let Restoring::ForcedDelivery(mark) = step { Some(mark) } else { None };
        if matches!(packet, Packet::Start {}) {
            self.doubt = Some(Box::new(Doubt::new(Mark::of(packet, dialect), forced)));
            return true;
        }
        if self.restoring.is_none() && forced.is_some() {
            // A restoration forces deliveries only if it goes on to start the session, so that was the application's.
            self.last += 1;
        }
        self.restoring.is_some()
    }

    /// The number after which a reattached client is to send again. What waits for room is not safe, so it is left out.
    pub fn resume(&mut self, has_parked: bool) -> i32 {
        let safe = if has_parked { self.last_before_parked } else { self.last };
        let safe = self.doubt.as_mut().map_or(safe, |doubt| doubt.ask());
        self.repeat_count = self.last.wrapping_sub(safe).cast_unsigned();
        (self.restoring, self.is_reattached) = (None, true);
        safe
    }

    /// Counts off a packet that has come for the second time.
    pub fn is_repeat(&mut self, packet: &Packet<'_>, dialect: Dialect) -> bool {
        if !self.is_reattached || !packet.is_numbered() {
            return false;
        }
        // The client keeps a send, and then writes it without a lock. If it reconnects in between, it writes its newest
        // send twice on the new socket, once out of turn.
        let age = send_id(packet).map(|id| id.cmp(&self.newest_send));
        if self.repeat_count > 0 && age.is_some_and(|age| age.is_gt()) {
            return false;
        }
        if let Some(doubt) = self.doubt.take_if(|doubt| doubt.has_asked()) {
            let uncounted = doubt.settle(Mark::of(packet, dialect));
            self.repeat_count += uncounted;
            self.last = self.last.wrapping_add_unsigned(uncounted);
            self.last_before_parked = self.last_before_parked.wrapping_add_unsigned(uncounted);
        }
        let is_repeat = self.repeat_count > 0;
        self.repeat_count -= u32::from(is_repeat);
        is_repeat || age.is_some_and(|age| age.is_eq())
    }

    /// The number to confirm, unless there is no news. Nor while repeats are due, since the client would then leave
    /// them out. No packet may be waiting for room.
    pub fn take_confirmation(&mut self, dialect: Dialect) -> Option<i32> {
        if self.unconfirmed_bytes == 0 || self.repeat_count > 0 {
            return None;
        }
        (self.unconfirmed_bytes, self.is_due) = (0, false);
        Some(self.doubt.as_mut().map_or(self.last, |doubt| doubt.confirmable(self.last, dialect)))
    }
}

#[cfg(test)]
mod tests {
    use trunkline_artemis::{Head, NO_CORRELATION, WireMessage};

    use super::*;

    const HORNETQ: Dialect = Dialect { version: 124, is_hornetq: true };
    const START: Packet<'_> = Packet::Start {};
    const CREDIT: Packet<'_> = Packet::ConsumerCredit { consumer: 0, bytes: 1 };
    const FORCE: Packet<'_> = Packet::ForceDelivery { consumer: 0, sequence: 0 };

    fn consumer() -> Packet<'static> {
        let (queue, filter) = ("q".to_owned(), None);
        Packet::CreateConsumer { consumer: 0, queue, filter, is_browser: false, is_awaited: false, priority: 0 }
    }

    fn send(id: u8, dialect: Dialect) -> Packet<'static> {
        let message = WireMessage { body: &[], head: Head { user_id: Some([id; 16]), ..Head::default() } };
        let correlation = if dialect.answers_each_send() { id.into() } else { NO_CORRELATION };
        Packet::Send { message, sent: Sent { is_awaited: dialect.answers_each_send(), correlation, producer: 0 } }
    }

    /// A broker's end of a session, and how much of the client's `numbered` packets it has told the client to forget.
    struct End<'a> {
        numbering: Numbering,
        dialect: Dialect,
        handled: Vec<Packet<'a>>,
        forgotten_count: usize,
    }

    impl<'a> End<'a> {
        fn restored(restoration: &[Packet<'a>], dialect: Dialect) -> Self {
            let mut end = Self { numbering: Numbering::new(1, true), dialect, handled: Vec::new(), forgotten_count: 0 };
            end.take(restoration);
            end.handled.clear();
            end
        }

        fn take(&mut self, packets: &[Packet<'a>]) {
            for packet in packets {
                if !self.numbering.is_repeat(packet, self.dialect) {
                    self.numbering.count(packet, 1, self.dialect, false);
                    self.handled.push(packet.clone());
                }
                self.numbering.take_confirmation(self.dialect).into_iter().for_each(|last| self.forget(last));
            }
        }

        fn forget(&mut self, last: i32) {
            let count = usize::try_from(last + 1).unwrap();
            assert!(count >= self.forgotten_count, "a confirmation went back");
            self.forgotten_count = count;
        }

        fn reattach(&mut self, sent: &[Packet<'a>]) {
            let last = self.numbering.resume(false);
            self.forget(last);
            self.take(&sent[self.forgotten_count..]);
        }
    }

    /// What a restoration sends, and what the application then begins with.
    fn beginnings() -> [(Vec<Packet<'static>>, Vec<Packet<'static>>); 7] {
        let stopped = vec![consumer(), CREDIT];
        [
            (vec![START], vec![]),
            (vec![], vec![START]),
            (vec![consumer(), CREDIT, FORCE, START], vec![]),
            (vec![consumer(), CREDIT, FORCE, START], vec![FORCE]),
            (stopped.clone(), vec![START]),
            (stopped.clone(), vec![FORCE]),
            (stopped, vec![FORCE, START]),
        ]
    }

    #[test]
    fn whatever_follows_a_restoration_is_handled_once_wherever_two_cuts_fall() {
        let dialect = Dialect::CURRENT;
        let work = [send(1, dialect), CREDIT, CREDIT, send(2, dialect), CREDIT, send(3, dialect), send(4, dialect)];
        for (restoration, first) in beginnings() {
            let sent = [&first[..], &work].concat();
            let cuts = (first.len() + 1..=sent.len()).flat_map(|one| (one..=sent.len()).map(move |two| (one, two)));
            for (one, two) in cuts {
                let mut end = End::restored(&restoration, dialect);
                end.take(&sent[..one]);
                end.reattach(&sent[..two]);
                end.reattach(&sent);
                assert_eq!(end.handled, sent, "cut after {one} and {two}, following {restoration:?}");
                assert_eq!(end.numbering.resume(false) + 1, sent.len() as i32);
            }
        }
    }

    #[test]
    fn older_client_has_each_send_confirmed_and_none_doubled() {
        for (restoration, first) in [(vec![START], vec![]), (vec![], vec![START])] {
            let sent = [first.clone(), (1..=3).map(|id| send(id, HORNETQ)).collect()].concat();
            for cut in first.len() + 1..=sent.len() {
                let mut end = End::restored(&restoration, HORNETQ);
                end.take(&sent[..cut]);
                assert_eq!(end.forgotten_count, cut - first.len());
                end.reattach(&sent);
                assert_eq!(end.handled, sent);
            }
        }
    }

    #[test]
    fn long_run_of_like_packets_is_confirmed_all_the_same() {
        let mut end = End::restored(&[START], Dialect::CURRENT);
        end.take(&vec![CREDIT; 5000]);
        assert!(end.forgotten_count > 3900);
    }

    #[test]
    fn send_that_is_written_once_more_out_of_turn_is_handled_once() {
        let dialect = Dialect::CURRENT;
        let [one, two, three] = [1, 2, 3].map(|id| send(id, dialect));
        for replay in [[&two, &three, &three], [&three, &two, &three]] {
            let mut end = End::restored(&[], dialect);
            end.take(std::slice::from_ref(&one));
            assert_eq!(end.numbering.resume(false), 0);
            end.take(&replay.map(Packet::clone));
            assert_eq!(end.handled, [&one, replay[0], replay[1]].map(Packet::clone));
            assert_eq!(end.numbering.resume(false), 2);
        }
    }
}
