//! Several caches.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use trunkline_dds::Selection;
use trunkline_dds::qos::{AccessScope, Durability, GroupQos, History, Presentation, ReaderQos, Reliability};
use trunkline_objects::{Event, ReadAccess, Refresh};

use crate::*;

/// Each radar's name is the sum of its tracks' speeds.
fn is_whole(read: &ReadAccess) -> bool {
    let adds_up =
        |radar: &Radar| radar.tracks.iter().map(|&one| read[one].speed).sum::<f64>().to_string() == radar.name;
    read.all::<Radar>().all(|(_, radar)| adds_up(radar)) && read.all::<Track>().all(|(_, track)| track.radar.is_some())
}

/// Replaces a track, and changes the others.
fn churn(write: &mut WriteAccess<'_>, radar: Ref<Radar>, round: u32) {
    let tracks: Vec<_> = write[radar].tracks.iter().copied().collect();
    write.delete(tracks[0]);
    tracks[1..].iter().for_each(|&one| write[one].speed = round.into());
    write.create(Track3D { base: track(round.into(), Some(radar)), height: 0.0 });
    write[radar].name = (round as usize * tracks.len()).to_string();
}

#[test]
fn caches_that_join_while_two_others_write_see_only_whole_commits() {
    let (is_done, torn) = (AtomicBool::new(false), Arc::new(AtomicUsize::new(0)));
    let write_until_done = || {
        let cache = cache(187);
        let mut write = cache.write();
        let (own, _) = radar(&mut write, [0.0; 5]);
        write[own].name = "0".into();
        write.commit().unwrap();
        for round in (1..).take_while(|_| !is_done.load(SeqCst)) {
            cache.update(|write| churn(write, own, round)).unwrap();
            if round % 10 == 0 {
                cache.wait_for_acknowledgments(PATIENCE).unwrap();
            }
        }
        (own, cache.read()[own].clone(), cache)
    };
    std::thread::scope(|scope| {
        let writers = [scope.spawn(write_until_done), scope.spawn(write_until_done)];
        let readers = [0; 3].map(|_| {
            let (reader, torn) = (builder(187).read_only().build().unwrap(), torn.clone());
            let check = move |update: &trunkline_objects::Update| {
                torn.fetch_add(
                    usize::from(
                        !std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| is_whole(update.after())))
                            .unwrap_or(false),
                    ),
                    SeqCst,
                );
            };
            reader.listen(check).detach();
            let names = |read: &ReadAccess| {
                read.all::<Radar>().map(|(_, radar)| radar.name.parse().unwrap()).collect::<Vec<u32>>()
            };
            let first = reader.wait_until(PATIENCE, |read| names(read).len() == 2).map(|read| names(&read));
            let later = first.and_then(|first| {
                reader.wait_until(PATIENCE, |read| names(read).iter().zip(&first).all(|(now, then)| *now > then + 100))
            });
            (reader, later)
        });
        is_done.store(true, SeqCst);
        let written = writers.map(|writer| writer.join().unwrap());
        for (reader, later) in readers {
            assert!(is_whole(&later.unwrap()));
            reader.wait_until(PATIENCE, |read| written.iter().all(|(own, last, _)| read[*own] == *last)).unwrap();
            assert_eq!(reader.read().count::<Track>(), 10);
        }
    });
    assert_eq!(torn.load(SeqCst), 0);
}

#[test]
fn objects_and_changes_outlive_their_caches() {
    let (first, second) = (cache(188), cache(188));
    let (north, [a, b, c]) = first.update(|write| radar(write, [1.0, 2.0, 3.0])).unwrap();
    second.wait_until(PATIENCE, |read| read.get(north).is_some()).unwrap();
    second.update(|write| (write[a].speed = 10.0, write.delete(b))).unwrap();
    first.wait_until(PATIENCE, |read| read[a].speed == 10.0).unwrap();
    drop(second);
    let third = cache(188);
    let is_current = |read: &ReadAccess| read.get(a).is_some_and(|a| a.speed == 10.0);
    third.wait_until(PATIENCE, is_current).unwrap();
    drop(first);
    let read = builder(188).read_only().build().unwrap().wait_until(PATIENCE, is_current).unwrap();
    assert_eq!((&read[north].tracks, read[c].speed, read.get(b)), (&[a, c].into(), 3.0, None));
}

#[test]
fn a_cache_that_refreshes_on_demand_stands_still_until_then() {
    let (writer, reader) = (cache(189), builder(189).refresh(Refresh::OnDemand).build().unwrap());
    let (sender, calls) = mpsc::channel();
    let _listener = reader.listen(move |update| sender.send(update.events::<Track>().count()).unwrap());
    let (_, [a, b]) = writer.update(|write| radar(write, [1.0, 2.0])).unwrap();
    reader.wait_until(PATIENCE, |read| read.get(a).is_some()).unwrap();
    assert_eq!(calls.recv_timeout(PATIENCE), Ok(2));

    writer.update(|write| write[a].speed = 5.0).unwrap();
    // A conflict shows that the cache has the change.
    while reader.read()[a].speed == 1.0 && {
        let mut write = reader.write();
        write[a].callsign = "x".repeat(17);
        !matches!(write.commit(), Err(trunkline_objects::Error::Conflict(_)))
    } {}
    assert!(reader.read()[a].speed == 1.0 && calls.try_recv().is_err());
    assert_eq!((reader.refresh()[a].speed, calls.recv_timeout(PATIENCE)), (5.0, Ok(1)));

    reader.set_refresh(Refresh::Automatic);
    writer.update(|write| write[b].speed = 6.0).unwrap();
    assert_eq!((calls.recv_timeout(PATIENCE), reader.read()[b].speed), (Ok(1), 6.0));
}

#[test]
fn a_listener_may_commit_and_partitions_keep_graphs_apart() {
    let [asker, answerer, other] = ["a", "a", "b"].map(|name| builder(190).partition(name).build().unwrap());
    let own = answerer.clone();
    let _listener = answerer.home::<Radar>().unwrap().listen(move |_, event| {
        if let Event::Added(radar, _) = event {
            own.update(|write| write.create(track(7.0, Some(radar)))).unwrap();
        }
    });
    other.update(|write| radar(write, [1.0])).unwrap();
    let (north, []) = asker.update(|write| radar(write, [])).unwrap();
    let read = asker.wait_until(PATIENCE, |read| read[north].tracks.len() == 1).unwrap();
    assert_eq!((read.count::<Radar>(), other.read().count::<Track>()), (1, 1));
}

#[test]
fn a_coherent_subscriber_gets_each_commit_as_one_set() {
    let (cache, participant) = (cache(191), join(191));
    let presentation = Presentation { access_scope: AccessScope::Group, coherent_access: true, ordered_access: false };
    let subscriber = participant.create_subscriber_with(GroupQos::default().presentation(presentation)).unwrap();
    let qos = ReaderQos::default()
        .reliability(Reliability::Reliable)
        .history(History::KeepAll)
        .durability(Durability::TransientLocal);
    let [radars, tracks] = ["Radars", "air_Track"].map(|name| {
        let reader =
            subscriber.create_reader_with(&participant.find_topic(name, PATIENCE).unwrap(), qos.clone()).unwrap();
        reader.wait_for_writers(1, PATIENCE).map(|()| reader).unwrap()
    });
    for _ in 0..20 {
        cache.update(|write| radar(write, [0.0; 30])).unwrap();
        radars.wait_for(&Selection::all(), PATIENCE).unwrap();
        let _access = subscriber.begin_access();
        assert_eq!((radars.take().unwrap().len(), tracks.take().unwrap().len()), (1, 30));
    }
}
