//! The time to a confirmation at half of the broker's peak rate, while some messages stay and the rest are consumed.
//!
//! Sends follow a timetable that no reply holds up, and each is timed from its place in it. So a pause counts against
//! every message that was due during it: there is no coordinated omission.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::client::{Client, MESSAGES_PER_ACKNOWLEDGEMENT, check_order, or_exit};
use crate::protocol::{Destination, Envelope, Guarantee, Protocol, Stamp};
use crate::{Figures, Timing, announce_measuring, percentile_us};

const PRODUCERS: u8 = 16;
/// One in so many goes to a queue that nobody reads, so that no file of the journal ever dies whole.
const MESSAGES_PER_STRAGGLER: u64 = 10;
const FAREWELL: u64 = u64::MAX;

struct Producer<'a, P> {
    client: Client<P>,
    /// For the queue that is read, and for the other.
    envelopes: &'a [Envelope; 2],
    /// Of the next message to the queue that is read.
    stamp: Stamp,
    sent: u64,
}

impl<P: Protocol> Producer<'_, P> {
    fn send(&mut self) -> Result<()> {
        self.sent += 1;
        let stays = (self.sent + u64::from(self.stamp.producer)).is_multiple_of(MESSAGES_PER_STRAGGLER);
        self.client.push(&self.envelopes[usize::from(stays)], self.stamp);
        self.stamp.sequence += u64::from(!stays);
        self.client.flush()
    }

    /// A last numbered message shows the consumer whether the one before it was lost.
    fn leave(&mut self) -> Result<()> {
        self.client.push(&self.envelopes[0], self.stamp);
        self.client.push(&self.envelopes[0], Stamp { sequence: FAREWELL, ..self.stamp });
        self.client.flush()
    }
}

#[derive(Clone, Copy)]
struct Timetable {
    start: Instant,
    per_second: f64,
    /// In each, every producer sends once.
    turns: u64,
}

impl Timetable {
    fn due(&self, turn: u64, producer: u8) -> Instant {
        let place = turn * u64::from(PRODUCERS) + u64::from(producer);
        self.start + Duration::from_secs_f64(place as f64 / self.per_second)
    }

    fn time_replies(&self, producer: u8, mut await_reply: impl FnMut() -> Result<()>) -> Result<Vec<Duration>> {
        (0..self.turns).map(|turn| await_reply().map(|()| self.due(turn, producer).elapsed())).collect()
    }
}

pub fn run<P: Protocol>(timing: &Timing, peak_duration: Duration) -> Result<Figures> {
    let names = ["read", "unread"].map(|kind| format!("bench.{}.{kind}", std::process::id()));
    let envelope = |name| P::envelope(Destination::queue(name), Guarantee::Confirmed);
    let envelopes = &[envelope(&names[0])?, envelope(&names[1])?];
    let mut consumer = Client::<P>::subscriber(Destination::queue(&names[0]), true)?;
    let mut readers = (0..PRODUCERS).map(|_| Client::<P>::connect()).collect::<Result<Vec<_>>>()?;
    let producers = readers.iter().zip(0..).map(|(reader, producer)| {
        Ok(Producer { client: reader.writer()?, envelopes, stamp: Stamp { producer, sequence: 0 }, sent: 0 })
    });
    let mut producers = producers.collect::<Result<Vec<_>>>()?;

    thread::scope(|scope| {
        scope.spawn(|| or_exit(consume(&mut consumer)));
        let figures = or_exit(measure(&mut producers, &mut readers, timing, peak_duration));
        or_exit(producers.iter_mut().try_for_each(Producer::leave));
        Ok(figures)
    })
}

fn measure<P: Protocol>(
    producers: &mut [Producer<P>],
    readers: &mut [Client<P>],
    timing: &Timing,
    peak_duration: Duration,
) -> Result<Figures> {
    peak_rate(producers, readers, Duration::try_from_secs_f64(timing.warm_up_seconds)?);
    let peak_per_second = peak_rate(producers, readers, peak_duration);
    let per_second = peak_per_second / 2.0;
    let turns = (per_second * timing.seconds) as u64 / u64::from(PRODUCERS);
    ensure!(turns > 0, "the time given is too short for a message from each producer");
    announce_measuring();

    // The first send is due once the threads have started.
    let timetable = Timetable { start: Instant::now() + Duration::from_millis(20), per_second, turns };
    let mut samples: Vec<_> = thread::scope(|scope| {
        let timers: Vec<_> = (readers.iter_mut().zip(0..))
            .map(|(reader, producer)| {
                scope.spawn(move || or_exit(timetable.time_replies(producer, || reader.await_reply_and_prompt())))
            })
            .collect();
        for turn in 0..turns {
            for producer in producers.iter_mut() {
                thread::sleep(timetable.due(turn, producer.stamp.producer).saturating_duration_since(Instant::now()));
                or_exit(producer.send());
            }
        }
        timers.into_iter().flat_map(|timer| timer.join().expect("a thread exits when it fails")).collect()
    });
    let totals = Figures::totals(samples.len() as u64, timetable.start).and([("peak_per_s", peak_per_second)]);
    let ranks = [("p50_us", 500), ("p90_us", 900), ("p99_us", 990), ("p999_us", 999), ("max_us", 1000)];
    Ok(totals.and(ranks.map(|(name, thousandths)| (name, percentile_us(&mut samples, thousandths)))))
}

/// Each producer waits for each confirmation.
fn peak_rate<P: Protocol>(producers: &mut [Producer<P>], readers: &mut [Client<P>], duration: Duration) -> f64 {
    let sent = |producers: &[Producer<P>]| producers.iter().map(|producer| producer.sent).sum::<u64>();
    let (start, sent_before) = (Instant::now(), sent(producers));
    thread::scope(|scope| {
        for (producer, reader) in producers.iter_mut().zip(readers) {
            scope.spawn(move || {
                while start.elapsed() < duration {
                    or_exit(producer.send().and_then(|()| reader.await_reply()));
                }
            });
        }
    });
    (sent(producers) - sent_before) as f64 / start.elapsed().as_secs_f64()
}

fn consume<P: Protocol>(client: &mut Client<P>) -> Result<()> {
    let mut due = [0; PRODUCERS as usize];
    let (mut received, mut producers_left) = (0, PRODUCERS);
    while producers_left > 0 {
        let stamp = client.receive()?;
        if stamp.sequence == FAREWELL {
            producers_left -= 1;
        } else {
            let due = due.get_mut(usize::from(stamp.producer)).context("a message came from no known producer")?;
            check_order(stamp, *due)?;
            *due += 1;
        }
        received += 1;
        if received % MESSAGES_PER_ACKNOWLEDGEMENT == 0 {
            client.acknowledge(false)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_counts_against_every_message_that_was_due_during_it() {
        // One turn a second, and the broker answers them all at once after ten.
        let start = Instant::now() - Duration::from_secs(10);
        let timetable = Timetable { start, per_second: PRODUCERS.into(), turns: 10 };
        let samples = timetable.time_replies(0, || Ok(())).unwrap();
        assert_eq!(samples.len(), 10);
        assert!(samples.iter().zip((1..=10).rev()).all(|(sample, seconds)| sample.as_secs() >= seconds));
    }
}
