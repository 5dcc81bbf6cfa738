//! A proxy's connection to its client: its start, the plan that it works by, and its end.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::AbortHandle;
use trunkline_broker::{Subscribe, Subscription, SubscriptionName, Terms};
use trunkline_giop::{Ior, SystemException};

use super::errors::from_broker;
use super::intake::Intake;
use super::object::{AnyFilter, Attached, Id, NONE, Role};
use super::qos::Property;
use super::registry::Registry;
use super::screen::{Screen, Test};
use super::shape::Side;
use super::sharing::Herald;
use super::sorting::{SharedMapping, Sorting};
use super::station::{Plan, Station, Worker};
use super::wall_ms;
use crate::orb::Link;

/// How long the last call to a client waits for a push to it that is under way.
const FAREWELL_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    /// Nil for a client that wants no calls.
    pub client: Ior,
    /// Who connected it. Their rights are asked again when the settings change.
    pub voucher: Option<String>,
    pub link: Option<Link>,
    pub herald: Arc<Herald>,
    /// A supplier that pushes needs none.
    pub station: Option<(Arc<Station>, AbortHandle)>,
}

impl Registry {
    pub fn subscription_name(&self, id: Id) -> SubscriptionName {
        SubscriptionName::of_steered(format!("corba-{id}"))
    }

    pub fn connection(&self, id: Id) -> Option<&Connection> {
        self[id].proxy()?.connection.as_ref()
    }

    pub fn station(&self, id: Id) -> Option<&Arc<Station>> {
        self.connection(id)?.station.as_ref().map(|(station, _)| station)
    }

    /// Connects a proxy, or gives one that is connected another client. `link` leads to `client`, if it may be called.
    pub fn connect(
        &mut self,
        id: Id,
        (client, link): (Ior, Option<Link>),
        voucher: Option<String>,
    ) -> Result<(), SystemException> {
        let station = self.proxy_mut(id).connection.take().and_then(|earlier| earlier.station);
        let is_new = station.is_none();
        self.proxy_mut(id).connection = Some(Connection { client, voucher, link, herald: Arc::default(), station });
        if is_new && let Err(error) = self.open_station(id) {
            self.proxy_mut(id).connection = None;
            return Err(error);
        }
        self.unsaved.insert(id);
        self.replan(id);
        Ok(())
    }

    fn open_station(&mut self, id: Id) -> Result<(), SystemException> {
        let Some(plan) = self.plan(id).filter(|plan| plan.shape.side == Side::Consumers || plan.shape.is_active())
        else {
            return Ok(());
        };
        let request = (plan.shape.side == Side::Consumers).then(|| {
            let durable = plan.is_persistent();
            let subscription = Some(Subscription { name: self.subscription_name(id), durable, shared: false });
            Subscribe { subscription, ..Subscribe::new(plan.intake.topic.clone(), 0) }
        });
        let station = Station::open(&self.broker, plan, request.as_ref()).map_err(from_broker)?;
        // Before its task can draw anything.
        self.steer(id);
        let worker = Worker::new(id, station.clone(), self.orb.clone(), self.access.clone(), self.channels.clone());
        let task = self.spawn(worker.run());
        self.proxy_mut(id).connection.iter_mut().for_each(|it| it.station = Some((station.clone(), task.clone())));
        Ok(())
    }

    /// Drops what waits for a proxy's client, and tells it so.
    pub fn disconnect(&mut self, id: Id) {
        let proxy = self.proxy_mut(id);
        let (shape, Some(Connection { link, station, .. })) = (proxy.shape, proxy.connection.take()) else { return };
        self.channel(id).impatient.write().remove(&id);
        if let Some((station, task)) = &station {
            station.close(&self.subscription_name(id));
            if shape.side == Side::Suppliers {
                task.abort();
            }
        }
        let Some(mut link) = link else { return };
        self.spawn(async move {
            if let Some((station, task)) = station {
                let _ = tokio::time::timeout(FAREWELL_PATIENCE, station.finished()).await;
                task.abort();
            }
            // It is not repeated, whatever comes of it: a client is told once at most.
            let _ = link.call(&shape.disconnect_operation(shape.side), &()).await;
        });
    }

    /// Puts the settings in force at each connected proxy at or below an object.
    pub fn replan(&self, id: Id) {
        for id in self.proxies(id) {
            if let Some((station, plan)) = self.station(id).zip(self.plan(id)) {
                self.steer(id);
                station.follow(plan);
            }
        }
    }

    /// `None` unless it is a connected proxy.
    pub fn plan(&self, id: Id) -> Option<Arc<Plan>> {
        let (proxy, channel) = (self[id].proxy()?, self.channel(id));
        let Connection { link, voucher, .. } = proxy.connection.as_ref()?;
        let (topic, impatient) = (channel.topic.clone(), channel.impatient.clone());
        Some(Arc::new(Plan {
            shape: proxy.shape,
            typing: self.typing(id),
            link: link.clone(),
            voucher: voucher.clone(),
            is_suspended: proxy.is_suspended,
            backlog_max: self.backlog_bounds(id).into_iter().flatten().min().unwrap_or(u64::MAX),
            intake: Intake { topic, qos: self[id].settings.qos, screen: self.screen(id), impatient },
        }))
    }

    /// Where a consumer's queue starts to discard, and where it refuses.
    fn backlog_bounds(&self, id: Id) -> [Option<u64>; 2] {
        let limits = self.channel(id).limits;
        let own =
            Some(self[id].settings.qos.get(Property::MaxEventsPerConsumer).cast_unsigned()).filter(|max| *max > 0);
        match Some(u64::from(limits.queue_length)).filter(|max| *max > 0) {
            channels if limits.rejects_new_events => [own, channels],
            channels => [own.into_iter().chain(channels).min(), None],
        }
    }

    fn steer(&self, id: Id) {
        if self[id].side() != Some(Side::Consumers) {
            return;
        }
        let (own, admins, name) = (&self[id].settings, &self[self[id].parent].settings, self.subscription_name(id));
        let qos = own.qos;
        let sorter = Arc::new(Sorting {
            screen: self.screen(id),
            qos,
            priority_filter: self.mapping(admins.priority_filter).or_else(|| self.mapping(own.priority_filter)),
            lifetime_filter: self.mapping(admins.lifetime_filter).or_else(|| self.mapping(own.lifetime_filter)),
        });
        let [discard_above, refuse_at] = self.backlog_bounds(id);
        let terms = Terms { sorter, order: qos.order(), discard: qos.discard(), discard_above, refuse_at };
        self.broker.steer(&name, terms, wall_ms());
        let mut impatient = self.channel(id).impatient.write();
        if qos.is_on(Property::StartTimeSupported) {
            impatient.remove(&id)
        } else {
            impatient.insert(id, name)
        };
    }

    fn screen(&self, id: Id) -> Screen {
        let test = |attached: &Attached| match self.objects.get(&attached.own).map(|filter| &filter.role) {
            Some(Role::Filter(AnyFilter::Plain(filter), _)) => Some(Test::Own(filter.clone())),
            _ => (attached.own == NONE).then(|| Test::Foreign(attached.foreign.clone())),
        };
        let parent = self[id].parent;
        let admin = if self[parent].proxy().is_some() { self[parent].parent } else { parent };
        Screen {
            typing: self.typing(id).filter(|_| self[id].side() == Some(Side::Consumers)),
            groups: [admin, id].map(|holder| self[holder].settings.filters.iter().filter_map(test).collect()),
            needs_one: matches!(self[admin].role, Role::Admin { needs_one: true, .. }),
        }
    }

    pub fn mapping(&self, id: Id) -> Option<SharedMapping> {
        match &self.objects.get(&id)?.role {
            Role::Filter(AnyFilter::Mapping(filter), _) => Some(filter.clone()),
            _ => None,
        }
    }
}
