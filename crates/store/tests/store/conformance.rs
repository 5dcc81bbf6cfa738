//! The `Log` contract, run on every back end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_postgres::{Attempt, Database};
use trunkline_store::sim::{LateLog, SimDisk};
use trunkline_store::*;

use crate::contract::Subject;
use crate::split::{self, Disks};
use crate::support::*;

impl Subject {
    fn on_sim_disk(disk: Arc<SimDisk>) -> Self {
        let journal = open(&disk).unwrap();
        Self::new(journal.clone(), move || while journal.step() {}, move || Self::on_sim_disk(disk.cut_power()))
    }

    fn on_local_disk(directory: tempfile::TempDir) -> Self {
        let journal = Journal::open(Arc::new(LocalDisk::open(directory.path()).unwrap()), options()).unwrap();
        Self::new(journal, || (), move || Self::on_local_disk(directory))
    }

    fn late(disk: Arc<SimDisk>) -> Self {
        let journal = open(&disk).unwrap();
        let log = LateLog::new(journal.clone());
        let late = log.clone();
        let drive = move || {
            while journal.step() {}
            late.commit_through(Index::MAX);
        };
        Self::new(log, drive, move || Self::late(disk.cut_power()))
    }

    fn split(disks: Disks) -> Self {
        let (log, main) = split::open_split(&disks).unwrap();
        Self::new(log, move || while main.step() {}, move || Self::split(split::cut_power(&disks)))
    }

    fn in_database(schema: &'static str) -> Self {
        let url = std::env::var("TRUNKLINE_TEST_STORE").expect("tests/rust/postgresql sets it");
        let database =
            Database::new(format!("{url}?schema={schema}&lease=60s").parse().unwrap(), "test".into()).unwrap();
        let deadline = Instant::now() + Duration::from_secs(45);
        loop {
            match database.try_lease().unwrap() {
                Attempt::Granted(log) => return Self::new(log, || (), move || Self::in_database(schema)),
                Attempt::Wait(awaited) => assert!(Instant::now() < deadline, "{awaited}"),
            }
        }
    }
}

macro_rules! on_every_back_end {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use super::{SimDisk, Subject};

            #[test]
            fn sim_disk() {
                crate::contract::$case(Subject::on_sim_disk(SimDisk::new(1)));
            }

            #[test]
            fn local_disk() {
                crate::contract::$case(Subject::on_local_disk(tempfile::tempdir().unwrap()));
            }

            #[test]
            fn late_log() {
                crate::contract::$case(Subject::late(SimDisk::new(2)));
            }

            #[test]
            fn split_log() {
                crate::contract::$case(Subject::split(crate::split::disks(3)));
            }

            #[test]
            #[ignore = "it needs a server, which `scripts/test database` starts"]
            fn postgresql() {
                crate::contract::$case(Subject::in_database(stringify!($case)));
            }
        }
    )*};
}

crate::contract::cases!(on_every_back_end);
// A replicated log leaves these to its elections.
on_every_back_end!(dropped_suffix_stays_dropped, vote_is_durable);

#[test]
fn late_log_commits_when_told_and_discards_the_rest() {
    let journal = open(&SimDisk::new(1)).unwrap();
    let log = LateLog::new(journal.clone());
    let listener = Listener::watching(&*log);
    append(&*log, 5, 10);
    log.commit_through(5);
    settle(&journal);
    assert_eq!((log.progress().synced, log.progress().committed), (5, 0));
    log.commit_through(2);
    log.discard_uncommitted();
    assert_eq!((listener.heard().commits, listener.heard().discards), (vec![2], vec![3]));
    assert!(matches!(log.append(Claim::Reserved, &[b"late"]), Err(LogError::Stopped(_))));
    log.watch(listener);
    assert_eq!(log.append(Claim::Ordinary, &[b"again"]).unwrap(), 3);
}
