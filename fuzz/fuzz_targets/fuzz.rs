#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use trunkline_fuzz_targets::{Metered, driver};

#[global_allocator]
static ALLOCATOR: Metered = Metered;

fuzz_target!(init: driver::start(), |input: &[u8]| -> Corpus {
    if driver::attempt(input) { Corpus::Keep } else { Corpus::Reject }
});
