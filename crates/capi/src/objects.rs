//! What a handle can stand for.

use parking_lot::Mutex;
use trunkline_dds::qos::Profiles;
use trunkline_dds::{
    Access, CoherentSet, Condition, ContentFilteredTopic, DataReader, DataWriter, Dynamic, EndpointData,
    GuardCondition, MultiTopic, Participant, ParticipantData, Publisher, QueryCondition, ReadCondition,
    StatusCondition, Subscriber, Suspension, Topic, TopicData,
};

use crate::borrowing::Borrowed;
use crate::conditions::Waiter;
use crate::reading::Lent;
use crate::settings::Settings;
use crate::values::Layout;

pub enum Object {
    Participant(Participant),
    Topic(Topic<Dynamic>, &'static Layout),
    Filtered(ContentFilteredTopic<Dynamic>, &'static Layout),
    Multi(MultiTopic<Dynamic>, &'static Layout),
    Publisher(Publisher),
    Subscriber(Subscriber),
    Writer(DataWriter<Dynamic>, &'static Layout),
    Reader(DataReader<Dynamic>, &'static Layout, Subscriber),
    ParticipantsReader(DataReader<ParticipantData>),
    TopicsReader(DataReader<TopicData>),
    EndpointsReader(DataReader<EndpointData>),
    Guard(GuardCondition),
    Status(StatusCondition),
    Read(ReadCondition),
    Query(QueryCondition),
    WaitSet(Waiter),
    Loan(#[expect(dead_code, reason = "C points into it")] Lent),
    Borrowed(Mutex<Option<Borrowed>>),
    Qos(Box<Mutex<Settings>>),
    Profiles(Profiles),
}

/// The guards of what C has begun on a group and not ended.
#[derive(Default)]
pub struct Begun {
    pub sets: Vec<CoherentSet>,
    pub suspensions: Vec<Suspension>,
    pub accesses: Vec<Access>,
}

/// The kinds of entity, as `tl_kind` numbers them.
pub const PARTICIPANT: i32 = 1;
pub const TOPIC: i32 = 2;
pub const PUBLISHER: i32 = 3;
pub const SUBSCRIBER: i32 = 4;
pub const WRITER: i32 = 5;
pub const READER: i32 = 6;

impl Object {
    pub fn description(&self) -> &'static str {
        match self {
            Self::Participant(_) => "a participant",
            Self::Topic(..) => "a topic",
            Self::Filtered(..) => "a filtered topic",
            Self::Multi(..) => "a multi-topic",
            Self::Publisher(_) => "a publisher",
            Self::Subscriber(_) => "a subscriber",
            Self::Writer(..) => "a writer",
            Self::Reader(..) => "a reader",
            Self::ParticipantsReader(_) | Self::TopicsReader(_) | Self::EndpointsReader(_) => "a built-in reader",
            Self::Guard(_) => "a guard condition",
            Self::Status(_) => "a status condition",
            Self::Read(_) => "a read condition",
            Self::Query(_) => "a query condition",
            Self::WaitSet(_) => "a wait set",
            Self::Loan(_) => "a loan",
            Self::Borrowed(_) => "a borrowed sample",
            Self::Qos(_) => "a QoS",
            Self::Profiles(_) => "a set of profiles",
        }
    }

    pub fn condition(&self) -> Option<&Condition> {
        match self {
            Self::Guard(condition) => Some(condition),
            Self::Status(condition) => Some(condition),
            Self::Read(condition) => Some(condition),
            Self::Query(condition) => Some(condition),
            _ => None,
        }
    }
}

/// The outcome of `$body` with `$name` as whichever reader an entry is.
macro_rules! with_reader {
    ($entry:expr, $name:ident => $body:expr) => {
        crate::objects::with_reader!($entry, $name => $body, "a reader")
    };
    ($entry:expr, $name:ident => $body:expr, $wanted:expr) => {
        match &$entry.object {
            crate::objects::Object::Reader($name, ..) => Ok($body),
            crate::objects::Object::ParticipantsReader($name) => Ok($body),
            crate::objects::Object::TopicsReader($name) => Ok($body),
            crate::objects::Object::EndpointsReader($name) => Ok($body),
            _ => Err($entry.is_not($wanted)),
        }
    };
}

/// The same for any entity.
macro_rules! with_entity {
    ($entry:expr, $name:ident => $body:expr) => {
        match &$entry.object {
            crate::objects::Object::Participant($name) => Ok($body),
            crate::objects::Object::Topic($name, _) => Ok($body),
            crate::objects::Object::Publisher($name) => Ok($body),
            crate::objects::Object::Subscriber($name) => Ok($body),
            crate::objects::Object::Writer($name, _) => Ok($body),
            _ => crate::objects::with_reader!($entry, $name => $body, "an entity"),
        }
    };
}

pub(crate) use {with_entity, with_reader};
