//! Where the time comes from.

use std::time::{Instant, SystemTime};

use crate::core::Now;

pub enum Clock {
    System,
    /// A simulation's. Its participant has no threads.
    #[cfg(test)]
    Virtual(std::sync::Arc<parking_lot::Mutex<Now>>),
}

impl Clock {
    #[inline]
    pub fn now(&self) -> Now {
        match self {
            Self::System => Now { instant: Instant::now(), wall: SystemTime::now().into() },
            #[cfg(test)]
            Self::Virtual(now) => *now.lock(),
        }
    }

    #[inline]
    pub fn instant(&self) -> Instant {
        if self.is_real() { Instant::now() } else { self.now().instant }
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Self::System)
    }
}
