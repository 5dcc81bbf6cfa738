//! The conditions that a wait set waits for.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use trunkline_types::Codec;

use crate::content_filter::ContentFilter;
use crate::core::Core;
use crate::shell::Handle;
use crate::status::StatusMask;
use crate::{EntityId, Result, Selection};

/// Any condition. Each kind dereferences to this, and a clone is equal to its original.
#[derive(Clone)]
pub struct Condition(Arc<Inner>);

struct Inner {
    /// A guard has none.
    entity: Option<Arc<Handle>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_set: bool,
    mask: StatusMask,
    selection: Option<Selection>,
    /// Who waits for a change of the above.
    waiters: Waiters,
}

#[derive(Default)]
pub(super) struct Waiters(Vec<Waker>);

impl Waiters {
    /// Past so many, all are woken, which sheds those of futures that were dropped.
    const MAX: usize = 1024;

    pub fn add(&mut self, waker: &Waker) {
        if self.0.len() >= Self::MAX {
            self.wake();
        }
        if !self.0.iter().any(|waiting| waiting.will_wake(waker)) {
            self.0.push(waker.clone());
        }
    }

    pub fn wake(&mut self) {
        self.0.drain(..).for_each(Waker::wake);
    }
}

impl Condition {
    fn new(entity: Option<Arc<Handle>>, state: State) -> Self {
        Self(Arc::new(Inner { entity, state: Mutex::new(state) }))
    }

    /// Whether it holds now.
    pub fn is_triggered(&self) -> bool {
        self.poll(Waker::noop())
    }

    /// If it does not hold, `waker` is woken when it may.
    pub(super) fn poll(&self, waker: &Waker) -> bool {
        let mut state = self.0.state.lock();
        state.waiters.add(waker);
        let Some(entity) = &self.0.entity else { return state.is_set };
        let (mask, selection) = (state.mask, state.selection.clone());
        drop(state);
        let holds = |core: &mut Core, id: EntityId| match &selection {
            Some(selection) => core.has_samples(id, selection),
            None => core.entities().changes(id).iter().any(|kind| mask.contains(kind)),
        };
        entity.poll(waker, |core, id| holds(core, id).then_some(())).is_ready()
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.state.lock();
        change(&mut state);
        let mut waiters = std::mem::take(&mut state.waiters);
        drop(state);
        waiters.wake();
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Condition {}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Condition").field(&self.0.entity.as_ref().map(|entity| entity.guid)).finish()
    }
}

macro_rules! condition {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name(Condition);

        impl Deref for $name {
            type Target = Condition;

            fn deref(&self) -> &Condition {
                &self.0
            }
        }
    };
}

condition! {
    /// A condition that the application sets.
    GuardCondition
}

impl GuardCondition {
    /// One that does not hold.
    pub fn new() -> Self {
        Self(Condition::new(None, State::default()))
    }

    /// Makes it hold, or stop holding.
    pub fn set(&self, is_set: bool) {
        self.change(|state| state.is_set = is_set);
    }
}

impl Default for GuardCondition {
    fn default() -> Self {
        Self::new()
    }
}

condition! {
    /// Holds while one of an entity's statuses has changed and is not taken.
    StatusCondition
}

impl StatusCondition {
    pub(super) fn new(entity: Arc<Handle>, mask: StatusMask) -> Self {
        Self(Condition::new(Some(entity), State { mask, ..State::default() }))
    }

    /// The statuses that count.
    pub fn enabled_statuses(&self) -> StatusMask {
        self.0.0.state.lock().mask
    }

    /// Changes them.
    pub fn set_enabled_statuses(&self, mask: impl Into<StatusMask>) {
        let mask = mask.into();
        self.change(|state| state.mask = mask);
    }
}

condition! {
    /// Holds while a reader has certain samples.
    ReadCondition
}

impl ReadCondition {
    pub(super) fn new(reader: Arc<Handle>, selection: Selection) -> Self {
        Self(Condition::new(Some(reader), State { selection: Some(selection), ..State::default() }))
    }

    /// Those samples, to read or take.
    pub fn selection(&self) -> Selection {
        self.0.0.state.lock().selection.clone().unwrap_or_default()
    }
}

/// A [`ReadCondition`] that also looks at the samples' values.
#[derive(Clone, Debug)]
pub struct QueryCondition {
    condition: ReadCondition,
    codec: Codec,
    expression: Arc<str>,
    parameters: Arc<Mutex<Vec<String>>>,
}

impl QueryCondition {
    pub(super) fn new(
        condition: ReadCondition,
        codec: Codec,
        expression: &str,
        parameters: Vec<String>,
    ) -> Result<Self> {
        let query = Self { condition, codec, expression: expression.into(), parameters: Arc::default() };
        query.compile(parameters).map(|()| query)
    }

    /// The query.
    pub fn expression(&self) -> &str {
        &self.expression
    }

    /// The values of `%0`, `%1` and so on.
    pub fn parameters(&self) -> Vec<String> {
        self.parameters.lock().clone()
    }

    /// Changes them.
    pub fn set_parameters(&self, parameters: &[&str]) -> Result<()> {
        self.compile(super::topic::owned(parameters))
    }

    fn compile(&self, parameters: Vec<String>) -> Result<()> {
        let query = Arc::new(ContentFilter::compile(&self.codec, &self.expression, &parameters)?);
        let mut current = self.parameters.lock();
        self.change(|state| state.selection.get_or_insert_default().query = Some(query));
        *current = parameters;
        Ok(())
    }
}

impl Deref for QueryCondition {
    type Target = ReadCondition;

    fn deref(&self) -> &ReadCondition {
        &self.condition
    }
}
