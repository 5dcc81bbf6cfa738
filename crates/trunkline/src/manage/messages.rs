//! Browsing messages, showing one, and why they are stuck.

use std::io::{self, IsTerminal};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::api::with_query;
use super::table::{self, Column, items, text};
use super::{Session, columns};
use crate::failure::Failure;
use crate::terminal::{self, escaped};

const PAGE_MAX: u64 = 1000;
/// How many messages a terminal gets unasked, and how much of each body a table has.
const SCREENFUL: u64 = 50;
const PREVIEW_BYTES: u64 = 80;
const WHOLE_BODY_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Browsing {
    /// Only those that this JMS selector matches
    #[arg(long, short)]
    selector: Option<String>,
    /// Stop after this many [default: 50 on a terminal, and otherwise all]
    #[arg(long, short = 'n', alias = "count", value_name = "COUNT")]
    limit: Option<u64>,
    /// Pass over this many first, whether or not they match
    #[arg(long, value_name = "COUNT")]
    offset: Option<u64>,
    /// How much of each body to show [default: 80, and in JSON all]
    #[arg(long, value_name = "BYTES")]
    body_bytes: Option<u64>,
}

impl Browsing {
    /// Prints page by page, so that a deep queue needs no memory.
    pub(super) fn run(self, session: &Session, path: &str, columns: &[Column]) -> Result<(), Failure> {
        let limit = self.limit.unwrap_or(if io::stdout().is_terminal() { SCREENFUL } else { u64::MAX });
        let body_bytes = self.body_bytes.unwrap_or(if session.json { WHOLE_BODY_BYTES } else { PREVIEW_BYTES });
        let (mut shown, mut cursor) = (0, None);
        while shown < limit && !terminal::is_closed() {
            let query = [
                ("selector", self.selector.clone()),
                ("offset", self.offset.filter(|_| cursor.is_none()).map(|offset| offset.to_string())),
                ("cursor", cursor.take()),
                ("limit", Some((limit - shown).min(PAGE_MAX).to_string())),
                ("body_bytes", Some(body_bytes.to_string())),
            ];
            let page = session.api.get(&with_query(path, &query))?;
            let messages = items(&page["items"]);
            if session.json {
                for (at, message) in (shown..).zip(messages) {
                    terminal::write(format!("{}\n{}", if at == 0 { "[" } else { "," }, terminal::json(message)))?;
                }
            } else if !messages.is_empty() {
                terminal::write(table::lines(columns, messages)[usize::from(shown > 0)..].concat())?;
            }
            shown += messages.len() as u64;
            cursor = page["next_cursor"].as_str().map(str::to_owned);
            if cursor.is_none() {
                break;
            }
        }
        if cursor.is_some() && self.limit.is_none() && shown == limit {
            terminal::note(format_args!("These are the first {shown}; --limit gives more."));
        }
        terminal::write(match (session.json, shown) {
            (true, 0) => "[]\n".to_owned(),
            (true, _) => "\n]\n".to_owned(),
            (false, 0) => table::lines(columns, &[]).concat(),
            (false, _) => String::new(),
        })
    }
}

pub(super) fn show(session: &Session, path: &str, only_body: bool) -> Result<(), Failure> {
    let message = session.api.get(&format!("{path}?body_bytes={WHOLE_BODY_BYTES}"))?;
    let body = &message["body"];
    let for_people = || {
        let shown = body["text"].as_str().or(body["base64"].as_str()).unwrap_or_default();
        shown.split_terminator('\n').map(|line| escaped(line) + "\n").collect::<String>()
    };
    if only_body && io::stdout().is_terminal() {
        return terminal::write(for_people());
    } else if only_body {
        let bytes = body["base64"].as_str().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        return terminal::write(bytes.unwrap_or_else(|| text(&body["text"]).into_bytes()));
    }
    session.print(&message, || {
        let row =
            |(name, typed): (&String, &Value)| json!({"name": name, "type": typed["type"], "value": typed["value"]});
        let properties: Vec<_> = message["properties"].as_object().into_iter().flatten().map(row).collect();
        let heading =
            if body["text"].is_null() && !body["base64"].is_null() { "\nBody, in base64:\n" } else { "\nBody:\n" };
        table::details(columns::MESSAGE, &message)
            + &table::section("Properties", columns::PROPERTIES, &properties)
            + heading
            + &for_people()
    })
}

pub(super) fn why(session: &Session, path: &str) -> Result<(), Failure> {
    let diagnosis = session.api.get(&format!("{path}/why"))?;
    session.print(&diagnosis, || {
        let finding = |it: &Value| {
            let connection = it["connection"].as_u64().map(|id| format!(", connection {id}")).unwrap_or_default();
            let count = terminal::counted(table::number(&it["messages"]), "message");
            format!("{} ({count}{connection})\n  {}\n", escaped(&text(&it["code"])), escaped(&text(&it["text"])))
        };
        match items(&diagnosis["findings"]) {
            [] => escaped(&text(&diagnosis["summary"])) + "\n",
            findings => findings.iter().map(finding).collect(),
        }
    })
}
