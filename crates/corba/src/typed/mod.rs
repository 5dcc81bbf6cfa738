//! Typed events: the calls of an interface that an IDL file declares (Event Service 1.2, 2.5).
//!
//! In a channel, a call is a structured event of the type `%TypedEvent`. Its filterable data are `operation` and then
//! the arguments (Notification Service 1.1, 2.7).

mod catalog;
mod type_codes;

use std::sync::Arc;

pub use catalog::Catalog;
use trunkline_giop::{Any, Encode, Kind, Reader, Scalar, SystemException, TypeCode, Writer};

use crate::event::{Event, Structured};

pub(crate) const TYPE_NAME: &str = "%TypedEvent";
const OPERATION: &str = "operation";

/// An interface `I` whose calls are events, or its `Pull<I>`.
pub(crate) struct Interface {
    /// Repository ids, the most derived first.
    pub ids: Vec<&'static str>,
    pub operations: Vec<Operation>,
}

#[derive(Clone)]
pub(crate) struct Operation {
    /// Without `pull_` or `try_`.
    pub name: String,
    /// With the interface that declares it.
    scoped_name: String,
    parameters: Vec<(String, TypeCode)>,
}

/// Which events a consumer's proxy takes.
#[derive(Clone)]
pub(crate) enum Typing {
    All(Arc<Interface>),
    /// The calls of one operation.
    One(Arc<Interface>, usize),
    /// It only holds the proxies of the single operations, or its interface is no longer known.
    Nothing,
}

pub(crate) struct Arguments<'a>(&'a Operation, Vec<Any>);

impl Encode for Arguments<'_> {
    fn encode(&self, w: &mut Writer) {
        for ((_, ty), value) in self.0.parameters.iter().zip(&self.1) {
            if is_any(ty) { value.encode(w) } else { value.write_value(w) }
        }
    }
}

/// Such an argument is its own value in an event, with no second any around it.
fn is_any(ty: &TypeCode) -> bool {
    ty.unaliased().kind() == Kind::Any
}

impl Typing {
    pub fn operations(&self) -> &[Operation] {
        match self {
            Self::All(interface) => &interface.operations,
            Self::One(interface, index) => &interface.operations[*index..=*index],
            Self::Nothing => &[],
        }
    }

    /// The operation that an event names.
    pub fn operation_of(&self, event: &Event) -> Option<&Operation> {
        let named = field(event, OPERATION, 0)?;
        let Scalar::Text(name) = named.scalar()? else { return None };
        let name = name.trim_start_matches("::");
        self.operations().iter().find(|operation| operation.scoped_name == name || operation.name == name)
    }

    /// The call that an event stands for.
    pub fn call_of(&self, event: &Event) -> Result<(&Operation, Arguments<'_>), String> {
        let operation = self.operation_of(event).ok_or("it names no operation of the interface")?;
        let argument = |(name, ty): &(String, TypeCode)| {
            let value = field(event, name, usize::from(name == OPERATION))
                .ok_or_else(|| format!("it lacks the argument {name} of {}", operation.name))?;
            convert(value, ty).map_err(|fault| format!("its argument {name} of {}: {}", operation.name, fault.reason))
        };
        let values = operation.parameters.iter().map(argument).collect::<Result<_, _>>()?;
        Ok((operation, Arguments(operation, values)))
    }
}

/// From the filterable data, or else from the body: a struct, or a list of names and values. An argument that is
/// called `operation` comes second under that name.
fn field(event: &Event, name: &str, skipped: usize) -> Option<Any> {
    let (data, body) = match event {
        Event::Any(any) => (&[][..], any),
        Event::Structured(event) | Event::Foreign(event) => (&*event.filterable_data, &event.remainder_of_body),
    };
    let in_body = || {
        let (body, name_value) = (body.view(), Some(Scalar::Text(name.into())));
        let is_it = |pair: &trunkline_giop::View<'_>| pair.position(0).and_then(|it| it.scalar()) == name_value;
        body.member(name).or_else(|| body.elements()?.find(is_it)?.position(1)).map(|value| value.to_any())
    };
    data.iter().filter(|(known, _)| known == name).nth(skipped).map(|(_, value)| value.clone()).or_else(in_body)
}

/// Other protocols have other types, and STOMP has only text.
fn convert(value: Any, ty: &TypeCode) -> Result<Any, SystemException> {
    if is_any(ty) || value.type_code().is_equivalent(ty) {
        return Ok(value);
    }
    Any::from_json_as(ty, &value.to_json()).or_else(|fault| match value.scalar() {
        Some(Scalar::Text(text)) => Any::from_json_as(ty, &text).map_err(|_| fault),
        _ => Err(fault),
    })
}

impl Operation {
    /// Reads the arguments of a call, or the results of a pull.
    pub fn read(&self, reader: &mut Reader<'_>) -> Result<Event, SystemException> {
        let mut filterable_data = vec![(OPERATION.into(), Any::from(&*self.scoped_name))];
        for (name, ty) in &self.parameters {
            filterable_data
                .push((name.clone(), if is_any(ty) { reader.read()? } else { Any::read_as(ty.clone(), reader)? }));
        }
        Ok(Event::Structured(Structured { type_name: TYPE_NAME.into(), filterable_data, ..Structured::default() }))
    }

    /// The results of a `try_` that has no event.
    pub fn blanks(&self) -> Result<Arguments<'_>, SystemException> {
        let blank = |(_, ty): &(String, TypeCode)| if is_any(ty) { Ok(Any::default()) } else { Any::zero(ty.clone()) };
        Ok(Arguments(self, self.parameters.iter().map(blank).collect::<Result<_, _>>()?))
    }
}
