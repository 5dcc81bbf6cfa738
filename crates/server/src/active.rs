//! The broker of one tenure, as connections meet it.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use trunkline_access::Access;
use trunkline_broker::Broker;
use trunkline_sessions::{Entrance, Limits, Wire};

use crate::connection;

#[derive(Clone)]
pub struct Active {
    pub broker: Arc<Broker>,
    pub access: Arc<Access>,
    pub limits: Limits,
    pub(crate) network: Arc<trunkline_network::Network>,
    pub(crate) hla: Option<Arc<trunkline_hla::Host>>,
    pub(crate) corba: Option<Arc<trunkline_corba::Host>>,
    pub(crate) signposts: crate::signposts::Signposts,
    /// Its sender is dropped when the tenure ends.
    pub(crate) tenure: watch::Receiver<()>,
}

impl Active {
    /// Completes when this node stops being the active one.
    pub async fn ended(&self) {
        let _ = self.tenure.clone().changed().await;
    }

    /// Serves a client in this process, until its stream or the tenure ends.
    pub async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin, wire: Wire) {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        let entrance = Entrance {
            access: self.access.clone(),
            address,
            certificate: None,
            signpost: None,
            habits: Default::default(),
            relay: None,
        };
        tokio::select! {
            _ = connection::serve(stream, entrance, wire, self.broker.clone(), self.limits) => {}
            () = self.ended() => {}
        }
    }
}
