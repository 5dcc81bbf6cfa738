//! Attaching links (2.6.3), and what their addresses name.

use trunkline_amqp::{Attach, Coordinator, Encoded, MapBuilder, Put, RECEIVER_SETTLES_FIRST, Role, Symbols, Target};
use trunkline_amqp::{TargetKind, condition, kind_capability, kind_of};
use trunkline_broker::BrokerError;
use trunkline_message::{Address, AddressKind};

use super::handshake::{DELAYED_DELIVERY, SHARED_SUBSCRIPTIONS};
use super::producer::{Producer, Sink, message_bytes_max};
use super::session::{Link, LinkEnd, Session};
use super::{Connection, Fault, Refusal, subscription};
use crate::context::Context;

/// Most links on one connection, refused ones included. One more ends its session.
const LINKS_MAX: usize = 250_000;
/// The descriptor of the lifetime policy delete-on-close (3.5.10).
const DELETE_ON_CLOSE: u64 = 0x2b;
const TRANSACTION_CAPABILITIES: [&str; 3] =
    ["amqp:local-transactions", "amqp:multi-txns-per-ssn", "amqp:multi-ssns-per-txn"];

/// An attach that is being answered.
pub(super) struct Attaching<'a, 'b> {
    pub channel: u16,
    pub request: &'b Attach<'a>,
    /// The answer, but for the terminus that the broker holds.
    pub answer: Attach<'a>,
    /// The dynamic node that has been made for it.
    pub temporary: Option<Address>,
    pub connection: &'b mut Connection,
    pub context: &'b mut Context,
}

impl Session {
    pub fn attach(
        &mut self,
        request: &Attach<'_>,
        connection: &mut Connection,
        context: &mut Context,
    ) -> Result<(), Fault> {
        if self.links.contains_key(&request.handle) {
            let reason = format!("handle {} is already attached", request.handle);
            return Err(Fault::Connection(Refusal::new(condition::HANDLE_IN_USE, reason)));
        } else if connection.link_count >= LINKS_MAX {
            let error = BrokerError::OverLimit { what: "the number of links on a connection", max: LINKS_MAX };
            return Err(Fault::Session(error.into()));
        }
        let no_handle = || Refusal::new(condition::RESOURCE_LIMIT_EXCEEDED, "handle-max leaves no handle for a link");
        let handle = self.handles.take().ok_or_else(|| Fault::Session(no_handle()))?;
        let answer = answer_to(request, handle, context);
        let mut attaching = Attaching { channel: self.channel, request, answer, temporary: None, connection, context };
        let opened = match request.role {
            Role::Sender => attaching.open_producer().map(LinkEnd::Producer),
            Role::Receiver => subscription::open_consumer(&mut attaching).map(LinkEnd::Consumer),
        };
        let temporary = attaching.temporary;
        let (end, refusal) = match opened {
            Ok(end) => (end, None),
            Err(refusal) => {
                // An answer without the broker's terminus tells the peer that a detach follows.
                connection.answer(self.channel, &answer, context);
                (LinkEnd::Producer(Producer::new(Sink::Relay, request)), Some(refusal))
            }
        };
        let owes_flow = request.role == Role::Sender;
        self.links.insert(request.handle, Link { handle, end, temporary, owes_flow, is_due: false });
        connection.link_count += 1;
        match refusal {
            Some(refusal) => self.fail_link(request.handle, &refusal, connection, context),
            None => self.mark_due(Some(request.handle), connection),
        }
        Ok(())
    }
}

fn answer_to<'a>(request: &Attach<'a>, handle: u32, context: &Context) -> Attach<'a> {
    let offer = |capability: &'static [&'static str]| {
        Symbols::Listed(if request.desired_capabilities.contains(capability[0]) { capability } else { &[] })
    };
    let common = Attach { name: request.name, handle, snd_settle_mode: request.snd_settle_mode, ..Attach::default() };
    match request.role {
        Role::Sender => Attach {
            role: Role::Receiver,
            rcv_settle_mode: Some(RECEIVER_SETTLES_FIRST),
            source: request.source,
            max_message_size: Some(message_bytes_max(context) as u64),
            offered_capabilities: offer(&[DELAYED_DELIVERY]),
            ..common
        },
        Role::Receiver => Attach {
            role: Role::Sender,
            rcv_settle_mode: request.rcv_settle_mode,
            target: request.target,
            initial_delivery_count: Some(0),
            offered_capabilities: offer(&[SHARED_SUBSCRIPTIONS]),
            ..common
        },
    }
}

impl Attaching<'_, '_> {
    fn open_producer(&mut self) -> Result<Producer, Refusal> {
        let sink = match self.request.target {
            None => return Err(Refusal::new(condition::INVALID_FIELD, "a sending link needs a target")),
            Some(TargetKind::Coordinator(_)) => {
                let capabilities = Symbols::Listed(&TRANSACTION_CAPABILITIES);
                self.accept(TargetKind::Coordinator(Coordinator { capabilities }));
                Sink::Coordinator
            }
            Some(TargetKind::Node(target)) if target.dynamic => {
                let node = self.create_node(target.capabilities)?;
                self.accept(TargetKind::Node(Target {
                    address: Some(&node.name),
                    dynamic_node_properties: node.properties(),
                    capabilities: Symbols::Listed(&node.capabilities),
                    ..target
                }));
                Sink::Destination { address: node.address, producer_id: None }
            }
            Some(TargetKind::Node(target)) => {
                let named = target.address.filter(|text| !text.is_empty());
                let sink =
                    named.map_or(Ok(Sink::Relay), |text| self.announce(parse_address(text, target.capabilities).0))?;
                self.accept(TargetKind::Node(target));
                sink
            }
        };
        Ok(Producer::new(sink, self.request))
    }

    fn announce(&mut self, address: Address) -> Result<Sink, BrokerError> {
        let client = &mut self.context.client;
        // Advisories show it to OpenWire clients, which expect a connection, a session and a number.
        let id = format!("{}:{}:{}", client.connection_id(), self.channel, self.connection.next_number());
        client.open_producer(&id, &address)?;
        Ok(Sink::Destination { address, producer_id: Some(id) })
    }

    fn accept(&mut self, target: TargetKind<'_>) {
        self.connection.answer(self.channel, &Attach { target: Some(target), ..self.answer }, self.context);
    }

    /// Makes the temporary destination for a dynamic terminus.
    pub fn create_node(&mut self, capabilities: Symbols<'_>) -> Result<DynamicNode, Refusal> {
        let kind = if kind_of(capabilities).is_topic() { AddressKind::TempTopic } else { AddressKind::TempQueue };
        // OpenWire clients expect a connection id and a number.
        let client = &mut self.context.client;
        let address = Address::new(kind, format!("{}:{}", client.connection_id(), self.connection.next_number()));
        client.create_destination(&address)?;
        self.temporary = Some(address.clone());
        let mut properties = MapBuilder::default();
        properties.add("lifetime-policy", |out| {
            out.put_descriptor(DELETE_ON_CLOSE);
            out.put_list(|_| 0);
        });
        Ok(DynamicNode { name: address.to_string(), address, capabilities: [kind_capability(kind)], properties })
    }
}

pub(super) struct DynamicNode {
    pub address: Address,
    pub name: String,
    pub capabilities: [&'static str; 1],
    properties: MapBuilder,
}

impl DynamicNode {
    pub fn properties(&self) -> Option<Encoded<'_>> {
        self.properties.encoded()
    }
}

/// The destination, and the ActiveMQ options that follow a question mark.
pub(super) fn parse_address<'a>(text: &'a str, capabilities: Symbols<'_>) -> (Address, &'a str) {
    let (name, options) = text.split_once('?').unwrap_or((text, ""));
    (Address::parse(name, kind_of(capabilities)), options)
}
