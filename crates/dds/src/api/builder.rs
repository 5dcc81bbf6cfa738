//! How a participant is set up.

use std::sync::Arc;
use std::time::Duration;

use trunkline_rtps::{self as rtps, GuidPrefix, Network};

use crate::core::Core;
use crate::qos::{Checked, ParticipantQos, check_name};
use crate::shell::{Clock, Handle, Shared, Sockets, Transport};
use crate::{Entity, Error, Participant, Result, VendorId};

/// The smallest datagram that every IPv4 host takes, and the largest that UDP carries.
const DATAGRAM_BYTES: std::ops::RangeInclusive<usize> = 548..=65_507;
const LEASE_MIN: Duration = Duration::from_millis(100);

/// The settings of a [`Participant`].
///
/// `TRUNKLINE_DDS_INTERFACE` and `TRUNKLINE_DDS_PEERS`, each a list with commas, apply where the program names none.
#[derive(Clone, Debug)]
#[must_use]
pub struct ParticipantBuilder {
    pub(crate) config: rtps::Config,
    transport: Transport,
    qos: ParticipantQos,
    is_enabled: bool,
}

impl ParticipantBuilder {
    pub(crate) fn new(domain: u32) -> Self {
        let transport = Transport { interfaces: Vec::new(), peers: Vec::new(), uses_multicast: true };
        Self {
            config: rtps::Config { domain, ..Default::default() },
            transport,
            qos: ParticipantQos::default(),
            is_enabled: true,
        }
    }

    /// Uses this interface, by name or IPv4 address. It may be given several times; without it, all are used.
    pub fn interface(mut self, name_or_address: impl Into<String>) -> Self {
        self.transport.interfaces.push(name_or_address.into());
        self
    }

    /// Also announces itself to `HOST:PORT`, or to the first ten participants on `HOST`.
    pub fn peer(mut self, peer: impl Into<String>) -> Self {
        self.transport.peers.push(peer.into());
        self
    }

    /// Without multicast it finds only its own host's participants, its peers, and those that name it as theirs.
    pub fn multicast(mut self, uses_multicast: bool) -> Self {
        self.transport.uses_multicast = uses_multicast;
        self
    }

    /// What tools call it.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.description.name = Some(name.into());
        self
    }

    /// Participants with different tags ignore each other.
    pub fn domain_tag(mut self, tag: impl Into<String>) -> Self {
        self.config.domain_tag = tag.into();
        self
    }

    /// How long it may be silent before the others take it for dead: 10 s unless set.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.config.description.lease = lease;
        self
    }

    /// The largest datagram to another host: 1452 bytes unless set, which fits an Ethernet frame.
    pub fn datagram_bytes_max(mut self, bytes: usize) -> Self {
        self.config.datagram_bytes_max = bytes;
        self
    }

    /// The vendor id that it gives.
    pub fn vendor(mut self, vendor: VendorId) -> Self {
        self.config.description.vendor = vendor;
        self
    }

    /// Its policies.
    pub fn qos(mut self, qos: ParticipantQos) -> Self {
        self.qos = qos;
        self
    }

    /// It stays out of the domain until [`Entity::enable`].
    pub fn disabled(mut self) -> Self {
        self.is_enabled = false;
        self
    }

    /// Opens its sockets and joins the domain.
    pub fn build(mut self) -> Result<Participant> {
        self.check()?;
        let transport = &mut self.transport;
        for (list, variable) in [(&mut transport.interfaces, "INTERFACE"), (&mut transport.peers, "PEERS")] {
            if list.is_empty() {
                let text = std::env::var(format!("TRUNKLINE_DDS_{variable}")).unwrap_or_default();
                list.extend(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from));
            }
        }
        let description = &mut self.config.description;
        description.prefix = new_prefix(description.vendor)?;
        description.properties.push(("__Pid".into(), std::process::id().to_string()));
        let sockets = Sockets::open(&self.transport, &mut self.config)?;
        self.start(sockets.sender(), Clock::System, Some(sockets))
    }

    fn check(&self) -> Result<()> {
        let config = &self.config;
        self.qos.check()?;
        config.description.name.iter().try_for_each(|name| check_name("participant", name))?;
        if !config.domain_tag.is_empty() {
            check_name("domain tag", &config.domain_tag)?;
        }
        if !DATAGRAM_BYTES.contains(&config.datagram_bytes_max) {
            return Err(Error::BadParameter(format!("datagram_bytes_max must be in {DATAGRAM_BYTES:?}")));
        }
        if config.description.lease < LEASE_MIN {
            return Err(Error::BadParameter(format!("a participant's lease must be at least {LEASE_MIN:?}")));
        }
        Ok(())
    }

    pub(crate) fn start(
        mut self,
        network: Box<dyn Network + Send>,
        clock: Clock,
        sockets: Option<Sockets>,
    ) -> Result<Participant> {
        let domain = self.config.domain;
        self.config.description.user_data.clone_from(&self.qos.user_data);
        let shared = Arc::new(Shared::new(Core::new(self.config, self.qos, network, clock.now()), clock));
        let started = sockets.as_ref().map_or(Ok(()), |sockets| shared.start_threads(sockets));
        // Dropping it ends the threads that did start.
        let participant = Participant::of(Handle::of_participant(shared, sockets), domain);
        started?;
        if self.is_enabled {
            participant.enable()?;
        }
        Ok(participant)
    }
}

/// RTPS 2.5, 9.3.1.5: the vendor's id, then whatever makes it unique.
fn new_prefix(vendor: VendorId) -> Result<GuidPrefix> {
    let mut prefix = [0; 12];
    getrandom::fill(&mut prefix)
        .map_err(|error| Error::system("get random bytes")(std::io::Error::other(error.to_string())))?;
    prefix[..2].copy_from_slice(&vendor.0);
    Ok(GuidPrefix(prefix))
}
