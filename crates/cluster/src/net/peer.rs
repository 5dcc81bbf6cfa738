//! openraft's calls to another node.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use openraft::RaftNetworkFactory;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{Backoff, NetBackoff, NetSnapshot, NetStreamAppend, NetTransferLeader, NetVote, RPCOption};
use openraft::raft::{
    AppendEntriesRequest, SnapshotResponse, StreamAppendResult, TransferLeaderRequest, TransferLeaderResponse,
    VoteRequest, VoteResponse,
};
use openraft::type_config::alias::SnapshotOf;
use tokio::time::{Instant, timeout_at};

use super::heartbeat::Pulse;
use super::link::patience_for;
use super::{Link, NO_MEMBER, Request, transfer, within};
use crate::limits::{CALL_TIMEOUT, PROBE_PERIOD, REQUESTS_IN_FLIGHT_MAX};
use crate::log::Parcel;
use crate::types::{NodeId, Types, Vote};
use crate::wire::Wire;
use crate::{Node, NodeAddress};

pub struct Peers(pub Weak<Node>);

pub struct Peer {
    node: Weak<Node>,
    id: NodeId,
    address: NodeAddress,
    /// Set if it is for heartbeats alone.
    pulse: Option<Pulse>,
    /// A connection for appends with nothing under way.
    idle: Option<Link>,
}

fn unreachable(error: io::Error) -> Unreachable<Types> {
    Unreachable::new(&error)
}

impl RaftNetworkFactory<Types> for Peers {
    type Network = Peer;

    async fn new_client(&mut self, id: NodeId, address: &NodeAddress) -> Peer {
        Peer { node: self.0.clone(), id, address: address.clone(), pulse: None, idle: None }
    }

    async fn new_heartbeat_client(&mut self, id: NodeId, address: &NodeAddress) -> Peer {
        Peer { pulse: Some(Pulse::default()), ..self.new_client(id, address).await }
    }
}

impl Peer {
    fn node(&self) -> io::Result<Arc<Node>> {
        self.node.upgrade().ok_or_else(|| io::Error::other("this node has stopped"))
    }

    /// It does not borrow the peer, so that it may outlast a call that openraft gives up on.
    fn dial(&self) -> impl Future<Output = io::Result<Link>> + Send + use<> {
        let (node, address, id) = (self.node(), self.address.clone(), self.id);
        async move {
            let node = node?;
            let link = node.dial(&address, Some(id)).await;
            node.note_problem(id, &address, link.as_ref().err().map(ToString::to_string));
            link
        }
    }

    fn dial_for_appends(&self) -> impl Future<Output = io::Result<Link>> + Send + use<> {
        let (dial, kind) = (self.dial(), if self.pulse.is_some() { Request::Heartbeats } else { Request::Appends });
        async move {
            let mut link = dial.await?;
            link.send(&kind(())).await.map(|_| link)
        }
    }

    async fn call<T: Wire>(&self, request: Request) -> Result<T, RPCError<Types>> {
        let call = async { within(CALL_TIMEOUT, self.dial().await?.call(&request)).await };
        let answer = call.await;
        if answer.as_ref().is_err_and(|error| error.to_string() == NO_MEMBER) {
            self.node.upgrade().inspect(|node| node.is_disowned.store(true, Relaxed));
        }
        answer.map_err(|error| unreachable(error).into())
    }
}

/// One run of appends. Requests leave without waiting for the answers to earlier ones.
struct Pipeline<'a, S> {
    peer: &'a mut Peer,
    link: Option<Link>,
    /// `None` once it has ended.
    requests: Option<S>,
    has_sent: bool,
    unanswered: usize,
    /// For the next answer.
    deadline: Instant,
    patience: Duration,
}

impl<S: Stream<Item = AppendEntriesRequest<Types>> + Unpin> Pipeline<'_, S> {
    async fn next_answer(&mut self) -> io::Result<Option<StreamAppendResult<Types>>> {
        loop {
            if self.requests.is_none() && self.unanswered == 0 {
                self.peer.idle = self.link.take();
            }
            let Some(link) = &mut self.link else { return Ok(None) };
            let has_room = self.requests.is_some() && self.unanswered < REQUESTS_IN_FLIGHT_MAX;
            let requests = &mut self.requests;
            let request = tokio::select! {
                biased;
                // Also with nothing unanswered, which notices a connection that the other end has closed.
                answer = link.receive::<StreamAppendResult<Types>>() => {
                    self.unanswered = self.unanswered.saturating_sub(1);
                    self.deadline = Instant::now() + self.patience;
                    // The other end closes the connection after a rejection.
                    self.link.take_if(|_| !matches!(answer, Ok(Ok(_))));
                    return answer.map(Some);
                }
                _ = timeout_at(self.deadline, std::future::pending::<()>()), if self.unanswered > 0 => {
                    return Err(io::ErrorKind::TimedOut.into());
                }
                request = async { requests.as_mut()?.next().await }, if has_room => request,
            };
            match request {
                None => self.requests = None,
                // It only says what is committed. The next request or heartbeat says so too, and nobody waits for it.
                Some(request) if request.entries.is_empty() && self.has_sent => {}
                Some(request) => {
                    let patience = patience_for(link.send(&request).await?);
                    if self.unanswered == 0 || patience > self.patience {
                        (self.patience, self.deadline) = (patience, Instant::now() + patience);
                    }
                    (self.has_sent, self.unanswered) = (true, self.unanswered + 1);
                }
            }
        }
    }
}

type Answers<'a> = BoxStream<'a, Result<StreamAppendResult<Types>, RPCError<Types>>>;

impl NetStreamAppend<Types> for Peer {
    fn stream_append<'s, S>(&'s mut self, input: S, _: RPCOption) -> BoxFuture<'s, Result<Answers<'s>, RPCError<Types>>>
    where
        S: Stream<Item = AppendEntriesRequest<Types>> + Send + Unpin + 'static,
    {
        Box::pin(async move {
            let (dial, mut input) = (self.dial_for_appends(), input);
            // openraft backs off while it makes a request, so dialling first would spin on a node that is down.
            let Some(first) = input.next().await else { return Ok(stream::empty().boxed()) };
            if let Some(pulse) = &mut self.pulse {
                let answer = pulse.beat(dial, &first).await.map_err(unreachable)?;
                return Ok(stream::iter([Ok(answer)]).boxed());
            }
            let link = match self.idle.take() {
                Some(link) => link,
                None => dial.await.map_err(unreachable)?,
            };
            let (link, requests) = (Some(link), Some(stream::iter([first]).chain(input)));
            let (deadline, patience) = (Instant::now(), CALL_TIMEOUT);
            let pipeline = Pipeline { peer: self, link, requests, has_sent: false, unanswered: 0, deadline, patience };
            let answers = stream::unfold(pipeline, |mut pipeline| async move {
                let answer = pipeline.next_answer().await.transpose()?;
                pipeline.link.take_if(|_| answer.is_err());
                Some((answer.map_err(|error| unreachable(error).into()), pipeline))
            });
            Ok(answers.boxed())
        })
    }
}

impl NetVote<Types> for Peer {
    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.call(Request::Vote(request)).await
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.call(Request::PreVote(request)).await
    }
}

impl NetTransferLeader<Types> for Peer {
    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        self.call(Request::TransferLeader(request)).await.map(Ok)
    }
}

impl NetSnapshot<Types> for Peer {
    type SnapshotData = Parcel;

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: SnapshotOf<Types, Parcel>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let send = async {
            let Parcel::Through(through) = snapshot.snapshot else { return Err(io::ErrorKind::InvalidInput.into()) };
            let (node, mut link) = (self.node()?, self.dial().await?);
            let sent = transfer::send_snapshot(&node.store, &mut link, vote, snapshot.meta, through).await;
            let problem = sent.as_ref().err().map(|error| format!("a snapshot failed: {error}"));
            node.note_problem(self.id, &self.address, problem);
            sent
        };
        tokio::select! {
            biased;
            closed = cancel => Err(closed.into()),
            vote = send => Ok(SnapshotResponse::new(vote.map_err(unreachable)?)),
        }
    }
}

impl NetBackoff<Types> for Peer {
    fn backoff(&self) -> Option<Backoff> {
        Some(Backoff::new([Duration::from_millis(20)].into_iter().chain(std::iter::repeat(PROBE_PERIOD))))
    }
}
