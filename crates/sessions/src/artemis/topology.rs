//! What a client is told of this broker, and of the standbys that it may fail over to.

use std::sync::atomic::Ordering::Relaxed;

use trunkline_artemis::{Connector, Dialect, Member, PING_CHANNEL, Packet};

use super::Artemis;
use crate::context::Context;

/// Where clients reach one listener, here and on each standby, as a host and a port.
#[derive(Debug, Clone)]
pub struct Succession {
    pub own: (String, u16),
    pub standbys: Vec<(String, u16)>,
    pub is_secure: bool,
}

impl Artemis {
    /// Tells a client that has subscribed what it has not heard yet.
    pub(super) fn tell_topology(&mut self, context: &Context, out: &mut Vec<u8>) {
        let Some(told) = &mut self.topology_told else { return };
        let count = succession_count(context);
        if std::mem::replace(told, count) != count {
            news(self.dialect, context).for_each(|packet| packet.encode(PING_CHANNEL, self.dialect, out));
        }
    }
}

pub(super) fn succession_count(context: &Context) -> u64 {
    context.entrance.signpost.as_ref().map_or(0, |signpost| signpost.succession_count.load(Relaxed))
}

pub(super) fn news(dialect: Dialect, context: &Context) -> impl Iterator<Item = Packet<'static>> + use<> {
    members(dialect, context).into_iter().map(|member| Packet::Topology { member })
}

/// A member has room for one backup. So each standby is also given as a member, for clients that try them all.
fn members(dialect: Dialect, context: &Context) -> Vec<Member> {
    let signpost = context.entrance.signpost.as_deref();
    let own = Member {
        node_id: signpost.map_or_else(|| context.client.broker_id(), |signpost| signpost.broker_id.clone()),
        event_id: context.client.now_ms().cast_signed(),
        is_last: true,
        server_version: dialect.version,
        ..Member::default()
    };
    let Some(succession) = signpost.and_then(|signpost| signpost.succession()) else { return vec![own] };
    let connector = |place: &(String, u16)| connector(place, succession.is_secure, dialect);
    let standbys = succession.standbys.iter().filter(|_| succession.standbys.len() > 1).map(|place| Member {
        node_id: format!("{}:{}", place.0, place.1),
        primary: Some(connector(place)),
        is_last: false,
        ..own.clone()
    });
    let (primary, backup) = (Some(connector(&succession.own)), succession.standbys.first().map(connector));
    standbys.chain([Member { primary, backup, ..own.clone() }]).collect()
}

fn connector((host, port): &(String, u16), is_secure: bool, dialect: Dialect) -> Connector {
    let (package, secure) = match dialect.is_hornetq {
        true => ("org.hornetq", "ssl-enabled"),
        false => ("org.apache.activemq.artemis", "sslEnabled"),
    };
    let mut parameters = vec![("host".to_owned(), host.clone()), ("port".to_owned(), port.to_string())];
    parameters.extend(is_secure.then(|| (secure.to_owned(), true.to_string())));
    let factory_class = format!("{package}.core.remoting.impl.netty.NettyConnectorFactory");
    Connector { name: format!("{host}:{port}"), factory_class, parameters }
}
