//! An event, as the paths of a constraint see it.

use trunkline_filter::Operand;
use trunkline_filter::etcl::{Constraint, Event, Label, Part, Step};
use trunkline_giop::{Any, Kind, Scalar, View};

use super::EventType;

/// From 15 October 1582, where `TimeBase` starts, to 1970, in its unit of 100 ns.
const UNIX_EPOCH: u64 = 122_192_928_000_000_000;
const UTC_ID: &str = "IDL:omg.org/TimeBase/UtcT:1.0";

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Any(&'a Any),
    Structured(Structured<'a>),
}

#[derive(Clone, Copy)]
pub struct Structured<'a> {
    pub domain_name: &'a str,
    pub type_name: &'a str,
    pub event_name: &'a str,
    pub variable_header: &'a [(String, Any)],
    pub filterable_data: &'a [(String, Any)],
    pub remainder_of_body: &'a Any,
}

impl<'a> Subject<'a> {
    /// An any is wrapped as the standard says.
    fn structured(&self) -> Structured<'a> {
        match *self {
            Self::Structured(event) => event,
            Self::Any(remainder_of_body) => Structured {
                domain_name: "",
                type_name: "%ANY",
                event_name: "",
                variable_header: &[],
                filterable_data: &[],
                remainder_of_body,
            },
        }
    }

    pub(super) fn meets(&self, constraint: &Constraint, now_ms: u64) -> bool {
        constraint.is_met_by(&Paths { event: self.structured(), now_ms })
    }

    pub(super) fn has_one_of(&self, types: &[EventType]) -> bool {
        let paths = Paths { event: self.structured(), now_ms: 0 };
        let fits = |pattern: &str, variable| {
            matches!(pattern, "" | "*" | "%ALL")
                || matches!(paths.variable(variable).map(|part| part.value()), Some(Operand::Text(it)) if glob(pattern, &it))
                || pattern == "%ANY" && paths.event.type_name == pattern
        };
        types.is_empty() || types.iter().any(|(domain, name)| fits(domain, "domain_name") && fits(name, "type_name"))
    }
}

/// `*` stands for any text.
fn glob(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, piece| Some(left.split_once(piece)?.1))).is_some()
}

struct Paths<'a> {
    event: Structured<'a>,
    now_ms: u64,
}

/// The structs of a structured event.
#[derive(Clone, Copy)]
enum Level {
    Event,
    Header,
    FixedHeader,
    EventType,
}

#[derive(Clone)]
enum Place<'e, 'a> {
    Level(Level, &'e Structured<'a>),
    Properties(&'a [(String, Any)]),
    Property(&'a (String, Any)),
    /// `$curtime`.
    Time(u64),
    Plain(Operand<'a>),
    Value(View<'a>),
}

impl<'a> Paths<'a> {
    /// The any that an event merely wraps.
    fn wrapped<'e>(&self) -> Option<Place<'e, 'a>> {
        (self.event.type_name == "%ANY").then(|| Place::Value(self.event.remainder_of_body.view()))
    }
}

impl<'a> Event for Paths<'a> {
    type Part<'e>
        = Place<'e, 'a>
    where
        Self: 'e;

    fn roots(&self) -> impl Iterator<Item = Place<'_, 'a>> {
        self.wrapped().into_iter().chain([Place::Level(Level::Event, &self.event)])
    }

    fn variable(&self, name: &str) -> Option<Place<'_, 'a>> {
        let Structured { domain_name, type_name, event_name, variable_header, filterable_data, .. } = self.event;
        if name == "curtime" {
            return Some(Place::Time(UNIX_EPOCH + self.now_ms * 10_000));
        }
        let in_wrapped = self.wrapped().and_then(|any| any.member(name).or_else(|| any.named(name)));
        in_wrapped.or_else(|| match name {
            "domain_name" => Some(Place::Plain(domain_name.into())),
            "type_name" => Some(Place::Plain(type_name.into())),
            "event_name" => Some(Place::Plain(event_name.into())),
            // As the standard's own examples have it.
            "event_type" => Some(Place::Level(Level::EventType, &self.event)),
            _ => [variable_header, filterable_data].into_iter().find_map(|it| Place::Properties(it).named(name)),
        })
    }
}

fn operand(scalar: Scalar<'_>) -> Operand<'_> {
    match scalar {
        Scalar::Bool(value) => Operand::Bool(value),
        Scalar::Signed(value) => Operand::Long(value),
        Scalar::Unsigned(value) => Operand::unsigned(value),
        Scalar::Float(value) => Operand::Float(value),
        Scalar::Double(value) => Operand::Double(value),
        Scalar::Text(text) => Operand::Text(text),
        Scalar::Enumerator(_, name) => name.into(),
    }
}

impl<'a> Place<'_, 'a> {
    /// The name of its type, and of its members if it is one of the standard's structs.
    fn layout(&self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Level(Level::Event, _) => ("StructuredEvent", &["header", "filterable_data", "remainder_of_body"]),
            Self::Level(Level::Header, _) => ("EventHeader", &["fixed_header", "variable_header"]),
            Self::Level(Level::FixedHeader, _) => ("FixedEventHeader", &["event_type", "event_name"]),
            Self::Level(Level::EventType, _) => ("EventType", &["domain_name", "type_name"]),
            Self::Property(_) => ("Property", &["name", "value"]),
            Self::Properties(_) => ("PropertySeq", &[]),
            Self::Time(_) => ("UtcT", &["time", "inacclo", "inacchi", "tdf"]),
            Self::Plain(_) | Self::Value(_) => ("", &[]),
        }
    }

    fn view(&self) -> Option<&View<'a>> {
        if let Self::Value(view) = self { Some(view) } else { None }
    }

    fn member(&self, name: &str) -> Option<Self> {
        match self {
            Self::Value(view) => view.member(name).map(Self::Value),
            _ => self.position(self.layout().1.iter().position(|member| *member == name)?),
        }
    }

    fn position(&self, position: usize) -> Option<Self> {
        Some(match (self, position) {
            (Self::Value(view), _) => Self::Value(view.position(position)?),
            (Self::Level(Level::Event, event), 0) => Self::Level(Level::Header, event),
            (Self::Level(Level::Event, event), 1) => Self::Properties(event.filterable_data),
            (Self::Level(Level::Event, event), 2) => Self::Value(event.remainder_of_body.view()),
            (Self::Level(Level::Header, event), 0) => Self::Level(Level::FixedHeader, event),
            (Self::Level(Level::Header, event), 1) => Self::Properties(event.variable_header),
            (Self::Level(Level::FixedHeader, event), 0) => Self::Level(Level::EventType, event),
            (Self::Level(Level::FixedHeader, event), 1) => Self::Plain(event.event_name.into()),
            (Self::Level(Level::EventType, event), 0) => Self::Plain(event.domain_name.into()),
            (Self::Level(Level::EventType, event), 1) => Self::Plain(event.type_name.into()),
            (Self::Property((name, _)), 0) => Self::Plain(name.as_str().into()),
            (Self::Property((_, value)), 1) => Self::Value(value.view()),
            (Self::Time(time), 0) => Self::Plain(Operand::unsigned(*time)),
            (Self::Time(_), 1..=3) => Self::Plain(Operand::Long(0)),
            _ => return None,
        })
    }

    /// The value in a list of names and values.
    fn named(&self, wanted: &str) -> Option<Self> {
        let value = match self {
            Self::Properties(properties) => properties.iter().find(|(name, _)| name == wanted)?.1.view(),
            _ => {
                let name = Some(Scalar::Text(wanted.into()));
                self.view()?
                    .elements()?
                    .find(|pair| pair.position(0).and_then(|it| it.scalar()) == name)?
                    .position(1)?
            }
        };
        Some(Self::Value(value))
    }

    fn type_id(&self) -> Option<String> {
        let name = match self {
            Self::Value(view) => return Some(view.type_code().name().unwrap_or(idl_name(view.kind())?).into()),
            Self::Plain(Operand::Text(_)) => "string",
            _ => self.layout().0,
        };
        (!name.is_empty()).then(|| name.into())
    }

    fn repository_id(&self) -> Option<String> {
        match self {
            Self::Value(view) => view.type_code().id().map(Into::into),
            Self::Plain(_) => None,
            Self::Time(_) => Some(UTC_ID.into()),
            _ => Some(format!("IDL:omg.org/CosNotification/{}:1.0", self.layout().0)),
        }
    }
}

fn idl_name(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Short => "short",
        Kind::Long => "long",
        Kind::LongLong => "long long",
        Kind::UShort => "unsigned short",
        Kind::ULong => "unsigned long",
        Kind::ULongLong => "unsigned long long",
        Kind::Float => "float",
        Kind::Double => "double",
        Kind::LongDouble => "long double",
        Kind::Boolean => "boolean",
        Kind::Char => "char",
        Kind::WChar => "wchar",
        Kind::Octet => "octet",
        Kind::String => "string",
        Kind::WString => "wstring",
        Kind::Fixed => "fixed",
        _ => "",
    })
}

impl<'e, 'a: 'e> Part<'e> for Place<'e, 'a> {
    fn step(&self, step: &Step) -> Option<Self> {
        let count = |count: usize| Self::Plain(Operand::unsigned(count as u64));
        match (step, self) {
            (Step::Member(name), _) => self.member(name),
            (Step::Position(position), _) => self.position(*position),
            (Step::Named(name), _) => self.named(name),
            (Step::TypeId, _) => self.type_id().map(|name| Self::Plain(name.into())),
            (Step::RepositoryId, _) => self.repository_id().map(|id| Self::Plain(id.into())),
            (Step::Element(index), Self::Properties(properties)) => properties.get(*index).map(Self::Property),
            (Step::Element(index), _) => self.view()?.element(*index).map(Self::Value),
            (Step::Length, Self::Properties(properties)) => Some(count(properties.len())),
            (Step::Length, _) => self.view()?.length().map(count),
            (Step::Discriminator, _) => self.view()?.discriminator().map(Self::Value),
            (Step::Case(label), _) => match label {
                Label::Default => self.view()?.default_case(),
                Label::Number(number) => self.view()?.case(&Scalar::Signed(*number)),
                Label::Text(text) => self.view()?.case(&Scalar::Text((**text).into())),
            }
            .map(Self::Value),
        }
    }

    /// A time counts as its member `time`.
    fn value(&self) -> Operand<'e> {
        match self {
            Self::Plain(value) => value.clone(),
            Self::Time(time) => Operand::unsigned(*time),
            Self::Value(view) => {
                let time =
                    || (view.type_code().unaliased().id() == Some(UTC_ID)).then(|| view.position(0)?.scalar())?;
                view.scalar().or_else(time).map_or(Operand::Opaque, operand)
            }
            _ => Operand::Opaque,
        }
    }

    fn ordinal(&self, enumerator: Option<&str>) -> Option<u32> {
        let view = self.view().filter(|view| view.kind() == Kind::Enum)?;
        match (enumerator, view.scalar()?) {
            (Some(name), _) => view.type_code().ordinal(name),
            (None, Scalar::Enumerator(ordinal, _)) => Some(ordinal),
            (None, _) => None,
        }
    }

    fn holds_default(&self) -> Option<bool> {
        self.view()?.holds_default()
    }

    fn any_element(&self, test: &mut dyn FnMut(Self) -> bool) -> Option<bool> {
        Some(self.view()?.elements()?.map(Self::Value).any(test))
    }
}
