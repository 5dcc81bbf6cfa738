//! Routes a member's call: answered from this replica, sent as a message, or ordered as an operation.

use trunkline_fedpro::*;

use super::replication::Outstanding;
use super::{Caller, Federation, Operation, Proposal};
use crate::management::Invocation;
use crate::messages::Sending;
use crate::time::Service;
use crate::{ClientId, Effect, Result, exception};

enum Step {
    Answered(Reply),
    Order(Operation),
}

impl Federation {
    /// Gives the call back if it must wait for an operation that it has submitted.
    pub fn call(&mut self, client: ClientId, federate: FederateHandle, caller: Caller, call: Call) -> Option<Call> {
        if let Call::UpdateAttributeValues { object, .. } = call
            && self.state.objects.get(&object).is_some_and(|object| object.awaits_rediscovery)
            && self.progress.is_idle()
        {
            self.submit(Some(federate), Operation::Rediscover(object));
            return Some(call);
        }
        let (invocation, position) = (self.invocation(federate, caller, &call), self.out.effects.len());
        match self.step(federate, call) {
            Ok(Step::Order(operation)) => self.submit_call(client, caller, Some(invocation), operation),
            Ok(Step::Answered(reply)) => self.answer(client, caller, Some(invocation), Ok(reply), position),
            Err(exception) => self.answer(client, caller, Some(invocation), Err(exception), position),
        }
        None
    }

    fn step(&mut self, federate: FederateHandle, call: Call) -> Result<Step> {
        self.permit(&call)?;
        let sent = |retraction| Step::Answered(Reply::Retraction(retraction));
        Ok(match call {
            Call::UpdateAttributeValues { object, values, tag, time } => {
                sent(self.update(Sending { federate, values, tag, time }, object)?)
            }
            Call::SendInteraction { interaction, ref parameters, .. } if self.is_for_management(interaction) => {
                self.check_interaction(federate, interaction, parameters)?;
                Step::Order(Operation::Call(call))
            }
            Call::SendInteraction { interaction, parameters: values, tag, time } => {
                sent(self.send_interaction(Sending { federate, values, tag, time }, interaction, None)?)
            }
            Call::SendInteractionWithRegions { interaction, parameters: values, regions, tag, time } => {
                sent(self.send_interaction(Sending { federate, values, tag, time }, interaction, Some(&regions))?)
            }
            Call::SendDirectedInteraction { interaction, object, parameters: values, tag, time } => {
                sent(self.send_directed(Sending { federate, values, tag, time }, interaction, object)?)
            }
            Call::DeleteObjectInstance { object, tag, time } => {
                Step::Order(self.prepare_delete(federate, object, tag, time)?)
            }
            Call::Retract { retraction } => Step::Order(self.prepare_retract(federate, retraction)?),
            Call::CommitRegionModifications { regions } => Step::Order(self.prepare_commit(federate, &regions)?),
            Call::SetRangeBounds { region, dimension, bounds } => {
                self.set_range(federate, region, dimension, bounds)?;
                Step::Answered(Reply::Done)
            }
            call => match self.query(federate, &call)? {
                Some(reply) => Step::Answered(reply),
                None => Step::Order(Operation::Call(call)),
            },
        })
    }

    /// Puts the reply at `position`, ahead of the callbacks that the call has caused.
    pub(super) fn answer(
        &mut self,
        client: ClientId,
        caller: Caller,
        invocation: Option<Invocation>,
        result: Outcome,
        position: usize,
    ) {
        if let Some(invocation) = invocation {
            self.report_invocation(client, invocation, caller, &result);
        }
        if let Caller::Federate { token } = caller {
            self.out.effects.insert(position, Effect::Reply { client, token, result });
        }
    }

    pub(super) fn apply(&mut self, proposal: Proposal, outstanding: Option<Outstanding>) {
        let position = self.out.effects.len();
        let noted = self.note_timestamps(&proposal.timestamps);
        let outcome = self.operate(proposal);
        if noted && !self.ended {
            self.advance();
        }
        self.management.stale = true;
        if let Some(Outstanding { client, caller, invocation }) = outstanding {
            self.answer(client, caller, invocation, outcome, position);
        }
    }

    fn operate(&mut self, Proposal { node, client, operation, .. }: Proposal) -> Outcome {
        let attached = |member: &super::Member| member.attachment.node == node && member.attachment.client == client;
        let federate = self.state.federates().find(|(_, member)| attached(member)).map(|(handle, _)| handle);
        let member = || federate.ok_or_else(|| exception!(FederateNotExecutionMember, "the federate has resigned"));
        match operation {
            Operation::Call(call) => return self.apply_call(member()?, call),
            Operation::Join(join) => return self.join(join).map(Reply::Joined),
            Operation::Destroy => self.destroy()?,
            Operation::Lose { reason } => self.lose(member()?, &reason),
            Operation::Delete { object, tag, time, retraction } => {
                self.progress.require_idle()?;
                return self.delete(member()?, object, tag, time, retraction).map(Reply::Retraction);
            }
            Operation::Forget(object) => self.forget_removed(member()?, object),
            Operation::Rediscover(object) => self.rediscover(object),
            Operation::Retract(sent) => self.retract(member()?, &sent)?,
            Operation::Readvance(request) => self.readvance(member()?, request),
            Operation::Commit(regions) => self.commit(member()?, regions)?,
            Operation::Report => {}
            Operation::BeginSave => self.begin_save(),
            Operation::SaveSeats { attempt, seats } => self.collect_seats(attempt, node, seats),
            Operation::Stored { attempt, synced } => self.confirm_stored(attempt, node, synced),
            Operation::Loaded { attempt, save } => self.begin_restore(attempt, save),
            Operation::Plain { writer, change } => self.apply_plain(&writer, change)?,
            Operation::AddNode(node) => self.apply_add_node(node),
            Operation::RemoveNode(node) => self.apply_remove_node(node),
        }
        Ok(Reply::Done)
    }

    fn apply_call(&mut self, f: FederateHandle, call: Call) -> Outcome {
        use Call::*;
        self.permit(&call)?;
        match call {
            ResignFederationExecution { action } => self.resign(f, action),
            RegisterFederationSynchronizationPoint { label, tag, federates } => {
                self.register_point(f, label, &tag, &federates)
            }
            SynchronizationPointAchieved { label, successful } => self.achieve_point(f, &label, successful),
            RequestFederationSave { label, time } => self.request_save(f, label, time),
            FederateSaveBegun => self.save_begun(f),
            FederateSaveComplete => self.save_complete(f, true),
            FederateSaveNotComplete => self.save_complete(f, false),
            AbortFederationSave => self.abort_save(),
            RequestFederationRestore { label } => self.request_restore(f, label),
            FederateRestoreComplete => self.restore_complete(f, true),
            FederateRestoreNotComplete => self.restore_complete(f, false),
            AbortFederationRestore => self.abort_restore(),

            PublishObjectClassAttributes { class, attributes } => self.publish(f, class, &attributes),
            UnpublishObjectClass { class } => self.unpublish(f, class, None),
            UnpublishObjectClassAttributes { class, attributes } => self.unpublish(f, class, Some(&attributes)),
            PublishInteractionClass { interaction } => self.publish_interaction(f, interaction, true),
            UnpublishInteractionClass { interaction } => self.publish_interaction(f, interaction, false),
            PublishObjectClassDirectedInteractions { class, interactions } => {
                self.publish_directed(f, class, &interactions)
            }
            UnpublishObjectClassDirectedInteractions { class, interactions } => {
                self.unpublish_directed(f, class, interactions.as_deref())
            }
            SubscribeObjectClassAttributes { class, attributes, rate, passive } => {
                self.subscribe(f, class, &attributes, !passive, rate.as_deref())
            }
            UnsubscribeObjectClass { class } => self.unsubscribe(f, class, None),
            UnsubscribeObjectClassAttributes { class, attributes } => self.unsubscribe(f, class, Some(&attributes)),
            SubscribeInteractionClass { interaction, passive } => {
                self.subscribe_interaction(f, interaction, None, Some(!passive))
            }
            UnsubscribeInteractionClass { interaction } => self.subscribe_interaction(f, interaction, None, None),
            SubscribeObjectClassDirectedInteractions { class, interactions, universal } => {
                self.subscribe_directed(f, class, &interactions, universal)
            }
            UnsubscribeObjectClassDirectedInteractions { class, interactions } => {
                self.unsubscribe_directed(f, class, interactions.as_deref())
            }

            ReserveObjectInstanceName { name } => self.reserve_name(f, name),
            ReleaseObjectInstanceName { name } => self.release_names(f, &[name]),
            ReserveMultipleObjectInstanceNames { names } => self.reserve_names(f, names),
            ReleaseMultipleObjectInstanceNames { names } => self.release_names(f, &names),
            RegisterObjectInstance { class, name } => {
                return self.register(f, class, name, &Vec::new()).map(Reply::Object);
            }
            SendInteraction { interaction, parameters, tag, .. } => {
                self.manage(f, interaction, parameters, tag);
                return Ok(Reply::Retraction(None));
            }
            LocalDeleteObjectInstance { object } => self.local_delete(f, object),
            RequestInstanceAttributeValueUpdate { object, attributes, tag } => {
                self.request_instance_values(f, object, &attributes, &tag)
            }
            RequestClassAttributeValueUpdate { class, attributes, tag } => {
                self.request_class_values(f, class, &attributes, &tag)
            }
            RequestAttributeTransportationTypeChange { object, attributes, transportation } => {
                self.change_transportation(f, object, attributes, transportation)
            }
            ChangeDefaultAttributeTransportationType { class, attributes, transportation } => {
                self.catalog.transportation(transportation)?;
                self.change_defaults(f, class, &attributes, |carriage| carriage.transportation = transportation)
            }
            RequestInteractionTransportationTypeChange { interaction, transportation } => {
                self.change_interaction_transportation(f, interaction, transportation)
            }

            UnconditionalAttributeOwnershipDivestiture { object, attributes, tag } => {
                self.divest(f, object, &attributes, &tag)
            }
            NegotiatedAttributeOwnershipDivestiture { object, attributes, tag } => {
                self.negotiate_divestiture(f, object, &attributes, &tag)
            }
            ConfirmDivestiture { object, attributes, tag } => self.confirm_divestiture(f, object, &attributes, &tag),
            AttributeOwnershipAcquisition { object, attributes, tag } => {
                self.acquire(f, object, &attributes, &tag, false)
            }
            AttributeOwnershipAcquisitionIfAvailable { object, attributes, tag } => {
                self.acquire(f, object, &attributes, &tag, true)
            }
            AttributeOwnershipReleaseDenied { object, attributes, tag } => {
                self.deny_release(f, object, &attributes, &tag)
            }
            AttributeOwnershipDivestitureIfWanted { object, attributes, tag } => {
                return self.divest_if_wanted(f, object, &attributes, &tag).map(Reply::Attributes);
            }
            CancelNegotiatedAttributeOwnershipDivestiture { object, attributes } => {
                self.cancel_divestiture(f, object, &attributes)
            }
            CancelAttributeOwnershipAcquisition { object, attributes } => {
                self.cancel_acquisition(f, object, attributes)
            }

            EnableTimeRegulation { lookahead } => self.enable_regulation(f, lookahead),
            DisableTimeRegulation => self.disable_regulation(f),
            EnableTimeConstrained => self.enable_constrained(f),
            DisableTimeConstrained => self.disable_constrained(f),
            TimeAdvanceRequest { time } => self.request_advance(f, Service::Advance, time),
            TimeAdvanceRequestAvailable { time } => self.request_advance(f, Service::AdvanceAvailable, time),
            NextMessageRequest { time } => self.request_advance(f, Service::NextMessage, time),
            NextMessageRequestAvailable { time } => self.request_advance(f, Service::NextMessageAvailable, time),
            FlushQueueRequest { time } => self.request_advance(f, Service::Flush, time),
            EnableAsynchronousDelivery => self.set_asynchronous(f, true),
            DisableAsynchronousDelivery => self.set_asynchronous(f, false),
            ModifyLookahead { lookahead } => self.modify_lookahead(f, lookahead),
            ChangeAttributeOrderType { object, attributes, order } => self.change_order(f, object, &attributes, order),
            ChangeDefaultAttributeOrderType { class, attributes, order } => {
                self.change_defaults(f, class, &attributes, |carriage| carriage.order = order)
            }
            ChangeInteractionOrderType { interaction, order } => {
                self.published_interaction(f, interaction).map(|carriage| carriage.order = order)
            }

            CreateRegion { dimensions } => return self.create_region(f, dimensions).map(Reply::Region),
            DeleteRegion { region } => self.delete_region(f, region),
            RegisterObjectInstanceWithRegions { class, pairs, name } => {
                return self.register(f, class, name, &pairs).map(Reply::Object);
            }
            AssociateRegionsForUpdates { object, pairs } => self.associate(f, object, &pairs, true),
            UnassociateRegionsForUpdates { object, pairs } => self.associate(f, object, &pairs, false),
            SubscribeObjectClassAttributesWithRegions { class, pairs, active, rate } => {
                self.subscribe_with_regions(f, class, &pairs, active, rate.as_deref())
            }
            UnsubscribeObjectClassAttributesWithRegions { class, pairs } => {
                self.unsubscribe_with_regions(f, class, &pairs)
            }
            SubscribeInteractionClassWithRegions { interaction, active, regions } => {
                self.subscribe_interaction(f, interaction, Some(&regions), Some(active))
            }
            UnsubscribeInteractionClassWithRegions { interaction, regions } => {
                self.subscribe_interaction(f, interaction, Some(&regions), None)
            }
            RequestAttributeValueUpdateWithRegions { class, pairs, tag } => {
                self.request_region_values(f, class, &pairs, &tag)
            }

            call => self.set_switch(f, &call),
        }
        .map(|()| Reply::Done)
    }
}
