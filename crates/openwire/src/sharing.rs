//! How a consumer asks Trunkline for a shared subscription, which OpenWire has no field for: by a mark in its broker
//! path, which JMS clients leave empty.

use crate::BrokerId;

/// Ends in the version of this convention.
const MARK: &str = "trunkline-shared/1";
const DURABLE: &str = "durable";
const GLOBAL: &str = "global";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sharing {
    pub is_durable: bool,
    /// Whether its name belongs to no client id.
    pub is_global: bool,
}

impl Sharing {
    /// The client id by which a request removes a global subscription.
    pub const NO_CLIENT_ID: &str = "";

    pub fn read(path: &Option<Vec<BrokerId>>) -> Option<Self> {
        let (mark, flags) = path.as_deref()?.split_first()?;
        let has = |flag: &str| flags.iter().any(|part| &*part.value == flag);
        (&*mark.value == MARK).then(|| Self { is_durable: has(DURABLE), is_global: has(GLOBAL) })
    }

    pub fn path(self) -> Option<Vec<BrokerId>> {
        let parts = [Some(MARK), self.is_durable.then_some(DURABLE), self.is_global.then_some(GLOBAL)];
        Some(parts.into_iter().flatten().map(|part| BrokerId { value: part.into() }).collect())
    }
}
