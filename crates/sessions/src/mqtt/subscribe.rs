//! SUBSCRIBE and UNSUBSCRIBE (sections 3.8 to 3.11 and 4.8).

use trunkline_broker::{Client, Topic};
use trunkline_mqtt::{
    Filter, Options, Packet, Properties, PropertyId, QoS, Reason, RetainHandling, Version, Violation,
};

use super::filters::Terms;
use super::{Mqtt, refusal};
use crate::context::Context;

/// Subscriptions of one session: enough for a gateway with one for each device. A further one is refused.
const FILTERS_MAX: usize = 100_000;

impl Mqtt {
    pub(super) fn subscribe(
        &mut self,
        id: u16,
        properties: Properties<'_>,
        filters: &[(&str, Options)],
        context: &mut Context,
    ) -> Result<(), Violation> {
        let subscription_id = properties.number(PropertyId::SubscriptionId);
        let mut outcomes = Vec::new();
        for &(text, mut options) in filters {
            let filter = self.read_filter(text)?;
            if options.no_local && filter.as_ref().is_ok_and(|filter| filter.is_shared) {
                return Err(Violation::protocol("a shared subscription cannot have the option no local"));
            }
            // As in Mosquitto, a bridge gets nothing back that it has sent, and learns what is to be retained.
            if self.peer.is_old_bridge && filter.as_ref().is_ok_and(|filter| !filter.is_shared) {
                (options.no_local, options.retain_as_published) = (true, true);
            }
            let terms = Terms { options, id: subscription_id };
            let outcome = filter.and_then(|filter| self.add_filter(text, &filter, terms, &mut context.client));
            outcomes.push(outcome.map(|()| Reason(options.qos as u8)));
        }
        self.answer(outcomes, context, |properties, reasons| Packet::SubAck { id, properties, reasons })
    }

    pub(super) fn unsubscribe(&mut self, id: u16, filters: &[&str], context: &mut Context) -> Result<(), Violation> {
        let mut outcomes = Vec::new();
        for text in filters {
            outcomes.push(match self.read_filter(text)? {
                Ok(filter) => Ok(self.remove_filter(text, &filter, &mut context.client)?),
                Err(problem) => Err(problem),
            });
        }
        self.answer(outcomes, context, |properties, reasons| Packet::UnsubAck { id, properties, reasons })
    }

    pub(super) fn open_inbox(&mut self, client: &mut Client) -> Result<(), Violation> {
        if self.filters.inbox.is_none() {
            self.filters.inbox = Some(client.open_inbox(self.window.size()).map_err(refusal)?);
        }
        Ok(())
    }

    pub(super) fn restore_filter(
        &mut self,
        text: &str,
        options: Options,
        id: Option<u32>,
        client: &mut Client,
    ) -> Result<(), Violation> {
        let options = Options { retain_handling: RetainHandling::Never, ..options };
        let filter = Filter::parse(text)?;
        match self.attach(text, &filter, Terms { options, id }, client) {
            // Its user has lost the right meanwhile. What the filter has collected is then delivered to nobody.
            Err(problem) if problem.reason == Reason::NOT_AUTHORIZED => {
                let left =
                    if filter.is_shared { client.end_membership(text) } else { client.unlisten(&filter.pattern) };
                left.map_err(refusal)?;
                self.notes.forget_filter(text, client)
            }
            result => result,
        }
    }

    /// Version 5 can refuse one filter of a request. For the others, a malformed one breaks the protocol.
    fn read_filter(&self, text: &str) -> Result<Result<Filter, Violation>, Violation> {
        if self.peer.is_v5() { Ok(Filter::parse(text)) } else { Filter::parse(text).map(Ok) }
    }

    /// The note goes first: a session that resumes sets up whatever its notes name.
    fn add_filter(&mut self, text: &str, filter: &Filter, terms: Terms, client: &mut Client) -> Result<(), Violation> {
        let is_new = !self.has_filter(text, filter);
        if is_new && self.filters.count() >= FILTERS_MAX {
            let text = format!("a session cannot have more than {FILTERS_MAX} subscriptions");
            return Err(Violation::new(Reason::QUOTA_EXCEEDED, text));
        }
        self.notes.keep_filter(text, terms.options, terms.id, client)?;
        self.attach(text, filter, terms, client).or_else(|mut problem| {
            if is_new {
                self.notes.forget_filter(text, client)?;
            }
            if problem.reason == Reason::TOPIC_NAME_INVALID {
                problem.reason = Reason::TOPIC_FILTER_INVALID;
            }
            Err(problem)
        })
    }

    fn has_filter(&self, text: &str, filter: &Filter) -> bool {
        match filter.is_shared {
            true => self.filters.shared_consumer(text).is_some(),
            false => self.filters.has_own(&filter.pattern),
        }
    }

    fn attach(&mut self, text: &str, filter: &Filter, terms: Terms, client: &mut Client) -> Result<(), Violation> {
        self.open_inbox(client)?;
        self.outbound.forget_grant();
        let (options, pattern) = (terms.options, &filter.pattern);
        if filter.is_shared {
            let consumer = match self.filters.shared_consumer(text) {
                Some(consumer) => consumer,
                None => client.join(text, pattern, self.window.size()).map_err(refusal)?,
            };
            self.filters.set_shared(text, consumer, terms);
            return Ok(());
        }
        let retroactive = match options.retain_handling {
            RetainHandling::Always => true,
            RetainHandling::IfNew => !self.filters.has_own(pattern),
            RetainHandling::Never => false,
        };
        let lasting = options.qos != QoS::AtMostOnce;
        self.filters.inbox.inspect(|inbox| self.outbound.pace.follow(*inbox, options.qos, client));
        let topic = Topic { pattern: pattern.clone(), no_local: options.no_local, lasting, retroactive };
        client.listen(&topic).map_err(refusal)?;
        self.filters.set_own(pattern, terms);
        Ok(())
    }

    fn remove_filter(&mut self, text: &str, filter: &Filter, client: &mut Client) -> Result<Reason, Violation> {
        if !self.has_filter(text, filter) {
            return Ok(Reason::NO_SUBSCRIPTION_EXISTED);
        }
        self.outbound.forget_grant();
        if let Some(consumer) = self.filters.shared_consumer(text) {
            self.outbound.return_unsent_of(consumer, client);
            self.filters.remove_shared(text);
            client.leave(text, consumer).map_err(refusal)?;
        } else {
            client.unlisten(&filter.pattern).map_err(refusal)?;
            self.filters.remove_own(&filter.pattern);
        }
        self.notes.forget_filter(text, client)?;
        Ok(Reason::SUCCESS)
    }

    /// Retained messages wait for the answer, so that they follow it.
    fn answer(
        &self,
        outcomes: Vec<Result<Reason, Violation>>,
        context: &mut Context,
        packet: impl for<'a> Fn(Properties<'a>, &'a [u8]) -> Packet<'a>,
    ) -> Result<(), Violation> {
        let problem = outcomes.iter().find_map(|outcome| outcome.as_ref().err());
        // Version 3.1 has no code for a failure.
        if let Some(problem) = problem.filter(|_| self.peer.version == Version::V3_1) {
            return Err(problem.clone());
        }
        let code = |outcome: &Result<Reason, Violation>| outcome.as_ref().unwrap_or_else(|problem| &problem.reason).0;
        let reasons: Vec<_> = outcomes.iter().map(code).collect();
        context.events_after = context.client.barrier().map_err(refusal)?;
        context.replies.push(context.events_after, |out| {
            self.peer.write_answer(problem, out, |properties, out| {
                packet(properties, &reasons).encode(self.peer.version, out);
            });
        });
        Ok(())
    }
}
