//! Consumes the remote queue and stores in the local one.

use trunkline_broker::{BrokerError, Client, Event};

use super::remote::{Heard, Remote, Role, WINDOW};
use super::{Bridge, Direction};
use crate::intake::Intake;
use crate::pump::{Machine, Periods, Ticker};

pub(super) struct Receiver<'a> {
    bridge: &'a Bridge,
    client: Client,
    remote: Box<dyn Remote>,
    ticker: Ticker,
    /// All go to one queue, so they are safe in the order in which they came.
    intake: Intake<()>,
    /// Messages that are safe here and not yet acknowledged there.
    owed_count: usize,
    /// Why it stores no more, and says goodbye once it has acknowledged what it has stored.
    ending: Option<Result<(), String>>,
}

fn unstored(error: BrokerError) -> String {
    format!("a message cannot be stored: {error}")
}

impl<'a> Receiver<'a> {
    pub fn new(bridge: &'a Bridge, client: Client, remote: Box<dyn Remote>) -> Self {
        Self {
            bridge,
            client,
            remote,
            ticker: Ticker::default(),
            intake: Intake::default(),
            owed_count: 0,
            ending: None,
        }
    }

    /// Withheld acknowledgements keep the rest of a backlog where other consumers can have it.
    fn has_fetched_enough(&self) -> bool {
        let Bridge { settings, broker, .. } = self.bridge;
        let waiting =
            || broker.destination(&settings.queue).map(|it| it.counts.depth.saturating_sub(it.counts.in_flight));
        settings.direction == Direction::Both && waiting().is_ok_and(|count| count >= u64::from(WINDOW))
    }
}

impl Machine for Receiver<'_> {
    fn begin_turn(&mut self, now_ms: u64) -> bool {
        self.client.begin_turn(now_ms);
        !self.client.is_blocked() && !self.client.is_ahead_of_disk()
    }

    fn receive(&mut self, input: &mut &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let mut heard = Vec::new();
        let read = self.remote.read(input, &mut self.client, &mut heard, out);
        for heard in heard {
            if let (Heard::Message(message), None) = (heard, &self.ending) {
                self.ending = self.intake.store(message, (), &mut self.client).map_err(unstored).err().map(Err);
            }
        }
        if let Err(reason) = read {
            self.ending.get_or_insert(Err(reason));
        }
        Ok(())
    }

    fn produce(&mut self, out: &mut Vec<u8>) -> Result<bool, String> {
        if self.client.is_dismissed() {
            return Err("an operator closed the connection".into());
        } else if self.remote.periods().is_none() {
            return self.ending.take().map_or(Ok(false), |ending| ending.map(|()| false));
        }
        self.client.flush();
        while let Some(event) = self.client.next_event() {
            if let Event::Unparked { ticket, result } = event {
                self.intake.unpark(ticket, result).map_or(Ok(()), |((), error)| Err(unstored(error)))?;
            }
        }
        self.owed_count += self.intake.take_synced(&mut self.client).map_err(unstored)?.len();
        self.client.flush();
        // Also before each acknowledgement, or it would fetch again what the sender has begun to give back.
        if self.ending.is_none() && (self.ticker.is_due(self.client.now_ms()) || self.owed_count > 0) {
            self.bridge.note_up(Role::Receiver);
            self.ending = (!self.bridge.is_wanted(Role::Receiver)).then_some(Ok(()));
        }
        if self.owed_count > 0 && (self.ending.is_some() || !self.has_fetched_enough()) {
            self.bridge.note_crossed(Role::Receiver, self.owed_count);
            self.remote.acknowledge(std::mem::take(&mut self.owed_count), out)?;
        }
        let Some(ending) = self.ending.take_if(|_| self.intake.is_empty()) else { return Ok(false) };
        self.remote.part(out)?;
        ending.map(|()| true)
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        self.remote.keep_alive(out);
    }

    fn periods(&self) -> Option<Periods> {
        self.remote.periods()
    }
}
