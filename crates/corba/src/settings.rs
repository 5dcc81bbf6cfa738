//! What the `[corba]` table of the configuration sets.

use std::path::PathBuf;
use std::time::Duration;

use crate::Place;

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// Whether to listen on the standard port, if no listener is one for IIOP.
    pub is_enabled: bool,
    /// What references name, if not the listener's own address.
    pub advertised_host: Option<String>,
    pub advertised_port: Option<u16>,
    /// Where the broker may call clients. `None` is anywhere but at link-local addresses.
    pub call_back: Option<Vec<Place>>,
    /// How long a client may take to answer, connecting included.
    pub call_timeout: Duration,
    /// How often a call that failed is made again.
    pub call_retries: u32,
    /// The pauses between retries double up to this.
    pub retry_delay_max: Duration,
    pub clients: Vec<Client>,
    /// The files, or directories of files, that declare the interfaces of typed events.
    pub idl: Vec<PathBuf>,
    pub idl_include: Vec<PathBuf>,
}

/// Who clients without credentials are, by where they come from.
#[derive(Debug, Clone, PartialEq)]
pub struct Client {
    pub from: Vec<Place>,
    pub user: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            is_enabled: false,
            advertised_host: None,
            advertised_port: None,
            call_back: None,
            call_timeout: Duration::from_secs(30),
            // About half a minute, in which a consumer can restart.
            call_retries: 10,
            retry_delay_max: Duration::from_secs(5),
            clients: Vec::new(),
            idl: Vec::new(),
            idl_include: Vec::new(),
        }
    }
}

impl Settings {
    /// The pause after so many failures in a row, or `None` if it is time to give up.
    pub fn retry_delay(&self, failures: u32) -> Option<Duration> {
        let doubled = FIRST_RETRY_DELAY.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
        (failures <= self.call_retries).then(|| doubled.min(self.retry_delay_max))
    }
}
