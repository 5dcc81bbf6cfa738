//! The side that counts samples and answers pings.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::samples::{self, Numbered, with_each_loaned_type};
use super::{Bench, Flow, print};
use crate::failure::Failure;

/// Samples, their bytes, and those that were skipped. Listeners run one at a time.
type Totals = [AtomicU64; 3];

pub fn run(bench: &Bench<'_>, duration: Option<Duration>) -> Result<(), Failure> {
    let (totals, started) = (Arc::new(Totals::default()), Instant::now());
    let mut readers = vec![serve::<samples::KeyedSeq>(bench, &totals)?];
    with_each_loaned_type!(Loaned => readers.push(serve::<Loaned>(bench, &totals)?));
    let read = || (Instant::now(), totals.each_ref().map(|total| total.load(Ordering::Relaxed)));
    let (mut since, mut before) = read();
    while duration.is_none_or(|duration| started.elapsed() < duration) {
        bench.pause()?;
        let (now, after) = read();
        let ([samples, bytes, lost], seconds) =
            ([0, 1, 2].map(|at| after[at] - before[at]), (now - since).as_secs_f64());
        if samples > 0 {
            let (thousands, megabits) = (samples as f64 / 1e3 / seconds, bytes as f64 * 8e-6 / seconds);
            print(format_args!("rate {thousands:.2} kS/s {megabits:.2} Mb/s (lost {lost})"))?;
        }
        (since, before) = (now, after);
    }
    Ok(())
}

/// It goes on until the result is dropped.
fn serve<T: Numbered>(bench: &Bench<'_>, totals: &Arc<Totals>) -> Result<Box<dyn std::any::Any>, Failure> {
    let pongs = bench.writer::<T>(Flow::Pong)?;
    let pings = bench.listen::<T>(Flow::Ping, move |_, number, content| T::write(&pongs, number, content))?;
    let (totals, mut expected) = (totals.clone(), HashMap::<_, _, rustc_hash::FxBuildHasher>::default());
    let data = bench.listen::<T>(Flow::Data, move |writer, number, content| {
        let lost = expected.insert(writer, number.wrapping_add(1)).map_or(0, |due| number.wrapping_sub(due));
        for (total, more) in totals.iter().zip([1, T::bytes(content) as u64, lost.into()]) {
            total.store(total.load(Ordering::Relaxed) + more, Ordering::Relaxed);
        }
        Ok(())
    })?;
    Ok(Box::new((pings, data)))
}
