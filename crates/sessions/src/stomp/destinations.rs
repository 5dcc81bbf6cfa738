//! A connection's destination names: its own temporary ones, and a cache of the one it sent to last.

use std::collections::HashMap;

use trunkline_broker::Client;
use trunkline_message::Address;
use trunkline_stomp::{Frame, TemporaryNames, has_destination_prefix, parse_destination};

use super::Refusal;

#[derive(Default)]
pub(super) struct Destinations {
    temporaries: HashMap<String, Address>,
    spellings: HashMap<Address, String>,
    last_sent: Option<(Vec<u8>, Address)>,
}

impl Destinations {
    /// Reads a name. `/temp-queue/NAME` makes a destination of this connection's own on first use.
    pub fn parse(&mut self, text: &str, client: &mut Client) -> Result<Address, Refusal> {
        parse_destination(text, |kind, spelling| {
            if let Some(known) = self.temporaries.get(spelling) {
                return Ok(known.clone());
            }
            // Java clients expect a connection id and a number.
            let address = Address::new(kind, format!("{}:{}", client.connection_id(), self.temporaries.len() + 1));
            client.create_destination(&address)?;
            self.temporaries.insert(spelling.to_owned(), address.clone());
            self.spellings.insert(address.clone(), spelling.to_owned());
            Ok(address)
        })
    }

    pub fn of_send(&mut self, frame: &Frame<'_>, client: &mut Client) -> Result<Address, Refusal> {
        let raw =
            frame.raw_destination().ok_or_else(|| Refusal::new("SEND received without a Destination specified!"))?;
        if let Some((_, address)) = self.last_sent.as_ref().filter(|(last, _)| last == raw) {
            return Ok(address.clone());
        }
        let address = self.parse(&frame.destination().unwrap_or_default(), client)?;
        self.last_sent = Some((raw.to_vec(), address.clone()));
        Ok(address)
    }

    pub fn reply_to(&mut self, frame: &Frame<'_>, client: &mut Client) -> Result<Option<Address>, Refusal> {
        frame.reply_to().filter(|text| has_destination_prefix(text)).map(|text| self.parse(&text, client)).transpose()
    }
}

impl TemporaryNames for Destinations {
    fn own_name(&self, address: &Address) -> Option<&str> {
        self.spellings.get(address).map(String::as_str)
    }
}
