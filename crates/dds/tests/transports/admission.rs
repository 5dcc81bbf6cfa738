//! An application refuses peers by their user data.

use trunkline_dds::qos::{Durability, ParticipantQos};

use super::*;

fn showing(credentials: &str) -> ParticipantQos {
    ParticipantQos::default().user_data(credentials.as_bytes().to_vec())
}

#[test]
fn no_sample_flows_until_a_participant_shows_the_right_credentials() {
    let domain = new_domain();
    let admits = |peer: &ParticipantData| match &peer.user_data[..] {
        b"panic" => panic!("as planned"),
        credentials => credentials == b"sesame",
    };
    let guarded = on_loopback(domain).admit_participants(admits).build().unwrap();
    let [friend, guest, _trap] =
        ["sesame", "barley", "panic"].map(|it| on_loopback(domain).qos(showing(it)).build().unwrap());
    let (guests_reader, friends_reader, writer) =
        (reader_of::<Block>(&guest), reader_of::<Block>(&friend), writer_of(&guarded));
    let durable = WriterQos::default().durability(Durability::TransientLocal);
    let guests_writer = guest.create_writer_with(&guest.create_topic("Back").unwrap(), durable).unwrap();
    let durable = ReaderQos::default().durability(Durability::TransientLocal).reliability(Reliability::Reliable);
    let reader = guarded.create_reader_with(&guarded.create_topic::<Block>("Back").unwrap(), durable).unwrap();
    guests_writer.write(&block(9, 0)).unwrap();
    wait_until(|| guarded.counters().unadmitted_participants == 2 && guest.discovered_participants().len() == 3);
    writer.wait_for_readers(1, PATIENCE).unwrap();
    writer.write(&block(1, 0)).unwrap();
    assert_eq!(friends_reader.recv(PATIENCE).unwrap().key().number, 1);
    assert_eq!(writer.matched_readers(), [friends_reader.guid()]);
    assert!(reader.try_recv().unwrap().is_none() && guests_reader.matched_writers().is_empty());

    guest.set_qos(showing("sesame")).unwrap();
    writer.wait_for_readers(2, PATIENCE).unwrap();
    writer.write(&block(2, 0)).unwrap();
    assert_eq!(guests_reader.recv(PATIENCE).unwrap().key().number, 2);
    assert_eq!(reader.recv(PATIENCE).unwrap().key().number, 9);

    guest.set_qos(showing("barley")).unwrap();
    wait_until(|| writer.matched_readers() == [friends_reader.guid()]);
}

#[test]
fn an_endpoint_is_refused_by_its_own_user_data() {
    let domain = new_domain();
    let guarded = on_loopback(domain).admit_endpoints(|endpoint| endpoint.qos.user_data == b"sesame").build().unwrap();
    let (other, writer) = (on_loopback(domain).build().unwrap(), writer_of::<Block>(&guarded));
    let topic = other.create_topic::<Block>("T").unwrap();
    // They are announced in this order.
    let [refused, admitted] = [b"barley", b"sesame"]
        .map(|it| other.create_reader_with(&topic, ReaderQos::default().user_data(it.to_vec())).unwrap());
    writer.wait_for_readers(1, PATIENCE).and(refused.wait_for_writers(1, PATIENCE)).unwrap();
    writer.write(&block(1, 0)).unwrap();
    assert_eq!(admitted.recv(PATIENCE).unwrap().key().number, 1);
    assert_eq!(writer.matched_readers(), [admitted.guid()]);
    assert!(refused.try_recv().unwrap().is_none());
}
