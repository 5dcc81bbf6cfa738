//! The order of a run: schedules leave the old broker, backlogs follow, and the schedules start again.

use std::collections::{BTreeSet, HashSet};

use trunkline_message::{Address, AddressKind};
use trunkline_openwire::DestinationOperation;

use super::Args;
use super::backlog::{self, Backlog, Place};
use super::ledger::Ledger;
use super::link::{Endpoint, Fault, Link, now_ms};
use super::schedules::{self, Firings};
use super::summary::Summary;
use super::survey::{self, Durable};

pub struct Run<'a> {
    pub args: &'a Args,
    pub old: &'a Endpoint,
    pub source: Link,
    pub ledger: Ledger,
    pub summary: &'a mut Summary,
}

fn is_pattern(name: &str) -> bool {
    name.split('.').any(|segment| segment == "*" || segment == ">")
}

impl Run<'_> {
    pub fn finish(mut self) -> Result<(), Fault> {
        let named: Vec<_> =
            self.args.queue.iter().map(|name| Address::parse(name.trim(), AddressKind::Queue)).collect();
        let is_all = named.is_empty() && self.args.subscription.is_empty();
        let is_wanted = |address: &Address| is_all || named.contains(address);
        let withdrawn = schedules::withdraw(&mut self.source, &mut self.ledger, is_wanted, self.summary);
        let unremoved = self.summary.attempt("schedules", withdrawn)?;
        let firings = Firings::of(&self.ledger);

        let durables = if is_all || !self.args.subscription.is_empty() { self.find_durables()? } else { Vec::new() };
        let mut queues: BTreeSet<_> = named.iter().map(|queue| queue.name.to_string()).collect();
        if is_all {
            self.create_topics()?;
            queues = self.find_queues()?;
        }
        self.summary.places = durables.len() + queues.len();
        // The destinations that may still hold what a job has fired.
        let mut unfinished = HashSet::new();
        for durable in &durables {
            if !self.move_durable(durable, &firings)? {
                unfinished.insert(durable.topic.to_string());
            }
        }
        self.move_queues(queues, &firings, &mut unfinished)?;
        if is_all {
            // Messages that expired meanwhile have gone to dead-letter queues, which may be new.
            let mut late = self.find_queues()?;
            late.retain(|name| !self.summary.queues.contains_key(name) || name.contains("DLQ"));
            self.move_queues(late, &firings, &mut unfinished)?;
        }

        let obstacle = |id: &str, destination: &str, due_ms: i64| {
            let is_unseen =
                unfinished.contains(destination) || !is_wanted(&Address::parse(destination, AddressKind::Queue));
            if unremoved.as_ref().is_none_or(|ids| ids.contains(id)) {
                Some("it is not known to have left ActiveMQ")
            } else {
                (is_unseen && due_ms <= now_ms()).then_some("it may have fired into a backlog that is not yet moved")
            }
        };
        schedules::resume(&mut self.ledger, obstacle, self.summary)?;
        self.ledger.close()?;
        self.source.close()
    }

    fn find_queues(&mut self) -> Result<BTreeSet<String>, Fault> {
        let found = survey::queues(&mut self.source);
        Ok(self.summary.attempt("the list of queues (name them with --queue)", found)?.unwrap_or_default())
    }

    fn find_durables(&mut self) -> Result<Vec<Durable>, Fault> {
        let named = &self.args.subscription;
        let Some(mut listed) = survey::subscriptions(self.old)? else {
            if named.is_empty() {
                let cause = "this ActiveMQ does not list them; name any that it has with --subscription";
                self.summary.leave("durable subscriptions", cause);
            }
            return Ok(named.clone());
        };
        let is_same = |left: &Durable, right: &Durable| left.client_id == right.client_id && left.name == right.name;
        for unknown in named.iter().filter(|named| !listed.iter().any(|durable| is_same(named, durable))) {
            self.summary.leave(&format!("subscription {unknown}"), "ActiveMQ has none of this client id and name");
        }
        listed.retain(|durable| named.is_empty() || named.iter().any(|named| is_same(named, durable)));
        Ok(listed)
    }

    /// Users without the right to create a topic rely on its being there.
    fn create_topics(&mut self) -> Result<(), Fault> {
        let names = match survey::advised(&mut self.source, AddressKind::Topic) {
            Err(Fault::Refused { .. }) => BTreeSet::new(),
            result => result?,
        };
        for name in names.into_iter().filter(|name| !name.starts_with("ActiveMQ.") && !is_pattern(name)) {
            self.ledger.link.change_destination(DestinationOperation::Add, &Address::topic(name))?;
        }
        self.summary.attempt("the creation of topics", self.ledger.link.settle()).map(drop)
    }

    /// Returns whether it is empty.
    fn move_durable(&mut self, durable: &Durable, firings: &Firings) -> Result<bool, Fault> {
        let (name, mut moved) = (durable.to_string(), 0);
        let label = format!("subscription {name}");
        if let Some(cause) = durable.obstacle() {
            self.summary.leave(&label, cause);
            // No later run would find more.
            return Ok(true);
        }
        let (ledger, patience) = (&mut self.ledger, self.args.wait);
        let result = backlog::adopt(durable, ledger).and_then(|()| {
            let mut source = Link::open(self.old, &durable.client_id, patience)?;
            let place = Place::Subscription(durable);
            let result = Backlog { source: &mut source, ledger, place, firings, patience }.drain(&mut |count| {
                moved += count;
                self.summary.advance(&name, count);
            });
            if !matches!(result, Err(Fault::Broken(_))) {
                source.close()?;
            }
            result
        });
        self.summary.subscriptions.insert(name, moved);
        Ok(self.summary.attempt(&label, result)?.is_some())
    }

    fn move_queues(
        &mut self,
        names: BTreeSet<String>,
        firings: &Firings,
        unfinished: &mut HashSet<String>,
    ) -> Result<(), Fault> {
        let (patterns, plain): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| is_pattern(name));
        for name in plain {
            let (queue, label, mut moved) = (Address::queue(&*name), format!("queue {name}"), 0);
            self.summary.show(&name);
            self.summary.left.remove(&label);
            self.ledger.link.change_destination(DestinationOperation::Add, &queue)?;
            let result = self.ledger.link.settle().and_then(|()| {
                let (source, ledger, patience) = (&mut self.source, &mut self.ledger, self.args.wait);
                Backlog { source, ledger, place: Place::Queue(&queue), firings, patience }.drain(&mut |count| {
                    moved += count;
                    self.summary.advance(&name, count);
                })
            });
            *self.summary.queues.entry(name).or_default() += moved;
            let remaining = self.summary.attempt(&label, result)?;
            if let Some(count @ 1..) = remaining {
                let cause = "another consumer or a prepared transaction holds them, or the queue is paused";
                self.summary.leave(&label, &format!("{count} or more messages are not delivered: {cause}"));
            }
            if remaining != Some(0) {
                unfinished.insert(queue.to_string());
            }
        }
        // ActiveMQ can keep messages under a pattern itself. The queues that it matches are empty by now.
        for name in patterns {
            let label = format!("queue {name}");
            if self.summary.attempt(&label, self.source.browse(&Address::queue(name), drop))?.is_some_and(|n| n > 0) {
                self.summary.leave(&label, "it is a pattern, and Trunkline keeps no queue of such a name");
            }
        }
        Ok(())
    }
}
