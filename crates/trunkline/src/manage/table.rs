//! The API's answers as text for people. Every cell is escaped.

use std::time::{Duration, SystemTime};

use console::{Alignment, measure_text_width, pad_str};
use serde_json::Value;

use crate::terminal::{escaped, size};

/// One long name does not push every other row's columns aside.
const PADDED_WIDTH_MAX: usize = 72;

/// A heading, and what stands under it.
pub type Column = (&'static str, Cell);

/// Fields are named by their paths, such as `connection/address`.
#[derive(Clone, Copy)]
pub enum Cell {
    Text(&'static str),
    Number(&'static str),
    Size(&'static str),
    Time(&'static str),
    /// The names of those fields that are true.
    Flags(&'static [&'static str]),
    Made(fn(&Value) -> String),
}

/// Text without its quotes, and nothing for null.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// In UTC. A sender may claim any time, and the calendar ends with the year 9999.
pub fn time(time_ms: u64) -> String {
    const LAST_MS: u64 = 253_402_300_799_000;
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(time_ms.min(LAST_MS))).to_string()
}

impl Cell {
    fn of(self, row: &Value) -> String {
        let field = |path: &str| path.split('/').fold(row, |value, name| &value[name]);
        escaped(&match self {
            Self::Text(path) | Self::Number(path) => text(field(path)),
            Self::Size(path) => field(path).as_u64().map(size).unwrap_or_default(),
            Self::Time(path) => field(path).as_u64().map(time).unwrap_or_default(),
            Self::Flags(names) => {
                let set = names.iter().filter(|name| row[**name] == true).map(|name| name.replace('_', "-"));
                set.collect::<Vec<_>>().join(",")
            }
            Self::Made(make) => make(row),
        })
    }
}

/// The heading, and then a line for each row.
pub fn lines(columns: &[Column], rows: &[Value]) -> Vec<String> {
    let cell = |row, (_, cell): &Column| Some(cell.of(row)).filter(|text| !text.is_empty()).unwrap_or("-".into());
    let mut cells = vec![columns.iter().map(|(heading, _)| heading.to_uppercase()).collect::<Vec<_>>()];
    cells.extend(rows.iter().map(|row| columns.iter().map(|column| cell(row, column)).collect()));
    let width = |at: usize| cells.iter().map(|row| measure_text_width(&row[at])).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns.len()).map(|at| width(at).min(PADDED_WIDTH_MAX)).collect();
    let line = |row: &Vec<String>| {
        let padded = row.iter().zip(&widths).zip(columns).map(|((text, width), (_, cell))| {
            let side = if matches!(cell, Cell::Number(_) | Cell::Size(_)) { Alignment::Right } else { Alignment::Left };
            pad_str(text, *width, side, None)
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    cells.iter().map(line).collect()
}

/// A table under what came before it, unless it would be empty.
pub fn section(title: &str, columns: &[Column], rows: &[Value]) -> String {
    if rows.is_empty() { String::new() } else { format!("\n{title}:\n{}", lines(columns, rows).concat()) }
}

/// One thing, with a line for each field that it has.
pub fn details(fields: &[Column], thing: &Value) -> String {
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let present = fields.iter().map(|(name, cell)| (name, cell.of(thing))).filter(|(_, text)| !text.is_empty());
    present.map(|(name, text)| format!("{name:width$}  {text}\n")).collect()
}
