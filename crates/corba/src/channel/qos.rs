//! Quality of service and administrative properties: their values, inheritance and validation.

use trunkline_broker::{Discard, Order};
use trunkline_giop::{Any, Decode, Encode, Fault, Reader, Scalar, SystemException, TypeCode, Writer, cdr_struct};

use super::errors;
use crate::event::{NamedValues, ticks_of, ticks_to_ms};
use crate::orb::Exception;

/// In the order of [`QOS`], which is stored on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Property {
    EventReliability,
    ConnectionReliability,
    Priority,
    Timeout,
    StartTimeSupported,
    StopTimeSupported,
    MaxEventsPerConsumer,
    OrderPolicy,
    DiscardPolicy,
    MaximumBatchSize,
    PacingInterval,
}

#[derive(Clone, Copy)]
enum Kind {
    Short,
    Long,
    Boolean,
    Time,
}

#[derive(Clone, Copy)]
struct Spec {
    name: &'static str,
    kind: Kind,
    low: i64,
    high: i64,
    default: i64,
}

const fn spec(name: &'static str, kind: Kind, low: i64, high: i64, default: i64) -> Spec {
    Spec { name, kind, low, high, default }
}

const LONG_MAX: i64 = i32::MAX as i64;
const QOS: [Spec; 11] = [
    spec("EventReliability", Kind::Short, 0, 1, 0),
    spec("ConnectionReliability", Kind::Short, 0, 1, 0),
    spec("Priority", Kind::Short, -32767, 32767, 0),
    spec("Timeout", Kind::Time, 0, i64::MAX, 0),
    spec("StartTimeSupported", Kind::Boolean, 0, 1, 1),
    spec("StopTimeSupported", Kind::Boolean, 0, 1, 1),
    spec("MaxEventsPerConsumer", Kind::Long, 0, LONG_MAX, 0),
    spec("OrderPolicy", Kind::Short, 0, 3, 2),
    spec("DiscardPolicy", Kind::Short, 0, 4, 0),
    spec("MaximumBatchSize", Kind::Long, 1, LONG_MAX, 1),
    spec("PacingInterval", Kind::Time, 0, i64::MAX, 0),
];
const START_TIME: Spec = spec("StartTime", Kind::Time, 0, i64::MAX, 0);
const STOP_TIME: Spec = spec("StopTime", Kind::Time, 0, i64::MAX, 0);
const LIMITS: [Spec; 4] = [
    spec("MaxQueueLength", Kind::Long, 0, LONG_MAX, 0),
    spec("MaxConsumers", Kind::Long, 0, LONG_MAX, 0),
    spec("MaxSuppliers", Kind::Long, 0, LONG_MAX, 0),
    spec("RejectNewEvents", Kind::Boolean, 0, 1, 0),
];

/// `QoSError_code`.
#[derive(Clone, Copy)]
enum Refusal {
    UnsupportedProperty = 0,
    UnavailableProperty = 1,
    UnavailableValue = 3,
    BadProperty = 4,
    BadType = 5,
    BadValue = 6,
}

type Range = (Any, Any);
pub(super) type NamedRanges = Vec<(String, Range)>;

impl Spec {
    fn any(self, value: i64) -> Any {
        match self.kind {
            Kind::Short => (value as i16).into(),
            Kind::Long => (value as i32).into(),
            Kind::Boolean => (value != 0).into(),
            Kind::Time => {
                let time = TypeCode::alias("IDL:omg.org/TimeBase/TimeT:1.0", "TimeT", &TypeCode::ULONGLONG);
                Any::new(time, &value.cast_unsigned())
            }
        }
    }

    fn range(self) -> Range {
        (self.any(self.low), self.any(self.high))
    }

    /// A whole number may be of any width, since scripting languages choose one for their users.
    fn read(self, value: &Any) -> Result<i64, Refusal> {
        let clamped = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
        let number = match (self.kind, value.scalar()) {
            (Kind::Boolean, Some(Scalar::Bool(value))) => value.into(),
            (Kind::Boolean, _) => return Err(Refusal::BadType),
            (_, Some(Scalar::Signed(number))) => number,
            (_, Some(Scalar::Unsigned(number))) => clamped(number),
            (Kind::Time, _) => ticks_of(value).map(clamped).ok_or(Refusal::BadType)?,
            _ => return Err(Refusal::BadType),
        };
        if (self.low..=self.high).contains(&number) { Ok(number) } else { Err(Refusal::BadValue) }
    }
}

/// What a request sets, by places in `specs`. `narrow` gives the part of a range that is open here and now.
fn check(
    specs: &[Spec],
    wanted: &NamedValues,
    exception: &'static str,
    narrow: impl Fn(usize) -> Result<Spec, Refusal>,
    is_for_another_level: impl Fn(&str) -> bool,
) -> Result<Vec<(usize, i64)>, Exception> {
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    for (name, value) in wanted {
        let mut refuse = |refusal: Refusal, range| refused.push((refusal as u32, name.clone(), range));
        let Some(at) = specs.iter().position(|spec| spec.name == name) else {
            let refusal = if is_for_another_level(name) { Refusal::UnsupportedProperty } else { Refusal::BadProperty };
            refuse(refusal, Range::default());
            continue;
        };
        match (specs[at].read(value), narrow(at)) {
            (Err(refusal), _) => refuse(refusal, specs[at].range()),
            (_, Err(refusal)) => refuse(refusal, Range::default()),
            (Ok(number), Ok(open)) if (open.low..=open.high).contains(&number) => accepted.push((at, number)),
            (_, Ok(open)) => refuse(Refusal::UnavailableValue, open.range()),
        }
    }
    if refused.is_empty() { Ok(accepted) } else { Err(Exception::user_with(exception, refused)) }
}

/// The ranges of the properties that a request leaves out.
fn others(specs: impl Iterator<Item = Spec>, wanted: &NamedValues) -> NamedRanges {
    let left_out = specs.filter(|spec| wanted.iter().all(|(name, _)| name != spec.name));
    left_out.map(|spec| (spec.name.to_owned(), spec.range())).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Qos {
    values: [i64; QOS.len()],
    /// A bit for each property that has been set below the channel.
    own: u32,
}

/// Where properties are being set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Channel,
    Below,
    /// A connected consumer's queue is on disk or it is not.
    ConnectedConsumer,
}

impl Default for Qos {
    fn default() -> Self {
        Self { values: QOS.map(|spec| spec.default), own: 0 }
    }
}

impl Qos {
    pub fn get(&self, property: Property) -> i64 {
        self.values[property as usize]
    }

    pub fn is_on(&self, property: Property) -> bool {
        self.get(property) != 0
    }

    pub fn is_own(&self, property: Property) -> bool {
        self.own >> property as u32 & 1 == 1
    }

    pub fn milliseconds(&self, property: Property) -> u64 {
        ticks_to_ms(self.get(property).cast_unsigned())
    }

    pub fn order(&self) -> Order {
        match self.get(Property::OrderPolicy) {
            2 => Order::Priority,
            3 => Order::Deadline,
            _ => Order::Arrival,
        }
    }

    pub fn discard(&self) -> Discard {
        match self.get(Property::DiscardPolicy) {
            2 => Discard::LowestPriority,
            3 => Discard::EarliestDeadline,
            4 => Discard::Newest,
            _ => Discard::Oldest,
        }
    }

    pub fn list(&self) -> NamedValues {
        QOS.iter().zip(self.values).map(|(spec, value)| (spec.name.to_owned(), spec.any(value))).collect()
    }

    pub fn numbers(&self) -> impl Iterator<Item = (&'static str, i64)> {
        QOS.into_iter().map(|spec| spec.name).zip(self.values)
    }

    /// Sets all of `wanted`, or none.
    pub fn set(&mut self, wanted: &NamedValues, level: Level) -> Result<(), Exception> {
        let narrow = |at| Ok(self.open_range(at, level));
        let is_for_events = |name: &str| name == START_TIME.name || name == STOP_TIME.name;
        for (at, value) in check(&QOS, wanted, errors::UNSUPPORTED_QOS, narrow, is_for_events)? {
            self.values[at] = value;
            self.own |= u32::from(level != Level::Channel) << at;
        }
        Ok(())
    }

    pub fn validate(mut self, wanted: &NamedValues, level: Level) -> Result<NamedRanges, Exception> {
        self.set(wanted, level)?;
        Ok(others((0..QOS.len()).map(|at| self.open_range(at, level)), wanted))
    }

    /// The same for the header of an event that is to pass this proxy.
    pub fn validate_for_event(&self, wanted: &NamedValues) -> Result<NamedRanges, Exception> {
        let reliability = Spec { high: self.get(Property::EventReliability), ..QOS[0] };
        let specs = [QOS[0], QOS[Property::Priority as usize], QOS[Property::Timeout as usize], START_TIME, STOP_TIME];
        let narrow = |at| match at {
            0 => Ok(reliability),
            3 if !self.is_on(Property::StartTimeSupported) => Err(Refusal::UnavailableProperty),
            4 if !self.is_on(Property::StopTimeSupported) => Err(Refusal::UnavailableProperty),
            _ => Ok(specs[at]),
        };
        check(&specs, wanted, errors::UNSUPPORTED_QOS, narrow, |name| QOS.iter().any(|spec| spec.name == name))?;
        Ok(others((0..specs.len()).filter_map(|at| narrow(at).ok()), wanted))
    }

    /// Takes up the channel's `EventReliability`, and with `is_default_admin` all else that has not been set here.
    pub fn follow(&mut self, channel: &Self, is_default_admin: bool) {
        for at in (0..QOS.len()).filter(|at| *at == 0 || (is_default_admin && self.own >> at & 1 == 0)) {
            self.values[at] = channel.values[at];
        }
    }

    /// What cannot be changed at a level may still be repeated there, as `set_qos(get_qos())` does.
    fn open_range(&self, at: usize, level: Level) -> Spec {
        let is_fixed = (at == Property::EventReliability as usize && level != Level::Channel)
            || (at == Property::ConnectionReliability as usize && level == Level::ConnectedConsumer);
        if is_fixed { Spec { low: self.values[at], high: self.values[at], ..QOS[at] } } else { QOS[at] }
    }
}

impl Encode for Qos {
    fn encode(&self, writer: &mut Writer) {
        writer.write(&self.own).write(&self.values[..]);
    }
}

impl Decode for Qos {
    fn decode(reader: &mut Reader<'_>) -> Result<Self, SystemException> {
        let (own, values): (u32, Vec<i64>) = reader.read()?;
        Ok(Self { own, values: values.try_into().map_err(|_| Fault::Marshal.because("a property is missing"))? })
    }
}

/// A property of an event's header, if its value is valid.
pub(super) fn event_value(property: Property, value: &Any) -> Option<i64> {
    QOS[property as usize].read(value).ok()
}

/// A channel's administrative properties. 0 is no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Limits {
    pub queue_length: u32,
    pub consumers: u32,
    pub suppliers: u32,
    pub rejects_new_events: bool,
}

cdr_struct!(Limits { queue_length, consumers, suppliers, rejects_new_events });

impl Limits {
    pub fn numbers(&self) -> impl Iterator<Item = (&'static str, i64)> {
        let values = [self.queue_length, self.consumers, self.suppliers, self.rejects_new_events.into()];
        LIMITS.into_iter().map(|spec| spec.name).zip(values.map(i64::from))
    }

    pub fn list(&self) -> NamedValues {
        LIMITS.iter().zip(self.numbers()).map(|(spec, (name, value))| (name.to_owned(), spec.any(value))).collect()
    }

    pub fn set(&mut self, wanted: &NamedValues) -> Result<(), Exception> {
        for (at, value) in check(&LIMITS, wanted, errors::UNSUPPORTED_ADMIN, |at| Ok(LIMITS[at]), |_| false)? {
            match at {
                0 => self.queue_length = value as u32,
                1 => self.consumers = value as u32,
                2 => self.suppliers = value as u32,
                _ => self.rejects_new_events = value != 0,
            }
        }
        Ok(())
    }
}
