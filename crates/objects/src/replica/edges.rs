//! The limits of `docs/dds-objects.md`, each at its value and just past it.

use std::time::Duration;

use trunkline_dds::DdsType;

use super::*;
use crate::class::Value;
use crate::draft::Draft;
use crate::schema::Class;
use crate::{Object, Result};

#[derive(Clone, Debug, Default, PartialEq, DdsType, Object)]
struct Blob {
    bytes: Vec<u8>,
}

const BLOB: Oid = Oid(7);

fn replica(id: u64) -> Replica {
    Replica::new(Arc::new(Schema { classes: vec![Class::of::<Blob>().unwrap()], ..Schema::default() }), id)
}

/// Gives the object a value of this size, or deletes it.
fn commit(replica: &mut Replica, size: Option<usize>, now: Instant) -> Result<Publication> {
    let mut draft = Draft::new(replica.graph.latest.clone());
    match size {
        Some(size) => {
            _ = draft.edited.insert(BLOB, Value { class: 0, object: Arc::new(Blob { bytes: vec![0; size] }) })
        }
        None => _ = draft.deleted.insert(BLOB),
    }
    replica.commit(draft, now).map(Option::unwrap)
}

fn deliver(Publication { samples, commit }: Publication, to: &mut Replica, now: Instant) {
    samples.into_iter().for_each(|(sample, _)| to.add_sample(sample));
    assert!(to.add_commit(commit, now));
    to.settle(now);
}

#[test]
fn an_object_past_128_mb_is_refused_and_changes_nothing() {
    let now = Instant::now();
    let room = (128 << 20) - commit(&mut replica(1), Some(0), now).unwrap().samples[0].1.len();
    for (size, is_taken) in [(room, true), (room + 1, false)] {
        let mut replica = replica(1);
        assert_eq!(commit(&mut replica, Some(size), now).is_ok(), is_taken);
        assert_eq!(replica.graph.published(BLOB).is_some(), is_taken);
    }
}

#[test]
fn a_deletion_stays_in_the_history_for_30_seconds() {
    let (mut replica, now) = (replica(1), Instant::now());
    [Some(0), None].into_iter().for_each(|size| drop(commit(&mut replica, size, now).unwrap()));
    assert!(replica.upkeep(now + Duration::from_millis(29_999)).unwrap().is_none());
    let publication = replica.upkeep(now + Duration::from_secs(30)).unwrap().unwrap();
    assert!(matches!(&publication.samples[..], [(sample, _)] if sample.header.state == State::Released));
}

#[test]
fn a_crossing_change_undoes_only_a_deletion_that_262_144_others_have_followed() {
    for (later_count, is_back) in [(262_143, false), (262_144, true)] {
        let (mut ours, mut theirs, now) = (replica(1), replica(2), Instant::now());
        deliver(commit(&mut theirs, Some(0), now).unwrap(), &mut ours, now);
        commit(&mut ours, None, now).unwrap();
        // All but the last are only listed, which is quicker.
        ours.deletions.extend((1..later_count).map(|number| Oid(100 + number)));
        ours.delete(Oid(100), &mut Changes::new(), now);
        deliver(commit(&mut theirs, Some(1), now).unwrap(), &mut ours, now);
        assert_eq!(ours.graph.published(BLOB).is_some(), is_back);
    }
}

#[test]
fn the_last_256_caches_that_left_are_known_when_they_return() {
    for (count, is_known) in [(256, true), (257, false)] {
        let (mut replica, start) = (replica(0), Instant::now());
        for publisher in 1..=count {
            replica.add_commit(Commit { publisher, ..Commit::default() }, start);
            replica.part_from(publisher, start + Duration::from_millis(publisher));
        }
        let mut must_catch_up = |publisher| !replica.add_commit(Commit { publisher, ..Commit::default() }, start);
        assert_eq!([must_catch_up(1), must_catch_up(2)], [is_known, true]);
    }
}
