//! What Cyclone DDS and Fast DDS need, and forms that only other implementations send.

use trunkline_rtps::qos::{LivelinessKind, Reliability};
use trunkline_rtps::*;

use crate::foreign::*;
use crate::node::{Kind, payload};
use crate::world::ms;

const FINAL: u8 = 2;

fn with_confirmed_reader(vendor: VendorId) -> (Foreign, Guid) {
    confirm_reader(Foreign::new(vendor))
}

fn confirm_reader(mut peer: Foreign) -> (Foreign, Guid) {
    let writer = peer.node.add(Role::Writer, Kind::Reliable);
    peer.announce(READER, Kind::Reliable);
    peer.say(&[acknack([READER, writer.entity], FINAL, 1, &[0, 1])]);
    peer.heard();
    (peer, writer)
}

#[test]
fn first_samples_are_held_unannounced_until_a_heartbeat_is_answered() {
    for (vendor, base, count) in [(VendorId::CYCLONE, 1, 0), (VendorId::FAST_DDS, 0, 1)] {
        let mut peer = Foreign::new(vendor);
        let writer = peer.node.add(Role::Writer, Kind::Reliable);
        peer.announce(READER, Kind::Reliable);
        peer.node.write(writer, 8);
        peer.say(&[acknack([READER, writer.entity], 0, base, &[0, count])]);
        let heard = peer.heard();
        assert_eq!(heard.iter().map(Sent::span).collect::<Vec<_>>(), [[1, 0], [1, 0]]);
        assert!(heard[0].word(24) < heard[1].word(24), "counts rise");

        peer.say(&[acknack([READER, writer.entity], FINAL, 1, &[0, count + 1])]);
        assert_eq!(peer.heard()[0].kind, DATA);
        assert_eq!(peer.node.participant.counters().malformed_datagrams, 0);
    }
}

#[test]
fn our_first_acknack_has_a_base_of_one_and_later_counts_rise() {
    let mut peer = Foreign::new(VendorId::CYCLONE);
    peer.node.add(Role::Reader, Kind::Reliable);
    peer.announce(WRITER, Kind::Reliable);
    for count in [1, 2, 2] {
        peer.node.now += ms(1);
        peer.say(&[heartbeat(1, 0, count)]);
    }
    let heard: Vec<_> = peer.heard().iter().map(|sent| (sent.kind, sent.word(12), sent.word(20))).collect();
    assert_eq!(heard, [(ACKNACK, 1, 0), (ACKNACK, 1, 1), (ACKNACK, 1, 2)]);
}

#[test]
fn each_vendor_gets_keys_in_the_form_that_it_reads() {
    let (inline, data_flag, key_flag) = (2, 4, 8);
    for (vendor, sample, disposal) in [
        (VendorId::CYCLONE, (data_flag, false), (key_flag | inline, false)),
        (VendorId::FAST_DDS, (data_flag | inline, true), (inline, true)),
        (VendorId([1, 1]), (data_flag | inline, true), (key_flag | inline, true)),
    ] {
        let (mut peer, writer) = with_confirmed_reader(vendor);
        for (content, disposed) in [(Content::Data, false), (Content::Key, true)] {
            let status = StatusInfo { disposed, unregistered: false };
            let header = ChangeHeader { content, status, key_hash: Some([0xab; 16]), ..ChangeHeader::default() };
            peer.node.call(|participant, io| participant.write(io, writer.entity, header, &mut vec![0; 8]));
        }
        peer.node.flush(writer);
        let form = |sent: &Sent| (sent.flags & !1, sent.body.windows(16).any(|bytes| bytes == [0xab; 16]));
        assert_eq!(
            peer.heard().iter().filter(|sent| sent.kind == DATA).map(form).collect::<Vec<_>>(),
            [sample, disposal]
        );
    }
}

#[test]
fn only_cyclone_up_to_version_0_10_gets_the_flat_key() {
    for (version, expected) in [("0.9.1", 0xf1), ("0.10.2", 0xf1), ("0.11.0", 0xaa), ("11.0.1", 0xaa)] {
        let text = format!("host/{version}/Linux/Linux\0");
        let told = parameter(0x8007, &[words(&[0, 0, 0, 0, 0, text.len() as u32]), text.into_bytes()].concat());
        let mut peer = Foreign::unknown(VendorId::CYCLONE);
        peer.say(&[data(PARTICIPANTS, 1, 4, &participant_payload(&[told]))]);
        let (mut peer, writer) = confirm_reader(peer);
        let header = ChangeHeader {
            content: Content::Key,
            status: StatusInfo { disposed: true, unregistered: false },
            inline: Some(Box::new(InlineQos { flat_key: Some(vec![0xf1; 8]), ..Default::default() })),
            ..Default::default()
        };
        peer.node.call(|participant, io| participant.write(io, writer.entity, header, &mut vec![0xaa; 12]));
        peer.node.flush(writer);
        assert!(peer.heard()[0].body.ends_with(&[expected; 8]), "{version}");
    }
}

#[test]
fn a_related_sample_goes_under_both_ids_and_is_read_under_either() {
    let (mut peer, writer) = with_confirmed_reader(VendorId::FAST_DDS);
    let related = SampleIdentity { writer: Guid { prefix: PREFIX, entity: READER }, sequence: SequenceNumber(5) };
    let header = ChangeHeader {
        inline: Some(Box::new(InlineQos { related: Some(related), ..Default::default() })),
        ..Default::default()
    };
    peer.node.call(|participant, io| participant.write(io, writer.entity, header.clone(), &mut vec![0; 8]));
    peer.node.flush(writer);
    let sent = &peer.heard()[0];
    assert_eq!([sent.word(20), sent.word(48)], [24 << 16 | 0x83, 24 << 16 | 0x800f]);

    peer.node.add(Role::Reader, Kind::BestEffort);
    peer.announce(WRITER, Kind::BestEffort);
    for (sequence, id) in [(1, 0x83), (2, 0x800f)] {
        let inline = list(&[parameter(id, &[guid(READER), words(&[0, 5])].concat())]);
        peer.say(&[data(WRITER, sequence, 6, &[inline, vec![0; 4]].concat())]);
    }
    assert_eq!(peer.node.application.samples.iter().map(|sample| &sample.header).collect::<Vec<_>>(), [&header; 2]);
}

#[test]
fn a_second_cyclone_reader_is_not_told_that_what_the_first_needs_is_gone() {
    for (vendor, first) in [(VendorId::CYCLONE, 1), (VendorId::FAST_DDS, 3)] {
        let (mut peer, writer) = with_confirmed_reader(vendor);
        (0..2).for_each(|_| _ = peer.node.write(writer, 8));
        peer.heard();
        peer.announce(EntityId([0, 0, 3, 7]), Kind::Reliable);
        assert_eq!(peer.heard()[0].span(), [first, 2]);
    }
}

#[test]
fn a_volatile_reader_skips_a_cyclone_writers_history_but_not_what_was_sent_to_it() {
    for sent_before_the_match in [false, true] {
        let mut peer = Foreign::new(VendorId::CYCLONE);
        let reader = peer.node.add(Role::Reader, Kind::Reliable);
        if sent_before_the_match {
            peer.say(&[data(WRITER, 5, 4, &payload(5, 8))]);
        }
        peer.announce(WRITER, Kind::Durable);
        peer.say(&[heartbeat(1, 5, 1), data(WRITER, 6, 4, &payload(6, 8))]);
        assert_eq!(peer.node.received(reader), if sent_before_the_match { &[5, 6][..] } else { &[6] });
    }
}

#[test]
fn gaps_fragments_and_info_submessages_are_read_big_endian() {
    let mut peer = Foreign::new(VendorId::FAST_DDS);
    let reader = peer.node.add(Role::Reader, Kind::Reliable);
    peer.announce(WRITER, Kind::Reliable);
    let sample = payload(6, 50);
    let mut to_the_end = fragment(WRITER, 6, [1, 3, 8, 50], &sample[..24]);
    to_the_end[2..4].fill(0);
    peer.say(&[
        submessage(0x0e, 0, &[&[0xdd; 12]]),
        data(WRITER, 1, 4, b"for another."),
        submessage(0x0e, 0, &[&[0; 12]]),
        submessage(0x0c, 0, &[&words(&[0, 0x0201_010f]), &[0xdd; 12]]),
        data(WRITER, 1, 4, b"from another"),
        submessage(0x0c, 0, &[&words(&[0, 0x0201_010f]), &PREFIX.0]),
        submessage(0x0f, 0, &[&words(&[1, 1, 9, 0, 0, 0, 0xc000_0209])]),
        submessage(0x80, 0, &[b"a vendor's own.."]),
        submessage(0x01, 0, &[]),
        submessage(0x09, 0, &[&words(&[3, 1 << 31])]),
        gap(1, 3, &[3, 0b011 << 29]),
        data(WRITER, 3, 4, &payload(3, 8)),
        fragment(WRITER, 6, [4, 4, 8, 50], &[&sample[24..], &[0; 2]].concat()),
        to_the_end,
    ]);
    assert_eq!((peer.node.received(reader), peer.node.lost()), (vec![3, 6], 0));
    assert_eq!(peer.node.application.samples[1].header.source_timestamp, Some(Timestamp(3_500_000_000)));
    assert_eq!(peer.node.participant.counters().malformed_datagrams, 0);
}

#[test]
fn absent_policies_take_their_roles_defaults_and_only_mandatory_strangers_are_refused() {
    let mut peer = Foreign::new(VendorId::FAST_DDS);
    peer.announce_with(WRITER, &[parameter(0x3f00, &[1; 4]), parameter(0xc001, &[1; 4]), parameter(0x8003, &[0; 4])]);
    peer.announce_with(READER, &[]);
    peer.announce_with(EntityId([0, 0, 3, 7]), &[parameter(0x7f00, &[1; 4])]);
    let reliabilities: Vec<_> = peer.node.remote.iter().map(|endpoint| endpoint.qos.reliability).collect();
    assert_eq!(reliabilities, [Reliability::Reliable, Reliability::BestEffort]);
    assert!(peer.node.remote[0].qos.autodispose_unregistered_instances, "that id means something only from Cyclone");
    assert_eq!(peer.node.participant.counters().malformed_announcements, 1);
}

#[test]
fn an_endpoints_end_is_read_from_a_hash_alone_or_a_key_alone() {
    let mut peer = Foreign::new(VendorId::CYCLONE);
    peer.announce(WRITER, Kind::Reliable);
    peer.announce(READER, Kind::Reliable);
    assert_eq!(peer.node.remote.len(), 2);
    let status = parameter(0x71, &[0, 0, 0, 3]);
    let key = [list(std::slice::from_ref(&status)), vec![0, 2, 0, 0], list(&[parameter(0x5a, &guid(READER))])].concat();
    peer.say(&[
        data(PUBLICATIONS, 2, 2, &list(&[parameter(0x70, &guid(WRITER)), status])),
        data(SUBSCRIPTIONS, 2, 10, &key),
    ]);
    assert!(peer.node.remote.is_empty());
}

#[test]
fn a_participants_announcement_may_come_in_fragments() {
    let mut peer = Foreign::unknown(VendorId::CYCLONE);
    let payload = participant_payload(&[parameter(0x2c, &[words(&[2_000]), vec![7; 2_000]].concat())]);
    for (index, part) in payload.chunks(1_344).enumerate().rev() {
        peer.say(&[fragment(PARTICIPANTS, 1, [index as u32 + 1, 1, 1_344, payload.len() as u32], part)]);
    }
    assert!(matches!(&peer.node.events[..], [Event::ParticipantFound(found)] if found.user_data == [7; 2_000]));
}

#[test]
fn a_reader_asks_again_without_waiting_for_a_slow_writers_heartbeat() {
    let mut peer = Foreign::new(VendorId::FAST_DDS);
    peer.node.add(Role::Reader, Kind::Reliable);
    peer.announce(WRITER, Kind::Reliable);
    peer.say(&[heartbeat(1, 0, 1)]);
    let bases_and_bits_within = |peer: &mut Foreign, milliseconds| {
        peer.heard();
        for _ in 0..milliseconds {
            peer.node.now += ms(1);
            peer.node.call(|participant, io| participant.handle_timeout(io));
        }
        peer.heard().iter().map(|sent| (sent.word(12), sent.word(16))).collect::<Vec<_>>()
    };
    peer.say(&[data(WRITER, 2, 4, &payload(2, 8))]);
    assert_eq!(bases_and_bits_within(&mut peer, 25), [(1, 1), (1, 1)]);
    peer.say(&[data(WRITER, 1, 4, &payload(1, 8))]);
    assert_eq!(bases_and_bits_within(&mut peer, 3_000), [(3, 0)]);
}

#[test]
fn our_announcements_have_no_private_parameter_and_not_the_unknown_vendor_id() {
    let mut peer = Foreign::new(VendorId::FAST_DDS);
    peer.node.add_with(Role::Reader, Kind::Reliable, crate::discovery::with_every_policy);
    peer.say(&[acknack([EntityId([0, 0, 4, 0xc7]), SUBSCRIPTIONS], FINAL, 1, &[0, 1])]);
    let mut lists = 0;
    for (_, datagram) in &peer.node.outgoing.0 {
        assert_ne!(datagram[6..8], [0, 0]);
        let Some(start) = datagram.windows(6).position(|bytes| bytes == [0, 3, 0, 0, 0x15, 0]) else { continue };
        let mut rest = &datagram[start + 4..];
        while let [low, high, a, b, after @ ..] = rest
            && [*low, *high] != [1, 0]
        {
            assert!(*high < 0x80);
            rest = after.get(u16::from_le_bytes([*a, *b]).into()..).unwrap_or_default();
        }
        lists += 1;
    }
    assert_eq!(lists, 3, "the participant, to the group and to the peer, and the reader");
}

#[test]
fn a_lost_repair_goes_again_when_cyclone_falls_silent() {
    for (vendor, expected) in [(VendorId::CYCLONE, &[2, 3][..]), (VendorId::FAST_DDS, &[])] {
        let (mut peer, writer) = with_confirmed_reader(vendor);
        (0..4).for_each(|_| _ = peer.node.write(writer, 8));
        peer.say(&[acknack([READER, writer.entity], FINAL, 2, &[2, 0b11 << 30, 2])]);
        peer.heard();
        for _ in 0..5 {
            peer.node.now += ms(1);
            peer.node.call(|participant, io| participant.handle_timeout(io));
        }
        let repeated: Vec<_> = peer.heard().iter().filter(|sent| sent.kind == DATA).map(|sent| sent.word(16)).collect();
        assert_eq!(repeated, expected);
    }
}

#[test]
fn a_best_effort_reader_of_participant_messages_gets_them_without_answering() {
    const TO_MESSAGE_READER: [u8; 12] = [0, 0, 16, 0, 0, 2, 0, 0xc7, 0, 2, 0, 0xc2];
    for is_best_effort in [false, true] {
        let mut peer = Foreign::unknown(VendorId([1, 1]));
        let more = [parameter(0x58, &words(&[0xc3f])), parameter(0x77, &words(&[is_best_effort.into()]))];
        peer.say(&[data(PARTICIPANTS, 1, 4, &participant_payload(&more))]);
        peer.node.call(|participant, io| participant.assert_participant(io, LivelinessKind::Automatic));
        let mut sent = peer.node.outgoing.0.iter().flat_map(|(_, datagram)| datagram.windows(12));
        assert_eq!(sent.any(|head| head == TO_MESSAGE_READER), is_best_effort);
    }
}
