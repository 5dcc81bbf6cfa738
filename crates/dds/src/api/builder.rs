//! How a participant is set up.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use trunkline_rtps::{self as rtps, Admission, EndpointDescription, GuidPrefix, Network};

use crate::core::Core;
use crate::qos::{Checked, ParticipantQos, check_name};
use crate::shell::{Clock, Handle, Shared};
use crate::transport::{self, Fence, Opened, Settings, Transport, Unstarted};
use crate::{EndpointData, Entity, Error, Participant, ParticipantData, Result, VendorId};

/// The smallest datagram that every IPv4 host takes, and the largest that UDP carries.
const DATAGRAM_BYTES: std::ops::RangeInclusive<usize> = 548..=65_507;
const LEASE_MIN: Duration = Duration::from_millis(100);

/// The settings of a [`Participant`].
///
/// Where the program says nothing of the network, the variables that [`Settings`] lists apply.
#[derive(Clone, Debug)]
#[must_use]
pub struct ParticipantBuilder {
    pub(crate) config: rtps::Config,
    network: Settings,
    pub(crate) fence: Option<Fence>,
    own_transports: Vec<Unstarted>,
    endpoint_admission: Option<Admission<EndpointDescription>>,
    qos: ParticipantQos,
    is_enabled: bool,
}

impl ParticipantBuilder {
    pub(crate) fn new(domain: u32) -> Self {
        Self {
            config: rtps::Config { domain, ..Default::default() },
            network: Settings::default(),
            fence: None,
            own_transports: Vec::new(),
            endpoint_admission: None,
            qos: ParticipantQos::default(),
            is_enabled: true,
        }
    }

    /// Uses this interface, by name or address. It may be given several times; without it, all are used.
    pub fn interface(mut self, name_or_address: impl Into<String>) -> Self {
        self.network.interfaces.push(name_or_address.into());
        self
    }

    /// Also announces itself to `HOST:PORT`, or to the first ten participants on `HOST`.
    /// With `tcp://HOST:PORT` or `tls://HOST:PORT` it keeps a connection to one that [listens](Self::listen) there.
    pub fn peer(mut self, peer: impl Into<String>) -> Self {
        self.network.peers.push(peer.into());
        self
    }

    /// Without multicast it finds only its own host's participants, its peers, and those that name it as theirs.
    pub fn multicast(mut self, uses_multicast: bool) -> Self {
        self.network.multicast = Some(uses_multicast);
        self
    }

    /// Accepts connections at `tcp://ADDRESS:PORT` or `tls://ADDRESS:PORT`.
    pub fn listen(mut self, url: impl Into<String>) -> Self {
        self.network.listen.push(url.into());
        self
    }

    /// The PEM files for `tls://`: its own certificates and key, and the authorities that must have issued a peer's.
    pub fn tls(mut self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>, ca: impl Into<PathBuf>) -> Self {
        self.network.tls_certificate = Some(certificate.into());
        self.network.tls_key = Some(key.into());
        self.network.tls_ca = Some(ca.into());
        self
    }

    /// Whether it uses UDP. Unless told, it does so as long as it uses no TLS.
    pub fn udp(mut self, uses_udp: bool) -> Self {
        self.network.udp = Some(uses_udp);
        self
    }

    /// Whether its UDP is over IPv6. Unless told, it is if an interface or a peer is given as an IPv6 address.
    pub fn ipv6(mut self, uses_ipv6: bool) -> Self {
        self.network.ipv6 = Some(uses_ipv6);
        self
    }

    /// Whether samples go through shared memory to this user's Trunkline participants on this host. Unless told, they do.
    pub fn shared_memory(mut self, uses_shared_memory: bool) -> Self {
        self.network.shared_memory = Some(uses_shared_memory);
        self
    }

    /// Watches shared memory for this long before each sleep, which costs a core and saves the time of waking up.
    /// The thread that waits or takes does the watching, or else the one that calls listeners.
    pub fn polling(mut self, duration: Duration) -> Self {
        self.network.polling = Some(duration);
        self
    }

    /// Replaces all that it has been told of the network.
    pub fn network(mut self, settings: Settings) -> Self {
        self.network = settings;
        self
    }

    /// Also uses a transport of your own. Of this builder and its clones, only one can be built.
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.own_transports.push(Unstarted::new(transport));
        self
    }

    /// Knows only the participants that `admits` accepts, say by the credentials in their user data. The others get
    /// nothing but its announcement, and nothing of theirs is delivered. One that changes its announcement is judged again.
    ///
    /// The participant stands still during the call, so `admits` must be quick and must not use it. A panic is a refusal.
    pub fn admit_participants(mut self, admits: impl Fn(&ParticipantData) -> bool + Send + Sync + 'static) -> Self {
        self.config.admission = Some(admission(admits));
        self
    }

    /// The same for each writer and reader of the admitted participants, before it is matched.
    pub fn admit_endpoints(mut self, admits: impl Fn(&EndpointData) -> bool + Send + Sync + 'static) -> Self {
        self.endpoint_admission = Some(admission(admits));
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
        let description = &mut self.config.description;
        description.prefix = new_prefix(description.vendor)?;
        description.properties.push(("__Pid".into(), std::process::id().to_string()));
        let settings = std::mem::take(&mut self.network).or_environment()?;
        let (router, opened) = transport::open(&settings, self.fence.take(), &self.own_transports, &mut self.config)?;
        self.start(Box::new(router), Clock::System, opened)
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
        transports: Opened,
    ) -> Result<Participant> {
        let domain = self.config.domain;
        self.config.description.user_data.clone_from(&self.qos.user_data);
        let mut core = Core::new(self.config, self.qos, network, clock.now());
        core.endpoint_admission = self.endpoint_admission;
        let shared = Arc::new(Shared::new(core, clock, transports));
        shared.transports.connect(&shared);
        let started = if shared.clock.is_real() { shared.start_timer_thread() } else { Ok(()) };
        // Dropping it ends the threads that did start.
        let participant = Participant::of(Handle::of_participant(shared), domain);
        started?;
        if self.is_enabled {
            participant.enable()?;
        }
        Ok(participant)
    }
}

fn admission<D, T: for<'a> From<&'a D>>(admits: impl Fn(&T) -> bool + Send + Sync + 'static) -> Admission<D> {
    Admission(Arc::new(move |peer| catch_unwind(AssertUnwindSafe(|| admits(&peer.into()))).unwrap_or(false)))
}

/// RTPS 2.5, 9.3.1.5: the vendor's id, then whatever makes it unique.
fn new_prefix(vendor: VendorId) -> Result<GuidPrefix> {
    let mut prefix = [0; 12];
    getrandom::fill(&mut prefix)
        .map_err(|error| Error::system("get random bytes")(std::io::Error::other(error.to_string())))?;
    prefix[..2].copy_from_slice(&vendor.0);
    Ok(GuidPrefix(prefix))
}
