//! What holds on every transport. Another is added with one line at the end.

use std::sync::mpsc;

use trunkline_dds::qos::Durability;

use super::*;
use crate::directory::Directory;

/// Two participants that find each other, and the name of the transport that their samples must take.
struct Joined {
    first: Participant,
    second: Participant,
    name: &'static str,
    _directory: Option<tempfile::TempDir>,
}

fn alike(builder: impl Fn(u32) -> ParticipantBuilder, name: &'static str) -> Joined {
    let domain = new_domain();
    Joined { first: builder(domain).build().unwrap(), second: builder(domain).build().unwrap(), name, _directory: None }
}

fn connected(scheme: &str, host: &str) -> Joined {
    let builder = certified(without_udp(new_domain()), "member");
    let first = builder.clone().listen(format!("{scheme}://{host}:0")).build().unwrap();
    let second = builder.peer(format!("{scheme}://{}", first.listening_addresses()[0])).build().unwrap();
    Joined { first, second, name: "tcp", _directory: None }
}

fn in_a_directory() -> Joined {
    let directory = tempfile::tempdir().unwrap();
    let joined = alike(|domain| without_udp(domain).transport(Directory::join(directory.path()).unwrap()), "directory");
    Joined { _directory: Some(directory), ..joined }
}

fn samples_of_any_size_arrive_whole_and_in_order(Joined { first, second, name, .. }: &Joined) {
    let (writer, reader) = pair(first, second);
    let size = |number: u32| match number {
        1000 => 3 << 20,
        // Around the size of one datagram.
        ..150 => 65_350 + number as usize,
        _ => number as usize % 200,
    };
    std::thread::scope(|scope| {
        scope.spawn(|| (0..2000).for_each(|number| writer.write(&block(number, size(number))).unwrap()));
        (0..2000).for_each(|number| {
            assert!(reader.recv(PATIENCE).unwrap().into_data() == Some(block(number, size(number))))
        });
    });
    writer.wait_for_acknowledgments(PATIENCE).unwrap();
    assert_eq!([first.transport_to(second.guid()), second.transport_to(first.guid())], [Some(*name); 2]);
}

fn a_late_reader_gets_the_history_and_the_type(Joined { first, second, .. }: &Joined) {
    let offered = WriterQos::default().durability(Durability::TransientLocal).history(History::KeepAll);
    let writer = second.create_writer_with(&second.create_topic("T").unwrap(), offered).unwrap();
    (0..20).for_each(|number| writer.write(&block(number, 0)).unwrap());
    let requested = ReaderQos::default().durability(Durability::TransientLocal).history(History::KeepAll);
    let topic = first.find_topic("T", PATIENCE).unwrap();
    let reader = first.create_reader_with(&topic, requested.reliability(Reliability::Reliable)).unwrap();
    for number in 0..20 {
        assert!(reader.recv(PATIENCE).unwrap().data().unwrap().to_string().contains(&format!("\"number\":{number},")));
    }
}

fn a_listener_gets_a_loaned_sample(Joined { first, second, name, .. }: &Joined) {
    let ((writer, reader), (sender, receiver)) = (pair::<Image>(first, second), mpsc::channel());
    let listener = move |reader: &DataReader<Image>| {
        for sample in reader.take_loaned(&Selection::all()).unwrap().iter() {
            _ = sender.send((is_image(&sample.view().unwrap(), 7), sample.is_zero_copy()));
        }
    };
    reader.on_data(listener).unwrap();
    write_image(&writer, 7);
    assert_eq!(receiver.recv_timeout(PATIENCE).unwrap(), (true, *name == "shm"));
}

fn a_goodbye_follows_the_last_best_effort_sample(Joined { first, second, _directory, .. }: Joined) {
    let writer = writer_of(&second);
    let reader = first.create_reader(&first.create_topic::<Block>("T").unwrap()).unwrap();
    writer.wait_for_readers(1, PATIENCE).and(reader.wait_for_writers(1, PATIENCE)).unwrap();
    writer.write(&block(1, 10)).unwrap();
    drop((writer, second));
    wait_until(|| first.discovered_participants().is_empty());
    assert_eq!(reader.try_recv().unwrap().unwrap().into_data(), Some(block(1, 10)));
}

macro_rules! conformance {
    ($($(#[$condition:meta])? $transport:ident: $joined:expr;)*) => {$(
        $(#[$condition])?
        mod $transport {
            use super::*;

            #[test]
            fn order() {
                samples_of_any_size_arrive_whole_and_in_order(&$joined);
            }

            #[test]
            fn history() {
                a_late_reader_gets_the_history_and_the_type(&$joined);
            }

            #[test]
            fn loan() {
                a_listener_gets_a_loaned_sample(&$joined);
            }

            #[test]
            fn goodbye() {
                a_goodbye_follows_the_last_best_effort_sample($joined);
            }
        }
    )*};
}

conformance! {
    udp: alike(|domain| on_loopback(domain).shared_memory(false), "udp");
    udp6: alike(|domain| Participant::builder(domain).interface("::1").multicast(false).shared_memory(false), "udp");
    #[cfg(target_os = "linux")]
    shm: alike(on_loopback, "shm");
    #[cfg(target_os = "linux")]
    polled_shm: alike(|domain| on_loopback(domain).polling(Duration::from_millis(2)), "shm");
    tcp: connected("tcp", "127.0.0.1");
    tcp6: connected("tcp", "[::1]");
    tls: connected("tls", "127.0.0.1");
    own: in_a_directory();
}
