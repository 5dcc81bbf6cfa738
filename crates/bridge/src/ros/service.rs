//! The calls of one service, from their arrival to their outcome.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use trunkline_dds::Participant;

use super::calls::{Call, Failure, Outcomes};
use super::line::Line;
use super::server::Server;
use crate::Host;
use crate::limits::ROS_CALLS_SENT_MAX;
use crate::turn::Turn;

/// Nothing wakes a task when a peer has taken note of its endpoints, so it looks this often until then.
const MATCH_POLL: Duration = Duration::from_millis(10);
/// How long calls wait for a second server that does not answer, and may be dead.
const STRAGGLER_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Service {
    name: Arc<str>,
    servers: Vec<Server>,
    /// When the servers last changed, and whether each has answered since.
    changed_at: Instant,
    is_matched: bool,
    line: Option<Line>,
    waiting: VecDeque<Call>,
    /// With the numbers that their responses will bear.
    sent: Vec<(i64, Call)>,
    used_at: Instant,
}

impl Service {
    pub fn new(name: Arc<str>, now: Instant) -> Self {
        let (servers, line, waiting, sent) = Default::default();
        Self { name, servers, changed_at: now, is_matched: false, line, waiting, sent, used_at: now }
    }

    pub fn pending_count(&self) -> usize {
        self.waiting.len() + self.sent.len()
    }

    pub fn push(&mut self, call: Call) {
        self.waiting.push_back(call);
    }

    pub fn is_unused(&self, timeout: Duration, turn: &mut Turn<'_>) -> bool {
        self.pending_count() == 0 && (self.line.is_none() || turn.has_reached(self.used_at + timeout))
    }

    pub fn advance(&mut self, host: &Host, own: &Participant, turn: &mut Turn<'_>, outcomes: &mut Outcomes) {
        if self.pending_count() > 0 {
            self.used_at = turn.now;
        }
        // Found first, so that the last response of a server that has gone is not missed.
        let servers = (turn.has_news || self.line.is_none()).then(|| Server::find_all(own, &self.name));
        self.collect(turn, outcomes);
        if let Some(servers) = servers {
            self.follow(servers, turn.now, outcomes);
        }
        self.expire(turn, outcomes);
        if self.line.is_none() && !self.waiting.is_empty() && !self.servers.is_empty() {
            match self.connect(host, own, turn) {
                Poll::Ready(Ok(line)) => (self.line, self.changed_at, self.is_matched) = (Some(line), turn.now, false),
                Poll::Ready(Err(failure)) => {
                    outcomes.extend(self.waiting.drain(..).map(|call| (call, Err(failure.clone()))));
                }
                Poll::Pending => {}
            }
        }
        self.send(own, turn, outcomes);
    }

    fn collect(&mut self, turn: &Turn<'_>, outcomes: &mut Outcomes) {
        for (number, response) in self.line.iter().flat_map(|line| line.take_responses(turn)) {
            // A second server's response, or a late one, finds no call.
            if let Some(at) = self.sent.iter().position(|(sent, _)| *sent == number) {
                outcomes.push((self.sent.remove(at).1, response));
            }
        }
    }

    fn follow(&mut self, servers: Vec<Server>, now: Instant, outcomes: &mut Outcomes) {
        if servers == self.servers {
            return;
        }
        let goes_on = servers.iter().any(|server| self.servers.contains(server))
            && servers.iter().all(|server| server.speaks_like(&self.servers[0]));
        if !goes_on {
            let cause = format!("the server of {} has gone or changed before it answered", self.name);
            outcomes.extend(self.sent.drain(..).map(|(_, call)| (call, Err(Failure::new("server_gone", &cause)))));
            self.line = None;
        }
        (self.servers, self.changed_at, self.is_matched) = (servers, now, false);
    }

    fn expire(&mut self, turn: &mut Turn<'_>, outcomes: &mut Outcomes) {
        let name = &self.name;
        for (_, call) in self.sent.extract_if(.., |(_, call)| turn.has_reached(call.deadline)) {
            let cause = format!("{name} did not answer in time; for a slow service, give the message a time to live");
            outcomes.push((call, Err(Failure::new("timeout", cause))));
        }
        if !self.waiting.iter().any(|call| turn.has_reached(call.deadline)) {
            return;
        }
        let failure = if self.servers.is_empty() {
            Failure::new(
                "no_server",
                format!("no node serves {name}; check its name, and that --dds-domain is ROS_DOMAIN_ID"),
            )
        } else if self.is_matched {
            Failure::new("not_sent", format!("{name} was still busy with earlier calls"))
        } else {
            Failure::new("not_sent", format!("the server of {name} did not match; `trunkline dds why` tells the cause"))
        };
        for call in std::mem::take(&mut self.waiting) {
            if turn.has_reached(call.deadline) {
                outcomes.push((call, Err(failure.clone())));
            } else {
                self.waiting.push_back(call);
            }
        }
    }

    fn connect(&self, host: &Host, own: &Participant, turn: &Turn<'_>) -> Poll<Result<Line, Failure>> {
        let first = &self.servers[0];
        // One of them would take the request for something else, and act on that.
        if !self.servers.iter().all(|server| server.speaks_like(first)) {
            let cause = format!("{} has servers of different types or middlewares; stop or rename some", self.name);
            return Poll::Ready(Err(Failure::new("conflict", cause)));
        }
        first.types(host, own, turn).map(|types| Line::open(own, first, types?))
    }

    fn send(&mut self, own: &Participant, turn: &mut Turn<'_>, outcomes: &mut Outcomes) {
        let Some(line) = self.line.as_mut().filter(|_| !self.waiting.is_empty()) else { return };
        if !self.is_matched {
            let count = self.servers.iter().filter(|server| line.is_matched_with(server, own)).count();
            self.is_matched = count == self.servers.len() || count > 0 && turn.now >= self.changed_at + STRAGGLER_WAIT;
            if !self.is_matched {
                return turn.wake_at(turn.now + MATCH_POLL);
            }
        }
        while self.sent.len() < ROS_CALLS_SENT_MAX
            && let Some(call) = self.waiting.pop_front()
        {
            match call.json().and_then(|json| line.send(&json)) {
                Ok(number) => self.sent.push((number, call)),
                Err(cause) => {
                    let cause = format!("the request does not fit {}: {cause}", self.name);
                    outcomes.push((call, Err(Failure::new("bad_request", cause))));
                }
            }
        }
        // A reader that is new has yet to be asked to wake the task.
        self.collect(turn, outcomes);
    }
}
