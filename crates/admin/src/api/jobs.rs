//! Purges, moves, copies and redrives. Each is a job that goes on by itself, and whose progress can be followed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use trunkline_access::{Right, Role};
use trunkline_broker::manage::{Action, Filter, Source, Sweep, SweepProgress};
use trunkline_message::{Address, AddressKind};

use super::destinations::check_single;
use super::messages::read_cursor;
use super::paging::{Field, Flag, Key, ListQuery, Page, Row};
use crate::call::synced;
use crate::{ApiError, Call, Code, Nothing, now_ms};

const RUNNING_MAX: usize = 64;
/// Beyond this, the oldest that has ended is forgotten.
const REMEMBERED_MAX: usize = 1000;
const WAIT_DEFAULT_MS: u64 = 10_000;
const WAIT_MAX_MS: u64 = 600_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum JobState {
    Running,
    Done,
    Failed,
    Cancelled,
}

/// What its counts say is on disk. A restart ends it where it is.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Job {
    id: u64,
    /// purge, delete, move, copy or redrive.
    action: &'static str,
    source: String,
    to: Option<String>,
    user: String,
    state: JobState,
    started_ms: u64,
    ended_ms: Option<u64>,
    #[serde(flatten)]
    progress: SweepProgress,
    /// Why it failed.
    failure: Option<ApiError>,
}

struct Handle {
    job: watch::Sender<Job>,
    is_cancelled: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Jobs(Mutex<BTreeMap<u64, Arc<Handle>>>);

impl Row for Job {
    const FIELDS: &[Field<Self>] = &[
        ("id", |it| Key::Number(it.id)),
        ("source", |it| Key::Text(&it.source)),
        ("action", |it| Key::Text(it.action)),
    ];
    const FLAGS: &[Flag<Self>] = &[("running", |it| it.state == JobState::Running)];
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Wait {
    /// How long the answer may wait for the job to end: at once for GET, and otherwise 10,000 by default.
    wait_ms: Option<u64>,
}

/// The messages that meet all that is given. With nothing given, that is all of them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Choice {
    /// For a move or a copy: a queue's name, or `topic://NAME`.
    to: Option<String>,
    ids: Option<Vec<String>>,
    /// A JMS selector.
    selector: Option<String>,
    /// Starts at this message, rather than at the front.
    cursor: Option<String>,
    /// Ends after this many messages.
    limit: Option<u64>,
    /// For a deletion: also take what consumers have and have not acknowledged.
    in_flight: Option<bool>,
    /// How long the answer may wait for the job to end; 10,000 by default.
    wait_ms: Option<u64>,
}

pub(super) async fn purge(call: Call, wait: Wait) -> Result<Job, ApiError> {
    let choice = Choice { wait_ms: wait.wait_ms, ..Choice::default() };
    start(&call, "purge", call.source(Right::Admin)?, Action::Delete { in_flight: true }, choice).await
}

pub(super) async fn delete(call: Call, mut choice: Choice) -> Result<Job, ApiError> {
    let source = call.source(Right::Admin)?;
    if choice.ids.is_none()
        && choice.limit.is_none()
        && choice.selector.as_ref().is_none_or(|text| text.trim().is_empty())
    {
        return Err(
            ApiError::invalid("no messages are chosen").hint("give ids, a selector or a limit; purge deletes all")
        );
    }
    let action = Action::Delete { in_flight: choice.in_flight.take().unwrap_or(false) };
    start(&call, "delete", source, action, choice).await
}

pub(super) async fn move_to(call: Call, mut choice: Choice) -> Result<Job, ApiError> {
    let (source, to) = (call.source(Right::Read)?, take_target(&call, &mut choice)?);
    if source == Source::Queue(to.clone()) {
        return Err(ApiError::invalid("the messages are in that queue already"));
    }
    start(&call, "move", source, Action::Move(to), choice).await
}

pub(super) async fn copy_to(call: Call, mut choice: Choice) -> Result<Job, ApiError> {
    let (source, to) = (call.source(Right::Read)?, take_target(&call, &mut choice)?);
    start(&call, "copy", source, Action::Copy(to), choice).await
}

pub(super) async fn redrive(call: Call, choice: Choice) -> Result<Job, ApiError> {
    let (source, caller) = (call.source(Right::Read)?, call.clone());
    let action = Action::Redrive(Box::new(move |origin| caller.require_to_send(origin).is_ok()));
    start(&call, "redrive", source, action, choice).await
}

fn take_target(call: &Call, choice: &mut Choice) -> Result<Address, ApiError> {
    let missing = || ApiError::invalid("`to` is missing").hint(r#"give a body such as {"to": "queue://NAME"}"#);
    let to = Address::parse(&choice.to.take().ok_or_else(missing)?, AddressKind::Queue);
    call.note("to", to.to_string());
    check_single(&to)?;
    // They would be taken for requests, and be gone.
    if trunkline_broker::manage::is_service(&to) {
        return Err(ApiError::invalid(format!("{to} is one of the broker's own, and keeps no messages")));
    }
    call.require_to_send(&to).map(|()| to)
}

async fn start(
    call: &Call,
    name: &'static str,
    source: Source,
    action: Action,
    choice: Choice,
) -> Result<Job, ApiError> {
    if let Some(field) = choice.to.map(|_| "to").or(choice.in_flight.map(|_| "in_flight")) {
        return Err(ApiError::invalid(format!("`{field}` does not go with {name}")));
    }
    call.note("selector", choice.selector.clone());
    call.note("ids", choice.ids.as_ref().map(|ids| ids.join(" ")));
    let (filter, cursor) =
        (Filter::new(choice.selector.as_deref(), choice.ids)?, read_cursor(choice.cursor.as_deref())?);
    let to = if let Action::Move(to) | Action::Copy(to) = &action { Some(to.to_string()) } else { None };
    let shown = match &source {
        Source::Queue(address) => address.to_string(),
        _ => format!("subscription {}", call.number("subscription")?),
    };
    let (operator, count) = (call.broker().operator(now_ms()), choice.limit.unwrap_or(u64::MAX));
    let sweep = call.look(move |_| Ok(operator.sweep(&source, action, filter, cursor, count)?)).await?;
    let handle = call.admin.jobs.enter(Job {
        id: now_ms(),
        action: name,
        source: shown,
        to,
        user: call.principal.name().to_owned(),
        state: JobState::Running,
        started_ms: now_ms(),
        ended_ms: None,
        progress: sweep.progress(),
        failure: None,
    })?;
    call.note("job", handle.job.borrow().id);
    tokio::spawn(run(call.clone(), sweep, handle.clone()));
    Ok(handle.wait(choice.wait_ms.unwrap_or(WAIT_DEFAULT_MS)).await)
}

async fn run(call: Call, sweep: Sweep, handle: Arc<Handle>) {
    let result = take_steps(&call, sweep, &handle).await;
    call.note("messages", handle.job.borrow().progress.affected);
    call.audit("job", result.as_ref().err());
    handle.job.send_modify(|job| {
        (job.state, job.ended_ms) = (*result.as_ref().unwrap_or(&JobState::Failed), Some(now_ms()));
        job.failure = result.err();
    });
}

async fn take_steps(call: &Call, mut sweep: Sweep, handle: &Handle) -> Result<JobState, ApiError> {
    while !handle.is_cancelled.load(Relaxed) {
        let has_more;
        (has_more, sweep) = call.look(|_| Ok((sweep.step(now_ms()), sweep))).await?;
        synced(&mut sweep.operator).await;
        handle.job.send_modify(|job| job.progress = sweep.progress());
        if !has_more? {
            return Ok(JobState::Done);
        }
    }
    Ok(JobState::Cancelled)
}

impl Handle {
    fn is_running(&self) -> bool {
        self.job.borrow().state == JobState::Running
    }

    async fn wait(&self, wait_ms: u64) -> Job {
        let (mut changes, patience) = (self.job.subscribe(), Duration::from_millis(wait_ms.min(WAIT_MAX_MS)));
        drop(tokio::time::timeout(patience, changes.wait_for(|job| job.state != JobState::Running)).await);
        self.job.borrow().clone()
    }
}

impl Jobs {
    /// Ids start from the clock, so that one from before a restart names nothing.
    fn enter(&self, mut job: Job) -> Result<Arc<Handle>, ApiError> {
        let mut jobs = self.0.lock();
        if jobs.values().filter(|handle| handle.is_running()).count() >= RUNNING_MAX {
            return Err(
                ApiError::new(Code::TooMany, format!("{RUNNING_MAX} jobs are running")).hint("wait, or cancel one")
            );
        }
        job.id = job.id.max(jobs.last_key_value().map_or(0, |(last, _)| last + 1));
        let oldest = jobs.iter().find(|(_, handle)| !handle.is_running()).map(|(id, _)| *id);
        if let Some(id) = oldest.filter(|_| jobs.len() >= REMEMBERED_MAX) {
            jobs.remove(&id);
        }
        let entry = jobs.entry(job.id);
        Ok(entry
            .or_insert(Arc::new(Handle { job: watch::Sender::new(job), is_cancelled: AtomicBool::new(false) }))
            .clone())
    }
}

/// Everybody has their own jobs, and operators have all.
fn is_open_to(call: &Call, handle: &Handle) -> bool {
    call.principal.role() == Role::Operator || handle.job.borrow().user == call.principal.name()
}

fn find(call: &Call) -> Result<Arc<Handle>, ApiError> {
    let id = call.number("job")?;
    let handle = call.admin.jobs.0.lock().get(&id).filter(|handle| is_open_to(call, handle)).cloned();
    handle.ok_or_else(|| ApiError::new(Code::NotFound, format!("there is no job {id}")).hint("a restart forgets jobs"))
}

pub(super) fn list(call: &Call, query: ListQuery) -> Result<Page<Job>, ApiError> {
    let handles: Vec<_> = call.admin.jobs.0.lock().values().cloned().collect();
    let open = handles.iter().filter(|handle| is_open_to(call, handle));
    query.page(open.map(|handle| handle.job.borrow().clone()).collect(), false)
}

pub(super) async fn show(call: Call, wait: Wait) -> Result<Job, ApiError> {
    Ok(find(&call)?.wait(wait.wait_ms.unwrap_or(0)).await)
}

pub(super) async fn cancel(call: Call, _: Nothing) -> Result<Job, ApiError> {
    let handle = find(&call)?;
    call.note("job", handle.job.borrow().id);
    handle.is_cancelled.store(true, Relaxed);
    Ok(handle.wait(WAIT_DEFAULT_MS).await)
}
