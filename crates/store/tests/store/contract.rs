//! The `Log` contract's cases. The replicated log's tests, in `crates/cluster`, include this file too.

use std::io::Write;
use std::sync::Arc;

use trunkline_store::*;

use crate::support::*;

/// A log under test, with the means to drive it.
pub struct Subject {
    log: Arc<dyn Log>,
    listener: Arc<Listener>,
    /// Does what the back end needs from outside to commit what was flushed.
    drive: Box<dyn Fn()>,
    /// Stops the log without warning, and opens it again.
    reopen: Box<dyn FnOnce() -> Subject>,
}

impl Subject {
    pub fn new(log: Arc<dyn Log>, drive: impl Fn() + 'static, reopen: impl FnOnce() -> Subject + 'static) -> Self {
        Self { listener: Listener::watching(&*log), log, drive: Box::new(drive), reopen: Box::new(reopen) }
    }

    fn commit_with(&self, urgency: Urgency) {
        self.log.flush(urgency);
        (self.drive)();
        self.listener.wait_for_commit(self.log.progress().appended);
    }

    fn commit(&self) {
        self.commit_with(Urgency::Now);
    }

    fn add(&self, count: u64, bytes: usize) {
        append(&*self.log, count, bytes);
        self.commit();
    }

    fn restart(self) -> Self {
        drop((self.log, self.drive));
        (self.reopen)()
    }

    fn replayed(&self, first: Index) -> Vec<(Index, Vec<u8>)> {
        let mut records = Vec::new();
        let mut collect = |index, record: &[u8]| {
            records.push((index, record.to_vec()));
            Ok(())
        };
        self.log.replay(first, &mut collect).unwrap();
        records
    }
}

pub fn starts_empty(subject: Subject) {
    assert_eq!(subject.log.progress(), Progress::default());
    assert_eq!(subject.replayed(1), []);
    assert_eq!(stored_checkpoint(&*subject.log), None);
    assert!(matches!(read(&*subject.log, 0), Err(LogError::Missing(0))));
    assert!(matches!(read(&*subject.log, 1), Err(LogError::Missing(1))));
}

pub fn records_are_readable_before_and_after_commit(subject: Subject) {
    assert_eq!(subject.log.append(Claim::Ordinary, &[b"one ", b"", b"record"]).unwrap(), 1);
    assert_eq!(subject.log.append(Claim::Reserved, &[]).unwrap(), 2);
    let expected = [(1, b"one record".to_vec()), (2, Vec::new())];
    assert_eq!(subject.replayed(1), expected);
    assert!(subject.log.progress().buffered_bytes >= 10);
    subject.commit();
    let Progress { appended, synced, committed, buffered_bytes, .. } = subject.log.progress();
    assert_eq!((appended, synced, committed, buffered_bytes), (2, 2, 2, 0));
    assert_eq!(subject.replayed(1), expected);
    assert_eq!(subject.restart().replayed(1), expected);
}

pub fn either_urgency_commits_and_in_order(subject: Subject) {
    for urgency in [Urgency::Soon, Urgency::Now, Urgency::Soon] {
        append(&*subject.log, 5, 20);
        subject.commit_with(urgency);
    }
    assert_eq!(subject.listener.heard().commits, [5, 10, 15]);
}

pub fn interleaved_and_random_reads_span_segments(subject: Subject) {
    (0..20).for_each(|_| subject.add(100, 200));
    let subject = subject.restart();
    let mut rng = fastrand::Rng::with_seed(1);
    assert_bodies(&*subject.log, (0..300).map(|_| rng.u64(1..=2000)), 200);
    assert_bodies(&*subject.log, (1..=40).flat_map(|step| (0..50).map(move |run| run * 40 + step)), 200);
}

pub fn records_of_every_size_survive(subject: Subject) {
    let sizes: Vec<usize> = (480..520).chain(4060..4100).chain([100_000, 0, 131_064, 131_065, 9 << 20, 1]).collect();
    sizes.iter().for_each(|&bytes| subject.add(1, bytes));
    let subject = subject.restart();
    (1..).zip(sizes).for_each(|(index, bytes)| assert_bodies(&*subject.log, [index], bytes));
}

pub fn oversized_record_is_refused(subject: Subject) {
    let part = vec![0; 1 << 20];
    let refusal = subject.log.append(Claim::Ordinary, &[&part[..]; 257]);
    assert!(matches!(refusal, Err(LogError::RecordTooLarge { max_bytes: RECORD_BYTES_MAX, .. })));
    subject.add(1, 10);
}

pub fn replay_stops_at_the_visitors_error(subject: Subject) {
    subject.add(5, 10);
    let outcome = subject.log.replay(2, &mut |index, _| Err(LogError::Missing(index)));
    assert!(matches!(outcome, Err(LogError::Missing(2))));
}

pub fn dropped_suffix_stays_dropped(subject: Subject) {
    subject.add(1000, 200);
    append(&*subject.log, 3, 200);
    assert_bodies(&*subject.log, 1..=1003, 200);
    subject.log.drop_suffix(2000).unwrap();
    subject.log.drop_suffix(300).unwrap();
    assert!(matches!(read(&*subject.log, 300), Err(LogError::Missing(300))));
    let subject = subject.restart();
    assert_eq!(subject.log.progress().appended, 299);
    subject.log.drop_suffix(299).unwrap();
    subject.add(1, 7);
    assert_eq!(subject.restart().replayed(298), [(298, body(298, 200)), (299, body(299, 7))]);
}

pub fn checkpoint_keeps_the_retained_and_the_rest(subject: Subject) {
    subject.add(2000, 200);
    let before = subject.log.progress().bytes_since_checkpoint;
    let (state, retained) = (body(9, 200_000), Retained::from([1, 2, 700, 1500]));
    checkpoint(&*subject.log, &state, 1900, &retained).unwrap();
    assert!((100 * 200..before / 10).contains(&subject.log.progress().bytes_since_checkpoint));
    assert!(subject.log.drop_suffix(1899).is_err());
    let subject = subject.restart();
    assert!(stored_checkpoint(&*subject.log) == Some((1900, state)));
    assert_bodies(&*subject.log, retained.iter().chain(1900..=2000), 200);
    assert!(matches!(read(&*subject.log, 3), Err(LogError::Missing(3))));
    assert_eq!(subject.replayed(1900).len(), 101);
}

pub fn indexes_go_on_after_everything_is_purged(subject: Subject) {
    subject.add(10, 10);
    let subject = subject.restart();
    checkpoint(&*subject.log, b"", 11, &Retained::new()).unwrap();
    let subject = subject.restart();
    assert_eq!(subject.log.append(Claim::Ordinary, &[b"next"]).unwrap(), 11);
}

pub fn unfinished_checkpoint_changes_nothing(subject: Subject) {
    subject.add(3, 10);
    checkpoint(&*subject.log, b"first", 2, &Retained::new()).unwrap();
    let mut writer = subject.log.begin_checkpoint().unwrap();
    writer.write_all(&body(1, 300_000)).unwrap();
    assert!(subject.log.begin_checkpoint().is_err());
    drop(writer);
    for impossible in [1, 5] {
        assert!(matches!(checkpoint(&*subject.log, b"no", impossible, &Retained::new()), Err(LogError::Missing(_))));
    }
    assert_eq!(stored_checkpoint(&*subject.restart().log), Some((2, b"first".to_vec())));
}

pub fn vote_is_durable(mut subject: Subject) {
    assert_eq!(subject.log.vote().unwrap(), Vote::default());
    for vote in [Vote { term: 3, voted_for: Some(0) }, Vote { term: 4, voted_for: None }] {
        subject.log.save_vote(vote).unwrap();
        subject = subject.restart();
        assert_eq!(subject.log.vote().unwrap(), vote);
    }
}

/// Gives a macro the cases that hold for every log that a broker is given.
macro_rules! cases {
    ($each:ident) => {
        $each!(
            starts_empty,
            records_are_readable_before_and_after_commit,
            either_urgency_commits_and_in_order,
            interleaved_and_random_reads_span_segments,
            records_of_every_size_survive,
            oversized_record_is_refused,
            replay_stops_at_the_visitors_error,
            checkpoint_keeps_the_retained_and_the_rest,
            indexes_go_on_after_everything_is_purged,
            unfinished_checkpoint_changes_nothing,
        );
    };
}
pub(crate) use cases;
