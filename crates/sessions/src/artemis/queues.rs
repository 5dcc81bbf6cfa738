//! Creating and deleting addresses and queues.

use trunkline_artemis::{
    Dialect, ErrorCode, Filter, Packet, Qualified, QueueOptions, Routing, SubscriptionQueue, property,
};
use trunkline_broker::limits::CONSUMERS_PER_CLIENT_MAX;
use trunkline_broker::{BrokerError, Client, Declared, QueueFacts, Subscribe, Subscription, SubscriptionName};
use trunkline_filter::Selector;
use trunkline_message::{Address, AddressKind};

use super::bindings::{self, Binding};
use super::catalogue::{Catalogue, Found, Transient, is_pattern, literal, name_of, subscription, temporary, topic_at};
use super::refusal::check;
use super::{Peer, Refusal};

/// The filters, true of no message, of the queue by which a JMS client keeps a temporary topic.
const REJECTING_FILTERS: [&str; 2] = ["_AMQX=-1", "_HQX=-1"];
const MANAGEMENT_ADDRESSES: [&str; 3] = ["activemq.management", "hornetq.management", "jms.queue.hornetq.management"];

/// The three kinds of request for a queue.
struct Wanted<'a> {
    address: &'a str,
    name: &'a str,
    filter: Option<&'a str>,
    durable: bool,
    temporary: bool,
    is_shared: bool,
    routing: Option<Routing>,
    declared: Declared,
}

impl<'a> Wanted<'a> {
    fn read(packet: &'a Packet<'_>, dialect: Dialect) -> Result<Self, Refusal> {
        let plain = |address: &'a str, name: &'a str, filter: &'a Option<String>, durable: &bool| Self {
            address: Qualified::new(address).address,
            name: Qualified::new(name).queue,
            filter: filter.as_deref().filter(|filter| !filter.is_empty()),
            durable: *durable,
            temporary: false,
            is_shared: true,
            routing: None,
            declared: Declared::default(),
        };
        Ok(match packet {
            Packet::CreateQueue {
                address,
                name,
                filter,
                durable,
                temporary,
                routing,
                consumers_max,
                purges_without_consumers,
                options,
                ..
            } => Self {
                temporary: *temporary,
                is_shared: false,
                routing: *routing,
                declared: declared(options, *consumers_max, *purges_without_consumers)?,
                ..plain(address, name, filter, durable)
            },
            Packet::CreateSharedQueue {
                address,
                name,
                filter,
                durable,
                routing,
                consumers_max,
                purges_without_consumers,
                options,
                ..
            } => Self {
                routing: *routing,
                declared: declared(options, consumers_max.unwrap_or(0), *purges_without_consumers == Some(true))?,
                ..plain(address, name, filter, durable)
            },
            Packet::CreateOldSharedQueue { address, name, filter, durable, .. } => {
                plain(address, name, filter, durable)
            }
            _ => return Err(Refusal::unsupported(packet, dialect)),
        })
    }

    fn exists(&self) -> Refusal {
        Refusal::new(ErrorCode::QUEUE_EXISTS, format_args!("the queue {:?} exists", self.name))
    }

    fn declare(self, facts: Option<QueueFacts>, client: &mut Client) -> Result<(), BrokerError> {
        let facts = facts.filter(|_| self.declared != Declared::default());
        facts.map_or(Ok(()), |facts| client.declare(facts, self.declared))
    }
}

/// Refuses the settings that would change which messages are delivered, and that no queue here has.
fn declared(options: &QueueOptions, consumers_max: i32, purges: bool) -> Result<Declared, Refusal> {
    let unsupported = [
        ("purge-on-no-consumers", purges),
        ("non-destructive", options.non_destructive == Some(true)),
        ("consumers-before-dispatch", options.consumers_before_dispatch.is_some_and(|count| count > 1)),
        ("enabled=false", options.enabled == Some(false)),
    ];
    if let Some((name, _)) = unsupported.iter().find(|(_, is_set)| *is_set) {
        return Err(Refusal::new(ErrorCode::GENERIC, format_args!("the queue setting {name} is not supported")));
    }
    let usual_key = (options.last_value == Some(true)).then(|| property::LAST_VALUE.to_owned());
    Ok(Declared {
        last_value_key: options.last_value_key.clone().or(usual_key),
        exclusive: options.exclusive == Some(true),
        ring_size: options.ring_size.filter(|size| *size > 0).map(i64::cast_unsigned),
        max_consumers: (consumers_max > 0).then_some(consumers_max as usize),
    })
}

/// Otherwise a request would wait in a queue of that name, and its sender for an answer.
pub(super) fn refuse_management(address: &str) -> Result<(), Refusal> {
    if MANAGEMENT_ADDRESSES.contains(&address) {
        let text = format_args!("management messages to {address} are not supported; use the management API");
        return Err(Refusal::new(ErrorCode::UNSUPPORTED_PACKET, text));
    }
    Ok(())
}

/// An address is nothing of its own: with anycast it comes with its first queue, and with multicast it is a topic.
pub(super) fn create_address(
    name: &str,
    routings: &[Option<Routing>],
    dialect: Dialect,
    client: &mut Client,
) -> Result<(), Refusal> {
    let address = Qualified::new(name).address;
    refuse_management(address)?;
    let (topic, _) = topic_at(address, dialect, client);
    if routings.contains(&Some(Routing::Multicast)) && topic.kind == AddressKind::Topic && !is_pattern(address) {
        client.create_destination(&topic)?;
    }
    Ok(())
}

impl Catalogue {
    pub fn create(
        &mut self,
        packet: &Packet<'_>,
        asked: &str,
        peer: &Peer,
        dialect: Dialect,
        client: &mut Client,
    ) -> Result<(), Refusal> {
        let wanted = Wanted::read(packet, dialect)?;
        refuse_management(wanted.address)?;
        peer.introduce(client);
        let prefixed = dialect.prefixed(wanted.address);
        let is_own_address = wanted.address == wanted.name;
        // With no routing type, a queue named as its address is what its users take for a plain queue.
        let usual = if is_own_address { Routing::Anycast } else { Routing::Multicast };
        let routing = prefixed.as_ref().map(|it| Routing::of(it.kind)).or(wanted.routing).unwrap_or(usual);
        let keeps_topic = wanted.temporary && wanted.filter.is_some_and(|filter| REJECTING_FILTERS.contains(&filter));
        let name = dialect.prefixed(wanted.name).map_or_else(|| wanted.name.into(), |it| it.name);
        if keeps_topic {
            Ok(client.create_destination(&Address::new(AddressKind::TempTopic, name))?)
        } else if routing == Routing::Multicast {
            self.create_subscription(wanted, peer, dialect, client)
        } else if temporary(&name, client).is_some() {
            Err(wanted.exists())
        } else if wanted.temporary && self.is_for_jms && asked == wanted.name {
            // It is about to reply to a requester that has gone, or is on its way back and will want the name.
            Ok(())
        } else if wanted.temporary && is_own_address && wanted.filter.is_none() {
            let queue = Address::new(AddressKind::TempQueue, name);
            client.create_destination(&queue)?;
            Ok(wanted.declare(client.queue_facts(&queue), client)?)
        } else if wanted.temporary {
            Err(Refusal::new(ErrorCode::GENERIC, "a temporary anycast queue has its address's name, and no filter"))
        } else {
            let address = prefixed.unwrap_or_else(|| Address::queue(wanted.address));
            create_queue(Address::queue(name), &address, wanted, dialect, client)
        }
    }

    fn create_subscription(
        &mut self,
        wanted: Wanted<'_>,
        peer: &Peer,
        dialect: Dialect,
        client: &mut Client,
    ) -> Result<(), Refusal> {
        check("the number of temporary queues on a connection", self.transient.len(), CONSUMERS_PER_CLIENT_MAX)?;
        let (topic, narrowing) = topic_at(wanted.address, dialect, client);
        let filter = Filter::read(wanted.filter, narrowing.as_deref(), dialect);
        let existing = self.transient.get(wanted.name).map(|it| it.request.clone());
        let existing = existing.or_else(|| subscription(wanted.name, client));
        let is_same = |it: &Subscribe| (&it.destination, &it.selector) == (&topic, &filter.selector);
        let named = match existing {
            Some(_) if !wanted.is_shared => return Err(wanted.exists()),
            Some(existing) if is_same(&existing) => return Ok(()),
            // As JMS has it, it is replaced, unless it has a consumer.
            Some(existing) => Subscription { name: name_of(&existing).clone(), durable: wanted.durable, shared: true },
            None => name_subscription(&wanted, peer),
        };
        // After a failover, the filter is the first to name the client.
        filter.not_from.iter().for_each(|id| peer.share_id(id, client));
        let request = Subscribe {
            selector: filter.selector.clone(),
            no_local: filter.not_from.is_some(),
            subscription: Some(named.clone()),
            streams: true,
            ..Subscribe::new(topic, 0)
        };
        self.drop_transient(wanted.name, client);
        let keeper = client.subscribe(&request)?;
        if named.durable {
            client.close_consumer(keeper, Vec::new());
        } else {
            let transient = Transient { request, filter, keeper: Some(keeper), is_temporary: wanted.temporary };
            self.transient.insert(wanted.name.to_owned(), transient);
        }
        Ok(wanted.declare(client.subscription_facts(&named.name), client)?)
    }

    pub fn delete(&mut self, name: &str, asked: &str, dialect: Dialect, client: &mut Client) -> Result<(), Refusal> {
        match self.find(name, asked, dialect, client).ok_or_else(|| Refusal::no_such_queue(name))? {
            Found::Queue(address) | Found::TemporaryTopic(address) => client.delete_destination(&address)?,
            Found::Subscription(request) => {
                let (queue, subscription) = (Qualified::new(name).queue, name_of(&request));
                let keepers = self.transient.get(queue).map(|transient| usize::from(transient.keeper.is_some()));
                let consumers = client.subscription_facts(subscription).map_or(0, |facts| facts.consumers);
                match keepers {
                    Some(keepers) if consumers == keepers => self.drop_transient(queue, client),
                    _ => client.unsubscribe(subscription)?,
                }
            }
        }
        Ok(())
    }

    pub fn drop_transient(&mut self, queue: &str, client: &mut Client) {
        if let Some(keeper) = self.transient.remove(queue).and_then(|transient| transient.keeper) {
            client.close_consumer(keeper, Vec::new());
        }
    }
}

fn create_queue(
    queue: Address,
    address: &Address,
    wanted: Wanted<'_>,
    dialect: Dialect,
    client: &mut Client,
) -> Result<(), Refusal> {
    let is_multicast = |it: Subscribe| it.destination == topic_at(wanted.address, dialect, client).0;
    if is_pattern(&queue.name)
        || client.has_destination(&queue)
        || subscription(wanted.name, client).is_some_and(is_multicast)
    {
        return if wanted.is_shared { Ok(()) } else { Err(wanted.exists()) };
    } else if is_pattern(&address.name) {
        return Err(Refusal::new(ErrorCode::GENERIC, "an anycast queue cannot be bound to a wildcard; use multicast"));
    }
    let binding = Binding { queue, selector: wanted.filter.map(trunkline_artemis::selector) };
    binding.selector.as_deref().map(Selector::parse).transpose().map_err(BrokerError::from)?;
    let is_bound = binding.queue != *address || binding.selector.is_some();
    if is_bound && !client.may_read(address) {
        return Err(Refusal::new(
            ErrorCode::SECURITY,
            format_args!("the user is not authorized to read from {address}"),
        ));
    }
    client.create_destination(&binding.queue)?;
    let facts = client.queue_facts(&binding.queue);
    if let Some(facts) = facts.filter(|_| is_bound) {
        bindings::bind(&address.name, &binding, facts, client)?;
    }
    Ok(wanted.declare(facts, client)?)
}

/// A JMS subscription gets the name that it has in the other protocols.
fn name_subscription(wanted: &Wanted<'_>, peer: &Peer) -> Subscription {
    if wanted.temporary {
        // The resource adapter consumes from it on several connections.
        return Subscription::shared(literal(wanted.name), false);
    }
    let is_own = |jms: &SubscriptionQueue| !jms.durable || jms.client_id.is_none() || jms.client_id == peer.client_id;
    match SubscriptionQueue::read(wanted.name, wanted.durable).filter(is_own) {
        Some(SubscriptionQueue { client_id: client_id @ Some(_), name, durable: true }) if !wanted.is_shared => {
            Subscription { name: SubscriptionName { client_id, name }, durable: true, shared: false }
        }
        Some(jms) => Subscription::shared(SubscriptionName { client_id: jms.client_id, name: jms.name }, jms.durable),
        // One that is neither durable nor temporary outlasts its connection, as only a durable one does here.
        None => Subscription::shared(literal(wanted.name), wanted.durable || !wanted.is_shared),
    }
}
