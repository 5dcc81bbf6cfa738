//! Shows readers that this participant's writers are alive, and notices when one has not (RTPS 2.5, 8.4.13).

use std::time::{Duration, Instant};

use trunkline_rtps::EntityId;

use super::Core;
use super::alarms::{Alarm, earliest, end_of, has_ended};
use crate::INFINITE;
use crate::qos::{Liveliness, LivelinessKind};
use crate::status::StatusKind;

/// So many automatic assertions go out in a lease, so that two may be late.
const AUTOMATIC_PER_LEASE: u32 = 4;
/// At most so many manual assertions go out in a lease, however often the application writes.
const MANUAL_PER_LEASE: u32 = 10;

/// When liveliness was last asserted, and when readers were last told.
pub struct Beat {
    asserted_at: Instant,
    told_at: Instant,
}

impl Beat {
    pub fn new(now: Instant) -> Self {
        Self { asserted_at: now, told_at: now }
    }

    fn tell_at(&self, lease: Duration) -> Option<Instant> {
        (lease != INFINITE && self.asserted_at > self.told_at)
            .then(|| end_of(self.told_at, lease / MANUAL_PER_LEASE))?
    }

    /// Whether it is time to tell, which is then taken as done.
    fn tell(&mut self, lease: Duration, now: Instant) -> bool {
        let is_due = self.tell_at(lease).is_some_and(|due| due <= now);
        if is_due {
            self.told_at = now;
        }
        is_due
    }
}

/// The liveliness that all writers of a participant share.
pub struct Assertions {
    automatic_lease: Duration,
    automatic_told_at: Instant,
    manual_lease: Duration,
    manual: Beat,
    /// The manual-by-participant writers that the next assertion revives.
    lapsed: Vec<EntityId>,
    alarm: Alarm,
}

impl Assertions {
    pub fn new(now: Instant) -> Self {
        let (automatic_lease, manual_lease, manual) = (INFINITE, INFINITE, Beat::new(now));
        Self { automatic_lease, automatic_told_at: now, manual_lease, manual, lapsed: Vec::new(), alarm: None }
    }

    fn automatic_at(&self) -> Option<Instant> {
        (self.automatic_lease != INFINITE)
            .then(|| end_of(self.automatic_told_at, self.automatic_lease / AUTOMATIC_PER_LEASE))?
    }

    /// When a writer that is alive next needs attention.
    pub fn writer_due(&self, policy: Liveliness, beat: &Beat) -> Option<Instant> {
        match policy.kind {
            LivelinessKind::Automatic => None,
            LivelinessKind::ManualByParticipant => end_of(self.manual.asserted_at.max(beat.asserted_at), policy.lease),
            LivelinessKind::ManualByTopic => {
                earliest([end_of(beat.asserted_at, policy.lease), beat.tell_at(policy.lease)])
            }
        }
    }
}

impl Core {
    /// After a writer with a lease has come or gone.
    pub(super) fn recount_leases(&mut self) {
        let shortest = |kind| {
            let policies = self.writers.values().filter(|writer| writer.is_enabled).map(|writer| writer.qos.liveliness);
            policies.filter(|policy| policy.kind == kind).map(|policy| policy.lease).min().unwrap_or(INFINITE)
        };
        self.assertions.automatic_lease = shortest(LivelinessKind::Automatic);
        self.assertions.manual_lease = shortest(LivelinessKind::ManualByParticipant);
        self.arm_assertions();
    }

    fn arm_assertions(&mut self) {
        let assertions = &mut self.assertions;
        let due = earliest([assertions.automatic_at(), assertions.manual.tell_at(assertions.manual_lease)]);
        self.alarms.arm(&mut assertions.alarm, EntityId::PARTICIPANT, due);
    }

    pub(super) fn handle_assertion_timeout(&mut self) {
        let now = self.inbox.now.instant;
        self.assertions.alarm = None;
        if self.assertions.automatic_at().is_some_and(|due| due <= now) {
            self.assertions.automatic_told_at = now;
            self.tell_participant_alive(LivelinessKind::Automatic);
        }
        if self.assertions.manual.tell(self.assertions.manual_lease, now) {
            self.tell_participant_alive(LivelinessKind::ManualByParticipant);
        }
        self.arm_assertions();
    }

    fn tell_participant_alive(&mut self, kind: LivelinessKind) {
        self.rtps.assert_participant(io!(self), kind);
        self.inbox.renew_participant(self.prefix, kind);
    }

    /// The application has shown that the participant is alive, by itself or by any write.
    #[inline]
    pub fn assert_participant(&mut self) {
        self.assertions.manual.asserted_at = self.inbox.now.instant;
        if self.assertions.manual_lease == INFINITE {
            return;
        }
        while let Some(id) = self.assertions.lapsed.pop() {
            self.writers.entry(id).and_modify(|writer| writer.is_alive = true);
            self.arm_writer(id);
        }
        self.arm_assertions();
    }

    pub fn assert_writer(&mut self, id: EntityId) {
        if let Some(writer) = self.writers.get_mut(&id) {
            (writer.is_alive, writer.beat.asserted_at) = (true, self.inbox.now.instant);
        }
        self.assert_participant();
        self.arm_writer(id);
    }

    pub(super) fn check_writer_liveliness(&mut self, id: EntityId) {
        let now = self.inbox.now.instant;
        let Some(writer) = self.writers.get_mut(&id).filter(|writer| writer.is_alive) else { return };
        let Liveliness { kind, lease } = writer.qos.liveliness;
        let asserted_at = match kind {
            LivelinessKind::Automatic => return,
            LivelinessKind::ManualByParticipant => self.assertions.manual.asserted_at.max(writer.beat.asserted_at),
            LivelinessKind::ManualByTopic => writer.beat.asserted_at,
        };
        if has_ended(asserted_at, lease, now) {
            writer.is_alive = false;
            if kind == LivelinessKind::ManualByParticipant && !self.assertions.lapsed.contains(&id) {
                self.assertions.lapsed.push(id);
            }
            self.entities().raise(id, StatusKind::LivelinessLost, |statuses| statuses.liveliness_lost.add(1));
        } else if kind == LivelinessKind::ManualByTopic && writer.beat.tell(lease, now) {
            // A sample would do, but a reader's filter may have kept it away.
            self.rtps.assert_writer(io!(self), id);
            self.inbox.renew_writer(self.guid(id));
        }
    }
}
