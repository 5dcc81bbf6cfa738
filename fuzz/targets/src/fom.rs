//! HLA object models: read, merged, written back, made into DDS types, and given values.

use trunkline_fom::{Model, Module};
use trunkline_fomtypes::{Sample, Schema, Subject};
use trunkline_idl::Loader;
use trunkline_types::Codec;

use crate::{Target, input, words};

pub const TARGET: Target = Target { name: "fom", run, seeds, words: &["fom/src"], memory_mb_max: 600 };

fn carry(model: &Model, schema: &Schema, value: &[u8]) {
    for topic in schema.topics.iter().filter(|topic| !topic.path.contains("HLAmanager")).take(40) {
        let parts = match topic.subject {
            Subject::Attribute(id) => id.0..id.0 + 1,
            Subject::Interaction(_) => 0..model.parameters().len() as u32,
        };
        let sample = Sample { values: parts.map(|id| (id, value.into())).collect(), ..Sample::default() };
        let mut payload = Vec::new();
        if let (Ok(codec), Ok(())) = (Codec::new(schema.ty(topic)), topic.encode(&sample, &mut payload, |_, _| {})) {
            codec.validate(&payload).expect("a sample of ours is valid");
            let _ = topic.decode(&codec, &payload);
        }
    }
}

/// A value for every attribute and parameter, and then the modules.
fn run(input: &[u8]) -> bool {
    let (value, rest) = input::pair(input);
    let modules: Result<Vec<_>, _> = input::pieces(rest).take(4).map(|xml| Module::parse("fuzz.xml", xml)).collect();
    let Ok(model) = modules.and_then(|modules| Model::new(&modules)) else { return false };
    let schema = Schema::new(&model);
    // Each check costs as much as all the rest, so an input gets one.
    match value.len() % 8 {
        1 => drop(Module::parse("written.xml", model.to_xml().as_bytes()).expect("a written model is readable")),
        2 => {
            drop(Loader::new().without_includes().parse("written.idl", &schema.to_idl()).expect("its IDL is readable"))
        }
        _ => carry(&model, &schema, value),
    }
    true
}

fn seeds() -> Vec<Vec<u8>> {
    let models =
        ["crates/fom/tests", "crates/rti/tests", "tests/hla"].map(|folder| words::texts(folder, "xml")).concat();
    let values: [&[u8]; 4] = [&[0], &[0; 2], &[0, 0, 0, 1], &[0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]];
    let mut seeds: Vec<_> =
        models.iter().flat_map(|xml| values.map(|value| input::join([value, xml.as_bytes()]))).collect();
    seeds.extend(models.windows(2).map(|pair| input::join(["", &pair[0], &pair[1]])));
    seeds
}
