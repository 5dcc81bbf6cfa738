//! What OpenDDS needs, by its source.

use trunkline_rtps::*;

use crate::foreign::*;
use crate::node::Kind;
use crate::world::ms;

const OPEN_DDS: VendorId = VendorId([1, 3]);
const OTHER: VendorId = VendorId([1, 1]);
const FINAL: u8 = 2;

fn with_reader(vendor: VendorId) -> (Foreign, Guid) {
    let mut peer = Foreign::new(vendor);
    let writer = peer.node.add(Role::Writer, Kind::Reliable);
    peer.announce(READER, Kind::Reliable);
    peer.heard();
    (peer, writer)
}

#[test]
fn a_reader_that_missed_the_first_heartbeat_and_asks_gets_another() {
    let (mut peer, writer) = with_reader(OPEN_DDS);
    for count in [1, 2] {
        peer.say(&[acknack([READER, writer.entity], 0, 1, &[0, count])]);
        let heard: Vec<_> = peer.heard().iter().map(|sent| (sent.span(), sent.flags & FINAL)).collect();
        assert_eq!(heard, [([1, 0], FINAL)]);
    }
    peer.say(&[acknack([READER, writer.entity], FINAL, 1, &[0, 3])]);
    assert!(peer.heard().is_empty());
}

#[test]
fn a_change_without_a_payload_goes_as_a_gap() {
    for (vendor, expected) in [(OPEN_DDS, [GAP, DATA]), (OTHER, [DATA, DATA])] {
        let (mut peer, writer) = with_reader(vendor);
        peer.say(&[acknack([READER, writer.entity], FINAL, 1, &[0, 1])]);
        let marker = ChangeHeader { content: Content::Nothing, ..ChangeHeader::default() };
        peer.node.call(|participant, io| participant.write(io, writer.entity, marker, &mut Vec::new()));
        peer.node.write(writer, 8);
        let kinds: Vec<_> = peer.heard().iter().map(|sent| sent.kind).filter(|&kind| kind != HEARTBEAT).collect();
        assert_eq!(kinds, expected);
    }
}

#[test]
fn durations_are_in_nanoseconds_unless_the_participant_says_otherwise() {
    for (vendor, flags, half) in [(OPEN_DDS, 0x3, 500_000_000), (OPEN_DDS, 0xb, 1 << 31), (OTHER, 0x3, 1 << 31)] {
        let mut peer = Foreign::unknown(vendor);
        peer.say(&[data(PARTICIPANTS, 1, 4, &participant_payload(&[parameter(0xb005, &words(&[flags]))]))]);
        let (lifespan, lease) = (parameter(0x2b, &words(&[0, half])), parameter(0x1b, &words(&[0, 1, half])));
        peer.announce_with(WRITER, &[lifespan, lease, parameter(0x23, &words(&[0x7fff_ffff; 2]))]);
        let qos = &peer.node.remote[0].qos;
        assert_eq!([qos.lifespan, qos.liveliness.lease, qos.deadline], [ms(500), ms(1500), INFINITE]);
    }
}
