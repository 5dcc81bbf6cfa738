use std::collections::BTreeMap;

use serde_json::{Value, json};
use trunkline_types::{Codec, DdsType, Encoding};

use super::*;

const IDL: &str = "
    enum Tier { PLAIN, GOLD };
    struct Point { double x; double y; };
    @appendable struct Order { @key long order; short customer; long item; long amount; };
    struct Customer { @key long long customer; Tier tier; string name; };
    @mutable struct Stock { @key long item; @key long depot; @optional long left; string name; };
    struct Rate { long percent; };
    struct Place { @key string customer; Point at; sequence<Point> trail; long from; };
    struct Alone { @key long id; };
    union Either switch (long) { case 1: long a; };";

fn codec(name: &str) -> Codec {
    Codec::new(trunkline_idl::Loader::new().parse("t.idl", IDL).unwrap().find(name).unwrap()).unwrap()
}

fn bound(query: &str, parameters: &[&str], wanted: Option<Codec>) -> Result<Join> {
    let mut join = Join::new(query, parameters.iter().map(|&one| one.into()).collect(), wanted)?;
    join.topics().iter().enumerate().try_for_each(|(topic, name)| join.learn(topic, codec(name).ty()))?;
    Ok(join)
}

/// A change of the result, its key, and its value.
type Seen = (Change, String, Value);

fn collect(seen: &mut Vec<Seen>) -> impl FnMut(Outcome<'_>) {
    |outcome| {
        let (mut key, mut value) = (Vec::new(), Vec::new());
        outcome.codec.key_to_json(outcome.key, &mut key);
        outcome.codec.to_json(outcome.payload, &mut value).unwrap();
        seen.push((outcome.change, String::from_utf8(key).unwrap(), serde_json::from_slice(&value).unwrap()));
    }
}

fn apply(join: &mut Join, (topic, codec): (usize, &Codec), change: Change, value: &Value) -> Vec<Seen> {
    let (mut payload, mut seen) = (Vec::new(), Vec::new());
    codec.from_json(&value.to_string(), Encoding::Xcdr2, &mut payload).unwrap();
    join.apply((topic, codec.ty()), change, &payload, &mut collect(&mut seen)).unwrap();
    seen
}

/// The values that follow from writing a sample of each topic.
fn results(query: &str, wanted: Option<Codec>, samples: &[Value]) -> Vec<Value> {
    let mut join = bound(query, &[], wanted).unwrap();
    let names = join.topics();
    let write = |(topic, value)| apply(&mut join, (topic, &codec(&names[topic])), Change::Written, value);
    samples.iter().enumerate().flat_map(write).map(|(.., value)| value).collect()
}

#[test]
fn results_are_those_of_a_naive_recomputation() {
    let query = "SELECT order, customer, item, depot, amount AS size, tier, left, percent
        FROM Customer NATURAL JOIN (Stock INNER NATURAL JOIN Rate) NATURAL INNER JOIN 'Order'
        WHERE size >= %0 AND (tier = GOLD OR left > 1);";
    let codecs = ["Customer", "Stock", "Rate", "Order"].map(codec);
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        // Types are learnt from the samples, so the first rows come before the plan.
        let (mut join, mut least) = (Join::new(query, vec!["1".into()], None).unwrap(), 1);
        // Values, and whether they have writers.
        let mut tables: [BTreeMap<_, (Value, bool)>; 4] = Default::default();
        let mut shown = BTreeMap::<String, (Value, bool)>::new();
        let mut most = 0;
        for _ in 0..400 {
            let [a, b, c, d] = std::array::from_fn(|_| random.i64(0..3));
            let topic = random.usize(0..4);
            let (key, value) = match topic {
                0 => ((a, 0), json!({"customer": a, "tier": if b == 0 { "PLAIN" } else { "GOLD" }, "name": ""})),
                1 => ((a, b), json!({"item": a, "depot": b, "left": (c > 0).then_some(c), "name": ""})),
                2 => ((0, 0), json!({"percent": a})),
                _ => ((a, 0), json!({"order": a, "customer": b, "item": c, "amount": d})),
            };
            let mut seen = Vec::new();
            match random.u8(0..12) {
                0 => {
                    least = a;
                    join.set_parameters(vec![a.to_string()], &mut collect(&mut seen)).unwrap();
                }
                1 => {
                    tables[topic].remove(&key);
                    seen = apply(&mut join, (topic, &codecs[topic]), Change::Disposed, &value);
                }
                2 => {
                    tables[topic].entry(key).and_modify(|row| row.1 = false);
                    seen = apply(&mut join, (topic, &codecs[topic]), Change::NoWriters, &value);
                }
                _ => {
                    seen = apply(&mut join, (topic, &codecs[topic]), Change::Written, &value);
                    tables[topic].insert(key, (value, true));
                }
            }
            for (change, key, value) in seen {
                match change {
                    Change::Written => drop(shown.insert(key, (value, true))),
                    Change::NoWriters => assert!(std::mem::take(&mut shown.get_mut(&key).unwrap().1), "seed {seed}"),
                    Change::Disposed => assert!(shown.remove(&key).is_some(), "seed {seed}"),
                }
            }
            let expected = recompute(&tables.each_ref().map(|table| table.values().collect()), least);
            assert_eq!(shown, expected, "seed {seed}");
            most = most.max(shown.len());
        }
        assert!(most > 3, "seed {seed} tested little");
    }
}

fn recompute(tables: &[Vec<&(Value, bool)>; 4], least: i64) -> BTreeMap<String, (Value, bool)> {
    let mut results = BTreeMap::new();
    let count = tables.iter().map(Vec::len).product();
    for mut number in 0..count {
        let rows = tables.each_ref().map(|table| {
            let row = table[number % table.len()];
            number /= table.len();
            row
        });
        let [customer, stock, rate, order] = rows.map(|row| &row.0);
        let is_joined = order["customer"] == customer["customer"] && order["item"] == stock["item"];
        let passes =
            order["amount"].as_i64() >= Some(least) && (customer["tier"] == "GOLD" || stock["left"].as_i64() > Some(1));
        if is_joined && passes {
            let (id, who, item, depot) = (&order["order"], &order["customer"], &stock["item"], &stock["depot"]);
            let value = json!({
                "order": id, "customer": who, "item": item, "depot": depot, "size": order["amount"],
                "tier": customer["tier"], "left": stock["left"], "percent": rate["percent"],
            });
            let key = format!(r#"{{"order":{id},"customer":{who},"item":{item},"depot":{depot}}}"#);
            results.insert(key, (value, rows.iter().all(|row| row.1)));
        }
    }
    results
}

#[test]
fn a_star_gives_each_key_once_and_keeps_other_names_apart() {
    let samples = [
        json!({"order": 1, "customer": 2, "item": 3, "amount": 4}),
        json!({"customer": 2, "tier": "GOLD", "name": "Ada"}),
        json!({"item": 3, "depot": 5, "name": "nails"}),
    ];
    let expected = json!({
        "order": 1, "customer": 2, "item": 3, "amount": 4, "tier": "GOLD", "name": "Ada", "depot": 5, "left": null,
        "Stock_name": "nails",
    });
    let from = "from Order natural join Customer natural join Stock";
    assert_eq!(results(&format!("select * {from} where Stock.name = 'nails'"), None, &samples), [expected]);
    let named = results(&format!("select Stock.name what, Customer.name {from}"), None, &samples);
    assert_eq!(named, [json!({"what": "nails", "name": "Ada"})]);
}

#[test]
fn any_part_can_be_selected_and_placed() {
    let place = json!({"customer": "é\"", "at": {"x": 0.5, "y": 2.0}, "trail": [{"x": 3.0, "y": 4.0}], "from": 7});
    let query =
        "SELECT at, at.x, trail[0], trail[1].y, from, customer AS who.name, at.y who.y FROM Place WHERE who.y = 2";
    let expected = json!({
        "at": {"x": 0.5, "y": 2.0}, "x": 0.5, "trail_0": {"x": 3.0, "y": 4.0}, "y": null, "from": 7,
        "who": {"name": "é\"", "y": 2.0},
    });
    assert_eq!(results(query, None, &[place]), [expected]);
}

#[derive(DdsType)]
struct Line {
    #[dds(key)]
    order: u64,
    name: String,
    note: Option<String>,
}

fn line() -> Option<Codec> {
    Some(Codec::new(trunkline_types::type_of::<Line>().unwrap()).unwrap())
}

#[test]
fn a_result_with_the_applications_key_survives_a_change_of_partner() {
    let mut join = bound("SELECT * FROM Order NATURAL JOIN Customer", &[], line()).unwrap();
    let (orders, customers) = (codec("Order"), codec("Customer"));
    for (customer, name) in [(1, "Ada"), (2, "Bo")] {
        apply(
            &mut join,
            (1, &customers),
            Change::Written,
            &json!({"customer": customer, "tier": "GOLD", "name": name}),
        );
    }
    let seen = [1, 2, 3].map(|customer| {
        let order = json!({"order": 9, "customer": customer, "item": 0, "amount": 0});
        let seen = apply(&mut join, (0, &orders), Change::Written, &order);
        seen.into_iter().map(|(change, _, value)| (change, value["name"].clone())).collect::<Vec<_>>()
    });
    assert_eq!(
        seen,
        [[(Change::Written, json!("Ada"))], [(Change::Written, json!("Bo"))], [(Change::Disposed, json!(""))]]
    );
}

#[test]
fn an_invalid_query_is_refused_with_its_position_and_cause() {
    // The fault is at the mark.
    let deep = format!("SELECT * FROM {}^((Order", "(".repeat(129));
    let cases = [
        ("^", "expected SELECT, found the end", None),
        ("^SELEC * FROM Order", "expected SELECT, found `SELEC`", None),
        ("SELECT ^FROM Order", "expected a field or *", None),
        ("SELECT a, b c ^d FROM Order", "expected a comma or FROM", None),
        ("SELECT * FROM ^WHERE a = 1", "expected a topic", None),
        ("SELECT * FROM ^'Order", "never closed", None),
        ("SELECT * FROM Order ^JOIN Customer", "expected NATURAL JOIN", None),
        ("SELECT * FROM Order NATURAL ^Customer", "expected JOIN", None),
        ("SELECT * FROM Order NATURAL JOIN (Customer^", "expected )", None),
        ("SELECT * FROM Order NATURAL JOIN ^Order", "named twice", None),
        (&deep, "levels of nesting", None),
        ("SELECT * FROM Order WHERE ^;", "expected a condition", None),
        ("SELECT é FROM Order WHERE amount >^", "expected a field, a value", None),
        ("SELECT * FROM Order WHERE amount > ^%0", "%0 has no value", None),
        ("SELECT * FROM Order WHERE amount > ^'a'", "cannot be compared", None),
        ("SELECT * FROM Order WHERE amount > 1 ^ORDER BY item", "no ORDER BY", None),
        ("SELECT item, ^size FROM Order", "has a field `size`; they have order, customer", None),
        ("SELECT ^at.z FROM Place", "no member `z`", None),
        ("SELECT item, amount AS ^item FROM Order", "already has `item`", None),
        ("SELECT ^name FROM Customer NATURAL JOIN Order NATURAL JOIN Stock", "`Customer.name` or `Stock.name`", None),
        ("SELECT * FROM Order NATURAL JOIN ^Alone", "shares no key field", None),
        ("SELECT * FROM Customer NATURAL JOIN ^Place", "an integer in \"Customer\", and a string in \"Place\"", None),
        ("SELECT * FROM ^Either", "is a union", None),
        ("SELECT order, ^item FROM Order", "Line has no member `item`", line()),
        ("SELECT order, item ^name FROM Order", "an integer here, and a string in Line", line()),
        ("SELECT ^* FROM Order", "nothing is selected for `name`", line()),
    ];
    for (marked, cause, wanted) in cases {
        let Err(Error::Filter(error)) = bound(&marked.replace('^', ""), &[], wanted) else { panic!("{marked} passed") };
        assert!(error.cause().contains(cause), "{marked}: {error}");
        assert_eq!(Some(error.position() - 1), marked.chars().position(|letter| letter == '^'), "{marked}: {error}");
    }
}

#[test]
fn a_writer_of_an_unrelated_type_is_left_out() {
    let mut join = bound("SELECT * FROM Customer", &[], None).unwrap();
    let error = join.apply((0, codec("Order").ty()), Change::Written, &[0; 64], &mut |_| panic!()).unwrap_err();
    assert!(error.to_string().contains("its type Order does not fit Customer"), "{error}");
}

#[test]
fn rows_without_writers_are_bounded() {
    let (mut join, alone) = (bound("SELECT * FROM Alone WHERE id < 0", &[], None).unwrap(), codec("Alone"));
    for id in 0..JOIN_ABANDONED_MAX as u32 + 10 {
        let payload = [[0, 1, 0, 0], id.to_le_bytes()].concat();
        for change in [Change::Written, Change::NoWriters] {
            join.apply((0, alone.ty()), change, &payload, &mut |_| panic!()).unwrap();
        }
    }
    assert_eq!(join.tables[0].rows().count(), JOIN_ABANDONED_MAX);
}

#[test]
fn a_row_past_1_gb_of_its_topic_is_dropped() {
    let (mut join, alone) = (bound("SELECT * FROM Alone", &[], None).unwrap(), codec("Alone"));
    let mut count = 0;
    let mut apply = |join: &mut Join, change, id: u8| {
        join.apply((0, alone.ty()), change, &[0, 1, 0, 0, id, 0, 0, 0], &mut |_| count += 1)
    };
    apply(&mut join, Change::Written, 1).unwrap();
    // As if other rows had left room for just one more.
    join.tables[0].bytes = (1 << 30) - join.tables[0].bytes;
    apply(&mut join, Change::Written, 2).unwrap();
    assert!(matches!(apply(&mut join, Change::Written, 3), Err(Error::OutOfResources(_))));
    for (change, id) in [(Change::Written, 2), (Change::Disposed, 1), (Change::Written, 3)] {
        apply(&mut join, change, id).unwrap();
    }
    assert_eq!(count, 5);
}
