//! Room that prepared XA branches have been promised. A commit can neither wait nor fail, so its prepare does, and
//! what it will add counts against the queue's limits from then on.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Depth, Locked};
use crate::TransactionId;

/// The branch that a change is tried out for.
#[derive(Clone)]
pub(crate) struct Trial {
    pub transaction: TransactionId,
    pub global_id: Arc<[u8]>,
}

#[derive(Default)]
pub(super) struct Reservations {
    by_branch: FxHashMap<TransactionId, (Arc<[u8]>, Depth)>,
    pub total: Depth,
}

impl Locked<'_> {
    pub fn reserve_room(&mut self, trial: &Trial, depth: Depth) {
        let reservations = &mut self.admission.get_or_insert_default().reservations;
        reservations.by_branch.insert(trial.transaction, (trial.global_id.clone(), depth));
        reservations.total = reservations.total.plus(depth);
    }

    pub fn release_room(&mut self, transaction: TransactionId) {
        if let Some(reservations) = self.admission.as_mut().map(|admission| &mut admission.reservations)
            && let Some((_, depth)) = reservations.by_branch.remove(&transaction)
        {
            reservations.total = reservations.total.minus(depth);
        }
    }

    /// Whether another branch of the same transaction has been let in. To wait for that one would be to wait for ever.
    pub fn has_admitted_sibling(&self, trial: &Trial) -> bool {
        let mut reserved = self.admission.iter().flat_map(|admission| admission.reservations.by_branch.values());
        reserved.any(|(global_id, _)| *global_id == trial.global_id)
    }
}
