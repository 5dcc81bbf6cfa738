//! TCP and TLS: address translation, reconnection, certificates and bad input.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::*;

/// Stands between two participants as a NAT does: neither sees the other's address.
struct Relay {
    address: SocketAddr,
    sockets: Arc<Mutex<Vec<TcpStream>>>,
    seen: Arc<Mutex<Vec<u8>>>,
}

impl Relay {
    fn to(participant: &Participant) -> Self {
        let (target, listener) = (participant.listening_addresses()[0], TcpListener::bind("127.0.0.1:0").unwrap());
        let relay = Self { address: listener.local_addr().unwrap(), sockets: Arc::default(), seen: Arc::default() };
        let (sockets, seen) = (relay.sockets.clone(), relay.seen.clone());
        thread::spawn(move || {
            for (inner, outer) in listener.incoming().map_while(|inner| inner.ok().zip(TcpStream::connect(target).ok()))
            {
                for (from, to) in [(&inner, &outer), (&outer, &inner)] {
                    let (mut from, mut to, seen) = (from.try_clone().unwrap(), to.try_clone().unwrap(), seen.clone());
                    thread::spawn(move || {
                        let mut buffer = [0; 4096];
                        while let Ok(bytes @ 1..) = from.read(&mut buffer) {
                            seen.lock().unwrap().extend_from_slice(&buffer[..bytes]);
                            _ = to.write_all(&buffer[..bytes]);
                        }
                        _ = to.shutdown(Shutdown::Both);
                    });
                }
                sockets.lock().unwrap().extend([inner, outer]);
            }
        });
        relay
    }

    fn cut(&self) {
        self.sockets.lock().unwrap().drain(..).for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }

    fn connections(&self) -> usize {
        self.sockets.lock().unwrap().len() / 2
    }
}

#[test]
fn nothing_is_lost_when_connections_through_a_nat_are_cut() {
    for scheme in ["tcp", "tls"] {
        let builder = certified(without_udp(new_domain()), "member");
        let outside = builder.clone().listen(format!("{scheme}://127.0.0.1:0")).build().unwrap();
        let relay = Relay::to(&outside);
        let inside = builder.peer(format!("{scheme}://{}", relay.address)).build().unwrap();
        let (writer, reader) = pair(&outside, &inside);
        for round in 0..4 {
            let numbers = 100 * round..100 * (round + 1);
            for number in numbers.clone() {
                writer.write(&block(number, 1000)).unwrap();
                if number % 100 == 50 {
                    relay.cut();
                }
            }
            numbers
                .for_each(|number| assert_eq!(reader.recv(PATIENCE).unwrap().into_data(), Some(block(number, 1000))));
        }
        assert_eq!(reader.subscription_matched_status().count.total, 1);
        let is_readable = relay.seen.lock().unwrap().windows(32).any(|bytes| bytes == [7; 32]);
        assert_eq!(is_readable, scheme == "tcp");
    }
}

#[test]
fn a_listener_is_found_when_it_comes_up_and_when_it_comes_back() {
    let domain = new_domain();
    let url = format!("tcp://127.0.0.1:{}", 7400 + 250 * domain);
    let dialling = without_udp(domain).peer(&url).build().unwrap();
    let reader = reader_of::<Block>(&dialling);
    for number in 0..2 {
        let writer = writer_of(&without_udp(domain).listen(&url).build().unwrap());
        writer.wait_for_readers(1, PATIENCE).unwrap();
        writer.write(&block(number, 0)).unwrap();
        wait_until(|| reader.recv(PATIENCE).unwrap().into_data() == Some(block(number, 0)));
    }
}

#[test]
fn tls_needs_a_trusted_certificate_on_both_sides_and_turns_udp_off() {
    let directory = tempfile::tempdir().unwrap();
    let ca = directory.path().join("trusted.pem");
    std::fs::write(&ca, ["ca", "own"].map(|name| std::fs::read(certificate(name)).unwrap()).concat()).unwrap();
    let certified = |builder: ParticipantBuilder, name: &str| builder.tls(certificate(name), certificate(name), &ca);
    let trial = |listening: &str, dialling: &str, scheme: &str, host: &str| {
        let builder = on_loopback(new_domain());
        let listening = certified(builder.clone(), listening).listen("tls://127.0.0.1:0").build().unwrap();
        let relay = Relay::to(&listening);
        let by_udp = builder.clone().build().unwrap();
        let url = format!("{scheme}://{host}:{}", relay.address.port());
        let dialling = certified(builder.udp(false), dialling).peer(url).build().unwrap();
        // It dials again only after a failure.
        wait_until(|| relay.connections() > 1 || !dialling.discovered_participants().is_empty());
        assert!(by_udp.discovered_participants().is_empty());
        !dialling.discovered_participants().is_empty() || !listening.discovered_participants().is_empty()
    };
    assert!(trial("member", "member", "tls", "127.0.0.1"));
    assert!(!trial("member", "stranger", "tls", "127.0.0.1"));
    assert!(!trial("stranger", "member", "tls", "127.0.0.1"));
    assert!(!trial("member", "member", "tls", "localhost"));
    assert!(!trial("member", "member", "tcp", "127.0.0.1"));
    // A self-signed certificate counts if it is trusted itself.
    assert!(trial("own", "own", "tls", "127.0.0.1"));
    assert!(!trial("own", "own", "tls", "localhost"));
    assert!(!trial("own", "other", "tls", "127.0.0.1"));
    assert!(!trial("other", "own", "tls", "127.0.0.1"));
}

#[test]
fn bad_input_ends_only_its_own_connection() {
    let domain = new_domain();
    let listening = without_udp(domain).listen("tcp://127.0.0.1:0").build().unwrap();
    let address = listening.listening_addresses()[0];
    let (writer, reader) = pair(&without_udp(domain).peer(format!("tcp://{address}")).build().unwrap(), &listening);
    let hello = |version: u8, domain: u32| [&b"TrunklineDDS"[..], &[version, domain as u8], &[9; 12]].concat();
    // Each is followed by empty datagrams, which would keep a good connection open.
    for bad in [vec![b'x'; 26], hello(2, domain), hello(1, domain + 1), [hello(1, domain), vec![0xff; 4]].concat()] {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(&bad).unwrap();
        wait_until(|| socket.write_all(&[0; 4]).is_err());
    }
    writer.write(&block(1, 0)).unwrap();
    assert_eq!(reader.recv(PATIENCE).unwrap().key().number, 1);
}

#[test]
fn certificates_are_read_as_people_save_them() {
    let (directory, text) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(certificate("member")).unwrap());
    let text = format!("\u{feff}{}", text.split_once('\n').unwrap().1.replace('\n', " \r\n"));
    for bytes in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        let file = directory.path().join("saved.pem");
        std::fs::write(&file, bytes).unwrap();
        without_udp(1).listen("TLS://127.0.0.1:0").tls(&file, &file, certificate("ca")).build().unwrap();
    }
}

#[test]
fn a_bad_setting_is_named() {
    let listening = || without_udp(1).listen("tls://127.0.0.1:0");
    for (builder, cause) in [
        (without_udp(1), "UDP is off"),
        (without_udp(1).peer("tcp://127.0.0.1"), "is not tcp://HOST:PORT"),
        (certified(listening(), "member").peer("127.0.0.1"), "needs UDP"),
        (listening(), "TRUNKLINE_DDS_TLS_CERTIFICATE"),
        (certified(listening(), "missing"), "missing.pem: No such file"),
        (certified(listening(), "old"), "old.pem: it is of X.509 version 1"),
        (certified(listening(), "ca"), "ca.pem: it holds no private key"),
        (listening().tls(certificate("member"), certificate("stranger"), certificate("ca")), "does not go with"),
        (on_loopback(1).ipv6(true), "no IPv6 interface \"127.0.0.1\""),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
