//! Turns ActiveMQ's `activemq.xml` and Artemis's `broker.xml` into Trunkline's TOML, with a verdict on every setting.
//! Internal to Trunkline: no API stability is promised. `docs/migration.md` is the reference.
//!
//! The XML becomes a tree in which Spring's ways of writing a bean all look alike. Each translator judges the parts
//! that it knows, and the report then lists the whole tree, so what none of them knew is still named.

mod artemis;
mod authentication;
mod authorization;
mod bridges;
mod broker;
mod connectors;
mod destinations;
mod draft;
mod files;
mod jaas;
mod networks;
mod node;
mod placeholders;
mod plugins;
mod policies;
mod report;
mod spring;
mod stores;
mod tls;
mod xml;

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use self::draft::Draft;
pub use self::files::is_xml;
pub use self::report::{Setting, Status};
use self::spring::Beans;

/// Says why Trunkline would refuse some TOML. The server's loader stays the only judge of what is valid.
pub type Check<'a> = &'a dyn Fn(&str) -> Result<(), String>;

/// What placeholders are filled from, besides the files that the XML names.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    /// As Java's `-D`.
    pub defined: Vec<(String, String)>,
    pub environment: HashMap<String, String>,
}

impl Variables {
    pub fn with_environment(defined: Vec<(String, String)>) -> Self {
        let pairs =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self { defined, environment: pairs.collect() }
    }
}

#[derive(Debug)]
pub struct Import {
    /// TOML that has passed the check.
    pub config: String,
    pub settings: Vec<Setting>,
}

/// A cause with its place, and perhaps a hint on a further line.
#[derive(Debug)]
pub struct ImportError(String);

impl fmt::Display for ImportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ImportError {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Product {
    ActiveMq,
    Artemis,
}

impl Product {
    /// Whose configuration an XML file is.
    pub fn of(file: &Path) -> Self {
        if artemis::is_broker_xml(file) { Self::Artemis } else { Self::ActiveMq }
    }
}

pub fn import(product: Product, file: &Path, variables: &Variables, check: Check<'_>) -> Result<Import, ImportError> {
    if product == Product::Artemis {
        return artemis::import(file, variables, check);
    }
    let beans = Beans::read(file, variables)?;
    let Some(broker) = beans.brokers.first() else {
        let imports = beans.settings.iter().map(|setting| format!("\n  {}: {}", setting.path, setting.note));
        let hint = match file.is_file().then(|| Product::of(file)) {
            Some(Product::Artemis) => "this is Artemis's; use `trunkline import artemis`",
            _ => "name the file that ActiveMQ starts from, usually conf/activemq.xml",
        };
        return Err(ImportError(format!(
            "{}: there is no <broker> in it{}\nhint: {hint}",
            file.display(),
            imports.collect::<String>()
        )));
    };
    let mut draft = Draft::new(check, &beans.placeholders);
    broker::translate(broker, &mut draft)?;
    connectors::translate(broker, beans.console_port, &mut draft)?;
    tls::translate(broker, &mut draft)?;
    stores::translate(broker, &mut draft);
    destinations::translate(broker, &mut draft);
    networks::translate(broker, &mut draft)?;
    bridges::translate(broker, &mut draft)?;
    policies::translate(broker, &mut draft);
    broker::translate_overrides(broker, &mut draft);
    plugins::translate(broker, &mut draft)?;

    let mut settings = beans.settings.clone();
    report::list(broker, "", &mut settings)?;
    beans.brokers.iter().skip(1).for_each(|other| report::list_other_broker(other, &mut settings));
    finish(file, draft, settings, "ActiveMQ")
}

fn finish(file: &Path, mut draft: Draft<'_>, mut settings: Vec<Setting>, product: &str) -> Result<Import, ImportError> {
    settings.append(&mut draft.remarks);
    let config = draft.to_toml(product);
    (draft.check)(&config)
        .map_err(|cause| ImportError(format!("{}: its settings do not fit together: {cause}", file.display())))?;
    Ok(Import { config, settings })
}
