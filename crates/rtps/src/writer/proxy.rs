//! What a writer knows of one reader.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::history::{Addressee, Change, History};
use super::window::Window;
use crate::context::{Alarm, CountFilter, Freshness};
use crate::limits::REPAIRS_MAX;
use crate::path::{Dialect, Path};
use crate::wire::{AckNack, NackFrag, NumberSet};
use crate::{Content, Guid, PayloadFilter};

/// What is sent next: a change, and a fragment of it counted from 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cursor {
    pub sequence: i64,
    pub fragment: u32,
}

impl Cursor {
    pub fn at(sequence: i64) -> Self {
        Self { sequence, fragment: 0 }
    }
}

#[derive(Clone)]
pub(super) struct Repair {
    pub sequence: i64,
    pub fragments: Range<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// The writer waits for it.
    Awaited,
    /// Set aside until it answers.
    Silent,
    /// Set aside until it acknowledges more.
    Stalled,
}

/// A reader to link.
pub(crate) struct ReaderLink {
    pub guid: Guid,
    /// `None` within the participant.
    pub path: Option<Path>,
    pub reliable: bool,
    pub durable: bool,
    pub filter: Option<Arc<dyn PayloadFilter>>,
}

pub(super) struct ReaderProxy {
    pub link: ReaderLink,
    /// It gets a GAP for every change.
    pub is_passed_over: bool,
    /// The first change that is meant for it.
    pub start: i64,
    /// The writer's newest change when they were linked.
    pub joined_after: i64,
    pub acknowledged: i64,
    pub cursor: Cursor,
    /// It has shown that it knows the writer. Until then it is sent no change.
    pub confirmed: bool,
    pub standing: Standing,
    /// It is in this participant, and refused the change at the cursor.
    pub is_full: bool,
    pub window: Window,
    pub repairs: VecDeque<Repair>,
    /// A Cyclone reader's last report of losses.
    reported: Vec<Repair>,

    /// A heartbeat is wanted as soon as no other is open.
    pub wants_probe: bool,
    /// A heartbeat is wanted now.
    pub must_probe: bool,
    /// It has asked for a heartbeat, and for no change.
    pub awaits_heartbeat: bool,
    /// The fragmented change that is kept for it even if the history drops it, so that some always arrive whole.
    pub finishing: i64,
    pub alarm: Alarm,
    /// Since when it has had something to acknowledge, and has not advanced.
    pub waiting_since: Option<Instant>,
    /// What the datagram being read has said so far: whether it reports a loss.
    answer: Option<bool>,
    /// The heartbeat that it answers, if it says so.
    echo: Option<i32>,
    first_missing_fragment: i64,
    acknacks: CountFilter,
    nack_frags: CountFilter,
}

impl ReaderProxy {
    pub fn new(link: ReaderLink, start: i64, joined_after: i64) -> Self {
        Self {
            is_passed_over: false,
            start,
            joined_after,
            acknowledged: start - 1,
            cursor: Cursor::at(start),
            confirmed: false,
            standing: Standing::Awaited,
            is_full: false,
            window: Window::new(link.path.as_ref()),
            repairs: VecDeque::new(),
            reported: Vec::new(),

            wants_probe: false,
            must_probe: link.reliable,
            awaits_heartbeat: false,
            finishing: 0,
            alarm: Alarm::default(),
            waiting_since: None,
            answer: None,
            echo: None,
            first_missing_fragment: 0,
            acknacks: CountFilter::default(),
            nack_frags: CountFilter::default(),
            link,
        }
    }

    #[inline]
    pub fn wants(&self, change: &Change) -> bool {
        let is_meant = |to: &Addressee| {
            to.prefix == self.link.guid.prefix || self.process().is_some_and(|at| to.process == Some(at))
        };
        // OpenDDS drops a DATA without a payload unseen, and would wait for its number for ever.
        let is_unreadable = change.header.content == Content::Nothing
            && self.link.path.is_some_and(|path| path.dialect == Dialect::OpenDds);
        !(self.is_passed_over || is_unreadable)
            && change.addressee.as_deref().is_none_or(is_meant)
            && self
                .link
                .filter
                .as_ref()
                .is_none_or(|it| change.header.content != Content::Data || it.passes(&change.payload))
    }

    /// The address that the participants of a Cyclone process share.
    pub fn process(&self) -> Option<std::net::SocketAddr> {
        self.link.path.filter(|path| path.dialect.is_cyclone()).map(|path| path.address)
    }

    fn is_cyclone(&self) -> bool {
        self.link.path.is_some_and(|path| path.dialect.is_cyclone())
    }

    /// The oldest change that it can still get.
    pub fn first_available(&self, history: &History) -> i64 {
        // Cyclone applies a heartbeat or a GAP for one reader to all of its participant's, so none may deny a change
        // that another still needs.
        if self.is_cyclone() { history.first() } else { history.first().max(self.start) }
    }

    /// Whether something was sent that it has not acknowledged.
    pub fn owes_answer(&self) -> bool {
        !self.confirmed || self.cursor != Cursor::at(self.acknowledged + 1)
    }

    pub fn is_receiving(&self, sequence: i64) -> bool {
        self.standing == Standing::Awaited
            && self.acknowledged < sequence
            && (self.finishing == sequence || (self.cursor.sequence == sequence && self.cursor.fragment > 0))
    }

    pub fn advance_to(&mut self, acknowledged: i64) {
        if acknowledged > self.acknowledged {
            (self.waiting_since, self.standing) = (None, Standing::Awaited);
        }
        self.acknowledged = acknowledged;
        if self.cursor.sequence <= acknowledged {
            self.cursor = Cursor::at(acknowledged + 1);
        }
    }

    pub fn handle_acknack(&mut self, acknack: &AckNack, released: i64, now: Instant) {
        let missing = &acknack.missing;
        // It confirms nothing: a volatile Cyclone reader skips whatever the first heartbeat that it hears announces.
        if acknack.is_greeting() {
            (self.must_probe, self.window.retries) = (true, 0);
            return;
        }
        if self.acknacks.judge(acknack.count, now) == Freshness::Stale {
            return;
        }
        (self.confirmed, self.echo) = (true, acknack.echo);
        self.awaits_heartbeat = !acknack.is_final && missing.is_empty();
        // It goes back if the reader lost us and found us again.
        self.advance_to((missing.base - 1).min(released).max(self.start - 1));
        if self.answer_is_outdated() {
            return;
        }
        self.answer.get_or_insert(false);
        let sent = self.cursor.sequence;
        for sequence in missing.runs().flatten().take_while(|&sequence| sequence < sent) {
            self.request(sequence, 0..u32::MAX);
        }
    }

    pub fn handle_nack_frag(&mut self, nack: &NackFrag, now: Instant) {
        if !self.confirmed || self.answer_is_outdated() || self.nack_frags.judge(nack.count, now) == Freshness::Stale {
            return;
        }
        if self.answer != Some(true) && nack.missing.base != self.first_missing_fragment {
            (self.first_missing_fragment, self.waiting_since) = (nack.missing.base, None);
        }
        self.answer.get_or_insert(false);
        let sent = match self.cursor {
            Cursor { sequence, .. } if nack.sequence < sequence => i64::from(u32::MAX),
            Cursor { sequence, fragment } if nack.sequence == sequence => fragment.into(),
            _ => 0,
        };
        for run in nack.missing.runs().take_while(|run| run.start <= sent) {
            self.request(nack.sequence, (run.start - 1) as u32..(run.end - 1).min(sent) as u32);
        }
    }

    fn answer_is_outdated(&self) -> bool {
        self.echo.is_some_and(|echo| self.window.is_outdated(echo))
    }

    fn request(&mut self, sequence: i64, fragments: Range<u32>) {
        // Each report of losses replaces the last, since it names again whatever is still missing.
        if self.answer.replace(true) != Some(true) {
            self.repairs.clear();
        }
        let has_room = self.repairs.len() < REPAIRS_MAX;
        match self.repairs.back_mut() {
            Some(last) if last.sequence == sequence && last.fragments.end == fragments.start => {
                last.fragments.end = fragments.end
            }
            _ if has_room => self.repairs.push_back(Repair { sequence, fragments }),
            _ => {}
        }
    }

    /// Cyclone may ask for a change only once in 100 ms, and meanwhile leaves heartbeats unanswered. So soon after a
    /// loss, its silence means that a repair or the request for it was lost.
    pub fn guess_unreported_losses(&mut self, now: Instant) {
        if !(self.is_cyclone() && self.window.is_wary(now) && self.window.retries > 0) {
            return;
        }
        self.window.give_up_probe();
        let next = self.acknowledged + 1;
        if self.repairs.is_empty() {
            self.repairs.extend(self.reported.iter().filter(|repair| repair.sequence >= next).cloned());
        }
        if self.repairs.is_empty() {
            let unacknowledged = (next..self.cursor.sequence).take(NumberSet::SPAN as usize);
            self.repairs.extend(unacknowledged.map(|sequence| Repair { sequence, fragments: 0..u32::MAX }));
        }
    }

    /// Takes all that one datagram said as one answer.
    pub fn finish_answer(&mut self, now: Instant) {
        let echo = self.echo.take();
        let Some(loss) = self.answer.take() else { return };
        if loss && self.is_cyclone() {
            self.reported.clear();
            self.reported.extend(self.repairs.iter().cloned());
        }
        self.window.answered(now, echo, loss, !self.owes_answer());
        self.alarm = Alarm::default();
        if self.standing == Standing::Silent {
            (self.standing, self.waiting_since) = (Standing::Awaited, None);
        }
        // The oldest first, whichever submessage asked for it.
        self.repairs.make_contiguous().sort_unstable_by_key(|repair| (repair.sequence, repair.fragments.start));
    }
}
