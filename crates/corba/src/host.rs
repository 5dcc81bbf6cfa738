//! All that answers on the IIOP listeners.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use trunkline_access::Access;
use trunkline_broker::Broker;

use crate::naming::Naming;
use crate::orb::{self, Orb, Service, Visitor};

pub struct Host {
    orb: Arc<Orb>,
    access: Arc<Access>,
    naming: Arc<Naming>,
}

impl Host {
    /// `service` gets the keys that are not the naming service's.
    pub fn new(orb: Arc<Orb>, broker: &Arc<Broker>, access: Arc<Access>, service: Arc<dyn Service>) -> Self {
        Self { naming: Arc::new(Naming::open(orb.clone(), broker, service)), orb, access }
    }

    /// Has to run for as long as connections are served.
    pub async fn run(self: Arc<Self>) {
        tokio::join!(self.orb.close_idle_connections(), self.naming.confirm());
    }

    /// Serves a connection until it ends.
    pub async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin, visitor: Visitor) {
        orb::serve(stream, visitor, &self.orb, &self.access, self.naming.clone()).await;
    }
}
