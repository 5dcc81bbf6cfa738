//! `trunkline dds why`.

use std::time::Duration;

use trunkline_dds::{EndpointData, ParticipantData, Role, VendorId};

use super::domain::Domain;
use super::text;
use crate::failure::Failure;

pub fn run(domain: &Domain, topic: &str) -> Result<(), Failure> {
    domain.survey()?;
    let participants = domain.participant.discovered_participants();
    let [writers, readers] = [Role::Writer, Role::Reader].map(|role| domain.endpoints_in_role(topic, role));
    let owner = |endpoint: &EndpointData| participants.iter().find(|one| one.guid == endpoint.participant());
    let introduce = |endpoint| {
        format!("{} ({})", text::endpoint(endpoint), owner(endpoint).map_or_else(|| "gone".into(), text::participant))
    };
    let has_type = |endpoint: &EndpointData| domain.participant.endpoint_type(endpoint.guid, Duration::MAX).is_ok();
    let mut lines = Vec::new();
    if writers.is_empty() || readers.is_empty() {
        lines.push(match (writers.len(), readers.len()) {
            (0, 0) => format!("{topic:?} has no writer and no reader."),
            (0, _) => format!("{topic:?} has no writer, only:"),
            _ => format!("{topic:?} has no reader, only:"),
        });
        lines.extend(writers.iter().chain(&readers).map(|endpoint| format!("  {}", introduce(endpoint))));
        lines.push(format!("hint: {}", domain.advice(topic)));
    }
    for writer in &writers {
        for reader in &readers {
            // It fails only if one of them has left. A lookup of their types has a time limit of its own.
            let Ok(found) = domain.participant.mismatches(writer.guid, reader.guid, Duration::MAX) else { continue };
            let mut reasons: Vec<_> = found.iter().map(ToString::to_string).collect();
            let is_fast_dds = |participant: &ParticipantData| participant.vendor == VendorId::FAST_DDS;
            let goes_by_name = [writer, reader].into_iter().filter_map(owner).any(is_fast_dds);
            if reasons.is_empty() && goes_by_name && writer.type_name != reader.type_name {
                let (written, read) = (&writer.type_name, &reader.type_name);
                reasons.push(format!("type: Fast DDS needs one name, but they are named {written:?} and {read:?}"));
            }
            lines.extend([introduce(writer), introduce(reader)]);
            lines.push(match (reasons.is_empty(), has_type(writer) && has_type(reader)) {
                (false, _) => "  do not match:".to_owned(),
                (true, true) => "  match.".to_owned(),
                (true, false) => "  match. Only the names of their types could be compared.".to_owned(),
            });
            lines.extend(reasons.iter().map(|reason| format!("    {reason}")));
        }
    }
    text::print_lines(lines)
}
