//! The two channels that belong to no session: pings, topology, logins and reconnection. Also who the client is.

use std::task::Poll;
use std::time::Duration;

use trunkline_artemis::{ErrorCode, PING_CHANNEL, Packet, SESSIONS_CHANNEL, SessionRequest, VERSION, VERSION_MIN};
use trunkline_broker::limits::{NAME_BYTES_MAX, TRANSACTIONS_PER_CLIENT_MAX};
use trunkline_broker::{Barrier, Client, Identity};

use super::refusal::{check, check_name};
use super::{Artemis, Channel, Refusal, Tether, topology};
use crate::CloseReason;
use crate::context::{Context, Phase};

/// The metadata by which a JMS client makes itself known.
pub(super) const JMS_SESSION: &str = "jms-session";
const CLIENT_ID: &str = "jms-client-id";
/// Half of what the core allows, so that each session has room for a transaction, and XA branches have too.
const SESSIONS_MAX: usize = TRANSACTIONS_PER_CLIENT_MAX / 2;
const UNIQUE_METADATA_MAX: usize = 16;
/// A connection is closed at its third refused login. At the first, that could overtake the reason in the client.
const REFUSED_LOGINS_MAX: u8 = 3;
/// Until a ping says otherwise.
const TTL_DEFAULT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Peer {
    /// Those of its first session, whose user the whole connection acts as.
    credentials: Option<(Option<String>, Option<String>)>,
    refused_logins: u8,
    has_pinged: bool,
    /// What it says that its client id is, whether or not it could claim that.
    pub client_id: Option<String>,
    has_reconnected: bool,
    /// The session that it had on an earlier connection, and is about to open again.
    former_session: Option<String>,
    /// The channel of the session that it last opened again, until it sends something that must follow its restoration.
    pub restored_last: Option<i64>,
}

impl Peer {
    pub fn has_logged_in(&self) -> bool {
        self.credentials.is_some()
    }

    fn identity<'a>(&'a self, client_id: &'a str) -> Identity<'a> {
        let user = self.credentials.as_ref().and_then(|(user, _)| user.as_deref());
        Identity { client_id, user, connection_id: None, takes_over: false }
    }

    /// Announces a connection that starts work with no client id. After a failover, its id comes last of all.
    pub fn introduce(&self, client: &mut Client) {
        if client.client_id().is_none() && !self.has_reconnected {
            let id = client.connection_id().to_owned();
            self.share_id(&id, client);
        }
    }

    /// Takes a client id beside other connections, unless it has one, or another connection has this one to itself.
    pub fn share_id(&self, client_id: &str, client: &mut Client) {
        let _ = client.identify_shared(&self.identity(client_id));
    }

    pub fn note_metadata(&mut self, key: &str, value: &str, client: &mut Client) {
        if key == CLIENT_ID {
            self.share_id(value, client);
            self.client_id = Some(value.to_owned());
        }
    }

    pub fn claim_metadata(
        &mut self,
        channel: &mut Channel,
        key: &str,
        value: &str,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        if key == CLIENT_ID && context.client.client_id().is_none() {
            context.is_stalled = context.identify(&self.identity(value))?.is_pending();
            self.client_id = Some(value.to_owned());
            return Ok(());
        }
        check("the length of metadata", key.len() + value.len(), NAME_BYTES_MAX)?;
        check("the number of unique metadata on a session", channel.tokens.len(), UNIQUE_METADATA_MAX)?;
        let token = format!("core/metadata/{}/{key}{value}", key.len());
        if !context.client.hold_token(&token) {
            return Err(Refusal::new(ErrorCode::DUPLICATE_METADATA, format_args!("another session has {key}={value}")));
        }
        channel.tokens.push(token);
        Ok(())
    }
}

impl Artemis {
    pub(super) fn attend(&mut self, packet: &Packet<'_>, context: &mut Context) -> Result<(), Refusal> {
        if context.entrance.access.is_open() {
            // The core API may connect long before it opens a session.
            self.open(context);
        }
        let (channel, reply) = match packet {
            Packet::Ping { ttl_ms } => {
                (self.peer.has_pinged, self.peer.restored_last) = (true, None);
                expect_pings(u64::try_from(*ttl_ms).ok().map(Duration::from_millis), context);
                (PING_CHANNEL, Packet::Ping { ttl_ms: *ttl_ms })
            }
            Packet::SubscribeTopology { is_broker: false, version } => {
                if self.peer.credentials.is_none() && *version >= VERSION_MIN {
                    self.dialect.version = VERSION.min(*version);
                }
                self.topology_told = Some(topology::succession_count(context));
                for packet in topology::news(self.dialect, context) {
                    self.reply(Barrier::default(), PING_CHANNEL, &packet, context);
                }
                return Ok(());
            }
            Packet::CheckFailover { .. } => (SESSIONS_CHANNEL, Packet::MayFailOver { may: true }),
            Packet::Reattach { name, last_confirmed } => {
                (self.peer.former_session, self.peer.restored_last) = (None, None);
                let outcome = self.reattach(name, *last_confirmed, context);
                context.is_stalled = outcome.is_pending();
                if outcome != Poll::Ready(false) {
                    return Ok(());
                }
                // Told so, the client opens another session, and restores its consumers.
                (self.peer.former_session, self.peer.has_reconnected) = (Some(session_token(name)), true);
                (SESSIONS_CHANNEL, Packet::Reattached { last_confirmed: -1, is_attached: false })
            }
            Packet::CreateSession { request } => {
                context.is_stalled = self.open_session(request, context)?.is_pending();
                if context.is_stalled {
                    return Ok(());
                }
                (SESSIONS_CHANNEL, Packet::SessionCreated { version: self.dialect.version })
            }
            _ => return Err(Refusal::unsupported(packet, self.dialect)),
        };
        self.reply(Barrier::default(), channel, &reply, context);
        Ok(())
    }

    fn open(&self, context: &mut Context) {
        if matches!(context.phase, Phase::Handshake { .. }) {
            context.phase = Phase::Open;
            if !self.peer.has_pinged {
                expect_pings(Some(TTL_DEFAULT), context);
            }
        }
    }

    fn open_session(&mut self, request: &SessionRequest, context: &mut Context) -> Poll<Result<(), Refusal>> {
        if request.version < VERSION_MIN {
            let text = format_args!("version {} of Core is older than {VERSION_MIN}", request.version);
            return Poll::Ready(Err(Refusal::new(ErrorCode::INCOMPATIBLE_VERSION, text)));
        }
        std::task::ready!(self.log_in(request, context))?;
        // The broker may not have noticed yet that the earlier connection is dead, and it holds what this one needs.
        if let Some(former) = &self.peer.former_session {
            std::task::ready!(context.client.evict_holder(former));
        }
        check("the number of sessions on a connection", self.channels.len() + 1, SESSIONS_MAX)?;
        request.default_address.iter().chain([&request.name]).try_for_each(|name| check_name(name))?;
        if request.channel <= SESSIONS_CHANNEL || self.channels.contains_key(&request.channel) {
            let text = format_args!("channel {} is in use", request.channel);
            return Poll::Ready(Err(Refusal::new(ErrorCode::ILLEGAL_STATE, text)));
        }
        // The client asks again, on another channel, for a session whose answer was lost.
        if let Some(orphan) = context.tether.as_ref().and_then(|tether| tether.detached_channel(&request.name)) {
            self.abandon_session(orphan, context);
        }
        self.peer.restored_last = self.peer.former_session.take().map(|_| request.channel);
        let mut channel = Channel::new(request, self.peer.restored_last.is_some());
        channel.tokens.extend(Some(session_token(&request.name)).filter(|token| context.client.hold_token(token)));
        // A name that another session has already stays that one's.
        if channel.is_confirmed() && !channel.tokens.is_empty() {
            context.tether = context.tether.take().or_else(|| Tether::new(&context.entrance));
            context.tether.iter_mut().for_each(|tether| tether.add(request.channel, &request.name));
        }
        self.channels.insert(request.channel, channel);
        self.peer.client_id = self.peer.client_id.take().or_else(|| request.client_id.clone());
        Poll::Ready(Ok(()))
    }

    fn log_in(&mut self, request: &SessionRequest, context: &mut Context) -> Poll<Result<(), Refusal>> {
        let given = (request.user.clone(), request.password.clone());
        let refusal = match &self.peer.credentials {
            Some(first) if *first == given || context.entrance.access.is_open() => return Poll::Ready(Ok(())),
            Some(_) => Refusal::new(ErrorCode::SECURITY, "all sessions of a connection must have the same login"),
            None => {
                match std::task::ready!(context.log_in(given.0.as_deref(), given.1.as_deref().map(str::as_bytes))) {
                    Ok(()) => {
                        (self.peer.credentials, self.dialect.version) = (Some(given), VERSION.min(request.version));
                        self.open(context);
                        return Poll::Ready(Ok(()));
                    }
                    Err(refusal) if refusal.is_temporary() => Refusal::new(ErrorCode::GENERIC, refusal),
                    Err(refusal) => Refusal::new(ErrorCode::SECURITY, refusal),
                }
            }
        };
        self.peer.refused_logins += 1;
        if self.peer.refused_logins == REFUSED_LOGINS_MAX {
            context.close(CloseReason::Refused(refusal.text.clone()));
        }
        Poll::Ready(Err(refusal))
    }
}

fn session_token(name: &str) -> String {
    format!("core/session/{name}")
}

/// The broker pings too, since it echoes none while it does not read.
fn expect_pings(ttl: Option<Duration>, context: &mut Context) {
    context.liveness.agree(ttl, ttl.map(|ttl| ttl / 2));
}
