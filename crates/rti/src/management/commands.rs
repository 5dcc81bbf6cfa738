//! Carries out the interactions that federates send to the RTI.

use std::collections::BTreeMap;
use std::time::Duration;

use trunkline_fedpro::*;

use super::encoding::{read_handles, read_number, read_opaque, read_text};
use crate::catalog::{Handle, RELIABLE};
use crate::federation::{Caller, Federation, RTI};
use crate::messages::{Message, Subject, parameters};
use crate::wire::Blob;

/// Why an interaction was not carried out.
pub(super) struct Fault {
    cause: String,
    in_parameters: bool,
}

impl Fault {
    pub fn in_parameters(cause: String) -> Self {
        Self { cause, in_parameters: true }
    }

    pub fn unknown() -> Self {
        Self { cause: "the RTI does nothing for this class".into(), in_parameters: false }
    }
}

impl From<Exception> for Fault {
    fn from(exception: Exception) -> Self {
        Self { cause: exception.to_string(), in_parameters: false }
    }
}

/// The parameters of an interaction, by name.
pub(super) struct Given(BTreeMap<String, Bytes>);

impl Given {
    fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn read<T>(&self, name: &str, read: impl FnOnce(&[u8]) -> Option<T>) -> Result<T, Fault> {
        let bytes = self.0.get(name).ok_or_else(|| Fault::in_parameters(format!("{name} is missing")))?;
        read(bytes).ok_or_else(|| Fault::in_parameters(format!("{name} is not a value of its data type")))
    }

    pub fn number(&self, name: &str) -> Result<u32, Fault> {
        self.read(name, read_number).map(u32::from_be_bytes)
    }

    pub fn text(&self, name: &str) -> Result<String, Fault> {
        self.read(name, read_text)
    }

    /// One of `all`, which count from `first`.
    fn choice<T: Copy>(&self, name: &str, all: &[T], first: bool) -> Result<T, Fault> {
        self.read(name, |bytes| {
            all.get(u32::from_be_bytes(read_number(bytes)?).checked_sub(first.into())? as usize).copied()
        })
    }

    fn flag(&self, name: &str) -> Result<bool, Fault> {
        self.choice(name, &[false, true], false)
    }

    pub fn object(&self) -> Result<ObjectInstanceHandle, Fault> {
        self.read("HLAobjectInstance", read_number).map(u64::from_be_bytes).map(ObjectInstanceHandle)
    }

    fn list<H>(&self, name: &str, handle: fn(u32) -> H) -> Result<Vec<H>, Fault> {
        self.read(name, read_handles).map(|numbers| numbers.into_iter().map(handle).collect())
    }
}

impl Federation {
    /// Whether the RTI acts on interactions of this class.
    pub fn is_for_management(&self, class: InteractionClassHandle) -> bool {
        let class =
            self.catalog.model.interaction_classes().get(class.id().index()).filter(|class| class.is_management);
        class.is_some_and(|class| {
            [".HLAadjust.", ".HLArequest.", ".HLAservice."].iter().any(|it| class.name.contains(it))
        })
    }

    pub fn manage(
        &mut self,
        sender: FederateHandle,
        class: InteractionClassHandle,
        values: ParameterValues,
        tag: Bytes,
    ) {
        let model = self.catalog.model.clone();
        let given = Given(values.iter().map(|(it, value)| (model[it.id()].name.clone(), value.clone())).collect());
        if let Some(seat) = self.seats.get_mut(&sender) {
            seat.counts.interactions_sent.add(RELIABLE, class.0);
            self.route_interaction(
                class,
                Message::new(sender, Subject::Interaction(class), parameters(values), tag, RELIABLE),
            );
        }
        // A subclass that a module adds does what its standard ancestor does.
        let name = &model[class.id()].name;
        let path: Vec<&str> = name.split('.').skip(2).take(3).collect();
        let &[about, kind, command] = &path[..] else { return };
        // The switches of 2010 are the sender's own.
        let subject = match about == "HLAfederation" || (command == "HLAsetSwitches" && !given.has("HLAfederate")) {
            true => Ok(sender),
            false => given.number("HLAfederate").map(FederateHandle).and_then(|federate| {
                let joined = self.state.federates().any(|(other, _)| other == federate);
                joined
                    .then_some(federate)
                    .ok_or_else(|| Fault::in_parameters(format!("federate {federate} is not joined")))
            }),
        };
        let concerned = *subject.as_ref().unwrap_or(&sender);
        let client = self.out.client(concerned);
        let done = subject.and_then(|federate| match (about, kind, client) {
            ("HLAfederation", "HLAadjust", _) => {
                self.progress.require_idle()?;
                given.flag("HLAautoProvide").map(|enabled| self.state.auto_provide = enabled)
            }
            (_, "HLAadjust", _) => self.adjust(federate, command, &given),
            (_, _, None) => Ok(()),
            ("HLAfederation", ..) => self.report_on_federation(command.trim_start_matches("HLArequest"), &given),
            (_, "HLArequest", _) => self.report_on_federate(federate, command.trim_start_matches("HLArequest"), &given),
            (_, _, Some(client)) => {
                self.service(command, &given).map(|call| drop(self.call(client, federate, Caller::Management, call)))
            }
        });
        if let (Err(fault), Some(_)) = (done, client) {
            self.report_management_exception(concerned, name, &fault.cause, fault.in_parameters);
        }
    }

    /// Runs on every node.
    fn adjust(&mut self, federate: FederateHandle, command: &str, given: &Given) -> Result<(), Fault> {
        self.progress.require_idle()?;
        let mut calls = Vec::new();
        match command {
            "HLAsetTiming" => {
                let seconds =
                    given.read("HLAreportPeriod", |it| u64::try_from(i32::from_be_bytes(read_number(it)?)).ok())?;
                self.set_report_period(federate, Duration::from_secs(seconds));
            }
            "HLAmodifyAttributeState" => {
                let attribute = AttributeHandle(given.number("HLAattribute")?);
                self.force_ownership(federate, given.object()?, attribute, given.flag("HLAattributeState")?)?;
            }
            "HLAsetServiceReporting" => {
                calls.push(Call::SetServiceReportingSwitch { enabled: given.flag("HLAreportingState")? })
            }
            "HLAsetExceptionReporting" => {
                calls.push(Call::SetExceptionReportingSwitch { enabled: given.flag("HLAreportingState")? })
            }
            "HLAsetSwitches" => {
                for name in given.0.keys() {
                    let enabled = given.flag(name);
                    calls.push(match name.as_str() {
                        "HLAobjectClassRelevanceAdvisory" => {
                            Call::SetObjectClassRelevanceAdvisorySwitch { enabled: enabled? }
                        }
                        "HLAattributeRelevanceAdvisory" => {
                            Call::SetAttributeRelevanceAdvisorySwitch { enabled: enabled? }
                        }
                        "HLAattributeScopeAdvisory" => Call::SetAttributeScopeAdvisorySwitch { enabled: enabled? },
                        "HLAinteractionRelevanceAdvisory" => {
                            Call::SetInteractionRelevanceAdvisorySwitch { enabled: enabled? }
                        }
                        "HLAconveyRegionDesignatorSets" => {
                            Call::SetConveyRegionDesignatorSetsSwitch { enabled: enabled? }
                        }
                        "HLAserviceReporting" => Call::SetServiceReportingSwitch { enabled: enabled? },
                        "HLAexceptionReporting" => Call::SetExceptionReportingSwitch { enabled: enabled? },
                        "HLAsendServiceReportsToFile" => Call::SetSendServiceReportsToFileSwitch { enabled: enabled? },
                        "HLAautomaticResignAction" => Call::SetAutomaticResignDirective {
                            action: given.choice(name, ResignAction::ALL, !self.is_hla4())?,
                        },
                        _ => continue,
                    });
                }
            }
            _ => return Err(Fault::unknown()),
        }
        Ok(calls.iter().try_for_each(|call| self.set_switch(federate, call))?)
    }

    /// As the standard has it, neither the old owner nor the new one is told.
    fn force_ownership(
        &mut self,
        federate: FederateHandle,
        handle: ObjectInstanceHandle,
        attribute: AttributeHandle,
        owned: bool,
    ) -> Result<(), Exception> {
        let (object, known) = self.known_with(federate, handle, &[attribute])?;
        if object.is_owned(attribute, RTI) || object.deletion.is_some() {
            return Err(self.not_owned(object, attribute));
        }
        match (object.is_owned(attribute, federate), owned) {
            (false, true) => {
                self.published(federate, known.class, &[attribute])?;
                self.set_owner(handle, attribute, Some(federate));
            }
            (true, false) => self.release(handle, &[attribute], &Blob::default()),
            _ => {}
        }
        self.reconcile(handle, None);
        Ok(())
    }

    /// The call that an interaction under `HLAservice` stands for.
    fn service(&self, command: &str, given: &Given) -> Result<Call, Fault> {
        use Call::*;
        let class = || given.number("HLAobjectClass").map(ObjectClassHandle);
        let interaction = || given.number("HLAinteractionClass").map(InteractionClassHandle);
        let attributes = || given.list("HLAattributeList", AttributeHandle);
        let interactions = || given.list("HLAinteractionClassList", InteractionClassHandle);
        let time = || given.read("HLAtimeStamp", read_number).map(LogicalTime::from_bytes);
        let lookahead = || given.read("HLAlookahead", read_number).map(LogicalTimeInterval::from_bytes);
        let order = || given.choice("HLAsendOrder", OrderType::ALL, self.is_hla4());
        let passive = || if given.has("HLAactive") { given.flag("HLAactive").map(|active| !active) } else { Ok(false) };
        Ok(match command.trim_start_matches("HLA") {
            "resignFederationExecution" => ResignFederationExecution {
                action: given.choice("HLAresignAction", ResignAction::ALL, !self.is_hla4())?,
            },
            "synchronizationPointAchieved" => {
                SynchronizationPointAchieved { label: given.text("HLAlabel")?, successful: true }
            }
            "federateSaveBegun" => FederateSaveBegun,
            "federateSaveComplete" if given.flag("HLAsuccessIndicator")? => FederateSaveComplete,
            "federateSaveComplete" => FederateSaveNotComplete,
            "federateRestoreComplete" if given.flag("HLAsuccessIndicator")? => FederateRestoreComplete,
            "federateRestoreComplete" => FederateRestoreNotComplete,
            "publishObjectClassAttributes" => {
                PublishObjectClassAttributes { class: class()?, attributes: attributes()? }
            }
            "unpublishObjectClassAttributes" => {
                UnpublishObjectClassAttributes { class: class()?, attributes: attributes()? }
            }
            "publishInteractionClass" => PublishInteractionClass { interaction: interaction()? },
            "unpublishInteractionClass" => UnpublishInteractionClass { interaction: interaction()? },
            "publishObjectClassDirectedInteractions" => {
                PublishObjectClassDirectedInteractions { class: class()?, interactions: interactions()? }
            }
            "unpublishObjectClassDirectedInteractions" => {
                UnpublishObjectClassDirectedInteractions { class: class()?, interactions: Some(interactions()?) }
            }
            "subscribeObjectClassAttributes" => SubscribeObjectClassAttributes {
                class: class()?,
                attributes: attributes()?,
                rate: None,
                passive: passive()?,
            },
            "unsubscribeObjectClassAttributes" => {
                UnsubscribeObjectClassAttributes { class: class()?, attributes: attributes()? }
            }
            "subscribeInteractionClass" => {
                SubscribeInteractionClass { interaction: interaction()?, passive: passive()? }
            }
            "unsubscribeInteractionClass" => UnsubscribeInteractionClass { interaction: interaction()? },
            "subscribeObjectClassDirectedInteractions" => SubscribeObjectClassDirectedInteractions {
                class: class()?,
                interactions: interactions()?,
                universal: false,
            },
            "unsubscribeObjectClassDirectedInteractions" => {
                UnsubscribeObjectClassDirectedInteractions { class: class()?, interactions: Some(interactions()?) }
            }
            "deleteObjectInstance" => {
                let tag =
                    given.has("HLAtag").then(|| given.read("HLAtag", |it| read_opaque(it).map(Bytes::copy_from_slice)));
                let timed = given.read("HLAtimeStamp", |bytes| (bytes.len() > 4).then_some(())).is_ok();
                let (tag, time) = (tag.transpose()?.unwrap_or_default(), timed.then(time).transpose()?);
                DeleteObjectInstance { object: given.object()?, tag, time }
            }
            "localDeleteObjectInstance" => LocalDeleteObjectInstance { object: given.object()? },
            "requestAttributeTransportationTypeChange" => {
                let (object, transportation) = (given.object()?, self.read_transportation(given)?);
                RequestAttributeTransportationTypeChange { object, attributes: attributes()?, transportation }
            }
            "requestInteractionTransportationTypeChange" => {
                let transportation = self.read_transportation(given)?;
                RequestInteractionTransportationTypeChange { interaction: interaction()?, transportation }
            }
            "unconditionalAttributeOwnershipDivestiture" => UnconditionalAttributeOwnershipDivestiture {
                object: given.object()?,
                attributes: attributes()?,
                tag: Bytes::new(),
            },
            "enableTimeRegulation" => EnableTimeRegulation { lookahead: lookahead()? },
            "disableTimeRegulation" => DisableTimeRegulation,
            "enableTimeConstrained" => EnableTimeConstrained,
            "disableTimeConstrained" => DisableTimeConstrained,
            "timeAdvanceRequest" => TimeAdvanceRequest { time: time()? },
            "timeAdvanceRequestAvailable" => TimeAdvanceRequestAvailable { time: time()? },
            "nextMessageRequest" => NextMessageRequest { time: time()? },
            "nextMessageRequestAvailable" => NextMessageRequestAvailable { time: time()? },
            "flushQueueRequest" => FlushQueueRequest { time: time()? },
            "enableAsynchronousDelivery" => EnableAsynchronousDelivery,
            "disableAsynchronousDelivery" => DisableAsynchronousDelivery,
            "modifyLookahead" => ModifyLookahead { lookahead: lookahead()? },
            "changeAttributeOrderType" => {
                ChangeAttributeOrderType { object: given.object()?, attributes: attributes()?, order: order()? }
            }
            "changeInteractionOrderType" => ChangeInteractionOrderType { interaction: interaction()?, order: order()? },
            _ => return Err(Fault::unknown()),
        })
    }
}
