//! Starts the RTI, in the DDS domain if there is one, and shows its federations in the management API.

use std::sync::{Arc, Weak};

use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::JoinSet;
use trunkline_access::Role;
use trunkline_admin::{AddRoutes, Nothing};
use trunkline_bridge::{BridgeError, Reach};
use trunkline_hla::{Domain, FederationStatus, Host, Saves};

use crate::services::Context;

#[derive(Serialize, JsonSchema)]
struct Federations {
    /// Whether the broker is an RTI.
    enabled: bool,
    items: Vec<FederationStatus>,
}

pub(crate) fn start_host(
    context: &Context<'_>,
    saves: &Arc<Saves>,
    tasks: &mut JoinSet<()>,
) -> Result<Arc<Host>, BridgeError> {
    let Context { config, access, .. } = context;
    let failure = |source| BridgeError::Join { domain: config.dds.domain.unwrap_or_default(), source };
    let (reach, settings) = (Reach::of(&config.dds, access), config.dds.without_listening());
    let join = |number| Domain::join(&config.name, || reach.participant(&settings, number));
    let domain = config.dds.domain.map(join).transpose().map_err(failure)?;
    let (host, task) =
        Host::start(&config.hla, domain.as_ref().map(Domain::node_id), saves.clone(), Arc::clone(access));
    tasks.spawn(task);
    if let Some(domain) = domain {
        tasks.spawn(domain.attach(&host).map_err(failure)?);
    }
    Ok(host)
}

pub(crate) fn routes(host: Option<&Arc<Host>>) -> AddRoutes {
    let host: Weak<Host> = host.map(Arc::downgrade).unwrap_or_default();
    Box::new(move |routes| {
        let host = host.clone();
        routes.get("/hla/federations", "HLA federations, with their federates and times", move |call, _: Nothing| {
            call.require_role(Role::Viewer)?;
            let items = host.upgrade().map(|host| host.status());
            Ok(Federations { enabled: items.is_some(), items: items.unwrap_or_default() })
        });
    })
}
