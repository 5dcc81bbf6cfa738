//! A type of every kind. `oracle/kinds.idl` has those that Cyclone DDS compiles.

use std::collections::BTreeMap;

use trunkline_types::{DdsType, LongDouble};

/// Derives all that a test type needs.
macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, trunkline_types::DdsType)]
        #[dds(crate = "trunkline_types")]
        $item
    )*};
}

types! {
    pub struct Numbers {
        pub flag: bool, pub wide: i64, pub octet: u8, pub short: i16, pub letter: char, pub double: f64,
        pub tiny: i8, pub long: i32, #[dds(ty = "uint8")] pub small: u8, pub ushort: u16, pub single: f32,
        pub ulong: u32, pub huge: u64,
    }

    pub enum Color { #[dds(name = "RED")] Red, #[dds(name = "GREEN")] Green, #[dds(name = "BLUE")] Blue }
    #[dds(bit_bound = 8)] pub enum Tiny { T0, T1 }
    #[dds(bit_bound = 16)] pub enum Short { S0, #[dds(default_literal)] S1 = 300 }
    #[dds(bitmask, bit_bound = 8, flags(A = 0, B = 3))] pub struct Mask8(pub u8);
    #[dds(bitmask, bit_bound = 40, flags(LOW = 0, HIGH = 39))] pub struct Mask40(pub u64);
    pub struct Holders {
        pub tiny: Tiny, pub short: Short, pub color: Color, pub narrow: Mask8, pub broad: Mask40,
        pub colors: Vec<Color>, pub masks: [Mask8; 2],
    }

    pub struct Point { pub x: i16, pub y: f64 }
    pub struct Collections {
        pub text: String,
        #[dds(ty = "string<8>")] pub bounded: String,
        pub octets: Vec<u8>, pub none: Vec<f64>, pub doubles: Vec<f64>,
        #[dds(ty = "sequence<string<4>, 3>")] pub texts: Vec<String>,
        pub nested: Vec<Vec<i16>>, pub points: Vec<Point>, pub grid: [[i16; 3]; 2], pub names: [[String; 2]; 2],
        pub corners: [Point; 2], pub rows: Vec<[i32; 2]>, pub flags: Vec<bool>,
    }

    #[dds(appendable)] pub struct Growing { pub a: u8, pub b: String }
    #[dds(appendable)] pub struct Outer { pub first: Growing, pub all: Vec<Growing>, pub last: i64 }

    #[dds(mutable)]
    pub struct Changing {
        #[dds(key, id = 10)] pub id: i32,
        pub octet: u8, pub short: i16, pub double: f64, pub text: String, pub octets: Vec<u8>, pub shorts: Vec<i16>,
        pub longs: Vec<i32>, pub doubles: Vec<f64>, pub texts: Vec<String>, pub array: [i32; 2],
        pub names: [String; 2], pub point: Point, pub growing: Growing, pub color: Color,
        #[dds(must_understand)] pub needed: bool,
        #[dds(hashid)] pub hashed: i16,
        #[dds(id = 100)] pub absent: Option<i32>,
        pub present: Option<String>,
    }

    pub struct Optionals { pub a: Option<i32>, pub b: Option<f64>, pub c: Option<String>, pub d: Option<Point>, pub e: i64 }

    #[dds(discriminator = "i32")]
    pub enum Choice {
        #[dds(case = 1, name = "number")] Number(f64),
        #[dds(case = 2, case = -3, name = "text")] Text(i32, String),
        #[dds(default_case, name = "other")] Other(i32, u8),
    }
    #[dds(discriminator = "Color", appendable)]
    pub enum Paint {
        #[dds(case = 0, name = "point")] Point(Point),
        #[dds(case = 1, name = "list")] List(Vec<i16>),
        #[dds(no_case)] Nothing(Color),
    }
    #[dds(discriminator = "bool")]
    pub enum Maybe { #[dds(case = true, name = "value")] Value(i16), #[dds(no_case)] Nothing(bool) }
    #[dds(discriminator = "char")]
    pub enum Lettered { #[dds(case = 'a', name = "a")] A(i32), #[dds(case = 'b', name = "b")] B(i64) }
    pub struct Unions { pub choices: Vec<Choice>, pub paints: Vec<Paint>, pub maybes: [Maybe; 2], pub lettered: Lettered }

    #[dds(appendable)] pub struct Base { #[dds(key)] pub id: i32, pub name: String }
    #[dds(appendable)] pub struct Derived { #[dds(base)] pub base: Base, pub extra: f64 }
    #[dds(mutable)] pub struct MutableBase { #[dds(id = 5)] pub a: i32 }
    #[dds(mutable)] pub struct MutableDerived { #[dds(base)] pub base: MutableBase, pub b: i16, pub c: i16 }

    pub struct Tree { pub value: i32, pub children: Vec<Tree> }
    pub struct Chain { pub value: u8, pub next: Option<Box<Chain>> }

    pub struct PartlyKey { pub noise: String, #[dds(key)] pub id: i16 }
    pub struct Keys {
        pub before: Vec<String>,
        #[dds(key)] pub partly: PartlyKey, #[dds(key)] pub whole: Point, #[dds(key)] pub color: Color,
        #[dds(key)] pub octets: [u8; 3], pub between: f64, #[dds(key)] pub name: String, pub after: i32,
    }
    pub struct ShortKey { #[dds(key)] pub a: u8, pub noise: i32, #[dds(key)] pub b: i64 }
    pub struct EdgeKey { #[dds(key)] pub a: i32, #[dds(key)] pub b: i64, #[dds(key)] pub c: i32 }
    pub struct TextKey { #[dds(key, ty = "string<11>")] pub name: String }
    #[dds(mutable)]
    pub struct Reordered { #[dds(key, id = 3)] pub late: i16, #[dds(id = 2)] pub noise: u8, #[dds(key, id = 1)] pub early: i32 }

    pub struct Wide {
        #[dds(ty = "wchar")] pub letter: char,
        #[dds(ty = "wstring")] pub text: String,
        #[dds(ty = "sequence<wstring<3>>")] pub texts: Vec<String>,
    }
    pub struct Maps { pub numbers: BTreeMap<i16, f64>, #[dds(ty = "map<string<4>, _, 2>")] pub points: BTreeMap<String, Point> }
    #[dds(bitset, fields(a = 3, _ = 2, on = 1, b = 4))] pub struct Packed(pub u16);
    #[dds(discriminator = "i16", mutable)]
    pub enum Switching { #[dds(case = 1, name = "a")] A(i32), #[dds(case = 2, name = "b")] B(String) }
    pub struct Rare { pub packed: Packed, pub precise: LongDouble, pub switching: Switching }
    pub struct Empty {}

    #[dds(discriminator = "u8", key, appendable)]
    pub enum KeyedUnion { #[dds(case = 1, name = "a")] A(String), #[dds(case = 2, name = "b")] B(Point) }
    pub struct DeepKey {
        #[dds(key, id = 7)] pub inner: Reordered, #[dds(key, id = 2)] pub choice: Choice,
        #[dds(key)] pub parts: Vec<PartlyKey>,
    }
}

/// The default value, for tests that set only a few fields.
pub fn blank<T: DdsType>() -> T {
    T::default_value(0).unwrap()
}
