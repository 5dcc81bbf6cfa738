//! An event in the forms that the Notification Service gives it, and the standard conversions between them.

mod mapping;
mod stamp;
mod stored;

use std::sync::LazyLock;

use trunkline_giop::{Any, Encode, Reader, SystemException, TypeCode, Writer, cdr_struct};

pub(crate) use self::stamp::{Stamp, ticks_of, ticks_to_ms};
pub use self::stored::FORMAT;
use crate::filters::{self, Subject};

/// The type name of a structured event that wraps an `any`.
const ANY_TYPE_NAME: &str = "%ANY";

pub(crate) type NamedValues = Vec<(String, Any)>;

/// `CosNotification::StructuredEvent`, without its nesting.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Structured {
    pub domain_name: String,
    pub type_name: String,
    pub event_name: String,
    pub variable_header: NamedValues,
    pub filterable_data: NamedValues,
    pub remainder_of_body: Any,
}

cdr_struct!(Structured { domain_name, type_name, event_name, variable_header, filterable_data, remainder_of_body });

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Event {
    Any(Any),
    Structured(Structured),
    /// Another protocol's message that has properties. As an `any`, it is its body alone.
    Foreign(Structured),
}

/// How a client takes or gives events. The discriminants are those of `ClientType`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Any = 0,
    Structured = 1,
    Sequence = 2,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Any, Self::Structured, Self::Sequence];

    pub fn read(self, reader: &mut Reader<'_>) -> Result<Vec<Event>, SystemException> {
        match self {
            Self::Any => Ok(vec![Event::of_any(reader.read()?)]),
            Self::Structured => Ok(vec![Event::Structured(reader.read()?)]),
            Self::Sequence => Ok(reader.read::<Vec<_>>()?.into_iter().map(Event::Structured).collect()),
        }
    }

    pub fn push_operation(self) -> &'static str {
        ["push", "push_structured_event", "push_structured_events"][self as usize]
    }

    pub fn pull_operation(self) -> &'static str {
        &self.try_pull_operation()["try_".len()..]
    }

    pub fn try_pull_operation(self) -> &'static str {
        ["try_pull", "try_pull_structured_event", "try_pull_structured_events"][self as usize]
    }
}

/// Events as one argument or result. Without any, it is the empty value that an unsuccessful `try_pull` returns.
pub(crate) struct Parcel<'a>(pub Form, pub &'a [Event]);

impl Encode for Parcel<'_> {
    fn encode(&self, writer: &mut Writer) {
        match *self {
            Self(Form::Sequence, events) => {
                writer.count(events.len());
                events.iter().for_each(|event| event.write_structured(writer));
            }
            Self(Form::Structured, [event, ..]) => event.write_structured(writer),
            Self(Form::Structured, []) => Structured::default().encode(writer),
            Self(Form::Any, []) => Any::default().encode(writer),
            Self(Form::Any, [Event::Any(any) | Event::Foreign(Structured { remainder_of_body: any, .. }), ..]) => {
                any.encode(writer);
            }
            Self(Form::Any, [Event::Structured(event), ..]) if event.type_name == ANY_TYPE_NAME => {
                event.remainder_of_body.encode(writer);
            }
            Self(Form::Any, [Event::Structured(event), ..]) if event.type_name == crate::typed::TYPE_NAME => {
                Any::new(PROPERTY_SEQ.clone(), &event.filterable_data).encode(writer);
            }
            Self(Form::Any, [Event::Structured(event), ..]) => Any::new(STRUCTURED_EVENT.clone(), event).encode(writer),
        }
    }
}

impl Event {
    /// An `any` that holds a structured event is that event, so that a chain of channels does not wrap it again and
    /// again. One of a type such as `%ANY` stays wrapped, since it would not come out as it went in.
    pub fn of_any(any: Any) -> Self {
        let is_wrapper = any.type_code().id() == STRUCTURED_EVENT.id();
        let held = is_wrapper.then(|| any.get::<Structured>().ok()).flatten();
        held.filter(|event| !event.type_name.starts_with('%')).map_or(Self::Any(any), Self::Structured)
    }

    pub fn structured(&self) -> Option<&Structured> {
        match self {
            Self::Any(_) => None,
            Self::Structured(event) | Self::Foreign(event) => Some(event),
        }
    }

    /// What filters look at.
    pub fn subject(&self) -> Subject<'_> {
        match self {
            Self::Any(any) => Subject::Any(any),
            Self::Structured(event) | Self::Foreign(event) => Subject::Structured(filters::Structured {
                domain_name: &event.domain_name,
                type_name: &event.type_name,
                event_name: &event.event_name,
                variable_header: &event.variable_header,
                filterable_data: &event.filterable_data,
                remainder_of_body: &event.remainder_of_body,
            }),
        }
    }

    fn write_structured(&self, writer: &mut Writer) {
        match self {
            Self::Any(any) => {
                writer.write("").write(ANY_TYPE_NAME).write("").write(&0u32).write(&0u32).write(any);
            }
            Self::Structured(event) | Self::Foreign(event) => event.encode(writer),
        }
    }
}

fn id(name: &str) -> String {
    format!("IDL:omg.org/CosNotification/{name}:1.0")
}

fn alias(name: &str, of: &TypeCode) -> TypeCode {
    TypeCode::alias(&id(name), name, of)
}

fn structure(name: &str, members: &[(&str, TypeCode)]) -> TypeCode {
    TypeCode::structure(&id(name), name, members)
}

static PROPERTY_SEQ: LazyLock<TypeCode> = LazyLock::new(|| {
    let name = alias("PropertyName", &alias("Istring", &TypeCode::STRING));
    let property = structure("Property", &[("name", name), ("value", alias("PropertyValue", &TypeCode::ANY))]);
    alias("PropertySeq", &TypeCode::sequence(&property, 0))
});

static STRUCTURED_EVENT: LazyLock<TypeCode> = LazyLock::new(|| {
    let event_type = structure("EventType", &[("domain_name", TypeCode::STRING), ("type_name", TypeCode::STRING)]);
    let fixed = structure("FixedEventHeader", &[("event_type", event_type), ("event_name", TypeCode::STRING)]);
    let variable = alias("OptionalHeaderFields", &PROPERTY_SEQ);
    let header = structure("EventHeader", &[("fixed_header", fixed), ("variable_header", variable)]);
    let filterable = alias("FilterableEventBody", &PROPERTY_SEQ);
    structure(
        "StructuredEvent",
        &[("header", header), ("filterable_data", filterable), ("remainder_of_body", TypeCode::ANY)],
    )
});
