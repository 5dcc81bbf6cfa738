//! Federation management.

use super::*;

services! {
    /// Disconnects a federate that has resigned. Every later service fails with `NotConnected`.
    fn disconnect() = Disconnect;
    /// Creates a federation, whose object model is `modules` and the standard management model.
    fn create_federation_execution(federation: &str, modules: &[FomModule], time: TimeKind)
        = CreateFederationExecution { federation, modules, mim: None, time_implementation: time.own() };
    /// Creates a federation with a management model that extends the standard one.
    fn create_federation_execution_with_mim(federation: &str, modules: &[FomModule], mim: FomModule, time: TimeKind)
        = CreateFederationExecution { federation, modules, mim: Some(mim), time_implementation: time.own() };
    /// Destroys a federation that has no federates. Its saves remain.
    fn destroy_federation_execution(federation: &str) = DestroyFederationExecution { federation };
    /// Asks for [`Callback::ReportFederationExecutions`].
    fn list_federation_executions() = ListFederationExecutions;
    /// Asks for [`Callback::ReportFederationExecutionMembers`].
    fn list_federation_execution_members(federation: &str) = ListFederationExecutionMembers { federation };
    /// Joins a federation, and adds `modules` to its object model. Without a name, the RTI chooses one.
    fn join_federation_execution(
        name: Option<&str>, federate_type: &str, federation: &str, modules: &[FomModule]
    ) -> Joined as Joined = JoinFederationExecution { name, federate_type, federation, modules };
    /// Leaves the federation.
    fn resign_federation_execution(action: ResignAction) = ResignFederationExecution { action };
    /// Announces a point to `federates`, or to all if that is empty.
    fn register_federation_synchronization_point(label: &str, tag: &[u8], federates: &[FederateHandle])
        = RegisterFederationSynchronizationPoint { label, tag, federates };
    /// Says that this federate has reached a point.
    fn synchronization_point_achieved(label: &str, successful: bool)
        = SynchronizationPointAchieved { label, successful };
    /// Starts a save, at once or when the constrained federates have reached `time`.
    fn request_federation_save(label: &str, time: Option<LogicalTime>) = RequestFederationSave { label, time };
    /// Says that this federate has begun to save its state.
    fn federate_save_begun() = FederateSaveBegun;
    /// Says that this federate has saved its state.
    fn federate_save_complete() = FederateSaveComplete;
    /// Says that this federate could not save its state.
    fn federate_save_not_complete() = FederateSaveNotComplete;
    /// Stops the save in progress.
    fn abort_federation_save() = AbortFederationSave;
    /// Asks for [`Callback::FederationSaveStatusResponse`].
    fn query_federation_save_status() = QueryFederationSaveStatus;
    /// Starts to restore a save.
    fn request_federation_restore(label: &str) = RequestFederationRestore { label };
    /// Says that this federate has restored its state.
    fn federate_restore_complete() = FederateRestoreComplete;
    /// Says that this federate could not restore its state.
    fn federate_restore_not_complete() = FederateRestoreNotComplete;
    /// Stops the restore in progress.
    fn abort_federation_restore() = AbortFederationRestore;
    /// Asks for [`Callback::FederationRestoreStatusResponse`].
    fn query_federation_restore_status() = QueryFederationRestoreStatus;
}
