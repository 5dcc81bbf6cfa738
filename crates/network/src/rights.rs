//! What a link's user may do, as patterns. They become part of the link's terms, so paths go around what is forbidden.

use trunkline_access::{Principal, Right, Role};
use trunkline_message::{Address, AddressKind};

use crate::terms::lists;

/// A link hears of every subscription, so its user must be one who may. ActiveMQ asks for the same.
const ADVISORIES: &str = "ActiveMQ.Advisory.Consumer.>";

/// `None` allows everything.
pub(crate) type Allowed = Option<Vec<Address>>;

pub(crate) fn allows(allowed: &Allowed, address: &Address) -> bool {
    allowed.as_ref().is_none_or(|patterns| lists(patterns, address))
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Rights {
    pub read: Allowed,
    pub write: Allowed,
    /// Only an operator's link may say who sent a message. Another's messages get this name.
    pub signature: Option<String>,
}

impl Rights {
    pub fn of(principal: &Principal) -> Result<Self, String> {
        let is_operator = principal.role() == Role::Operator;
        if !is_operator && !principal.may(Right::Read, &Address::topic(ADVISORIES)) {
            let user = principal.name();
            return Err(format!("the user {user:?} may not link brokers, which needs read on topic://{ADVISORIES}"));
        }
        let signature = (!is_operator && !principal.is_unchecked()).then(|| principal.name().to_owned());
        Ok(Self { read: allowed(principal, Right::Read), write: allowed(principal, Right::Write), signature })
    }
}

fn allowed(principal: &Principal, right: Right) -> Allowed {
    let lasting = [AddressKind::Queue, AddressKind::Topic].into_iter();
    let lasting =
        lasting.flat_map(|kind| principal.patterns(right, kind).into_iter().map(move |it| Address::new(kind, it)));
    let temporary = [AddressKind::TempQueue, AddressKind::TempTopic].map(|kind| Address::new(kind, ">"));
    let patterns: Vec<_> = lasting.chain(temporary.into_iter().filter(|all| principal.may(right, all))).collect();
    let kinds = [AddressKind::Queue, AddressKind::Topic, AddressKind::TempQueue, AddressKind::TempTopic];
    let has_all = |kind| patterns.contains(&Address::new(kind, ">"));
    (!kinds.into_iter().all(has_all)).then_some(patterns)
}
