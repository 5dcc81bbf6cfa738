use std::sync::Arc;

use crate::connection::Ids;
use crate::registration::Registration;
use crate::{ConsumerBuilder, Destination, Producer, Result};

/// Makes producers and consumers. It closes once it and all of them are dropped.
#[derive(Debug)]
pub struct Session {
    pub(crate) registration: Arc<Registration>,
    pub(crate) ids: Arc<Ids>,
    pub(crate) number: i64,
}

impl Session {
    /// Opens a producer for one destination.
    pub async fn producer(&self, destination: &Destination) -> Result<Producer> {
        Producer::open(self, destination.checked()?).await
    }

    /// Prepares a consumer; [`ConsumerBuilder::open`] starts it.
    pub fn consumer(&self, destination: &Destination) -> ConsumerBuilder<'_> {
        ConsumerBuilder::new(self, destination.clone())
    }
}
