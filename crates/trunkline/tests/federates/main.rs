//! Federates on the Rust API, against `trunkline serve --hla`.

mod access;
mod domain;
mod federation;
mod member;
mod objects;
mod ownership;
mod regions;
mod relay;
mod rti;
mod saves;
mod sessions;
mod support;
mod time;

use std::collections::BTreeSet;

use trunkline_fedpro::{Call, Callback, Service};

use crate::member::Federation;
use crate::relay::Relay;
use crate::rti::Rti;

type Outcome = trunkline_federate::Result<()>;
type Scenario = fn(&Federation) -> Outcome;

macro_rules! scenarios {
    ($($scenario:path),* $(,)?) => { [$((stringify!($scenario), $scenario as Scenario)),*] };
}

const SERVICE_GROUPS: [(&str, Scenario); 18] = scenarios![
    federation::life_cycle,
    federation::synchronization,
    federation::management_model,
    saves::save_and_restore,
    saves::failures,
    objects::declarations,
    objects::names,
    objects::updates,
    objects::interactions,
    objects::transportation,
    ownership::divestiture,
    ownership::acquisition,
    time::advances,
    time::retraction_and_orders,
    regions::objects,
    regions::interactions,
    support::names_and_handles,
    support::switches,
];

/// The scenarios check what each service does. A relay before the RTI shows that they leave none out.
#[test]
fn every_service_works_and_every_callback_comes() {
    let rti = Rti::start("");
    let relay = Relay::to(&rti.address);
    let mut failed = Vec::new();
    for (name, scenario) in SERVICE_GROUPS.into_iter().chain(scenarios![sessions::bad_frames]) {
        let federation = Federation { address: relay.address.clone(), name: name.into() };
        let run = std::thread::Builder::new().name(name.into()).spawn(move || scenario(&federation).unwrap());
        failed.extend(run.unwrap().join().is_err().then_some(name));
    }
    assert_eq!(failed, [""; 0]);
    let missing = |services: &[Service], seen: BTreeSet<&str>| -> Vec<_> {
        services.iter().map(|service| service.name).filter(|name| !seen.contains(name)).collect()
    };
    assert_eq!(missing(Call::SERVICES, relay.successful_calls()), [""; 0]);
    assert_eq!(missing(Callback::SERVICES, relay.callbacks()), [""; 0]);
}

#[test]
fn the_docs_list_every_call_and_callback() {
    let page = include_str!("../../../../docs/hla-services.md");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | "));
    let listed: Vec<_> = rows.map(|(name, rest)| format!("{name} {}", rest.split(" |").next().unwrap())).collect();
    let row = |service: &Service| {
        let words = service.name.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it]));
        let name = words.skip(1).collect::<String>().to_lowercase();
        let one_module = (service.name == "CreateFederationExecution").then_some("6, 7".to_owned());
        let forms: Vec<_> = one_module.into_iter().chain(service.forms.iter().map(|form| form.0.to_string())).collect();
        (name, forms.join(", "))
    };
    let calls = Call::SERVICES.iter().map(row).map(|(name, forms)| format!("{name} {forms}"));
    let callbacks = Callback::SERVICES.iter().map(|service| format!("{} {}", service.name, row(service).1));
    assert_eq!(listed, calls.chain(callbacks).collect::<Vec<_>>());
}
