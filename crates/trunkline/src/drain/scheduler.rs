//! ActiveMQ's scheduler, as far as its management topic shows it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use trunkline_message::{Address, AddressKind, Properties, Value};
use trunkline_openwire::{ConsumerId, DestinationOperation, WireMessage, decode_properties, encode_properties};

use super::link::{Dispatch, Fault, Link};

pub const JOB_ID: &str = "scheduledJobId";
/// A span of time has 2 to the power of its level milliseconds. This one reaches past the year 2500.
const LEVEL_OF_ALL_TIME: u32 = 44;
const LEVEL_OF_A_SECOND: u32 = 10;

pub struct Job {
    pub id: String,
    pub dispatch: Dispatch,
}

pub fn properties_of(message: &WireMessage<'_>) -> Properties {
    decode_properties(message.properties.unwrap_or_default()).unwrap_or_default()
}

pub fn marshal(properties: &Properties) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    encode_properties(properties, &mut bytes).map_err(|error| Fault::Broken(error.to_string()))?;
    Ok(bytes)
}

pub struct Scheduler<'a> {
    link: &'a mut Link,
    reply_to: Address,
    consumer: ConsumerId,
    /// The ids of the jobs in each span that has been asked for, by its level and number.
    spans: HashMap<(u32, i64), HashSet<String>>,
}

impl<'a> Scheduler<'a> {
    pub fn open(link: &'a mut Link) -> Result<Self, Fault> {
        // Unlike a queue, a topic delivers at once, so all replies come before the request's confirmation.
        let reply_to = Address::new(AddressKind::TempTopic, link.unique_name());
        link.change_destination(DestinationOperation::Add, &reply_to)?;
        let consumer = link.listen(&reply_to, false)?;
        Ok(Self { link, reply_to, consumer, spans: HashMap::new() })
    }

    pub fn jobs(&mut self) -> Result<Vec<Job>, Fault> {
        self.spans.clear();
        self.browse(Properties::default())
    }

    pub fn remove(&mut self, id: &str) -> Result<(), Fault> {
        self.request("REMOVE", Properties(vec![(JOB_ID.into(), id.into())]))
    }

    /// When a job is next due. A browse does not say, but can be narrowed to a span of time, so this searches.
    /// `None` if the job has fired meanwhile.
    pub fn due_ms(&mut self, id: &str, guess_ms: i64, is_exact: bool) -> Result<Option<i64>, Fault> {
        let (mut level, mut number) = (LEVEL_OF_ALL_TIME, 0);
        let guessed = guess_ms >> LEVEL_OF_A_SECOND;
        for near in [guessed, guessed + 1] {
            if level == LEVEL_OF_ALL_TIME && self.holds(LEVEL_OF_A_SECOND, near, id)? {
                (level, number) = (LEVEL_OF_A_SECOND, near);
            }
        }
        while level > if is_exact { 0 } else { LEVEL_OF_A_SECOND } {
            level -= 1;
            number = 2 * number + i64::from(!self.holds(level, 2 * number, id)?);
        }
        let (start_ms, end_ms) = span(level, number);
        Ok(self.holds(level, number, id)?.then(|| guess_ms.clamp(start_ms, end_ms)))
    }

    fn holds(&mut self, level: u32, number: i64, id: &str) -> Result<bool, Fault> {
        if !self.spans.contains_key(&(level, number)) {
            let (start_ms, end_ms) = span(level, number);
            let bounds = [("ACTION_START_TIME", start_ms), ("ACTION_END_TIME", end_ms)];
            let jobs = self.browse(Properties(bounds.map(|(name, ms)| (name.into(), Value::Long(ms))).into()))?;
            self.spans.insert((level, number), jobs.into_iter().map(|job| job.id).collect());
        }
        Ok(self.spans[&(level, number)].contains(id))
    }

    fn browse(&mut self, bounds: Properties) -> Result<Vec<Job>, Fault> {
        self.request("BROWSE", bounds)?;
        let mut jobs = Vec::new();
        while let Some(dispatch) = self.link.next(&self.consumer, Duration::ZERO)? {
            let id = properties_of(&dispatch.message()).get(JOB_ID).and_then(Value::as_str).map(String::from);
            jobs.extend(id.map(|id| Job { id, dispatch }));
        }
        Ok(jobs)
    }

    fn request(&mut self, action: &str, mut properties: Properties) -> Result<(), Fault> {
        properties.set("AMQ_SCHEDULER_ACTION", action);
        let properties = marshal(&properties)?;
        let message = WireMessage {
            message_id: self.link.new_message_id(),
            destination: Some(Address::topic("ActiveMQ.Scheduler.Management")),
            reply_to: Some(self.reply_to.clone()),
            properties: Some(&properties),
            ..WireMessage::default()
        };
        self.link.send(message, None)?;
        self.link.settle()
    }
}

/// Both ends are included.
fn span(level: u32, number: i64) -> (i64, i64) {
    (number << level, ((number + 1) << level) - 1)
}
