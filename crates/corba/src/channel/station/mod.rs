//! Where a connected proxy's events are moved: its own client of the core, and a task that waits for nobody else.

mod fetching;
mod pushing;
mod serving;
mod typed;

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce};
use tokio::time::Instant;
use trunkline_access::Access;
use trunkline_broker::{
    Broker, BrokerError, Client, ConsumerId, Delivery, Outcome, Receipt, Subscribe, SubscriptionName,
};
use trunkline_giop::Fault;

pub(super) use self::serving::Pull;
use super::errors::{DISCONNECTED, Failure};
use super::intake::Intake;
use super::object::Id;
use super::qos::Property;
use super::shape::{Shape, Side};
use super::{Channels, wall_ms};
use crate::event::Event;
use crate::orb::{Exception, Link, Orb};
use crate::typed::Typing;

/// The longest pause between attempts to reach a client whose connection is persistent.
const PERSISTENT_RETRY_PERIOD: Duration = Duration::from_secs(1);

/// A connected proxy's settings at one time.
pub(super) struct Plan {
    pub shape: Shape,
    pub typing: Option<Typing>,
    pub link: Option<Link>,
    pub voucher: Option<String>,
    pub is_suspended: bool,
    /// Most events that can wait for a consumer. A batch cannot wait for more.
    pub backlog_max: u64,
    pub intake: Intake,
}

impl Plan {
    pub fn is_persistent(&self) -> bool {
        self.intake.qos.is_on(Property::ConnectionReliability)
    }

    fn batch_size(&self) -> u32 {
        let is_batched = self.shape.form == crate::event::Form::Sequence;
        if is_batched { self.intake.qos.get(Property::MaximumBatchSize) as u32 } else { 1 }
    }

    fn pacing(&self) -> Option<Duration> {
        Some(self.intake.qos.milliseconds(Property::PacingInterval)).filter(|ms| *ms > 0).map(Duration::from_millis)
    }
}

#[derive(Default)]
struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

pub(super) struct Station {
    bell: Arc<Bell>,
    /// `None` once it is closed. The registry's lock is never taken under this one.
    state: Mutex<Option<State>>,
    is_finished: SetOnce<()>,
}

struct State {
    client: Client,
    /// `None` for a supplier.
    consumer: Option<ConsumerId>,
    plan: Arc<Plan>,
    pulls: VecDeque<Pull>,
    /// Why the last call failed, if it did.
    trouble: Option<String>,
}

impl State {
    /// How many events wait. If fewer than `wanted` do, the bell rings once enough do.
    fn watch(&mut self, wanted: u64) -> u64 {
        self.consumer.map_or(0, |consumer| self.client.watch(consumer, wanted))
    }

    /// How many events to take now, of a batch of `size`. With 0, the bell rings or the pacer is due when that changes.
    fn ready(&mut self, size: u32, pacer: &mut Option<Instant>) -> u32 {
        let full = u64::from(size).min(self.plan.backlog_max);
        let mut waiting = self.watch(1);
        if waiting == 0 {
            *pacer = None;
        } else if waiting < full {
            *pacer = pacer.or_else(|| Instant::now().checked_add(self.plan.pacing()?));
            if pacer.is_none_or(|due| Instant::now() < due) {
                waiting = Some(self.watch(full)).filter(|waiting| *waiting >= full).unwrap_or(0);
            }
        }
        pacer.take_if(|_| waiting > 0);
        waiting.min(size.into()) as u32
    }
}

impl Station {
    pub fn open(broker: &Arc<Broker>, plan: Arc<Plan>, request: Option<&Subscribe>) -> Result<Arc<Self>, BrokerError> {
        let bell = Arc::new(Bell::default());
        let mut client = broker.connect(Waker::from(bell.clone()), wall_ms());
        let consumer = request.map(|request| client.subscribe(request)).transpose()?;
        client.flush();
        let state = State { client, consumer, plan, pulls: VecDeque::new(), trouble: None };
        Ok(Arc::new(Self { bell, state: Mutex::new(Some(state)), is_finished: SetOnce::new() }))
    }

    pub fn follow(&self, plan: Arc<Plan>) {
        self.state.lock().iter_mut().for_each(|state| state.plan = plan.clone());
        self.bell.0.notify_one();
    }

    pub fn trouble(&self) -> Option<String> {
        self.state.lock().as_ref()?.trouble.clone()
    }

    /// Deletes its queue, which has this name.
    pub fn close(&self, name: &SubscriptionName) {
        let Some(State { mut client, consumer, plan, pulls, .. }) = self.state.lock().take() else { return };
        pulls.into_iter().for_each(|pull| pull.responder.raise(Exception::user(DISCONNECTED)));
        if let Some(consumer) = consumer.filter(|_| plan.is_persistent()) {
            client.close_consumer(consumer, Vec::new());
            if let Err(error) = client.unsubscribe(name) {
                tracing::warn!(%error, "the queue of a CORBA proxy cannot be removed until the next start");
            }
        }
        self.bell.0.notify_one();
    }

    /// Waits until its task has ended.
    pub async fn finished(&self) {
        self.is_finished.wait().await;
    }

    /// One turn of its client. `None` here, and in all that builds on this, means that it is closed.
    fn turn<T>(&self, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        let mut state = self.state.lock();
        let state = state.as_mut()?;
        state.client.begin_turn(wall_ms());
        let result = work(state);
        state.client.flush();
        Some(result)
    }

    async fn rest(&self, until: Option<Instant>) {
        match until {
            Some(until) => _ = tokio::time::timeout_at(until, self.bell.0.notified()).await,
            None => self.bell.0.notified().await,
        }
    }

    /// Takes up to `count` events from the queue. Persistent ones come once their delivery is logged.
    async fn draw(&self, count: u32) -> Option<Vec<Delivery>> {
        let (mut drawn, mut count) = (Vec::new(), Some(count));
        loop {
            let is_complete = self.turn(|State { client, consumer, .. }| {
                let Some(consumer) = *consumer else { return true };
                if let Some(count) = count.take() {
                    client.draw(consumer, count);
                }
                while let Some(event) = client.next_event() {
                    if let trunkline_broker::Event::Deliveries { deliveries, .. } = event {
                        drawn.extend(deliveries);
                    }
                }
                !client.is_drawing(consumer)
            })?;
            if is_complete {
                return Some(drawn);
            }
            self.rest(None).await;
        }
    }

    fn settle(&self, receipts: &[Receipt], outcome: &Outcome) -> Option<()> {
        self.turn(|state| state.client.settle(receipts, outcome))
    }
}

/// Events that have left a queue and are not settled.
#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    receipts: Vec<Receipt>,
}

/// A station's task.
pub(super) struct Worker {
    id: Id,
    station: Arc<Station>,
    orb: Arc<Orb>,
    access: Arc<Access>,
    channels: Weak<Channels>,
    /// The plan that it has been working by, and its own copy of that plan's link.
    current: Option<(Arc<Plan>, Option<Link>)>,
    /// The generation of the access settings under which its user was last found to have the right.
    allowed_in: Option<u64>,
    /// Calls that have failed in a row.
    failures: u32,
    /// Those among them that reached the client.
    refusals: u32,
    /// The way to a typed client's typed object, and the plan under which it was asked for.
    typed_link: Option<(Arc<Plan>, Link)>,
    /// Which operation of a typed supplier is tried next.
    typed_turn: usize,
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.station.is_finished.set(());
    }
}

impl Worker {
    pub fn new(id: Id, station: Arc<Station>, orb: Arc<Orb>, access: Arc<Access>, channels: Weak<Channels>) -> Self {
        Self {
            id,
            station,
            orb,
            access,
            channels,
            current: None,
            allowed_in: None,
            failures: 0,
            refusals: 0,
            typed_link: None,
            typed_turn: 0,
        }
    }

    pub async fn run(mut self) {
        match self.station.turn(|state| state.plan.shape) {
            Some(Shape { side: Side::Suppliers, .. }) => self.fetch().await,
            Some(Shape { is_push: true, .. }) => self.push().await,
            _ => self.serve().await,
        };
    }

    /// Whether the user who connected the proxy still has the right to its events.
    fn check_right(&mut self, plan: &Arc<Plan>) -> Result<(), Exception> {
        if self.current.as_ref().is_none_or(|(current, _)| !Arc::ptr_eq(current, plan)) {
            (self.current, self.allowed_in) = (Some((plan.clone(), plan.link.clone())), None);
        }
        let (generation, (right, action), topic) =
            (self.access.generation(), plan.shape.side.right(), &plan.intake.topic);
        if self.allowed_in != Some(generation)
            && !self.access.may_still(right, plan.voucher.as_deref(), std::slice::from_ref(topic))
        {
            return Err(Fault::NoPermission.because(format!("its user may no longer {action} {topic}")).into());
        }
        self.allowed_in = Some(generation);
        Ok(())
    }

    /// The way to the client, while it may be called.
    fn link(&mut self, plan: &Arc<Plan>) -> Result<&mut Link, Exception> {
        self.check_right(plan)?;
        let link = self.current.as_mut().and_then(|(_, link)| link.as_mut());
        link.ok_or_else(|| Fault::NoPermission.because("its address may no longer be called").into())
    }

    /// Draws events, and settles those that cannot be read or that a client's filter turns down or fails on. If such
    /// a filter cannot be reached, the rest go back.
    async fn take(&self, plan: &Plan, count: u32) -> Option<Result<Batch, Exception>> {
        let (mut batch, screen) = (Batch::default(), &plan.intake.screen);
        let (deliveries, has_foreign) = (self.station.draw(count).await?, screen.has_foreign());
        for (at, Delivery { message, receipt, .. }) in deliveries.iter().enumerate() {
            let outcome = match Event::of(message) {
                Err(error) => Outcome::Rejected(error.to_string().into()),
                Ok(event) => match if has_foreign { screen.passes(&event, &self.orb).await } else { Ok(true) } {
                    Ok(false) => Outcome::Accepted,
                    Ok(true) => {
                        batch.events.push(event);
                        batch.receipts.push(*receipt);
                        continue;
                    }
                    Err(exception) if Failure::of(&exception) != Failure::IsUnreachable => {
                        let reason = format!("a CORBA consumer's filter failed: {exception}");
                        tracing::warn!(topic = ?&*plan.intake.topic.name, reason, "an event is rejected");
                        Outcome::Rejected(reason.into())
                    }
                    Err(exception) => {
                        batch.receipts.extend(deliveries[at..].iter().map(|delivery| delivery.receipt));
                        self.station.settle(&batch.receipts, &Outcome::Released { seen: false })?;
                        return Some(Err(exception));
                    }
                },
            };
            self.station.settle(&[*receipt], &outcome)?;
        }
        if batch.events.is_empty() {
            // A long run of events that have expired leaves other tasks their turns.
            tokio::task::yield_now().await;
        }
        Some(Ok(batch))
    }

    fn note_success(&mut self) {
        if std::mem::take(&mut self.failures) > 0 {
            self.refusals = 0;
            self.station.turn(|state| state.trouble = None);
        }
    }

    fn note_failure(&mut self, plan: &Plan, exception: &Exception) {
        let (topic, cause) = (&*plan.intake.topic.name, exception.to_string());
        if self.failures == 0 {
            tracing::warn!(?topic, ?cause, "a call to a CORBA {} has failed", plan.shape.side.client());
        }
        self.failures = self.failures.saturating_add(1);
        self.refusals = self.refusals.saturating_add((Failure::of(exception) != Failure::IsUnreachable).into());
        self.station.turn(|state| state.trouble = Some(cause));
    }

    /// After a failed call, waits until the next attempt is due, or destroys the proxy.
    async fn back_off(&mut self, plan: &Arc<Plan>, exception: &Exception) -> Option<()> {
        self.note_failure(plan, exception);
        let delay = self.orb.settings.retry_delay(self.failures);
        let delay = match (Failure::of(exception), plan.is_persistent()) {
            (Failure::HasLeft, _) | (Failure::IsMissing, false) => None,
            // A client that is starting again listens before its objects exist.
            (Failure::IsMissing, true) => self.orb.settings.retry_delay(self.refusals),
            (_, true) => Some(delay.map_or(PERSISTENT_RETRY_PERIOD, |delay| delay.min(PERSISTENT_RETRY_PERIOD))),
            (_, false) => delay,
        };
        let Some(delay) = delay else {
            let (topic, cause) = (&*plan.intake.topic.name, exception.to_string());
            tracing::info!(?topic, ?cause, "a CORBA {} is disconnected", plan.shape.side.client());
            self.channels.upgrade()?.give_up(self.id);
            return None;
        };
        self.pause(plan, delay).await
    }

    /// A new plan ends it early.
    async fn pause(&self, plan: &Arc<Plan>, period: Duration) -> Option<()> {
        let until = Instant::now() + period;
        while Instant::now() < until && self.station.turn(|state| Arc::ptr_eq(&state.plan, plan))? {
            self.station.rest(Some(until)).await;
        }
        Some(())
    }
}
