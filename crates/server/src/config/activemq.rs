//! ActiveMQ's `activemq.xml` or Artemis's `broker.xml` in place of the TOML file.

use std::path::Path;

use trunkline_import::{Import, Product, Status, Variables};

use super::document::Document;
use super::{Config, ConfigError};

impl Config {
    /// Translates another broker's XML into TOML that is known to load. `defined` is as Java's `-D`.
    pub fn import(product: Product, path: &Path, defined: Vec<(String, String)>) -> Result<Import, ConfigError> {
        let check = |toml: &str| Document::of_text(path, toml).check(Self::from_table);
        trunkline_import::import(product, path, &Variables::with_environment(defined), &check)
            .map_err(|error| ConfigError::new(error.to_string()))
    }

    pub(super) fn read_xml(path: &Path) -> Result<Self, ConfigError> {
        let Import { config, mut settings } = Self::import(Product::of(path), path, Vec::new())?;
        settings.retain(|setting| setting.status != Status::Honoured);
        Ok(Self { departures: settings, ..Document::of_text(path, &config).interpret(Self::from_table)? })
    }

    /// A line for each setting of an XML file that is not honoured.
    pub(crate) fn departures(&self) -> impl Iterator<Item = String> {
        self.departures.iter().map(|setting| format!("{} is {}: {}", setting.path, setting.status, setting.note))
    }
}
