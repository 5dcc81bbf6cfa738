//! `Filter`, `MappingFilter` and `FilterFactory` (Notification Service 1.1, 3.2): their state and operations. Their
//! owner gives them keys and locks, and stores them.

mod callbacks;
mod constraints;
mod subject;

use std::sync::Arc;

pub use subject::{Structured, Subject};
use trunkline_giop::{Any, Encode, Fault, SystemException, Writer, cdr_struct};

use self::callbacks::Callbacks;
use self::constraints::{Constraint, Constraints, Payload};
use crate::event::{self, Event};
use crate::orb::{Exception, Orb, Request};
use crate::typed;

pub const FILTER_IDS: &[&str] = &["IDL:omg.org/CosNotifyFilter/Filter:1.0"];
pub const MAPPING_FILTER_IDS: &[&str] = &["IDL:omg.org/CosNotifyFilter/MappingFilter:1.0"];
pub const FACTORY_IDS: &[&str] = &["IDL:omg.org/CosNotifyFilter/FilterFactory:1.0"];
const INVALID_GRAMMAR: &str = "IDL:omg.org/CosNotifyFilter/InvalidGrammar:1.0";
const INVALID_VALUE: &str = "IDL:omg.org/CosNotifyFilter/InvalidValue:1.0";
/// The standard's name, and those that TAO's clients use for it.
const GRAMMARS: [&str; 3] = ["EXTENDED_TCL", "ETCL", "TCL"];

/// A domain and a type.
type EventType = (String, String);

/// What an operation returns.
#[derive(Clone)]
pub struct Answer(Arc<dyn Encode + Send + Sync>);

impl Encode for Answer {
    fn encode(&self, w: &mut Writer) {
        self.0.encode(w);
    }
}

/// What an operation has done.
pub struct Effect {
    pub answer: Answer,
    pub is_changed: bool,
    pub is_destroyed: bool,
}

impl Effect {
    fn read(answer: impl Encode + Send + Sync + 'static) -> Self {
        let answer = Answer(Arc::new(answer));
        Self { answer, is_changed: false, is_destroyed: false }
    }

    fn changed(answer: impl Encode + Send + Sync + 'static) -> Self {
        Self { is_changed: true, ..Self::read(answer) }
    }

    fn destroyed() -> Self {
        Self { is_destroyed: true, ..Self::changed(()) }
    }
}

#[derive(Clone)]
pub struct Filter {
    grammar: String,
    constraints: Constraints<()>,
    callbacks: Callbacks,
}

cdr_struct!(Filter { grammar, constraints, callbacks });

#[derive(Clone)]
pub struct MappingFilter {
    grammar: String,
    default_value: Any,
    constraints: Constraints<Any>,
}

cdr_struct!(MappingFilter { grammar, default_value, constraints });

pub enum Created {
    Filter(Filter),
    Mapping(MappingFilter),
}

/// The factory's operations.
pub fn create(request: &mut Request<'_>) -> Result<Created, Exception> {
    if !matches!(request.operation, "create_filter" | "create_mapping_filter") {
        return Err(request.unknown_operation());
    }
    let grammar: String = request.read()?;
    if !GRAMMARS.contains(&&*grammar) {
        return Err(Exception::user(INVALID_GRAMMAR));
    } else if request.operation == "create_filter" {
        let (constraints, callbacks) = Default::default();
        return Ok(Created::Filter(Filter { grammar, constraints, callbacks }));
    }
    let default_value: Any = request.read()?;
    if default_value.weight_bytes() > constraints::FILTER_BYTES_MAX {
        return Err(Fault::ImpLimit.because("the default value is too large").into());
    }
    Ok(Created::Mapping(MappingFilter { grammar, default_value, constraints: Constraints::default() }))
}

/// Reads the argument of one of the three `match` operations, and judges it.
fn judge<T>(request: &mut Request<'_>, verdict: impl FnOnce(&Subject<'_>, u64) -> T) -> Result<T, SystemException> {
    let (operation, now_ms, r) = (request.operation, request.now_ms, &mut request.arguments);
    if operation == "match" {
        return Ok(verdict(&Event::of_any(r.read()?).subject(), now_ms));
    }
    let event = match operation {
        "match_structured" => r.read()?,
        _ => event::Structured { type_name: typed::TYPE_NAME.into(), filterable_data: r.read()?, ..Default::default() },
    };
    Ok(verdict(&Event::Structured(event).subject(), now_ms))
}

impl Filter {
    /// Whether the event meets any constraint. A filter that has none passes nothing.
    pub fn matches(&self, subject: &Subject<'_>, now_ms: u64) -> bool {
        self.constraints.first_met(subject, now_ms).is_some()
    }

    /// Those that its constraints name, in order and each once.
    pub fn event_types(&self) -> Vec<EventType> {
        self.constraints.event_types()
    }

    pub fn invoke(&mut self, request: &mut Request<'_>) -> Result<Effect, Exception> {
        let before = self.constraints.clone();
        let effect = match request.operation {
            "_get_constraint_grammar" => Effect::read(self.grammar.clone()),
            "add_constraints" => Effect::changed(self.constraints.add(request.read()?)?),
            "modify_constraints" => self.constraints.modify(request.read()?, request.read()?).map(Effect::changed)?,
            "get_constraints" => Effect::read(self.constraints.get(request.read()?)?),
            "get_all_constraints" => Effect::read(self.constraints.all()),
            "remove_all_constraints" => self.constraints.clear(),
            "destroy" => Effect { is_destroyed: true, ..self.constraints.clear() },
            "match" | "match_structured" | "match_typed" => {
                Effect::read(judge(request, |subject, now_ms| self.matches(subject, now_ms))?)
            }
            "attach_callback" => Effect::changed(self.callbacks.attach(request.read()?, request.orb)?),
            "detach_callback" => self.callbacks.detach(request.read()?).map(Effect::changed)?,
            "get_callbacks" => Effect::read(self.callbacks.ids()),
            _ => return Err(request.unknown_operation()),
        };
        if effect.is_changed {
            self.announce(&before.event_types(), request.orb);
        }
        Ok(effect)
    }

    fn announce(&mut self, before: &[EventType], orb: &Arc<Orb>) {
        let after = self.event_types();
        let without = |all: &[EventType], some: &[EventType]| {
            all.iter().filter(|it| some.binary_search(it).is_err()).cloned().collect::<Vec<_>>()
        };
        let (added, removed) = (without(&after, before), without(before, &after));
        if !added.is_empty() || !removed.is_empty() {
            self.callbacks.tell(&added, &removed, orb);
        }
    }
}

impl MappingFilter {
    /// The value of the first constraint that the event meets.
    pub fn map(&self, subject: &Subject<'_>, now_ms: u64) -> Option<&Any> {
        self.constraints.first_met(subject, now_ms)
    }

    pub fn default_value(&self) -> &Any {
        &self.default_value
    }

    pub fn invoke(&mut self, request: &mut Request<'_>) -> Result<Effect, Exception> {
        Ok(match request.operation {
            "_get_constraint_grammar" => Effect::read(self.grammar.clone()),
            "_get_value_type" => Effect::read(self.default_value.type_code().clone()),
            "_get_default_value" => Effect::read(self.default_value.clone()),
            "add_mapping_constraints" => {
                let pairs: Vec<(constraints::Expression, Any)> = request.read()?;
                pairs.iter().try_for_each(|(expression, value)| self.check(expression, value))?;
                Effect::changed(self.constraints.add(pairs)?)
            }
            "modify_mapping_constraints" => {
                let (deleted, modified): (_, Vec<Constraint<Any>>) = request.read()?;
                modified.iter().try_for_each(|constraint| self.check(&constraint.expression, &constraint.value))?;
                self.constraints.modify(deleted, modified).map(Effect::changed)?
            }
            "get_mapping_constraints" => Effect::read(self.constraints.get(request.read()?)?),
            "get_all_mapping_constraints" => Effect::read(self.constraints.all()),
            "remove_all_mapping_constraints" => self.constraints.clear(),
            "destroy" => Effect::destroyed(),
            "match" | "match_structured" | "match_typed" => {
                let found = judge(request, |subject, now_ms| self.map(subject, now_ms).cloned())?;
                Effect::read((found.is_some(), found.unwrap_or_else(|| self.default_value.clone())))
            }
            _ => return Err(request.unknown_operation()),
        })
    }

    fn check(&self, expression: &constraints::Expression, value: &Any) -> Result<(), Exception> {
        if value.type_code().is_equivalent(self.default_value.type_code()) {
            return Ok(());
        }
        Err(Exception::user_with(INVALID_VALUE, (expression.clone(), value.clone())))
    }
}
