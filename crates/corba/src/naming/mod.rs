//! The Naming Service. Its root holds the channels, and whatever clients bind.
//!
//! It stands in front of the other objects: a key that is not its own goes on to them.

mod directory;
mod listing;
mod name;
mod operations;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Wake, Waker};

use parking_lot::Mutex;
use tokio::sync::Notify;
use trunkline_access::{Principal, Right};
use trunkline_broker::{Barrier, Broker};
use trunkline_giop::{Fault, Ior, SystemException};
use trunkline_message::Address;

use self::directory::{Directory, ROOT};
use self::listing::Iterators;
use crate::orb::{Caller, Done, Exception, Orb, Probe, Request, Responder, Service, Session, wall_ms};

const ROOT_KEY: &str = "NameService";
const KEY_PREFIX: &[u8] = b"\0naming/";
const CONTEXT_IDS: &[&str] = &["IDL:omg.org/CosNaming/NamingContextExt:1.0", "IDL:omg.org/CosNaming/NamingContext:1.0"];
const ITERATOR_IDS: &[&str] = &["IDL:omg.org/CosNaming/BindingIterator:1.0"];
/// The components of a name. Each may lead to another server.
const COMPONENTS_MAX: usize = 64;
const COMPONENT_BYTES_MAX: usize = 4096;

#[derive(Clone, Copy)]
enum Key {
    Context(u64),
    Iterator(u64),
}

impl Key {
    fn read(key: &[u8]) -> Option<Self> {
        match key.strip_prefix(KEY_PREFIX) {
            None => (key == ROOT_KEY.as_bytes()).then_some(Self::Context(ROOT)),
            Some([b'c', number @ ..]) => Some(Self::Context(u64::from_be_bytes(number.try_into().ok()?))),
            Some([b'i', number @ ..]) => Some(Self::Iterator(u64::from_be_bytes(number.try_into().ok()?))),
            Some(_) => None,
        }
    }

    fn reference(self, orb: &Orb) -> Ior {
        let key = |letter, number: u64| [KEY_PREFIX, &[letter], &number.to_be_bytes()].concat();
        match self {
            Self::Context(ROOT) => orb.reference(CONTEXT_IDS[0], ROOT_KEY.as_bytes()),
            Self::Context(number) => orb.reference(CONTEXT_IDS[0], &key(b'c', number)),
            Self::Iterator(number) => orb.reference(ITERATOR_IDS[0], &key(b'i', number)),
        }
    }
}

pub(crate) struct Naming {
    orb: Arc<Orb>,
    others: Arc<dyn Service>,
    state: Mutex<State>,
    bell: Arc<Bell>,
}

struct State {
    directory: Directory,
    iterators: Iterators,
    /// Replies that wait for a sync, each with its result.
    unconfirmed: VecDeque<(Barrier, Responder, Option<Ior>)>,
}

#[derive(Default)]
struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

impl Naming {
    pub fn open(orb: Arc<Orb>, broker: &Arc<Broker>, others: Arc<dyn Service>) -> Self {
        let (bell, now_ms) = (Arc::new(Bell::default()), wall_ms());
        let directory = Directory::load(broker.connect(bell.clone().into(), now_ms));
        let state = State { directory, iterators: Iterators::new(now_ms), unconfirmed: VecDeque::new() };
        Self { orb, others, state: Mutex::new(state), bell }
    }

    /// Sends replies as their changes are synced.
    pub async fn confirm(&self) {
        loop {
            self.bell.0.notified().await;
            let State { directory, unconfirmed, .. } = &mut *self.state.lock();
            while let Some((_, responder, result)) = unconfirmed.pop_front_if(|it| directory.client.has_passed(it.0)) {
                match result {
                    Some(context) => responder.reply(&context),
                    None => responder.reply(&()),
                };
            }
        }
    }

    fn reply_once_synced(
        &self,
        state: &mut State,
        request: &mut Request<'_>,
        result: Option<Ior>,
    ) -> Result<Done, Exception> {
        let barrier =
            state.directory.client.barrier().map_err(|error| Fault::PersistStore.because(error.to_string()))?;
        state.directory.client.flush();
        let (done, responder) = request.defer();
        state.unconfirmed.push_back((barrier, responder, result));
        self.bell.0.notify_one();
        Ok(done)
    }
}

/// The topic whose rights stand for those to a name.
fn topic(name: &str) -> Address {
    Address::topic(format!("corba.{name}"))
}

fn require_write(principal: &Principal) -> Result<(), SystemException> {
    let refusal = || format!("changing names takes the right to write to the topic corba.{ROOT_KEY}");
    if principal.may(Right::Write, &topic(ROOT_KEY)) { Ok(()) } else { Err(Fault::NoPermission.because(refusal())) }
}

impl Service for Naming {
    fn open(self: Arc<Self>, caller: &Caller, waker: &Waker) -> Result<Box<dyn Session>, SystemException> {
        let others = self.others.clone().open(caller, waker)?;
        Ok(Box::new(Front { naming: self, others, principal: caller.principal.clone() }))
    }

    fn channel_names(&self) -> Vec<String> {
        self.others.channel_names()
    }

    fn find(&self, name: &str) -> Option<Ior> {
        self.others.find(name)
    }
}

struct Front {
    naming: Arc<Naming>,
    others: Box<dyn Session>,
    principal: Principal,
}

impl Session for Front {
    fn interfaces(&mut self, key: &[u8], probe: Probe) -> Result<Cow<'static, [&'static str]>, SystemException> {
        match Key::read(key) {
            Some(Key::Context(number)) => {
                self.naming.state.lock().directory.context(number).map(|_| CONTEXT_IDS.into())
            }
            Some(Key::Iterator(number)) => self.naming.state.lock().iterators.get(number).map(|_| ITERATOR_IDS.into()),
            None => self.others.interfaces(key, probe),
        }
    }

    fn invoke(&mut self, request: &mut Request<'_>) -> Result<Done, Exception> {
        let Some(key) = Key::read(request.key) else { return self.others.invoke(request) };
        let principal = self.principal().unwrap_or(&self.principal);
        match key {
            Key::Context(number) => self.naming.invoke_context(number, principal, request),
            Key::Iterator(number) => self.naming.invoke_iterator(number, principal, request),
        }
    }

    fn turn(&mut self, now_ms: u64) -> Result<(), SystemException> {
        self.others.turn(now_ms)
    }

    fn principal(&self) -> Option<&Principal> {
        self.others.principal()
    }

    fn wants_input(&self) -> bool {
        self.others.wants_input()
    }

    fn wake_at_ms(&self) -> Option<u64> {
        self.others.wake_at_ms()
    }
}
