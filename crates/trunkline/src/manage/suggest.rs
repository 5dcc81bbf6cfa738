//! What to try when something is not found.

use percent_encoding::percent_decode_str;

use super::api::Api;
use super::table::text;

const NAMES_MAX: usize = 3;
const SIMILARITY_MIN: f64 = 0.8;

/// A hint in the terms of the command line, for a path that the API has not found.
pub fn for_missing(api: &Api, path: &str) -> Option<String> {
    let mut parts = path.split('?').next()?.split('/').skip(1);
    let (collection, name) = (parts.next()?, percent_decode_str(parts.next()?).decode_utf8_lossy());
    let command = match collection {
        "subscriptions" if path.contains("/messages/") => return None,
        "cluster" => return None,
        "transactions" => "xa",
        other => other.trim_end_matches('s'),
    };
    if !matches!(command, "queue" | "topic") {
        return Some(format!("`trunkline {command} ls` lists them"));
    }
    let found = api.list(&format!("/{collection}"), &[], None).ok()?;
    let names: Vec<_> = found.iter().map(|item| text(&item["name"])).collect();
    // Then it is a message that is missing.
    (!names.iter().any(|known| *known == name)).then(|| among(&name, names, command))
}

/// Names the likeliest meanings of `written`.
pub fn among(written: &str, names: Vec<String>, command: &str) -> String {
    let written = written.to_lowercase();
    let similarity = |name: &str| {
        let name = name.to_lowercase();
        strsim::jaro_winkler(&written, &name).max(if name.contains(&written) { SIMILARITY_MIN } else { 0.0 })
    };
    let mut near: Vec<_> = names.into_iter().map(|name| (similarity(&name), name)).collect();
    near.retain(|(similarity, _)| *similarity >= SIMILARITY_MIN);
    near.sort_by(|left, right| right.0.total_cmp(&left.0));
    let near: Vec<_> = near.into_iter().take(NAMES_MAX).map(|(_, name)| format!("`{name}`")).collect();
    let guess = if near.is_empty() { String::new() } else { format!("did you mean {}? ", near.join(" or ")) };
    format!("{guess}`trunkline {command} ls` lists them")
}
