use std::collections::BTreeMap;

use fastrand::Rng;
use trunkline_filter::Operand::{Bool, Double, Float, Long, Opaque};
use trunkline_filter::SelectorIndex;

use super::*;

const NAMES: [&str; 3] = ["a", "b", "c"];

fn candidates(index: &SelectorIndex<usize>, sample: &Sample) -> Vec<usize> {
    let mut keys = Vec::new();
    index.candidates(sample, &mut keys);
    keys
}

fn random_condition(rng: &mut Rng, depth: usize) -> String {
    const NUMBERS: [&str; 11] =
        ["0", "-0.0", "1", "-1", "1.1", "1.1f", "2", "16777217", "16777216f", "9007199254740993", "-1e400"];
    const TEXTS: [&str; 9] = ["''", "'x'", "'xé'", "'1'", "'1.1'", "'true'", "'16777217'", "'x%'", "'x_'"];
    let name = rng.choice(["a", "b", "c", "$body$a"]).unwrap();
    let [number, other] = [(); 2].map(|()| rng.choice(NUMBERS).unwrap());
    let text = rng.choice(TEXTS).unwrap();
    let test = rng.choice(["=", "<>", "<", "<=", ">", ">="]).unwrap();
    let not = if rng.usize(..6) == 0 { "NOT " } else { "" };
    match rng.usize(..if depth == 0 { 9 } else { 16 }) {
        0 => format!("{name} {test} {number}"),
        1 => format!("{number} {test} {name}"),
        2 => format!("{name} = {text}"),
        3 => format!("{name} {not}IN ({text}, 'x')"),
        4 => format!("{name} {not}LIKE {text}"),
        5 => format!("{name} {not}BETWEEN {number} AND {other}"),
        6 => format!("{name} = {}", rng.bool()),
        7 => format!("{not}{name}"),
        8 => format!("{name} IS {not}NULL"),
        kind => {
            let terms: Vec<_> = (0..rng.usize(2..4)).map(|_| random_condition(rng, depth - 1)).collect();
            format!("{not}({})", terms.join(if kind < 13 { " AND " } else { " OR " }))
        }
    }
}

fn random_sample(rng: &mut Rng) -> Sample {
    Sample::with(NAMES.map(|name| {
        let value = match rng.usize(..7) {
            0 => Long(rng.choice([0, 1, -1, 2, 16_777_217, 9_007_199_254_740_992, 9_007_199_254_740_993]).unwrap()),
            1 => Float(rng.choice([-0.0, 1.0, 1.1, 16_777_216.0, f32::NAN]).unwrap()),
            2 => Double(rng.choice([-0.0, 1.1, 1.5, f64::NEG_INFINITY, f64::INFINITY]).unwrap()),
            3 => Bool(rng.bool()),
            4 | 5 => rng.choice(["", "x", "xé", "é", "1", "1.0", "1.1", "TRUE", "16777217"]).unwrap().into(),
            _ => rng.bool().then_some(Opaque).into(),
        };
        (name, value)
    }))
}

#[test]
fn every_match_is_a_candidate_through_inserts_and_removals() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let (mut index, mut plain) = (SelectorIndex::default(), BTreeMap::new());
        for _ in 0..300 {
            let key = rng.usize(..80);
            if rng.usize(..4) == 0 {
                assert_eq!(index.remove(&key), plain.remove(&key).is_some());
            } else {
                let prefix = if rng.bool() { "convert_string_expressions:" } else { "" };
                let selector = compile(&format!("{prefix}{}", random_condition(&mut rng, 2)));
                index.insert(key, &selector);
                plain.insert(key, selector);
            }
            let sample = random_sample(&mut rng);
            let mut found = candidates(&index, &sample);
            found.sort_unstable();
            assert!(found.is_sorted_by(|a, b| a < b) && found.iter().all(|key| plain.contains_key(key)), "seed {seed}");
            for (key, selector) in plain.iter().filter(|(_, selector)| selector.matches(&sample)) {
                assert!(found.contains(key), "seed {seed}: {selector:?} was missed for {sample:?}");
            }
        }
        assert_eq!(index.len(), plain.len());
        plain.keys().for_each(|key| assert!(index.remove(key)));
        assert!(index.is_empty() && candidates(&index, &random_sample(&mut rng)).is_empty());
    }
}

#[test]
fn the_usual_shapes_give_a_handful_of_candidates_among_thousands() {
    let sample = Sample {
        text: Some(r#"{"id": 1234}"#.into()),
        ..Sample::with([("kind", "quote".into()), ("id", Long(1234)), ("name", "n1234.x".into()), ("on", Bool(true))])
    };
    for shape in [
        "id = #",
        "kind = 'quote' AND name = 'n#.x'",
        "id > 0 AND on AND JMSPriority = 4 AND (name IN ('n#.x', 'm#') OR id = -#)",
        "name LIKE 'n#.%' AND kind = 'quote'",
        "id BETWEEN # AND #.5",
        "id >= # AND kind = 'quote' AND id < #.5",
        "convert_string_expressions:kind = 'quote' AND id = '#'",
        "XQUERY 'body.id = #'",
    ] {
        let mut index = SelectorIndex::default();
        (0..3000).for_each(|key| index.insert(key, &compile(&shape.replace('#', &key.to_string()))));
        let found = candidates(&index, &sample);
        assert!(found.contains(&1234) && found.len() <= 16, "{shape}: {} candidates", found.len());
    }
}
