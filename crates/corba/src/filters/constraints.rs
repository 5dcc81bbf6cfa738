//! A filter's list of constraints. A change takes effect whole or not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trunkline_filter::etcl;
use trunkline_giop::{Any, Decode, Encode, Fault, Reader, SystemException, Writer, cdr_struct, to_stored};

use super::{Effect, EventType, Subject};
use crate::orb::Exception;

const INVALID_CONSTRAINT: &str = "IDL:omg.org/CosNotifyFilter/InvalidConstraint:1.0";
const CONSTRAINT_NOT_FOUND: &str = "IDL:omg.org/CosNotifyFilter/ConstraintNotFound:1.0";
/// A filter runs on every event, and is stored whole. This is room for about 10,000 short constraints.
pub(super) const FILTER_BYTES_MAX: usize = 1 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 32;

/// What a constraint gives when it is met.
pub(super) trait Payload: Encode + Decode + Clone {
    fn weight_bytes(&self) -> usize {
        to_stored(self).len()
    }
}

impl Payload for () {}
impl Payload for Any {}

/// `ConstraintExp`.
#[derive(Clone)]
pub(super) struct Expression {
    event_types: Vec<EventType>,
    text: String,
}

cdr_struct!(Expression { event_types, text });

/// `ConstraintInfo`, or with a value `MappingConstraintInfo`.
#[derive(Clone)]
pub(super) struct Constraint<V> {
    pub expression: Expression,
    id: i32,
    pub value: V,
}

impl<V: Encode> Encode for Constraint<V> {
    fn encode(&self, w: &mut Writer) {
        w.write(&self.expression).write(&self.id).write(&self.value);
    }
}

impl<V: Decode> Decode for Constraint<V> {
    fn decode(r: &mut Reader<'_>) -> Result<Self, SystemException> {
        Ok(Self { expression: r.read()?, id: r.read()?, value: r.read()? })
    }
}

struct Compiled<V> {
    constraint: Constraint<V>,
    condition: etcl::Constraint,
    weight_bytes: usize,
}

#[derive(Clone)]
pub(super) struct Constraints<V> {
    by_id: BTreeMap<i32, Arc<Compiled<V>>>,
    last_id: i32,
}

impl<V> Default for Constraints<V> {
    fn default() -> Self {
        Self { by_id: BTreeMap::new(), last_id: 0 }
    }
}

fn not_found(id: i32) -> Exception {
    Exception::user_with(CONSTRAINT_NOT_FOUND, id)
}

impl<V: Payload> Constraints<V> {
    pub fn first_met(&self, subject: &Subject<'_>, now_ms: u64) -> Option<&V> {
        let is_met = |compiled: &&Arc<Compiled<V>>| {
            subject.has_one_of(&compiled.constraint.expression.event_types)
                && subject.meets(&compiled.condition, now_ms)
        };
        self.by_id.values().find(is_met).map(|compiled| &compiled.constraint.value)
    }

    /// A constraint that names no type is about all.
    pub fn event_types(&self) -> Vec<EventType> {
        let all = [("*".to_owned(), "*".to_owned())];
        let lists = self.by_id.values().map(|compiled| &*compiled.constraint.expression.event_types);
        let types: BTreeSet<_> = lists.flat_map(|list| if list.is_empty() { &all } else { list }).collect();
        types.into_iter().cloned().collect()
    }

    pub fn all(&self) -> Vec<Constraint<V>> {
        self.by_id.values().map(|compiled| compiled.constraint.clone()).collect()
    }

    pub fn get(&self, ids: Vec<i32>) -> Result<Vec<Constraint<V>>, Exception> {
        let mut seen = BTreeSet::new();
        let get = |id| self.by_id.get(&id).map(|compiled| compiled.constraint.clone()).ok_or_else(|| not_found(id));
        ids.into_iter().filter(|id| seen.insert(*id)).map(get).collect()
    }

    pub fn clear(&mut self) -> Effect {
        self.by_id.clear();
        Effect::changed(())
    }

    pub fn add(&mut self, new: Vec<(Expression, V)>) -> Result<Vec<Constraint<V>>, Exception> {
        let last_id = i32::try_from(new.len()).ok().and_then(|count| self.last_id.checked_add(count));
        let last_id = last_id.ok_or_else(|| Fault::ImpLimit.because("the filter has used all its ids"))?;
        let numbered = new.into_iter().zip(1..).map(|((expression, value), offset)| Constraint {
            expression,
            id: self.last_id + offset,
            value,
        });
        let added: Vec<_> = numbered.collect();
        self.change(&[], &added)?;
        self.last_id = last_id;
        Ok(added)
    }

    pub fn modify(&mut self, deleted: Vec<i32>, modified: Vec<Constraint<V>>) -> Result<(), Exception> {
        let mut ids = deleted.iter().copied().chain(modified.iter().map(|constraint| constraint.id));
        match ids.find(|id| !self.by_id.contains_key(id)) {
            Some(unknown) => Err(not_found(unknown)),
            None => self.change(&deleted, &modified),
        }
    }

    fn change(&mut self, deleted: &[i32], put: &[Constraint<V>]) -> Result<(), Exception> {
        let mut by_id = self.by_id.clone();
        for id in deleted.iter().chain(put.iter().map(|constraint| &constraint.id)) {
            by_id.remove(id);
        }
        let mut size_bytes: usize = by_id.values().map(|compiled| compiled.weight_bytes).sum();
        let deleted: BTreeSet<_> = deleted.iter().collect();
        for constraint in put.iter().filter(|constraint| !deleted.contains(&constraint.id)) {
            let weight_bytes = ENTRY_OVERHEAD_BYTES + to_stored(constraint).len();
            size_bytes += weight_bytes;
            if size_bytes > FILTER_BYTES_MAX {
                return Err(Fault::ImpLimit.because(format!("a filter holds {FILTER_BYTES_MAX} bytes at most")).into());
            }
            let condition = etcl::Constraint::parse(&constraint.expression.text).map_err(|error| {
                // The exception has no room for the reason.
                tracing::info!(position = error.position, reason = error.cause.to_string(), "a constraint is refused");
                Exception::user_with(INVALID_CONSTRAINT, constraint.expression.clone())
            })?;
            by_id.insert(constraint.id, Arc::new(Compiled { constraint: constraint.clone(), condition, weight_bytes }));
        }
        self.by_id = by_id;
        Ok(())
    }
}

impl<V: Payload> Encode for Constraints<V> {
    fn encode(&self, w: &mut Writer) {
        w.write(&self.last_id).write(&self.all());
    }
}

impl<V: Payload> Decode for Constraints<V> {
    fn decode(r: &mut Reader<'_>) -> Result<Self, SystemException> {
        let (mut constraints, all): (_, Vec<_>) = (Self { last_id: r.read()?, ..Self::default() }, r.read()?);
        constraints.change(&[], &all).map_err(|exception| Fault::Marshal.because(exception.to_string()))?;
        Ok(constraints)
    }
}
