//! A large message on its way out. A chunk is read from the log only when both the consumer's window and the
//! connection have room for it, and the consumer gets no other message meanwhile.

use std::collections::VecDeque;

use trunkline_artemis::{self as wire, Packet, write_large_delivery};
use trunkline_broker::{BrokerError, Client, ConsumerId, Delivery, Download, Receipt};

use super::consumer::Consumer;
use crate::Wire;

pub(super) struct Outflow {
    download: Download,
    receipt: Receipt,
    is_in_line: bool,
}

impl Outflow {
    /// Writes the head of a message that has chunks. With `None`, the delivery has been settled instead.
    pub fn begin(
        Delivery { message, receipt, .. }: &Delivery,
        facts: &wire::Delivery<'_>,
        client: &mut Client,
        out: &mut Vec<u8>,
    ) -> Option<Box<Self>> {
        let download = client.begin_download(message).inspect_err(|error| client.set_aside(*receipt, error)).ok()??;
        write_large_delivery(message, download.size_bytes(), facts, out)
            .inspect_err(|error| client.settle(&[*receipt], &crate::undeliverable(Wire::Core, error)))
            .ok()?;
        Some(Box::new(Self { download, receipt: *receipt, is_in_line: false }))
    }
}

impl Consumer {
    /// Joins those that may be sent a chunk. A stopped session does too, since its application may have the message.
    #[inline]
    pub fn line_up(&mut self, flowing: &mut VecDeque<ConsumerId>) {
        if let Some(outflow) = self.outflow.as_mut().filter(|outflow| !outflow.is_in_line && self.window_bytes > 0) {
            outflow.is_in_line = true;
            flowing.push_back(self.id);
        }
    }

    /// After an error the client waits for the rest in vain, so its connection has to end.
    pub fn send_chunk(
        &mut self,
        scratch: &mut Vec<u8>,
        client: &mut Client,
        out: &mut Vec<u8>,
    ) -> Result<(), BrokerError> {
        let Some(mut outflow) = self.outflow.take_if(|outflow| outflow.is_in_line) else { return Ok(()) };
        outflow.is_in_line = false;
        let chunk =
            outflow.download.next_chunk(scratch).inspect_err(|error| client.set_aside(outflow.receipt, error))?;
        if let Some((bytes, is_last)) = chunk {
            let start = out.len();
            Packet::ReceiveChunk { bytes, continues: !is_last, consumer: self.number }.encode(
                self.channel,
                self.dialect,
                out,
            );
            self.window_bytes -= (out.len() - start) as i64;
            self.outflow = (!is_last).then_some(outflow);
        }
        Ok(())
    }
}
