//! The clients of a simulated network. Whatever they do is confirmed before anything else happens.

use std::ops::Range;
use std::task::Waker;

use trunkline_broker::{Client, ConsumerId, Delivery, Event, Outcome, Subscribe, Subscription, SubscriptionName};
use trunkline_message::{Body, Envelope, Headers, Message, Serial, Value};

use super::address;
use super::world::World;

pub struct Reader {
    pub site: usize,
    pub client: Client,
    consumer: ConsumerId,
}

pub fn id_of(delivery: &Delivery) -> u64 {
    delivery.message.envelope.serial.sequence
}

/// Messages have the property `parity`.
pub fn request(destination: &str, credit: u32, parity: Option<u64>) -> Subscribe {
    Subscribe {
        selector: parity.map(|parity| format!("parity = {parity}")),
        ..Subscribe::new(address(destination), credit)
    }
}

pub fn durable(request: Subscribe) -> Subscribe {
    let name = SubscriptionName { client_id: None, name: format!("{:?}", request.selector) };
    Subscribe { subscription: Some(Subscription { name, durable: true, shared: false }), ..request }
}

impl World {
    pub fn client(&self, site: usize) -> Client {
        self.sites[site].broker.connect(Waker::noop().clone(), self.now().wall_ms)
    }

    pub fn confirm(&self, site: usize, client: &mut Client) {
        let barrier = client.barrier().unwrap();
        client.flush();
        self.sites[site].sync();
        assert!(client.has_passed(barrier));
    }

    pub fn send(&self, site: usize, destination: &str, ids: Range<u64>) {
        self.send_with(site, destination, ids, |_| {});
    }

    /// Messages are persistent unless `change` says otherwise.
    pub fn send_with(&self, site: usize, destination: &str, ids: Range<u64>, change: impl Fn(&mut Envelope)) {
        let mut client = self.client(site);
        for id in ids {
            let plain = Envelope::new(address(destination), Serial { source: 1, sequence: id }, self.now().wall_ms);
            let (mut envelope, mut headers) = (Envelope { persistent: true, ..plain }, Headers::default());
            change(&mut envelope);
            headers.properties.set("parity", Value::Long((id % 2).cast_signed()));
            client.send(Message::native(envelope, &headers, &Body::None).into()).unwrap();
        }
        self.confirm(site, &mut client);
    }

    /// The rest of the network has yet to hear of it.
    pub fn attach(&self, site: usize, request: &Subscribe) -> Reader {
        let mut client = self.client(site);
        let consumer = client.subscribe(request).unwrap();
        self.confirm(site, &mut client);
        Reader { site, client, consumer }
    }

    pub fn subscribe(&mut self, site: usize, request: &Subscribe) -> Reader {
        let reader = self.attach(site, request);
        self.rest();
        reader
    }

    pub fn read(&mut self, site: usize, destination: &str) -> Reader {
        self.subscribe(site, &request(destination, 1000, None))
    }

    /// Consumes until nothing more comes.
    pub fn drain(&mut self, reader: &mut Reader) -> Vec<u64> {
        let mut ids = Vec::new();
        loop {
            self.rest();
            let count_before = ids.len();
            while let more @ [_, ..] = &reader.consume(self)[..] {
                ids.extend(more);
            }
            if ids.len() == count_before {
                return ids;
            }
        }
    }

    /// How many messages are in a queue at each site.
    pub fn depths(&self, queue: &str) -> Vec<u64> {
        let reports = self.sites.iter().map(|site| site.broker.destinations(address(queue).kind, queue));
        reports.map(|reports| reports.iter().map(|report| report.counts.depth).sum()).collect()
    }
}

impl Reader {
    /// What has come, unacknowledged.
    pub fn take(&mut self) -> Vec<Delivery> {
        self.client.flush();
        let batch = |event| if let Event::Deliveries { deliveries, .. } = event { deliveries } else { Vec::new() };
        std::iter::from_fn(|| self.client.next_event()).flat_map(batch).collect()
    }

    /// Acknowledges what has come, and asks for as many more.
    pub fn consume(&mut self, world: &World) -> Vec<u64> {
        let deliveries = self.take();
        if !deliveries.is_empty() {
            self.client.settle(&deliveries.iter().map(|it| it.receipt).collect::<Vec<_>>(), &Outcome::Accepted);
            self.client.grant(self.consumer, deliveries.len() as u32);
            world.confirm(self.site, &mut self.client);
        }
        deliveries.iter().map(id_of).collect()
    }
}
