//! Stands between libFuzzer and a target. It keeps the smallest input for each place that panics, and goes on, so one
//! run finds many faults.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, panic, process};

use parking_lot::Mutex;

use crate::{TARGETS, Target, input, meter, words};

const INPUT_TIME_MAX: Duration = Duration::from_secs(2);

struct Run {
    target: &'static Target,
    /// Without it, an input is being replayed, and a finding ends the process.
    folder: Option<PathBuf>,
    time_max: Duration,
    copies: usize,
}

static RUN: LazyLock<Run> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let Some(target) = TARGETS.iter().find(|target| target.name == name) else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(if name.is_empty() { 0 } else { 2 })
    };
    let number = |name| env::var(name).ok().map(|text| text.parse().expect("it is a whole number"));
    Run {
        target,
        folder: env::var_os("FUZZ_FOLDER").map(PathBuf::from),
        time_max: number("FUZZ_SECONDS").map_or(Duration::MAX, Duration::from_secs),
        copies: number("FUZZ_COPIES").unwrap_or(2000) as usize,
    }
});

/// A name for the first fault of the current input, and its description.
static FINDING: Mutex<Option<(String, String)>> = Mutex::new(None);

/// Writes the seeds and the dictionary, before libFuzzer reads them.
pub fn start() {
    let Run { target, folder: Some(folder), .. } = &*RUN else { return };
    let write = |name: &str, bytes: &[u8]| fs::write(folder.join(name), bytes).expect("the folder can be written");
    (target.seeds)().iter().enumerate().for_each(|(index, seed)| write(&format!("corpus/seed-{index}"), seed));
    write("words", words::dictionary(target.words).as_bytes());
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|at| format!("{}-{}", at.file(), at.line())).unwrap_or_default();
        let name = place.rsplit("crates/").next().unwrap_or_default().trim_start_matches('/').replace('/', "-");
        FINDING.lock().get_or_insert((name, panic.to_string()));
    }));
}

/// Returns whether the input did no harm.
pub fn attempt(input: &[u8]) -> bool {
    let Run { target, folder, time_max, copies } = &*RUN;
    let (stretched, began) = (input::stretched(input, *copies), meter::processor_time());
    let peak_mb = meter::peak_bytes(|| drop(panic::catch_unwind(|| (target.run)(&stretched)))) >> 20;
    let ended = meter::processor_time();
    if ended >= *time_max {
        meter::ask_to_stop();
    }
    let too_large = || (peak_mb > target.memory_mb_max).then(|| ("memory".into(), format!("it held {peak_mb} MB")));
    let too_slow = || (ended - began > INPUT_TIME_MAX).then(|| ("time".into(), format!("it took {:?}", ended - began)));
    let Some((name, description)) = FINDING.lock().take().or_else(too_large).or_else(too_slow) else { return true };
    let Some(folder) = folder else { panic!("{description}") };
    let path = folder.join("findings").join(&name);
    if !fs::metadata(&path).is_ok_and(|kept| kept.len() <= input.len() as u64) {
        fs::write(&path, input).expect("the folder can be written");
        eprintln!("finding {name}: {description:.600}");
    }
    false
}
