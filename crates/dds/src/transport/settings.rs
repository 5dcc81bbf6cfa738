//! Which transports a participant uses, and where.

use std::path::PathBuf;
use std::time::Duration;

use super::tcp::Url;
use crate::{Error, Result};

/// What a participant is told of the network. The [builder](crate::ParticipantBuilder)'s methods say what each means.
///
/// What is empty or `None` is taken from the environment: lists have commas, and switches are `on` or `off`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// `TRUNKLINE_DDS_INTERFACE`
    pub interfaces: Vec<String>,
    /// `TRUNKLINE_DDS_PEER`
    pub peers: Vec<String>,
    /// `TRUNKLINE_DDS_LISTEN`
    pub listen: Vec<String>,
    /// `TRUNKLINE_DDS_UDP`
    pub udp: Option<bool>,
    /// `TRUNKLINE_DDS_IPV6`
    pub ipv6: Option<bool>,
    /// `TRUNKLINE_DDS_MULTICAST`
    pub multicast: Option<bool>,
    /// `TRUNKLINE_DDS_SHARED_MEMORY`
    pub shared_memory: Option<bool>,
    /// `TRUNKLINE_DDS_POLLING_US`, in microseconds
    pub polling: Option<Duration>,
    /// `TRUNKLINE_DDS_TLS_CERTIFICATE`
    pub tls_certificate: Option<PathBuf>,
    /// `TRUNKLINE_DDS_TLS_KEY`
    pub tls_key: Option<PathBuf>,
    /// `TRUNKLINE_DDS_TLS_CA`
    pub tls_ca: Option<PathBuf>,
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(format!("TRUNKLINE_DDS_{name}")).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Leaves what is set already.
fn fill<T>(setting: &mut Option<T>, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<()> {
    if let Some(text) = variable(name).filter(|_| setting.is_none()) {
        let mistake = || Error::BadParameter(format!("TRUNKLINE_DDS_{name} is {text:?}, and must be {expected}"));
        *setting = Some(parse(&text).ok_or_else(mistake)?);
    }
    Ok(())
}

fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Some(true),
        "off" | "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

impl Settings {
    pub(crate) fn or_environment(mut self) -> Result<Self> {
        for (list, name) in
            [(&mut self.interfaces, "INTERFACE"), (&mut self.peers, "PEER"), (&mut self.listen, "LISTEN")]
        {
            if let Some(text) = variable(name).filter(|_| list.is_empty()) {
                list.extend(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from));
            }
        }
        fill(&mut self.udp, "UDP", "on or off", switch)?;
        fill(&mut self.ipv6, "IPV6", "on or off", switch)?;
        fill(&mut self.multicast, "MULTICAST", "on or off", switch)?;
        fill(&mut self.shared_memory, "SHARED_MEMORY", "on or off", switch)?;
        fill(&mut self.polling, "POLLING_US", "a whole number", |text| text.parse().ok().map(Duration::from_micros))?;
        for (file, name) in [
            (&mut self.tls_certificate, "TLS_CERTIFICATE"),
            (&mut self.tls_key, "TLS_KEY"),
            (&mut self.tls_ca, "TLS_CA"),
        ] {
            *file = file.take().or_else(|| variable(name).map(PathBuf::from));
        }
        Ok(self)
    }

    /// Finds what is wrong with its addresses, without using the network.
    pub fn check(&self) -> Result<()> {
        self.dialled().chain(&self.listen).try_for_each(|url| Url::parse(url).map(drop))?;
        match self.udp_peers().next() {
            Some(peer) if !self.uses_udp() => Err(Error::BadParameter(format!(
                "the peer {peer:?} needs UDP, which is off (as it is with TLS, unless it is turned on)"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn dialled(&self) -> impl Iterator<Item = &String> {
        self.peers.iter().filter(|peer| peer.contains("://"))
    }

    pub(super) fn udp_peers(&self) -> impl Iterator<Item = &String> {
        self.peers.iter().filter(|peer| !peer.contains("://"))
    }

    /// Beside TLS, UDP would give the same samples to anybody, so it has to be asked for.
    pub(super) fn uses_udp(&self) -> bool {
        let is_tls = |url: &String| Url::parse(url).is_ok_and(|url| url.is_tls);
        self.udp.unwrap_or_else(|| !self.dialled().chain(&self.listen).any(is_tls))
    }
}
