//! The codec against an independent one (fe2o3-amqp), and the mapping of messages.

mod frames;
mod messages;
mod values;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(5672), failure_persistence: None, ..Config::default() }
}

fn theirs(value: &impl serde::Serialize) -> Vec<u8> {
    serde_amqp::to_vec(value).unwrap()
}
