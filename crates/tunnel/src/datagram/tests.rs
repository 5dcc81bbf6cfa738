use std::collections::BTreeMap;

use trunkline_openwire::{ConnectionControl, ConnectionInfo, ReplayCommand};

use super::joining::{Fragment, Joiner};
use super::packet::{ID, PROBE_ID};
use super::*;
use crate::Options;

fn conversation(now: Instant) -> Conversation {
    let handshake_timeout = Duration::from_secs(10);
    let terms = Terms { options: Options::default(), clients_max: 1, message_bytes_max: 1 << 20, handshake_timeout };
    Conversation::new(terms, 77, now)
}

fn command(id: i32, size_bytes: usize) -> Vec<u8> {
    let token = Some((0..size_bytes).map(|at| (at % 251) as u8).collect());
    pipe::encode(&Frame::request(id, ConnectionControl { token, ..ConnectionControl::default() }))
}

fn login() -> Vec<u8> {
    pipe::encode(&Frame::request(1, ConnectionInfo::default()))
}

/// What matters of the Java client.
#[derive(Default)]
struct Client {
    sent: Vec<Vec<u8>>,
    outbox: Vec<Vec<u8>>,
    last_received: i32,
    early: BTreeMap<i32, Vec<u8>>,
    bytes_received: Vec<u8>,
}

impl Client {
    fn send(&mut self, mut datagram: Vec<u8>) {
        datagram[ID].copy_from_slice(&(self.sent.len() as i32 + 1).to_be_bytes());
        self.sent.push(datagram.clone());
        self.outbox.push(datagram);
    }

    fn receive(&mut self, datagram: &[u8]) {
        let (id, data) = match Packet::read(datagram).unwrap() {
            _ if datagram[CODE_AT] == 1 => return,
            Packet::KeepAlive { .. } => return self.outbox.push(datagram.into()),
            Packet::Replay { first, last, .. } => {
                return self.outbox.extend_from_slice(&self.sent[first as usize - 1..last as usize]);
            }
            Packet::Whole { id, frame: data } | Packet::Fragment { id, data, .. } => (id, data),
        };
        let awaited = self.last_received + 1;
        if (id - awaited).abs() > 5 {
            let range = ReplayCommand { first_nak_number: awaited, last_nak_number: awaited.max(id - 1) };
            self.send(pipe::encode(&Frame::oneway(range)));
        }
        if (awaited..PROBE_ID).contains(&id) {
            self.early.insert(id, data.into());
        }
        while let Some(data) = self.early.remove(&(self.last_received + 1)) {
            self.last_received += 1;
            self.bytes_received.extend(data);
        }
    }
}

#[test]
fn all_arrives_once_and_in_order_over_a_network_that_loses_repeats_and_reorders() {
    for seed in 0..30 {
        let (mut random, mut now) = (fastrand::Rng::with_seed(seed), Instant::now());
        let mut network = |datagrams: Vec<Vec<u8>>| {
            let copies = |datagram| vec![datagram; [0, 1, 1, 1, 1, 1, 1, 2][random.usize(..8)]];
            let mut arriving: Vec<_> = datagrams.into_iter().flat_map(copies).collect();
            arriving.chunks_mut(3).for_each(|few| random.shuffle(few));
            arriving
        };
        let (mut broker, mut client) = (conversation(now), Client::default());
        client.send(login());
        let sizes: Vec<_> = (0..40).map(|n| n * 1013 % 20_000).collect();
        let (mut to_send, mut taken, mut posted) = (sizes.iter(), Vec::new(), 0);
        for round in 0.. {
            assert!(round < 20_000, "seed {seed} is stuck");
            if posted < 40 {
                client.send(command(0, posted));
                posted += 1;
            }
            for datagram in network(std::mem::take(&mut client.outbox)) {
                broker.receive(&datagram, now).unwrap();
            }
            taken.extend(std::iter::from_fn(|| broker.take_command()).map(|frame| frame.len()));
            if let Some(size_bytes) = broker.has_room().then(|| to_send.next()).flatten() {
                broker.send(command(0, *size_bytes), now);
            }
            let sent = std::iter::from_fn(|| broker.poll(now).unwrap()).collect();
            network(sent).iter().for_each(|datagram| client.receive(datagram));
            now += Duration::from_millis(10);
            if taken.len() == 41 && to_send.len() == 0 && broker.is_settled() {
                break;
            }
        }
        assert!(taken[1..].iter().copied().eq((0..40).map(|size_bytes| command(0, size_bytes).len())), "seed {seed}");
        let mut rest = &client.bytes_received[..];
        for expected in sizes.iter().map(|size_bytes| command(0, *size_bytes)) {
            assert_eq!(rest[ID.end..expected.len()], expected[ID.end..], "seed {seed}");
            rest = &rest[expected.len()..];
        }
        assert!(rest.is_empty());
    }
}

#[test]
fn a_lost_last_datagram_is_repaired_before_the_client_gives_up_its_call() {
    let start = Instant::now();
    let (mut broker, mut client, mut taken) = (conversation(start), Client::default(), 0);
    client.send(login());
    for elapsed_ms in (0..2900).step_by(10) {
        let now = start + Duration::from_millis(elapsed_ms);
        if elapsed_ms == 1000 {
            client.send(command(0, 1));
            client.outbox.pop();
        }
        std::mem::take(&mut client.outbox).iter().for_each(|datagram| broker.receive(datagram, now).unwrap());
        std::iter::from_fn(|| broker.poll(now).unwrap()).for_each(|datagram| client.receive(&datagram));
        taken += std::iter::from_fn(|| broker.take_command()).count();
    }
    assert_eq!(taken, 2);
}

#[test]
fn an_address_that_never_answers_is_sent_little_and_given_up() {
    let start = Instant::now();
    let (mut broker, mut now, mut sent_bytes) = (conversation(start), start, 0);
    broker.receive(&login(), now).unwrap();
    broker.receive(&packet::keep_alive(-4), now).unwrap();
    while let Ok(datagram) = broker.poll(now) {
        match datagram {
            Some(datagram) => sent_bytes += datagram.len(),
            None => now = broker.deadline(),
        }
        assert!(!broker.has_command());
    }
    assert_eq!(now - start, Duration::from_secs(10));
    assert!(sent_bytes <= 150, "{sent_bytes}");
}

#[test]
fn a_small_datagram_from_a_forged_address_is_not_amplified() {
    let (mut now, opening) = (Instant::now(), [0, 0, 0, 6, 15, 0, 0, 0, 1, 1]);
    let (mut broker, mut sent) = (conversation(now), Vec::new());
    broker.receive(&opening, now).unwrap();
    while let Ok(datagram) = broker.poll(now) {
        match datagram {
            Some(datagram) => sent.extend(datagram),
            None => now = broker.deadline(),
        }
    }
    sent.extend(broker.farewell(Some("it does not answer")).concat());
    assert!((opening.len()..=3 * opening.len()).contains(&sent.len()), "{}", sent.len());
}

#[test]
fn a_datagram_that_is_missing_for_five_seconds_ends_the_conversation() {
    let now = Instant::now();
    let [mut patient, mut broker] = [(); 2].map(|()| {
        let mut broker = conversation(now);
        broker.receive(&login(), now).unwrap();
        broker.receive(&command(3, 0), now).unwrap();
        broker
    });
    assert!(patient.poll(now + Duration::from_millis(4999)).is_ok());
    assert!(broker.poll(now + Duration::from_secs(5)).unwrap_err().contains("datagram 2 was lost"));
    assert_eq!((broker.take_command(), broker.take_command()), (Some(login()), None));
}

#[test]
fn no_more_than_256_commands_are_begun_at_once() {
    let mut joiner = Joiner::default();
    let mut begin = |id: i32| {
        let first = Fragment { id, arrival: 2 * id as u64, data: command(id, 30)[..20].into(), is_last: false };
        joiner.add(first, 999)
    };
    assert!((1..=256).all(|id| begin(id) == Ok(None)));
    assert!(begin(257).unwrap_err().contains("over 256 frames"));
}

#[test]
fn fragments_of_two_threads_are_told_apart() {
    let (first, second) = (command(5, 30), command(6, 31));
    let mut joiner = Joiner::default();
    let mut add =
        |id, arrival, data: &[u8], is_last| joiner.add(Fragment { id, arrival, data: data.into(), is_last }, 999);
    // The thread with the later number got the socket first.
    assert_eq!(add(5, 3, &first[..20], false), Ok(None));
    assert_eq!(add(6, 1, &second[..20], false), Ok(None));
    assert_eq!(add(7, 2, &second[20..], true), Ok(Some(second)));
    assert!(add(8, 4, &first[21..], true).unwrap_err().contains("do not add up"));
}

/// What threads send, if each takes a command's number at any time and then waits for the socket.
fn send_from_threads(random: &mut fastrand::Rng, mut commands_left: usize) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    const PIECE_BYTES: usize = 40;
    let (mut commands, mut datagrams, mut ids) = (Vec::new(), Vec::new(), 2..);
    let (mut waiting, mut unsent) = (Vec::<(i32, Vec<u8>)>::new(), Vec::new());
    let mut send_piece = |id, unsent: &mut Vec<u8>| {
        let piece: Vec<_> = unsent.drain(..unsent.len().min(PIECE_BYTES)).collect();
        datagrams.push(packet::fragment(id, &piece, unsent.is_empty()));
    };
    while commands_left > 0 || !waiting.is_empty() || !unsent.is_empty() {
        if commands_left > 0 && waiting.len() < 4 && random.u8(..3) == 0 {
            let id = ids.next().unwrap();
            commands.push(command(id, random.usize(PIECE_BYTES..4 * PIECE_BYTES)));
            waiting.push((id, commands.last().unwrap().clone()));
            commands_left -= 1;
        } else if !unsent.is_empty() {
            send_piece(ids.next().unwrap(), &mut unsent);
        } else if !waiting.is_empty() {
            let id;
            (id, unsent) = waiting.swap_remove(random.usize(..waiting.len()));
            send_piece(id, &mut unsent);
        }
    }
    (commands, datagrams)
}

#[test]
fn commands_are_whole_however_threads_interleave_and_datagrams_repeat() {
    for seed in 0..300 {
        let (mut random, now) = (fastrand::Rng::with_seed(seed), Instant::now());
        let (mut sent, datagrams) = send_from_threads(&mut random, 20);
        let mut broker = conversation(now);
        broker.receive(&login(), now).unwrap();
        for (at, datagram) in datagrams.iter().enumerate() {
            let repeat = datagrams[..=at].get(random.usize(..2 * (at + 1))).cloned();
            for datagram in [datagram, &repeat.unwrap_or_default()] {
                assert_eq!(broker.receive(datagram, now), Ok(()), "seed {seed}");
            }
        }
        let mut taken: Vec<_> = std::iter::from_fn(|| broker.take_command()).skip(1).collect();
        sent.sort();
        taken.sort();
        assert_eq!(taken, sent, "seed {seed}");
    }
}

#[test]
fn a_body_that_looks_like_the_start_of_a_frame_is_not_taken_for_one() {
    let frame = [&command(5, 31)[..20], &command(6, 31)[..command(5, 31).len() - 20]].concat();
    let mut joiner = Joiner::default();
    assert_eq!(joiner.add(Fragment { id: 5, arrival: 1, data: frame[..20].into(), is_last: false }, 999), Ok(None));
    let rest = Fragment { id: 6, arrival: 2, data: frame[20..].into(), is_last: true };
    assert_eq!(joiner.add(rest, 999), Ok(Some(frame)));
}

#[test]
fn a_gap_is_left_time_to_close_unless_the_client_is_about_to_forget_the_datagram() {
    let (mut inbound, now) = (Inbound::default(), Instant::now());
    let mut asks_after = |id| {
        inbound.receive(Packet::read(&command(id, 0)).unwrap(), true, 999, now).unwrap();
        inbound.missing(now + Duration::from_millis(50)).unwrap()
    };
    assert_eq!((2..49).find_map(|id| Some((id, asks_after(id)?))), Some((18, (1, 1))));
}

#[test]
fn bad_datagrams_are_named() {
    let now = Instant::now();
    let huge = [&[0x7f, 0, 0, 0, 23, 0, 0, 0, 1][..], &[0; 9]].concat();
    for (datagram, cause) in [
        (b"GET / HTTP/1.1".to_vec(), "not that of the datagram"),
        (vec![0, 0], "needs 4 bytes"),
        (packet::fragment(1, b"no start of a frame", true), "belongs to no frame"),
        (packet::fragment(1, &huge, false), "above the limit"),
    ] {
        assert!(conversation(now).receive(&datagram, now).unwrap_err().contains(cause), "{cause}");
    }
    let mut broker = conversation(now);
    assert!((2..99).any(|id| broker.receive(&command(id, 4000), now).is_err_and(|it| it.contains("over 65536 bytes"))));
}

#[test]
fn input_that_waits_is_bounded_for_each_client() {
    for (first, bytes_max) in [(command(0, 0), 2 << 20), (login(), (3 + 32) << 20)] {
        let (mut broker, mut client) = (conversation(Instant::now()), Client::default());
        client.send(first);
        for _ in 0..10 {
            let now = broker.deadline();
            std::mem::take(&mut client.outbox).iter().for_each(|datagram| broker.receive(datagram, now).unwrap());
            std::iter::from_fn(|| broker.poll(now).unwrap()).for_each(|datagram| client.receive(&datagram));
        }
        let (mut datagram, now) = (command(0, 60_000), broker.deadline());
        let count_max = bytes_max / datagram.len();
        let refused = (0..=count_max).find_map(|count| {
            datagram[ID].copy_from_slice(&((client.sent.len() + 1 + count) as i32).to_be_bytes());
            broker.receive(&datagram, now).err().map(|cause| (count, cause))
        });
        let (count, cause) = refused.expect("it is refused");
        assert!(cause.contains(&format!("over {bytes_max} bytes")) && count > count_max * 9 / 10, "{count}: {cause}");
    }
}
