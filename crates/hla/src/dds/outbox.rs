//! The sending half of a link: a stream of messages, each after its length, cut into frames.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use trunkline_dds::{DataWriter, DdsType};
use trunkline_rti::NodeId;

use super::limits::{FRAME_BYTES_MAX, UNSENT_BYTES_MAX};
use super::pressure::Load;

pub const FORMAT_VERSION: u32 = 1;

#[derive(DdsType)]
#[dds(name = "trunkline::hla::Frame", appendable)]
pub struct Frame {
    pub version: u32,
    /// Rises each time that two processes lose each other. A stream begins afresh with each.
    pub epoch: u64,
    /// From 0 in each epoch.
    pub number: u64,
    pub bytes: Vec<u8>,
}

struct Outbox {
    queue: mpsc::UnboundedSender<(Load, Arc<[u8]>)>,
    unsent_bytes: Arc<AtomicUsize>,
}

#[derive(Default)]
pub struct Outboxes(Mutex<HashMap<NodeId, Outbox>>);

impl Outboxes {
    /// Takes the place of the peer's earlier outbox. The task that it gives ends if the stream breaks.
    pub fn open(&self, peer: NodeId, epoch: u64, writer: DataWriter<Frame>) -> impl Future<Output = ()> + use<> {
        let ((queue, mut messages), unsent_bytes) = (mpsc::unbounded_channel(), Arc::new(AtomicUsize::new(0)));
        self.0.lock().insert(peer, Outbox { queue, unsent_bytes: unsent_bytes.clone() });
        async move {
            let mut stream =
                Stream { writer, frame: Frame { version: FORMAT_VERSION, epoch, number: 0, bytes: Vec::new() } };
            stream.writer.wait_for_readers_async(1).await;
            // The first frame is empty, and tells the peer of the epoch.
            while stream.flush().await.is_ok() {
                let Some(first) = messages.recv().await else { return };
                let mut next = Some(first);
                while let Some((_load, message)) = next.take().or_else(|| messages.try_recv().ok()) {
                    if messages.is_closed() || stream.write(&message).await.is_err() {
                        return;
                    }
                    unsent_bytes.fetch_sub(message.len(), Relaxed);
                }
            }
        }
    }

    pub fn close(&self, peer: NodeId) {
        self.0.lock().remove(&peer);
    }

    pub fn is_open(&self, peer: NodeId) -> bool {
        self.0.lock().get(&peer).is_some_and(|outbox| !outbox.queue.is_closed())
    }

    /// A message that does not fit closes the outbox, so that none after it goes either.
    pub fn send(&self, peer: NodeId, load: Load, message: Arc<[u8]>) {
        let mut outboxes = self.0.lock();
        let Some(outbox) = outboxes.get(&peer) else { return };
        let unsent_bytes = outbox.unsent_bytes.fetch_add(message.len(), Relaxed) + message.len();
        if unsent_bytes > UNSENT_BYTES_MAX || outbox.queue.send((load, message)).is_err() {
            outboxes.remove(&peer);
        }
    }
}

struct Stream {
    writer: DataWriter<Frame>,
    frame: Frame,
}

impl Stream {
    async fn write(&mut self, message: &[u8]) -> trunkline_dds::Result<()> {
        for mut rest in [&(message.len() as u32).to_le_bytes()[..], message] {
            while !rest.is_empty() {
                if self.frame.bytes.len() == FRAME_BYTES_MAX {
                    self.flush().await?;
                }
                let part;
                (part, rest) = rest.split_at(rest.len().min(FRAME_BYTES_MAX - self.frame.bytes.len()));
                self.frame.bytes.extend_from_slice(part);
            }
        }
        Ok(())
    }

    async fn flush(&mut self) -> trunkline_dds::Result<()> {
        self.writer.write_async(&self.frame).await?;
        self.writer.flush();
        self.frame.number += 1;
        self.frame.bytes.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dds::pressure::Pressure;

    #[test]
    fn a_message_past_1_gb_closes_the_outbox() {
        let (outboxes, pressure, peer) = (Outboxes::default(), Arc::new(Pressure::default()), NodeId(1));
        let ((queue, messages), megabyte) = (mpsc::unbounded_channel(), Arc::<[u8]>::from(vec![0; 1 << 20]));
        outboxes.0.lock().insert(peer, Outbox { queue, unsent_bytes: Arc::default() });
        (0..1024).for_each(|_| outboxes.send(peer, pressure.add(0), megabyte.clone()));
        assert!(outboxes.is_open(peer));
        outboxes.send(peer, pressure.add(0), [0].into());
        assert_eq!((outboxes.is_open(peer), messages.is_closed(), messages.len()), (false, true, 1024));
    }
}
