//! Bodies that a connection sends and receives in pieces, and what a consumer gets that cannot.

use std::sync::Arc;

use trunkline_message::{Address, Message};

use super::{Client, Outgoing};
use crate::bodies::{BodyHold, Download};
use crate::{BrokerError, ConsumerId, Delivery, Receipt};

/// A body that is arriving. Dropping it gives up what has been written.
pub struct Upload {
    destination: Address,
    size_bytes: u64,
    bytes_max: u64,
    /// What has yet to fill a chunk.
    rest: Vec<u8>,
    body: Option<BodyHold>,
}

impl Upload {
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }
}

impl Client {
    /// Starts a body of up to `bytes_max`. [`Outgoing::upload`] joins it to its message.
    pub fn begin_upload(&mut self, destination: &Address, bytes_max: u64) -> Result<Box<Upload>, BrokerError> {
        self.permit(destination)?;
        let own_max = self.routes.get(destination, &self.broker, &mut self.turn)?.message_bytes_max();
        let (destination, bytes_max) = (destination.clone(), bytes_max.min(own_max));
        Ok(Box::new(Upload { destination, size_bytes: 0, bytes_max, rest: Vec::new(), body: None }))
    }

    /// After an error, the upload has to be dropped. [`Self::is_ahead_of_disk`] says when to pause.
    pub fn extend_upload(&mut self, upload: &mut Upload, mut bytes: &[u8]) -> Result<(), BrokerError> {
        upload.size_bytes += bytes.len() as u64;
        if upload.size_bytes > upload.bytes_max {
            return Err(BrokerError::StreamTooLarge { destination: upload.destination.clone(), max: upload.bytes_max });
        }
        let chunk_bytes = self.broker.settings.chunk_bytes;
        while !bytes.is_empty() {
            if upload.rest.len() == chunk_bytes {
                self.write_chunk(upload)?;
            }
            let (piece, later) = bytes.split_at(bytes.len().min(chunk_bytes - upload.rest.len()));
            upload.rest.extend_from_slice(piece);
            bytes = later;
        }
        Ok(())
    }

    /// For a delivery to a consumer that [`crate::Subscribe::streams`]. `None` if its message has no chunks. Call it as
    /// soon as the delivery comes: it fails if the message has gone meanwhile, as one that a browser is shown may.
    pub fn begin_download(&self, message: &Message) -> Result<Option<Download>, BrokerError> {
        message.chunks().map(|chunks| Download::begin(chunks, &self.broker.storage)).transpose()
    }

    /// Settles a delivery whose body cannot be read. It is tried again at the next start.
    pub fn set_aside(&mut self, receipt: Receipt, error: &BrokerError) {
        if let Some(queue) = self.queue_of(receipt) {
            queue.lock(&self.broker.storage).set_aside(receipt, error);
        }
    }

    /// Makes one message of a head and its upload, if it has one. The hold must last until the message is queued.
    #[inline]
    pub(super) fn join_upload(&mut self, outgoing: &mut Outgoing) -> Result<Option<BodyHold>, BrokerError> {
        outgoing.upload.take().map_or(Ok(None), |upload| self.finish_upload(outgoing, *upload))
    }

    #[cold]
    fn finish_upload(&mut self, outgoing: &mut Outgoing, mut upload: Upload) -> Result<Option<BodyHold>, BrokerError> {
        let head = &outgoing.message;
        if upload.body.is_none() {
            outgoing.message = head.made_whole([head.bytes(), &upload.rest].concat());
            return Ok(None);
        }
        if let Err(error) = self.write_chunk(&mut upload) {
            outgoing.transaction.inspect(|id| self.doom(*id, &error));
            return Err(error);
        }
        let chunks = upload.body.as_ref().map(|body| self.broker.storage.bodies.describe(body, upload.size_bytes));
        outgoing.message = head.amended(|_, amendments| amendments.chunks = chunks);
        Ok(upload.body)
    }

    /// Puts the bodies together for a consumer that does not stream, and takes out the deliveries for which that fails.
    #[cold]
    pub(super) fn make_deliveries_whole(&mut self, id: ConsumerId, deliveries: &mut Vec<Delivery>) {
        if deliveries.iter().all(|delivery| delivery.message.chunks().is_none())
            || self.consumers.get(&id).is_some_and(|consuming| consuming.consumer.request.streams)
        {
            return;
        }
        let count = deliveries.len();
        deliveries.retain_mut(|delivery| match self.whole_for(id, delivery) {
            Some(whole) => {
                delivery.message = whole;
                true
            }
            None => false,
        });
        if deliveries.len() < count {
            self.grant(id, (count - deliveries.len()) as u32);
            self.resume_credited();
            self.broker.finish(&mut self.turn);
        }
    }

    fn whole_for(&mut self, id: ConsumerId, delivery: &Delivery) -> Option<Arc<Message>> {
        let Delivery { message, receipt, .. } = delivery;
        if let Some(Err(error)) = message.chunks().map(|chunks| chunks.check_fits_memory()) {
            let reason =
                format!("the message is too large for any consumer but one of Artemis's Core protocol: {error}");
            tracing::warn!(id = &*message.id(), reason, "a message is not delivered");
            if let Some(queue) = self.queue_of(*receipt).filter(|_| receipt.slot != Receipt::NOTHING_HELD) {
                queue.lock(&self.broker.storage).refuse_whole(id, *receipt, &reason, &mut self.turn);
            }
            return None;
        }
        self.broker.storage.make_whole(message).inspect_err(|error| self.set_aside(*receipt, error)).ok()
    }

    fn write_chunk(&mut self, upload: &mut Upload) -> Result<(), BrokerError> {
        self.broker.storage.bodies.append(&mut upload.body, &upload.destination, &upload.rest, &mut self.turn)?;
        upload.rest.clear();
        Ok(())
    }
}
