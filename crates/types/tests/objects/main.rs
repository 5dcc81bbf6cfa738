//! Type discovery and assignability through the public API.

mod assignability;
mod bounds;
mod cyclone;
mod lookup;
mod zoo;

use trunkline_types::DynamicType;
use trunkline_types::objects::{Resolution, TypeInformation, TypeLibrary};

const ASKER: [u8; 16] = [1; 16];
const OWNER: [u8; 16] = [0xab; 16];

/// Asks `owner` until nothing is missing.
fn fetch(
    asker: &mut TypeLibrary,
    owner: &mut TypeLibrary,
    information: &TypeInformation,
) -> Result<DynamicType, String> {
    let information = TypeInformation::parse(&information.to_bytes()).unwrap();
    loop {
        match asker.resolve(&information) {
            Resolution::Known(ty) => return Ok(ty),
            Resolution::Unusable(cause) => return Err(cause),
            Resolution::Missing(wanted) => {
                let reply = owner.answer(OWNER, &asker.request(ASKER, 1, OWNER, &wanted)).unwrap();
                assert!(asker.accept_reply(&reply), "nothing learned of {wanted:?}");
            }
        }
    }
}

/// The type as a peer sees it.
fn transfer(ty: &DynamicType) -> Result<DynamicType, String> {
    let mut owner = TypeLibrary::default();
    let information = owner.add_local(ty).ok_or("not announced")?;
    fetch(&mut TypeLibrary::default(), &mut owner, &information)
}

fn unhex(text: &str) -> Vec<u8> {
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
}

fn delimited(parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u32).to_le_bytes()[..], &body].concat()
}

/// A reply to `getTypes`. Each member is a sequence with its DHEADER, which serves as the member's length too.
fn reply(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut out = Vec::new();
    for (name, sequence) in members {
        out.resize(out.len().next_multiple_of(4), 0);
        let id = u32::from_le_bytes(md5::compute(name).0[..4].try_into().unwrap()) & 0x0fff_ffff;
        out.extend((0x5000_0000 | id).to_le_bytes());
        out.extend(*sequence);
    }
    let result = delimited(&[&[0; 4], &delimited(&[&out])]);
    [&[0, 7, 0, 0][..], &[9; 24], &[0; 4], &delimited(&[&unhex("d3528201"), &result])].concat()
}

fn known(resolution: Resolution) -> DynamicType {
    match resolution {
        Resolution::Known(ty) => ty,
        other => panic!("{other:?}"),
    }
}
