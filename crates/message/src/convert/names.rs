//! Makes any key an XML name, reversibly, with the `_xHHHH_` escapes of SQL/XML and .NET.

const EMPTY: &str = "_x_";

/// XML 1.0, fifth edition, section 2.3, without the colon, which namespaces reserve.
fn allowed(character: char, first: bool) -> bool {
    matches!(character, 'A'..='Z' | '_' | 'a'..='z' | '\u{c0}'..='\u{d6}' | '\u{d8}'..='\u{f6}' | '\u{f8}'..='\u{2ff}'
        | '\u{370}'..='\u{37d}' | '\u{37f}'..='\u{1fff}' | '\u{200c}'..='\u{200d}' | '\u{2070}'..='\u{218f}'
        | '\u{2c00}'..='\u{2fef}' | '\u{3001}'..='\u{d7ff}' | '\u{f900}'..='\u{fdcf}' | '\u{fdf0}'..='\u{fffd}'
        | '\u{10000}'..='\u{effff}')
        || !first
            && matches!(character, '-' | '.' | '0'..='9' | '\u{b7}' | '\u{300}'..='\u{36f}' | '\u{203f}'..='\u{2040}')
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.char_indices().all(|(at, character)| allowed(character, at == 0))
}

/// The hexadecimal digits after a leading `_x`, if there are enough for an escape.
fn escape_digits(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("_x")?;
    let count = rest.bytes().take(6).take_while(u8::is_ascii_hexdigit).count();
    (count >= 4).then(|| &rest[..count])
}

pub(super) fn encode(key: &str) -> String {
    if key.is_empty() {
        return EMPTY.to_owned();
    }
    let mut name = String::new();
    for (at, character) in key.char_indices() {
        // Java's parser knows only the fourth edition's names, which are in the main letters and digits.
        let portable = character.is_ascii() || character.is_alphabetic() && character.len_utf16() == 1;
        let reserved = at == 0 && (key == EMPTY || key == "xmlns") || escape_digits(&key[at..]).is_some();
        if allowed(character, at == 0) && portable && !reserved {
            name.push(character);
        } else {
            name += &format!("_x{:04X}_", u32::from(character));
        }
    }
    name
}

pub(super) fn decode(name: &str) -> String {
    let escape = |text: &str| {
        let digits = escape_digits(text).filter(|digits| text[2 + digits.len()..].starts_with('_'))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, digits.len() + 3))
    };
    let (mut key, mut rest) = (String::new(), if name == EMPTY { "" } else { name });
    while let Some(first) = rest.chars().next() {
        let (character, length) = escape(rest).unwrap_or((first, first.len_utf8()));
        key.push(character);
        rest = &rest[length..];
    }
    key
}
