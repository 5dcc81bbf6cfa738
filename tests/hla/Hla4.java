import hla.rti1516_2025.*;
import hla.rti1516_2025.auth.HLAnoCredentials;
import hla.rti1516_2025.encoding.*;
import hla.rti1516_2025.exceptions.*;
import hla.rti1516_2025.time.*;
import java.lang.reflect.Method;
import java.util.*;

/** Every method of the two ambassadors of HLA 4. This file has federation management and the support services. */
final class Hla4 {
  private static final byte[] TAG = Member.TAG;
  private static Rti server;

  private Hla4() {}

  public static void main(String[] arguments) throws Exception {
    server = new Rti("");
    Checks.suite("Hla4", Hla4::lifeCycle, Hla4::synchronization, Hla4::management, Hla4::support, Hla4::switches,
        Hla4Objects::declarations, Hla4Objects::objects, Hla4Objects::interactions, Hla4Objects::ownership,
        Hla4Objects::time, Hla4Objects::regions, Hla4::saves, server::close, Hla4::nothingIsLeftOut);
  }

  private static void lifeCycle() throws Exception {
    Member member = new Member();
    RTIambassador rti = member.rti;
    rti.connect(member.ambassador, CallbackModel.HLA_IMMEDIATE, new HLAnoCredentials());
    rti.disconnect();
    rti.connect(member.ambassador, CallbackModel.HLA_IMMEDIATE, RtiConfiguration.createConfiguration(),
        new HLAnoCredentials());
    rti.disconnect();
    rti.connect(member.ambassador, CallbackModel.HLA_IMMEDIATE);
    String[] traffic = {Rti.TRAFFIC}, weather = {Rti.WEATHER};
    String integer = HLAinteger64TimeFactory.NAME, real = HLAfloat64TimeFactory.NAME;
    rti.createFederationExecution("1", Rti.TRAFFIC);
    rti.createFederationExecution("2", Rti.TRAFFIC, integer);
    rti.createFederationExecution("3", traffic);
    rti.createFederationExecutionWithMIM("4", traffic, Rti.WEATHER);
    rti.createFederationExecutionWithMIM("5", traffic, Rti.WEATHER, integer);
    Checks.raises(CouldNotOpenFOM.class, () -> rti.createFederationExecution("6", "Missing.xml"));
    Checks.raises(ErrorReadingFOM.class, () -> rti.createFederationExecution("6", "README.md"));
    rti.listFederationExecutions();
    Map<String, String> listed = new TreeMap<>();
    ((FederationExecutionInformationSet) member.take("reportFederationExecutions")[0])
        .forEach(it -> listed.put(it.federationExecutionName, it.logicalTimeImplementationName));
    Checks.same(Map.of("1", real, "2", integer, "3", real, "4", real, "5", integer), listed);

    for (Checks.Step join : List.<Checks.Step>of(() -> rti.joinFederationExecution("type", "1", weather),
        () -> rti.joinFederationExecution("type", "1"),
        () -> rti.joinFederationExecution("name", "type", "3", weather))) {
      join.run();
      Checks.same("HLAobjectRoot.Cloud", rti.getObjectClassName(rti.getObjectClassHandle("Cloud")));
      rti.resignFederationExecution(ResignAction.NO_ACTION);
    }
    rti.destroyFederationExecution("1");
    rti.listFederationExecutionMembers("1");
    member.take("reportFederationExecutionDoesNotExist", "1");
    member.join("2", "a").rti.listFederationExecutionMembers("2");
    var members = (FederationExecutionMemberInformationSet) member.take("reportFederationExecutionMembers", "2")[1];
    Checks.same("a", members.iterator().next().federateName);
  }

  private static void synchronization() throws Exception {
    Member a = Member.joined("sync", "a"), b = Member.joined("sync", "b");
    a.rti.registerFederationSynchronizationPoint("ready", TAG);
    a.take("synchronizationPointRegistrationSucceeded", "ready");
    b.take("announceSynchronizationPoint", "ready", TAG);
    FederateHandleSet onlyB = a.rti.getFederateHandleSetFactory().create();
    onlyB.add(b.handle);
    b.rti.registerFederationSynchronizationPoint("ready", TAG, onlyB);
    b.take("synchronizationPointRegistrationFailed", "ready",
        SynchronizationPointFailureReason.SYNCHRONIZATION_POINT_LABEL_NOT_UNIQUE);
    a.rti.synchronizationPointAchieved("ready");
    b.rti.synchronizationPointAchieved("ready", false);
    a.take("federationSynchronized", "ready", onlyB);
  }

  private static void management() throws Exception {
    Member a = Member.joined("management", "a"), b = Member.joined("management", "b");
    EncoderFactory encoders = RtiFactoryFactory.getRtiFactory().getEncoderFactory();
    ObjectClassHandle federates = a.rti.getObjectClassHandle("HLAmanager.HLAfederate");
    AttributeHandle handle = a.rti.getAttributeHandle(federates, "HLAfederateHandle");
    a.rti.subscribeObjectClassAttributes(federates, a.attributes(handle));
    a.rti.requestAttributeValueUpdate(federates, a.attributes(handle), TAG);
    HLAfederateHandle element = encoders.createHLAfederateHandle(a.rti);
    Object[] reflection;
    do {
      reflection = a.take("reflectAttributeValues");
      element.decode(((AttributeHandleValueMap) reflection[1]).get(handle));
    } while (!element.getValue().equals(b.handle));
    a.rti.queryAttributeOwnership((ObjectInstanceHandle) reflection[0], a.attributes(handle));
    a.take("attributeIsOwnedByRTI", reflection[0], a.attributes(handle));

    var resign = a.rti.getInteractionClassHandle("HLAmanager.HLAfederate.HLAservice.HLAresignFederationExecution");
    ParameterHandleValueMap parameters = a.rti.getParameterHandleValueMapFactory().create(2);
    parameters.put(a.rti.getParameterHandle(resign, "HLAfederate"), element.toByteArray());
    parameters.put(a.rti.getParameterHandle(resign, "HLAresignAction"), encoders.createHLAinteger32BE(2).toByteArray());
    a.rti.publishInteractionClass(resign);
    a.rti.sendInteraction(resign, parameters, TAG);
    b.take("federateResigned");
  }

  private static void support() throws Exception {
    Member a = Member.joined("support", "a"), b = Member.joined("support", "b");
    RTIambassador rti = a.rti;
    ObjectInstanceHandle car = a.shareVehicle(b);
    Checks.same(b.handle, rti.getFederateHandle(rti.getFederateName(b.handle)));
    Checks.same(car, rti.getObjectInstanceHandle(rti.getObjectInstanceName(car)));
    Checks.same(a.vehicle, rti.getKnownObjectClassHandle(car));
    Checks.same("Speed", rti.getAttributeName(a.vehicle, a.speed));
    Checks.same("HLAinteractionRoot.Honk", rti.getInteractionClassName(a.honk));
    Checks.same("Volume", rti.getParameterName(a.honk, a.volume));
    Checks.same(OrderType.TIMESTAMP, rti.getOrderType(rti.getOrderName(OrderType.TIMESTAMP)));
    Checks.same("HLAreliable", rti.getTransportationTypeName(rti.getTransportationTypeHandle("HLAreliable")));
    Checks.same(2.0, rti.getUpdateRateValue("Slow"));
    Checks.same(0.0, rti.getUpdateRateValueForAttribute(car, a.speed));
    DimensionHandle lane = rti.getDimensionHandle("Lane");
    Checks.same(List.of("Lane", 100L), List.of(rti.getDimensionName(lane), rti.getDimensionUpperBound(lane)));
    Checks.same(Set.of(lane), rti.getAvailableDimensionsForObjectClass(a.vehicle));
    Checks.same(Set.of(lane), rti.getAvailableDimensionsForInteractionClass(a.honk));
    Checks.same(4L, rti.normalizeServiceGroup(ServiceGroup.TIME_MANAGEMENT));
    Checks.same(b.rti.normalizeFederateHandle(a.handle), rti.normalizeFederateHandle(a.handle));
    Checks.same(b.rti.normalizeObjectClassHandle(a.vehicle), rti.normalizeObjectClassHandle(a.vehicle));
    Checks.same(b.rti.normalizeInteractionClassHandle(a.honk), rti.normalizeInteractionClassHandle(a.honk));
    Checks.same(b.rti.normalizeObjectInstanceHandle(car), rti.normalizeObjectInstanceHandle(car));
    Checks.raises(NameNotFound.class, () -> rti.getObjectClassHandle("Ship"));
  }

  private static void switches() throws Exception {
    RTIambassador rti = Member.joined("switches", "a").rti;
    for (Method get : RTIambassador.class.getMethods()) {
      if (!get.getName().matches("get.*Switch")) continue;
      Checks.same(false, get.invoke(rti));
      for (Method set : RTIambassador.class.getMethods()) {
        if (!set.getName().equals("s" + get.getName().substring(1))) continue;
        set.invoke(rti, true);
        Checks.same(true, get.invoke(rti));
      }
    }
    rti.setAutomaticResignDirective(ResignAction.DELETE_OBJECTS);
    Checks.same(ResignAction.DELETE_OBJECTS, rti.getAutomaticResignDirective());
  }

  private static void saves() throws Exception {
    Member a = Member.joined("saves", "a");
    a.rti.requestFederationSave("failed");
    a.take("initiateFederateSave", "failed");
    a.rti.federateSaveBegun();
    a.rti.queryFederationSaveStatus();
    var statuses = (FederateHandleSaveStatusPair[]) a.take("federationSaveStatusResponse")[0];
    Checks.same(SaveStatus.FEDERATE_SAVING, statuses[0].status);
    a.rti.federateSaveNotComplete();
    a.take("federationNotSaved", SaveFailureReason.FEDERATE_REPORTED_FAILURE_DURING_SAVE);
    a.rti.requestFederationSave("aborted");
    a.rti.abortFederationSave();
    a.take("federationNotSaved", SaveFailureReason.SAVE_ABORTED);
    a.rti.requestFederationRestore("failed");
    a.take("requestFederationRestoreFailed", "failed");

    a.keepTime();
    a.rti.requestFederationSave("at five", a.at(5));
    a.rti.timeAdvanceRequest(a.at(7));
    a.take("initiateFederateSave", "at five", a.at(5));
    a.rti.federateSaveBegun();
    a.rti.federateSaveComplete();
    a.take("federationSaved");
    server.close();
    server.start();
    a.take("connectionLost");

    Member again = Member.joined("saves", "a");
    beginRestore(again, a.handle).abortFederationRestore();
    again.take("federationNotRestored", RestoreFailureReason.RESTORE_ABORTED);
    beginRestore(again, a.handle).federateRestoreNotComplete();
    again.take("federationNotRestored", RestoreFailureReason.FEDERATE_REPORTED_FAILURE_DURING_RESTORE);
    beginRestore(again, a.handle).federateRestoreComplete();
    again.take("federationRestored");
    again.take("timeAdvanceGrant", again.at(7));
  }

  private static RTIambassador beginRestore(Member member, FederateHandle saved) throws Exception {
    member.rti.requestFederationRestore("at five");
    member.take("requestFederationRestoreSucceeded", "at five");
    member.take("federationRestoreBegun");
    member.take("initiateFederateRestore", "at five", "a", saved);
    member.rti.queryFederationRestoreStatus();
    var statuses = (FederateRestoreStatus[]) member.take("federationRestoreStatusResponse")[0];
    Checks.same(RestoreStatus.FEDERATE_RESTORING, statuses[0].status);
    return member.rti;
  }

  /** But for the services that the client carries out itself. */
  private static void nothingIsLeftOut() {
    List<String> missing = new ArrayList<>();
    for (Method service : RTIambassador.class.getMethods()) {
      boolean isLocal = service.getName().matches("get.*Factory|getHLAversion|evoke.*|.*ableCallbacks");
      if (!isLocal && !Member.CALLED.contains(service)) missing.add(service.getName() + service.getParameterCount());
    }
    for (Method callback : FederateAmbassador.class.getMethods()) {
      if (!Inbox.SEEN.contains(callback)) missing.add(callback.getName() + callback.getParameterCount());
    }
    Checks.same(List.of(), missing);
  }
}
