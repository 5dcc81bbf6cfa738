//! Checks passwords on a few threads of its own, so that logins take a bounded share of processors and memory.
//!
//! Sources take turns, equal attempts share one check, and a verdict is remembered.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use ring::hmac;

use crate::throttle::{Digest, Source, Throttle};
use crate::{Password, Refusal, Secret, password};

/// A quarter of the processors hash, and at most this many.
const THREADS_MAX: usize = 4;
/// Checks that may wait. Another is refused, unless it is the only one from its source.
const WAITING_MAX: usize = 2048;
/// Verdicts of each kind that are remembered. When there are that many, they are forgotten.
const VERDICTS_MAX: usize = 100_000;
/// A thread with nothing to do ends after this, and gives its memory back.
const IDLE_MAX: Duration = Duration::from_secs(1);

pub(crate) struct Verifier(Arc<Shared>);

struct Shared {
    key: hmac::Key,
    started: Instant,
    threads_max: usize,
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    throttle: Throttle,
    right: HashSet<Digest>,
    /// A client that retries an old password costs nothing, and does not slow its neighbours who have the new one.
    wrong: HashSet<(Source, Digest)>,
    underway: HashMap<(Source, Digest), Arc<Check>>,
    waiting: HashMap<Source, VecDeque<Arc<Check>>>,
    turns: VecDeque<Source>,
    thread_count: usize,
}

pub(crate) struct Check {
    source: Source,
    name: Digest,
    attempt: Digest,
    kept: Option<Password>,
    given: Secret,
    due_ms: u64,
    outcome: Mutex<(Option<bool>, Vec<Waker>)>,
}

pub(crate) enum Verdict {
    Known(bool),
    Later(Arc<Check>),
}

impl Check {
    pub fn poll(&self, waker: &Waker) -> Poll<bool> {
        let (verdict, wakers) = &mut *self.outcome.lock();
        if verdict.is_none() && !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
        verdict.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Verifier {
    pub fn new() -> Self {
        Self(Arc::new(Shared {
            key: hmac::Key::new(hmac::HMAC_SHA256, &password::random::<32>()),
            started: Instant::now(),
            threads_max: std::thread::available_parallelism().map_or(1, |count| count.get() / 4).clamp(1, THREADS_MAX),
            state: Mutex::default(),
            has_work: Condvar::new(),
        }))
    }

    /// `kept` is `None` for an unknown user, who is treated like any other.
    pub fn check(&self, source: Source, user: &str, kept: Option<&Password>, given: &[u8]) -> Result<Verdict, Refusal> {
        let shared = &self.0;
        let name = shared.digest(&[user.as_bytes()]);
        let attempt = shared.digest(&[user.as_bytes(), kept.map_or(&[], Password::bytes), given]);
        let (now_ms, mut state) = (shared.now_ms(), shared.state.lock());
        if state.wrong.contains(&(source, attempt)) {
            return Ok(Verdict::Known(false));
        } else if let Some(check) = state.underway.get(&(source, attempt)) {
            return Ok(Verdict::Later(check.clone()));
        }
        let wait_ms = state.throttle.pay(source, name, now_ms).ok_or(Refusal::Throttled)?;
        if wait_ms == 0 && (state.right.contains(&attempt) || shared.is_plain_match(kept, given)) {
            state.throttle.refund(source, name);
            return Ok(Verdict::Known(true));
        }
        let room = if state.waiting.contains_key(&source) { WAITING_MAX } else { 2 * WAITING_MAX };
        if state.underway.len() >= room {
            return Err(Refusal::Busy);
        }
        if state.thread_count < shared.threads_max {
            let worker = shared.clone();
            match std::thread::Builder::new().name("passwords".into()).spawn(move || worker.work()) {
                Ok(_) => state.thread_count += 1,
                Err(_) if state.thread_count > 0 => {}
                Err(_) => return Err(Refusal::Busy),
            }
        }
        let (kept, given, due_ms) = (kept.cloned(), Secret(given.into()), now_ms + wait_ms);
        let check = Arc::new(Check { source, name, attempt, kept, given, due_ms, outcome: Mutex::default() });
        state.enqueue(&check);
        shared.has_work.notify_one();
        Ok(Verdict::Later(check))
    }
}

impl State {
    fn enqueue(&mut self, check: &Arc<Check>) {
        self.underway.insert((check.source, check.attempt), check.clone());
        let line = self.waiting.entry(check.source).or_default();
        if line.is_empty() {
            self.turns.push_back(check.source);
        }
        line.insert(line.partition_point(|earlier| earlier.due_ms <= check.due_ms), check.clone());
    }

    /// The check whose turn it is, or when the first is due.
    fn next(&mut self, now_ms: u64) -> Result<Arc<Check>, Option<u64>> {
        let due_ms = |source: &Source| self.waiting[source][0].due_ms;
        let Some(at) = self.turns.iter().position(|source| due_ms(source) <= now_ms) else {
            return Err(self.turns.iter().map(due_ms).min());
        };
        let source = self.turns.remove(at).expect("it has just been found");
        let mut line = self.waiting.remove(&source).unwrap_or_default();
        let check = line.pop_front().expect("a source with a turn has a check");
        if !line.is_empty() {
            self.waiting.insert(source, line);
            self.turns.push_back(source);
        }
        Ok(check)
    }

    fn remember(&mut self, check: &Check, is_right: bool) {
        if self.right.len() >= VERDICTS_MAX {
            self.right.clear();
        }
        if self.wrong.len() >= VERDICTS_MAX {
            self.wrong.clear();
        }
        if is_right {
            self.right.insert(check.attempt);
            self.throttle.refund(check.source, check.name);
        } else {
            self.wrong.insert((check.source, check.attempt));
        }
    }
}

impl Shared {
    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            let now_ms = self.now_ms();
            match state.next(now_ms) {
                Ok(check) => self.decide(&check, &mut state),
                Err(Some(due_ms)) => drop(self.has_work.wait_for(&mut state, Duration::from_millis(due_ms - now_ms))),
                Err(None) if self.has_work.wait_for(&mut state, IDLE_MAX).timed_out() && state.turns.is_empty() => {
                    break;
                }
                Err(None) => {}
            }
        }
        state.thread_count -= 1;
    }

    fn decide(&self, check: &Arc<Check>, state: &mut MutexGuard<'_, State>) {
        // Besides the caller and the list of those underway, each login that still waits holds it.
        if Arc::strong_count(check) > 2 {
            let (kept, given) = (check.kept.as_ref(), &check.given.0);
            let is_right = state.right.contains(&check.attempt)
                || self.is_plain_match(kept, given)
                || MutexGuard::unlocked(state, || password::verify(kept, given));
            state.remember(check, is_right);
            let (_, wakers) = std::mem::replace(&mut *check.outcome.lock(), (Some(is_right), Vec::new()));
            wakers.into_iter().for_each(Waker::wake);
        }
        state.underway.remove(&(check.source, check.attempt));
    }

    /// Keyed hashes can be compared in any time, since nobody can aim at one.
    fn is_plain_match(&self, kept: Option<&Password>, given: &[u8]) -> bool {
        matches!(kept, Some(Password::Plain(plain)) if self.digest(&[&plain.0]) == self.digest(&[given]))
    }

    fn digest(&self, parts: &[&[u8]]) -> Digest {
        let mut context = hmac::Context::with_key(&self.key);
        for part in parts {
            context.update(&part.len().to_be_bytes());
            context.update(part);
        }
        context.sign().as_ref().try_into().expect("SHA-256 gives 32 bytes")
    }

    fn now_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn source(number: u32) -> Source {
        Source::of(Some((Ipv4Addr::from_bits(number), 1).into()))
    }

    #[test]
    fn past_2048_waiting_checks_only_new_sources_are_taken_and_as_many_of_those() {
        let mut verifier = Verifier::new();
        Arc::get_mut(&mut verifier.0).unwrap().threads_max = 0;
        let waits = |from, given: &[u8]| match verifier.check(source(from), "user", None, given) {
            Ok(Verdict::Later(_)) => true,
            Err(Refusal::Busy) => false,
            _ => panic!("it has been decided"),
        };
        assert!((1..2048).all(|from| waits(from, b"first")));
        assert_eq!([waits(1, b"second"), waits(2, b"second")], [true, false]);
        assert!((2048..4096).all(|from| waits(from, b"first")));
        assert!(!waits(4096, b"first"));
    }

    #[test]
    fn verdicts_of_each_kind_are_forgotten_past_100_000() {
        let digest = |number: u32| {
            let mut digest = Digest::default();
            digest[..4].copy_from_slice(&number.to_le_bytes());
            digest
        };
        let check = |number| Check {
            source: source(0),
            name: digest(0),
            attempt: digest(number),
            kept: None,
            given: Secret::default(),
            due_ms: 0,
            outcome: Mutex::default(),
        };
        let right = State { right: (1..100_000).map(digest).collect(), ..State::default() };
        let wrong = State {
            wrong: (1..100_000).map(|number| (Source::of(None), digest(number))).collect(),
            ..State::default()
        };
        for (mut state, is_right) in [(right, true), (wrong, false)] {
            let counts = [100_000, 100_001].map(|number| {
                state.remember(&check(number), is_right);
                state.right.len() + state.wrong.len()
            });
            assert_eq!(counts, [100_000, 1]);
        }
    }
}
