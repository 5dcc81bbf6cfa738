//! Samples that are written and read in place.

use std::collections::HashSet;

use super::*;

fn joined() -> [Participant; 2] {
    let builder = on_loopback(new_domain());
    [builder.clone().build().unwrap(), builder.build().unwrap()]
}

#[test]
fn a_sample_that_is_held_stays_as_it_is_and_the_others_share_a_few_slots() {
    let [from, to] = joined();
    let ((writer, reader), local) = (pair::<Image>(&from, &to), reader_of::<Image>(&from));
    write_image(&writer, 0);
    let (held, held_locally, mut places) = (next_loan(&reader), next_loan(&local), HashSet::new());
    for number in 1..40 {
        write_image(&writer, number);
        let loan = next_loan(&reader);
        let (sample, image) = (only(&loan), only(&loan).view().unwrap());
        assert!(is_image(&image, number) && sample.payload().as_ptr_range().contains(&image.pixels.as_ptr()));
        places.insert(image.pixels.as_ptr());
        drop((loan, next_loan(&local)));
        writer.wait_for_acknowledgments(PATIENCE).unwrap();
    }
    assert!(places.len() <= 4, "{places:?}");
    assert!([only(&held), only(&held_locally)].iter().all(|it| it.is_zero_copy() && is_image(&it.view().unwrap(), 0)));
}

#[test]
fn a_sample_is_safe_from_a_writer_that_has_forgotten_its_reader() {
    let [from, to] = joined();
    let (writer, reader) = pair::<Image>(&from, &to);
    write_image(&writer, 1);
    let held = next_loan(&reader);
    from.ignore_participant(to.guid()).unwrap();
    (2..50).for_each(|number| write_image(&writer, number));
    drop((writer, from));
    assert!(is_image(&only(&held).view().unwrap(), 1));
}

#[derive(DdsType, Plain, Debug, PartialEq, Clone, Copy)]
#[dds(appendable)]
#[repr(C)]
struct Tick {
    number: u64,
}

#[derive(DdsType, Plain, Debug, PartialEq)]
#[dds(mutable)]
#[repr(C)]
struct Evolving {
    ticks: [Tick; 2],
    #[dds(key)]
    number: u64,
}

#[test]
fn a_reader_that_keeps_too_many_gets_copies_and_stops_nobody() {
    let [from, to] = joined();
    let ((writer, reader), count) = (pair::<Tick>(&from, &to), limits::LENT_SAMPLES_MAX as u64 + 1000);
    for number in 0..count {
        let mut tick = writer.loan();
        tick.number = number;
        tick.write().unwrap();
    }
    writer.wait_for_acknowledgments(PATIENCE).unwrap();
    let loan = reader.take_loaned(&Selection::all()).unwrap();
    assert!(loan.iter().map(|sample| sample.view().unwrap().number).eq(0..count));
    assert!(only(&loan).is_zero_copy() && !loan.iter().next_back().unwrap().is_zero_copy());
}

#[test]
fn a_type_that_cannot_lie_in_place_is_serialized_and_an_unwritten_loan_is_nothing() {
    let [from, to] = joined();
    let (writer, reader) = pair::<Evolving>(&from, &to);
    let value = || Evolving { ticks: [Tick { number: 1 }, Tick { number: 2 }], number: 3 };
    writer.loan().number = 9;
    let mut loaned = writer.loan();
    *loaned = value();
    loaned.write().unwrap();
    let loan = next_loan(&reader);
    assert!(*only(&loan).view().unwrap() == value() && !only(&loan).is_zero_copy());
}

#[test]
fn another_vendor_and_one_that_has_it_off_get_udp_beside_a_reader_in_shared_memory() {
    let builder = on_loopback(new_domain());
    let from = builder.clone().build().unwrap();
    let others = [builder.clone(), builder.clone().vendor(VendorId([1, 0x01])), builder.shared_memory(false)];
    let others = others.map(|builder| builder.build().unwrap());
    let (writer, readers) = (writer_of(&from), others.each_ref().map(reader_of::<Image>));
    writer.wait_for_readers(3, PATIENCE).unwrap();
    write_image(&writer, 5);
    assert!(readers.iter().all(|reader| is_image(&only(&next_loan(reader)).view().unwrap(), 5)));
    assert_eq!(others.each_ref().map(|other| from.transport_to(other.guid()).unwrap()), ["shm", "udp", "udp"]);
}
