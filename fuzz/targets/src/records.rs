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
