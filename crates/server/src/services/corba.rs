//! Starts CORBA's services.

use std::sync::Arc;

use tokio::task::JoinSet;
use trunkline_corba::orb::{Door, Orb};
use trunkline_corba::{Channels, Host};

use crate::config::Framing;
use crate::services::Context;
use crate::{Endpoint, ServerError};

type Services = (Arc<Host>, Arc<Channels>);

pub(crate) fn start(context: &Context<'_>, tasks: &mut JoinSet<()>) -> Result<Option<Services>, ServerError> {
    let Context { config, broker, access, endpoints } = *context;
    let door = |Endpoint { address, listener, .. }: &Endpoint| Door {
        address: *address,
        host: listener.publicity.host.clone(),
        is_secure: listener.tls.is_some(),
    };
    let doors: Vec<_> = endpoints.iter().filter(|it| it.listener.framing == Framing::Iiop).map(door).collect();
    if doors.is_empty() {
        return Ok(None);
    }
    let orb = Orb::new(config.corba.clone(), &doors, access.clone(), config.limits.message_bytes_max);
    let channels = Channels::start(orb.clone(), broker.clone(), access.clone(), config.corba_catalog()?);
    let host = Arc::new(Host::new(orb, broker, access.clone(), channels.clone()));
    tasks.spawn(host.clone().run());
    Ok(Some((host, channels)))
}
