//! The headers of messages (9.4), in both directions.

use std::borrow::Cow;

use crate::exception::malformed;
use crate::{
    ByteOrder, CharSet, Contexts, Encode, Frame, Ior, Reader, Result, Syntax, SystemException, Version, Writer,
    contexts, ior,
};

pub(crate) const MAGIC: &[u8; 4] = b"GIOP";
pub(crate) const HEADER_BYTES: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessageKind {
    Request,
    Reply,
    CancelRequest,
    LocateRequest,
    LocateReply,
    CloseConnection,
    MessageError,
    Fragment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyStatus {
    NoException,
    UserException,
    SystemException,
    LocationForward,
    LocationForwardPermanent,
    NeedsAddressingMode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LocateStatus {
    UnknownObject,
    ObjectHere,
    ObjectForward,
    ObjectForwardPermanent,
    SystemException,
    NeedsAddressingMode,
}

/// The header of a request.
#[derive(Debug, Clone)]
pub struct Call<'a> {
    pub id: u32,
    pub expects_reply: bool,
    pub key: Cow<'a, [u8]>,
    pub operation: Cow<'a, str>,
}

#[derive(Debug)]
pub enum Message<'a> {
    Request { call: Call<'a>, contexts: Contexts<'a>, body: Reader<'a> },
    Reply { id: u32, status: ReplyStatus, body: Reader<'a> },
    CancelRequest { id: u32 },
    LocateRequest { id: u32, key: Cow<'a, [u8]> },
    LocateReply { id: u32, status: LocateStatus, body: Reader<'a> },
    CloseConnection,
    MessageError,
}

impl<'a> Message<'a> {
    /// `chars` is what the connection has negotiated so far.
    pub fn read(frame: &'a Frame<'_>, chars: CharSet) -> Result<Self> {
        let mut r = frame.body(chars);
        let is_modern = frame.version() == Version::V1_2;
        Ok(match frame.kind() {
            MessageKind::Request if is_modern => {
                let (id, flags) = (r.read()?, r.take(4, 1)?[0]);
                let call = Call { id, expects_reply: flags & 1 == 1, key: target(&mut r)?, operation: r.name()? };
                let contexts = Contexts::read(&mut r)?;
                r.align_body();
                Self::Request { call, contexts, body: r }
            }
            MessageKind::Request => {
                let (contexts, (id, expects_reply)) = (Contexts::read(&mut r)?, r.read()?);
                let call = Call { id, expects_reply, key: r.octets()?.into(), operation: r.name()? };
                // The principal, which proves nothing.
                r.octets()?;
                Self::Request { call, contexts, body: r }
            }
            MessageKind::Reply => {
                use ReplyStatus::*;
                if !is_modern {
                    Contexts::read(&mut r)?;
                }
                let all = [
                    NoException,
                    UserException,
                    SystemException,
                    LocationForward,
                    LocationForwardPermanent,
                    NeedsAddressingMode,
                ];
                let (id, status) = (r.read()?, one_of(&all, &mut r)?);
                if is_modern {
                    Contexts::read(&mut r)?;
                    r.align_body();
                }
                Self::Reply { id, status, body: r }
            }
            MessageKind::CancelRequest => Self::CancelRequest { id: r.read()? },
            MessageKind::LocateRequest if is_modern => Self::LocateRequest { id: r.read()?, key: target(&mut r)? },
            MessageKind::LocateRequest => Self::LocateRequest { id: r.read()?, key: r.octets()?.into() },
            MessageKind::LocateReply => {
                use LocateStatus::*;
                let all = [
                    UnknownObject,
                    ObjectHere,
                    ObjectForward,
                    ObjectForwardPermanent,
                    SystemException,
                    NeedsAddressingMode,
                ];
                Self::LocateReply { id: r.read()?, status: one_of(&all, &mut r)?, body: r }
            }
            MessageKind::CloseConnection => Self::CloseConnection,
            MessageKind::MessageError => Self::MessageError,
            MessageKind::Fragment => return malformed("a fragment belongs to no message"),
        })
    }
}

fn one_of<T: Copy>(statuses: &[T], r: &mut Reader<'_>) -> Result<T> {
    let number = r.read::<u32>()?;
    statuses.get(number as usize).map_or_else(|| malformed(format!("{number} is no status of a reply")), |it| Ok(*it))
}

/// GIOP 1.2 names an object by its key, by a profile, or by a whole reference.
fn target<'a>(r: &mut Reader<'a>) -> Result<Cow<'a, [u8]>> {
    match r.read::<u16>()? {
        0 => r.octets().map(Into::into),
        1 => r.read::<u32>().and_then(|_| ior::key_in(r.octets()?)).map(Into::into),
        2 => {
            let (profile, ior): (u32, Ior) = r.read()?;
            Ok(ior.key_of(profile as usize)?.to_vec().into())
        }
        other => malformed(format!("{other} is no way to address an object")),
    }
}

/// Each of these appends one message to `out`, or nothing if it fails.
impl Syntax {
    fn message(self, kind: MessageKind, out: &mut Vec<u8>, content: impl FnOnce(&mut Writer)) -> Result<()> {
        let mut w = Writer::after(std::mem::take(out), self);
        let flags = u8::from(self.order == ByteOrder::Little);
        let start = w.raw(MAGIC).raw(&[1, self.version as u8, flags, kind as u8, 0, 0, 0, 0]).position();
        content(&mut w);
        w.fill_in_size(start);
        let outcome;
        (*out, outcome) = w.finish();
        outcome
    }

    fn body(self, body: &(impl Encode + ?Sized), w: &mut Writer) {
        if self.version < Version::V1_2 {
            return body.encode(w);
        }
        let (end, start) = (w.position(), w.align(8).position());
        if w.write(body).position() == start {
            w.truncate(end);
        }
    }

    /// `names_code_sets` is for the first request on a connection to a server that advertises some.
    pub fn request(
        self,
        call: &Call<'_>,
        names_code_sets: bool,
        arguments: &(impl Encode + ?Sized),
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let write_contexts = |w: &mut Writer| {
            w.count(names_code_sets.into());
            if names_code_sets {
                contexts::write_code_sets(self.chars, w);
            }
        };
        self.message(MessageKind::Request, out, |w| {
            if self.version == Version::V1_2 {
                w.write(&call.id).raw(&[if call.expects_reply { 3 } else { 0 }, 0, 0, 0]);
                write_contexts(w.write(&0u16).octets(&call.key).name(&call.operation));
            } else {
                write_contexts(w);
                w.write(&(call.id, call.expects_reply)).octets(&call.key).name(&call.operation).octets(&[]);
            }
            self.body(arguments, w);
        })
    }

    fn reply_with(
        self,
        (id, status): (u32, ReplyStatus),
        write_contexts: impl FnOnce(&mut Writer),
        body: &(impl Encode + ?Sized),
        out: &mut Vec<u8>,
    ) -> Result<()> {
        self.message(MessageKind::Reply, out, |w| {
            if self.version == Version::V1_2 {
                write_contexts(w.write(&(id, status as u32)));
            } else {
                write_contexts(w);
                w.write(&(id, status as u32));
            }
            self.body(body, w);
        })
    }

    /// `login` is the context id of a [`Login`](crate::Login) that the request came with.
    pub fn reply(
        self,
        id: u32,
        status: ReplyStatus,
        login: Option<u64>,
        body: &(impl Encode + ?Sized),
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let write_contexts = |w: &mut Writer| {
            w.count(login.iter().len());
            login.into_iter().for_each(|context_id| contexts::write_acceptance(context_id, w));
        };
        self.reply_with((id, status), write_contexts, body, out)
    }

    pub fn system_exception(self, id: u32, exception: &SystemException, out: &mut Vec<u8>) {
        let has_detail = self.version == Version::V1_2 && !exception.reason.is_empty();
        let write_contexts = |w: &mut Writer| {
            w.count(has_detail.into());
            if has_detail {
                contexts::write_detail(&exception.reason, w);
            }
        };
        let written = self.reply_with((id, ReplyStatus::SystemException), write_contexts, exception, out);
        written.expect("every syntax can express it");
    }

    fn plain(self, kind: MessageKind, content: &impl Encode, out: &mut Vec<u8>) {
        self.message(kind, out, |w| content.encode(w)).expect("every syntax can express it");
    }

    pub fn locate_request(self, id: u32, key: &[u8], out: &mut Vec<u8>) {
        match self.version {
            Version::V1_2 => self.plain(MessageKind::LocateRequest, &(id, 0u16, key), out),
            _ => self.plain(MessageKind::LocateRequest, &(id, key), out),
        }
    }

    pub fn locate_reply(self, id: u32, status: LocateStatus, out: &mut Vec<u8>) {
        self.plain(MessageKind::LocateReply, &(id, status as u32), out);
    }

    pub fn cancel_request(self, id: u32, out: &mut Vec<u8>) {
        self.plain(MessageKind::CancelRequest, &id, out);
    }

    pub fn close_connection(self, out: &mut Vec<u8>) {
        self.plain(MessageKind::CloseConnection, &(), out);
    }

    pub fn message_error(self, out: &mut Vec<u8>) {
        self.plain(MessageKind::MessageError, &(), out);
    }
}
