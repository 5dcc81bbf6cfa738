//! Reassembles participants' announcements, which come before any link and are repeated under one number.

use std::collections::VecDeque;

use super::held::{Held, Holdings, sample_bytes};
use crate::limits::{PARTIAL_ANNOUNCEMENTS_MAX, PARTICIPANT_ANNOUNCEMENT_BYTES_MAX};
use crate::wire::Data;
use crate::{ChangeHeader, GuidPrefix};

#[derive(Default)]
pub(crate) struct PartialAnnouncements {
    partials: VecDeque<(GuidPrefix, Held)>,
    holdings: Holdings,
}

impl PartialAnnouncements {
    /// Returns the announcement once it is whole.
    pub fn add(&mut self, sender: GuidPrefix, data: &Data<'_>) -> Option<(ChangeHeader, Vec<u8>)> {
        if sample_bytes(data) > PARTICIPANT_ANNOUNCEMENT_BYTES_MAX {
            return None;
        }
        let known = self.partials.iter().position(|(prefix, held)| (*prefix, held.sequence) == (sender, data.sequence));
        let mut held = match known {
            Some(index) => self.partials.remove(index)?.1,
            None => self.holdings.admit(data, true)?,
        };
        held.absorb(data, &mut self.holdings);
        let whole = held.is_whole().then(|| (held.header.clone(), std::mem::take(&mut held.payload)));
        if whole.is_some() {
            self.holdings.release(held);
        } else {
            self.partials.push_back((sender, held));
            if self.partials.len() > PARTIAL_ANNOUNCEMENTS_MAX {
                self.holdings.release(self.partials.pop_front()?.1);
            }
        }
        whole
    }
}
