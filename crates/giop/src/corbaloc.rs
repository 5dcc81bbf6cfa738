//! `corbaloc` URLs (7.6.10.1).

use crate::{Address, PORT, Version};

/// Reads what follows `corbaloc:`.
pub(crate) fn parse(text: &str) -> Option<Vec<Address>> {
    let (addresses, key) = text.split_once('/').unwrap_or((text, ""));
    let key = unescape(key)?;
    addresses.split(',').map(|text| address(text, &key)).collect()
}

fn address(text: &str, key: &[u8]) -> Option<Address> {
    let (_, text) = text.split_once(':').filter(|(protocol, _)| matches!(*protocol, "" | "iiop"))?;
    let (version, text) = text.split_once('@').unwrap_or(("1.0", text));
    let version = Version::up_to(version.strip_prefix("1.")?.parse().ok()?);
    let (host, port) = match text.strip_prefix('[') {
        Some(text) => text.split_once(']')?,
        None => text.split_at(text.find(':').unwrap_or(text.len())),
    };
    let port = if port.is_empty() { PORT } else { port.strip_prefix(':')?.parse().ok()? };
    (!host.is_empty()).then(|| Address {
        version,
        host: host.into(),
        port,
        tls_port: None,
        key: key.into(),
        chars: None,
        takes_password: false,
    })
}

pub(crate) fn hex_byte(digits: &[u8]) -> Option<u8> {
    let [high, low] = digits else { return None };
    Some((char::from(*high).to_digit(16)? << 4 | char::from(*low).to_digit(16)?) as u8)
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.as_bytes().split(|byte| *byte == b'%');
    let mut bytes = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(hex_byte(digits)?);
        bytes.extend(rest);
    }
    Some(bytes)
}

/// A key or a name, as a URL has it.
pub fn escape(bytes: &[u8]) -> String {
    let escape = |byte: &u8| match byte.is_ascii_alphanumeric() || b";/:?@&=+$,-_.!~*'()".contains(byte) {
        true => char::from(*byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    bytes.iter().map(escape).collect()
}
