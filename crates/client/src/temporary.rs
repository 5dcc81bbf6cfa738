//! Destinations that last no longer than their connection.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use trunkline_message::{Address, AddressKind};

use crate::connection::Link;
use crate::{Destination, Result, Source};

/// A temporary queue or topic. It dereferences to its [`Destination`].
///
/// It is deleted when this is dropped. If it still has a consumer then, it lasts until its connection closes.
pub struct Temporary {
    destination: Destination,
    link: Arc<Link>,
}

impl Temporary {
    pub(crate) async fn create(link: &Arc<Link>, kind: AddressKind) -> Result<Self> {
        link.check_open()?;
        let destination = Destination(Address::new(kind, format!("{}:{}", link.id, link.next_key())));
        let temporary = Self { destination, link: link.clone() };
        link.transport.create_temporary(&temporary.destination.0).await.map(|()| temporary)
    }

    /// Deletes it, with its messages. Fails while it has a consumer.
    pub async fn delete(&self) -> Result<()> {
        self.link.check_open()?;
        self.link.transport.delete_temporary(&self.destination.0).await
    }
}

impl Deref for Temporary {
    type Target = Destination;

    fn deref(&self) -> &Destination {
        &self.destination
    }
}

impl From<&Temporary> for Source {
    fn from(temporary: &Temporary) -> Self {
        Self::new(temporary)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        drop(self.link.transport.delete_temporary(&self.destination.0));
    }
}

impl fmt::Debug for Temporary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Temporary").field(&self.destination).finish()
    }
}
