//! The `[hla]` table.

use std::time::Duration;

use trunkline_hla::Settings;

use super::document::{Mistake, Table, Value};
use super::{Config, units};
use crate::ServerError;

pub(super) fn read(root: &mut Table<'_>, settings: &mut Settings) -> Result<(), Mistake> {
    root.section("hla", |table| {
        table.set("enabled", &mut settings.is_enabled, |value| value.flag())?;
        table.set("heartbeat_timeout", &mut settings.heartbeat_timeout, timeout)?;
        table.set("resume_timeout", &mut settings.resume_timeout, timeout)?;
        table.set("fom", &mut settings.fom_directories, |value| value.each(|item| item.path()))
    })
}

impl Config {
    pub(crate) fn check_hla(&self) -> Result<(), ServerError> {
        let open = |path: &std::path::PathBuf| {
            std::fs::read_dir(path).map(drop).map_err(|source| ServerError::FomDirectory { path: path.clone(), source })
        };
        self.hla.fom_directories.iter().try_for_each(open)
    }
}

fn timeout(value: Value<'_>) -> Result<Duration, Mistake> {
    value.quantity(units::parse_duration)
}
