//! A link's consumers. Each stands for a want of another broker, for a static queue, or for a trunk.

use std::collections::{BTreeMap, HashMap};

use trunkline_broker::{BrokerError, Client, ConsumerId};

use crate::frame::{Control, Demand, Frame};
use crate::limits::RETRY_MS;
use crate::mesh::{Mail, Mesh, Plan, PortId, Purpose};

/// A trunk is held back by the link's window alone.
const TRUNK_CREDIT: u32 = u32::MAX;

struct Proxy {
    plan: Plan,
    /// With its flow. `None` while the broker refuses it.
    consumer: Option<(ConsumerId, u64)>,
}

#[derive(Default)]
pub(super) struct Proxies {
    all: BTreeMap<Purpose, Proxy>,
    by_consumer: HashMap<ConsumerId, (Purpose, u64)>,
    by_flow: HashMap<u64, ConsumerId>,
    last_flow: u64,
    /// When to try again for those that were refused.
    pub retry_ms: Option<u64>,
}

type Place<'a> = (&'a mut Mesh, PortId);

impl Proxies {
    /// With its flow.
    pub fn purpose_of(&self, consumer: ConsumerId) -> Option<&(Purpose, u64)> {
        self.by_consumer.get(&consumer)
    }

    pub fn grant(&self, flow: u64, count: u32, client: &mut Client) {
        self.by_flow.get(&flow).inspect(|consumer| client.grant(**consumer, count));
    }

    /// Carries out the mesh's orders.
    pub fn follow(&mut self, mail: &mut Mail, (mesh, port): Place<'_>, client: &mut Client, now_ms: u64) {
        let mut orders: BTreeMap<_, _> = std::mem::take(&mut mail.orders).into_iter().collect();
        if mail.is_whole {
            for purpose in self.all.keys() {
                orders.entry(purpose.clone()).or_default();
            }
        }
        let is_retry = self.retry_ms.take_if(|retry_ms| *retry_ms <= now_ms).is_some();
        if is_retry {
            for (purpose, proxy) in self.all.iter().filter(|(_, proxy)| proxy.consumer.is_none()) {
                orders.entry(purpose.clone()).or_insert_with(|| Some(proxy.plan.clone()));
            }
        }
        for (purpose, plan) in orders {
            let current = self.all.get(&purpose).filter(|proxy| proxy.consumer.is_some());
            if current.zip(plan.as_ref()).is_some_and(|(proxy, plan)| proxy.plan.is_like(plan)) {
                continue;
            }
            self.close(&purpose, (mesh, port), client, &mut mail.control);
            let Some(plan) = plan else { continue };
            let opened = self.open(&purpose, &plan, (mesh, port), client, &mut mail.control);
            if let Err(error) = &opened {
                self.retry_ms.get_or_insert(now_ms + RETRY_MS);
                if !is_retry && !matches!(error, BrokerError::NoSuchDestination(_)) {
                    tracing::warn!(%error, "a link cannot serve another broker's consumer, and will keep trying");
                }
            }
            self.all.insert(purpose, Proxy { plan, consumer: opened.ok() });
        }
    }

    pub fn close_all(&mut self, (mesh, port): Place<'_>, client: &mut Client) {
        while let Some(purpose) = self.all.keys().next().cloned() {
            self.close(&purpose, (mesh, port), client, &mut Control::default());
        }
    }

    fn open(
        &mut self,
        purpose: &Purpose,
        plan: &Plan,
        (mesh, port): Place<'_>,
        client: &mut Client,
        control: &mut Control,
    ) -> Result<(ConsumerId, u64), BrokerError> {
        self.last_flow += 1;
        let flow = self.last_flow;
        let consumer = match (purpose, &plan.want) {
            (Purpose::Queue(demand), Some(want)) => {
                let consumer = client.subscribe(&plan.request(want))?;
                if let Demand::Want(id) = demand {
                    mesh.set_proxy(*id, port, client.appetite(consumer));
                }
                self.by_flow.insert(flow, consumer);
                control.push(&Frame::Open { flow, demand: demand.clone() });
                consumer
            }
            (Purpose::Trunk(node), _) => client.drain_trunk(node.0, TRUNK_CREDIT, plan.sieve.clone())?,
            (Purpose::Queue(_), None) => unreachable!("a queue's plan has a want"),
        };
        self.by_consumer.insert(consumer, (purpose.clone(), flow));
        Ok((consumer, flow))
    }

    fn close(&mut self, purpose: &Purpose, (mesh, port): Place<'_>, client: &mut Client, control: &mut Control) {
        let Some((consumer, flow)) = self.all.remove(purpose).and_then(|proxy| proxy.consumer) else { return };
        client.close_consumer(consumer, Vec::new());
        self.by_consumer.remove(&consumer);
        if self.by_flow.remove(&flow).is_some() {
            control.push(&Frame::Close { flow });
        }
        if let Purpose::Queue(Demand::Want(id)) = purpose {
            mesh.set_proxy(*id, port, None);
        }
    }
}
