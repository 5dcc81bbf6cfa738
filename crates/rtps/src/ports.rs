//! The well-known ports (RTPS 9.6.2.3). Each is `None` where it would pass 65,535.

use std::net::{Ipv4Addr, Ipv6Addr};

/// The group that participants announce themselves to.
pub const MULTICAST_GROUP: Ipv4Addr = Ipv4Addr::new(239, 255, 0, 1);
/// The same on IPv6, as Cyclone DDS has it: ff02::ffff:239.255.0.1.
pub const MULTICAST_GROUP_V6: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0xffff, 0xefff, 1);

fn port(domain: u32, offset: u64) -> Option<u16> {
    u16::try_from(7400 + 250 * u64::from(domain) + offset).ok()
}

/// Where a domain's participants hear each other's announcements.
pub fn discovery_multicast(domain: u32) -> Option<u16> {
    port(domain, 0)
}

/// Where a domain's participants hear samples sent to all.
pub fn data_multicast(domain: u32) -> Option<u16> {
    port(domain, 1)
}

/// Where the participant with this index on its host hears discovery.
pub fn discovery_unicast(domain: u32, index: u32) -> Option<u16> {
    port(domain, 10 + 2 * u64::from(index))
}

/// Where the participant with this index on its host hears samples.
pub fn data_unicast(domain: u32, index: u32) -> Option<u16> {
    port(domain, 11 + 2 * u64::from(index))
}
