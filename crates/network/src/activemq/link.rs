//! One link to ActiveMQ: its opening, and which half each frame and event is for.

use std::sync::Arc;

use tokio::sync::watch;
use trunkline_broker::{Client, Event};
use trunkline_openwire::{BrokerId, BrokerInfo, Command, Frame, MessageDispatch, ProducerInfo, WireMessage};

use super::ADVISORY_PREFIX;
use super::forwarding::Forwarding;
use super::offers::{Desk, Offers};
use super::pact::{Pact, properties_of};
use super::receiving::{Receiving, refuse};
use crate::openwire::Channel;
use crate::pump::{Machine, OUTPUT_BYTES_MAX, Periods, Ticker};
use crate::{Connector, Meter, Network, Target};

enum Opening<'a> {
    /// It waits for the peer's `BrokerInfo`.
    Calling(&'a Connector),
    Answering(Box<BrokerInfo>),
}

pub(super) struct Link<'a> {
    network: &'a Network,
    meter: &'a Meter,
    client: Client,
    channel: Channel,
    opening: Option<Opening<'a>>,
    pact: Option<Arc<Pact>>,
    forwarding: Option<Forwarding<'a>>,
    receiving: Option<Receiving>,
    offers: Option<Offers>,
    changes: watch::Receiver<()>,
    /// Pace the following of demand, and the looking for what is overdue.
    demand_ticker: Ticker,
    ticker: Ticker,
}

impl<'a> Link<'a> {
    pub fn calling(
        network: &'a Network,
        meter: &'a Meter,
        client: Client,
        channel: Channel,
        by: &'a Connector,
    ) -> Self {
        Self::new(network, meter, client, channel, Opening::Calling(by))
    }

    pub fn answering(
        network: &'a Network,
        meter: &'a Meter,
        client: Client,
        channel: Channel,
        peer: BrokerInfo,
    ) -> Self {
        Self::new(network, meter, client, channel, Opening::Answering(Box::new(peer)))
    }

    fn new(network: &'a Network, meter: &'a Meter, client: Client, channel: Channel, opening: Opening<'a>) -> Self {
        let mut changes = network.changes();
        changes.mark_changed();
        Self {
            network,
            meter,
            client,
            channel,
            opening: Some(opening),
            pact: None,
            forwarding: None,
            receiving: None,
            offers: None,
            changes,
            demand_ticker: Ticker::default(),
            ticker: Ticker::default(),
        }
    }

    fn own(&self) -> (BrokerId, String) {
        (BrokerId { value: self.network.id().to_string().into() }, self.network.broker().name().into())
    }

    /// Says who this broker is and logs in. ActiveMQ answers none of it, and hangs up on a login that it refuses.
    fn introduce(&mut self, connector: &Connector, peer: &BrokerInfo, out: &mut Vec<u8>) -> Result<(), String> {
        let pact = Pact::of_connector(connector, self.own(), peer)?;
        let name = &self.network.distinct_name(connector);
        let info = BrokerInfo {
            broker_id: Some(pact.own_id.clone()),
            broker_name: Some(pact.own_name.clone()),
            broker_url: self.network.urls().iter().find(|url| url.parse::<Target>().is_ok()).cloned(),
            network_connection: true,
            duplex_connection: pact.terms.duplex,
            network_properties: Some(properties_of(connector, name)),
            ..BrokerInfo::default()
        };
        let (channel, client_id) = (&mut self.channel, format!("{name}_{}_outbound", pact.own_name));
        channel.tell(info, out)?;
        channel.tell(channel.login(client_id, connector.user.as_deref(), connector.password.as_deref()), out)?;
        channel.tell(channel.session(), out)?;
        channel.tell(ProducerInfo { producer_id: channel.producer(), ..ProducerInfo::default() }, out)?;
        self.begin(pact, out)
    }

    /// Takes up a link that the peer has dialled, on the first turn.
    fn answer(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        match self.opening.take_if(|opening| matches!(opening, Opening::Answering(_))) {
            Some(Opening::Answering(peer)) => self.begin(Pact::of_caller(self.own(), &peer)?, out),
            _ => Ok(()),
        }
    }

    fn begin(&mut self, pact: Pact, out: &mut Vec<u8>) -> Result<(), String> {
        let (pact, shared) = (Arc::new(pact), &self.network.foreign);
        // The same on every link with this peer, so that no topic's subscription for it keeps what it has sent.
        self.client.send_as(format!("NC_{}", pact.peer_name));
        if pact.forwards {
            let forwarding = Forwarding::new(pact.clone(), shared, &mut self.client);
            forwarding.listener(&self.channel).map_or(Ok(()), |listener| self.channel.tell(listener, out))?;
            self.forwarding = Some(forwarding);
        }
        self.receiving = pact.receives.then(Receiving::default);
        shared.add(self.channel.connection.clone(), pact.clone());
        self.meter.up(&pact.peer_name, pact.terms.duplex);
        self.pact = Some(pact);
        Ok(())
    }

    fn handle(&mut self, frame: Frame<'_>, out: &mut Vec<u8>) -> Result<(), String> {
        let Some(pact) = self.pact.clone() else {
            return match (&frame.command, &self.opening) {
                (Command::BrokerInfo(peer), Some(Opening::Calling(connector))) => self.introduce(connector, peer, out),
                _ => Ok(()),
            };
        };
        let (client, request) = (&mut self.client, frame.response_required.then_some(frame.command_id));
        let is_advisory =
            |wire: &WireMessage<'_>| wire.destination.iter().any(|it| it.name.starts_with(ADVISORY_PREFIX));
        match (frame.command, &mut self.forwarding, &mut self.receiving) {
            (Command::MessageDispatch(MessageDispatch { message: Some(wire), .. }), Some(forwarding), _)
            | (Command::Message(wire), Some(forwarding), _)
                if is_advisory(&wire) && request.is_none() =>
            {
                let ack = forwarding.heed(&wire, &self.channel, client).map_err(|error| error.to_string())?;
                ack.map_or(Ok(()), |ack| self.channel.tell(ack, out))
            }
            (Command::Message(wire), forwarding, Some(receiving)) => {
                if let Some(forwarding) = forwarding {
                    forwarding.presume(wire.reply_to.as_ref(), &None, client);
                }
                receiving
                    .take((wire, request), &pact, &self.network.foreign, client)
                    .or_else(|failure| refuse(failure, &mut self.channel, out))
            }
            (Command::Message(_), ..) => Err("it sent a message against the direction of the link".into()),
            (Command::Response(response), Some(forwarding), _) => {
                self.meter.count_sent(forwarding.confirm(response.correlation_id, client).into());
                Ok(())
            }
            (Command::ExceptionResponse(response), Some(forwarding), _) => {
                forwarding.refuse(response.correlation_id, &response.exception, client)
            }
            (Command::BrokerSubscriptionInfo(info), Some(forwarding), _) if !pact.terms.static_only => {
                let listed = info.subscriptions.unwrap_or_default();
                forwarding.holders.synchronise(&listed, &pact, client).map_err(|error| error.to_string())
            }
            (Command::ConsumerInfo(listener), _, Some(_)) if self.offers.is_none() => {
                self.offers = Some(Offers::new(listener.consumer_id, &pact, client));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn follow_demand(&mut self, pact: &Pact, out: &mut Vec<u8>) -> Result<(), String> {
        let (now_ms, shared) = (self.client.now_ms(), &self.network.foreign);
        let is_tick = self.ticker.is_due(now_ms);
        self.offers.iter_mut().filter(|_| is_tick).for_each(|offers| offers.expire(now_ms));
        let has_news = self.changes.has_changed().unwrap_or(false) || self.offers.iter().any(|offers| offers.is_stale);
        if has_news && out.len() < OUTPUT_BYTES_MAX && self.demand_ticker.is_due(now_ms) {
            self.changes.mark_unchanged();
            let demand = self.network.demand();
            self.forwarding.iter_mut().for_each(|forwarding| forwarding.note_demand(&demand));
            let mut desk = Desk { pact, shared, client: &mut self.client, channel: &mut self.channel, out };
            self.offers.iter_mut().try_for_each(|offers| offers.reconcile(&demand, &mut desk))?;
        }
        self.forwarding.iter_mut().for_each(|forwarding| forwarding.reconcile(is_tick, &mut self.client));
        Ok(())
    }

    /// Takes the broker's events for as long as what they bring can leave.
    fn deliver(&mut self, pact: &Pact, out: &mut Vec<u8>) -> Result<(), String> {
        let (client, channel, shared) = (&mut self.client, &mut self.channel, &self.network.foreign);
        let mut desk = Desk { pact, shared, client, channel, out };
        while self.forwarding.as_mut().map_or(Ok(true), |it| it.flush(self.offers.as_mut(), &mut desk))?
            && desk.out.len() < OUTPUT_BYTES_MAX
            && let Some(event) = desk.client.next_event()
        {
            match (event, &mut self.forwarding, &mut self.receiving) {
                (Event::Deliveries { consumer, queue, deliveries }, Some(forwarding), _) => {
                    forwarding.take(consumer, queue, deliveries);
                }
                (Event::Unparked { ticket, result }, _, Some(receiving)) => {
                    receiving.unpark(ticket, result).or_else(|failure| refuse(failure, desk.channel, desk.out))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Machine for Link<'_> {
    fn begin_turn(&mut self, now_ms: u64) -> bool {
        self.client.begin_turn(now_ms);
        !self.client.is_blocked() && !self.client.is_ahead_of_disk() && self.client.paused_until_ms().is_none()
    }

    fn receive(&mut self, input: &mut &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        self.answer(out)?;
        while let Some(frame) = self.channel.next(input, out)? {
            self.handle(frame, out)?;
        }
        Ok(())
    }

    fn produce(&mut self, out: &mut Vec<u8>) -> Result<bool, String> {
        if self.client.is_dismissed() || self.client.is_evicted() {
            return Err("an operator or a newer link closed the connection".into());
        } else if let Some(reason) = self.client.withdrawn() {
            return Err(reason.to_string());
        }
        self.answer(out)?;
        let Some(pact) = self.pact.clone() else { return Ok(false) };
        self.follow_demand(&pact, out)?;
        self.client.flush();
        self.deliver(&pact, out)?;
        if let Some(receiving) = &mut self.receiving {
            self.meter.count_received(receiving.confirm(&mut self.client, &mut self.channel, out)? as u64);
        }
        self.client.flush();
        Ok(false)
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        self.channel.keep_alive(out);
    }

    fn periods(&self) -> Option<Periods> {
        self.pact.as_ref().map(|_| self.channel.periods())
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.forwarding.iter_mut().for_each(|forwarding| forwarding.close(&mut self.client));
        self.network.foreign.remove(&self.channel.connection);
    }
}
