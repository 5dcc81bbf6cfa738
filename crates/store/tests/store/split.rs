//! A log in three journals, one of whose disks dies at a random operation, after which all lose their power.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

/// The main journal's disk comes first.
pub type Disks = [Arc<SimDisk>; 3];

pub fn disks(seed: u64) -> Disks {
    [0, 1, 2].map(|number| SimDisk::new(seed * 3 + number))
}

pub fn cut_power(disks: &Disks) -> Disks {
    disks.each_ref().map(|disk| disk.cut_power())
}

/// A record's first byte decides where it goes. The journal that is given drives the whole log.
pub fn open_split(disks: &Disks) -> Result<(Arc<SplitLog>, Arc<Journal>), LogError> {
    let mut parts = Vec::new();
    for (id, disk) in (1..).zip(&disks[1..]) {
        let mut part = Part::open(open(disk)?, "a part")?;
        if part.id() != id {
            part.adopt(id)?;
        }
        parts.push(part);
    }
    let main = open(&disks[0])?;
    let choose =
        |start: &[u8]| start.first().and_then(|byte| usize::from(byte % 3).checked_sub(1).zip(Some(start.len() / 8)));
    Ok((SplitLog::join(main.clone(), parts, Box::new(choose))?, main))
}

#[derive(Default)]
struct Model {
    /// Those that no checkpoint has been allowed to purge.
    records: BTreeMap<Index, Vec<u8>>,
    committed: Index,
    replay_from: Index,
}

fn act(log: &SplitLog, main: &Journal, model: &mut Model, rng: &mut Rng) -> Result<(), LogError> {
    match rng.u8(..100) {
        0..50 => {
            let record = body(rng.u64(..1 << 40), [1, 40, 492, 3000][rng.usize(..4)]);
            match log.append(Claim::Ordinary, &[&record]) {
                Err(LogError::Full) => {}
                index => drop(model.records.insert(index?, record)),
            }
        }
        50..94 => {
            log.flush(Urgency::Now);
            main.step();
            model.committed = log.progress().committed;
        }
        _ => {
            model.replay_from = rng.u64(model.replay_from..=model.committed + 1);
            model.records.retain(|index, _| *index >= model.replay_from || rng.bool());
            let retained = model.records.range(..model.replay_from).map(|(index, _)| *index).collect();
            match checkpoint(log, b"state", model.replay_from, &retained) {
                Err(LogError::Full) => {}
                outcome => outcome?,
            }
        }
    }
    Ok(())
}

fn simulate(seed: u64, parts_ignore_syncs: bool) -> Result<(), String> {
    let (mut rng, mut disks) = (Rng::with_seed(seed), disks(seed));
    let mut model = Model { replay_from: 1, ..Model::default() };
    disks[1..].iter().for_each(|disk| disk.ignore_syncs(parts_ignore_syncs));
    if seed.is_multiple_of(3) {
        disks[rng.usize(..3)].set_capacity(150_000);
    }
    for _ in 0..6 {
        let (log, main) = open_split(&disks).map_err(|error| error.to_string())?;
        let last = log.progress().appended;
        model.records.split_off(&(last + 1));
        if last < model.committed {
            return Err(format!("record {} was committed, and the log ends at {last}", model.committed));
        }
        if let Some((index, _)) = model.records.iter().find(|(at, it)| read(&*log, **at).ok().as_ref() != Some(it)) {
            return Err(format!("record {index} is decided, and differs or cannot be read"));
        }
        model.committed = last;
        disks[rng.usize(..3)].fail_after(rng.u64(..150));
        let outcome = (0..rng.usize(..300)).try_for_each(|_| act(&log, &main, &mut model, &mut rng));
        if let Some(error) = outcome.err().filter(|_| !disks.iter().any(|disk| disk.is_dead())) {
            return Err(format!("on healthy disks: {error}"));
        }
        drop((log, main));
        disks = cut_power(&disks);
    }
    Ok(())
}

#[test]
fn what_the_main_journal_has_decided_is_in_the_parts() {
    let seeds = std::env::var("TRUNKLINE_SEEDS").map_or(100, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        assert_eq!(simulate(seed, false), Ok(()), "seed {seed}");
    }
}

#[test]
fn the_check_fails_if_the_parts_ignore_syncs() {
    assert!((0..10).all(|seed| simulate(seed, true).is_err()));
}

#[test]
fn a_full_part_refuses_only_its_own_records_until_a_checkpoint_frees_it() {
    let disks = disks(1);
    disks[1].set_capacity(300_000);
    let (log, main) = open_split(&disks).unwrap();
    let append_to = |number: u8| log.append(Claim::Ordinary, &[&[number; 1000]]).inspect(|_| settle(&main));
    let refusal = (0..1000).try_for_each(|_| append_to(1).map(drop));
    assert!(matches!(refusal, Err(LogError::Full)) && log.progress().full);
    append_to(0).unwrap();
    let last = append_to(2).unwrap();
    checkpoint(&*log, b"", last + 1, &Retained::from([1])).unwrap();
    append_to(1).unwrap();
    assert_eq!(read(&*log, 1).unwrap(), [1; 1000]);
}
