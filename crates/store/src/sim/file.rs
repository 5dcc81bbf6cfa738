//! A simulated file: what a reader sees, what is on the medium, and the changes in between.

use std::collections::BTreeSet;

use fastrand::Rng;

pub const SECTOR_BYTES: usize = 512;

enum Change {
    Write { offset: usize, bytes: Vec<u8> },
    Resize(usize),
}

#[derive(Default)]
pub struct Contents {
    pub visible: Vec<u8>,
    pub durable: Vec<u8>,
    unsynced: Vec<Change>,
    /// Sectors whose space was given back.
    holes: BTreeSet<usize>,
}

fn resize(data: &mut Vec<u8>, size: usize) {
    // `Vec::resize` is a loop in a debug build, where simulations run.
    match size.checked_sub(data.len()) {
        Some(more) => data.extend_from_slice(&vec![0; more]),
        None => data.truncate(size),
    }
}

fn overwrite(data: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    resize(data, data.len().max(offset + bytes.len()));
    data[offset..][..bytes.len()].copy_from_slice(bytes);
}

fn sectors(offset: usize, bytes: usize) -> std::ops::Range<usize> {
    offset / SECTOR_BYTES..(offset + bytes).div_ceil(SECTOR_BYTES)
}

impl Contents {
    pub fn used_bytes(&self) -> u64 {
        ((self.visible.len().div_ceil(SECTOR_BYTES) - self.holes.len()) * SECTOR_BYTES) as u64
    }

    /// The new space that writing this range takes.
    pub fn cost(&self, offset: usize, bytes: usize) -> u64 {
        let sectors = sectors(offset, bytes);
        let added = sectors.end.saturating_sub(self.visible.len().div_ceil(SECTOR_BYTES));
        ((added + self.holes.range(sectors).count()) * SECTOR_BYTES) as u64
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        overwrite(&mut self.visible, offset, bytes);
        self.holes.extract_if(sectors(offset, bytes.len()), |_| true).for_each(drop);
        self.unsynced.push(Change::Write { offset, bytes: bytes.to_vec() });
    }

    pub fn resize(&mut self, size: usize) {
        resize(&mut self.visible, size);
        self.holes.split_off(&size.div_ceil(SECTOR_BYTES));
        self.unsynced.push(Change::Resize(size));
    }

    pub fn punch(&mut self, offset: usize, bytes: usize) {
        let end = (offset + bytes).min(self.visible.len());
        if offset < end {
            self.write(offset, &vec![0; end - offset]);
            self.holes.extend(offset.div_ceil(SECTOR_BYTES)..end / SECTOR_BYTES);
        }
    }

    pub fn sync(&mut self) {
        for change in self.unsynced.drain(..) {
            match change {
                Change::Write { offset, bytes } => overwrite(&mut self.durable, offset, &bytes),
                Change::Resize(size) => resize(&mut self.durable, size),
            }
        }
    }

    /// As Linux does after a failed sync: the writes stay visible, and no later sync makes them durable.
    pub fn forget_unsynced_writes(&mut self) {
        self.unsynced.retain(|change| matches!(change, Change::Resize(_)));
    }

    /// The file after a power cut. Each unsynced write is lost, kept or torn; in a torn one, each sector is lost,
    /// kept, or filled with noise from edge to edge.
    pub fn after_power_cut(&self, rng: &mut Rng) -> Contents {
        let mut data = self.durable.clone();
        for change in &self.unsynced {
            match (change, rng.u8(..4)) {
                (_, 0) | (Change::Resize(_), 1) => {}
                (Change::Resize(size), _) => resize(&mut data, *size),
                (Change::Write { offset, bytes }, 1) => overwrite(&mut data, *offset, bytes),
                (Change::Write { offset, bytes }, _) => tear(&mut data, *offset, bytes, rng),
            }
        }
        Contents { visible: data.clone(), durable: data, ..Contents::default() }
    }
}

fn tear(data: &mut Vec<u8>, offset: usize, bytes: &[u8], rng: &mut Rng) {
    for start in sectors(offset, bytes.len()).map(|sector| sector * SECTOR_BYTES) {
        let (from, to) = (start.max(offset), (start + SECTOR_BYTES).min(offset + bytes.len()));
        match rng.u8(..8) {
            0 => {
                let mut noise = [0; SECTOR_BYTES];
                rng.fill(&mut noise);
                overwrite(data, start, &noise);
            }
            1 | 2 => {}
            _ => overwrite(data, from, &bytes[from - offset..to - offset]),
        }
    }
}
