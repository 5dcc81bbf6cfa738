//! Puts other policies, routes and a memory limit in force on a running broker.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use trunkline_message::Address;

use crate::registry::Idleness;
use crate::turn::Turn;
use crate::{Broker, RouteRule, Settings, VirtualTopic};

/// The part of the settings that decides where a message goes.
pub(crate) struct Routing {
    pub routes: Vec<Arc<RouteRule>>,
    pub virtual_topics: Vec<VirtualTopic>,
}

impl Routing {
    pub fn of(settings: &Settings) -> Self {
        let routes = settings.routes.iter().cloned().map(Arc::new).collect();
        Self { routes, virtual_topics: settings.virtual_topics.clone() }
    }
}

impl Broker {
    /// Existing queues end up as a restart with these settings would leave them. It visits each, so it may block.
    pub fn reconfigure(&self, settings: &Settings, now_ms: u64) {
        self.storage.memory.set_limit(settings.memory_limit_bytes);
        let queues = {
            // No queue is made and no route is resolved meanwhile, so none is left with the old settings.
            let registry = self.registry.write();
            self.policies.replace(settings.policies.clone());
            *self.routing.write() = Routing::of(settings);
            self.route_generation.fetch_add(1, Release);
            // A new route or policy may want what a gateway has not brought in so far.
            registry.note_subscription(&Address::topic(">"));
            registry.queues()
        };
        *self.idleness.lock() = Idleness::default();
        let mut turn = Turn::new(self.storage.clone(), now_ms);
        for queue in queues {
            if queue.lock(&self.storage).adopt_rules(&self.policies, &mut turn) {
                while queue.lock(&self.storage).restore_rules(&mut turn) {
                    self.finish(&mut turn);
                }
                self.finish(&mut turn);
            }
        }
    }
}
