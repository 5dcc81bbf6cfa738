//! The codec against itself and against hand-made bytes. `tests/python/corba` checks it against real ORBs.

use trunkline_giop::*;

const BIG: Syntax = Syntax { version: Version::V1_2, order: ByteOrder::Big, chars: CharSet::Latin1 };

fn syntaxes() -> impl Iterator<Item = Syntax> {
    let with = |version, order| [CharSet::Latin1, CharSet::Utf8].map(|chars| Syntax { version, order, chars });
    let versions = [Version::V1_1, Version::V1_2].into_iter();
    versions.flat_map(move |version| [with(version, ByteOrder::Big), with(version, ByteOrder::Little)]).flatten()
}

fn encode(syntax: Syntax, value: &impl Encode) -> Result<Vec<u8>> {
    let mut writer = Writer::new(syntax);
    writer.write(value);
    let (bytes, outcome) = writer.finish();
    outcome.map(|()| bytes)
}

fn words(words: &[i32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// A struct that holds a sequence of itself, and one of most other kinds.
fn zoo() -> Any {
    let mut b = TypeCodeBuilder::default();
    let of = TypeNumber::of;
    let (tree, choice) = (b.declare(Kind::Struct, "IDL:Tree:1.0", "Tree"), b.declare(Kind::Union, "IDL:U:1.0", "U"));
    let colour = b.import(&TypeCode::enumeration("IDL:Colour:1.0", "Colour", &["red", "green"]));
    b.set_content(choice, colour);
    b.add_case(choice, Some(0), "wide", of(Kind::WString));
    b.add_case(choice, None, "real", of(Kind::LongDouble));
    let boxed = b.declare(Kind::ValueBox, "IDL:Box:1.0", "Box");
    b.set_content(boxed, of(Kind::Double));
    let members = [
        ("tag", of(Kind::Octet)),
        ("text", of(Kind::String)),
        ("choice", choice),
        ("price", b.fixed(5, 2)),
        ("pair", b.collection(Kind::Array, of(Kind::LongLong), 2)),
        ("boxed", boxed),
        ("extra", of(Kind::Any)),
        ("children", b.collection(Kind::Sequence, tree, 0)),
    ];
    members.into_iter().for_each(|(name, ty)| b.add_member(tree, name, ty));
    Any::from_json_as(&b.finish(tree), ZOO).unwrap()
}

const ZOO: &str = concat!(
    r#"{"tag":7,"text":"é\"","choice":{"discriminator":"red","wide":"ж𝄞"},"price":-12.50,"pair":[1,-2],"boxed":0.5,"#,
    r#""extra":{"a":[1,2],"b":null},"children":[{"tag":8,"text":"","choice":{"discriminator":"green","real":1.5},"#,
    r#""price":0.01,"pair":[0,0],"boxed":null,"extra":"x","children":[]}]}"#
);

#[test]
fn an_any_crosses_every_syntax_at_every_alignment() {
    let any = zoo();
    assert_eq!(any.to_json(), ZOO);
    for (syntax, padding) in syntaxes().flat_map(|syntax| (0..8).map(move |padding| (syntax, vec![1u8; padding]))) {
        let bytes = encode(syntax, &(&padding, &any, 9u16)).unwrap();
        assert_eq!(Reader::new(&bytes, syntax).read(), Ok((padding, any.clone(), 9u16)), "{syntax:?}");
    }
}

#[test]
fn text_that_a_peer_cannot_take_is_a_fault() {
    assert_eq!(encode(BIG, &"é"), Ok(vec![0, 0, 0, 2, 0xe9, 0]));
    assert_eq!(encode(BIG, &Any::from("ж")).unwrap_err().kind, Fault::DataConversion);
    assert_eq!(encode(Syntax { version: Version::V1_0, ..BIG }, &zoo()).unwrap_err().kind, Fault::Marshal);
}

#[test]
fn a_view_finds_parts() {
    let any = zoo();
    let (root, text) = (any.view(), |text: &'static str| Some(Scalar::Text(text.into())));
    let child = root.member("children").unwrap().element(0).unwrap();
    assert_eq!(child.member("extra").unwrap().scalar(), text("x"));
    assert_eq!(root.position(4).unwrap().element(1).unwrap().scalar(), Some(Scalar::Signed(-2)));
    assert_eq!(root.member("boxed").unwrap().scalar(), Some(Scalar::Double(0.5)));
    assert_eq!(root.member("choice").unwrap().case(&text("red").unwrap()).unwrap().scalar(), text("ж𝄞"));
    assert_eq!(child.member("choice").unwrap().holds_default(), Some(true));
    assert!(child.member("choice").unwrap().member("wide").is_none());
    assert!(ZOO.contains(&child.to_any().to_json()));
    assert_eq!(from_stored::<Any>(&to_stored(&child.to_any())).unwrap().to_json(), child.to_any().to_json());
}

#[test]
fn json_that_does_not_fit_names_the_member() {
    let error = Any::from_json_as(zoo().type_code(), &ZOO.replace("\"tag\":8", "\"tag\":256")).unwrap_err();
    assert!(error.reason.starts_with("member `children`: member `tag`: "), "{error}");
}

/// `valuetype Link { long number; Link next; }`
fn link() -> TypeCode {
    let mut b = TypeCodeBuilder::default();
    let link = b.declare(Kind::Value, "L:1", "Link");
    b.add_case(link, Some(1), "number", TypeNumber::of(Kind::Long));
    b.add_case(link, Some(1), "next", link);
    b.finish(link)
}

#[test]
fn value_types_may_be_cyclic_chunked_truncated_and_shared_between_anys() {
    let (id, derived) = (i32::from_be_bytes(*b"L:1\0"), i32::from_be_bytes(*b"D:1\0"));
    let cases: [(&[i32], &str); 3] = [
        (&[0x7fffff02, 4, id, 1, -1, -20], r#"{"number":1,"next":null}"#),
        // One end tag ends both, and the inner id is an indirection.
        (
            &[0x7fffff0a, 4, id, 4, 1, 0x7fffff0a, -1, -24, 8, 2, 0, -1],
            r#"{"number":1,"next":{"number":2,"next":null}}"#,
        ),
        // The derived type adds a number and an instance.
        (&[0x7fffff0e, 2, 4, derived, 4, id, 12, 1, 0, 99, 0x7fffff08, 4, 5, -2, -1], r#"{"number":1,"next":null}"#),
    ];
    for (value, json) in cases {
        let bytes = words(&[value, &[-1, -4 * (value.len() as i32 + 1)]].concat());
        let mut reader = Reader::new(&bytes, BIG);
        for _ in 0..2 {
            let any = Any::read_as(link(), &mut reader).unwrap();
            let again: Any = Reader::new(&encode(BIG, &any).unwrap(), BIG).read().unwrap();
            assert_eq!((any.to_json(), again), (json.into(), any));
        }
        assert_eq!(reader.remaining(), 0);
    }
}

#[test]
fn runaway_types_and_values_are_refused() {
    let nest = |inner: Vec<i32>, kind, length| [&[kind, 4 * (inner.len() as i32 + 2), 0], &*inner, &[length]].concat();
    let cases = [
        ((0..200).fold(vec![3], |inner, _| nest(inner, 19, 0)), "nested more than 128"),
        (nest(nest(vec![0], 20, -1), 20, -1), "values for each of its bytes"),
        (vec![21, 28, 0, 1, 0, 1, 0, -1, -32], "contains itself without end"),
        (vec![19, 16, 0, -1, -12, 0], "leads to no TypeCode"),
        (vec![11; 5000], "nested more than 1024"),
        (vec![19, 12, 0, 3, 0, i32::MAX], "ends in the middle"),
        (vec![-1, -4], "does not lead backwards"),
    ];
    for (case, reason) in cases {
        let error = Reader::new(&words(&case), BIG).read::<Any>().unwrap_err();
        assert!(error.kind == Fault::Marshal && error.reason.contains(reason), "{error}, not {reason}");
    }
}

#[test]
fn the_deepest_values_fit_on_half_a_thread_s_stack() {
    std::thread::Builder::new().stack_size(1 << 20).spawn(read_the_deepest_values).unwrap().join().unwrap();
}

fn read_the_deepest_values() {
    let bytes = words(&[[0x7fffff00, 1].repeat(limits::VALUE_NESTING_MAX - 1), vec![0]].concat());
    let any = Any::read_as(link(), &mut Reader::new(&bytes, BIG)).unwrap();
    assert!(any.to_json().contains("\"next\":null"));
    let bytes = words(&[vec![11; limits::VALUE_NESTING_MAX - 1], vec![3, 5]].concat());
    assert_eq!(Reader::new(&bytes, BIG).read::<Any>().unwrap().to_json(), "5");
}

fn request(syntax: Syntax, id: u32, arguments: &impl Encode) -> Vec<u8> {
    let (call, mut out) = (Call { id, expects_reply: true, key: b"X".into(), operation: "push".into() }, Vec::new());
    syntax.request(&call, true, arguments, &mut out).unwrap();
    out
}

fn fragment(minor: u8, has_more: bool, kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [b"GIOP", &[1, minor, u8::from(has_more) * 2, kind], &(body.len() as u32).to_be_bytes(), &*body].concat()
}

fn arguments<T: Decode>(mut stream: &[u8]) -> Result<Vec<T>> {
    let (mut assembler, mut all) = (Assembler::new(1 << 16), Vec::new());
    while let Some(frame) = assembler.next(&mut stream)? {
        if let Message::Request { contexts, mut body, .. } = Message::read(&frame, CharSet::Latin1)? {
            body.set_chars(contexts.chars()?.unwrap_or(CharSet::Latin1));
            all.push(body.read()?);
        }
    }
    Ok(all)
}

#[test]
fn fragments_of_1_2_may_be_interleaved() {
    let [(a, a_rest), (b, b_rest)] = [1u32, 2].map(|id| {
        let whole = request(BIG, id, &zoo());
        (fragment(2, true, 0, &[&whole[12..96]]), fragment(2, false, 7, &[&id.to_be_bytes(), &whole[96..]]))
    });
    assert_eq!(arguments(&[a, b, b_rest, a_rest].concat()), Ok(vec![zoo(), zoo()]));
}

#[test]
fn alignment_starts_afresh_in_a_fragment_of_1_1() {
    let numbers = TypeCode::sequence(&TypeCode::DOUBLE, 0);
    let whole = request(Syntax { version: Version::V1_1, ..BIG }, 1, &Any::new(numbers.clone(), &vec![1.0, 2.0, 3.0]));
    let (head, tail) = whole[12..].split_at(whole.len() - 12 - 16);
    let stream = [fragment(1, true, 0, &[head]), fragment(1, false, 7, &[&[0xee; 4], tail])].concat();
    assert_eq!(arguments(&stream), Ok(vec![Any::new(numbers, &vec![1.0, 2.0, 3.0])]));
}

#[test]
fn damaged_messages_never_panic() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(12), 0);
    let linked = Any::from_json_as(&link(), r#"{"number":1,"next":{"number":2,"next":null}}"#).unwrap();
    for (syntax, any) in syntaxes().flat_map(|syntax| [(syntax, zoo()), (syntax, linked.clone())]) {
        let whole = request(syntax, 1, &any);
        for _ in 0..1500 {
            let mut damaged = whole.clone();
            for _ in 0..random.usize(1..4) {
                let other = random.u8(..);
                damaged[random.usize(..whole.len())] = random.choice([0, 1, 0xff, other % 40, other]).unwrap();
            }
            for any in arguments::<Any>(&damaged).unwrap_or_default() {
                assert_eq!(from_stored::<Any>(&to_stored(&any)).unwrap().to_json(), any.to_json());
                any.view().position(7).and_then(|part| part.element(0)).map(|part| part.to_any());
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000);
}

#[test]
fn references_are_read_from_both_notations() {
    let ior: Ior = "corbaloc:iiop:1.2@[::1]:99,:host/a%20b".parse().unwrap();
    let places: Vec<_> = ior.addresses().into_iter().map(|it| (it.version, it.host, it.port, it.key)).collect();
    let key = b"a b".to_vec();
    assert_eq!(places, [(Version::V1_2, "::1".into(), 99, key.clone()), (Version::V1_0, "host".into(), 2809, key)]);
    assert_eq!(ior.to_string().parse(), Ok(ior));
    assert!(["IOR:0", "corbaloc:rir:/x", "corbaloc::h/%zz", "x"].iter().all(|text| text.parse::<Ior>().is_err()));
}
