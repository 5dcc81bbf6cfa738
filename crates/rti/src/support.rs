//! The calls that change nothing and are answered from the replica, and the switches.

use trunkline_fedpro::*;

use crate::catalog::Handle;
use crate::federation::Federation;
use crate::time::logical;
use crate::{Result, exception, require};

const ORDER_NAMES: [(OrderType, &str); 2] = [(OrderType::Receive, "Receive"), (OrderType::Timestamp, "TimeStamp")];

/// The support services name a wrong handle differently from the others.
fn invalid(exception: Exception) -> Exception {
    let kind = match exception.kind {
        ExceptionKind::ObjectClassNotDefined => ExceptionKind::InvalidObjectClassHandle,
        ExceptionKind::InteractionClassNotDefined => ExceptionKind::InvalidInteractionClassHandle,
        other => other,
    };
    kind.because(exception.details)
}

fn found<H: Handle>(id: Option<H::Id>, what: &str, name: &str) -> Result<H> {
    id.map(H::of).ok_or_else(|| exception!(NameNotFound, "there is no {what} called {name:?}"))
}

fn dimensions(ids: &[trunkline_fom::DimensionId]) -> Reply {
    Reply::Dimensions(ids.iter().copied().map(Handle::of).collect())
}

impl Federation {
    /// `None` if the call is not a query.
    pub fn query(&mut self, federate: FederateHandle, call: &Call) -> Result<Option<Reply>> {
        match *call {
            Call::QueryFederationSaveStatus => self.query_save_status(federate),
            Call::QueryFederationRestoreStatus => self.query_restore_status(federate),
            Call::QueryAttributeOwnership { object, ref attributes } => {
                self.query_ownership(federate, object, attributes)?
            }
            Call::QueryAttributeTransportationType { object, attribute } => {
                let state = self.known_with(federate, object, &[attribute])?.0.attribute(attribute);
                let transportation = state.map(|it| it.carriage.transportation).unwrap_or_default();
                self.out
                    .tell(federate, Callback::ReportAttributeTransportationType { object, attribute, transportation });
            }
            Call::QueryInteractionTransportationType { federate: sender, interaction } => {
                self.catalog.interaction(interaction)?;
                let chosen = self
                    .state
                    .members
                    .get(&sender)
                    .map(|it| it.declared.interaction_carriage(interaction, &self.catalog));
                let transportation = chosen.unwrap_or(self.catalog.interaction_carriage(interaction)).transportation;
                let report =
                    Callback::ReportInteractionTransportationType { federate: sender, interaction, transportation };
                self.out.tell(federate, report);
            }
            _ => return self.look_up(federate, call),
        }
        Ok(Some(Reply::Done))
    }

    fn look_up(&self, federate: FederateHandle, call: &Call) -> Result<Option<Reply>> {
        use Call::*;
        let (state, catalog, model) = (&self.state, &self.catalog, &*self.catalog.model);
        let member = &state.members[&federate];
        Ok(Some(match *call {
            IsAttributeOwnedByFederate { object, attribute } => {
                Reply::Bool(self.known_with(federate, object, &[attribute])?.0.is_owned(attribute, federate))
            }
            QueryGalt => Reply::TimeQuery(self.galts().of(federate).map(|galt| logical(galt.time))),
            QueryLits => Reply::TimeQuery(self.lits(federate).map(logical)),
            QueryLogicalTime => Reply::Time(logical(self.seats[&federate].granted)),
            QueryLookahead => {
                self.require_regulating(federate)?;
                let lookahead = member.clock.actual_lookahead(state.time_type).unwrap_or_default();
                Reply::Interval(LogicalTimeInterval::from_bytes(lookahead.0.to_be_bytes()))
            }

            GetFederateHandle { ref name } => {
                let named = state.members.iter().find(|(_, member)| member.name == *name);
                Reply::Federate(
                    *named.ok_or_else(|| exception!(NameNotFound, "no federate called {name:?} is joined"))?.0,
                )
            }
            GetFederateName { federate } => {
                let resigned =
                    (1..=state.last_federate).contains(&federate.0) && !state.members.contains_key(&federate);
                require!(!resigned, FederateHandleNotKnown, "federate {federate} has resigned");
                Reply::Name(state.named_member(federate)?.name.clone())
            }
            GetObjectClassHandle { ref name } => {
                Reply::ObjectClass(found(model.object_class(name), "object class", name)?)
            }
            GetObjectClassName { class } => Reply::Name(catalog.class(class).map_err(invalid)?.name.clone()),
            GetKnownObjectClassHandle { object } => Reply::ObjectClass(self.known(federate, object)?.1.class),
            GetObjectInstanceHandle { ref name } => {
                let mut candidates = state.names.get(name).into_iter().chain(&state.deleted).copied();
                let known =
                    candidates.find(|&it| self.known(federate, it).is_ok_and(|(object, _)| object.name == *name));
                Reply::Object(
                    known.ok_or_else(|| exception!(ObjectInstanceNotKnown, "the federate knows no {name:?}"))?,
                )
            }
            GetObjectInstanceName { object } => Reply::Name(self.known(federate, object)?.0.name.clone()),
            GetAttributeHandle { class, ref name } => {
                let what = format!("attribute of {}", catalog.class(class).map_err(invalid)?.name);
                Reply::Attribute(found(model.attribute(class.id(), name), &what, name)?)
            }
            GetAttributeName { class, attribute } => {
                catalog.class(class).map_err(invalid)?;
                let exists = attribute.id().index() < model.attributes().len();
                require!(exists, InvalidAttributeHandle, "no attribute has the handle {attribute}");
                catalog.check_attributes(class, &[attribute])?;
                Reply::Name(catalog.attribute_name(attribute).into())
            }
            GetUpdateRateValue { ref rate } => Reply::Rate(catalog.rate(Some(rate))?),
            GetUpdateRateValueForAttribute { object, attribute } => {
                let (_, known) = self.known_with(federate, object, &[attribute])?;
                let interest = member.declared.subscribed.get(&known.class).and_then(|it| it.get(&attribute));
                let subscribed = || interest?.all_terms().reduce(crate::declarations::Terms::join);
                Reply::Rate(known.scope.get(&attribute).copied().or_else(subscribed).map_or(0.0, |terms| terms.rate))
            }
            GetInteractionClassHandle { ref name } => {
                Reply::InteractionClass(found(model.interaction_class(name), "interaction class", name)?)
            }
            GetInteractionClassName { interaction } => {
                Reply::Name(catalog.interaction(interaction).map_err(invalid)?.name.clone())
            }
            GetParameterHandle { interaction, ref name } => {
                let what = format!("parameter of {}", catalog.interaction(interaction).map_err(invalid)?.name);
                Reply::Parameter(found(model.parameter(interaction.id(), name), &what, name)?)
            }
            GetParameterName { interaction, parameter } => {
                catalog.interaction(interaction).map_err(invalid)?;
                let exists = parameter.id().index() < model.parameters().len();
                require!(exists, InvalidParameterHandle, "no parameter has the handle {parameter}");
                catalog.check_parameter(interaction, parameter)?;
                Reply::Name(model[parameter.id()].name.clone())
            }
            GetOrderType { ref name } => {
                let named = ORDER_NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
                Reply::Order(
                    named.ok_or_else(|| exception!(InvalidOrderName, "{name:?} is neither Receive nor TimeStamp"))?.0,
                )
            }
            GetOrderName { order } => Reply::Name(ORDER_NAMES[order as usize].1.into()),
            GetTransportationTypeHandle { ref name } => {
                let named = model.transportation(name).map(Handle::of);
                Reply::Transportation(
                    named
                        .ok_or_else(|| exception!(InvalidTransportationName, "there is no transportation {name:?}"))?,
                )
            }
            GetTransportationTypeName { transportation } => {
                Reply::Name(catalog.transportation(transportation)?.name.clone())
            }
            GetAvailableDimensionsForObjectClass { class } => {
                dimensions(&catalog.class(class).map_err(invalid)?.dimensions)
            }
            GetAvailableDimensionsForInteractionClass { interaction } => {
                dimensions(&catalog.interaction(interaction).map_err(invalid)?.dimensions)
            }
            GetDimensionHandle { ref name } => Reply::Dimension(found(model.dimension(name), "dimension", name)?),
            GetDimensionName { dimension } => Reply::Name(catalog.dimension(dimension)?.name.clone()),
            GetDimensionUpperBound { dimension } => Reply::Number(catalog.upper_bound(dimension)?),
            GetDimensionHandleSet { region } => Reply::Dimensions(state.regions.get(region)?.dimensions.clone()),
            GetRangeBounds { region, dimension } => Reply::Range(self.range(federate, region, dimension)?.bounds()),
            NormalizeServiceGroup { group } => Reply::Number(group as u32),
            NormalizeFederateHandle { federate } => {
                let given = (1..=state.last_federate).contains(&federate.0);
                require!(given, InvalidFederateHandle, "no federate has ever had the handle {federate}");
                Reply::Number(federate.0)
            }
            NormalizeObjectClassHandle { class } => {
                catalog.class(class).map(|_| Reply::Number(class.0)).map_err(invalid)?
            }
            NormalizeInteractionClassHandle { interaction } => {
                catalog.interaction(interaction).map(|_| Reply::Number(interaction.0)).map_err(invalid)?
            }
            NormalizeObjectInstanceHandle { object } => {
                let given = (1..=state.last_object).contains(&object.0);
                require!(given, InvalidObjectInstanceHandle, "no object has ever had the handle {object}");
                Reply::Number((object.0 % i32::MAX as u64) as u32)
            }

            GetObjectClassRelevanceAdvisorySwitch => Reply::Bool(member.switches.class_relevance),
            GetAttributeRelevanceAdvisorySwitch => Reply::Bool(member.switches.attribute_relevance),
            GetAttributeScopeAdvisorySwitch => Reply::Bool(member.switches.attribute_scope),
            GetInteractionRelevanceAdvisorySwitch => Reply::Bool(member.switches.interaction_relevance),
            GetConveyRegionDesignatorSetsSwitch => Reply::Bool(member.switches.convey_regions),
            GetAutomaticResignDirective => Reply::ResignAction(member.switches.automatic_resign),
            GetServiceReportingSwitch => Reply::Bool(member.switches.service_reporting),
            GetExceptionReportingSwitch => Reply::Bool(member.switches.exception_reporting),
            GetSendServiceReportsToFileSwitch => Reply::Bool(member.switches.reports_to_file),
            GetAutoProvideSwitch => Reply::Bool(state.auto_provide),
            GetDelaySubscriptionEvaluationSwitch => Reply::Bool(model.switches().delay_subscription_evaluation),
            GetAdvisoriesUseKnownClassSwitch => Reply::Bool(model.switches().advisories_use_known_class),
            GetAllowRelaxedDdmSwitch => Reply::Bool(model.switches().allow_relaxed_ddm),
            GetNonRegulatedGrantSwitch => Reply::Bool(model.switches().non_regulated_grant),
            _ => return Ok(None),
        }))
    }

    /// An advisory that is switched on catches up with what has changed while it was off.
    pub fn set_switch(&mut self, federate: FederateHandle, call: &Call) -> Result<()> {
        let reports = self.service_report_class();
        let member = self.state.member(federate);
        let switches = &mut member.switches;
        match *call {
            Call::SetObjectClassRelevanceAdvisorySwitch { enabled } => switches.class_relevance = enabled,
            Call::SetInteractionRelevanceAdvisorySwitch { enabled } => switches.interaction_relevance = enabled,
            Call::SetAttributeScopeAdvisorySwitch { enabled } => switches.attribute_scope = enabled,
            Call::SetConveyRegionDesignatorSetsSwitch { enabled } => switches.convey_regions = enabled,
            Call::SetExceptionReportingSwitch { enabled } => switches.exception_reporting = enabled,
            Call::SetSendServiceReportsToFileSwitch { enabled } => switches.reports_to_file = enabled,
            Call::SetAutomaticResignDirective { action } => switches.automatic_resign = action,
            Call::SetAttributeRelevanceAdvisorySwitch { enabled } => {
                switches.attribute_relevance = enabled;
                self.state.objects_where(|it| it.has_owner(federate)).into_iter().for_each(|it| self.advise_owners(it));
            }
            Call::SetServiceReportingSwitch { enabled } => {
                let subscribed =
                    reports.is_some_and(|class| member.declared.interactions_subscribed.contains_key(&class));
                require!(
                    !(enabled && subscribed),
                    ReportServiceInvocationsAreSubscribed,
                    "the federate subscribes to the reports"
                );
                switches.service_reporting = enabled;
                self.out.reported.remove(&federate);
                self.out.reported.extend(self.out.client(federate).filter(|_| enabled).map(|_| federate));
            }
            _ => return Err(exception!(RtiInternalError, "{} is not a call that the coordinator orders", call.name())),
        }
        self.advise_publishers(None, None);
        Ok(())
    }
}
