//! IDL with its preprocessor and generators, and ROS interfaces.

use trunkline_idl::{Loader, ros, to_idl};
use trunkline_types::{Codec, DynamicType};

use crate::input::{self, step};
use crate::{Target, samples, type_objects, words};

pub const TARGET: Target = Target {
    name: "idl",
    run: |input| input::one_of(&[idl, interface], input),
    seeds,
    words: &["idl/src/parse", "idl/src/preprocess", "idl/src/ros", "idl/src/lexer.rs"],
    memory_mb_max: 600,
};

const PREPROCESSED: &str = "#define N 2\n#define F(a, b) a##b\n#if defined(N) && (N << 1) > 1\nconst long F(x, y) = N * ~1 % 3;\n\
    #else\n#error no\n#endif\nconst string s = \"a\\x41\" \"b\";\nstruct S { long a[N]; fixed<4,2> f; };\n#pragma keylist S a\n";
const INTERFACE: &str = "# A comment\nint32 X=-1\nstring<=5 name \"a\"\nfloat64[2] xy [1.0, 2]\nbool[<=3] flags\nb/Inner[] all\n\
    ================\nMSG: b/Inner\nuint8 x 7\nwstring w\n";
const INTERFACE_IN_IDL: &str =
    "====\nIDL: a/msg/M\nmodule a { module msg { struct M { @default(value=1) long x; }; }; };";

fn use_type(ty: DynamicType) {
    let printed = to_idl(&ty);
    if let Err(error) = Loader::new().without_includes().parse("printed.idl", &printed) {
        panic!("printed IDL is not readable: {error}\n{printed}");
    }
    if let Ok(codec) = Codec::new(ty) {
        type_objects::transfer(codec.ty());
        // An appendable type's defaults.
        samples::exercise(&codec, &[0, 9, 0, 0, 0, 0, 0, 0]);
    }
}

fn idl(input: &[u8]) -> bool {
    let Ok(file) = Loader::new().without_includes().parse("fuzz.idl", &String::from_utf8_lossy(input)) else {
        return false;
    };
    file.to_rust();
    file.to_c();
    file.outermost_type_names().iter().rev().take(2).filter_map(|name| file.find(name)).for_each(use_type);
    true
}

fn interface(input: &[u8]) -> bool {
    ros::from_bag("a/msg/M", &String::from_utf8_lossy(input)).map(use_type).is_ok()
}

fn seeds() -> Vec<Vec<u8>> {
    let files = ["crates", "idl", "tests/python"].into_iter().flat_map(|folder| words::texts(folder, "idl"));
    let mut seeds = vec![step(0, PREPROCESSED), step(1, INTERFACE), step(1, INTERFACE_IN_IDL)];
    seeds.extend(files.map(|text| step(0, text)));
    // Small ones run many times faster.
    seeds.extend(samples::CODECS.iter().map(|codec| step(0, to_idl(codec.ty()))));
    seeds
}
