//! Counts the DDS samples that a bridge turns into STOMP messages.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use memchr::{memchr_iter, memmem};

use crate::client::Client;
use crate::protocol::{Destination, Protocol};
use crate::stomp::Stomp;
use crate::{Figures, Timing, announce_measuring};

const INPUT_BYTES: usize = 256 << 10;
/// How each body starts.
const OPENING: &[u8] = b"\n\n{\"seq\":";

struct Counter {
    socket: TcpStream,
    input: Vec<u8>,
    filled: usize,
    /// The publisher may have begun before the subscription.
    due: Option<u64>,
}

impl Counter {
    fn count_for(&mut self, duration: Duration) -> Result<u64> {
        let (end, opening, mut count) = (Instant::now() + duration, memmem::Finder::new(OPENING), 0);
        while Instant::now() < end {
            let size = self.socket.read(&mut self.input[self.filled..]).context("nothing came from the broker")?;
            ensure!(size > 0, "the broker closed the connection, or sent a frame of over {INPUT_BYTES} bytes");
            self.filled += size;
            let mut start = 0;
            for end in memchr_iter(0, &self.input[..self.filled]) {
                check(&self.input[start..end], &opening, &mut self.due)?;
                (start, count) = (end + 1, count + 1);
            }
            self.input.copy_within(start..self.filled, 0);
            self.filled -= start;
        }
        Ok(count)
    }
}

fn check(frame: &[u8], opening: &memmem::Finder<'_>, due: &mut Option<u64>) -> Result<()> {
    let Some(at) = opening.find(frame) else { bail!("the broker sent: {}", String::from_utf8_lossy(frame)) };
    let digits = frame[at + OPENING.len()..].iter().take_while(|byte| byte.is_ascii_digit());
    let number = digits.fold(0, |number, digit| number * 10 + u64::from(digit - b'0'));
    let expected = due.replace(number + 1).unwrap_or(number);
    ensure!(number == expected, "sample {number} came where {expected} was due");
    Ok(())
}

pub fn count(topic: &str, timing: &Timing) -> Result<Figures> {
    let mut socket = Client::<Stomp>::connect()?.into_socket();
    // Messages could come before a receipt.
    let subscribe = String::from_utf8(Stomp::subscribe(Destination { name: topic, is_topic: true }, false))?;
    socket.write_all(subscribe.replace("receipt:1\n", "").as_bytes())?;
    let mut counter = Counter { socket, input: vec![0; INPUT_BYTES], filled: 0, due: None };
    counter.socket.peek(&mut [0; 2]).context("nothing came from the broker")?;
    counter.count_for(Duration::try_from_secs_f64(timing.warm_up_seconds)?)?;
    announce_measuring();
    let start = Instant::now();
    Ok(Figures::totals(counter.count_for(Duration::try_from_secs_f64(timing.seconds)?)?, start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_repeated_or_reordered_sample_fails_the_run() {
        let passes = |numbers: &[u64]| {
            let (opening, mut due) = (memmem::Finder::new(OPENING), None);
            numbers
                .iter()
                .all(|n| check(format!("MESSAGE\nseq:1\n\n{{\"seq\":{n},}}").as_bytes(), &opening, &mut due).is_ok())
        };
        assert!(passes(&[9, 10, 11]));
        assert!(!passes(&[9, 11]) && !passes(&[9, 9]) && !passes(&[10, 9]));
    }
}
