//! Joining, resigning, being lost, and the end of a federation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use super::{Attachment, Federation, Member, Seat, Switches};
use crate::catalog::{Catalog, PRIVILEGE_TO_DELETE, Source};
use crate::limits::{FEDERATES_MAX, NAME_BYTES_MAX};
use crate::messages::SERIAL_BITS;
use crate::objects::Object;
use crate::wire::Blob;
use crate::{NodeId, Result, Tap, require};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Join {
    pub name: Option<String>,
    pub federate_type: String,
    pub attachment: Attachment,
    pub modules: Vec<Source>,
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    require!(name.len() <= NAME_BYTES_MAX, RtiInternalError, "a name or label has at most {NAME_BYTES_MAX} bytes");
    Ok(())
}

/// What a resign action does.
#[derive(Clone, Copy)]
struct Parting {
    cancels: bool,
    deletes: bool,
    divests: bool,
}

impl From<ResignAction> for Parting {
    fn from(action: ResignAction) -> Self {
        use ResignAction::*;
        Self {
            cancels: matches!(action, CancelPendingOwnershipAcquisitions | CancelThenDeleteThenDivest),
            deletes: matches!(action, DeleteObjects | DeleteObjectsThenDivest | CancelThenDeleteThenDivest),
            divests: matches!(
                action,
                UnconditionallyDivestAttributes | DeleteObjectsThenDivest | CancelThenDeleteThenDivest
            ),
        }
    }
}

impl Federation {
    pub fn join(&mut self, Join { name, federate_type, attachment, modules }: Join) -> Result<Joined> {
        self.progress.require_idle()?;
        let federate = FederateHandle(self.state.last_federate + 1);
        let room = self.state.members.len() < FEDERATES_MAX;
        require!(room, RtiInternalError, "a federation has at most {FEDERATES_MAX} federates");
        let numbered = u64::from(federate.0) >> (u64::BITS - SERIAL_BITS) == 0;
        require!(numbered, RtiInternalError, "the federation has used all its federate handles");
        let taken = |name: &str| self.state.members.values().any(|member| member.name == name);
        let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| {
            let names = (federate.0..).map(|number| format!("HLAfederate{number}"));
            names.into_iter().find(|name| !taken(name)).unwrap_or_default()
        });
        check_name(&name)?;
        check_name(&federate_type)?;
        require!(!taken(&name), FederateNameAlreadyInUse, "a federate called {name:?} is joined");
        if let Some(catalog) = self.catalog.extended(&modules)? {
            self.adopt(catalog);
        }

        self.state.last_federate = federate.0;
        let member = Member {
            name,
            federate_type,
            attachment,
            modules: modules.into_iter().map(|source| source.designator).collect(),
            clock: Default::default(),
            switches: Switches::of(&self.catalog),
            declared: Default::default(),
            attribute_defaults: BTreeMap::new(),
            last_region: 0,
            management_object: None,
        };
        let plain = member.is_plain();
        self.state.members.insert(federate, member);
        self.take_seat(federate, Seat::default());
        if !plain {
            self.tap_time(federate, true);
            self.register_federate_object(federate);
            self.join_points(federate);
        }
        Ok(Joined { federate, time_implementation: self.time_type().name().into() })
    }

    /// Does nothing for a member of another node.
    pub fn take_seat(&mut self, federate: FederateHandle, seat: Seat) {
        let member = &self.state.members[&federate];
        if member.attachment.node == self.here {
            self.seats.insert(federate, seat);
            if let Some(client) = member.attachment.client {
                self.out.bind(federate, client);
                if member.switches.service_reporting {
                    self.out.reported.insert(federate);
                }
            }
        }
    }

    /// Takes a model that has grown. HLA 4 lets a module add attributes to classes that have instances.
    pub fn adopt(&mut self, catalog: Catalog) {
        self.state.objects.values_mut().for_each(|object| object.complete(&catalog));
        self.catalog = catalog;
        self.out.tap(|| Tap::Model(self.catalog.model.clone()));
    }

    pub fn resign(&mut self, federate: FederateHandle, action: ResignAction) -> Result<()> {
        let parting = Parting::from(action);
        for object in self.state.objects.values().filter(|object| object.deletion.is_none()) {
            let name = &object.name;
            let acquiring = !parting.cancels && object.attributes.iter().any(|it| it.is_wanted_by(federate));
            require!(!acquiring, OwnershipAcquisitionPending, "the federate is acquiring attributes of {name}");
            let goes = parting.divests || (parting.deletes && object.is_owned(PRIVILEGE_TO_DELETE, federate));
            require!(
                goes || !object.has_owner(federate),
                FederateOwnsAttributes,
                "the federate owns attributes of {name}"
            );
        }
        self.remove_member(federate, parting.deletes);
        Ok(())
    }

    /// Follows the automatic resign directive. Whatever that leaves is cancelled and divested.
    pub fn lose(&mut self, federate: FederateHandle, reason: &str) {
        let member = &self.state.members[&federate];
        let deletes = Parting::from(member.switches.automatic_resign).deletes;
        self.out.log(format!("the federate {:?} is lost: {reason}", member.name));
        self.report_lost(federate, reason);
        self.remove_member(federate, deletes);
    }

    pub(super) fn lose_federates_of(&mut self, node: NodeId) {
        let lost: Vec<_> = self.state.federates().filter(|(_, it)| it.attachment.node == node).map(|it| it.0).collect();
        self.drop_unreported(&lost);
        self.lose_storing_node(node);
        lost.into_iter().for_each(|federate| self.lose(federate, "its process is lost"));
    }

    pub fn remove_member(&mut self, federate: FederateHandle, deletes: bool) {
        self.out.unbind(federate);
        self.seats.remove(&federate);
        self.leave_progress(federate);
        self.withdraw_declarations(federate);
        for handle in self.state.objects_where(|object| object.known.contains_key(&federate)) {
            let object: &Object = &self.state.objects[&handle];
            if deletes && object.deletion.is_none() && object.is_owned(PRIVILEGE_TO_DELETE, federate) {
                self.remove_object(federate, handle, Blob::default(), None);
            } else {
                self.forget(federate, handle);
            }
        }
        self.state.reserved.retain(|_, holder| *holder != federate);
        self.remove_federate_object(federate);
        self.delete_regions_of(federate);
        self.tap_time(federate, false);
        self.leave_points(federate);
        self.state.members.remove(&federate);
        self.advise_publishers(None, None);
        self.advance();
        self.purge_deleted();
    }

    pub(super) fn destroy(&mut self) -> Result<()> {
        let names: Vec<&str> = self.state.federates().map(|(_, member)| member.name.as_str()).collect();
        require!(names.is_empty(), FederatesCurrentlyJoined, "{} still has {}", self.name, names.join(", "));
        self.end();
        Ok(())
    }
}
