//! After a checkpoint: deletes the rows with no live record, and thins those that are mostly dead.

use trunkline_store::{Index, LogError, Retained};

use crate::log::{Keeper, Shared};
use crate::session::{Session, Values};
use crate::statements;

impl Shared {
    /// It visits only rows near a record that has died since the last sweep, so a backlog that waits costs nothing.
    pub fn sweep(&self, keeper: &mut Keeper, retained: &Retained) -> Result<(), LogError> {
        let (replay_from, (swept_to, kept)) = (keeper.replay_from(), &keeper.swept);
        let mut died = kept.clone();
        died.insert_range(*swept_to..replay_from);
        died -= retained;
        let is_live = |index| index >= replay_from || retained.contains(index);
        while let Some(from) = died.min() {
            let (mut empty, mut reached) = (Vec::new(), Index::MAX);
            for row in self.ask(&mut keeper.session, statements::LIST_BATCHES, &[&(from as i64)])? {
                let (first, last) = (row.get::<_, i64>(0) as u64, row.get::<_, i64>(1) as u64);
                reached = last;
                if first >= replay_from {
                    break;
                }
                match (first..=last).filter(|index| is_live(*index)).count() as i32 {
                    0 => empty.push(last as i64),
                    live if live * 2 <= row.get::<_, i32>(2) => self.thin(&mut keeper.session, last, &is_live)?,
                    _ => {}
                }
            }
            if !empty.is_empty() {
                self.change(&mut keeper.session, statements::DELETE_BATCHES, &[&empty])?;
            }
            died.remove_range(..=reached.min(replay_from));
        }
        keeper.swept = (replay_from, retained.clone());
        self.forget_reads();
        Ok(())
    }

    fn thin(&self, session: &mut Session, last: Index, is_live: &dyn Fn(Index) -> bool) -> Result<(), LogError> {
        let batch = match self.fetch(session, last, 1) {
            // Whoever reads one of its records is told.
            Err(LogError::Damaged { .. }) => None,
            fetched => fetched?.pop(),
        };
        let Some(thinned) = batch.map(|batch| batch.thinned(is_live)) else { return Ok(()) };
        let values: Values<'_> = &[&(thinned.last as i64), &thinned.count(), &thinned.checksum(), &thinned.bytes];
        self.change(session, statements::THIN_BATCH, values)
    }
}
