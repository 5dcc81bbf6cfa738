//! Finds what would keep a configuration from starting, without starting it.

use crate::ports::listeners_of;
use crate::transport::tls::Tls;
use crate::{Config, Security, ServerError};

impl Config {
    /// Reads every file that the settings name, and gives what is worth a warning. It opens no port, and writes nothing.
    pub fn check(&self) -> Result<Vec<String>, ServerError> {
        let (mut tls, mut warnings, listeners) =
            (Tls::new(&self.tls), Vec::from_iter(self.departures()), listeners_of(self));
        self.dds.check()?;
        self.check_hla()?;
        self.corba_catalog()?;
        crate::services::network::check(self)?;
        self.check_stores().map_err(ServerError::Stores)?;
        crate::mode::check_cluster(self)?;
        let admits_everybody = Security::check(self)?;
        for (at, listener) in listeners.iter().enumerate() {
            let address = listener.address();
            if let Some(Err(source)) = listener.tls.as_ref().map(|options| tls.acceptor(options)) {
                return Err(ServerError::Tls { address, source });
            }
            if listeners[..at].iter().any(|other| other.collides_with(listener)) {
                let source = std::io::Error::other("another listener has the same address");
                return Err(ServerError::Listen { protocol: listener.describe(), address, source });
            }
            if !listener.ignored_options.is_empty() {
                warnings.push(format!("on {address}, {} have no effect", listener.ignored_options.join(", ")));
            }
        }
        let is_loopback = |host: &str| {
            host.parse().map_or(host.eq_ignore_ascii_case("localhost"), |ip: std::net::IpAddr| ip.is_loopback())
        };
        if let Some(open) = listeners.iter().find(|listener| !is_loopback(&listener.host))
            && admits_everybody
            && !self.security.settings.allow_anonymous
        {
            let address = open.address();
            warnings.push(format!("there are no users, so `serve` would refuse to listen on {address}"));
        }
        Ok(warnings)
    }
}
