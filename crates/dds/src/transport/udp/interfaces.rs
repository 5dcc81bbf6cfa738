//! Which of the host's addresses a participant uses.

use std::net::{IpAddr, SocketAddr, SocketAddrV6};

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Interface {
    pub address: IpAddr,
    pub index: u32,
}

impl Interface {
    pub fn is_link_local(&self) -> bool {
        matches!(self.address, IpAddr::V6(address) if address.is_unicast_link_local())
    }

    /// What a socket is bound to.
    pub fn with_port(&self, port: u16) -> SocketAddr {
        match self.address {
            IpAddr::V6(address) if self.is_link_local() => SocketAddrV6::new(address, port, 0, self.index).into(),
            address => (address, port).into(),
        }
    }
}

/// The addresses of one family of the interfaces with these names or addresses, or of all that are up. Loopback comes last.
pub fn choose(wanted: &[String], is_ipv6: bool) -> Result<Vec<Interface>> {
    let mut all = if_addrs::get_if_addrs().map_err(Error::system("list the network interfaces"))?;
    all.retain(|one| one.ip().is_ipv6() == is_ipv6 && (one.is_loopback() || one.is_oper_up() || !wanted.is_empty()));
    let family = if is_ipv6 { "IPv6" } else { "IPv4" };
    let is_named = |one: &if_addrs::Interface, wanted: &String| one.name == *wanted || wanted.parse() == Ok(one.ip());
    if let Some(unknown) = wanted.iter().find(|wanted| !all.iter().any(|one| is_named(one, wanted))) {
        let known: Vec<_> = all.iter().map(|one| format!("{} ({})", one.name, one.ip())).collect();
        let cause = format!("there is no {family} interface {unknown:?}; this host has: {}", known.join(", "));
        return Err(Error::BadParameter(cause));
    }
    let chosen = all.iter().filter(|one| wanted.is_empty() || wanted.iter().any(|wanted| is_named(one, wanted)));
    let mut chosen: Vec<_> = chosen.map(|one| Interface { address: one.ip(), index: one.index.unwrap_or(0) }).collect();
    chosen.sort_by_key(|one| (one.address.is_loopback(), one.is_link_local()));
    if chosen.is_empty() {
        return Err(Error::PreconditionNotMet(format!("no {family} interface is up, not even loopback")));
    }
    Ok(chosen)
}
