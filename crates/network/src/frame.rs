//! The frames of a link between Trunklines: a size in four bytes, a code, and fields.

use trunkline_message::{Address, DecodeError, Formats, Reader, Writer};

use crate::advert::{Update, WantId};
use crate::parcel::Batch;
use crate::rights::Allowed;
use crate::terms::{put_patterns, read_destination, read_patterns};
use crate::{NodeId, Terms};

/// Of this protocol. Both ends must have the same.
pub(crate) const VERSION: u8 = 1;
pub(crate) const SIZE_BYTES: usize = size_of::<u32>();

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Introduction {
    pub id: NodeId,
    /// Tells a broker that has reached itself from one that has reached a copy of its data.
    pub run: u64,
    pub name: String,
}

#[derive(Debug)]
pub(crate) struct Login {
    pub from: Introduction,
    pub user: Option<String>,
    pub password: Option<String>,
    pub connector: String,
    pub lane: String,
    pub terms: Terms,
    pub prefetch: u32,
}

/// Why a queue's messages flow.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    Want(WantId),
    Static(Address),
}

/// For one broker, by any path.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Letter {
    pub from: NodeId,
    pub to: NodeId,
    pub hops_left: u32,
    pub epoch: u64,
    /// `None` asks how far the epoch got, and ends it.
    pub verdict: Option<Verdict>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Verdict {
    /// The last batch that was stored.
    pub sequence: u64,
    /// False after a restart, which forgets the batches that were not logged.
    pub is_exact: bool,
}

#[derive(Debug)]
pub(crate) enum Frame {
    /// The accepting broker speaks first.
    Greeting {
        version: u8,
    },
    Login(Box<Login>),
    /// With what the login allows to be sent.
    Welcome(Introduction, Allowed),
    /// Why the link ends.
    Farewell(String),
    /// Names the batches that this connection brings to the broker which sends it. No two are the same.
    Epoch(u64),
    KeepAlive,
    Update(Update),
    /// Asks for all of a broker's items.
    Resend(NodeId),
    Forget(NodeId),
    Letter(Letter),
    /// The sender will never ask about an earlier epoch but these.
    Unsettled(Vec<u64>),
    Open {
        flow: u64,
        demand: Demand,
    },
    Close {
        flow: u64,
    },
    Grant {
        flow: u64,
        count: u32,
    },
    Batch(Batch),
    /// All batches up to this one are stored.
    Ack(u64),
}

/// The size of the whole frame at the front of `input`, once that can be told.
pub(crate) fn size_of_first(input: &[u8], bytes_max: usize) -> Result<Option<usize>, DecodeError> {
    match input.first_chunk().map(|size| u32::from_be_bytes(*size) as usize) {
        Some(size) if size > bytes_max => {
            Err(DecodeError::OverLimit { field: "the size of a frame", size: size as u64, max: bytes_max as u64 })
        }
        size => Ok(size.map(|size| SIZE_BYTES + size)),
    }
}

impl Frame {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; SIZE_BYTES + 1]);
        out[start + SIZE_BYTES] = self.encode_fields(out);
        let size_bytes = u32::try_from(out.len() - start - SIZE_BYTES).unwrap_or(u32::MAX);
        out[start..start + SIZE_BYTES].copy_from_slice(&size_bytes.to_be_bytes());
    }

    /// Returns the frame's code.
    fn encode_fields(&self, out: &mut Vec<u8>) -> u8 {
        let put = |out: &mut Vec<u8>, numbers: &[u64]| numbers.iter().for_each(|number| out.put_varint(*number));
        let introduce = |out: &mut Vec<u8>, from: &Introduction| {
            put(out, &[from.id.0, from.run]);
            out.put_text(&from.name);
        };
        match self {
            Self::Greeting { version } => (1, out.push(*version)),
            Self::Login(login) => {
                introduce(out, &login.from);
                [&login.user, &login.password]
                    .into_iter()
                    .for_each(|it| out.put_optional(it.as_deref(), Writer::put_text));
                [&login.connector, &login.lane].into_iter().for_each(|text| out.put_text(text));
                login.terms.encode(out);
                (2, put(out, &[login.prefetch.into()]))
            }
            Self::Welcome(from, allowed) => {
                introduce(out, from);
                (3, out.put_optional(allowed.as_deref(), put_patterns))
            }
            Self::Farewell(reason) => (4, out.put_text(reason)),
            Self::Epoch(epoch) => (5, put(out, &[*epoch])),
            Self::KeepAlive => (6, ()),
            Self::Update(update) => (7, update.encode(out)),
            Self::Resend(node) => (8, put(out, &[node.0])),
            Self::Forget(node) => (9, put(out, &[node.0])),
            Self::Letter(Letter { from, to, hops_left, epoch, verdict }) => {
                put(out, &[from.0, to.0, (*hops_left).into(), *epoch]);
                (10, out.put_optional(*verdict, |out, it| put(out, &[it.sequence, it.is_exact.into()])))
            }
            Self::Unsettled(epochs) => (11, out.put_list(epochs, |out, epoch| out.put_varint(*epoch))),
            Self::Open { flow, demand: Demand::Want((node, id)) } => (12, put(out, &[*flow, node.0, *id])),
            Self::Open { flow, demand: Demand::Static(pattern) } => {
                put(out, &[*flow]);
                (13, pattern.encode(out))
            }
            Self::Close { flow } => (14, put(out, &[*flow])),
            Self::Grant { flow, count } => (15, put(out, &[*flow, (*count).into()])),
            Self::Batch(batch) => (16, batch.encode(out)),
            Self::Ack(sequence) => (17, put(out, &[*sequence])),
        }
        .0
    }

    /// Reads a whole frame, with its size.
    pub fn decode(bytes: &[u8], formats: Formats, now_ms: u64) -> Result<Self, DecodeError> {
        let (field, reader) = ("a link's frame", &mut Reader::new(bytes));
        let node = |reader: &mut Reader<'_>| reader.varint(field).map(NodeId);
        let introduction = |reader: &mut Reader<'_>| {
            Ok::<_, DecodeError>(Introduction {
                id: node(reader)?,
                run: reader.varint(field)?,
                name: reader.text(field)?.into(),
            })
        };
        reader.u32(field)?;
        Ok(match reader.u8(field)? {
            1 => Self::Greeting { version: reader.u8(field)? },
            2 => Self::Login(Box::new(Login {
                from: introduction(reader)?,
                user: reader.optional_text(field)?,
                password: reader.optional_text(field)?,
                connector: reader.text(field)?.into(),
                lane: reader.text(field)?.into(),
                terms: Terms::decode(reader)?,
                prefetch: reader.varint_as(field)?,
            })),
            3 => Self::Welcome(introduction(reader)?, reader.optional(field, read_patterns)?),
            4 => Self::Farewell(reader.text(field)?.into()),
            5 => Self::Epoch(reader.varint(field)?),
            6 => Self::KeepAlive,
            7 => Self::Update(Update::decode(reader)?),
            8 => Self::Resend(node(reader)?),
            9 => Self::Forget(node(reader)?),
            10 => Self::Letter(Letter {
                from: node(reader)?,
                to: node(reader)?,
                hops_left: reader.varint_as(field)?,
                epoch: reader.varint(field)?,
                verdict: reader.optional(field, |reader| {
                    Ok(Verdict { sequence: reader.varint(field)?, is_exact: reader.varint(field)? != 0 })
                })?,
            }),
            11 => Self::Unsettled(reader.list(field, |reader| reader.varint(field))?),
            12 => {
                Self::Open { flow: reader.varint(field)?, demand: Demand::Want((node(reader)?, reader.varint(field)?)) }
            }
            13 => Self::Open { flow: reader.varint(field)?, demand: Demand::Static(read_destination(reader)?) },
            14 => Self::Close { flow: reader.varint(field)? },
            15 => Self::Grant { flow: reader.varint(field)?, count: reader.varint_as(field)? },
            16 => Self::Batch(Batch::decode(reader, formats, now_ms)?),
            17 => Self::Ack(reader.varint(field)?),
            code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
        })
    }
}

/// For the fuzzer: a whole frame as it is written after it has been read.
pub fn rewrite_frame(bytes: &[u8], formats: Formats, now_ms: u64) -> Result<Vec<u8>, DecodeError> {
    let mut out = Vec::new();
    Frame::decode(bytes, formats, now_ms)?.encode(&mut out);
    Ok(out)
}

/// Encoded frames that are about the network, and not about one batch.
#[derive(Default)]
pub(crate) struct Control {
    pub bytes: Vec<u8>,
    pub frame_count: u64,
}

impl Control {
    pub fn push(&mut self, frame: &Frame) {
        frame.encode(&mut self.bytes);
        self.frame_count += 1;
    }
}
