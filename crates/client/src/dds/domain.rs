//! The part of a `dds://` URL that says where to look for others.

use std::time::Duration;

use trunkline_dds::{Participant, ParticipantBuilder};
use trunkline_peer::limits::DISCOVERY_WAIT;

use crate::url::{self, Url};
use crate::{Error, ErrorKind, Result};

const DOMAIN_MAX: u32 = 232;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Domain {
    number: u32,
    interfaces: Vec<String>,
    peers: Vec<String>,
    uses_multicast: Option<bool>,
    pub discovery_wait: Duration,
}

impl Domain {
    /// Leaves the options that it does not know.
    pub fn read(url: &mut Url) -> Result<Self> {
        let number = url.authority.trim().parse().ok().filter(|number| url.scheme == "dds" && *number <= DOMAIN_MAX);
        let number = number.ok_or_else(|| url::invalid(format!("write dds://DOMAIN, from 0 to {DOMAIN_MAX}")))?;
        let [interfaces, peers] = ["interfaces", "peers"].map(|name| {
            let list = url.options.text(name).unwrap_or_default();
            list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
        });
        let uses_multicast = url.options.flag("multicast")?;
        let discovery_wait = url.options.milliseconds("discoveryWait")?.unwrap_or(DISCOVERY_WAIT);
        Ok(Self { number, interfaces, peers, uses_multicast, discovery_wait })
    }

    /// Blocks while the names of peers are looked up.
    pub fn join(&self, adjust: impl FnOnce(ParticipantBuilder) -> ParticipantBuilder) -> Result<Participant> {
        let mut builder = Participant::builder(self.number).name("Trunkline client");
        builder = self.uses_multicast.into_iter().fold(builder, ParticipantBuilder::multicast);
        builder = self.interfaces.iter().fold(builder, |builder, name| builder.interface(name));
        builder = self.peers.iter().fold(builder, |builder, peer| builder.peer(peer));
        adjust(builder).build().map_err(|error| {
            let is_mistake = matches!(error, trunkline_dds::Error::BadParameter(_));
            let kind = if is_mistake { ErrorKind::InvalidUrl } else { ErrorKind::Unreachable };
            Error::new(kind, format!("cannot join DDS domain {}: {error}", self.number))
        })
    }
}
