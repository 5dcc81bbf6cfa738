//! `trunkline hla ls`: federations, their federates, and who is holding time back.

use serde_json::Value;

use super::Common;
use super::table::Cell::{Flags, Made, Number, Text};
use super::table::{self, Column, items, text};
use crate::failure::Failure;
use crate::terminal::escaped;

const FEDERATIONS: &[Column] = &[
    ("federation", Text("name")),
    ("federates", Made(|federation| items(&federation["federates"]).len().to_string())),
    ("objects", Number("objects")),
    ("regions", Number("regions")),
    ("processes", Number("nodes")),
    ("time", Text("time_type")),
    ("activity", Text("activity")),
];

const FEDERATES: &[Column] = &[
    ("federate", Text("name")),
    ("type", Text("federate_type")),
    ("host", Text("host")),
    ("flags", Flags(&["local", "regulating", "constrained"])),
    ("time", Number("time")),
    ("waits for", Number("requested")),
    ("lookahead", Number("lookahead")),
    ("galt", Number("galt")),
    ("holds back", Text("holds_back")),
];

const POINTS: &[Column] = &[("label", Text("label")), ("waiting for", Text("waiting"))];

pub fn list_federations(common: &Common) -> Result<(), Failure> {
    let session = common.session(false)?;
    let answer = session.api.get("/hla/federations")?;
    if answer["enabled"] != true {
        return Err(Failure::new("this broker is no RTI").hint("start it with --hla"));
    }
    let details = |federation: &Value| {
        let name = escaped(&text(&federation["name"]));
        table::section(&format!("Federates of {name}"), FEDERATES, items(&federation["federates"]))
            + &table::section(&format!("Synchronisation points of {name}"), POINTS, items(&federation["sync_points"]))
    };
    let federations = items(&answer["items"]);
    session.print(&answer["items"], || {
        table::lines(FEDERATIONS, federations).into_iter().chain(federations.iter().map(details)).collect()
    })
}
