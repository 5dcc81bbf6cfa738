//! Save and restore. While either runs, the federation stands still and messages wait.

mod restore;
mod save;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use self::restore::Restore;
use self::save::Save;
use crate::catalog::Source;
use crate::federation::{Federation, Seat, State};
use crate::time::Time;
use crate::{Result, SavePhase, Tap, exception};

/// Of [`Saved`], and so of every type in it.
const SAVE_VERSION: u8 = 1;

/// What the shell stores.
#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    steps: Cow<'a, [Vec<Source>]>,
    state: Cow<'a, State>,
    seats: BTreeMap<FederateHandle, Seat>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// Numbers saves and requests to restore, so that a late answer to an earlier one is ignored.
    attempts: u64,
    /// A save that has not begun, and its time.
    pub requested: Option<(String, Option<Time>)>,
    /// A restore whose save is being loaded: the attempt, who asked, and the label.
    loading: Option<(u64, FederateHandle, String)>,
    activity: Activity,
    /// Federates that were at work when the last save failed. They may finish, to no effect.
    late_savers: BTreeSet<FederateHandle>,
    late_restorers: BTreeSet<FederateHandle>,
    /// Plain writers that have left, and are removed when the federation moves again.
    pub departed_writers: Vec<FederateHandle>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
enum Activity {
    #[default]
    Idle,
    Saving(Save),
    Restoring(Restore),
}

impl Progress {
    pub fn is_idle(&self) -> bool {
        matches!(self.activity, Activity::Idle)
    }

    pub fn is_saving(&self) -> bool {
        matches!(self.activity, Activity::Saving(_))
    }

    pub fn require_idle(&self) -> Result<()> {
        match &self.activity {
            Activity::Idle => Ok(()),
            Activity::Saving(save) => Err(exception!(SaveInProgress, "the federation is saving {:?}", save.label)),
            Activity::Restoring(it) => Err(exception!(RestoreInProgress, "the federation is restoring {:?}", it.label)),
        }
    }

    pub fn requested_save_time(&self) -> Option<Option<Time>> {
        self.requested.as_ref().map(|&(_, time)| time)
    }

    pub fn describe(&self) -> Option<String> {
        match &self.activity {
            Activity::Idle => self.requested.as_ref().map(|(label, _)| format!("waiting to save {label}")),
            Activity::Saving(save) => Some(format!("saving {}", save.label)),
            Activity::Restoring(restore) => Some(format!("restoring {}", restore.label)),
        }
    }
}

impl Federation {
    /// Refuses the calls that a save or a restore in progress rules out.
    pub fn permit(&self, call: &Call) -> Result<()> {
        use Call::*;
        let permitted = self.progress.is_idle()
            || match call {
                FederateSaveBegun | FederateSaveComplete | FederateSaveNotComplete | QueryFederationSaveStatus => {
                    self.progress.is_saving()
                }
                FederateRestoreComplete | FederateRestoreNotComplete | QueryFederationRestoreStatus => {
                    !self.progress.is_saving()
                }
                ResignFederationExecution { .. } | AbortFederationSave | AbortFederationRestore => true,
                SetAutomaticResignDirective { .. } => true,
                // Or a manager could not answer for a federate that is stuck.
                SendInteraction { interaction, .. } => self.is_for_management(*interaction),
                GetDimensionHandleSet { .. } | GetRangeBounds { .. } => false,
                call => {
                    ["Get", "Normalize"].iter().any(|it| call.name().starts_with(it))
                        && !call.name().ends_with("Switch")
                }
            };
        if permitted { Ok(()) } else { self.progress.require_idle() }
    }

    pub fn leave_progress(&mut self, federate: FederateHandle) {
        self.progress.loading.take_if(|(_, requester, _)| *requester == federate);
        self.leave_save(federate);
        self.leave_restore(federate);
        if self.state.federates().all(|(other, _)| other == federate) {
            self.progress.requested = None;
        }
    }

    /// Ends a save or a restore, and lets what has waited for that go on.
    fn conclude(&mut self, label: String, phase: SavePhase, callback: &Callback) {
        self.progress.activity = Activity::Idle;
        self.out.tell_all(callback);
        self.out.tap(|| Tap::Save { label, phase });
        for federate in self.seats.keys().copied().collect::<Vec<_>>() {
            self.release_held(federate);
            self.seat(federate).reported_head = None;
            self.report_head(federate);
        }
        for writer in std::mem::take(&mut self.progress.departed_writers) {
            if self.state.members.contains_key(&writer) {
                self.remove_member(writer, true);
            }
        }
        self.advance();
    }
}
