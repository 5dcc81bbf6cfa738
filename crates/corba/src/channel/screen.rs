//! The filters that an event meets at one proxy: the proxy's own and its admin's.

use std::sync::Arc;

use parking_lot::RwLock;
use trunkline_giop::Ior;

use super::errors::Failure;
use super::wall_ms;
use crate::event::{Event, Form, Parcel};
use crate::filters::Filter;
use crate::orb::{Exception, Orb};
use crate::typed::Typing;

const UNSUPPORTED_FILTERABLE_DATA: &str = "IDL:omg.org/CosNotifyFilter/UnsupportedFilterableData:1.0";

#[derive(Clone)]
pub(super) enum Test {
    Own(Arc<RwLock<Filter>>),
    /// A filter object in a client or in another service, which has to be called.
    Foreign(Ior),
}

/// Within a group, one filter is enough. A group of none passes everything.
#[derive(Clone, Default)]
pub(super) struct Screen {
    pub groups: [Vec<Test>; 2],
    /// `OR_OP`: one group is enough.
    pub needs_one: bool,
    /// A typed consumer takes only calls of its interface, whatever the filters say.
    pub typing: Option<Typing>,
}

impl Screen {
    /// Whether everything passes, unseen.
    pub fn is_open(&self) -> bool {
        self.typing.is_none() && self.has_no_filters()
    }

    fn has_no_filters(&self) -> bool {
        let mut empty = self.groups.iter().map(Vec::is_empty);
        if self.needs_one { empty.any(|is_empty| is_empty) } else { empty.all(|is_empty| is_empty) }
    }

    pub fn has_foreign(&self) -> bool {
        !self.has_no_filters() && self.groups.iter().flatten().any(|test| matches!(test, Test::Foreign(_)))
    }

    /// Whether an event passes, if every foreign filter were to agree.
    pub fn may_pass(&self, event: &Event, now_ms: u64) -> bool {
        if self.typing.as_ref().is_some_and(|typing| typing.operation_of(event).is_none()) {
            return false;
        } else if self.has_no_filters() {
            return true;
        }
        let subject = event.subject();
        let agrees = |test: &Test| match test {
            Test::Own(filter) => filter.read().matches(&subject, now_ms),
            Test::Foreign(_) => true,
        };
        let mut passed = self.groups.iter().map(|group| group.is_empty() || group.iter().any(agrees));
        if self.needs_one { passed.any(|passes| passes) } else { passed.all(|passes| passes) }
    }

    /// Whether an event passes. It fails while a foreign filter cannot be reached, and if one that has failed
    /// might have let the event through.
    pub async fn passes(&self, event: &Event, orb: &Arc<Orb>) -> Result<bool, Exception> {
        let (mut passes, mut failure) = (false, None);
        for group in &self.groups {
            passes = group.is_empty();
            for test in group {
                match if passes { Ok(true) } else { test.agrees(event, orb).await } {
                    Ok(agrees) => passes = agrees,
                    Err(exception) if Failure::of(&exception) == Failure::IsUnreachable => return Err(exception),
                    Err(exception) => failure = Some(exception),
                }
            }
            if passes == self.needs_one {
                break;
            }
            failure.take_if(|_| passes);
        }
        failure.filter(|_| !passes).map_or(Ok(passes), Err)
    }

    /// Those of `events` that pass.
    pub async fn sift(&self, events: Vec<Event>, orb: &Arc<Orb>) -> Result<Vec<Event>, Exception> {
        let mut passed = Vec::new();
        for event in events {
            if self.passes(&event, orb).await? {
                passed.push(event);
            }
        }
        Ok(passed)
    }
}

impl Test {
    async fn agrees(&self, event: &Event, orb: &Arc<Orb>) -> Result<bool, Exception> {
        let reference = match self {
            Self::Own(filter) => return Ok(filter.read().matches(&event.subject(), wall_ms())),
            Self::Foreign(reference) => reference,
        };
        let (operation, form) =
            if event.structured().is_some() { ("match_structured", Form::Structured) } else { ("match", Form::Any) };
        match orb.link(reference)?.call(operation, &Parcel(form, std::slice::from_ref(event))).await {
            Ok(reply) => Ok(reply.read()?),
            Err(exception) if exception.is(UNSUPPORTED_FILTERABLE_DATA) => Ok(false),
            Err(exception) => Err(exception),
        }
    }
}
