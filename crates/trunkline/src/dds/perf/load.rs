//! The side that writes.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use trunkline_dds::{DataWriter, Entity};

use super::samples::Numbered;
use super::{BLOCKING_MAX, Bench, Flow, Load, print};
use crate::dds::domain::interrupted;
use crate::failure::Failure;

/// Room for a second's round trips, so that none waits for an allocation.
const TRIPS_RESERVED: usize = 1 << 20;

pub fn run<T: Numbered>(bench: &Bench<'_>, load: &Load, is_ping: bool) -> Result<(), Failure> {
    let writer = bench.writer::<T>(if is_ping { Flow::Ping } else { Flow::Data })?;
    require(bench, || writer.publication_matched_status().current > 0)?;
    if is_ping { ping(bench, load, &writer) } else { publish(bench, load, &writer) }
}

fn require(bench: &Bench<'_>, is_matched: impl FnMut() -> bool) -> Result<(), Failure> {
    match bench.domain.wait_until(bench.domain.patience(), is_matched)? {
        true => Ok(()),
        false => Err(Failure::new("nobody answers").hint("start `trunkline dds perf sub` in the same domain")),
    }
}

fn transport_of<'a, T: Numbered>(bench: &Bench<'a>, writer: &DataWriter<T>) -> &'a str {
    let reader = writer.matched_readers().into_iter().next();
    reader.and_then(|reader| bench.domain.participant.transport_to(reader)).unwrap_or("nothing: the reader is gone")
}

fn publish<T: Numbered>(bench: &Bench<'_>, load: &Load, writer: &DataWriter<T>) -> Result<(), Failure> {
    let (started, mut content, mut count) = (Instant::now(), T::content(load.size), 0_u64);
    let batch = ((1 << 20) / load.size).clamp(1, 64);
    while started.elapsed() < load.duration {
        if bench.domain.stop.is_triggered() {
            return Err(interrupted());
        }
        for _ in 0..batch {
            T::write(writer, count as u32, &mut content)?;
            count += 1;
        }
    }
    writer.wait_for_acknowledgments(BLOCKING_MAX)?;
    let (rate, transport) = (count as f64 / started.elapsed().as_secs_f64(), transport_of(bench, writer));
    print(format_args!("wrote {count} samples of {} bytes, {rate:.0} a second, by {transport}", load.size))
}

fn ping<T: Numbered>(bench: &Bench<'_>, load: &Load, writer: &DataWriter<T>) -> Result<(), Failure> {
    let trips = Arc::new(Mutex::new(Vec::with_capacity(TRIPS_RESERVED)));
    // Answers to another process's pings, and a second answer to one of these, have other numbers.
    let first = fastrand::u32(..);
    let is_answered = Arc::new(Mutex::new(false));
    let (timed, answered, next) = (trips.clone(), is_answered.clone(), writer.clone());
    let (mut awaited, mut sent_at) = (first, None::<Instant>);
    let pongs = bench.listen::<T>(Flow::Pong, move |_, number, content| {
        if number != awaited {
            return Ok(());
        }
        if sent_at.is_none() {
            *answered.lock().unwrap_or_else(PoisonError::into_inner) = true;
        }
        let now = Instant::now();
        timed.lock().unwrap_or_else(PoisonError::into_inner).extend(sent_at.replace(now).map(|at| (now - at) / 2));
        awaited = awaited.wrapping_add(1);
        T::write(&next, awaited, content)
    })?;
    // The other side may answer before it knows our reader. The lock keeps a repeat from following the second ping.
    let (mut content, mut written) = (T::content(load.size), Ok(()));
    require(bench, || {
        let is_answered = is_answered.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_answered {
            written = T::write(writer, first, &mut content);
        }
        *is_answered || written.is_err()
    })?;
    written?;
    let started = Instant::now();
    while started.elapsed() < load.duration {
        bench.pause()?;
        let spare = Vec::with_capacity(TRIPS_RESERVED);
        let mut trips = std::mem::replace(&mut *trips.lock().unwrap_or_else(PoisonError::into_inner), spare);
        if trips.is_empty() {
            return Err(Failure::new("no ping came back for a second"));
        }
        let (count, transport) = (trips.len(), transport_of(bench, writer));
        let [p50, p99] = [50, 99].map(|rank| trips.select_nth_unstable(count * rank / 100).1.as_secs_f64() * 1e6);
        print(format_args!("50% {p50:.3}us 99% {p99:.3}us ({count} round trips by {transport})"))?;
    }
    pongs.clear_listener();
    Ok(())
}
