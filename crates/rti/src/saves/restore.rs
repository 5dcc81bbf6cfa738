//! A restore: the requester's node loads the save, the federates restore, and then every node swaps its state.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use super::{Activity, SAVE_VERSION, Saved};
use crate::catalog::Catalog;
use crate::federation::{Federation, Member, check_name};
use crate::wire::{self, Blob};
use crate::{Effect, Result, SavePhase, Tap, exception, require};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Restore {
    pub label: String,
    save: Blob,
    /// By each federate's handle of now: its handle in the save, and whether it has restored.
    federates: BTreeMap<FederateHandle, (FederateHandle, bool)>,
}

/// A save that fits the federation.
struct Fit<'a> {
    saved: Saved<'a>,
    catalog: Catalog,
    handles: BTreeMap<FederateHandle, FederateHandle>,
}

impl Federation {
    pub fn request_restore(&mut self, federate: FederateHandle, label: String) -> Result<()> {
        check_name(&label)?;
        require!(self.progress.loading.is_none(), RestoreInProgress, "a restore has been requested");
        self.progress.attempts += 1;
        let ticket = self.progress.attempts;
        if self.seats.contains_key(&federate) {
            self.out.effects.push(Effect::Load { ticket, federation: self.name.to_string(), label: label.clone() });
        }
        self.progress.loading = Some((ticket, federate, label));
        Ok(())
    }

    pub fn begin_restore(&mut self, attempt: u64, save: Option<Blob>) {
        let Some((_, requester, label)) = self.progress.loading.take_if(|loading| loading.0 == attempt) else { return };
        let fit = match &save {
            Some(_) if !self.progress.is_idle() => Err("a save has begun".into()),
            Some(save) => self.fit(save),
            None => Err("this process has no such save".into()),
        };
        let Fit { saved, handles, .. } = match fit {
            Ok(fit) => fit,
            Err(cause) => {
                if self.seats.contains_key(&requester) {
                    self.out.log(format!("cannot restore {label:?}: {cause}"));
                }
                return self.out.tell(requester, Callback::RequestFederationRestoreFailed { label });
            }
        };
        self.out.tell(requester, Callback::RequestFederationRestoreSucceeded { label: label.clone() });
        self.out.tell_all(&Callback::FederationRestoreBegun);
        self.out.tap(|| Tap::Save { label: label.clone(), phase: SavePhase::Restoring });
        for (&before, &federate) in &handles {
            let name = saved.state.members[&federate].name.clone();
            self.out.tell(before, Callback::InitiateFederateRestore { label: label.clone(), name, federate });
        }
        let federates = handles.into_iter().map(|(before, after)| (before, (after, false))).collect();
        self.progress.requested = None;
        self.progress.late_restorers.clear();
        self.progress.activity = Activity::Restoring(Restore { label, save: save.unwrap_or_default(), federates });
    }

    fn fit(&self, save: &Blob) -> Result<Fit<'static>, String> {
        let saved: Saved = wire::decode(SAVE_VERSION, &save.0).map_err(|error| error.to_string())?;
        if saved.state.time_type != self.time_type() {
            return Err(format!("it was made with {}", saved.state.time_type.name()));
        }
        let catalog = Catalog::new(&saved.steps).map_err(|exception| exception.details)?;
        let (then, now) = (catalog.outline(), self.catalog.outline());
        if let Some(missing) = then.keys().find(|name| !now.contains_key(*name)) {
            return Err(format!("its model has the {missing}, and the federation's does not"));
        }
        // Modules that came in another order gave other handles. Those of the save then apply again.
        let catalog =
            if then.iter().all(|(name, handle)| now[name] == *handle) { self.catalog.clone() } else { catalog };

        let mut free: Vec<_> = saved.state.federates().collect();
        let mut handles = BTreeMap::new();
        let rules: [fn(&Member, &Member) -> bool; 2] = [|then, now| then.name == now.name, |_, _| true];
        for rule in rules {
            for (before, now) in self.state.federates() {
                let fits = |(_, then): &(_, &Member)| then.federate_type == now.federate_type && rule(then, now);
                if let Some(at) = free.iter().position(fits).filter(|_| !handles.contains_key(&before)) {
                    handles.insert(before, free.remove(at).0);
                }
            }
        }
        if let Some((_, member)) = free.first() {
            return Err(format!("no federate of type {:?} is joined to be {:?}", member.federate_type, member.name));
        }
        if let Some((_, member)) = self.state.federates().find(|(federate, _)| !handles.contains_key(federate)) {
            return Err(format!("it has no federate of type {:?} for {:?}", member.federate_type, member.name));
        }
        Ok(Fit { saved, catalog, handles })
    }

    fn restore(&mut self) -> Option<&mut Restore> {
        if let Activity::Restoring(restore) = &mut self.progress.activity { Some(restore) } else { None }
    }

    pub fn restore_complete(&mut self, federate: FederateHandle, successful: bool) -> Result<()> {
        if self.progress.late_restorers.remove(&federate) {
            return Ok(());
        }
        let entry = self.restore().and_then(|restore| restore.federates.get_mut(&federate)).filter(|(_, done)| !done);
        entry.ok_or_else(|| exception!(RestoreNotRequested, "the federate is not restoring"))?.1 = true;
        if !successful {
            self.fail_restore(RestoreFailureReason::FederateReportedFailure);
        } else if let Some(restore) = self.restore().filter(|it| it.federates.values().all(|&(_, done)| done)) {
            let (label, save) = (restore.label.clone(), restore.save.clone());
            match self.fit(&save) {
                Ok(fit) => self.swap(label, fit),
                Err(_) => self.fail_restore(RestoreFailureReason::RtiUnableToRestore),
            }
        }
        Ok(())
    }

    fn swap(&mut self, label: String, Fit { saved, catalog, handles }: Fit<'_>) {
        self.tap_all(false);
        let (mut state, mut seats) = (saved.state.into_owned(), saved.seats);
        state.regions.rebuild_index();
        for (&before, &after) in &handles {
            state.member(after).attachment = self.state.members[&before].attachment.clone();
            self.out.unbind(before);
        }
        self.state = state;
        self.state.objects.values_mut().for_each(|object| object.complete(&catalog));
        self.catalog = catalog;
        self.seats.clear();
        self.unreported.clear();
        self.management = Default::default();
        self.progress.late_savers.clear();
        self.progress.departed_writers.clear();
        for &federate in handles.values() {
            self.take_seat(federate, seats.remove(&federate).unwrap_or_default());
        }
        let hidden = self.state.objects_where(|object| object.awaits_rediscovery && self.coordinates());
        self.rediscoveries = hidden.into_iter().map(|object| (self.now, object)).collect();
        self.tap_all(true);
        self.conclude(label, SavePhase::Restored, &Callback::FederationRestored);
        // Plain writers are not restored. One that is still there takes its attributes again when it next writes.
        let writers = self.state.members.iter().filter(|(_, member)| member.is_plain()).map(|(&writer, _)| writer);
        writers.collect::<Vec<_>>().into_iter().for_each(|writer| self.remove_member(writer, false));
    }

    pub fn abort_restore(&mut self) -> Result<()> {
        if let Some((_, requester, label)) = self.progress.loading.take() {
            self.out.tell(requester, Callback::RequestFederationRestoreFailed { label });
            return Ok(());
        }
        require!(self.restore().is_some(), RestoreNotInProgress, "the federation is not restoring");
        self.fail_restore(RestoreFailureReason::Aborted);
        self.progress.late_restorers.clear();
        Ok(())
    }

    pub(super) fn leave_restore(&mut self, federate: FederateHandle) {
        if self.restore().is_some_and(|restore| restore.federates.remove(&federate).is_some()) {
            self.fail_restore(RestoreFailureReason::FederateResigned);
        }
    }

    fn fail_restore(&mut self, reason: RestoreFailureReason) {
        let Activity::Restoring(restore) = std::mem::take(&mut self.progress.activity) else { return };
        self.progress.late_restorers = restore.federates.iter().filter(|(_, it)| !it.1).map(|(&it, _)| it).collect();
        self.conclude(restore.label, SavePhase::NotRestored, &Callback::FederationNotRestored { reason });
    }

    pub fn query_restore_status(&mut self, asker: FederateHandle) {
        let known = self.restore().map(|restore| restore.federates.clone()).unwrap_or_default();
        let requester = self.progress.loading.as_ref().map(|loading| loading.1);
        let statuses = self.state.federates().map(|(before, _)| {
            let (after, status) = match known.get(&before) {
                Some(&(after, false)) => (after, RestoreStatus::Restoring),
                Some(&(after, true)) => (after, RestoreStatus::WaitingForFederationToRestore),
                None if requester == Some(before) => (before, RestoreStatus::RequestPending),
                None => (before, RestoreStatus::NoRestoreInProgress),
            };
            FederateRestoreStatus { before, after, status }
        });
        self.out.tell(asker, Callback::FederationRestoreStatusResponse { statuses: statuses.collect() });
    }
}
