//! A certificate's subject, in a form that compares equal however Java, OpenSSL or a person spaced it.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subject(String);

impl Subject {
    /// Reads RFC 4514's form, and Java's, which has spaces after commas and quotes instead of escapes.
    pub fn parse(text: &str) -> Result<Self, String> {
        let malformed = || format!("{text:?} is not a certificate's subject; write it as CN=app,O=Example");
        let (mut normal, mut rest) = (String::new(), text.trim_start());
        loop {
            let (kind, tail) = rest.split_once('=').ok_or_else(malformed)?;
            let kind = kind.trim().to_ascii_uppercase();
            if kind.is_empty() || !kind.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '.') {
                return Err(malformed());
            }
            normal += match kind.trim_start_matches("OID.") {
                "E" | "EMAIL" | "1.2.840.113549.1.9.1" => "EMAILADDRESS",
                "S" => "ST",
                "2.5.4.5" => "SERIALNUMBER",
                "0.9.2342.19200300.100.1.1" => "UID",
                kind => kind,
            };
            normal.push('=');
            match read_value(tail.trim_start(), &mut normal).ok_or_else(malformed)? {
                "" => return Ok(Self(normal)),
                tail => {
                    normal += &tail[..1];
                    rest = &tail[1..];
                }
            }
        }
    }
}

/// Appends one value with its separators escaped. Returns what follows it, from its separator on.
fn read_value<'a>(text: &'a str, normal: &mut String) -> Option<&'a str> {
    let (mut letters, mut is_quoted, mut kept_bytes) = (text.char_indices(), false, normal.len());
    let mut rest = "";
    while let Some((at, letter)) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            ',' | '+' if !is_quoted => {
                rest = &text[at..];
                break;
            }
            ' ' if !is_quoted => {
                normal.push(' ');
                continue;
            }
            '\\' => normal.extend(['\\', letters.next()?.1]),
            ',' | '+' | ';' | '<' | '>' => normal.extend(['\\', letter]),
            _ => normal.push(letter),
        }
        kept_bytes = normal.len();
    }
    normal.truncate(kept_bytes);
    (!is_quoted).then_some(rest)
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Subject;

    #[test]
    fn spellings_of_one_subject_agree_and_others_differ() {
        let subject = Subject::parse(r"CN=app one,O=Example\, Inc.");
        assert_eq!(Subject::parse(r#" cn = app one , O="Example, Inc." "#), subject);
        assert_eq!(Subject::parse(&subject.clone().unwrap().to_string()), subject);
        assert_ne!(Subject::parse(r"CN=app one\,O=Example\, Inc."), subject);
        assert_ne!(Subject::parse(r"CN=app\ "), Subject::parse("CN=app"));
        assert!(["", "app", "CN=a,", "CN=\"a", "/CN=a.*/"].iter().all(|text| Subject::parse(text).is_err()));
    }
}
