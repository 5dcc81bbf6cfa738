//! Transports on real sockets, threads and processes. Each test has its own domain, on loopback alone.

mod admission;
mod conformance;
mod connections;
#[path = "../../examples/own_transport/directory.rs"]
mod directory;
#[cfg(target_os = "linux")]
mod loans;
#[cfg(target_os = "linux")]
mod processes;

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use trunkline_dds::qos::{History, ReaderQos, Reliability, WriterQos};
use trunkline_dds::*;

const PATIENCE: Duration = Duration::from_secs(60);
/// No test lasts so long, so a peer that is lost was not lost by its lease.
const LONG_LEASE: Duration = Duration::from_secs(600);

#[derive(DdsType, Debug, PartialEq)]
struct Block {
    number: u32,
    bytes: Vec<u8>,
}

fn block(number: u32, size: usize) -> Block {
    Block { number, bytes: vec![number as u8; size] }
}

#[derive(DdsType, Plain)]
#[repr(C)]
struct Image {
    number: u64,
    #[dds(key)]
    camera: u64,
    pixels: [u8; 1 << 20],
}

fn write_image(writer: &DataWriter<Image>, number: u64) {
    let mut image = writer.loan();
    (image.number, image.camera) = (number, 0);
    image.pixels.fill(number as u8);
    image.write().unwrap();
}

fn is_image(image: &Image, number: u64) -> bool {
    image.number == number && image.pixels[..] == vec![number as u8; 1 << 20]
}

fn next_loan<T: Data>(reader: &DataReader<T>) -> Loan<'_, T> {
    reader.recv_loaned(&Selection::all().max_samples(1), PATIENCE).unwrap()
}

fn only<'a, T: Data>(loan: &'a Loan<'_, T>) -> LoanedSample<'a, T> {
    loan.iter().next().unwrap()
}

/// Their ports are below those that the system hands out.
fn new_domain() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(2);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn on_loopback(domain: u32) -> ParticipantBuilder {
    Participant::builder(domain).interface("127.0.0.1").multicast(false).lease(LONG_LEASE)
}

fn without_udp(domain: u32) -> ParticipantBuilder {
    Participant::builder(domain).udp(false).shared_memory(false).lease(LONG_LEASE)
}

fn certificate(name: &str) -> String {
    format!("{}/tests/transports/certificates/{name}.pem", env!("CARGO_MANIFEST_DIR"))
}

fn certified(builder: ParticipantBuilder, name: &str) -> ParticipantBuilder {
    builder.tls(certificate(name), certificate(name), certificate("ca"))
}

fn writer_of<T: DdsType + 'static>(participant: &Participant) -> DataWriter<T> {
    let qos = WriterQos::default().history(History::KeepAll).max_blocking_time(PATIENCE);
    participant.create_writer_with(&participant.create_topic("T").unwrap(), qos).unwrap()
}

fn reader_of<T: DdsType + 'static>(participant: &Participant) -> DataReader<T> {
    let qos = ReaderQos::default().reliability(Reliability::Reliable).history(History::KeepAll);
    participant.create_reader_with(&participant.create_topic("T").unwrap(), qos).unwrap()
}

fn pair<T: DdsType + 'static>(from: &Participant, to: &Participant) -> (DataWriter<T>, DataReader<T>) {
    let (writer, reader) = (writer_of(from), reader_of(to));
    writer.wait_for_readers(1, PATIENCE).unwrap();
    (writer, reader)
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(2));
    }
}
