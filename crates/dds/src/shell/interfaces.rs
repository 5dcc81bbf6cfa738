//! Which of the host's addresses a participant uses.

use std::net::{IpAddr, Ipv4Addr};

use crate::{Error, Result};

/// The IPv4 addresses of the interfaces with these names or addresses, or of all that are up. Loopback comes last.
pub fn choose(wanted: &[String]) -> Result<Vec<Ipv4Addr>> {
    let all = if_addrs::get_if_addrs().map_err(Error::system("list the network interfaces"))?;
    let all = all.iter().filter(|interface| interface.is_loopback() || interface.is_oper_up() || !wanted.is_empty());
    let all: Vec<(&str, Ipv4Addr)> = all
        .filter_map(|interface| match interface.ip() {
            IpAddr::V4(address) => Some((interface.name.as_str(), address)),
            IpAddr::V6(_) => None,
        })
        .collect();
    let is_named =
        |&(name, address): &(&str, Ipv4Addr), wanted: &String| name == wanted || wanted.parse() == Ok(address);
    if let Some(unknown) = wanted.iter().find(|wanted| !all.iter().any(|one| is_named(one, wanted))) {
        let known: Vec<_> = all.iter().map(|(name, address)| format!("{name} ({address})")).collect();
        let cause = format!("there is no IPv4 interface {unknown:?}; this host has: {}", known.join(", "));
        return Err(Error::BadParameter(cause));
    }
    let chosen = all.iter().filter(|one| wanted.is_empty() || wanted.iter().any(|wanted| is_named(one, wanted)));
    let mut addresses: Vec<_> = chosen.map(|&(_, address)| address).collect();
    addresses.sort_by_key(Ipv4Addr::is_loopback);
    if addresses.is_empty() {
        return Err(Error::PreconditionNotMet("no network interface is up, not even loopback".into()));
    }
    Ok(addresses)
}
