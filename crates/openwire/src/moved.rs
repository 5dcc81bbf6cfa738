//! How `trunkline drain` marks what it brings from another broker: in the broker path, which JMS clients leave empty.
//!
//! The path is the mark, followed for a durable subscription by its client id and name. On a `ConsumerInfo` it makes
//! that subscription without consuming from it.

use crate::BrokerId;

/// Ends in the version of this convention.
const MARK: &str = "trunkline-drain/1";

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
