//! A request as its object sees it, and the two ways to answer it: at once, or later from anywhere.

use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use trunkline_giop::{Completion, Decode, Encode, Fault, Reader, ReplyStatus, Syntax, SystemException};

use super::{Exception, Orb};

/// Shows that a request has been answered, or will be.
pub struct Done(());

pub struct Request<'a> {
    pub key: &'a [u8],
    pub operation: &'a str,
    pub arguments: Reader<'a>,
    pub now_ms: u64,
    pub orb: &'a Arc<Orb>,
    pub(super) return_address: ReturnAddress,
    pub(super) output: &'a mut Vec<u8>,
    pub(super) outbox: &'a Arc<Outbox>,
}

/// What a reply has to know of its request.
#[derive(Clone, Copy)]
pub(super) struct ReturnAddress {
    pub id: u32,
    pub syntax: Syntax,
    pub expects_reply: bool,
    pub login: Option<u64>,
}

impl ReturnAddress {
    /// What the client's syntax cannot express becomes an exception.
    pub fn send(self, status: ReplyStatus, body: &(impl Encode + ?Sized), out: &mut Vec<u8>) {
        if let Err(fault) = self.try_send(status, body, out) {
            tracing::warn!(reason = &*fault.reason, "a reply cannot be sent to a CORBA client");
            self.raise(&fault.completed(Completion::Yes).into(), out);
        }
    }

    fn try_send(
        self,
        status: ReplyStatus,
        body: &(impl Encode + ?Sized),
        out: &mut Vec<u8>,
    ) -> Result<(), SystemException> {
        if self.expects_reply { self.syntax.reply(self.id, status, self.login, body, out) } else { Ok(()) }
    }

    pub fn raise(self, exception: &Exception, out: &mut Vec<u8>) {
        match exception {
            Exception::User(exception) => self.send(ReplyStatus::UserException, exception, out),
            Exception::System(exception) if self.expects_reply => self.syntax.system_exception(self.id, exception, out),
            Exception::System(_) => {}
        }
    }
}

impl Request<'_> {
    /// The next argument.
    pub fn read<T: Decode>(&mut self) -> Result<T, SystemException> {
        self.arguments.read()
    }

    pub fn expects_reply(&self) -> bool {
        self.return_address.expects_reply
    }

    /// Takes the result, and then the `out` parameters.
    pub fn reply(&mut self, results: &(impl Encode + ?Sized)) -> Result<Done, Exception> {
        self.return_address.send(ReplyStatus::NoException, results, self.output);
        Ok(Done(()))
    }

    pub fn defer(&mut self) -> (Done, Responder) {
        let mut state = self.outbox.state.lock();
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        if self.expects_reply() {
            state.awaited.insert(ticket, self.return_address.id);
        }
        (Done(()), Responder { outbox: Some(self.outbox.clone()), ticket, return_address: self.return_address })
    }

    pub fn unknown_operation(&self) -> Exception {
        Fault::BadOperation.because(format!("the object has no operation {:?}", self.operation)).with_minor(2).into()
    }
}

/// The replies of a connection that were deferred.
pub(super) struct Outbox {
    state: Mutex<State>,
    waker: Waker,
}

#[derive(Default)]
struct State {
    /// The ids of requests, by ticket. A client may use an id again once it has cancelled the request.
    awaited: FxHashMap<u64, u32>,
    last_ticket: u64,
    replies: Vec<u8>,
    /// The connection's task is going to collect, so it need not be woken.
    is_attended: bool,
}

impl Outbox {
    pub fn new(waker: Waker) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), waker })
    }

    pub fn attend(&self) {
        self.state.lock().is_attended = true;
    }

    pub fn collect(&self, output: &mut Vec<u8>) {
        let mut state = self.state.lock();
        state.is_attended = false;
        output.append(&mut state.replies);
        state.replies.shrink_to(1 << 10);
    }

    pub fn awaited_count(&self) -> usize {
        self.state.lock().awaited.len()
    }

    pub fn cancel(&self, id: u32) {
        self.state.lock().awaited.retain(|_, awaited| *awaited != id);
    }

    pub fn close(&self) {
        self.state.lock().awaited.clear();
    }
}

/// Answers a request later. It takes no lock but its own. Dropped unused, it raises `TRANSIENT`.
pub struct Responder {
    outbox: Option<Arc<Outbox>>,
    ticket: u64,
    return_address: ReturnAddress,
}

impl Responder {
    /// Returns `false` if nobody awaits the reply any more.
    pub fn reply(mut self, results: &(impl Encode + ?Sized)) -> bool {
        self.answer(|address, out| address.send(ReplyStatus::NoException, results, out))
    }

    /// The same, but if the client's syntax cannot express the results, the request has still to be answered.
    pub fn try_reply(&mut self, results: &(impl Encode + ?Sized)) -> Result<bool, SystemException> {
        self.try_reply_within(usize::MAX, results)
    }

    /// The same, also if the reply would be longer than `bytes_max`.
    pub fn try_reply_within(
        &mut self,
        bytes_max: usize,
        results: &(impl Encode + ?Sized),
    ) -> Result<bool, SystemException> {
        let mut reply = Vec::new();
        self.return_address.try_send(ReplyStatus::NoException, results, &mut reply)?;
        if reply.len() > bytes_max {
            return Err(Fault::ImpLimit.because(format!("the reply is longer than {bytes_max} bytes")));
        }
        Ok(self.answer(|_, out| if out.is_empty() { *out = reply } else { out.append(&mut reply) }))
    }

    pub fn raise(mut self, exception: Exception) {
        self.answer(|address, out| address.raise(&exception, out));
    }

    /// Whether the request was cancelled, or its connection has gone.
    pub fn is_abandoned(&self) -> bool {
        self.outbox.as_ref().is_none_or(|outbox| !outbox.state.lock().awaited.contains_key(&self.ticket))
    }

    fn answer(&mut self, write: impl FnOnce(ReturnAddress, &mut Vec<u8>)) -> bool {
        let Some(outbox) = self.outbox.take() else { return false };
        let mut state = outbox.state.lock();
        let is_awaited = state.awaited.remove(&self.ticket).is_some();
        if is_awaited {
            write(self.return_address, &mut state.replies);
            if !std::mem::replace(&mut state.is_attended, true) {
                drop(state);
                outbox.waker.wake_by_ref();
            }
        }
        is_awaited
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        let fault = || Fault::Transient.because("the request was given up").completed(Completion::Maybe);
        self.answer(|address, out| address.raise(&fault().into(), out));
    }
}
