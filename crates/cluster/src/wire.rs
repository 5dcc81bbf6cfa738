//! How values are written, between nodes and in the manifest. None of it depends on openraft's own formats.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use openraft::EntryPayload;
use openraft::raft::{AppendEntriesRequest, StreamAppendError, TransferLeaderRequest, VoteRequest, VoteResponse};
use trunkline_message::{DecodeError, Reader, Writer};

use crate::NodeAddress;
use crate::types::{Entry, LogId, Members, NodeId, Record, SnapshotMeta, StoredMembers, Types, Vote, log_id, term_of};

pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError>;
}

pub fn take<T: Wire>(input: &mut Reader<'_>) -> Result<T, DecodeError> {
    T::take(input)
}

pub fn unknown(field: &'static str, code: u8) -> DecodeError {
    DecodeError::UnknownCode { field, code: code.into() }
}

/// A struct is its fields in this order.
macro_rules! wire_struct {
    ($name:ty { $($field:ident),* }) => {
        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::wire::Wire::put(&self.$field, out);)*
            }

            fn take(input: &mut trunkline_message::Reader<'_>) -> Result<Self, trunkline_message::DecodeError> {
                Ok(Self { $($field: $crate::wire::take(input)?),* })
            }
        }
    };
}
pub(crate) use wire_struct;

/// An enum is a code, and then the one value of that variant.
macro_rules! wire_enum {
    ($name:ident { $($code:literal => $variant:ident),* }) => {
        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant(value) => {
                        out.push($code);
                        $crate::wire::Wire::put(value, out);
                    })*
                }
            }

            fn take(input: &mut trunkline_message::Reader<'_>) -> Result<Self, trunkline_message::DecodeError> {
                match input.u8(stringify!($name))? {
                    $($code => $crate::wire::take(input).map(Self::$variant),)*
                    code => Err($crate::wire::unknown(stringify!($name), code)),
                }
            }
        }
    };
}
pub(crate) use wire_enum;

/// A type is written by the first expression and read by the second.
macro_rules! wire {
    ($name:ty, |$value:ident, $out:ident| $put:expr, |$input:ident| $take:expr) => {
        impl Wire for $name {
            fn put(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $put
            }

            fn take($input: &mut Reader<'_>) -> Result<Self, DecodeError> {
                $take
            }
        }
    };
}

wire!((), |_nothing, _out| (), |_input| Ok(()));
wire!(u64, |number, out| out.put_varint(*number), |input| input.varint("number"));
wire!(bool, |flag, out| out.push(u8::from(*flag)), |input| Ok(input.u8("flag")? != 0));
wire!(String, |text, out| out.put_text(text), |input| input.text("text").map(Into::into));
wire!(Bytes, |bytes, out| out.put_sized(bytes), |input| input.sized("bytes").map(Bytes::copy_from_slice));
wire!(NodeAddress, |address, out| address.to_string().put(out), |input| {
    input.text("address")?.parse().map_err(|_| unknown("address", 0))
});
wire!(LogId, |id, out| (term_of(id), id.index).put(out), |input| Ok(log_id(take(input)?, take(input)?)));
wire!(Vote, |vote, out| ((vote.leader_id.term, vote.leader_id.voted_for), vote.committed).put(out), |input| {
    let uncommitted = Vote::new(take(input)?, take(input)?);
    Ok(Vote { committed: take(input)?, ..uncommitted })
});
wire!(StoredMembers, |stored, out| (*stored.log_id(), stored.membership().clone()).put(out), |input| {
    Ok(StoredMembers::new(take(input)?, take(input)?))
});

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        out.put_optional(self.as_ref(), |out, value| value.put(out));
    }

    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.optional("option", T::take)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        out.put_list(self, |out, item| item.put(out));
    }

    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.list("list", T::take)
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok((take(input)?, take(input)?))
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_ok().put(out);
        match self {
            Ok(value) => value.put(out),
            Err(error) => error.put(out),
        }
    }

    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        if take(input)? { take(input).map(Ok) } else { take(input).map(Err) }
    }
}

impl Wire for Members {
    fn put(&self, out: &mut Vec<u8>) {
        out.put_list(self.get_joint_config(), |out, voters| out.put_list(voters, |out, id| id.put(out)));
        self.nodes().map(|(id, address)| (*id, address.clone())).collect::<Vec<_>>().put(out);
    }

    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (voters, nodes): (Vec<Vec<NodeId>>, Vec<(NodeId, NodeAddress)>) = take(input)?;
        let voters = voters.into_iter().map(BTreeSet::from_iter).collect();
        Members::new(voters, BTreeMap::from_iter(nodes)).map_err(|_| unknown("voter", 0))
    }
}

impl Wire for Entry {
    fn put(&self, out: &mut Vec<u8>) {
        self.log_id.put(out);
        match &self.payload {
            EntryPayload::Normal(Record(bytes)) => {
                out.push(0);
                bytes.as_ref().expect("replication reads records with their bytes").put(out);
            }
            EntryPayload::Blank => out.push(1),
            EntryPayload::Membership(members) => {
                out.push(2);
                members.put(out);
            }
        }
    }

    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let log_id = take(input)?;
        let payload = match input.u8("entry")? {
            0 => EntryPayload::Normal(Record(Some(take(input)?))),
            1 => EntryPayload::Blank,
            2 => EntryPayload::Membership(take(input)?),
            code => return Err(unknown("entry", code)),
        };
        Ok(Entry { log_id, payload })
    }
}

type Rejection = StreamAppendError<Types>;

wire_enum!(Rejection { 1 => Conflict, 2 => HigherVote });
wire!(
    TransferLeaderRequest<Types>,
    |request, out| ((*request.from_leader(), *request.to_node_id()), request.last_log_id().copied()).put(out),
    |input| Ok(Self::new(take(input)?, take(input)?, take(input)?))
);
wire_struct!(SnapshotMeta { last_log_id, last_membership });
wire_struct!(AppendEntriesRequest<Types> { vote, prev_log_id, leader_commit, entries });
wire_struct!(VoteRequest<Types> { vote, last_log_id, leadership_transfer });
wire_struct!(VoteResponse<Types> { vote, vote_granted, last_log_id });
