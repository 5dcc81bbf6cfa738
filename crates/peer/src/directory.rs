//! Brokers announce themselves on a transient-local topic, and whoever joins the domain reads who is there.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::task::Waker;

use trunkline_dds::qos::{Durability, History, Liveliness, ReaderQos, Reliability, WriterQos};
use trunkline_dds::{DataReader, DataWriter, DdsType, Entity, Guid, InstanceState, Participant, Selection};

use crate::limits::ANNOUNCEMENT_LEASE;
use crate::port::poll_once;
use crate::{Result, names};

#[derive(DdsType, Debug, Clone, Default, PartialEq, Eq)]
#[dds(name = "trunkline::Announcement", appendable)]
pub struct Announcement {
    /// Names this run of the broker, since several may have one name.
    #[dds(key)]
    pub run: String,
    pub name: String,
    pub factories: Vec<Factory>,
    pub queues: Vec<String>,
    pub topics: Vec<String>,
}

/// A way to connect. An unspecified host, such as 0.0.0.0, stands for any address of the announcing participant.
#[derive(DdsType, Debug, Clone, Default, PartialEq, Eq)]
#[dds(name = "trunkline::Factory", appendable, nested)]
pub struct Factory {
    /// The listener's, such as `tcp` or `amqp+ssl`.
    pub scheme: String,
    pub host: String,
    /// `port` is a keyword of IDL.
    #[dds(name = "port_number")]
    pub port: u16,
}

impl Factory {
    pub fn uri(&self) -> String {
        let Self { scheme, host, port } = self;
        if host.contains(':') { format!("{scheme}://[{host}]:{port}") } else { format!("{scheme}://{host}:{port}") }
    }

    /// Anybody can announce, and the result goes into URIs and files, so nothing but an address gets through.
    fn seen_from_here(self, announcer: &[IpAddr]) -> Option<Self> {
        let host = match self.host.parse::<IpAddr>().ok()? {
            any if any.is_unspecified() => nearest(announcer)?,
            own if own.is_loopback() && !announcer.iter().all(|&address| is_local(address)) => return None,
            host => host,
        };
        let is_scheme = !self.scheme.is_empty() && self.scheme.bytes().all(|at| at.is_ascii_lowercase() || at == b'+');
        is_scheme.then(|| Self { host: host.to_string(), ..self })
    }
}

impl Announcement {
    /// The URIs that speak OpenWire, plain ones first.
    pub fn openwire_uris(&self) -> Vec<String> {
        let of_scheme = |scheme| self.factories.iter().filter(move |factory| factory.scheme == scheme);
        of_scheme("tcp").chain(of_scheme("ssl")).map(Factory::uri).collect()
    }
}

fn is_local(address: IpAddr) -> bool {
    UdpSocket::bind((address, 0)).is_ok()
}

/// The address that is most like the one which this host would reach it from. Connecting a UDP socket sends nothing.
fn nearest(addresses: &[IpAddr]) -> Option<IpAddr> {
    let likeness = |address: IpAddr| {
        let socket = UdpSocket::bind(("0.0.0.0", 0)).ok()?;
        match (socket.connect((address, 1)).and_then(|()| socket.local_addr()).ok()?.ip(), address) {
            (IpAddr::V4(own), IpAddr::V4(other)) => Some((own.to_bits() ^ other.to_bits()).leading_zeros()),
            _ => None,
        }
    };
    // An address that this host has too, as that of a container bridge, leads to the announcer only if all do.
    let is_here = addresses.iter().all(|&address| is_local(address));
    let candidates = addresses.iter().rev().copied().filter(|&address| is_here || !is_local(address));
    candidates.max_by_key(|&address| (!address.is_loopback(), likeness(address)))
}

pub struct Announcer(DataWriter<Announcement>);

impl Announcer {
    /// What it announces goes when it is dropped, or soon after its process dies.
    pub fn new(participant: &Participant) -> Result<Self> {
        let qos = WriterQos::default()
            .durability(Durability::TransientLocal)
            .liveliness(Liveliness { lease: ANNOUNCEMENT_LEASE, ..Liveliness::default() });
        Ok(Self(participant.create_writer_with(&participant.create_topic(names::BROKERS)?, qos)?))
    }

    pub fn announce(&self, announcement: &Announcement) -> Result<()> {
        Ok(self.0.write(announcement)?)
    }
}

pub struct Directory {
    participant: Participant,
    reader: DataReader<Announcement>,
    /// By run.
    brokers: BTreeMap<String, Announcement>,
}

impl Directory {
    /// It leaves out what the participant itself announces.
    pub fn new(participant: &Participant) -> Result<Self> {
        let qos = ReaderQos::default()
            .reliability(Reliability::Reliable)
            .durability(Durability::TransientLocal)
            .history(History::KeepLast(1))
            .ignore_local(true);
        let reader = participant.create_reader_with(&participant.create_topic(names::BROKERS)?, qos)?;
        Ok(Self { participant: participant.clone(), reader, brokers: BTreeMap::new() })
    }

    /// Takes the news, and returns whether it changed anything. `waker` is woken when there is more.
    pub fn refresh(&mut self, waker: &Waker) -> bool {
        let (all, mut has_changed) = (Selection::all(), false);
        while let Some(Ok(loan)) = poll_once(waker, self.reader.recv_loaned_async(&all)) {
            for sample in loan.iter() {
                let (Ok(mut announcement), info) = (sample.decode(), sample.info()) else { continue };
                if info.instance_state != InstanceState::Alive {
                    has_changed |= self.brokers.remove(&announcement.run).is_some();
                } else if info.valid_data() {
                    let addresses = self.addresses_of(info.writer);
                    let factories = announcement.factories.into_iter();
                    announcement.factories = factories.filter_map(|one| one.seen_from_here(&addresses)).collect();
                    let old = self.brokers.insert(announcement.run.clone(), announcement.clone());
                    has_changed |= old != Some(announcement);
                }
            }
        }
        has_changed
    }

    fn addresses_of(&self, writer: Guid) -> Vec<IpAddr> {
        let found = self.participant.discovered_participants().into_iter().find(|one| one.guid.prefix == writer.prefix);
        found.iter().flat_map(|one| &one.addresses).map(SocketAddr::ip).collect()
    }

    /// Whether every broker that DDS has discovered so far has been read.
    pub fn is_complete(&self) -> bool {
        let endpoints = self.participant.endpoints(names::BROKERS);
        let is_other = |one: &&trunkline_dds::EndpointData| one.participant() != self.participant.guid();
        let writers = endpoints.iter().filter(is_other).filter(|one| one.role == trunkline_dds::Role::Writer);
        self.participant.knows_all_endpoints() && writers.count() <= self.brokers.len()
    }

    /// In the order of their names, with only the factories that can be reached from this host.
    pub fn brokers(&self) -> Vec<&Announcement> {
        let mut brokers: Vec<_> = self.brokers.values().collect();
        brokers.sort_by_key(|broker| &broker.name);
        brokers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(scheme: &str, host: &str, announcer: &[&str]) -> Option<String> {
        let announcer: Vec<IpAddr> = announcer.iter().map(|address| address.parse().unwrap()).collect();
        Factory { scheme: scheme.into(), host: host.into(), port: 1 }.seen_from_here(&announcer).map(|one| one.uri())
    }

    #[test]
    fn another_hosts_loopback_listener_is_left_out() {
        assert_eq!(seen("tcp", "127.0.0.1", &["127.0.0.1"]).as_deref(), Some("tcp://127.0.0.1:1"));
        assert_eq!(seen("tcp", "127.0.0.1", &["127.0.0.1", "192.0.2.7"]), None);
    }

    #[test]
    fn an_unspecified_host_becomes_the_announcers_address() {
        assert_eq!(seen("ssl", "0.0.0.0", &["127.0.0.1"]).as_deref(), Some("ssl://127.0.0.1:1"));
    }

    #[test]
    fn text_cannot_be_smuggled_into_a_uri() {
        assert_eq!(seen("tcp", "127.0.0.1)\nqueue.a=b", &["127.0.0.1"]), None);
        assert_eq!(seen("vm://a?brokerConfig=x,tcp", "127.0.0.1", &["127.0.0.1"]), None);
    }
}
