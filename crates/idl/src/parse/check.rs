//! What can only be checked once every type is defined.

use trunkline_types::Kind;

use super::Parser;
use crate::error::Result;
use crate::graph::{self, Reach};

impl Parser<'_> {
    pub(super) fn check_sizes_are_finite(&self) -> Result<()> {
        let set = &self.declared.set;
        let Some(id) = graph::in_cycles(set, Reach::Always).into_iter().min() else { return Ok(()) };
        let name = &set.get(id).name;
        let cause = format!("`{name}` contains itself; use a sequence, `@optional` or `@external` on the way");
        Err(self.error(self.defined_at[&id], cause))
    }

    pub(super) fn warn_of_unusable_types(&mut self) {
        let set = &self.declared.set;
        let undefined = set.iter().filter(|(_, definition)| definition.kind == Kind::Forward).map(|(id, _)| id);
        let causes = graph::users_of(set, undefined);
        for id in &self.declared.own {
            if let Some(cause) = causes.get(id) {
                let (name, cause) = (&set.get(*id).name, &set.get(*cause).name);
                let warning = format!("`{name}` cannot be sent: it holds `{cause}`, which is undefined or no DDS type");
                self.sources.warn(self.defined_at[id], warning);
            }
        }
    }
}
