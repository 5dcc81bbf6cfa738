//! The services that need no membership: connecting, and creating, listing, joining and destroying federations.

use trunkline_fedpro::*;

use super::Node;
use crate::catalog::{Catalog, STANDARD_MIM, Source};
use crate::federation::{Attachment, Caller, Federation, FederationId, Join, Operation, State, check_name};
use crate::limits::FEDERATIONS_MAX;
use crate::time::TimeType;
use crate::{ClientId, Effect, Result, exception, require};

/// How FedProClient's adapter for the API of 2010 makes itself known, in the additional settings.
const EVOLVED_SETTING: &str = "API.version=IEEE 1516-2010";

enum Step {
    Answered(Reply),
    Order(FederationId, Operation),
    /// Until the other processes have settled who creates the federation.
    Wait,
}

impl Node {
    /// Gives the call back if it has to wait.
    pub(super) fn try_call(&mut self, client: ClientId, token: u64, call: Call) -> Option<Call> {
        let caller = Caller::Federate { token };
        let state = self.clients.get(&client)?;
        let [federation, destroying] = [state.federation, state.destroying].map(|id| self.federations.get(&id?));
        if federation.into_iter().chain(destroying).any(|federation| federation.is_busy(client)) {
            return Some(call);
        }
        let member = federation.and_then(|federation| Some((federation.id, federation.out.federate(client)?)));
        if let Some((id, federate)) = member.filter(|_| needs_membership(&call)) {
            let waits = self.with(id, |federation| federation.call(client, federate, caller, call))??;
            // At the coordinator, what it waited for is done already.
            return self.try_call(client, token, waits);
        }
        let result = match self.step(client, member.map(|(id, _)| id), &call) {
            Ok(Step::Wait) => return Some(call),
            Ok(Step::Order(id, operation)) => {
                let state = self.clients.get_mut(&client)?;
                let destroys = matches!(operation, Operation::Destroy);
                *(if destroys { &mut state.destroying } else { &mut state.federation }) = Some(id);
                self.with(id, |federation| federation.submit_call(client, caller, None, operation));
                return None;
            }
            Ok(Step::Answered(reply)) => Ok(reply),
            Err(exception) => Err(exception),
        };
        self.effects.push(Effect::Reply { client, token, result });
        None
    }

    fn step(&mut self, id: ClientId, joined: Option<FederationId>, call: &Call) -> Result<Step> {
        let client = self.clients.get_mut(&id).expect("the client is attached");
        if let Call::Connect { configuration, .. } = call {
            require!(!client.connected, AlreadyConnected, "the federate is connected");
            client.connected = true;
            client.evolved = configuration.as_ref().is_some_and(|it| it.additional_settings.contains(EVOLVED_SETTING));
            let used = configuration.is_some();
            let address_used = configuration.as_ref().is_some_and(|it| !it.address.is_empty());
            let result = ConfigurationResult { configuration_used: used, address_used, ..Default::default() };
            return Ok(Step::Answered(Reply::Connected(result)));
        }
        if matches!(call, Call::Disconnect) {
            require!(joined.is_none(), FederateIsExecutionMember, "the federate must resign first");
            client.connected = false;
            return Ok(Step::Answered(Reply::Done));
        }
        require!(client.connected, NotConnected, "the federate has not called connect");
        match call {
            Call::CreateFederationExecution { federation, modules, mim, time_implementation } => {
                let exists = self.find(federation).is_some();
                require!(!exists, FederationExecutionAlreadyExists, "the federation {federation:?} exists");
                check_name(federation)?;
                if !self.claim(federation) {
                    return Ok(Step::Wait);
                }
                self.create(federation, modules, mim.as_ref(), time_implementation.as_deref().unwrap_or_default())?;
            }
            Call::DestroyFederationExecution { federation }
            | Call::JoinFederationExecution { federation, .. }
            | Call::ListFederationExecutionMembers { federation }
                if self.find(federation).is_none() && self.claims.is_claimed(federation) =>
            {
                return Ok(Step::Wait);
            }
            Call::DestroyFederationExecution { federation } => {
                return Ok(Step::Order(self.existing(federation)?, Operation::Destroy));
            }
            Call::JoinFederationExecution { name, federate_type, federation, modules } => {
                require!(joined.is_none(), FederateAlreadyExecutionMember, "the federate is joined");
                let client = &self.clients[&id];
                let (host, evolved) = (client.host.clone(), client.evolved);
                let join = Join {
                    name: name.clone(),
                    federate_type: federate_type.clone(),
                    attachment: Attachment { node: self.id, client: Some(id), host, evolved },
                    modules: modules.iter().map(Source::of).collect::<Result<_>>()?,
                };
                return Ok(Step::Order(self.existing(federation)?, Operation::Join(join)));
            }
            Call::ListFederationExecutions => {
                let describe = |it: &Federation| FederationInformation {
                    name: it.name.to_string(),
                    time_implementation: it.time_type().name().into(),
                };
                let found = self.federations.values().filter(|it| self.find(&it.name) == Some(it.id));
                self.tell(id, Callback::ReportFederationExecutions { federations: found.map(describe).collect() });
            }
            Call::ListFederationExecutionMembers { federation } => self.list_members(id, federation.clone()),
            _ => return Err(exception!(FederateNotExecutionMember, "the federate has not joined a federation")),
        }
        Ok(Step::Answered(Reply::Done))
    }

    fn existing(&self, name: &str) -> Result<FederationId> {
        self.find(name).ok_or_else(|| exception!(FederationExecutionDoesNotExist, "there is no federation {name:?}"))
    }

    fn create(&mut self, name: &str, modules: &[FomModule], mim: Option<&FomModule>, time: &str) -> Result<()> {
        let room = self.federations.len() < FEDERATIONS_MAX;
        require!(room, RtiInternalError, "there are already {FEDERATIONS_MAX} federations");
        let time_type = TimeType::named(time).ok_or_else(|| {
            exception!(CouldNotCreateLogicalTimeFactory, "{time:?} is neither HLAfloat64Time nor HLAinteger64Time")
        })?;
        let mim = mim.map(read_mim).transpose()?;
        let designator = mim.as_ref().map(|mim| mim.designator.clone());
        let sources = mim.map(Ok).into_iter().chain(modules.iter().map(Source::of)).collect::<Result<_>>()?;
        let catalog = Catalog::new(&[sources])?;
        let state = State::new(time_type, &catalog, designator);
        let id = FederationId { coordinator: self.id, serial: self.serial() };
        self.install(Federation::create(id, name, catalog, state, self.now));
        for peer in self.peers.up() {
            self.with(id, |federation| federation.add_node(peer));
        }
        Ok(())
    }

    fn list_members(&mut self, client: ClientId, federation: String) {
        let callback = match self.find(&federation) {
            Some(id) => {
                let members = self.federations[&id].state.federates().map(|(_, member)| MemberInformation {
                    name: member.name.clone(),
                    federate_type: member.federate_type.clone(),
                });
                Callback::ReportFederationExecutionMembers { federation, members: members.collect() }
            }
            None => Callback::ReportFederationExecutionDoesNotExist { federation },
        };
        self.tell(client, callback);
    }
}

fn needs_membership(call: &Call) -> bool {
    !matches!(
        call,
        Call::Connect { .. }
            | Call::Disconnect
            | Call::CreateFederationExecution { .. }
            | Call::DestroyFederationExecution { .. }
            | Call::ListFederationExecutions
            | Call::ListFederationExecutionMembers { .. }
            | Call::JoinFederationExecution { .. }
    )
}

/// A management model has exceptions of its own.
fn read_mim(module: &FomModule) -> Result<Source> {
    let (FomModule::File { name, .. } | FomModule::Url(name)) = module else { return Source::of(module) };
    require!(name != STANDARD_MIM, DesignatorIsHlaStandardMim, "the standard management model needs no naming");
    Source::of(module).and_then(|source| source.parse().map(|_| source)).map_err(|exception| {
        let kind = match exception.kind {
            ExceptionKind::CouldNotOpenFom => ExceptionKind::CouldNotOpenMim,
            ExceptionKind::ErrorReadingFom => ExceptionKind::ErrorReadingMim,
            _ => ExceptionKind::InvalidMim,
        };
        kind.because(exception.details)
    })
}
