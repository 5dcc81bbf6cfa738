//! The least that a confirmed send can take on this machine: one round trip and one sync.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client::{open_socket, or_exit};
use crate::protocol::body_bytes;
use crate::{Figures, announce_measuring};

const BLOCK: [u8; 4096] = [b'.'; 4096];
/// They are written beforehand, so that a sync has no metadata to commit.
const BLOCKS: u64 = 2048;

pub fn run(duration: Duration, directory: &Path) -> Result<Figures> {
    announce_measuring();
    let start = Instant::now();
    let (round_trip_us, sync_us) = (round_trip_us(duration / 2)?, sync_us(duration / 2, directory)?);
    let figures = [("round_trip_us", round_trip_us), ("sync_us", sync_us), ("each_us", round_trip_us + sync_us)];
    Ok(Figures::totals(1, start).and(figures))
}

fn mean_us(duration: Duration, mut step: impl FnMut(u64) -> Result<()>) -> Result<f64> {
    let (start, mut steps) = (Instant::now(), 0);
    while steps == 0 || start.elapsed() < duration {
        step(steps)?;
        steps += 1;
    }
    Ok(start.elapsed().as_secs_f64() * 1e6 / steps as f64)
}

fn round_trip_us(duration: Duration) -> Result<f64> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let mut near = open_socket(listener.local_addr()?.port())?;
    let (mut far, _) = listener.accept()?;
    far.set_nodelay(true)?;
    thread::spawn(move || {
        let mut body = vec![0; body_bytes()];
        while far.read_exact(&mut body).is_ok() {
            or_exit(far.write_all(&body).map_err(Into::into));
        }
    });
    let mut body = vec![0; body_bytes()];
    mean_us(duration, |_| {
        near.write_all(&body)?;
        Ok(near.read_exact(&mut body)?)
    })
}

fn sync_us(duration: Duration, directory: &Path) -> Result<f64> {
    let path = directory.join(format!("floor-{}", std::process::id()));
    let mut file = File::create_new(&path)?;
    (0..BLOCKS).try_for_each(|_| file.write_all(&BLOCK))?;
    file.sync_all()?;
    let mean = mean_us(duration, |step| {
        file.write_all_at(&BLOCK, step % BLOCKS * BLOCK.len() as u64)?;
        Ok(file.sync_data()?)
    });
    fs::remove_file(path)?;
    mean
}
