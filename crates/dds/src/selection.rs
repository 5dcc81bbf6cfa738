//! Which of a reader's samples an operation is about.

use std::sync::Arc;

use crate::content_filter::ContentFilter;
use crate::{InstanceHandle, InstanceState, SampleState, ViewState};

/// Which of a reader's samples to read, take or wait for.
#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) sample_state: Option<SampleState>,
    pub(crate) view_state: Option<ViewState>,
    instance_states: u8,
    pub(crate) scope: Scope,
    pub(crate) max_samples: usize,
    pub(crate) in_arrival_order: bool,
    pub(crate) query: Option<Arc<ContentFilter>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope {
    All,
    Instance(InstanceHandle),
    NextInstance(Option<InstanceHandle>),
}

impl Selection {
    /// Every sample.
    pub const fn all() -> Self {
        Self {
            sample_state: None,
            view_state: None,
            instance_states: u8::MAX,
            scope: Scope::All,
            max_samples: usize::MAX,
            in_arrival_order: false,
            query: None,
        }
    }

    /// The samples that were not read before.
    pub fn unread() -> Self {
        Self::all().sample_state(SampleState::NotRead)
    }

    /// Only samples in this state.
    pub fn sample_state(self, state: SampleState) -> Self {
        Self { sample_state: Some(state), ..self }
    }

    /// Only samples of instances in this view state.
    pub fn view_state(self, state: ViewState) -> Self {
        Self { view_state: Some(state), ..self }
    }

    /// Only samples of instances in one of these states.
    pub fn instance_states(self, states: &[InstanceState]) -> Self {
        Self { instance_states: states.iter().fold(0, |bits, &state| bits | 1 << state as u8), ..self }
    }

    /// Only samples of this instance.
    pub fn instance(self, instance: InstanceHandle) -> Self {
        Self { scope: Scope::Instance(instance), ..self }
    }

    /// Only samples of the first instance after `previous` that has any to give.
    pub fn next_instance(self, previous: Option<InstanceHandle>) -> Self {
        Self { scope: Scope::NextInstance(previous), ..self }
    }

    /// Only the oldest so many.
    pub fn max_samples(self, max_samples: usize) -> Self {
        Self { max_samples, ..self }
    }

    /// In the order of their arrival. Otherwise the samples of one instance come together, unless access is ordered.
    pub fn in_arrival_order(self) -> Self {
        Self { in_arrival_order: true, ..self }
    }

    pub(crate) fn admits_instance(&self, view: ViewState, state: InstanceState) -> bool {
        self.view_state.is_none_or(|wanted| wanted == view) && self.instance_states & 1 << state as u8 != 0
    }
}

impl Default for Selection {
    fn default() -> Self {
        Self::all()
    }
}
