//! The sixteen kinds of proxy, and the names of the interfaces and operations that go with each.

use std::sync::LazyLock;

use trunkline_access::Right;

use crate::event::Form;

const QOS_ADMIN: &str = "IDL:omg.org/CosNotification/QoSAdmin:1.0";
const FILTER_ADMIN: &str = "IDL:omg.org/CosNotifyFilter/FilterAdmin:1.0";
const NOTIFY_PUBLISH: &str = "IDL:omg.org/CosNotifyComm/NotifyPublish:1.0";
const NOTIFY_SUBSCRIBE: &str = "IDL:omg.org/CosNotifyComm/NotifySubscribe:1.0";

/// Each list starts with the most derived interface.
pub(super) const FACTORY_IDS: &[&str] = &["IDL:omg.org/CosNotifyChannelAdmin/EventChannelFactory:1.0"];
pub(super) const CHANNEL_IDS: &[&str] = &[
    "IDL:omg.org/CosNotifyChannelAdmin/EventChannel:1.0",
    "IDL:omg.org/CosEventChannelAdmin/EventChannel:1.0",
    "IDL:omg.org/CosTypedEventChannelAdmin/TypedEventChannel:1.0",
    "IDL:omg.org/CosNotification/AdminPropertiesAdmin:1.0",
    QOS_ADMIN,
];
const CONSUMER_ADMIN_IDS: &[&str] = &[
    "IDL:omg.org/CosNotifyChannelAdmin/ConsumerAdmin:1.0",
    "IDL:omg.org/CosEventChannelAdmin/ConsumerAdmin:1.0",
    "IDL:omg.org/CosTypedEventChannelAdmin/TypedConsumerAdmin:1.0",
    QOS_ADMIN,
    FILTER_ADMIN,
    NOTIFY_SUBSCRIBE,
];
const SUPPLIER_ADMIN_IDS: &[&str] = &[
    "IDL:omg.org/CosNotifyChannelAdmin/SupplierAdmin:1.0",
    "IDL:omg.org/CosEventChannelAdmin/SupplierAdmin:1.0",
    "IDL:omg.org/CosTypedEventChannelAdmin/TypedSupplierAdmin:1.0",
    QOS_ADMIN,
    FILTER_ADMIN,
    NOTIFY_PUBLISH,
];

/// Whom an admin or a proxy serves. A consumer's proxy is a "proxy supplier" in the standard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Consumers = 0,
    Suppliers = 1,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Consumers, Self::Suppliers];

    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    pub fn client(self) -> &'static str {
        ["consumer", "supplier"][self as usize]
    }

    pub fn right(self) -> (Right, &'static str) {
        [(Right::Read, "read from"), (Right::Write, "write to")][self as usize]
    }

    pub fn admin_ids(self) -> &'static [&'static str] {
        [CONSUMER_ADMIN_IDS, SUPPLIER_ADMIN_IDS][self as usize]
    }

    /// By which this side says what event types it deals in, and the other side is told.
    pub fn change_operation(self) -> &'static str {
        ["subscription_change", "offer_change"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    pub side: Side,
    pub is_push: bool,
    pub form: Form,
    /// It is the Event Service's, and has none of the Notification Service's operations.
    pub is_plain: bool,
}

impl Shape {
    /// It is stored on disk.
    pub fn code(self) -> u8 {
        (if self.is_plain { 3 } else { self.form as u8 }) << 2 | u8::from(self.is_push) << 1 | self.side as u8
    }

    pub fn from_code(code: u8) -> Self {
        let form = Form::ALL.get(usize::from(code >> 2)).copied();
        let side = Side::BOTH[usize::from(code & 1)];
        Self { side, is_push: code & 2 != 0, form: form.unwrap_or(Form::Any), is_plain: form.is_none() }
    }

    /// Whether the channel calls the client for its events, rather than the reverse.
    pub fn is_active(self) -> bool {
        self.is_push == (self.side == Side::Consumers)
    }

    /// `ProxyType`.
    pub fn proxy_type(self) -> u32 {
        self.form as u32 * 2 + u32::from(!self.is_push)
    }

    pub fn style(self) -> &'static str {
        if self.is_push { "push" } else { "pull" }
    }

    pub fn connect_operation(self) -> String {
        let form = if self.is_plain { "" } else { ["any_", "structured_", "sequence_"][self.form as usize] };
        format!("connect_{form}{}_{}", self.style(), self.side.client())
    }

    /// The operation that disconnects a consumer or a supplier. The proxy plays the other part than its client.
    pub fn disconnect_operation(self, part: Side) -> String {
        let form = ["", "structured_", "sequence_"][self.form as usize];
        format!("disconnect_{form}{}_{}", self.style(), part.client())
    }

    pub fn ids(self) -> impl Iterator<Item = &'static str> {
        static ALL: LazyLock<Vec<Vec<String>>> =
            LazyLock::new(|| (0..16).map(|code| Shape::from_code(code).spell_ids()).collect());
        ALL[usize::from(self.code())].iter().map(String::as_str)
    }

    /// What it is as well, if it is typed.
    pub fn typed_ids(self) -> &'static [&'static str] {
        match (self.is_active(), self.is_push) {
            (true, _) => &[],
            (false, true) => &[
                "IDL:omg.org/CosTypedEventChannelAdmin/TypedProxyPushConsumer:1.0",
                "IDL:omg.org/CosTypedEventComm/TypedPushConsumer:1.0",
            ],
            (false, false) => &[
                "IDL:omg.org/CosTypedEventChannelAdmin/TypedProxyPullSupplier:1.0",
                "IDL:omg.org/CosTypedEventComm/TypedPullSupplier:1.0",
            ],
        }
    }

    fn spell_ids(self) -> Vec<String> {
        let id = |name: String| format!("IDL:omg.org/{name}:1.0");
        let (form, style) =
            (["", "Structured", "Sequence"][self.form as usize], ["Pull", "Push"][usize::from(self.is_push)]);
        let (part, changes) = [("Supplier", NOTIFY_SUBSCRIBE), ("Consumer", NOTIFY_PUBLISH)][self.side as usize];
        let mut ids = match self.is_plain {
            true => vec![id(format!("CosEventChannelAdmin/Proxy{style}{part}"))],
            false => vec![
                id(format!("CosNotifyChannelAdmin/{form}Proxy{style}{part}")),
                id(format!("CosNotifyChannelAdmin/Proxy{part}")),
                id(format!("CosNotifyComm/{form}{style}{part}")),
                QOS_ADMIN.into(),
                FILTER_ADMIN.into(),
                changes.into(),
            ],
        };
        ids.extend((self.form == Form::Any).then(|| id(format!("CosEventComm/{style}{part}"))));
        ids
    }
}
