//! ActiveMQ's `transformation` header: maps and advisories as the Java library XStream spells them, in XML or, through
//! Jettison, in JSON. `docs/conversions.md` shows the shapes.

mod advisory;
mod map;
mod syntax;

use trunkline_message::{Notice, Properties};

pub(crate) use self::syntax::Syntax;

pub(crate) const HEADER: &str = "transformation";
pub(crate) const ERROR_HEADER: &str = "transformation-error";
pub(crate) const NO_OBJECTS: &str = "Java objects are never deserialised, so the body is unchanged";

/// The syntax that a transformation asks for. ActiveMQ ignores a name that it does not know.
pub(crate) fn syntax_of(name: &str) -> Option<Syntax> {
    match name.trim().to_ascii_lowercase().strip_prefix("jms-")? {
        "json" | "map-json" | "object-json" | "advisory-json" => Some(Syntax::Json),
        "xml" | "map-xml" | "object-xml" | "advisory-xml" | "byte" => Some(Syntax::Xml),
        _ => None,
    }
}

/// The syntax of the map that a SEND holds, or `None` if it asks for no change. The error is for [`ERROR_HEADER`].
pub(crate) fn check_sent(name: &str, body: &[u8]) -> Result<Option<Syntax>, String> {
    let Some(syntax) = syntax_of(name) else { return Ok(None) };
    match name.trim().to_ascii_lowercase().split('-').nth(1) {
        Some("byte") => Ok(None),
        Some("map") => read_map(syntax, body).map(|_| Some(syntax)),
        Some("object") => Err(NO_OBJECTS.to_owned()),
        _ => Err(format!("Unknown transformation: {name}")),
    }
}

pub(crate) fn read_map(syntax: Syntax, body: &[u8]) -> Result<Properties, String> {
    let text = str::from_utf8(body).map_err(|error| format!("the body is not UTF-8: {error}"))?;
    map::read(&syntax.read(text.trim_start_matches('\u{feff}'))?)
}

/// The body, and the name that says what it holds.
pub(crate) fn write_map(syntax: Syntax, map: &Properties) -> (String, String) {
    (syntax.write(&map::write(map)), format!("jms-map-{}", syntax.name()))
}

/// The body, and the name that says what it holds.
pub(crate) fn write_advisory(syntax: Syntax, notice: &Notice) -> (String, String) {
    (syntax.write(&advisory::write(notice)), format!("jms-advisory-{}", syntax.name()))
}
