//! Keeps the broker's announcement up to date, and reads those of others.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::task::Poll;
use std::time::{Duration, Instant};

use trunkline_dds::Participant;
use trunkline_message::AddressKind;
use trunkline_peer::directory::{Announcement, Announcer, Directory, Factory};
use trunkline_peer::limits::ANNOUNCED_NAMES_MAX;

use super::Domain;
use crate::limits::TICK;
use crate::turn::{Machine, Next, Turn};

/// A reader that took the broker for dead shows it again only with a new sample.
const REPEAT_PERIOD: Duration = Duration::from_secs(5);
const LISTENERS_POLL_PERIOD: Duration = Duration::from_millis(10);
/// A look at the names may take this share of the time.
const IDLE_PER_WORK: u32 = 100;

pub(super) struct Announcing {
    domain: Domain,
    announcer: Announcer,
    announced: Announcement,
    look_at: Instant,
    repeat_at: Instant,
    has_warned: bool,
}

impl Announcing {
    pub fn new(domain: Domain) -> trunkline_peer::Result<Self> {
        let (announcer, now) = (Announcer::new(&domain.participant)?, Instant::now());
        Ok(Self {
            domain,
            announcer,
            announced: Announcement::default(),
            look_at: now,
            repeat_at: now,
            has_warned: false,
        })
    }

    fn names(&mut self, kind: AddressKind) -> Vec<String> {
        if self.domain.is_exposed() {
            return Vec::new();
        }
        let mut names = self.domain.host.broker.destination_names(kind);
        names.retain(|name| !name.contains('\0'));
        names.sort_unstable();
        if names.len() > ANNOUNCED_NAMES_MAX && !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!("DDS: only the first {ANNOUNCED_NAMES_MAX} queues, and as many topics, are announced");
        }
        names.iter().take(ANNOUNCED_NAMES_MAX).map(ToString::to_string).collect()
    }
}

/// Never ends, unless it cannot start.
pub(crate) async fn follow_brokers(participant: Participant, sink: impl Fn(&[Vec<String>])) {
    let mut directory = match Directory::new(&participant) {
        Ok(directory) => directory,
        Err(error) => return tracing::error!("DDS: the announcements of other brokers cannot be read: {error}"),
    };
    poll_fn(move |context| {
        if directory.refresh(context.waker()) {
            sink(&Vec::from_iter(directory.brokers().into_iter().map(Announcement::openwire_uris)));
        }
        Poll::Pending
    })
    .await
}

fn factory((scheme, uri): &(String, String)) -> Option<Factory> {
    let address: SocketAddr = uri.split_once("://")?.1.parse().ok()?;
    Some(Factory { scheme: scheme.clone(), host: address.ip().to_string(), port: address.port() })
}

impl Machine for Announcing {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        let broker = self.domain.host.broker.clone();
        let Some(host) = broker.host() else {
            turn.wake_at(turn.now + LISTENERS_POLL_PERIOD);
            return Next::Wait;
        };
        // A newcomer is not left with a list that is out of date.
        if !(turn.has_reached(self.look_at) || turn.has_news) {
            return Next::Wait;
        }
        let announcement = Announcement {
            run: broker.run_id(),
            name: broker.name().to_owned(),
            factories: host.connectors.iter().filter_map(factory).collect(),
            queues: self.names(AddressKind::Queue),
            topics: self.names(AddressKind::Topic),
        };
        if announcement != self.announced || turn.now >= self.repeat_at {
            if let Err(error) = self.announcer.announce(&announcement) {
                tracing::warn!("DDS: the broker cannot announce itself: {error}");
            }
            (self.announced, self.repeat_at) = (announcement, turn.now + REPEAT_PERIOD);
        }
        self.look_at = turn.now + (2 * TICK).max(turn.now.elapsed() * IDLE_PER_WORK);
        turn.wake_at(self.look_at);
        Next::Wait
    }
}
