//! How `trunkline drain` marks what it brings from another broker: in the broker path, which JMS clients leave empty.
//!
//! The path is the mark, followed for a durable subscription by its client id and name. On a `ConsumerInfo` it makes
//! that subscription without consuming from it. With an empty client id, the subscription is shared and has none.

use trunkline_message::FormatId;

use crate::BrokerId;

/// Ends in the version of this convention.
const MARK: &str = "trunkline-drain/1";

/// Says that a moved message only wraps another protocol's: its content is that one's stored form, so nothing is lost
/// to a conversion. It travels in the field `cluster`, which JMS clients leave empty too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StoredForm {
    pub format: FormatId,
    /// 0 for at once.
    pub deliver_at_ms: u64,
}

impl StoredForm {
    pub fn read(path: &Option<Vec<BrokerId>>) -> Option<Self> {
        let [mark, format, time] = path.as_deref()? else { return None };
        let form = Self { format: FormatId(format.value.parse().ok()?), deliver_at_ms: time.value.parse().ok()? };
        (&*mark.value == MARK).then_some(form)
    }

    pub fn path(self) -> Option<Vec<BrokerId>> {
        let parts = [MARK.to_owned(), self.format.0.to_string(), self.deliver_at_ms.to_string()];
        Some(parts.map(|part| BrokerId { value: part.into() }).into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MovedTo<'a> {
    Queue,
    Subscription { client_id: &'a str, name: &'a str },
}

impl<'a> MovedTo<'a> {
    #[inline]
    pub fn read(path: &'a Option<Vec<BrokerId>>) -> Option<Self> {
        match path.as_deref()? {
            [mark] if &*mark.value == MARK => Some(Self::Queue),
            [mark, client_id, name] if &*mark.value == MARK => {
                Some(Self::Subscription { client_id: &client_id.value, name: &name.value })
            }
            _ => None,
        }
    }

    pub fn path(self) -> Option<Vec<BrokerId>> {
        let parts = match self {
            Self::Queue => vec![MARK],
            Self::Subscription { client_id, name } => vec![MARK, client_id, name],
        };
        Some(parts.into_iter().map(|part| BrokerId { value: part.into() }).collect())
    }
}
