//! Tells the selectors that ActiveMQ reads as Trunkline does. One that it cannot parse would end the whole link.

/// What may stand before an opening parenthesis, besides an operator.
const BEFORE_PARENTHESIS: [&str; 5] = ["AND", "OR", "NOT", "IN", "BETWEEN"];
/// ActiveMQ reads `NOT a = 1` as `(NOT a) = 1`.
const AFTER_NOT: [&str; 5] = ["(", "NULL", "LIKE", "IN", "BETWEEN"];

/// Errs towards no: without its selector a consumer merely draws more than it wants.
pub(super) fn is_portable(selector: &str) -> bool {
    // ActiveMQ converts a string only to compare it with a whole number.
    let (converts, selector) = match selector.strip_prefix("convert_string_expressions:") {
        Some(rest) => (true, rest),
        None => (false, selector),
    };
    let outside_quotes = selector.split('\'').step_by(2).collect::<Vec<_>>().join(" ' ").to_ascii_uppercase();
    let spaced = ["(", ")", ",", "=", "<", ">", "+", "-"]
        .iter()
        .fold(outside_quotes, |text, symbol| text.replace(symbol, &format!(" {symbol} ")));
    let words: Vec<_> = spaced.split_ascii_whitespace().collect();
    let is_name = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !word.starts_with(|it: char| it.is_ascii_digit())
    };
    let is_whole = |word: &str| word.len() < 10 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_known = |word: &str| match word {
        "XPATH" | "XQUERY" | "JMSXDELIVERYCOUNT" | "JMSREDELIVERED" => false,
        "+" | "-" | "TRUE" | "FALSE" => !converts,
        "(" | ")" | "," | "=" | "<" | ">" | "'" => true,
        _ => is_name(word) || is_whole(word) || !converts && word.split('.').all(is_whole),
    };
    let goes_together = |pair: &[&str]| match *pair {
        ["NOT", next] => AFTER_NOT.contains(&next),
        [name, "("] if is_name(name) => BEFORE_PARENTHESIS.contains(&name),
        _ => true,
    };
    words.iter().all(|word| is_known(word)) && words.windows(2).all(goes_together)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_jms_is_passed_on() {
        for plain in [
            "region = 'it''s $5.' AND (size>9 OR price <= 2.5)",
            "a NOT IN ('x', 'y') AND b IS NOT NULL AND NOT (c LIKE 'a%')",
            "convert_string_expressions:n > 5",
        ] {
            assert!(is_portable(plain), "{plain}");
        }
        for extended in [
            "body.order.sku = 'A'",
            "$body$sku = 'A'",
            "price > LATEST(symbol = 'MS', price)",
            "xquery 'a = 1'",
            "not a = 1",
            "größe = 1",
            "a = 1.1f",
            "convert_string_expressions:n > 10.5",
        ] {
            assert!(!is_portable(extended), "{extended}");
        }
    }
}
