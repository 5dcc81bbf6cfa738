//! Answers another node's connection.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use openraft::raft::{AppendEntriesRequest, StreamAppendResult};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use trunkline_store::Log;

use super::{Description, Greeting, Link, MAGIC, NO_MEMBER, PROTOCOL_VERSION, Request, Stream, transfer, within};
use crate::leading::has_quorum;
use crate::limits::{APPEND_TIMEOUT, CALL_TIMEOUT, HEARTBEAT, IDLE_TIMEOUT, REQUESTS_IN_FLIGHT_MAX};
use crate::node::metrics;
use crate::types::{NodeId, Raft, Types, spelled};
use crate::wire::{Wire, take};
use crate::{Node, NodeAddress};

/// A greeting, or the version of one that this node cannot read.
struct Opening(Result<Greeting, Option<u64>>);

impl Wire for Opening {
    fn put(&self, _: &mut Vec<u8>) {
        unreachable!("a caller writes the parts itself")
    }

    fn take(input: &mut trunkline_message::Reader<'_>) -> Result<Self, trunkline_message::DecodeError> {
        Ok(Self(match take(input)? {
            (MAGIC, PROTOCOL_VERSION) => Ok(take(input)?),
            (magic, version) => Err((magic == MAGIC).then_some(version)),
        }))
    }
}

impl Node {
    /// Serves a connection until it ends. `may_be` says whether the caller has proved to be the node at an address.
    /// Returns an error only if the caller was refused.
    pub fn serve(
        self: Arc<Self>,
        stream: Box<dyn Stream>,
        may_be: Box<dyn Fn(&NodeAddress) -> bool + Send + Sync>,
    ) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let mut link = Link::new(stream);
            let admitted = match within(CALL_TIMEOUT, link.receive()).await? {
                Opening(Ok(greeting)) if may_be(&greeting.from) => self.admit(&greeting).map(|()| greeting),
                Opening(Ok(greeting)) => Err(format!("the certificate of {} is not for that host", greeting.from)),
                Opening(Err(Some(version))) => Err(format!(
                    "one node speaks version {version} of the cluster's protocol, and the other {PROTOCOL_VERSION}"
                )),
                Opening(Err(None)) => Err("it does not speak the protocol of a cluster".into()),
            };
            link.reply(admitted.as_ref().map(drop)).await?;
            if let Ok(greeting) = admitted
                && let Err(error) = self.answer(link.trusted(), &greeting).await
            {
                tracing::debug!(from = %greeting.from, %error, "a node's connection has ended");
            }
            Ok(())
        })
    }

    fn admit(&self, greeting: &Greeting) -> Result<(), String> {
        let (here, own) = (&self.settings.address, self.describe());
        let Some(meant) = greeting.to else { return Ok(()) };
        match (own.cluster, greeting.cluster) {
            (_, None) => Err(format!("{} is in no cluster", greeting.from)),
            (Some(ours), Some(theirs)) if ours != theirs => Err(format!(
                "{here} and {} belong to different clusters, {} and {}",
                greeting.from,
                spelled(ours),
                spelled(theirs)
            )),
            (None, _) if own.synced > 0 => Err(format!("{here} has data of its own, which joining would overwrite")),
            _ if meant != own.node => Err(format!("{here} has a new data directory, and has yet to be taken in")),
            (None, cluster) => {
                self.store.state.lock().cluster = cluster;
                self.store.save().map_err(|error| error.to_string())?;
                self.joined.notify_one();
                Ok(())
            }
            (Some(_), Some(_)) => Ok(()),
        }
    }

    pub(crate) fn describe(&self) -> Description {
        let (journal, listed) = (&self.store.journal, self.settings.nodes.clone());
        let (synced, replay_from) = (journal.progress().synced, journal.replay_from());
        let state = self.store.state.lock();
        Description { node: state.node, cluster: state.cluster, listed, synced, replay_from }
    }

    async fn answer(self: &Arc<Self>, mut link: Link, greeting: &Greeting) -> io::Result<()> {
        loop {
            let request = within(IDLE_TIMEOUT, link.receive()).await?;
            if matches!(request, Request::Describe(())) {
                link.reply(Ok::<_, String>(self.describe())).await?;
                continue;
            } else if greeting.to.is_none() {
                return link.reply(Err::<(), _>("only a member may ask that")).await;
            }
            let raft = self.raft_once_started().await;
            match request {
                Request::Describe(()) => {}
                Request::PreVote(request) if is_known_stranger(&raft, request.vote.leader_id.voted_for) => {
                    link.reply(Err::<(), _>(NO_MEMBER)).await?;
                }
                Request::PreVote(request) => link.reply(raft.pre_vote(request).await).await?,
                Request::Vote(request) => link.reply(raft.vote(request).await).await?,
                Request::TransferLeader(request) => {
                    let outcome = raft.handle_transfer_leader(request).await.map_err(io::Error::other)?;
                    link.reply(outcome).await?;
                }
                Request::Appends(()) => return follow(self, &raft, link).await,
                Request::Heartbeats(()) => return answer_heartbeats(self, &raft, link).await,
                Request::Snapshot(head) => {
                    let outcome = transfer::receive_snapshot(&self.store, &raft, &mut link, head).await;
                    link.reply(outcome).await?;
                }
                Request::Checkpoint(head) => {
                    let outcome = transfer::receive_checkpoint(self, &raft, &mut link, head).await;
                    link.reply(outcome).await?;
                }
                Request::Manage(change) => link.reply(self.manage_for_peer(&change).await).await?,
            }
        }
    }
}

/// Only a leader knows: a follower may lack the entry that added the node.
fn is_known_stranger(raft: &Raft, id: NodeId) -> bool {
    let metrics = metrics(raft);
    let lists = [&metrics.membership_config, &metrics.committed_membership_config];
    has_quorum(&metrics) && lists.iter().all(|members| members.get_node(&id).is_none())
}

/// Takes appends as they come, while earlier ones are being synced, and answers them in order.
async fn follow(node: &Node, raft: &Raft, mut link: Link) -> io::Result<()> {
    // While Raft waits for room on the disk, each new connection of the leader's would queue its records again.
    within(APPEND_TIMEOUT, async { raft.with_raft_state(|_| ()).await.map_err(io::Error::other) }).await?;
    let (requests, mut queue) = mpsc::unbounded_channel::<AppendEntriesRequest<Types>>();
    let mut answers = raft.stream_append(stream::poll_fn(move |context| queue.poll_recv(context))).boxed();
    let mut unanswered = 0;
    loop {
        tokio::select! {
            biased;
            answer = answers.next() => {
                let Some(answer) = answer else { return Ok(()) };
                pass_on(node, &mut link, answer.map_err(io::Error::other)?).await?;
                unanswered -= 1;
            }
            request = within(IDLE_TIMEOUT, link.receive()), if unanswered < REQUESTS_IN_FLIGHT_MAX => {
                requests.send(checked(request?)?).map_err(|_| io::ErrorKind::BrokenPipe)?;
                unanswered += 1;
            }
        }
    }
}

/// Raft accepts a heartbeat only once the disk has caught up, so a slow sync would depose the leader. An acceptance
/// commits nothing and says only whom this node follows, which its saved vote can say as well.
async fn answer_heartbeats(node: &Node, raft: &Raft, mut link: Link) -> io::Result<()> {
    loop {
        let request = checked(within(IDLE_TIMEOUT, link.receive()).await?)?;
        let (vote, previous) = (request.vote, request.prev_log_id);
        let mut answers = raft.stream_append(stream::iter([request])).boxed();
        let prompt = timeout(HEARTBEAT / 3, answers.next()).await;
        let follows_it = node.store.state.lock().vote == Some(vote);
        let answer = match prompt {
            Ok(answer) => answer,
            Err(_) if follows_it => Some(Ok(Ok(previous))),
            Err(_) => timeout(APPEND_TIMEOUT, answers.next()).await?,
        };
        let Some(answer) = answer else { return Ok(()) };
        pass_on(node, &mut link, answer.map_err(io::Error::other)?).await?;
    }
}

/// A rejection ends the connection.
async fn pass_on(node: &Node, link: &mut Link, answer: StreamAppendResult<Types>) -> io::Result<()> {
    if answer.is_ok() {
        *node.leader_heard.lock() = Some(Instant::now());
        node.is_disowned.store(false, Relaxed);
    }
    link.send(&answer).await?;
    answer.map(drop).map_err(|_| io::Error::other("this node has rejected a request"))
}

/// openraft asserts these, and a node that is out of order must not stop this one.
fn checked(request: AppendEntriesRequest<Types>) -> io::Result<AppendEntriesRequest<Types>> {
    let first = request.prev_log_id.map_or(0, |previous| previous.index.saturating_add(1));
    let is_in_order =
        request.entries.iter().enumerate().all(|(at, entry)| entry.log_id.index.wrapping_sub(first) == at as u64);
    if is_in_order && request.vote.committed { Ok(request) } else { Err(io::ErrorKind::InvalidData.into()) }
}
