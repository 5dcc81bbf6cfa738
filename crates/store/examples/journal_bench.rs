//! Measures the journal alone: `journal_bench EMPTY_DIRECTORY latency|backlog|largest|full`.

use std::collections::VecDeque;
use std::error::Error;
use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use trunkline_store::*;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const MESSAGE: [u8; 200] = [7; 200];

struct Commits(Sender<Index>);

impl Watcher for Commits {
    fn committed(&self, index: Index) {
        let _ = self.0.send(index);
    }

    fn discarded(&self, _: Index) {}

    fn failed(&self, error: &LogError) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

struct Bench {
    journal: Arc<Journal>,
    commits: Receiver<Index>,
}

impl Bench {
    fn open(directory: &str) -> Outcome<Self> {
        let start = Instant::now();
        let journal = Journal::open(Arc::new(LocalDisk::open(directory)?), JournalOptions::default())?;
        println!("open: {:.1?}", start.elapsed());
        let (sender, commits) = channel();
        journal.watch(Arc::new(Commits(sender)));
        Ok(Self { journal, commits })
    }

    fn commit(&self) -> Outcome {
        self.journal.flush(Urgency::Now);
        let Progress { appended, committed, .. } = self.journal.progress();
        while committed < appended && self.commits.recv()? < appended {}
        Ok(())
    }

    fn checkpoint(&self, retained: &Retained) -> Outcome {
        self.commit()?;
        let mut writer = self.journal.begin_checkpoint()?;
        writer.write_all(&vec![0; 6 * retained.len() as usize])?;
        Ok(writer.finish(self.journal.progress().appended + 1, retained)?)
    }
}

fn latency(directory: &str) -> Outcome {
    let bench = Bench::open(directory)?;
    for records in [1, 16] {
        let mut times = Vec::new();
        for _ in 0..15_000 {
            let start = Instant::now();
            (0..records).try_for_each(|_| bench.journal.append(Claim::Ordinary, &[&MESSAGE]).map(drop))?;
            bench.commit()?;
            times.push(start.elapsed());
        }
        times.sort();
        let [median, p99, p999] = [500, 990, 999].map(|rank| times[times.len() * rank / 1000]);
        let mean = times.iter().sum::<Duration>() / times.len() as u32;
        println!("commit of {records}: mean {mean:.0?}, p50 {median:.0?}, p99 {p99:.0?}, p99.9 {p999:.0?}");
    }
    Ok(())
}

fn backlog(directory: &str) -> Outcome {
    const RECORDS: u64 = 15_000_000;
    let report = |what: &str, count: u64, start: Instant| {
        println!("{what}: {:.0} a second, {:.2?}", count as f64 / start.elapsed().as_secs_f64(), start.elapsed());
    };
    let bench = Bench::open(directory)?;
    let start = Instant::now();
    for index in 1..=RECORDS {
        bench.journal.append(Claim::Ordinary, &[&MESSAGE])?;
        while index % 1000 == 0 && bench.journal.progress().buffered_bytes > 8 << 20 {
            bench.commits.recv()?;
        }
    }
    bench.commit()?;
    report("append", RECORDS, start);
    let mut retained = Retained::new();
    retained.insert_range(1..=RECORDS);
    bench.checkpoint(&retained)?;
    drop(bench);

    let bench = Bench::open(directory)?;
    let mut record = Vec::new();
    let start = Instant::now();
    (1..=RECORDS).try_for_each(|index| bench.journal.read(index, &mut record))?;
    report("read in order", RECORDS, start);
    let start = Instant::now();
    (0..100_000).try_for_each(|_| bench.journal.read(fastrand::u64(1..=RECORDS), &mut record))?;
    report("read at random", 100_000, start);
    let start = Instant::now();
    bench.checkpoint(&(1..=RECORDS).step_by(100).collect())?;
    report("compact to a hundredth", RECORDS, start);
    Ok(())
}

fn largest(directory: &str) -> Outcome {
    let mut record = vec![0; RECORD_BYTES_MAX as usize];
    fastrand::fill(&mut record);
    let bench = Bench::open(directory)?;
    let start = Instant::now();
    let index = bench.journal.append(Claim::Ordinary, &[&record])?;
    bench.commit()?;
    println!("commit of the largest record: {:.2?}", start.elapsed());
    drop(bench);
    let mut copy = Vec::new();
    Bench::open(directory)?.journal.read(index, &mut copy)?;
    if copy == record { Ok(()) } else { Err("the record came back changed".into()) }
}

/// Fills the disk, restarts, and drains it, three times. It is meant for a small file system of its own.
fn full(directory: &str) -> Outcome {
    let mut bench = Bench::open(directory)?;
    for _ in 0..3 {
        let mut live = VecDeque::new();
        loop {
            match bench.journal.append(Claim::Ordinary, &[&MESSAGE]) {
                Err(LogError::Full) => break,
                index => live.push_back(index?),
            }
        }
        bench.commit()?;
        println!("full after {} records", live.len());
        drop(bench);
        bench = Bench::open(directory)?;
        fastrand::shuffle(live.make_contiguous());
        while let Some(&index) = live.front() {
            bench.journal.read(index, &mut Vec::new())?;
            if bench.journal.append(Claim::Reserved, &[&[0; 16]]).is_err() {
                bench.checkpoint(&live.iter().copied().collect())?;
                bench.journal.append(Claim::Reserved, &[&[0; 16]])?;
            }
            live.pop_front();
            bench.commit()?;
        }
        bench.checkpoint(&Retained::new())?;
    }
    Ok(())
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [directory, "latency"] => latency(directory),
        [directory, "backlog"] => backlog(directory),
        [directory, "largest"] => largest(directory),
        [directory, "full"] => full(directory),
        _ => Err("usage: journal_bench EMPTY_DIRECTORY latency|backlog|largest|full".into()),
    }
}
