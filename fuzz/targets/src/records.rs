//! A broker's recovery from records and a checkpoint that have passed their checksums.

use crate::list_log::Contents;
use crate::node::{Node, START_MS};
use crate::{Target, input, sessions};

pub const TARGET: Target = Target { name: "records", run, seeds, words: &[], memory_mb_max: 1024 };

/// The first piece is the checkpoint, after the number of the first record that it does not cover.
fn run(input: &[u8]) -> bool {
    let mut pieces = input::pieces(input);
    let (first, records): (_, Vec<_>) = (pieces.next().unwrap_or_default(), pieces.map(Vec::from).collect());
    let covered = |from: u8| u64::from(from).clamp(1, records.len() as u64 + 1);
    let checkpoint = first.split_first().map(|(from, state)| (covered(*from), state.to_vec()));
    let Ok(mut node) = Node::open(Contents { records, checkpoint }, START_MS) else { return false };
    node.advance(60_000);
    // A stored message is trusted to be deliverable as it is, so it is only read.
    node.witness(|message| drop((message.headers(), message.body())));
    node.checkpoint().is_ok()
}

fn seeds() -> Vec<Vec<u8>> {
    let seed = |Contents { records, checkpoint }| {
        let first = checkpoint.map(|(from, state): (u64, Vec<u8>)| input::step(from as u8, state)).unwrap_or_default();
        input::join([first].into_iter().chain(records))
    };
    sessions::logs().into_iter().map(seed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extreme_numbers_in_a_checkpoints_entries_overflow_nothing() {
        let section = |kind: u8, payload: &[u8]| input::step(kind, input::with_size(payload));
        // Each is the signed difference from the entry before: 0, -1, 1, and the two farthest.
        let steps = ["00", "01", "02", "feffffffffffffffff01", "ffffffffffffffffff01"];
        let mut opened_count = 0;
        for choice in 0..steps.len().pow(3) {
            let [position, first, second] = [1, 5, 25].map(|unit| steps[choice / unit % steps.len()]);
            let entries = input::unhex(&format!("00 {position} 01 {first}  00 02 01 {second}"));
            let queue = input::unhex("12 00 00 01 71 04 00");
            let state = [section(1, &[1, 0x16]), section(2, &queue), section(3, &entries), section(5, &[])].concat();
            opened_count += usize::from(run(&input::step(1, state)));
        }
        assert!(opened_count > 0);
    }
}
