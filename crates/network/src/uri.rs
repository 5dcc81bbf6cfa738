//! The pieces of ActiveMQ's composite URIs, such as `static:(tcp://a:1,failover:(tcp://b:1,tcp://c:1))?duplex=true`.

/// Separates `scheme:(a,b)?query` into its members and its query. `text` is what follows the colon.
pub(crate) fn composite(text: &str) -> Result<(Vec<&str>, &str), String> {
    let text = text.trim().trim_start_matches('/');
    let Some(inner) = text.strip_prefix('(') else {
        let (list, query) = text.rsplit_once('?').filter(|_| !text.ends_with(')')).unwrap_or((text, ""));
        return Ok((split(list)?.0, query));
    };
    match split(inner)? {
        (members, Some(rest)) if rest.trim().is_empty() => Ok((members, "")),
        (members, Some(rest)) => match rest.trim_start().strip_prefix('?') {
            Some(query) => Ok((members, query)),
            None => Err("text follows the closing parenthesis; begin the options with ?".into()),
        },
        (_, None) => Err("a parenthesis is not closed; write static:(tcp://host:61616)".into()),
    }
}

/// Splits at the commas outside parentheses, up to one that closes too many. Also gives what follows that.
fn split(text: &str) -> Result<(Vec<&str>, Option<&str>), String> {
    let (mut members, mut depth, mut start, mut end) = (Vec::new(), 0_usize, 0, None);
    for (at, letter) in text.char_indices() {
        match letter {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ')' => {
                end = Some(at);
                break;
            }
            ',' if depth == 0 => members.push(text[std::mem::replace(&mut start, at + 1)..at].trim()),
            _ => {}
        }
    }
    members.push(text[start..end.unwrap_or(text.len())].trim());
    members.retain(|member| !member.is_empty());
    if members.is_empty() {
        return Err("it names no broker; write static:(tcp://host:61616)".into());
    }
    Ok((members, end.map(|at| &text[at + 1..])))
}

/// Names and values, with `%` escapes decoded. An `&amp;` that was pasted from XML counts as `&`.
pub(crate) fn options(query: &str) -> Result<Vec<(String, String)>, String> {
    let query = query.replace("&amp;", "&");
    let option = |pair: &str| {
        // The text is not quoted: it may be the second half of a password.
        let (name, value) = pair.split_once('=').ok_or("an option has no value; write name=value, and & as %26")?;
        Ok((
            name.trim().to_owned(),
            percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy().into_owned(),
        ))
    };
    query.split('&').filter(|pair| !pair.trim().is_empty()).map(option).collect()
}

pub(crate) fn flag(name: &str, value: &str) -> Result<bool, String> {
    value.to_lowercase().parse().map_err(|_| format!("{name}={value} is not valid; write true or false"))
}

pub(crate) fn number(name: &str, value: &str, min: i64, max: i64) -> Result<i64, String> {
    let number = value.parse().ok().filter(|number| (min..=max).contains(number));
    number.ok_or_else(|| format!("{name}={value} is not valid; write a whole number from {min} to {max}"))
}
