//! GIOP with its TypeCodes and anys, and behind it the ORB with names, channels and filters.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use trunkline_corba::orb::{Door, Orb, Visitor};
use trunkline_corba::{Catalog, Channels, Host, Settings};
use trunkline_giop::*;

use crate::Target;
use crate::exchange::{BUFFER_BYTES, block_on, exchange};
use crate::input::{self, join, step};
use crate::node::{Node, OPEN_ACCESS};

pub const TARGET: Target = Target {
    name: "corba",
    run: |input| input::one_of(&[|it| block_on(calls(it)), any, json], input),
    seeds,
    words: &["corba/src", "filter/src/etcl", "giop/src/any"],
    memory_mb_max: 256,
};

/// In a step's first byte: it is a whole message. Otherwise that byte chooses an object, and the step is the name of an
/// operation, a zero and the arguments.
const RAW: u8 = 0x80;
const WELL_KNOWN_KEYS: [&str; 3] = ["NameService", "NotificationService", "c"];
const SYNTAX: Syntax = Syntax { version: Version::V1_2, order: ByteOrder::Little, chars: CharSet::Utf8 };

struct Verbatim<'a>(&'a [u8]);

impl Encode for Verbatim<'_> {
    fn encode(&self, writer: &mut Writer) {
        self.0.iter().for_each(|byte| byte.encode(writer));
    }
}

fn request(syntax: Syntax, key: &[u8], operation: &str, arguments: &[u8]) -> Vec<u8> {
    let (call, mut out) =
        (Call { id: 1, expects_reply: true, key: key.into(), operation: operation.into() }, Vec::new());
    let _ = syntax.request(&call, true, &Verbatim(arguments), &mut out);
    out
}

async fn calls(input: &[u8]) -> bool {
    let mut node = Node::new(SystemTime::UNIX_EPOCH.elapsed().expect("it is past 1970").as_millis() as u64);
    let (address, access) = (SocketAddr::from((Ipv4Addr::LOCALHOST, PORT)), OPEN_ACCESS.clone());
    // The references in an input name any host, so the ORB may call none.
    let settings = Settings { call_back: Some(Vec::new()), ..Settings::default() };
    let orb = Orb::new(settings, &[Door { address, host: None, is_secure: false }], access.clone(), BUFFER_BYTES);
    let channels = Channels::start(orb.clone(), node.broker.clone(), access.clone(), Catalog::default());
    let host = Arc::new(Host::new(orb.clone(), &node.broker, access, channels));
    let ((mut near, far), deadline) = (tokio::io::duplex(BUFFER_BYTES), Instant::now() + Duration::from_secs(3600));
    tokio::spawn(host.clone().run());
    let visitor = Visitor { address, certificate: None, deadline, message_bytes_max: BUFFER_BYTES };
    tokio::spawn(async move { host.serve(far, visitor).await });

    let (mut keys, mut assembler) = (WELL_KNOWN_KEYS.map(Vec::from).to_vec(), Assembler::new(usize::MAX));
    for (control, bytes) in input::steps(input) {
        let (operation, arguments) = bytes.split_at(memchr::memchr(0, bytes).unwrap_or(bytes.len()));
        let (key, arguments) = (&keys[usize::from(control) % keys.len()], arguments.get(1..).unwrap_or_default());
        let message = match control & RAW {
            0 => request(SYNTAX, key, &String::from_utf8_lossy(operation), arguments),
            _ => bytes.to_vec(),
        };
        let answer = exchange(&mut near, &message, || node.log.commit()).await;
        let mut rest = &answer[..];
        while let Some(frame) = assembler.next(&mut rest).expect("a GIOP frame") {
            let message = Message::read(&frame, CharSet::Utf8).expect("a readable GIOP message");
            if let Message::Reply { status: ReplyStatus::NoException, mut body, .. } = message {
                keys.extend(body.read::<Ior>().ok().and_then(|reference| orb.own_key(&reference)));
            }
        }
    }
    node.witness(crate::sessions::convert::to_every_protocol) > 0 || keys.len() > WELL_KNOWN_KEYS.len()
}

fn use_any(any: &Any) {
    let (json, stored) = (any.to_json(), to_stored(any));
    assert_eq!(from_stored::<Any>(&stored).expect("a stored any is readable").to_json(), json);
    assert!(any.type_code().is_equivalent(any.type_code()));
    let _ = (Any::from_json_as(any.type_code(), &json), Any::zero(any.type_code().clone()));
    let view = any.view();
    let parts = [view.position(1), view.element(1), view.discriminator(), view.default_case()];
    parts.iter().flatten().for_each(|part| drop((part.scalar(), part.to_any())));
}

fn any(input: &[u8]) -> bool {
    let Some((&form, bytes)) = input.split_first() else { return false };
    let syntax = Syntax {
        version: [Version::V1_2, Version::V1_1, Version::V1_0][usize::from(form >> 2) % 3],
        order: if form & 1 == 0 { ByteOrder::Little } else { ByteOrder::Big },
        chars: if form & 2 == 0 { CharSet::Utf8 } else { CharSet::Latin1 },
    };
    let _ = Reader::new(bytes, syntax).read::<Ior>().map(|reference| reference.addresses());
    Reader::new(bytes, syntax).read().map(|any| use_any(&any)).is_ok()
}

fn json(input: &[u8]) -> bool {
    str::from_utf8(input).is_ok_and(|text| Any::from_json(text).map(|any| use_any(&any)).is_ok())
}

fn encoded(value: &impl Encode) -> Vec<u8> {
    let mut writer = Writer::new(SYNTAX);
    writer.write(value);
    writer.into_bytes()
}

/// The zero of each kind of type, alone and in a recursive structure.
fn anys() -> Vec<Any> {
    use Kind::*;
    let simple = [Short, ULongLong, Double, LongDouble, Boolean, Char, WChar, Octet, Any, TypeCode, Principal];
    let named = [Union, Enum, Alias, Except, Value, ValueBox, Objref, AbstractInterface, Array, WString, Fixed];
    let zero = |kind| {
        let (mut builder, long) = (TypeCodeBuilder::default(), TypeNumber::of(Long));
        let root = builder.declare(Struct, "IDL:S:1.0", "S");
        let member = match kind {
            Array | WString => builder.collection(kind, long, 2),
            Fixed => builder.fixed(4, 2),
            _ if named.contains(&kind) => builder.declare(kind, "IDL:M:1.0", "M"),
            _ => TypeNumber::of(kind),
        };
        if matches!(kind, Union | Alias | ValueBox) {
            builder.set_content(member, long);
        }
        match kind {
            Union => [Some(1), None].into_iter().for_each(|label| builder.add_case(member, label, "c", long)),
            Enum | Except | Value => builder.add_member(member, "x", long),
            _ => {}
        }
        let list = builder.collection(Sequence, root, 0);
        builder.add_member(root, "u", member);
        builder.add_member(root, "list", list);
        trunkline_giop::Any::zero(builder.finish(root)).ok()
    };
    simple.into_iter().chain(named).filter_map(zero).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    const JSON: &str = r#"{"a":[1,2.5,"é",null,true],"list":[1,2],"s":"b"}"#;
    const CONSTRAINT: &str = "$.a[0] + 1 > 1 and 1 in $.list and 'b' ~ $.s or exist $.u._d or $k == $.u.(1)";
    fn call(object: u8, operation: &str, arguments: &impl Encode) -> Vec<u8> {
        step(object, [operation.as_bytes(), &[0], &encoded(arguments)].concat())
    }
    let (event, name) = (Any::from_json(JSON).expect("it is JSON"), vec![("a", "k")]);
    let property = |name: &'static str, value: Any| vec![(name, value)];
    let (qos, limits) = (property("Priority", Any::from(1_i16)), property("MaxQueueLength", Any::from(2_i32)));
    let structured = (("d", "t", "n"), (&qos, property("k", Any::from(1_i32)), &event));
    let conversations = [
        vec![
            call(0, "bind_new_context", &name),
            call(3, "rebind", &(&name, Ior::nil())),
            call(0, "resolve_str", &"a.k/a.k"),
            call(0, "to_url", &(":localhost", "a\\.b/c")),
            call(0, "list", &0_u32),
            call(4, "next_n", &2_u32),
            call(3, "unbind", &name),
            call(3, "destroy", &()),
        ],
        vec![
            call(2, "for_consumers", &()),
            call(2, "for_suppliers", &()),
            call(3, "obtain_pull_supplier", &()),
            call(4, "obtain_push_consumer", &()),
            call(5, "connect_pull_consumer", &Ior::nil()),
            call(6, "connect_push_supplier", &Ior::nil()),
            call(6, "push", &event),
            call(5, "try_pull", &()),
        ],
        vec![
            call(1, "create_channel", &(&qos, &limits)),
            call(3, "new_for_consumers", &0_u32),
            call(3, "new_for_suppliers", &0_u32),
            call(4, "obtain_notification_pull_supplier", &2_u32),
            call(5, "obtain_notification_push_consumer", &1_u32),
            call(6, "set_qos", &qos),
            call(6, "connect_sequence_pull_consumer", &Ior::nil()),
            call(7, "connect_structured_push_supplier", &Ior::nil()),
            call(7, "offer_change", &(&name, &name)),
            call(7, "push_structured_event", &structured),
            call(6, "try_pull_structured_events", &2_i32),
            call(3, "destroy", &()),
        ],
        vec![
            call(2, "_get_default_filter_factory", &()),
            call(3, "create_filter", &"EXTENDED_TCL"),
            call(4, "add_constraints", &vec![(vec![("*", "*")], CONSTRAINT)]),
            call(4, "match", &event),
            call(4, "match_structured", &structured),
            call(3, "create_mapping_filter", &("EXTENDED_TCL", &event)),
        ],
    ];
    let mut seeds: Vec<_> = conversations.into_iter().map(|steps| step(0, join(steps))).collect();
    for version in [Version::V1_0, Version::V1_1, Version::V1_2] {
        let syntax = Syntax { version, order: ByteOrder::Big, ..SYNTAX };
        let mut bytes = request(syntax, b"c", "for_consumers", &[]);
        syntax.locate_request(2, b"c", &mut bytes);
        syntax.cancel_request(1, &mut bytes);
        seeds.push(step(0, step(RAW, bytes)));
    }
    seeds.extend(anys().iter().chain([&event]).map(|any| step(1, step(0, encoded(any)))));
    seeds.push(step(2, JSON));
    seeds
}
