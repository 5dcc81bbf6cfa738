//! The names of addresses and queues: fully qualified names, wildcards, and the queues of JMS's subscriptions.

/// A name that may have the form `address::queue`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Qualified<'a> {
    pub address: &'a str,
    /// The same as the address, unless it is qualified.
    pub queue: &'a str,
    pub is_qualified: bool,
}

impl<'a> Qualified<'a> {
    pub fn new(name: &'a str) -> Self {
        let (address, queue) = name.split_once("::").unwrap_or((name, name));
        Self { address, queue, is_qualified: address.len() < name.len() }
    }
}

/// An address with Artemis's wildcards as one of Trunkline's patterns. Those have nothing for a `#` that is not last,
/// so such an address gives a wider pattern, and a regular expression for the names that are meant, each
/// with a dot before it.
pub fn pattern(address: &str) -> (String, Option<String>) {
    let segments: Vec<_> = address.split('.').collect();
    let Some(first) = segments.iter().position(|segment| *segment == "#") else { return (address.to_owned(), None) };
    let wide = [&segments[..first], &[">"]].concat().join(".");
    if segments[first..].iter().all(|segment| *segment == "#") {
        return (wide, None);
    }
    let mut expression = String::from("^");
    for segment in segments {
        match segment {
            "#" => expression.push_str(r"(\.[^.]*)*"),
            "*" => expression.push_str(r"\.[^.]*"),
            word => {
                expression.push_str(r"\.");
                for letter in word.chars() {
                    expression.extend(r"\^$|?*+()[]{}".contains(letter).then_some('\\').into_iter().chain([letter]));
                }
            }
        }
    }
    (wide, Some(expression + "$"))
}

const VOLATILE_PREFIX: &str = "nonDurable.";

/// What JMS clients make the name of a subscription's queue from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SubscriptionQueue {
    pub client_id: Option<String>,
    pub name: String,
    pub durable: bool,
}

impl SubscriptionQueue {
    /// `None` for a name that no JMS client would make.
    pub fn read(queue: &str, durable: bool) -> Option<Self> {
        let mut letters = if durable { queue } else { queue.strip_prefix(VOLATILE_PREFIX)? }.chars();
        let (mut client_id, mut name) = (None, String::new());
        while let Some(letter) = letters.next() {
            match letter {
                '\\' => name.push(letters.next().filter(|escaped| matches!(escaped, '\\' | '.'))?),
                '.' if client_id.is_none() => client_id = Some(std::mem::take(&mut name)),
                '.' => return None,
                letter => name.push(letter),
            }
        }
        Some(Self { client_id, name, durable })
    }

    pub fn spell(&self) -> String {
        let parts = self.client_id.iter().chain([&self.name]);
        let parts: Vec<_> = parts.map(|part| part.replace('\\', r"\\").replace('.', r"\.")).collect();
        format!("{}{}", if self.durable { "" } else { VOLATILE_PREFIX }, parts.join("."))
    }
}
