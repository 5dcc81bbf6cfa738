//! Where a message goes, from its address and its routing type.

use std::collections::HashMap;

use trunkline_artemis::{Dialect, Qualified, Routing, from_utf16};
use trunkline_broker::{BrokerError, Client, SubscriptionName};
use trunkline_filter::{MessageFields, Selector};
use trunkline_message::{Address, Message};

use super::catalogue::{name_of, subscription, temporary};
use super::{Refusal, bindings, queues};

/// Addresses that one connection remembers before it starts afresh.
const ADDRESSES_CACHED_MAX: usize = 1024;

pub(super) enum Target {
    Destination(Address),
    /// One multicast queue, by its qualified name.
    Subscription(Address, SubscriptionName),
    Spread(Spread),
    /// A temporary destination that has gone. Artemis takes such a reply too, and nobody gets it.
    Gone,
}

/// Anycast queues that take turns, and the topic of the same name if the message is for that too.
pub(super) struct Spread {
    queues: Vec<(Address, Option<Selector>)>,
    topic: Option<Address>,
}

impl Spread {
    /// `None` if no queue's filter takes the message.
    pub fn choose(&self, message: &Message, turn: &mut usize) -> Option<Address> {
        let fields = MessageFields::new(message, 0);
        let places = (1..=self.queues.len()).map(|step| (*turn + step) % self.queues.len());
        let at = { places }.find(|at| self.queues[*at].1.as_ref().is_none_or(|selector| selector.matches(&fields)));
        *turn = at.unwrap_or(*turn);
        match (at.map(|at| &self.queues[at].0), &self.topic) {
            (Some(queue), Some(topic)) => Some(Address::queue(format!("{queue},{topic}"))),
            (queue, topic) => queue.or(topic.as_ref()).cloned(),
        }
    }
}

/// With the place of the queue that took the last message.
type Known = (Target, usize);

/// By the address in UTF-16.
#[derive(Default)]
pub(super) struct Targets {
    generation: u64,
    by_routing: [HashMap<Box<[u8]>, Known>; 3],
}

impl Targets {
    #[inline]
    pub fn get(
        &mut self,
        address: &[u8],
        routing: Option<Routing>,
        dialect: Dialect,
        client: &mut Client,
    ) -> Result<&mut Known, Refusal> {
        let generation = client.generation();
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.by_routing.iter_mut().for_each(HashMap::clear);
        }
        let known = &mut self.by_routing[routing.map_or(2, |routing| routing as usize)];
        // A temporary destination can come back with its owner, and that changes no generation.
        if known.get(address).is_none_or(|(target, _)| matches!(target, Target::Gone)) {
            if known.len() >= ADDRESSES_CACHED_MAX {
                known.clear();
            }
            // It starts anywhere, so that senders of one message each do not all pick the same queue.
            let turn = client.next_serial();
            let turn = (turn.source.wrapping_add(turn.sequence) % 1021) as usize;
            known.insert(address.into(), (resolve(&from_utf16(address), routing, dialect, client)?, turn));
        }
        Ok(known.get_mut(address).expect("it is there by now"))
    }
}

pub(super) fn resolve(
    name: &str,
    routing: Option<Routing>,
    dialect: Dialect,
    client: &mut Client,
) -> Result<Target, Refusal> {
    super::refusal::check_name(name)?;
    queues::refuse_management(name)?;
    let Qualified { address, queue, is_qualified } = Qualified::new(name);
    let known = dialect.prefixed(address).or_else(|| temporary(address, client));
    let routing = known.as_ref().map(|known| Routing::of(known.kind)).or(routing);
    let may_have_gone = known.is_none() && looks_temporary(address);
    let address = match known {
        Some(known) if known.kind.is_temporary() => return Ok(Target::Destination(known)),
        known => known.map_or_else(|| address.into(), |known| known.name),
    };
    let topic = Address::topic(address.clone());
    if is_qualified {
        return match subscription(queue, client).filter(|request| request.destination == topic) {
            Some(request) => Ok(Target::Subscription(topic, name_of(&request).clone())),
            None if routing == Some(Routing::Multicast) => Err(Refusal::no_such_queue(name)),
            None => Ok(Target::Destination(Address::queue(queue))),
        };
    }
    let bound = if routing == Some(Routing::Multicast) { Vec::new() } else { bindings::queues_on(&address, client) };
    let has_topic = routing != Some(Routing::Anycast) && client.has_destination(&topic);
    Ok(match &bound[..] {
        [] if !has_topic && may_have_gone => Target::Gone,
        [] if routing == Some(Routing::Anycast) => Target::Destination(Address::queue(address)),
        [] => Target::Destination(topic),
        [only] if only.selector.is_none() && !has_topic => Target::Destination(only.queue.clone()),
        _ => {
            let compiled =
                bound.into_iter().map(|it| Ok((it.queue, it.selector.as_deref().map(Selector::parse).transpose()?)));
            let queues = compiled.collect::<Result<_, BrokerError>>()?;
            Target::Spread(Spread { queues, topic: has_topic.then_some(topic) })
        }
    })
}

/// A message does not say that its address is temporary. Core's clients name those by a UUID, and the others from `ID:`.
fn looks_temporary(name: &str) -> bool {
    let name = name.strip_prefix("jms.tempqueue.").or_else(|| name.strip_prefix("jms.temptopic.")).unwrap_or(name);
    let is_uuid = name.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    name.starts_with("ID:") || (is_uuid && name.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit()))
}
