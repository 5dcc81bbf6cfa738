//! Puts the host's federations in a DDS domain. `docs/hla-dds.md` is the reference.
//!
//! There are two participants. That of the [`link`] has a domain tag, so only other RTIs see it, and carries the nodes'
//! own messages. That of the [`mirror`] has the typed topics for everybody else, and ignores other RTIs' mirrors.

mod intake;
mod limits;
mod link;
mod mirror;
mod notices;
mod outbox;
mod ports;
mod pressure;

use std::sync::{Arc, mpsc};

use trunkline_dds::qos::ParticipantQos;
use trunkline_dds::{Entity, GuidPrefix, Participant, ParticipantBuilder};
use trunkline_rti::{Effect, NodeId};

use self::link::Link;
use self::mirror::Tapped;
use self::outbox::Outboxes;
use self::pressure::Pressure;
use crate::Host;

const LINK_TAG: &str = "trunkline-hla";
/// The user data of a mirror's participant.
const MIRROR_MARK: &[u8] = b"trunkline-hla";

/// A process's place in a domain, which gives its node a name.
pub struct Domain {
    link: Participant,
    mirror: Participant,
}

impl Domain {
    /// `builder` has the settings of the network.
    pub fn join(name: &str, builder: impl Fn() -> ParticipantBuilder) -> trunkline_dds::Result<Self> {
        let mark = ParticipantQos::default().user_data(MIRROR_MARK.to_vec());
        let mirror = builder().name(format!("Trunkline {name} HLA")).qos(mark).build()?;
        let link =
            builder().name(format!("Trunkline {name} HLA link")).domain_tag(LINK_TAG).lease(limits::LEASE).build()?;
        Ok(Self { link, mirror })
    }

    pub fn node_id(&self) -> NodeId {
        node_id(self.link.guid().prefix)
    }

    /// Call it before any federate connects. The process is in the domain until the task that it gives is dropped.
    pub fn attach(self, host: &Arc<Host>) -> trunkline_dds::Result<impl Future<Output = ()> + Send + use<>> {
        let (pressure, outboxes) = (Arc::new(Pressure::default()), Arc::new(Outboxes::default()));
        let link = Link::new(self.link, host.clone(), outboxes.clone())?;
        let (taps, tapped) = mpsc::channel();
        let mirror = mirror::start(self.mirror, host, tapped)?;
        let counted = pressure.clone();
        host.set_outlet(Box::new(move |effect| match effect {
            Effect::Send { peer, bytes } => outboxes.send(peer, counted.add(bytes.len()), bytes),
            Effect::Tap { federation, coordinator, event } => {
                let _load = counted.add(mirror::weight(&event));
                let _ = taps.send(Tapped { federation, is_coordinator: coordinator, event, _load });
            }
            _ => {}
        }));
        host.hold(true);
        let host = host.clone();
        Ok(async move {
            let _mirror = mirror;
            let (settled, has_settled) = tokio::sync::oneshot::channel();
            let pace = async {
                // Until then, a federate could create a federation that another process has already.
                let _ = has_settled.await;
                pressure.govern(&host).await;
            };
            tokio::join!(link.run(settled), pace);
        })
    }
}

fn node_id(prefix: GuidPrefix) -> NodeId {
    NodeId(prefix.0.iter().fold(0, |id, byte| id << 8 | u128::from(*byte)))
}
