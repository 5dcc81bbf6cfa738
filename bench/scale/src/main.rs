//! `member INDEX COUNT` is one of many participants that find each other, and `member.c` is the same on Cyclone.
//! `instances COUNT SECONDS` times writes that are spread over that many instances.

mod instances;
mod member;

use std::env;
use std::time::Duration;

use anyhow::{Result, bail};
use trunkline_dds::DdsType;

/// Apart from the other benchmarks' programs, which are in domain 0.
const DOMAIN: u32 = 1;

#[derive(DdsType, Default)]
struct Reading {
    #[dds(key)]
    sensor: u32,
    value: f64,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["member", index, count] => member::run(index.parse()?, count.parse()?),
        ["instances", count, seconds] => instances::run(count.parse()?, Duration::try_from_secs_f64(seconds.parse()?)?),
        _ => bail!("usage: trunkline-dds-scale member INDEX COUNT | instances COUNT SECONDS"),
    }
}
