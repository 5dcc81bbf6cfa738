use trunkline_fom::{Model, Module};
use trunkline_fomtypes::{Extent, Misfit, Sample, Schema, Subject, TopicType};
use trunkline_types::{Codec, Encoding};

fn model(names: [&str; 3]) -> Model {
    let read = |name| Module::read(format!("../fom/tests/models/{name}.xml").as_ref()).unwrap();
    Model::new(&names.map(read)).unwrap()
}

fn harbour() -> (Model, Schema) {
    let model = model(["harbour", "pilots", "types"]);
    let schema = Schema::new(&model);
    (model, schema)
}

fn topic<'a>(schema: &'a Schema, path: &str) -> (&'a TopicType, Codec) {
    let topic = schema.topics.iter().find(|topic| topic.path == path).unwrap();
    (topic, Codec::new(schema.ty(topic)).unwrap())
}

fn json((topic, codec): &(&TopicType, Codec), sample: &Sample<'_>) -> Result<String, Misfit> {
    let (mut payload, mut json) = (Vec::new(), Vec::new());
    topic.encode(sample, &mut payload, |_, _| {})?;
    codec.to_json(&payload, &mut json).unwrap();
    Ok(String::from_utf8(json).unwrap())
}

fn update(topic: &TopicType, bytes: Vec<u8>) -> Sample<'static> {
    let Subject::Attribute(id) = topic.subject else { panic!("no attribute") };
    Sample { instance: "x".into(), values: vec![(id.0, bytes.into())], ..Sample::default() }
}

fn hex(text: &str) -> Vec<u8> {
    let digits = text.replace(' ', "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

/// The bytes are worked out from the standard's rules.
#[rustfmt::skip]
const VALUES: [(&str, &str, &str); 16] = [
    ("Vessel/Speed", "40200000", "2.5"),
    ("Vessel/Name", "00000003 00e9 d83d dea2", "\"é🚢\""),
    ("Vessel/Position", "000000000000f83f 00000000000004c0", r#"{"Latitude":1.5,"Longitude":-2.5}"#),
    ("Vessel/Tanker/Load", "02 00000000000000 3ff8000000000000", r#"{"discriminator":"Gas","Litres":1.5}"#),
    ("Vessel/Tanker/Load", "09 00000000000000 ffff", r#"{"discriminator":"Boxes","Count":65535}"#),
    ("Vessel/Tanker/Load", "04 00000000000000 00000001", r#"{"discriminator":"Fish","IsFrozen":true}"#),
    ("Vessel/Tanker/Load", "00 00000000000000", r#"{"discriminator":"Empty"}"#),
    ("Vessel/Tanker/Papers", "4100 0000 4e4f00 00 0000000000000005 ffff",
        r#"{"Sign":"A","Country":"NO","Tonnes":5,"class_":-1}"#),
    ("Vessel/Tanker/Manifest", "01 000000 00000003 0007 01",
        r#"{"discriminator":"Oil","Depths":[{"Depth":7,"IsSure":true}]}"#),
    ("Vessel/Tanker/Stores", "07 000000 00000002 0102", r#"{"discriminator":"Grain","Sacks":258}"#),
    ("Chart/Grid", "0001 0002 0003 0004", "[[[1,2],[3,4]]]"),
    ("Chart/Track", "00000001 00000000 000000000000f83f 00000000000004c0", r#"[{"Latitude":1.5,"Longitude":-2.5}]"#),
    ("Chart/Holds", "00000002 07 01", r#"["Grain","Oil"]"#),
    ("Chart/Soundings", "0001 00 00 0002 01", r#"[{"Depth":1,"IsSure":false},{"Depth":2,"IsSure":true}]"#),
    ("Chart/Secret", "0102", "[1,2]"),
    ("Chart/Convoy", "00000000", "[0,0,0,0]"),
];

#[test]
fn values_convert_both_ways() {
    let (_, schema) = harbour();
    for (path, bytes, expected) in VALUES {
        let both = topic(&schema, &format!("objects/{path}"));
        let sample = update(both.0, hex(bytes));
        let (seen, start) = (json(&both, &sample).unwrap(), format!(r#"{{"instance":"x","value":{expected}"#));
        assert!(seen.starts_with(&format!("{start},\"hla_class\":null")), "{path}: {seen}");
        for encoding in [Encoding::Xcdr1, Encoding::Xcdr2] {
            let mut payload = Vec::new();
            both.1.from_json(&format!("{start}}}"), encoding, &mut payload).unwrap();
            assert_eq!(both.0.decode(&both.1, &payload).unwrap(), sample, "{path}");
        }
    }
}

#[test]
fn a_value_that_does_not_fit_is_refused() {
    let (_, schema) = harbour();
    for (path, bytes, cause) in [
        ("Vessel/Speed", "3ff0000000000000", "it has 8 bytes, of which its type uses 4"),
        ("Vessel/Name", "7fffffff 0041", "too few"),
        ("Chart/Holds", "00000001 03", "3 is no value of Cargo"),
        ("Vessel/Tanker/Papers", "4141", "a string has no end"),
    ] {
        let both = topic(&schema, &format!("objects/{path}"));
        let Misfit(said) = json(&both, &update(both.0, hex(bytes))).unwrap_err();
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn damaged_values_give_valid_samples_or_none() {
    let (_, schema) = harbour();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for (path, bytes, _) in VALUES {
        let both = topic(&schema, &format!("objects/{path}"));
        for _ in 0..500 {
            let mut bytes = hex(bytes);
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..) >> random.u8(..8);
            bytes.resize(bytes.len() + 2 - random.usize(..=4), 1);
            accepted += usize::from(json(&both, &update(both.0, bytes)).is_ok());
        }
    }
    assert!((500..7000).contains(&accepted), "{accepted}");
}

#[test]
fn an_interaction_has_its_parameters_and_facts() {
    let (model, schema) = harbour();
    let (class, both) =
        (model.interaction_class("Signal.Distress").unwrap(), topic(&schema, "interactions/Signal/Distress"));
    let value = |name, bytes| (model.parameter(class, name).unwrap().0, hex(bytes).into());
    let mut sample = Sample {
        values: vec![value("Text", "00000002 6869"), value("Aboard", "0003"), value("Where", "00")],
        federate: Some("f".into()),
        time: Some(1.5),
        tag: Some(vec![9].into()),
        region: vec![Extent { dimension: model.dimension("Berth").unwrap(), lower: 3, upper: 8 }],
        ..Sample::default()
    };
    let expected = concat!(
        r#"{"Text":"hi","Aboard":3,"Where":null,"hla_class":null,"hla_federate":"f","hla_target":null,"hla_time":1.5,"#,
        r#""hla_tag":[9],"hla_region":{"Berth":{"lower":3,"upper":8}}}"#
    );
    assert_eq!(json(&both, &sample).unwrap(), expected);
    let (mut payload, mut misfits) = (Vec::new(), Vec::new());
    both.0.encode(&sample, &mut payload, |id, _| misfits.push(id)).unwrap();
    assert_eq!(misfits, [sample.values.pop().unwrap().0]);
    assert_eq!(both.0.decode(&both.1, &payload).unwrap(), sample);
}

#[test]
fn the_idl_reads_back_and_does_not_depend_on_the_order_of_modules() {
    let (_, schema) = harbour();
    let idl = schema.to_idl();
    assert_eq!(Schema::new(&model(["types", "pilots", "harbour"])).to_idl(), idl);
    let file = trunkline_idl::Loader::new().parse("harbour.idl", &idl).unwrap();
    for ty in schema.topics.iter().map(|topic| schema.ty(topic)) {
        assert_eq!(trunkline_idl::to_idl(&file.find(ty.name()).unwrap()), trunkline_idl::to_idl(&ty));
    }
}

#[test]
fn short_strings_stand_for_a_value_of_128_mb_at_most() {
    let array = |name, element, size, encoding| {
        format!(
            "<arrayData><name>{name}</name><dataType>{element}</dataType><cardinality>{size}</cardinality>\
            <encoding>{encoding}</encoding></arrayData>"
        )
    };
    let (page, book) = (
        array("Page", "HLAASCIIchar", "16777216", "HLAfixedArray"),
        array("Book", "Page", "Dynamic", "RPRlengthlessArray"),
    );
    let text = format!(
        "<objectModel xmlns='http://standards.ieee.org/IEEE1516-2010'><objects><objectClass><name>HLAobjectRoot</name>\
        <objectClass><name>Ship</name><attribute><name>Log</name><dataType>Book</dataType>\
        <transportation>HLAreliable</transportation><order>Receive</order></attribute></objectClass></objectClass>\
        </objects><dataTypes><arrayDataTypes>{page}{book}</arrayDataTypes></dataTypes></objectModel>"
    );
    let schema = Schema::new(&Model::new(&[Module::parse("log.xml", text.as_bytes()).unwrap()]).unwrap());
    let (topic, codec) = topic(&schema, "objects/Ship/Log");
    let size_of_pages = |count| {
        let (json, mut payload) = (format!(r#"{{"instance":"x","value":{:?}}}"#, vec!["a"; count]), Vec::new());
        codec.from_json(&json, Encoding::Xcdr2, &mut payload).unwrap();
        topic.decode(&codec, &payload).map(|sample| sample.values[0].1.len()).map_err(|Misfit(cause)| cause)
    };
    assert_eq!([8, 9].map(size_of_pages), [Ok(128 << 20), Err("it would take over 128 MB".into())]);
}
