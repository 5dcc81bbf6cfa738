//! Compares writers with readers, within what one request may cost.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use trunkline_dds::{EndpointData, Guid, Mismatch, Participant, ParticipantData, VendorId};

use super::report::{DdsMismatch, DdsReason};

/// Each comparison takes the participant's lock, which samples need too.
const PAIRS_MAX: usize = 10_000;
/// So that one broken topic leaves room for the others.
const TOPIC_MISMATCHES_MAX: usize = 100;
const TIME_MAX: Duration = Duration::from_secs(2);
/// For types to be fetched. The fetch goes on, so a later request has them.
const TYPE_WAIT: Duration = Duration::from_millis(50);

pub(super) struct Comparer {
    pairs_left: usize,
    end: Instant,
}

impl Comparer {
    pub fn new() -> Self {
        Self { pairs_left: PAIRS_MAX, end: Instant::now() + TIME_MAX }
    }

    /// The pairs that do not match, and how many pairs have been compared.
    pub fn compare(
        &mut self,
        own: &Participant,
        others: &BTreeMap<Guid, ParticipantData>,
        writers: &[&EndpointData],
        readers: &[&EndpointData],
    ) -> (Vec<DdsMismatch>, usize) {
        let is_fast_dds = |endpoint: &EndpointData| {
            others.get(&endpoint.participant()).is_some_and(|owner| owner.vendor == VendorId::FAST_DDS)
        };
        let (mut mismatches, mut compared) = (Vec::new(), 0);
        for (writer, reader) in writers.iter().flat_map(|writer| readers.iter().map(move |reader| (writer, reader))) {
            if self.pairs_left == 0 || mismatches.len() == TOPIC_MISMATCHES_MAX || Instant::now() > self.end {
                break;
            }
            self.pairs_left -= 1;
            // One of them has left, or a type is still on its way.
            let Ok(mut found) = own.mismatches(writer.guid, reader.guid, TYPE_WAIT) else { continue };
            compared += 1;
            let (written, read) = (&writer.type_name, &reader.type_name);
            if found.is_empty() && written != read && (is_fast_dds(writer) || is_fast_dds(reader)) {
                found.push(Mismatch::Type(format!("Fast DDS needs one name, but they are {written:?} and {read:?}")));
            }
            if !found.is_empty() {
                let reasons = found.iter().map(DdsReason::new).collect();
                mismatches.push(DdsMismatch {
                    writer: writer.guid.to_string(),
                    reader: reader.guid.to_string(),
                    reasons,
                });
            }
        }
        (mismatches, compared)
    }
}
