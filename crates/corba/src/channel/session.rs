//! One connection's requests. Pushes and pulls go by what it remembers of their proxies; the rest take the registry.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::task::{Context, Poll, Waker};

use trunkline_access::Principal;
use trunkline_broker::{Barrier, BrokerError, Client, Event as Notice, Ticket};
use trunkline_giop::{Completion, Fault, SystemException};

use super::errors::{DISCONNECTED, from_broker, gone, no_such_operation};
use super::intake::Submitted;
use super::limits::{REQUESTS_WAITING_MAX, SCREENINGS_WAITING_MAX};
use super::object::{Id, Key};
use super::operations::{Answer, Call};
use super::shape::{FACTORY_IDS, Side};
use super::station::{Plan, Pull, Station};
use super::{Channels, wall_ms};
use crate::event::{Event, Form};
use crate::orb::{Caller, Done, Exception, Probe, Request, Responder, Session};
use crate::typed::Typing;

/// Most proxies that a connection remembers before it starts afresh.
const KNOWN_MAX: usize = 1024;

pub(super) struct ChannelSession {
    channels: Arc<Channels>,
    client: Client,
    /// The proxies that it may use, as of one revision of the registry and one generation of the access settings.
    known: HashMap<Id, (Arc<Plan>, Option<Arc<Station>>)>,
    known_as_of: (u64, u64),
    waiting: VecDeque<Waiting>,
    screenings: VecDeque<Screening>,
    is_held_up: bool,
}

/// A reply that waits for its sends to find room, and then for the disk.
struct Waiting {
    responder: Responder,
    answer: Result<Answer, Exception>,
    parked: Vec<Ticket>,
    needs_sync: bool,
    barrier: Option<Barrier>,
}

/// A push that waits for a filter in a client.
struct Screening {
    responder: Responder,
    plan: Arc<Plan>,
    passed: Pin<Box<dyn Future<Output = Result<Vec<Event>, Exception>> + Send>>,
}

impl ChannelSession {
    pub fn open(channels: Arc<Channels>, caller: &Caller, waker: &Waker) -> Result<Self, SystemException> {
        let admission = channels.access.admit(caller.principal.clone(), caller.peer, waker.clone());
        let mut client = channels.broker.connect(waker.clone(), wall_ms());
        client.act_as(admission.map_err(|refusal| Fault::NoPermission.because(refusal.to_string()))?);
        client.introduce(caller.peer.protocol, caller.peer.address.map(|it| it.to_string()).unwrap_or_default());
        let (known, known_as_of, waiting, screenings) = Default::default();
        Ok(Self { channels, client, known, known_as_of, waiting, screenings, is_held_up: false })
    }

    fn begin_turn(&mut self, now_ms: u64) -> Result<(), SystemException> {
        self.client.begin_turn(now_ms);
        match self.client.withdrawn() {
            Some(refusal) => Err(Fault::NoPermission.because(refusal.to_string())),
            None if self.client.is_dismissed() => {
                Err(Fault::Transient.because("an operator has closed the connection"))
            }
            None => Ok(()),
        }
    }

    /// A push or a pull. A typed one is a call of the proxy's typed object.
    fn transfer(&mut self, id: Id, is_typed: bool, request: &mut Request<'_>) -> Result<Done, Exception> {
        let now = (self.channels.revision.load(Acquire), self.channels.access.generation());
        if std::mem::replace(&mut self.known_as_of, now) != now || self.known.len() > KNOWN_MAX {
            self.known.clear();
        }
        if !self.known.contains_key(&id) {
            let mut registry = self.channels.registry.lock();
            registry.objects.get(&id).ok_or_else(gone)?.proxy().ok_or_else(no_such_operation)?;
            Call { registry: &mut registry, client: &mut self.client }.authorise(id, true)?;
            let plan = registry.plan(id).ok_or_else(|| Exception::user(DISCONNECTED))?;
            self.known.insert(id, (plan, registry.station(id).cloned()));
        }
        let (plan, station) = self.known[&id].clone();
        let (form, operation) = (plan.shape.form, request.operation);
        match (plan.shape.side, station) {
            (Side::Suppliers, None) if is_typed => {
                let mut operations = plan.typing.iter().flat_map(Typing::operations);
                let called = operations.find(|known| known.name == operation).ok_or_else(no_such_operation)?;
                let event = called.read(&mut request.arguments)?;
                self.push(plan, vec![event], request)
            }
            (Side::Suppliers, None) if operation == form.push_operation() => {
                self.push(plan, form.read(&mut request.arguments)?, request)
            }
            (Side::Consumers, _) if plan.typing.is_some() && !is_typed => {
                Err(Fault::NoImplement.because("a typed proxy gives its events through get_typed_supplier").into())
            }
            (Side::Consumers, Some(station))
                if !plan.shape.is_push
                    && (is_typed || [form.pull_operation(), form.try_pull_operation()].contains(&operation)) =>
            {
                let count_max: i32 = if form == Form::Sequence { request.read()? } else { 1 };
                if count_max < 1 {
                    return Err(Fault::BadParam.because("max_number must be 1 or more").into());
                }
                // What this connection has pushed is there to be pulled.
                self.client.flush();
                let (done, responder) = request.defer();
                station.enqueue(Pull { responder, count_max: count_max as u32, is_try: operation.starts_with("try_") });
                Ok(done)
            }
            _ => Err(no_such_operation()),
        }
    }

    fn push(&mut self, plan: Arc<Plan>, mut events: Vec<Event>, request: &mut Request<'_>) -> Result<Done, Exception> {
        events.retain(|event| plan.intake.screen.may_pass(event, request.now_ms));
        if plan.intake.screen.has_foreign() {
            let (screen, orb) = (plan.intake.screen.clone(), self.channels.orb.clone());
            let (done, responder) = request.defer();
            let passed = Box::pin(async move { screen.sift(events, &orb).await });
            self.screenings.push_back(Screening { responder, plan, passed });
            return Ok(done);
        }
        let submitted = self.submit(&plan, &events)?;
        if submitted.parked.is_empty() && !submitted.needs_sync {
            return request.reply(&());
        }
        let (done, responder) = request.defer();
        self.confirm_later(responder, submitted);
        Ok(done)
    }

    /// If one event is refused, those before it have gone in and those after it have not.
    fn submit(&mut self, plan: &Plan, events: &[Event]) -> Result<Submitted, SystemException> {
        let mut submitted = Submitted::default();
        for (at, event) in events.iter().enumerate() {
            let completion = if at == 0 { Completion::No } else { Completion::Maybe };
            let sent = plan.intake.submit(event, &mut self.client, &mut submitted);
            sent.map_err(|error| from_broker(error).completed(completion))?;
        }
        Ok(submitted)
    }

    fn confirm_later(&mut self, responder: Responder, Submitted { parked, needs_sync }: Submitted) {
        self.waiting.push_back(Waiting { responder, answer: Ok(Box::new(())), parked, needs_sync, barrier: None });
    }

    fn advance_screenings(&mut self, context: &mut Context<'_>) {
        while let Some(Poll::Ready(passed)) =
            self.screenings.front_mut().map(|first| first.passed.as_mut().poll(context))
            && let Some(Screening { responder, plan, .. }) = self.screenings.pop_front()
        {
            let passed = passed.map_err(|exception| Fault::Transient.because(format!("a filter failed: {exception}")));
            match passed.and_then(|events| self.submit(&plan, &events)) {
                Ok(submitted) => self.confirm_later(responder, submitted),
                Err(exception) => responder.raise(exception.into()),
            }
        }
    }

    fn note_unparked(&mut self, ticket: Ticket, result: Result<(), BrokerError>) {
        let Some(waiting) = self.waiting.iter_mut().find(|waiting| waiting.parked.contains(&ticket)) else { return };
        waiting.parked.retain(|other| *other != ticket);
        if let Err(error) = result {
            waiting.answer = Err(from_broker(error).completed(Completion::Maybe).into());
        }
    }

    fn answer_waiting(&mut self) {
        for _ in 0..self.waiting.len() {
            let Some(mut waiting) = self.waiting.pop_front() else { return };
            if waiting.parked.is_empty() && std::mem::take(&mut waiting.needs_sync) {
                match self.client.barrier() {
                    Ok(barrier) => waiting.barrier = Some(barrier),
                    Err(error) => waiting.answer = Err(from_broker(error).completed(Completion::Maybe).into()),
                }
            }
            if !waiting.parked.is_empty() || waiting.barrier.is_some_and(|barrier| !self.client.has_passed(barrier)) {
                self.waiting.push_back(waiting);
                continue;
            }
            match waiting.answer {
                Ok(answer) => _ = waiting.responder.reply(&answer),
                Err(exception) => waiting.responder.raise(exception),
            }
        }
    }
}

impl Session for ChannelSession {
    fn interfaces(&mut self, key: &[u8], probe: Probe) -> Result<Cow<'static, [&'static str]>, SystemException> {
        let (key, now_ms) = (Key::parse(key).ok_or_else(gone)?, wall_ms());
        self.begin_turn(now_ms)?;
        let mut registry = self.channels.registry.lock();
        Ok(match key {
            Key::Factory => FACTORY_IDS.into(),
            Key::FilterFactory(id) => {
                registry.objects.get(&id).map(|_| crate::filters::FACTORY_IDS).ok_or_else(gone)?.into()
            }
            Key::Typed(id) => registry.typed_ids(id).ok_or_else(gone)?.into(),
            Key::Object(id) => registry.objects.get(&id).ok_or_else(gone)?.interfaces().into(),
            Key::Channel(name) => {
                if matches!(probe, Probe::NonExistent) && registry.is_destroyed(name, now_ms) {
                    return Err(gone());
                } else if matches!(probe, Probe::IsA) {
                    // To narrow is a first use. Whoever may not make the channel learns so from the next call.
                    registry.tombstones.remove(name);
                    let _ = Call { registry: &mut registry, client: &mut self.client }.open_channel(name);
                }
                super::shape::CHANNEL_IDS.into()
            }
        })
    }

    fn invoke(&mut self, request: &mut Request<'_>) -> Result<Done, Exception> {
        self.begin_turn(request.now_ms)?;
        let key = Key::parse(request.key).ok_or_else(gone)?;
        if let Key::Object(id) = key
            && ["push", "pull", "try_pull"].iter().any(|verb| request.operation.starts_with(verb))
        {
            return self.transfer(id, false, request);
        } else if let Key::Typed(id) = key {
            // An interface may inherit the proxy's own operations.
            let target = self.channels.registry.lock().typed_target(id, request.operation);
            if target.is_some() || request.operation == Form::Any.push_operation() {
                return self.transfer(target.unwrap_or(id), target.is_some(), request);
            }
        }
        let client = &mut self.client;
        let (answer, barrier) = self.channels.change(|registry| Call { registry, client }.invoke(key, request))?;
        if barrier.is_none() {
            return request.reply(&answer);
        }
        let (done, responder) = request.defer();
        self.waiting.push_back(Waiting {
            responder,
            answer: Ok(answer),
            parked: Vec::new(),
            needs_sync: false,
            barrier,
        });
        Ok(done)
    }

    fn turn(&mut self, now_ms: u64) -> Result<(), SystemException> {
        self.begin_turn(now_ms)?;
        if !self.screenings.is_empty() {
            self.advance_screenings(&mut Context::from_waker(&self.client.waker().clone()));
        }
        self.client.flush();
        while let Some(notice) = self.client.next_event() {
            if let Notice::Unparked { ticket, result } = notice {
                self.note_unparked(ticket, result);
            }
        }
        if !self.waiting.is_empty() {
            self.answer_waiting();
            self.client.flush();
        }
        self.is_held_up = self.wake_at_ms().is_some() || self.client.is_blocked() || self.client.is_ahead_of_disk();
        Ok(())
    }

    fn wake_at_ms(&self) -> Option<u64> {
        self.client.paused_until_ms()
    }

    fn principal(&self) -> Option<&Principal> {
        self.client.principal()
    }

    fn wants_input(&self) -> bool {
        !self.is_held_up && self.waiting.len() < REQUESTS_WAITING_MAX && self.screenings.len() < SCREENINGS_WAITING_MAX
    }
}
