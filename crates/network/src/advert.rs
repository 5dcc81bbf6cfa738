//! What a broker tells all others about itself: numbered items, which change a few at a time.

use std::fmt;
use std::sync::Arc;

use trunkline_broker::{Rank, Want, WantKind};
use trunkline_message::{Address, DecodeError, Reader, Writer};

use crate::Terms;
use crate::rights::{Allowed, allows};
use crate::terms::{put_patterns, read_destination, read_patterns};

/// Drawn at random and kept in the log, so all nodes of a replicated group have the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(crate) u64);

impl fmt::Display for NodeId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

/// A broker, and the number of one of its items.
pub(crate) type WantId = (NodeId, u64);

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Identity {
    pub name: String,
    /// Where clients can connect.
    pub urls: Vec<String>,
}

/// What a lane begins with at the end that has the connector, and at the other.
pub(crate) const DIALLED: char = '>';
pub(crate) const ACCEPTED: char = '<';

/// One end of a link. It is remembered while it is down, so that durable subscriptions beyond it go on collecting.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Edge {
    pub to: NodeId,
    /// Tells the links between two brokers apart, and is the same after a reconnection.
    pub lane: String,
    pub is_up: bool,
    /// `None` if no messages flow this way.
    pub terms: Option<Terms>,
    pub allowed: Allowed,
}

impl Edge {
    pub fn carries(&self, address: &Address) -> bool {
        self.terms.as_ref().is_some_and(|terms| terms.admits(address)) && allows(&self.allowed, address)
    }

    pub fn is_selective(&self) -> bool {
        self.terms.as_ref().is_some_and(|terms| !terms.admits_everything() || self.allowed.is_some())
    }

    pub fn statics(&self) -> &[Address] {
        self.terms.as_ref().map_or(&[], |terms| &terms.statics)
    }

    pub fn is_static(&self, address: &Address) -> bool {
        self.terms.as_ref().is_some_and(|terms| terms.is_static(address)) && allows(&self.allowed, address)
    }

    pub fn down(&self) -> Item {
        Item::Edge(Arc::new(Self { is_up: false, ..self.clone() }))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Item {
    Identity(Identity),
    Edge(Arc<Edge>),
    Want(Arc<Want>),
}

/// Takes a broker's items from one version to the next. With a `base` of 0 it has all of them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Update {
    pub node: NodeId,
    pub base: u64,
    pub version: u64,
    /// `None` removes the item.
    pub items: Vec<(u64, Option<Item>)>,
}

impl Item {
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Identity(Identity { name, urls }) => {
                out.push(0);
                out.put_text(name);
                out.put_list(urls, |out, url| out.put_text(url));
            }
            Self::Edge(edge) => {
                out.extend([1, edge.is_up.into()]);
                out.extend(edge.to.0.to_be_bytes());
                out.put_text(&edge.lane);
                out.put_optional(edge.terms.as_ref(), |out, terms| terms.encode(out));
                out.put_optional(edge.allowed.as_deref(), put_patterns);
            }
            Self::Want(want) => {
                out.extend([2, want.kind as u8]);
                want.destination.encode(out);
                out.put_optional(want.selector.as_deref(), Writer::put_text);
                out.put_optional(want.rank, |out, rank| {
                    out.extend(rank.priority.to_be_bytes());
                    [rank.since, rank.broker].into_iter().for_each(|number| out.put_varint(number));
                });
                out.put_list(&want.via, |out, broker| out.put_text(broker));
            }
        }
    }

    pub fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let field = "a broker's item";
        let texts = |reader: &mut Reader<'_>| reader.list(field, |reader| reader.text(field).map(String::from));
        Ok(match reader.u8(field)? {
            0 => Self::Identity(Identity { name: reader.text(field)?.into(), urls: texts(reader)? }),
            1 => Self::Edge(Arc::new(Edge {
                is_up: reader.u8(field)? != 0,
                to: NodeId(reader.u64(field)?),
                lane: reader.text(field)?.into(),
                terms: reader.optional(field, Terms::decode)?,
                allowed: reader.optional(field, read_patterns)?,
            })),
            2 => {
                let (kinds, code) = (
                    [WantKind::Consumer, WantKind::Exclusive, WantKind::Durable, WantKind::Temporary],
                    reader.u8(field)?,
                );
                Self::Want(Arc::new(Want {
                    kind: *kinds.get(usize::from(code)).ok_or(DecodeError::UnknownCode { field, code: code.into() })?,
                    destination: read_destination(reader)?,
                    selector: reader.optional_text(field)?,
                    rank: reader.optional(field, |it| {
                        Ok(Rank { priority: it.i32(field)?, since: it.varint(field)?, broker: it.varint(field)? })
                    })?,
                    via: texts(reader)?,
                }))
            }
            code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
        })
    }
}

impl Update {
    pub fn encode(&self, out: &mut Vec<u8>) {
        [self.node.0, self.base, self.version].into_iter().for_each(|number| out.extend(number.to_be_bytes()));
        out.put_list(&self.items, |out, (id, item)| {
            out.put_varint(*id);
            out.put_optional(item.as_ref(), |out, item| item.encode(out));
        });
    }

    pub fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let field = "a broker's update";
        Ok(Self {
            node: NodeId(reader.u64(field)?),
            base: reader.u64(field)?,
            version: reader.u64(field)?,
            items: reader.list(field, |reader| Ok((reader.varint(field)?, reader.optional(field, Item::decode)?)))?,
        })
    }
}
