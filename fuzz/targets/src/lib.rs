//! What the fuzzer runs: a function for each parser, and seeds that our own encoders make. `fuzz/README.md` has the
//! method.

mod corba;
pub mod driver;
mod exchange;
mod fom;
mod hla;
mod idl;
mod input;
mod journal;
mod list_log;
mod meter;
mod node;
mod records;
mod rtps;
mod samples;
mod selectors;
mod sessions;
mod settings;
mod transports;
mod type_objects;
mod words;

pub use meter::Metered;

pub struct Target {
    pub name: &'static str,
    /// Panics on a fault. Returns whether the input got past the parser, as most seeds must.
    pub run: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// The folders under `crates` whose string literals are its dictionary.
    words: &'static [&'static str],
    /// What the documented limits let a small input cost, with room to spare.
    memory_mb_max: usize,
}

pub static TARGETS: &[Target] = &[
    sessions::OPENWIRE,
    sessions::STOMP,
    sessions::AMQP,
    sessions::MQTT,
    sessions::CORE,
    corba::TARGET,
    rtps::TARGET,
    hla::TARGET,
    transports::TARGET,
    samples::TARGET,
    type_objects::TARGET,
    idl::TARGET,
    selectors::TARGET,
    fom::TARGET,
    journal::TARGET,
    records::TARGET,
    settings::TARGET,
];
