use trunkline_fuzz_targets::TARGETS;

/// A target whose seeds are refused at the door would be fuzzed in vain.
#[test]
fn most_seeds_of_each_target_get_past_its_parser() {
    let mut shallow = Vec::new();
    for target in TARGETS {
        let seeds = (target.seeds)();
        let refused: Vec<_> = (0..seeds.len()).filter(|index| !(target.run)(&seeds[*index])).collect();
        println!("{}: of {} seeds, these are refused: {refused:?}", target.name, seeds.len());
        if refused.len() * 2 >= seeds.len() {
            shallow.push(target.name);
        }
    }
    assert!(shallow.is_empty(), "{shallow:?}");
}
