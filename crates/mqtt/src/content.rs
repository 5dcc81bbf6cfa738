//! A message of any format on its way to a subscriber.

use trunkline_message::{DecodeError, FormatId, Message};

use crate::render::{is_internal, render};
use crate::{Properties, PropertyId, PropertyList, Publish, QoS, Version};

/// What every subscriber is shown of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Content<'a> {
    /// As published.
    pub qos: QoS,
    /// As published.
    pub retain: bool,
    pub properties: Properties<'a>,
    pub payload: &'a [u8],
}

/// What differs from one subscriber to the next.
#[derive(Debug, Clone, Copy, Default)]
pub struct Delivery<'a> {
    pub duplicate: bool,
    pub qos: QoS,
    pub retain: bool,
    /// Empty if `alias` is one that the subscriber knows.
    pub topic: &'a str,
    pub id: u16,
    pub alias: Option<u16>,
    pub subscription_ids: &'a [u32],
    pub time_to_live_ms: Option<u64>,
}

impl<'a> Content<'a> {
    /// Borrows an MQTT message's own bytes. Any other is converted, once for all its subscribers.
    #[inline]
    pub fn of(message: &'a Message) -> Result<Self, DecodeError> {
        let is_unchanged = message.format() == FormatId::MQTT
            && message
                .amendments()
                .is_none_or(|amendments| amendments.properties.iter().all(|(name, _)| is_internal(name)));
        Self::read(if is_unchanged {
            message.bytes()
        } else {
            message.converted(FormatId::MQTT, || render(message))?
        })
    }

    /// Writes a PUBLISH, unless it would be larger than `packet_bytes_max`. Returns whether it did.
    #[inline]
    pub fn write(&self, delivery: &Delivery<'_>, version: Version, packet_bytes_max: usize, out: &mut Vec<u8>) -> bool {
        let Delivery { duplicate, qos, retain, topic, id, alias, subscription_ids, time_to_live_ms } = *delivery;
        let mut publish =
            Publish { duplicate, qos, retain, topic, id, properties: self.properties, payload: self.payload };
        let mut list = PropertyList::default();
        if version == Version::V5 && (alias.is_some() || time_to_live_ms.is_some() || !subscription_ids.is_empty()) {
            list.append(self.properties);
            if let Some(time_to_live_ms) = time_to_live_ms {
                list.number(PropertyId::MessageExpiry, time_to_live_ms.div_ceil(1000).try_into().unwrap_or(u32::MAX));
            }
            if let Some(alias) = alias {
                list.number(PropertyId::TopicAlias, alias.into());
            }
            for id in subscription_ids {
                list.number(PropertyId::SubscriptionId, *id);
            }
            publish.properties = list.view();
        }
        let fits = publish.size_bytes(version) <= packet_bytes_max;
        if fits {
            publish.encode(version, out);
        }
        fits
    }
}
