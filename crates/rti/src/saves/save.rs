//! A save: the federates save, then every node gives its seats, then each stores the whole.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use super::{Activity, SAVE_VERSION, Saved};
use crate::federation::{Federation, Operation, Seat, check_name};
use crate::limits::SAVE_WAIT;
use crate::time::{Time, logical};
use crate::{Effect, NodeId, Result, SavePhase, Tap, exception, require, wire};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Save {
    pub label: String,
    attempt: u64,
    time: Option<Time>,
    statuses: BTreeMap<FederateHandle, SaveStatus>,
    stage: Stage,
}

#[derive(Clone, Serialize, Deserialize)]
enum Stage {
    Federates,
    Collecting { awaited: BTreeSet<NodeId>, seats: BTreeMap<FederateHandle, Seat> },
    Storing { awaited: BTreeSet<NodeId> },
}

impl Federation {
    fn save(&mut self) -> Option<&mut Save> {
        if let Activity::Saving(save) = &mut self.progress.activity { Some(save) } else { None }
    }

    /// Takes the place of a request that is still waiting.
    pub fn request_save(&mut self, federate: FederateHandle, label: String, time: Option<LogicalTime>) -> Result<()> {
        check_name(&label)?;
        let time = time.map(|time| self.read_time(time)).transpose()?;
        if let Some(time) = time {
            let clock = &self.state.members[&federate].clock;
            let has_time = clock.lookahead.is_some() || self.galts().of(federate).is_some();
            require!(has_time, FederateUnableToUseTime, "no federate regulates time");
            let constrained = self.state.federates().filter(|(_, member)| member.clock.constrained);
            let reached = constrained.map(|(_, member)| member.clock.horizon.time).fold(clock.time, Time::max);
            require!(time >= reached, LogicalTimeAlreadyPassed, "a federate is at {}", self.time_type().value(reached));
        }
        self.progress.requested = Some((label, time));
        self.save_requested = self.now;
        self.advance();
        Ok(())
    }

    pub fn tick_save(&mut self) {
        let overdue = self.progress.requested_save_time() == Some(None) && self.now >= self.save_requested + SAVE_WAIT;
        if overdue && self.coordinates() {
            self.submit(None, Operation::BeginSave);
        }
    }

    /// Begins the save that is requested, if any.
    pub fn begin_save(&mut self) {
        let Some((label, time)) = self.progress.requested.take() else { return };
        self.out.tell_all(&Callback::InitiateFederateSave { label: label.clone(), time: time.map(logical) });
        self.out.tap(|| Tap::Save { label: label.clone(), phase: SavePhase::Saving });
        let statuses = self.state.federates().map(|(federate, _)| (federate, SaveStatus::InstructedToSave)).collect();
        let progress = &mut self.progress;
        progress.attempts += 1;
        progress.late_savers.clear();
        progress.activity =
            Activity::Saving(Save { label, attempt: progress.attempts, time, statuses, stage: Stage::Federates });
    }

    /// Whether the federate was at `from`.
    fn step_save(&mut self, federate: FederateHandle, from: SaveStatus, to: SaveStatus) -> bool {
        let status = self.save().and_then(|save| save.statuses.get_mut(&federate));
        status.filter(|status| **status == from).map(|status| *status = to).is_some()
    }

    pub fn save_begun(&mut self, federate: FederateHandle) -> Result<()> {
        let instructed = self.step_save(federate, SaveStatus::InstructedToSave, SaveStatus::Saving);
        let late = self.progress.late_savers.contains(&federate);
        require!(instructed || late, SaveNotInitiated, "the federate has not been told to save, or has begun");
        Ok(())
    }

    pub fn save_complete(&mut self, federate: FederateHandle, successful: bool) -> Result<()> {
        if self.progress.late_savers.remove(&federate) {
            return Ok(());
        }
        let saving = self.step_save(federate, SaveStatus::Saving, SaveStatus::WaitingForFederationToSave);
        require!(saving, FederateHasNotBegunSave, "the federate is not saving");
        let awaited = self.saving_nodes();
        match self.save() {
            _ if !successful => self.fail_save(SaveFailureReason::FederateReportedFailure),
            Some(save) if save.statuses.values().all(|&status| status == SaveStatus::WaitingForFederationToSave) => {
                let attempt = save.attempt;
                save.stage = Stage::Collecting { awaited: awaited.clone(), seats: BTreeMap::new() };
                if awaited.contains(&self.here) {
                    let federates = self.seats.iter().filter(|(federate, _)| !self.state.members[federate].is_plain());
                    let seats = federates.map(|(&federate, seat)| (federate, seat.clone())).collect();
                    self.submit(None, Operation::SaveSeats { attempt, seats });
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn saving_nodes(&self) -> BTreeSet<NodeId> {
        self.state.federates().map(|(_, member)| member.attachment.node).chain([self.id.coordinator]).collect()
    }

    pub fn collect_seats(&mut self, attempt: u64, node: NodeId, given: Vec<(FederateHandle, Seat)>) {
        let nodes = self.saving_nodes();
        let Some(save) = self.save().filter(|save| save.attempt == attempt) else { return };
        let Stage::Collecting { awaited, seats } = &mut save.stage else { return };
        seats.extend(given);
        awaited.remove(&node);
        if !awaited.is_empty() {
            return;
        }
        let (seats, label, time) = (std::mem::take(seats), save.label.clone(), save.time);
        save.stage = Stage::Storing { awaited: nodes.clone() };
        if nodes.contains(&self.here) {
            let before = self.state.last_save.replace((label.clone(), time));
            let saved = Saved { steps: Cow::Borrowed(&self.catalog.steps), state: Cow::Borrowed(&self.state), seats };
            let state = wire::encode(SAVE_VERSION, &saved);
            self.state.last_save = before;
            self.out.effects.push(Effect::Store { ticket: attempt, federation: self.name.to_string(), label, state });
        }
    }

    pub fn confirm_stored(&mut self, attempt: u64, node: NodeId, synced: bool) {
        let Some(save) = self.save().filter(|save| save.attempt == attempt) else { return };
        let Stage::Storing { awaited } = &mut save.stage else { return };
        awaited.remove(&node);
        if !synced {
            self.fail_save(SaveFailureReason::RtiUnableToSave);
        } else if awaited.is_empty() {
            let (label, time) = (save.label.clone(), save.time);
            self.state.last_save = Some((label.clone(), time));
            self.conclude(label, SavePhase::Saved, &Callback::FederationSaved);
        }
    }

    /// The coordinator always stores, so a save does not depend on a node that is lost meanwhile.
    pub fn lose_storing_node(&mut self, node: NodeId) {
        if let Some(attempt) = self.save().map(|save| save.attempt) {
            self.confirm_stored(attempt, node, true);
        }
    }

    /// Too late once the save is being stored, since it then replaces any earlier one of its label.
    pub fn abort_save(&mut self) -> Result<()> {
        if self.progress.requested.take().is_some() {
            self.out.tell_all(&Callback::FederationNotSaved { reason: SaveFailureReason::Aborted });
            self.advance();
            return Ok(());
        }
        let save = self.save().ok_or_else(|| exception!(SaveNotInProgress, "the federation is not saving"))?;
        if !matches!(save.stage, Stage::Storing { .. }) {
            self.fail_save(SaveFailureReason::Aborted);
            self.progress.late_savers.clear();
        }
        Ok(())
    }

    pub(super) fn leave_save(&mut self, federate: FederateHandle) {
        if let Some(save) = self.save()
            && save.statuses.remove(&federate).is_some()
            && !matches!(save.stage, Stage::Storing { .. })
        {
            self.fail_save(SaveFailureReason::FederateResigned);
        }
    }

    fn fail_save(&mut self, reason: SaveFailureReason) {
        let Activity::Saving(save) = std::mem::take(&mut self.progress.activity) else { return };
        let at_work = save.statuses.into_iter().filter(|&(_, status)| status != SaveStatus::WaitingForFederationToSave);
        self.progress.late_savers = at_work.map(|(federate, _)| federate).collect();
        self.conclude(save.label, SavePhase::NotSaved, &Callback::FederationNotSaved { reason });
    }

    pub fn query_save_status(&mut self, asker: FederateHandle) {
        let known = self.save().map(|save| save.statuses.clone()).unwrap_or_default();
        let statuses =
            self.state.federates().map(|(it, _)| (it, known.get(&it).copied().unwrap_or_default())).collect();
        self.out.tell(asker, Callback::FederationSaveStatusResponse { statuses });
    }
}
