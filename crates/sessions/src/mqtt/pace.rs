//! An inbox whose subscriptions are all at QoS 0 needs no window, and streams.

use trunkline_broker::{Client, ConsumerId};
use trunkline_mqtt::QoS;

/// Credit beyond the window while streaming: more than a publisher's socket read brings, so that its batches go
/// straight through. The core bounds the bytes.
const STREAM_CREDIT: u32 = 32_768;

#[derive(Default)]
pub(super) enum Pace {
    #[default]
    Unsubscribed,
    Streaming,
    /// `debt` is the stream's credit that was in use when it ended.
    Windowed {
        inbox: ConsumerId,
        debt: u32,
    },
}

impl Pace {
    /// The inbox is about to get a subscription at `qos`.
    pub fn follow(&mut self, inbox: ConsumerId, qos: QoS, client: &mut Client) {
        *self = match (&*self, qos) {
            (Self::Windowed { .. }, _) | (Self::Streaming, QoS::AtMostOnce) => return,
            (Self::Unsubscribed, QoS::AtMostOnce) => {
                client.grant(inbox, STREAM_CREDIT);
                Self::Streaming
            }
            (Self::Unsubscribed, _) => Self::Windowed { inbox, debt: 0 },
            (Self::Streaming, _) => {
                let unused = client.revoke(inbox);
                client.grant(inbox, unused.saturating_sub(STREAM_CREDIT));
                Self::Windowed { inbox, debt: STREAM_CREDIT.saturating_sub(unused) }
            }
        };
        client.set_settles_on_send(inbox, matches!(self, Self::Streaming));
    }

    /// How much of the credit of `count` finished deliveries goes back to their consumer.
    pub fn repay(&mut self, consumer: ConsumerId, count: u32) -> u32 {
        match self {
            Self::Windowed { inbox, debt } if *inbox == consumer => {
                let paid = count.min(*debt);
                *debt -= paid;
                count - paid
            }
            _ => count,
        }
    }
}
