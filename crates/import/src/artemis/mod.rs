//! Artemis's `broker.xml`. Its settings are elements with text, and each gets its verdict as `activemq.xml`'s do.

mod acceptors;
mod addresses;
mod broker;
mod links;
mod loading;
mod notes;
mod patterns;
mod policies;
mod rights;
mod users;

use std::path::Path;

use self::addresses::Addresses;
pub(crate) use self::notes::NOTES;
use self::patterns::Syntax;
use crate::draft::Draft;
use crate::placeholders::Placeholders;
use crate::{Check, Import, ImportError, Variables, files, report, xml};

/// Whether a file that can be read at all is Artemis's.
pub(crate) fn is_broker_xml(file: &Path) -> bool {
    let document = files::read(file).ok().and_then(|text| xml::parse(file, &text).ok());
    document.is_some_and(|document| !document.items("configuration", "core").is_empty())
}

pub(crate) fn import(file: &Path, variables: &Variables, check: Check<'_>) -> Result<Import, ImportError> {
    let placeholders = Placeholders::new(file, variables);
    let (document, mut settings) = loading::read(file, &placeholders)?;
    let Some(&core) = document.items("configuration", "core").first() else {
        let is_classic = document.descendants().iter().any(|node| node.is("beans") || node.is("transportConnectors"));
        let hint = match is_classic {
            true => "this looks like ActiveMQ Classic's; use `trunkline import activemq`",
            false => "name Artemis's main configuration, usually etc/broker.xml",
        };
        return Err(ImportError(format!("{}: there is no <core> in it\nhint: {hint}", file.display())));
    };
    let mut draft = Draft::new(check, &placeholders);
    let syntax = Syntax::of(core.open())?;
    broker::translate(core, &mut draft)?;
    acceptors::translate(core, &mut draft)?;
    let addresses = Addresses::translate(&document, core, &mut draft);
    policies::translate(core, &syntax, &addresses, &mut draft);
    addresses.translate_diverts(core, &mut draft);
    let is_secured = users::translate(core, &mut draft)?;
    let linker = links::translate(core, &addresses, &mut draft);
    rights::translate(core, is_secured, linker, (&syntax, &addresses), &mut draft)?;

    report::list(core, "", &mut settings)?;
    let others = document.within("configuration").into_iter().filter(|node| !std::ptr::eq(*node, core));
    others.into_iter().try_for_each(|other| report::list(other, "configuration", &mut settings))?;
    crate::finish(file, draft, settings, "Artemis")
}
