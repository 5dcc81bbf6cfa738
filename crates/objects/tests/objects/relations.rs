//! One cache: what a commit completes and refuses, and what selections and listeners see.

use std::sync::mpsc;

use trunkline_objects::{Error, Event, ReadAccess};

use crate::*;

#[test]
fn either_end_of_an_association_sets_the_other() {
    let cache = cache(182);
    let ((north, [a, b]), (south, [])) = cache.update(|write| (radar(write, [1.0, 2.0]), radar(write, []))).unwrap();
    assert_eq!(cache.read()[north].tracks, [a, b].into());

    cache.update(|write| write[south].tracks.insert(a)).unwrap();
    cache.update(|write| write[b].radar = Some(south)).unwrap();
    let read = cache.read();
    assert_eq!((read[a].radar, read[north].tracks.len(), &read[south].tracks), (Some(south), 0, &[a, b].into()));

    cache.update(|write| write[south].tracks.remove(&a)).unwrap();
    assert_eq!((cache.read()[a].radar, read[a].radar), (None, Some(south)));
}

#[test]
fn a_deletion_takes_the_parts_and_every_reference_with_it() {
    let cache = cache(183);
    let ((north, [a, b]), (south, [c])) =
        cache.update(|write| (radar(write, [1.0, 2.0]), radar(write, [3.0]))).unwrap();
    let mut write = cache.write();
    write[south].watched = vec![a, c, a, b];
    write[south].by_callsign = [("a".into(), a), ("c".into(), c)].into();
    write.commit().unwrap();

    let mut write = cache.write();
    write[b].radar = Some(south);
    assert!(write.delete(north) && !write.delete(north));
    write.commit().unwrap();
    let read = cache.read();
    assert!(read.get(north).is_none() && read.get(a).is_none());
    assert_eq!((&read[south].watched[..], &read[south].by_callsign), (&[c, b][..], &[("c".into(), c)].into()));
}

#[test]
fn a_commit_that_fails_changes_nothing() {
    #[derive(Clone, trunkline_dds::DdsType, trunkline_objects::Object)]
    struct Archive {
        #[object(owns)]
        tracks: Vec<Ref<Track>>,
    }
    let cache = builder(184).class::<Archive>().build().unwrap();
    let (north, [a, b]) = cache.update(|write| radar(write, [1.0, 2.0])).unwrap();
    let attempt = |change: &dyn Fn(&mut WriteAccess<'_>)| {
        let mut write = cache.write();
        write[a].speed = 99.0;
        change(&mut write);
        write.commit().unwrap_err()
    };
    cache.update(|write| write.delete(b)).unwrap();
    assert!(matches!(attempt(&|write| write[north].watched.push(b)), Error::Dangling { relation: "watched", .. }));
    assert!(matches!(attempt(&|write| _ = write.create(Archive { tracks: vec![a] })), Error::TwoOwners(_)));
    assert!(attempt(&|write| write[a].callsign = "x".repeat(17)).to_string().contains("callsign"));
    assert!(matches!(attempt(&|_| cache.update(|write| write[a].speed += 1.0).unwrap()), Error::Conflict(_)));
    assert_eq!((cache.read()[a].speed, cache.read().count::<Archive>()), (2.0, 0));
}

#[test]
fn updates_from_several_threads_all_count() {
    let cache = cache(185);
    let (_, [a]) = cache.update(|write| radar(write, [0.0])).unwrap();
    let count = || (0..100).for_each(|_| cache.update(|write| write[a].speed += 1.0).unwrap());
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(count)));
    assert_eq!(cache.read()[a].speed, 300.0);
}

fn recorder() -> (impl FnMut(&ReadAccess, Event<'_, Track>) + Send, mpsc::Receiver<String>) {
    let (sender, events) = mpsc::channel();
    let record = move |_: &ReadAccess, event: Event<'_, Track>| {
        _ = sender.send(match event {
            Event::Added(_, track) => format!("+{}", track.speed),
            Event::Modified { before, after, .. } => format!("{}>{}", before.speed, after.speed),
            Event::Removed(_, track) => format!("-{}", track.speed),
        });
    };
    (record, events)
}

#[test]
fn selections_stay_current_and_listeners_hear_of_it() {
    let cache = cache(186);
    let (_, [a, b, c]) = cache.update(|write| radar(write, [1.0, 20.0, 30.0])).unwrap();
    let home = cache.home::<Track>().unwrap();
    let (fast, slow) = (home.query("speed > %0", &["10"]).unwrap(), home.select(|track| track.speed < 10.0));
    assert_eq!((fast.objects(), slow.objects(), home.objects().len()), (vec![b, c], vec![a], 3));
    let ((of_home, home_events), (of_fast, fast_events)) = (recorder(), recorder());
    let listeners = (home.listen(of_home), fast.listen(of_fast));
    let heard = |events: &mpsc::Receiver<String>, expected: &[&str]| {
        assert_eq!(expected.iter().map(|_| events.recv_timeout(PATIENCE).unwrap()).collect::<Vec<_>>(), expected);
        assert!(events.try_recv().is_err());
    };

    let before = cache.read();
    let mut write = cache.write();
    (write[a].speed, write[b].speed, write[c].speed) = (11.0, 2.0, 31.0);
    let high = write.create(Track3D { base: track(40.0, None), height: 1.0 });
    write.commit().unwrap();
    heard(&home_events, &["1>11", "20>2", "30>31", "+40"]);
    heard(&fast_events, &["+11", "-20", "30>31", "+40"]);
    assert_eq!((slow.objects(), before.selected(&slow).next().unwrap().0), (vec![b], a));

    fast.set_parameters(&["35"]).unwrap();
    heard(&fast_events, &["-11", "-31"]);
    cache.update(|write| write.delete(high)).unwrap();
    heard(&home_events, &["-40"]);
    drop(listeners);
    cache.update(|write| write.delete(a)).unwrap();
    heard(&home_events, &[]);
    assert!(home.query("sped > 1", &[]).unwrap_err().to_string().contains("character 1"));
}

#[test]
fn an_update_returns_the_conflict_of_its_thousandth_attempt() {
    let (cache, mut attempts) = (cache(179), 0);
    let (_, [a]) = cache.update(|write| radar(write, [0.0])).unwrap();
    let outcome = cache.update(|write| {
        attempts += 1;
        write[a].speed = -1.0;
        cache.update(|other| other[a].speed += 1.0).unwrap();
    });
    assert!(matches!(outcome, Err(Error::Conflict(_))));
    assert_eq!((attempts, cache.read()[a].speed), (1000, 1000.0));
}
