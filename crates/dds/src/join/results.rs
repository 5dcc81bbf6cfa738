//! The instances of a result. Only their counts are kept: the rows that make them can always be found again.

use std::collections::HashMap;

use super::plan::{Condition, Plan, Step};
use super::table::{Row, Table, index_key};
use super::{Emit, Outcome};
use crate::Change;
use crate::limits::INSTANCES_MAX;

/// Calls `visit` with each way to add one row of every other topic to `row`.
pub(super) fn combine(plan: &Plan, tables: &[Table], topic: usize, row: &Row, visit: &mut dyn FnMut(&[&Row])) {
    fn extend<'a>(steps: &[Step], tables: &'a [Table], rows: &mut [&'a Row], visit: &mut dyn FnMut(&[&Row])) {
        let Some((step, later)) = steps.split_first() else { return visit(rows) };
        let Some(key) = index_key(step.probes.iter().map(|&(topic, cell)| &*rows[topic].cells[cell])) else { return };
        for row in tables[step.topic].find(step.index, &key) {
            rows[step.topic] = row;
            extend(later, tables, rows, visit);
        }
    }
    extend(&plan.routes[topic], tables, &mut vec![row; tables.len()], visit);
}

#[derive(Default)]
struct Tally {
    /// The combinations that give this key. There can be several only if the result leaves out a topic's key.
    all: usize,
    /// Those whose rows all have writers.
    living: usize,
    is_alive: bool,
}

pub(super) struct Results {
    pub plan: Plan,
    pub condition: Condition,
    tallies: Tallies,
}

#[derive(Default)]
struct Tallies {
    by_key: HashMap<Vec<u8>, Tally>,
    touched: Vec<Vec<u8>>,
    fault: Option<String>,
}

impl Results {
    pub fn new(plan: Plan, condition: Condition) -> Self {
        Self { plan, condition, tallies: Tallies::default() }
    }

    /// Counts the results that `row` takes part in. With `emit`, it gives their values too.
    pub fn add(&mut self, tables: &[Table], topic: usize, row: &Row, mut emit: Option<&mut Emit<'_>>) {
        combine(&self.plan, tables, topic, row, &mut |rows| {
            if self.plan.passes(&self.condition, rows) {
                self.tallies.add(&self.plan, rows, emit.as_deref_mut());
            }
        });
    }

    pub fn remove(&mut self, tables: &[Table], topic: usize, row: &Row) {
        combine(&self.plan, tables, topic, row, &mut |rows| {
            if self.plan.passes(&self.condition, rows) {
                self.tallies.remove(&self.plan, rows);
            }
        });
    }

    pub fn set_condition(&mut self, tables: &[Table], condition: Condition, emit: &mut Emit<'_>) {
        for row in tables[0].rows() {
            combine(&self.plan, tables, 0, row, &mut |rows| match [&self.condition, &condition]
                .map(|condition| self.plan.passes(condition, rows))
            {
                [false, true] => self.tallies.add(&self.plan, rows, Some(&mut *emit)),
                [true, false] => self.tallies.remove(&self.plan, rows),
                _ => {}
            });
        }
        self.condition = condition;
    }

    /// Tells of the instances that have ended, and says why a result was left out.
    pub fn settle(&mut self, emit: &mut Emit<'_>) -> Result<(), String> {
        let Tallies { by_key, touched, fault } = &mut self.tallies;
        for key in touched.drain(..) {
            let change = match by_key.get_mut(&key) {
                Some(Tally { all: 0, .. }) => by_key.remove(&key).map(|_| Change::Disposed),
                Some(Tally { living: 0, is_alive, .. }) => std::mem::take(is_alive).then_some(Change::NoWriters),
                _ => None,
            };
            if let Some(change) = change {
                let (codec, mut payload) = (&self.plan.result, Vec::new());
                codec.sample_of_key(&key, codec.preferred_encoding(), &mut payload);
                emit(Outcome { change, codec, payload: &payload, key: &key });
            }
        }
        fault.take().map_or(Ok(()), Err)
    }
}

fn key_of(plan: &Plan, rows: &[&Row]) -> Result<Vec<u8>, trunkline_types::JsonError> {
    let mut key = Vec::new();
    plan.result.key_from_json(&plan.key.fill(rows), &mut key).map(|()| key)
}

fn is_living(rows: &[&Row]) -> bool {
    rows.iter().all(|row| !row.is_abandoned)
}

impl Tallies {
    fn add(&mut self, plan: &Plan, rows: &[&Row], emit: Option<&mut Emit<'_>>) {
        let codec = &plan.result;
        let misfit = |error| Some(format!("a result does not fit {}: {error}", codec.ty().name()));
        let key = match key_of(plan, rows) {
            Ok(key) => key,
            Err(error) => return self.fault = misfit(error),
        };
        if self.by_key.len() >= INSTANCES_MAX as usize && !self.by_key.contains_key(&key) {
            return self.fault = Some(format!("the result has its limit of {INSTANCES_MAX} instances"));
        }
        let tally = self.by_key.entry(key.clone()).or_default();
        (tally.all, tally.living) = (tally.all + 1, tally.living + usize::from(is_living(rows)));
        if let Some(emit) = emit {
            let mut payload = Vec::new();
            match codec.from_json(&plan.whole.fill(rows), codec.preferred_encoding(), &mut payload) {
                Ok(()) => {
                    tally.is_alive = true;
                    emit(Outcome { change: Change::Written, codec, payload: &payload, key: &key });
                }
                Err(error) => self.fault = misfit(error),
            }
        }
        if tally.living == 0 {
            self.touched.push(key);
        }
    }

    fn remove(&mut self, plan: &Plan, rows: &[&Row]) {
        if let Ok(key) = key_of(plan, rows)
            && let Some(tally) = self.by_key.get_mut(&key)
        {
            tally.all = tally.all.saturating_sub(1);
            tally.living = tally.living.saturating_sub(usize::from(is_living(rows)));
            if tally.living == 0 {
                self.touched.push(key);
            }
        }
    }
}
