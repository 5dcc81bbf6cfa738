//! A topic and a service can have the same name. This picks the calls out of what is sent to it.

use std::sync::Arc;

use trunkline_broker::Inspector;
use trunkline_dds::{Entity, Participant, Role};
use trunkline_message::{Address, Message};

use super::calls::Call;
use super::names::{reply_topic, ros_name};
use crate::limits::BATCH_MAX;
use crate::link::Link;
use crate::turn::Turn;

pub(crate) struct Door {
    link: Arc<Link>,
    service: Arc<str>,
    reply_topic: String,
}

impl Door {
    /// `None` unless the link is one of `ros.*`.
    pub fn of(link: &Arc<Link>, address: &Address) -> Option<Arc<Self>> {
        let service = ros_name(address).filter(|_| link.route.is_on_demand)?;
        Some(Arc::new(Self { link: link.clone(), reply_topic: reply_topic(&service), service: service.into() }))
    }

    pub fn has_server(&self) -> bool {
        has_writer(self.link.participant(), &self.reply_topic)
    }

    /// With a reply-to, a name that ROS does not have yet is taken for a service that is still to come.
    pub fn is_call(&self, message: &Message, has_subscribers: bool) -> bool {
        match (message.headers().is_ok_and(|headers| headers.reply_to.is_some()), has_subscribers) {
            (false, true) => false,
            (true, false) => self.has_server() || !has_writer(self.link.participant(), &self.link.topic),
            _ => self.has_server(),
        }
    }

    /// Lets calls past the topic's inspector. What is wrong with one is told in its reply.
    pub fn around(self: &Arc<Self>, inspector: Inspector, has_subscribers: bool) -> Inspector {
        // The broker keeps an inspector, which must not keep the bridge.
        let door = Arc::downgrade(self);
        Arc::new(move |message| match inspector(message) {
            Err(_) if door.upgrade().is_some_and(|door| door.is_call(message, has_subscribers)) => Ok(()),
            verdict => verdict,
        })
    }

    /// Returns false if it has to be offered again, once the task that makes calls has had a turn.
    pub fn enter(&self, message: &Arc<Message>, now_ms: u64, turn: &Turn<'_>) -> bool {
        let ros = &self.link.host.ros;
        let mut arrivals = ros.arrivals.lock();
        let has_room = arrivals.len() < BATCH_MAX;
        if has_room {
            arrivals.push((self.service.clone(), Call::new(message.clone(), now_ms)));
        } else {
            turn.waker.wake_by_ref();
        }
        drop(arrivals);
        ros.calls.wake();
        has_room
    }
}

fn has_writer(own: &Participant, topic: &str) -> bool {
    own.endpoints(topic).iter().any(|endpoint| endpoint.role == Role::Writer && endpoint.participant() != own.guid())
}
