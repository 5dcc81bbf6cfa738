//! A publisher's side of presentation: numbers changes across its writers, and ends coherent sets (RTPS 2.5, 8.7.5-6).
//!
//! A marker is a change without content. Each writer sends one to end a set, and an idle writer of a group sends one
//! to say how far the group has come, so that a subscriber need not wait for it.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;
use trunkline_rtps::{ChangeHeader, Content, EntityId, InlineQos, SequenceNumber};

use crate::core::{Core, Group};
use crate::qos::AccessScope;
use crate::{Error, Result};

/// How long after a change the group's other writers say that they had none before it.
const PROGRESS_DELAY: Duration = Duration::from_millis(5);
/// A writer keeps at least so many markers, so that a later reader can complete the sets in its history.
const MARKERS_KEPT_MIN: usize = 256;

/// A publisher's count of changes.
#[derive(Default)]
pub struct Numbering {
    last: SequenceNumber,
    open_sets: u32,
    /// The number of the open set's first change.
    set_from: Option<SequenceNumber>,
    pub progress_at: Option<Instant>,
}

/// One writer's part in it.
#[derive(Default)]
pub struct Markers {
    /// The writer's own number for its first change in the open set.
    set_from: Option<SequenceNumber>,
    /// The last of the group's numbers that this writer has sent.
    told: SequenceNumber,
    kept: VecDeque<SequenceNumber>,
}

impl Group {
    fn spans_writers(&self) -> bool {
        self.qos.presentation.access_scope == AccessScope::Group
    }

    pub(super) fn number_change(
        &mut self,
        markers: &mut Markers,
        own: SequenceNumber,
        header: &mut ChangeHeader,
        now: Instant,
    ) {
        let (spans_writers, numbering) = (self.spans_writers(), &mut self.numbering);
        numbering.last.0 += 1;
        if numbering.open_sets > 0 {
            let inline = header.inline.get_or_insert_default();
            inline.coherent_set = Some(*markers.set_from.get_or_insert(own));
            inline.group_coherent_set =
                Some(*numbering.set_from.get_or_insert(numbering.last)).filter(|_| spans_writers);
        }
        if spans_writers {
            header.inline.get_or_insert_default().group_sequence = Some(numbering.last);
            markers.told = numbering.last;
            numbering.progress_at.get_or_insert(now + PROGRESS_DELAY);
        }
    }
}

impl Core {
    pub fn begin_coherent_set(&mut self, publisher: EntityId) -> Result<()> {
        let group = self.groups.get_mut(&publisher).filter(|group| group.qos.presentation.coherent_access);
        let cause = "a coherent set needs a publisher whose presentation has coherent_access";
        group.ok_or_else(|| Error::PreconditionNotMet(cause.into()))?.numbering.open_sets += 1;
        Ok(())
    }

    pub fn end_coherent_set(&mut self, publisher: EntityId) {
        let Some(group) = self.groups.get_mut(&publisher) else { return };
        group.numbering.open_sets -= 1;
        if group.numbering.open_sets == 0 {
            group.members.clone().into_iter().for_each(|id| self.end_set_of_writer(id));
            self.groups.entry(publisher).and_modify(|group| group.numbering.set_from = None);
        }
    }

    pub(super) fn end_set_of_writer(&mut self, id: EntityId) {
        let Some(writer) = self.writers.get_mut(&id) else { return };
        let Some(group) = self.groups.get(&writer.group) else { return };
        let own_set = writer.markers.set_from.take();
        if let Some(set) = group.numbering.set_from.filter(|_| group.spans_writers()) {
            let coherent_set = Some(own_set.unwrap_or_else(|| self.rtps.next_sequence(id)));
            self.send_marker(id, InlineQos { coherent_set, group_coherent_set: Some(set), ..InlineQos::default() });
        } else if own_set.is_some() {
            self.send_marker(id, InlineQos::default());
        }
    }

    /// Tells a new reader that nothing older is to come from this writer.
    pub(super) fn greet_group_reader(&mut self, id: EntityId) {
        let group = self.writers.get(&id).and_then(|writer| self.groups.get(&writer.group));
        if group.is_some_and(|group| group.spans_writers() && group.numbering.set_from.is_none()) {
            self.send_marker(id, InlineQos::default());
        }
    }

    pub(in crate::core) fn handle_group_timeout(&mut self, id: EntityId) {
        let Some(group) = self.groups.get_mut(&id) else { return };
        group.alarm = None;
        if group.numbering.progress_at.take().is_none() {
            return self.release_group(id);
        }
        if group.numbering.set_from.is_none() {
            let is_behind = |member: &EntityId| self.writers[member].markers.told < group.numbering.last;
            let behind: Vec<_> = group.members.iter().copied().filter(is_behind).collect();
            behind.into_iter().for_each(|member| self.send_marker(member, InlineQos::default()));
        }
    }

    fn send_marker(&mut self, id: EntityId, mut inline: InlineQos) {
        let Some(writer) = self.writers.get_mut(&id) else { return };
        if let Some(group) = self.groups.get(&writer.group).filter(|group| group.spans_writers()) {
            inline.group_sequence = Some(group.numbering.last);
            inline.writer_group = Some((FxBuildHasher.hash_one(&group.members) as u32).to_le_bytes());
            writer.markers.told = group.numbering.last;
        } else {
            // Zero is no change's number: it says that the set is over.
            inline.coherent_set = Some(SequenceNumber(0));
        }
        let (source_timestamp, inline) = (Some(self.inbox.now.wall), Some(Box::new(inline)));
        let header = ChangeHeader { content: Content::Nothing, source_timestamp, inline, ..ChangeHeader::default() };
        writer.markers.kept.push_back(self.rtps.write(io!(self), id, header, &mut Vec::new()));
        let excess = writer.markers.kept.len().saturating_sub(writer.history.kept_count.max(MARKERS_KEPT_MIN));
        writer.markers.kept.drain(..excess).for_each(|sequence| self.rtps.forget(id, sequence));
        self.flush(id);
    }
}
