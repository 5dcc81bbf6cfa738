//! The `[dds]` table and its `[[dds.route]]` tables. `docs/bridge.md` is the reference.

use std::path::PathBuf;

use trunkline_bridge::{
    BodyForm, Direction, Names, QosChoices, Query, Route, Settings, TOPIC_PLACEHOLDER, Target, Template,
};
use trunkline_dds::idl::Loader;
use trunkline_dds::limits::{NAME_BYTES_MAX, PARTITIONS_MAX};
use trunkline_dds::qos::{DataRepresentation, Durability, Ownership, Reliability};
use trunkline_dds::transport;
use trunkline_dds::types::{Codec, DynamicType};
use trunkline_message::Address;

use super::document::{Mistake, Table, Value, suggest};
use super::{routes, units};

const DOMAIN_MAX: u32 = 232;

/// The flags of `serve` on which routes depend.
#[doc(hidden)]
#[derive(Debug)]
pub struct DdsFlags {
    pub domain: Option<u32>,
    pub idl_directories: Vec<PathBuf>,
}

/// Without `flags`, a route's domain may be yet to come.
pub(super) fn read(root: &mut Table<'_>, settings: &mut Settings, flags: Option<&DdsFlags>) -> Result<(), Mistake> {
    let texts = |value: Value<'_>| value.each(|item| item.text().map(str::to_owned));
    root.section("dds", |table| {
        settings.domain = table.read("domain", domain)?;
        table.set("idl", &mut settings.idl_directories, |value| value.each(|item| item.path()))?;
        table.set("ros_share", &mut settings.ros_directories, |value| value.each(|item| item.path()))?;
        table.set("ros_node", &mut settings.ros_node, |value| {
            value.text()?.parse().map_err(|cause: String| value.mistake(cause))
        })?;
        table.set("interfaces", &mut settings.interfaces, texts)?;
        table.set("peers", &mut settings.peers, |value| value.each(|item| address(item, false)))?;
        read_transports(table, &mut settings.transports)?;
        table.set("multicast", &mut settings.uses_multicast, |value| value.flag())?;
        table.set("idle_timeout", &mut settings.idle_timeout, |value| value.quantity(units::parse_duration))?;
        settings.user = table.read("user", |value| value.text().map(str::to_owned))?;
        let has_user = settings.user.is_some();
        table.set("groups", &mut settings.groups, |value| {
            if has_user { texts(value) } else { Err(value.mistake("groups belong to a user; set `user` too")) }
        })?;
        if let Some(flags) = flags {
            settings.domain = flags.domain.or(settings.domain);
            if !flags.idl_directories.is_empty() {
                settings.idl_directories.clone_from(&flags.idl_directories);
            }
        }
        let needs_domain = flags.is_some() && settings.domain.is_none();
        let read_one = |place: Value<'_>| match read_route(place, settings)? {
            route if needs_domain && route.domain.is_none() => {
                Err(place.mistake("it has no domain; set `domain` here or under [dds], or start with --dds-domain"))
            }
            route => Ok(route),
        };
        let routes = table.read("route", |tables| tables.each(read_one))?;
        settings.routes = routes.unwrap_or_default();
        Ok(())
    })
}

fn read_transports(table: &mut Table<'_>, transports: &mut transport::Settings) -> Result<(), Mistake> {
    table.set("listen", &mut transports.listen, |value| value.each(|item| address(item, true)))?;
    transports.udp = table.read("udp", |value| value.flag())?;
    transports.ipv6 = table.read("ipv6", |value| value.flag())?;
    transports.shared_memory = table.read("shared_memory", |value| value.flag())?;
    transports.polling = table.read("polling", |value| value.quantity(units::parse_duration))?;
    transports.tls_certificate = table.read("tls_certificate", |value| value.path())?;
    transports.tls_key = table.read("tls_key", |value| value.path())?;
    transports.tls_ca = table.read("tls_ca", |value| value.path())?;
    Ok(())
}

fn address(value: Value<'_>, is_listened_on: bool) -> Result<String, Mistake> {
    let (text, mut alone) = (value.text()?, transport::Settings::default());
    if is_listened_on { &mut alone.listen } else { &mut alone.peers }.push(text.to_owned());
    alone.check().map(|()| text.to_owned()).map_err(|error| value.mistake(error))
}

fn domain(value: Value<'_>) -> Result<u32, Mistake> {
    value.whole_number(0, DOMAIN_MAX)
}

fn name<'a>(value: Value<'a>, text: &'a str) -> Result<String, Mistake> {
    match text.len() <= NAME_BYTES_MAX && !text.contains('\0') {
        true => Ok(text.to_owned()),
        false => {
            Err(value.mistake(format!("DDS cannot carry this name; use at most {NAME_BYTES_MAX} bytes, and no NUL")))
        }
    }
}

fn read_route(place: Value<'_>, settings: &Settings) -> Result<Route, Mistake> {
    let at = |key| place.entry(key).unwrap_or(place);
    let (topics, destination, mut route) = place.table(|table| {
        let directions = [("both", Direction::Both), ("from_dds", Direction::FromDds), ("to_dds", Direction::ToDds)];
        let forms = [("json", BodyForm::Json), ("map", BodyForm::Map), ("cdr", BodyForm::Cdr)];
        let (topics, destination) =
            (table.read("topic", |value| name(value, value.text()?))?, table.read("destination", routes::target)?);
        let route = Route {
            domain: table.read("domain", domain)?,
            target: table.read("to_domain", domain)?.map_or(Target::Broker, Target::Domain),
            direction: table.read("direction", |value| value.choice(&directions))?.unwrap_or(Direction::Both),
            partitions: table.read("partition", |value| value.each(|item| name(item, item.exact_text()?)))?,
            ty: read_type(table, settings)?,
            qos: read_qos(table)?,
            filter: table.read("filter", |value| value.text().map(str::to_owned))?,
            query: read_query(table)?,
            selector: table.read("selector", |value| routes::filter(value).and(value.text().map(str::to_owned)))?,
            renames: table
                .read("rename", |value| value.pairs(|new| new.text().map(str::to_owned)))?
                .unwrap_or_default(),
            body: table.read("body", |value| value.choice(&forms))?.unwrap_or(BodyForm::Json),
            persistent: table.read("persistent", |value| value.flag())?,
            ..Route::new(Template { topics: String::new(), destination: Address::queue("") })
        };
        Ok((topics, destination, route))
    })?;
    let topics = match &route.query {
        Some(query) => {
            route.direction = check_query_route(&route, place).map(|()| Direction::FromDds)?;
            Some(query.topics()[0].clone())
        }
        None => topics,
    };
    let topics = topics.ok_or_else(|| {
        place.mistake("`topic` is missing; name a DDS topic, or a pattern with * and ?, or give a `query`")
    })?;
    let destination = match (destination, route.target) {
        (Some(destination), Target::Broker) => destination,
        (None, Target::Broker) => {
            return Err(place.mistake("`destination` is missing; name a queue or a topic, or set `to_domain`"));
        }
        (_, Target::Domain(other)) => {
            let keys = ["destination", "selector", "rename", "body", "persistent"];
            if let Some(value) = keys.into_iter().find_map(|key| place.entry(key)) {
                return Err(value.mistake("a route between two domains makes no messages; remove this, or `to_domain`"));
            } else if route.domain.or(settings.domain) == Some(other) {
                return Err(at("to_domain").mistake("it is the route's own domain; name another"));
            }
            Address::topic(TOPIC_PLACEHOLDER)
        }
    };
    let placeholder_count = destination.name.matches(TOPIC_PLACEHOLDER).count();
    let names = Template { topics, destination };
    if placeholder_count > 1 || names.destination.name.replace(TOPIC_PLACEHOLDER, "").contains(['{', '}']) {
        return Err(at("destination").mistake("only one placeholder is possible; write {topic} once, or leave it out"));
    } else if names.only_topic().is_none() && placeholder_count == 0 && route.direction != Direction::FromDds {
        let advice = "put {topic} in the destination, or set direction = \"from_dds\"";
        return Err(at("destination")
            .mistake(format!("a message would not say which of the pattern's topics it is for; {advice}")));
    }
    route.names = std::sync::Arc::new(names);
    check_route(&route, at).map(|()| route)
}

fn read_query(table: &mut Table<'_>) -> Result<Option<Query>, Mistake> {
    let (query, given) = (table.get("query")?, table.get("parameters")?);
    let parameters = given.map(|value| value.each(|item| item.exact_text().map(str::to_owned))).transpose()?;
    let Some(value) = query else {
        return given.map_or(Ok(None), |value| Err(value.mistake("they belong to a `query`, and there is none")));
    };
    let query = Query::new(value.text()?, parameters.unwrap_or_default()).map_err(|error| value.mistake(error))?;
    for topic in query.topics() {
        if name(value, topic)?.contains(['*', '?']) {
            return Err(value.mistake(format!("{topic:?} is a pattern; a query names its topics in full")));
        }
    }
    Ok(Some(query))
}

fn check_query_route(route: &Route, place: Value<'_>) -> Result<(), Mistake> {
    let conflicts = [
        ("topic", "the query names the topics"),
        ("filter", "put it in the query's WHERE"),
        ("rename", "name fields with AS in the query"),
        ("to_domain", "a query's results go to a destination"),
        ("idl", "each topic's type comes from its writers, or from `idl` under [dds]"),
        ("type", "each topic's type comes from its writers, or from `idl` under [dds]"),
    ];
    if let Some((value, advice)) = conflicts.iter().find_map(|(key, advice)| Some((place.entry(key)?, advice))) {
        return Err(value.mistake(format!("a route with a `query` cannot have this; {advice}")));
    }
    match place.entry("direction").filter(|_| route.direction != Direction::FromDds) {
        Some(value) => Err(value.mistake("a query can only be read; write \"from_dds\", or leave this out")),
        None => Ok(()),
    }
}

fn check_route<'a>(route: &Route, at: impl Fn(&'static str) -> Value<'a>) -> Result<(), Mistake> {
    if route.partitions.as_ref().is_some_and(|partitions| partitions.len() > PARTITIONS_MAX) {
        return Err(at("partition").mistake(format!("there are more than {PARTITIONS_MAX}; use a pattern")));
    } else if route.filter.is_some() && route.direction == Direction::ToDds && route.target == Target::Broker {
        return Err(at("filter").mistake("it picks samples, and this route reads none; pick messages with `selector`"));
    } else if route.selector.is_some() && route.direction == Direction::FromDds {
        return Err(
            at("selector").mistake("it picks messages, and this route consumes none; pick samples with `filter`")
        );
    } else if !route.renames.is_empty() && route.body == BodyForm::Cdr && route.direction == Direction::ToDds {
        return Err(at("rename").mistake("CDR has no names; remove this"));
    }
    let codec =
        route.ty.as_ref().map(|ty| Codec::new(ty.clone()).map_err(|error| at("type").mistake(error))).transpose()?;
    if let Some(filter) = &route.filter {
        trunkline_dds::service::check_filter(codec.as_ref(), filter).map_err(|error| at("filter").mistake(error))?;
    }
    let renamed = route.ty.as_ref().map(|ty| trunkline_bridge::renamed(ty, &route.renames));
    renamed.transpose().map(drop).map_err(|cause| at("rename").mistake(cause))
}

fn read_type(table: &mut Table<'_>, settings: &Settings) -> Result<Option<DynamicType>, Mistake> {
    let (file, type_name) = match (table.get("idl")?, table.get("type")?) {
        (None, None) => return Ok(None),
        (None, Some(type_name)) => {
            let found = trunkline_dds::idl::Catalog::load(&settings.idl_directories).0.find(type_name.text()?);
            return found
                .map(Some)
                .ok_or_else(|| type_name.mistake("no file under [dds] idl defines it; name its file with `idl`"));
        }
        (Some(file), type_name) => (file, type_name),
    };
    let loader = settings.idl_directories.iter().fold(Loader::new(), Loader::include_directory);
    let loaded = loader.load(&file.path()?).map_err(|error| file.mistake(error.to_string().replace("; ", ", ")))?;
    let names = loaded.type_names();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    match (type_name, &names[..]) {
        (Some(wanted), _) => {
            let text = wanted.text()?;
            loaded
                .find(text)
                .map(Some)
                .ok_or_else(|| wanted.mistake(format!("the file has no such type; {}", suggest(text, &names))))
        }
        (None, [only]) => Ok(loaded.find(only)),
        (None, []) => Err(file.mistake("the file defines no structure or union; name one that does")),
        (None, _) => {
            Err(file.mistake(format!("the file has several types; set `type` to one of `{}`", names.join("`, `"))))
        }
    }
}

fn read_qos(table: &mut Table<'_>) -> Result<QosChoices, Mistake> {
    let reliabilities = [("reliable", Reliability::Reliable), ("best_effort", Reliability::BestEffort)];
    let durabilities = [
        ("volatile", Durability::Volatile),
        ("transient_local", Durability::TransientLocal),
        ("transient", Durability::Transient),
        ("persistent", Durability::Persistent),
    ];
    let ownerships = [("shared", Ownership::Shared), ("exclusive", Ownership::Exclusive)];
    let representations = [("xcdr1", DataRepresentation::Xcdr1), ("xcdr2", DataRepresentation::Xcdr2)];
    Ok(QosChoices {
        reliability: table.read("reliability", |value| value.choice(&reliabilities))?,
        durability: table.read("durability", |value| value.choice(&durabilities))?,
        ownership: table.read("ownership", |value| value.choice(&ownerships))?,
        ownership_strength: table
            .read("ownership_strength", |value| value.whole_number(i32::MIN, i32::MAX))?
            .unwrap_or(0),
        depth: table.read("depth", |value| value.whole_number(1, i32::MAX as u32))?,
        deadline: table.read("deadline", |value| value.quantity(units::parse_duration))?,
        lifespan: table.read("lifespan", |value| value.quantity(units::parse_duration))?,
        representation: table.read("representation", |value| value.choice(&representations))?,
    })
}
