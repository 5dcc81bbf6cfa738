//! The source of a route that has a query: joins its topics' samples, and passes on the results as if they were samples.

use std::sync::Arc;

use trunkline_dds::qos::EndpointQos;
use trunkline_dds::service::{Join, Outcome};
use trunkline_dds::{SampleInfo, SequenceNumber};

use super::shape::Shape;
use super::source::Deliver;
use super::{Arrival, Readers};
use crate::link::Link;
use crate::turn::Turn;

pub(super) struct Query {
    link: Arc<Link>,
    join: Join,
    /// The result's.
    shape: Option<Arc<Shape>>,
}

struct Taken {
    topic: usize,
    info: SampleInfo,
    payload: Vec<u8>,
    shape: Arc<Shape>,
    qos: EndpointQos,
}

impl Query {
    /// With the readers of each of its topics. `None` if the route has no query.
    pub fn new(link: &Arc<Link>) -> Option<(Self, Vec<Readers>)> {
        let query = link.route.query.as_ref()?;
        let join =
            Join::new(&query.expression, query.parameters.clone(), None).expect("the configuration has checked it");
        let readers_of = |topic: &String| Readers::new(Link::new(&link.host, &link.route, link.domain, topic));
        Some((Self { link: link.clone(), join, shape: None }, query.topics.iter().map(readers_of).collect()))
    }

    /// Passes on the results of a batch of samples. Returns whether there may be more.
    pub fn take(&mut self, all: &mut [Readers], turn: &mut Turn<'_>, deliver: &mut Deliver<'_>) -> bool {
        let (mut taken, mut has_more) = (Vec::new(), false);
        for (topic, readers) in all.iter_mut().enumerate() {
            let mut latest = std::time::UNIX_EPOCH;
            has_more |= readers.take(turn, &mut |Arrival { info, payload, shape, qos }| {
                let mut info = info.clone();
                // So that sorting leaves each topic's own order alone.
                latest = latest.max(info.reception_timestamp);
                // One sample may have many results, which its number would make the broker take for repeats.
                (info.reception_timestamp, info.sequence) = (latest, SequenceNumber(0));
                taken.push(Taken { topic, info, payload: payload.to_vec(), shape: shape.clone(), qos: qos.clone() });
            });
            if let Some(Err(error)) = readers.writers_type().map(|ty| self.join.learn(topic, ty)) {
                self.link.warn(format_args!("the route has no results: {error}"));
            }
        }
        taken.sort_by_key(|one| one.info.reception_timestamp);
        for Taken { topic, mut info, payload, shape, qos } in taken {
            let change = info.change;
            let mut emit = |outcome: Outcome<'_>| {
                if self.shape.is_none() {
                    let made = Shape::new(outcome.codec.ty(), &self.link.route);
                    self.shape = made.inspect_err(|cause| self.link.warn(cause)).ok();
                }
                info.change = outcome.change;
                self.shape
                    .iter()
                    .for_each(|shape| deliver(Arrival { info: &info, payload: outcome.payload, shape, qos: &qos }));
            };
            if let Err(error) = self.join.apply((topic, &shape.ty), change, &payload, &mut emit) {
                self.link.warn(format_args!("the route's query drops a sample: {error}"));
            }
        }
        has_more
    }
}
