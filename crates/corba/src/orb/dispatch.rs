//! Turns a connection's messages into calls of its sessions. There is no I/O here.

use std::sync::Arc;
use std::task::{Poll, ready};

use trunkline_giop::{
    Call, CharSet, Contexts, Fault, Frame, LocateStatus, Message, Reader, ReplyStatus, SystemException, Version,
};

use super::identities::Identities;
use super::limits::DEFERRED_MAX;
use super::request::{Outbox, ReturnAddress};
use super::{Done, Exception, Orb, Probe, Request, Session};

const OBJECT_ID: &str = "IDL:omg.org/CORBA/Object:1.0";

/// Why a connection ends.
pub(super) enum End {
    HungUp,
    /// It is told so by a MessageError.
    Violation(SystemException),
    Closed(SystemException),
}

pub(super) struct Dispatcher<'a> {
    pub orb: &'a Arc<Orb>,
    pub identities: Identities<'a>,
    pub outbox: Arc<Outbox>,
    pub chars: CharSet,
    /// That of the latest message.
    pub version: Version,
    /// Whether it has been sent a full reference, in case it has a password for those that ask for one.
    pub was_forwarded: bool,
}

impl Dispatcher<'_> {
    /// It is pending while a password is checked, and then has to be given the same message again.
    pub fn handle(&mut self, frame: &Frame<'_>, now_ms: u64, output: &mut Vec<u8>) -> Poll<Result<(), End>> {
        self.version = frame.version();
        match Message::read(frame, self.chars).map_err(End::Violation)? {
            Message::Request { call, contexts, body } => ready!(self.request(&call, contexts, body, now_ms, output)),
            Message::LocateRequest { id, key } => {
                // One who is refused learns that from the request which follows, and nothing of the object.
                let session = ready!(self.identities.session(None, now_ms));
                let status = match session.and_then(|session| session.interfaces(&key, Probe::Locate)) {
                    Err(fault) if fault.kind == Fault::ObjectNotExist => LocateStatus::UnknownObject,
                    _ => LocateStatus::ObjectHere,
                };
                frame.syntax(self.chars).locate_reply(id, status, output);
            }
            Message::CancelRequest { id } => self.outbox.cancel(id),
            Message::CloseConnection => return Poll::Ready(Err(End::HungUp)),
            Message::MessageError => {
                return Poll::Ready(Err(End::Closed(Fault::CommFailure.because("it could not read a reply"))));
            }
            Message::Reply { .. } | Message::LocateReply { .. } => {
                return Poll::Ready(Err(End::Violation(Fault::Marshal.because("it sent a reply to no request"))));
            }
        }
        Poll::Ready(Ok(()))
    }

    fn request(
        &mut self,
        call: &Call<'_>,
        contexts: Contexts<'_>,
        mut arguments: Reader<'_>,
        now_ms: u64,
        output: &mut Vec<u8>,
    ) -> Poll<()> {
        let login = contexts.chars().and_then(|chosen| {
            if let Some(chars) = chosen.filter(|_| self.version > Version::V1_0) {
                self.chars = chars;
                arguments.set_chars(chars);
            }
            contexts.login()
        });
        let (id, expects_reply, syntax) = (call.id, call.expects_reply, arguments.syntax());
        let context_id = login.as_ref().ok().and_then(|login| Some(login.as_ref()?.context_id));
        let return_address = ReturnAddress { id, syntax, expects_reply, login: context_id };
        let session = match login {
            _ if expects_reply && self.outbox.awaited_count() >= DEFERRED_MAX => {
                Err(Fault::NoResources.because(format!("{DEFERRED_MAX} requests of this connection await their reply")))
            }
            Ok(login) => ready!(self.identities.session(login.as_ref(), now_ms)),
            Err(fault) => Err(fault),
        };
        let may_forward = expects_reply && !self.was_forwarded;
        let outcome = match session {
            Ok(session) => {
                let (key, operation, orb, outbox) = (&*call.key, &*call.operation, self.orb, &self.outbox);
                run(session, &mut Request { key, operation, arguments, now_ms, orb, return_address, output, outbox })
            }
            // A corbaloc address cannot say that a password is wanted.
            Err(fault) if fault.kind == Fault::NoPermission && context_id.is_none() && may_forward => {
                self.was_forwarded = true;
                return_address.send(ReplyStatus::LocationForward, &self.orb.reference("", &call.key), output);
                return Poll::Ready(());
            }
            Err(fault) => Err(fault.into()),
        };
        if let Err(exception) = outcome {
            let operation = &*call.operation;
            match &exception {
                // Nobody else would learn of it.
                Exception::System(_) if !expects_reply => {
                    tracing::warn!(operation, %exception, "a oneway request failed")
                }
                _ => tracing::debug!(operation, %exception, "a request failed"),
            }
            return_address.raise(&exception, output);
        }
        Poll::Ready(())
    }
}

/// Answers the operations that every object has.
fn run(session: &mut dyn Session, request: &mut Request<'_>) -> Result<Done, Exception> {
    match request.operation {
        "_is_a" => {
            let (id, interfaces) = (request.arguments.name()?, session.interfaces(request.key, Probe::IsA)?);
            request.reply(&(id == OBJECT_ID || interfaces.contains(&&*id)))
        }
        // CORBA 2.2 spelled it the second way.
        "_non_existent" | "_not_existent" => match session.interfaces(request.key, Probe::NonExistent) {
            Err(fault) if fault.kind != Fault::ObjectNotExist => Err(fault.into()),
            found => request.reply(&found.is_err()),
        },
        "_repository_id" => request.reply(session.interfaces(request.key, Probe::NonExistent)?[0]),
        "_interface" => Err(Fault::IntfRepos.because("there is no interface repository").with_minor(1).into()),
        "_component" | "_get_component" => request.reply(&trunkline_giop::Ior::nil()),
        "_domain_managers" => request.reply(&0u32),
        _ => session.invoke(request),
    }
}
