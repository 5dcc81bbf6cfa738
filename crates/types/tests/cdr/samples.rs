//! One value of each test type, in Rust and in JSON. The programs in `oracle/` hold those their peers can.

use std::fmt::Debug;

use trunkline_types::{DdsType, LongDouble};

use crate::kinds::*;

pub trait Check {
    fn sample<T: DdsType + Debug + PartialEq + Clone>(&mut self, value: T, json: &str);
}

fn texts<const N: usize>(texts: [&str; N]) -> [String; N] {
    texts.map(String::from)
}

#[rustfmt::skip]
pub fn each(check: &mut impl Check) {
    let point = |x, y| Point { x, y };
    let growing = |a, b: &str| Growing { a, b: b.into() };
    check.sample(
        Numbers {
            flag: true, wide: i64::MIN, octet: 200, short: -2, letter: 'x', double: 2.5, tiny: -3, long: -70000,
            small: 7, ushort: 65535, single: 0.1, ulong: 4_000_000_000, huge: u64::MAX,
        },
        concat!(
            r#"{"flag":true,"wide":-9223372036854775808,"octet":200,"short":-2,"letter":"x","double":2.5,"tiny":-3,"#,
            r#""long":-70000,"small":7,"ushort":65535,"single":0.1,"ulong":4000000000,"huge":18446744073709551615}"#,
        ),
    );
    check.sample(
        Holders {
            tiny: Tiny::T1, short: Short::S1, color: Color::Blue, narrow: Mask8(9), broad: Mask40(1 << 39),
            colors: vec![Color::Green, Color::Red], masks: [Mask8(8), Mask8(0)],
        },
        r#"{"tiny":"T1","short":"S1","color":"BLUE","narrow":["A","B"],"broad":["HIGH"],"colors":["GREEN","RED"],"masks":[["B"],[]]}"#,
    );
    check.sample(
        Collections {
            text: "é\"\n".into(), bounded: "12345678".into(), octets: vec![1, 20, 255], none: vec![],
            doubles: vec![1.5, -2.0], texts: texts(["a", ""]).into(), nested: vec![vec![1], vec![], vec![2, 3]],
            points: vec![point(1, 2.0)], grid: [[1, 2, 3], [4, 5, 6]], names: [texts(["a", "b"]), texts(["c", "d"])],
            corners: [point(3, 4.0), point(5, 6.0)], rows: vec![[7, 8]], flags: vec![true, false],
        },
        concat!(
            r#"{"text":"é\"\n","bounded":"12345678","octets":[1,20,255],"none":[],"doubles":[1.5,-2.0],"texts":["a",""],"#,
            r#""nested":[[1],[],[2,3]],"points":[{"x":1,"y":2.0}],"grid":[[1,2,3],[4,5,6]],"names":[["a","b"],["c","d"]],"#,
            r#""corners":[{"x":3,"y":4.0},{"x":5,"y":6.0}],"rows":[[7,8]],"flags":[true,false]}"#,
        ),
    );
    check.sample(
        Outer { first: growing(1, "one"), all: vec![growing(2, ""), growing(3, "xy")], last: 4 },
        r#"{"first":{"a":1,"b":"one"},"all":[{"a":2,"b":""},{"a":3,"b":"xy"}],"last":4}"#,
    );
    check.sample(
        Changing {
            id: 7, octet: 1, short: 2, double: 3.0, text: "four".into(), octets: vec![5], shorts: vec![6],
            longs: vec![7], doubles: vec![8.0], texts: texts(["9"]).into(), array: [10, 11], names: texts(["a", "b"]),
            point: point(12, 13.0), growing: growing(14, "g"), color: Color::Green, needed: true, hashed: 15,
            absent: None, present: Some("here".into()),
        },
        concat!(
            r#"{"id":7,"octet":1,"short":2,"double":3.0,"text":"four","octets":[5],"shorts":[6],"longs":[7],"#,
            r#""doubles":[8.0],"texts":["9"],"array":[10,11],"names":["a","b"],"point":{"x":12,"y":13.0},"#,
            r#""growing":{"a":14,"b":"g"},"color":"GREEN","needed":true,"hashed":15,"absent":null,"present":"here"}"#,
        ),
    );
    check.sample(
        Optionals { a: None, b: Some(1.5), c: Some("c".into()), d: Some(point(2, 3.0)), e: 4 },
        r#"{"a":null,"b":1.5,"c":"c","d":{"x":2,"y":3.0},"e":4}"#,
    );
    check.sample(
        Unions {
            choices: vec![Choice::Number(1.5), Choice::Text(-3, "t".into()), Choice::Other(9, 8)],
            paints: vec![Paint::Point(point(1, 2.0)), Paint::List(vec![3]), Paint::Nothing(Color::Blue)],
            maybes: [Maybe::Value(4), Maybe::Nothing(false)], lettered: Lettered::B(5),
        },
        concat!(
            r#"{"choices":[{"discriminator":1,"number":1.5},{"discriminator":-3,"text":"t"},{"discriminator":9,"other":8}],"#,
            r#""paints":[{"discriminator":"RED","point":{"x":1,"y":2.0}},{"discriminator":"GREEN","list":[3]},"#,
            r#"{"discriminator":"BLUE"}],"maybes":[{"discriminator":true,"value":4},{"discriminator":false}],"#,
            r#""lettered":{"discriminator":"b","b":5}}"#,
        ),
    );
    check.sample(Derived { base: Base { id: 1, name: "n".into() }, extra: 2.0 }, r#"{"id":1,"name":"n","extra":2.0}"#);
    check.sample(MutableDerived { base: MutableBase { a: 1 }, b: 2, c: 3 }, r#"{"a":1,"b":2,"c":3}"#);
    check.sample(
        Tree { value: 1, children: vec![Tree { value: 2, children: vec![] }] },
        r#"{"value":1,"children":[{"value":2,"children":[]}]}"#,
    );
    check.sample(
        Chain { value: 1, next: Some(Box::new(Chain { value: 2, next: None })) },
        r#"{"value":1,"next":{"value":2,"next":null}}"#,
    );
    check.sample(
        Keys {
            before: texts(["b"]).into(), partly: PartlyKey { noise: "n".into(), id: 1 }, whole: point(2, 3.0),
            color: Color::Blue, octets: [4, 5, 6], between: 7.0, name: "name".into(), after: 8,
        },
        concat!(
            r#"{"before":["b"],"partly":{"noise":"n","id":1},"whole":{"x":2,"y":3.0},"color":"BLUE","octets":[4,5,6],"#,
            r#""between":7.0,"name":"name","after":8}"#,
        ),
    );
    check.sample(ShortKey { a: 1, noise: 2, b: 3 }, r#"{"a":1,"noise":2,"b":3}"#);
    check.sample(EdgeKey { a: 1, b: 2, c: 3 }, r#"{"a":1,"b":2,"c":3}"#);
    check.sample(TextKey { name: "RED".into() }, r#"{"name":"RED"}"#);
    check.sample(Reordered { late: 1, noise: 2, early: 3 }, r#"{"late":1,"noise":2,"early":3}"#);
    check.sample(
        Wide { letter: 'Ω', text: "a😀".into(), texts: texts(["é", ""]).into() },
        r#"{"letter":"Ω","text":"a😀","texts":["é",""]}"#,
    );
    check.sample(
        Maps { numbers: [(-1, 0.5), (2, 3.0)].into(), points: [("p".into(), point(4, 5.0))].into() },
        r#"{"numbers":{"-1":0.5,"2":3.0},"points":{"p":{"x":4,"y":5.0}}}"#,
    );
    check.sample(
        Rare { packed: Packed(5 | 1 << 5 | 9 << 6), precise: LongDouble::from(1.5), switching: Switching::B("s".into()) },
        r#"{"packed":{"a":5,"on":true,"b":9},"precise":1.5,"switching":{"discriminator":2,"b":"s"}}"#,
    );
    check.sample(Empty {}, "{}");
    check.sample(KeyedUnion::B(point(1, 2.0)), r#"{"discriminator":2,"b":{"x":1,"y":2.0}}"#);
    check.sample(
        DeepKey {
            inner: Reordered { late: 1, noise: 2, early: 3 }, choice: Choice::Number(4.0),
            parts: vec![PartlyKey { noise: "n".into(), id: 5 }],
        },
        r#"{"inner":{"late":1,"noise":2,"early":3},"choice":{"discriminator":1,"number":4.0},"parts":[{"noise":"n","id":5}]}"#,
    );
}
