//! Keeps a worker awake for the next step of a quick dialogue.
//!
//! Waking an idle core takes longer than serving a message does. So a worker whose messages come one at a time, in
//! quick succession, polls its sockets briefly before it sleeps. It goes on only while that makes the messages come
//! faster, which it does not when their sender waits for nothing, or needs the core.

use std::cell::RefCell;
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::runtime::{Builder, Runtime};

use crate::pacing;

const POLL_MAX: Duration = Duration::from_micros(150);
/// Messages that are timed together, with polling or without.
const SAMPLE_MESSAGES: u32 = 32;
/// A slower sample is no quick dialogue.
const SAMPLE_TIME_MAX: Duration = Duration::from_micros(250 * SAMPLE_MESSAGES as u64);
/// So many polls in vain end a sample early.
const MISSES_MAX: u32 = 4;
/// Samples after which the gain is measured afresh.
const SAMPLES_PER_BASELINE: u32 = 64;
/// Each failure in a row doubles the samples until the next try, so many times.
const REST_DOUBLINGS_MAX: u32 = 9;

thread_local! {
    static POLLER: RefCell<Poller> = RefCell::default();
}

/// A runtime whose workers nap under a stream, and poll in a dialogue.
pub(crate) fn runtime() -> std::io::Result<Runtime> {
    let readiness = Arc::new(OnceLock::<Readiness>::new());
    let workers_own = readiness.clone();
    let before_waiting = move || {
        let messages = pacing::before_waiting();
        workers_own.get().inspect(|readiness| readiness.poll_if_it_pays(messages));
    };
    let runtime = Builder::new_multi_thread().enable_all().on_thread_park(before_waiting).build()?;
    // A lone worker may have the only core.
    if runtime.metrics().num_workers() > 1
        && let Some(found) = Readiness::of(&runtime)
    {
        readiness.get_or_init(|| found);
    }
    Ok(runtime)
}

/// What becomes readable when any socket of a runtime is ready.
struct Readiness(OwnedFd);

impl Readiness {
    /// Tokio does not give out its epoll descriptor, so this looks for the one that watches a socket of our own.
    fn of(runtime: &Runtime) -> Option<Self> {
        let _entered = runtime.enter();
        let probe = tokio::net::UnixDatagram::unbound().ok()?;
        let inode = format!(" ino:{:x} ", rustix::fs::fstat(&probe).ok()?.st_ino);
        let watches_probe =
            |entry: &std::fs::DirEntry| std::fs::read_to_string(entry.path()).is_ok_and(|facts| facts.contains(&inode));
        let entry = std::fs::read_dir("/proc/self/fdinfo").ok()?.flatten().find(watches_probe)?;
        let number: RawFd = entry.file_name().to_str()?.parse().ok()?;
        // SAFETY: only the runtime watches the probe, and it keeps its descriptor open for as long as it lives.
        #[allow(unsafe_code)]
        let epoll = unsafe { BorrowedFd::borrow_raw(number) };
        epoll.try_clone_to_owned().ok().map(Self)
    }

    /// Leaves the event for the runtime.
    fn has_event(&self) -> bool {
        rustix::event::poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
    }

    /// Called by a worker that has run out of work, with the one-way messages that it has read since it last waited.
    fn poll_if_it_pays(&self, messages: u64) {
        POLLER.with_borrow_mut(|poller| {
            if poller.should_poll(messages, Instant::now) {
                let end = Instant::now() + POLL_MAX;
                while !self.has_event() {
                    if Instant::now() >= end {
                        poller.misses += 1;
                        return;
                    }
                }
            }
        });
    }
}

#[derive(Default)]
struct Poller {
    /// The sample under way.
    began: Option<Instant>,
    messages: u32,
    misses: u32,
    /// While polling: how long a sample took without, and how many have been quicker since.
    baseline: Option<(Duration, u32)>,
    failures: u32,
    rest_samples: u32,
}

impl Poller {
    fn should_poll(&mut self, messages: u64, clock: impl FnOnce() -> Instant) -> bool {
        if messages > 1 {
            self.judge(None);
            (self.began, self.messages, self.misses) = (None, 0, 0);
            return false;
        }
        self.messages += messages as u32;
        if self.messages == SAMPLE_MESSAGES || self.misses == MISSES_MAX {
            let now = clock();
            let taken = self.began.replace(now).map(|began| now - began);
            self.judge(taken.filter(|taken| *taken <= SAMPLE_TIME_MAX && self.misses < MISSES_MAX));
            (self.messages, self.misses) = (0, 0);
        }
        self.baseline.is_some()
    }

    /// Takes the length of a sample, if it was a quick dialogue.
    fn judge(&mut self, taken: Option<Duration>) {
        self.baseline = match self.baseline {
            None if self.rest_samples > 0 => {
                self.rest_samples -= u32::from(taken.is_some());
                None
            }
            None => taken.map(|taken| (taken, 0)),
            Some((_, SAMPLES_PER_BASELINE)) => None,
            Some((baseline, gains)) if taken.is_some_and(|taken| taken <= baseline * 7 / 8) => {
                Some((baseline, gains + 1))
            }
            // A gain or two may be chance.
            Some((_, 0..3)) => {
                self.failures = (self.failures + 1).min(REST_DOUBLINGS_MAX);
                self.rest_samples = 1 << self.failures;
                None
            }
            Some(_) => None,
        };
        if self.baseline.is_some_and(|(_, gains)| gains >= 3) {
            self.failures = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::net::UnixStream;

    use super::*;

    /// The share of waits that poll, when `gap_us` says how long the next wake-up takes with polling and without.
    fn share_of_polls(messages: u64, gap_us: impl Fn(bool) -> u64) -> f64 {
        let (mut poller, mut now, mut polls) = (Poller::default(), Instant::now(), 0);
        for _ in 0..100_000 {
            let is_polling = poller.should_poll(messages, || now);
            let gap = Duration::from_micros(gap_us(is_polling));
            poller.misses += u32::from(is_polling && gap > POLL_MAX);
            polls += u32::from(is_polling);
            now += gap;
        }
        f64::from(polls) / 100_000.0
    }

    #[test]
    fn a_dialogue_that_gains_is_polled_for() {
        assert!(share_of_polls(1, |is_polling| if is_polling { 45 } else { 70 }) > 0.95);
    }

    #[test]
    fn little_time_is_burnt_where_nothing_is_gained() {
        assert!(share_of_polls(1, |_| 70) < 0.01, "a sender with a pace of its own");
        assert!(share_of_polls(1, |is_polling| if is_polling { 180 } else { 30 }) < 0.001, "a sender on this core");
        assert_eq!(share_of_polls(1, |_| 1000), 0.0, "a slow dialogue");
        assert_eq!(share_of_polls(2, |is_polling| if is_polling { 45 } else { 70 }), 0.0, "a stream");
        assert_eq!(share_of_polls(0, |_| 70), 0.0, "no messages");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_socket_of_the_runtime_shows_as_ready_and_its_event_is_kept() {
        let runtime = Builder::new_current_thread().enable_io().build().unwrap();
        let readiness = Readiness::of(&runtime).unwrap();
        let (mut near, far) = UnixStream::pair().unwrap();
        far.set_nonblocking(true).unwrap();
        runtime.block_on(async {
            let far = tokio::net::UnixStream::from_std(far).unwrap();
            far.writable().await.unwrap();
            assert!(!readiness.has_event());
            near.write_all(b"x").unwrap();
            assert!(readiness.has_event());
            far.readable().await.unwrap();
        });
    }
}
