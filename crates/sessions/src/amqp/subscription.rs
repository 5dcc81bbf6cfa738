//! What a receiving link asks for: a queue, a browser, or a subscription that its name identifies.

use trunkline_amqp::{Attach, Filters, Outcome, Released, Source, Symbol, Symbols, condition, kind_capability};
use trunkline_broker::{BrokerError, Subscribe, Subscription, SubscriptionName};
use trunkline_message::Address;

use super::Refusal;
use super::attach::{Attaching, parse_address};
use super::consumer::Consumer;

const SHARED: &str = "shared";
/// The subscription belongs to no container.
const GLOBAL: &str = "global";
const COPY: Symbol<'_> = Symbol("copy");
/// The terminus durability unsettled-state (3.5.5).
const DURABLE: u32 = 2;
const OUTCOMES: [&str; 4] = ["amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list"];
/// Options that only tune OpenWire's consumers, or that ActiveMQ too replaces by what the link says.
const IDLE_OPTIONS: [&str; 8] = [
    "prefetchSize",
    "currentPrefetchSize",
    "maximumPendingMessageLimit",
    "dispatchAsync",
    "optimizedAcknowledge",
    "noRangeAcks",
    "selector",
    "noLocal",
];

pub(super) fn open_consumer(attaching: &mut Attaching<'_, '_>) -> Result<Consumer, Refusal> {
    let Some(source) = attaching.request.source else { return resume(attaching) };
    let filters = Filters::read(source.filter).map_err(|error| Refusal::new(condition::INVALID_FIELD, error))?;
    if source.dynamic {
        let node = attaching.create_node(source.capabilities)?;
        let source = Source {
            address: Some(&node.name),
            dynamic_node_properties: node.properties(),
            capabilities: Symbols::Listed(&node.capabilities),
            ..source
        };
        return subscribe(attaching, Subscribe::new(node.address.clone(), 0), source, &filters);
    }
    let text = source.address.ok_or_else(|| Refusal::new(condition::INVALID_FIELD, "the source has no address"))?;
    let (address, options) = parse_address(text, source.capabilities);
    let mut request = Subscribe::new(address, 0);
    apply_options(options, &mut request)?;
    if request.destination.kind.is_topic() {
        request.subscription = subscription_of(attaching, &source)?;
    } else {
        request.browser |= source.distribution_mode == Some(COPY);
    }
    subscribe(attaching, request, source, &filters)
}

/// A link with no source asks for the durable subscription of its name. Closing it then unsubscribes.
fn resume(attaching: &mut Attaching<'_, '_>) -> Result<Consumer, Refusal> {
    let link_name = attaching.request.name;
    let is_global = attaching.request.desired_capabilities.contains(GLOBAL);
    let candidates = [name_in(attaching, link_name, false), name_in(attaching, shared_name(link_name), is_global)];
    let found = candidates.iter().find_map(|name| attaching.context.client.find_subscription(name));
    let request = found.ok_or_else(|| BrokerError::NoSuchSubscription(shared_name(link_name).to_owned()))?;
    let (address, selector) = (request.destination.to_string(), request.selector.clone());
    let is_shared = request.subscription.as_ref().is_some_and(|subscription| subscription.shared);
    let capabilities = [kind_capability(request.destination.kind), SHARED, GLOBAL];
    let source = Source {
        address: Some(&address),
        durable: Some(DURABLE),
        expiry_policy: Some(Symbol("never")),
        distribution_mode: Some(COPY),
        capabilities: Symbols::Listed(
            &capabilities[..1 + usize::from(is_shared) + usize::from(is_shared && is_global)],
        ),
        ..Source::default()
    };
    let filters = Filters::new(selector.as_deref(), request.no_local);
    subscribe(attaching, request, source, &filters)
}

fn subscribe(
    attaching: &mut Attaching<'_, '_>,
    request: Subscribe,
    source: Source<'_>,
    filters: &Filters<'_>,
) -> Result<Consumer, Refusal> {
    let request = Subscribe { selector: filters.selector.map(Into::into), no_local: filters.no_local, ..request };
    let Attaching { channel, connection, context, .. } = attaching;
    let id = context.client.subscribe(&request)?;
    let durable = request.subscription.filter(|subscription| subscription.durable);
    if durable.is_some() {
        connection.await_disk(context).inspect_err(|_| context.client.close_consumer(id, Vec::new()))?;
    }
    let source = Source {
        filter: filters.applied.encoded(),
        default_outcome: source.default_outcome.or(Some(Outcome::Released(Released {}))),
        outcomes: Symbols::Listed(&OUTCOMES),
        ..source
    };
    connection.answer(*channel, &Attach { source: Some(source), ..attaching.answer }, context);
    connection.consumers.insert(id, (*channel, attaching.request.handle));
    Ok(Consumer::new(id, attaching.request, request.browser, durable.map(|subscription| subscription.name)))
}

fn subscription_of(attaching: &Attaching<'_, '_>, source: &Source<'_>) -> Result<Option<Subscription>, Refusal> {
    let (durable, shared) = (source.durable.unwrap_or(0) > 0, source.capabilities.contains(SHARED));
    let (link_name, is_global) = (attaching.request.name, source.capabilities.contains(GLOBAL));
    let subscription = match (shared, durable) {
        (false, false) => return Ok(None),
        (false, true) => Subscription { name: name_in(attaching, link_name, false), durable, shared },
        (true, _) => Subscription::shared(name_in(attaching, shared_name(link_name), is_global), durable),
    };
    let checked = attaching.context.client.check_sharing(&subscription);
    checked.map(|()| Some(subscription)).map_err(|error| Refusal::new(condition::NOT_ALLOWED, error))
}

/// Link names must differ, so the links of one shared subscription add a bar and a suffix to its name.
fn shared_name(link_name: &str) -> &str {
    link_name.split_once('|').map_or(link_name, |(name, _)| name)
}

fn name_in(attaching: &Attaching<'_, '_>, name: &str, is_global: bool) -> SubscriptionName {
    let client_id = (!is_global).then(|| attaching.connection.container_id.clone());
    SubscriptionName { client_id, name: name.to_owned() }
}

/// Reads ActiveMQ's destination options. As there, a consumer's option that is not known is refused.
fn apply_options(options: &str, request: &mut Subscribe) -> Result<(), Refusal> {
    let destination: &Address = &request.destination;
    for (name, value) in options.split('&').filter_map(|option| option.split_once('=')) {
        let invalid = || Refusal::new(condition::INVALID_FIELD, format!("{name} of {destination} cannot be {value:?}"));
        let flag = || value.to_ascii_lowercase().parse::<bool>().map_err(|_| invalid());
        match name {
            "consumer.exclusive" => request.exclusive = flag()?,
            "consumer.retroactive" => request.retroactive = flag()?,
            "consumer.priority" => request.priority = value.parse().map_err(|_| invalid())?,
            "consumer.browser" => request.browser = flag()? && !destination.kind.is_topic(),
            _ if name.strip_prefix("consumer.").is_some_and(|option| !IDLE_OPTIONS.contains(&option)) => {
                return Err(Refusal::new(condition::INVALID_FIELD, format!("{destination} has no option {name}")));
            }
            _ => {}
        }
    }
    Ok(())
}
