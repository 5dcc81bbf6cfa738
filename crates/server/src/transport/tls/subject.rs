//! A certificate's subject as RFC 4514 writes it, such as `CN=app,O=Example`.

use x509_parser::objects::{oid_registry, oid2abbrev};
use x509_parser::parse_x509_certificate;
use x509_parser::x509::AttributeTypeAndValue;

pub(super) fn of(certificate: &[u8]) -> Option<String> {
    let (_, parsed) = parse_x509_certificate(certificate).ok()?;
    let parts = parsed.subject().iter_rdn().map(|part| part.iter().map(attribute).collect::<Vec<_>>().join("+"));
    let mut parts: Vec<_> = parts.collect();
    parts.reverse();
    Some(parts.join(",")).filter(|subject| !subject.is_empty())
}

fn attribute(attribute: &AttributeTypeAndValue<'_>) -> String {
    let kind = attribute.attr_type();
    let name = oid2abbrev(kind, oid_registry()).map_or_else(|_| kind.to_id_string(), str::to_owned);
    let hexadecimal = || attribute.as_slice().iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    format!("{name}={}", attribute.as_str().map_or_else(|_| format!("#{}", hexadecimal()), escape))
}

/// Without this, `CN=a,O=b` could be forged by a common name that holds a comma.
fn escape(value: &str) -> String {
    let escaped = value.char_indices().map(|(at, letter)| match letter {
        '"' | '+' | ',' | ';' | '<' | '>' | '\\' => format!("\\{letter}"),
        '#' | ' ' if at == 0 => format!("\\{letter}"),
        ' ' if at + 1 == value.len() => "\\ ".into(),
        _ if letter.is_ascii_control() => format!("\\{:02x}", letter as u8),
        _ => letter.into(),
    });
    escaped.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn separators_in_a_value_are_escaped() {
        assert_eq!(super::escape("#a,O=b+é\n "), r"\#a\,O=b\+é\0a\ ");
    }
}
