//! Keeps a participant's UDP to its own host.
//!
//! Binding to loopback would not do: other vendors' participants on the host use its network interface alone. So each
//! datagram's source is looked at. Linux drops an IPv4 packet that comes from outside with one of the host's addresses.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How soon an address that the host has gained is admitted, and how soon one that it has lost is not.
const GAIN_NOTICED: Duration = Duration::from_secs(1);
const LOSS_NOTICED: Duration = Duration::from_secs(30);

/// Each receiving thread has a clone.
#[derive(Clone, Debug)]
pub struct Fence {
    advice: &'static str,
    has_warned: Arc<AtomicBool>,
    own: Vec<IpAddr>,
    listed_at: Option<Instant>,
}

impl Fence {
    /// `advice` is logged with the first refusal.
    pub fn new(advice: &'static str) -> Self {
        Self { advice, has_warned: Arc::default(), own: Vec::new(), listed_at: None }
    }

    pub fn admits(&mut self, source: IpAddr) -> bool {
        if source.is_loopback() {
            return true;
        }
        let age_max = if self.own.contains(&source) { LOSS_NOTICED } else { GAIN_NOTICED };
        if self.listed_at.is_none_or(|at| at.elapsed() > age_max) {
            // Out of descriptors, the last list has to do.
            if let Ok(interfaces) = if_addrs::get_if_addrs() {
                self.own = interfaces.iter().map(if_addrs::Interface::ip).collect();
            }
            self.listed_at = Some(Instant::now());
        }
        let is_own = self.own.contains(&source);
        if !is_own && !self.has_warned.swap(true, Ordering::Relaxed) {
            tracing::warn!("DDS: {source} is ignored, as is every other machine: {}", self.advice);
        }
        is_own
    }
}
