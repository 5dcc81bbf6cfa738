//! How a listener treats its clients' ids and silences, as the options of an ActiveMQ connector set it.

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Habits {
    /// Whether a connection replaces the one that holds its client id. Unless this is set, only MQTT's does.
    pub steals_links: Option<bool>,
    /// The silence that OpenWire offers to bear, where 0 is any. The client's offer counts if it is lower.
    pub max_inactivity_ms: Option<u32>,
    /// A silent OpenWire client is kept, whatever has been agreed.
    pub ignores_inactivity: bool,
    /// For a STOMP client that names no heart-beat: how often it must send, and how often it is sent to.
    pub default_heart_beat_ms: (u32, u32),
    /// How many of its periods a STOMP client may be silent for, where that is more than the usual.
    pub heart_beat_grace: f32,
    /// For an MQTT client that asks for no keep-alive.
    pub default_keep_alive_s: u16,
    /// The silence after which an AMQP client is dropped, where 0 is never.
    pub idle_time_out_ms: Option<u32>,
}
