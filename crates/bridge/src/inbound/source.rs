//! One remote writer, whose samples are passed on once and in order, however many of the bridge's readers it matches.
//!
//! One reader is its home. The others count only until the home has caught up: a new writer may take one of them for
//! its audience, and write before it has learnt of the home.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_dds::SampleInfo;
use trunkline_dds::qos::EndpointQos;

use super::shape::Shape;

/// How long a sample from another reader waits for the home to bring it, or something earlier.
const HOME_WAIT: Duration = Duration::from_secs(1);
/// What waits so at most. Past it, it is passed on.
const HELD_BYTES_MAX: usize = 16 << 20;

/// A sample's number, and whether it is the notice that may follow a value of the same number.
type Place = (i64, bool);

pub(crate) struct Arrival<'a> {
    pub info: &'a SampleInfo,
    pub payload: &'a [u8],
    pub shape: &'a Arc<Shape>,
    /// Its writer's.
    pub qos: &'a EndpointQos,
}

pub(super) type Deliver<'a> = dyn FnMut(Arrival<'_>) + 'a;

struct Held {
    info: SampleInfo,
    payload: Vec<u8>,
    reader_shape: Arc<Shape>,
}

pub(super) struct Source {
    /// `None` if it is ignored.
    pub home: Option<u64>,
    pub shape: Arc<Shape>,
    pub qos: EndpointQos,
    pub gone_at: Option<Instant>,
    pub hears_home_only: bool,
    passed: Place,
    held: BTreeMap<Place, Held>,
    /// What other readers made up when it went.
    farewells: Vec<Held>,
    held_bytes: usize,
    pub gives_up_at: Option<Instant>,
}

impl Source {
    pub fn new(home: Option<u64>, shape: Arc<Shape>, qos: EndpointQos) -> Self {
        let (held, farewells) = Default::default();
        let hears_home_only = home.is_none();
        Self {
            home,
            shape,
            qos,
            gone_at: None,
            hears_home_only,
            passed: (0, true),
            held,
            farewells,
            held_bytes: 0,
            gives_up_at: None,
        }
    }

    pub fn hear_other(&mut self, info: &SampleInfo, payload: &[u8], reader_shape: &Arc<Shape>, now: Instant) {
        let place = (info.sequence.0, !info.valid_data());
        if self.hears_home_only || place.0 != 0 && place <= self.passed {
            return;
        }
        let held = Held { info: info.clone(), payload: payload.to_vec(), reader_shape: reader_shape.clone() };
        self.held_bytes += payload.len() + size_of::<Held>();
        if place.0 == 0 {
            self.farewells.push(held);
        } else {
            self.held.insert(place, held);
        }
        let gives_up_at = self.gives_up_at.unwrap_or(now + HOME_WAIT);
        self.gives_up_at = Some(if self.held_bytes > HELD_BYTES_MAX { now } else { gives_up_at });
    }

    #[inline]
    pub fn hear_home(
        &mut self,
        info: &SampleInfo,
        payload: &[u8],
        reader_shape: &Arc<Shape>,
        deliver: &mut Deliver<'_>,
    ) {
        if !self.hears_home_only {
            let place = if info.sequence.0 == 0 { (i64::MAX, true) } else { (info.sequence.0, !info.valid_data()) };
            self.farewells.clear();
            self.release_through(place, deliver);
            self.hears_home_only = self.held.is_empty();
            self.gives_up_at.take_if(|_| self.hears_home_only);
        }
        self.pass(info, payload, reader_shape, deliver);
    }

    /// Passes on all that is held.
    pub fn give_up(&mut self, deliver: &mut Deliver<'_>) {
        self.release_through((i64::MAX, true), deliver);
        for held in std::mem::take(&mut self.farewells) {
            self.pass(&held.info, &held.payload, &held.reader_shape, deliver);
        }
        (self.gives_up_at, self.held_bytes) = (None, 0);
    }

    fn release_through(&mut self, place: Place, deliver: &mut Deliver<'_>) {
        while let Some(held) = self.held.first_entry().filter(|first| *first.key() <= place).map(|first| first.remove())
        {
            self.pass(&held.info, &held.payload, &held.reader_shape, deliver);
        }
    }

    /// A value is in its writer's type, and a notice in that of the reader that made it.
    #[inline]
    fn pass(&mut self, info: &SampleInfo, payload: &[u8], reader_shape: &Arc<Shape>, deliver: &mut Deliver<'_>) {
        let place = (info.sequence.0, !info.valid_data());
        if place.0 == 0 || place > self.passed {
            self.passed = self.passed.max(place);
            deliver(Arrival { info, payload, shape: if place.1 { reader_shape } else { &self.shape }, qos: &self.qos });
        }
    }
}
