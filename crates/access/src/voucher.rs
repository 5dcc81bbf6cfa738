//! Who sent a message that takes effect later, as text that is stored with it.
//!
//! It is a JSON list: the kind of sender, the name, and the groups if the settings do not give them.

use trunkline_message::Address;

use crate::principal::Proof;
use crate::{Access, Principal, Right};

const LISTED: &str = "user";
const ANONYMOUS: &str = "anonymous";
/// Known by a token, or by a certificate that no user lists.
const OUTSIDER: &str = "outsider";

impl Principal {
    /// What [`Access::may_still_write`] takes. It holds no secret, and there is none if the broker has no users.
    pub fn voucher(&self) -> Option<String> {
        let (kind, groups) = match self.proof() {
            _ if self.is_unchecked() => return None,
            Proof::Anonymous => (ANONYMOUS, &[][..]),
            Proof::Password { .. } | Proof::Certificate(_) if self.is_listed() => (LISTED, &[][..]),
            Proof::Internal { groups, .. } if groups.is_empty() && self.is_listed() => (LISTED, &[][..]),
            _ => (OUTSIDER, self.groups()),
        };
        let words = [kind, self.name()].into_iter().chain(groups.iter().map(String::as_str));
        Some(words.collect::<serde_json::Value>().to_string())
    }
}

impl Access {
    /// Whether the settings in force let the sender of a voucher write to all of these. A new password, or the end of
    /// a token, takes no right away.
    pub fn may_still_write(&self, voucher: &str, members: &[Address]) -> bool {
        self.may_still(Right::Write, Some(voucher), members)
    }

    /// The same for any right. Whoever came while there were no users has no voucher, and counts as anonymous.
    pub fn may_still(&self, right: Right, voucher: Option<&str>, members: &[Address]) -> bool {
        let directory = self.directory();
        if directory.is_open {
            return true;
        }
        let words: Vec<String> =
            voucher.map_or_else(|| vec![ANONYMOUS.into(); 2], |text| serde_json::from_str(text).unwrap_or_default());
        let [kind, name, groups @ ..] = words.as_slice() else { return false };
        let named = |groups: &[String]| {
            Principal::new(directory.clone(), Proof::Anonymous, name.clone(), groups.to_vec(), None)
        };
        let sender = match kind.as_str() {
            LISTED => directory.user(name).map(|user| named(&user.groups)),
            ANONYMOUS => directory.principal(Proof::Anonymous, 0).ok(),
            _ => Some(named(groups)),
        };
        sender.is_some_and(|sender| members.iter().all(|member| sender.may(right, member)))
    }
}
