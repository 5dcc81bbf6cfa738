//! What all parts of the bridge share, and what a service built on it starts from.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Instant, SystemTime};

use trunkline_access::{Access, Peer};
use trunkline_broker::{Broker, Client};
use trunkline_dds::Participant;
use trunkline_dds::idl::Catalog;

use crate::ros::Ros;
use crate::{Reach, Settings};

const PROTOCOL: &str = "DDS";

pub struct Host {
    pub broker: Arc<Broker>,
    pub settings: Settings,
    /// One for each domain that the settings name.
    pub participants: BTreeMap<u32, Participant>,
    /// The types under the IDL directories.
    pub catalog: Catalog,
    pub(crate) ros: Ros,
    pub(crate) access: Arc<Access>,
    pub(crate) reach: Reach,
    pub(crate) joined_at: Instant,
}

impl Host {
    /// A connection to the broker with the bridge's rights, which operators see under `label`.
    pub fn connect(&self, label: String, waker: &Waker) -> Result<Client, String> {
        let mut client = self.broker.connect(waker.clone(), wall_ms(SystemTime::now()));
        client.introduce(PROTOCOL, label);
        if let Some(user) = &self.settings.user {
            let principal = self.access.internal(user, &self.settings.groups);
            let admission = self.access.admit(principal, Peer { address: None, protocol: PROTOCOL }, waker.clone());
            client.act_as(admission.map_err(|refusal| refusal.to_string())?);
        }
        Ok(client)
    }
}

pub(crate) fn wall_ms(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
