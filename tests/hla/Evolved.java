import hla.rti1516e.*;
import hla.rti1516e.exceptions.*;
import hla.rti1516e.time.*;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Two federates on the API of 1516-2010 go through every group of services, with float time and a login. */
final class Evolved {
  private static final byte[] TAG = {1, 2};
  private static final Object ANY = Inbox.ANY;
  private static final Inbox TO_A = new Inbox(), TO_B = new Inbox();
  private static RTIambassador a, b;
  private static FederateHandle handleOfB;
  private static ObjectClassHandle vehicle;
  private static ObjectInstanceHandle car;
  private static AttributeHandleSet speed;
  private static AttributeHandleValueMap values;
  private static HLAfloat64TimeFactory times;

  private Evolved() {}

  public static void main(String[] arguments) throws Exception {
    Rti server = new Rti("[[security.user]]\nname = 'ann'\npassword = 'secret'");
    Checks.suite("Evolved", Evolved::federation, Evolved::objects, Evolved::management, Evolved::regions,
        Evolved::ownership, Evolved::saves, Evolved::time, Evolved::leave, server::close);
  }

  private static RTIambassador connect(Inbox inbox, String settings) throws RTIexception {
    RTIambassador rti = RtiFactoryFactory.getRtiFactory().getRtiAmbassador();
    rti.connect(inbox.as(FederateAmbassador.class), CallbackModel.HLA_IMMEDIATE, settings);
    return rti;
  }

  private static URL url(String file) throws Exception {
    return Path.of(file).toUri().toURL();
  }

  private static void federation() throws Exception {
    Checks.raises(ConnectionFailed.class, () -> connect(new Inbox(), "user=ann,password=wrong"));
    a = connect(TO_A, "user=ann,password=secret");
    b = connect(TO_B, "crcAddress=localhost:15164\nuser=ann\npassword=secret");
    Checks.raises(CouldNotOpenFDD.class, () -> a.createFederationExecution("F", url("Missing.xml")));
    Checks.raises(ErrorReadingFDD.class, () -> a.createFederationExecution("F", url("README.md")));
    String changed = Files.readString(Path.of(Rti.TRAFFIC)).replace("<upperBound>100", "<upperBound>5");
    Path other = Files.writeString(Path.of("target/hla-federates/Changed.xml"), changed);
    URL[] atOdds = {url(Rti.TRAFFIC), url(other.toString())};
    Checks.raises(InconsistentFDD.class, () -> a.createFederationExecution("F", atOdds));
    a.createFederationExecution("F", url(Rti.TRAFFIC));
    a.joinFederationExecution("a", "tester", "F");
    handleOfB = b.joinFederationExecution("b", "tester", "F", new URL[] {url(Rti.WEATHER)});
    times = (HLAfloat64TimeFactory) a.getTimeFactory();
    a.registerFederationSynchronizationPoint("ready", null);
    TO_B.take("announceSynchronizationPoint", "ready");
    a.synchronizationPointAchieved("ready");
    b.synchronizationPointAchieved("ready");
    TO_A.take("federationSynchronized", "ready");
  }

  private static AttributeHandleSet only(AttributeHandle attribute) throws RTIexception {
    AttributeHandleSet set = a.getAttributeHandleSetFactory().create();
    set.add(attribute);
    return set;
  }

  private static void objects() throws Exception {
    vehicle = a.getObjectClassHandle("HLAobjectRoot.Vehicle");
    AttributeHandle attribute = a.getAttributeHandle(vehicle, "Speed");
    speed = only(attribute);
    a.enableObjectClassRelevanceAdvisorySwitch();
    Checks.raises(ObjectClassRelevanceAdvisorySwitchIsOn.class, a::enableObjectClassRelevanceAdvisorySwitch);
    for (RTIambassador rti : List.of(a, b)) {
      rti.publishObjectClassAttributes(vehicle, speed);
      rti.subscribeObjectClassAttributes(vehicle, speed);
    }
    TO_A.take("startRegistrationForObjectClass", vehicle);
    car = a.registerObjectInstance(vehicle);
    TO_B.take("discoverObjectInstance", car, vehicle);
    values = a.getAttributeHandleValueMapFactory().create(1);
    values.put(attribute, TAG);
    a.updateAttributeValues(car, values, TAG);
    TransportationTypeHandle reliable = b.getTransportationTypeHandleFactory().getHLAdefaultReliable();
    Object reflected = TO_B.take("reflectAttributeValues", car, ANY, TAG, OrderType.RECEIVE, reliable)[1];
    Checks.same(TAG, ((AttributeHandleValueMap) reflected).get(attribute));
    Checks.raises(AttributeNotOwned.class, () -> b.updateAttributeValues(car, values, TAG));
  }

  private static void management() throws Exception {
    ObjectClassHandle federates = a.getObjectClassHandle("HLAobjectRoot.HLAmanager.HLAfederate");
    AttributeHandle handle = a.getAttributeHandle(federates, "HLAfederateHandle");
    a.subscribeObjectClassAttributes(federates, only(handle));
    a.requestAttributeValueUpdate(federates, only(handle), TAG);
    FederateHandle decoded;
    do {
      byte[] value = ((AttributeHandleValueMap) TO_A.take("reflectAttributeValues")[1]).get(handle);
      decoded = a.getFederateHandleFactory().decode(value, 0);
    } while (!a.getFederateName(decoded).equals("b"));
    Checks.same(handleOfB, decoded);
  }

  private static RegionHandleSet lanes(RTIambassador rti, long lower, long upper) throws RTIexception {
    DimensionHandleSet lane = rti.getAvailableDimensionsForClassAttribute(vehicle, speed.iterator().next());
    RegionHandleSet regions = rti.getRegionHandleSetFactory().create();
    regions.add(rti.createRegion(lane));
    rti.setRangeBounds(regions.iterator().next(), lane.iterator().next(), new RangeBounds(lower, upper));
    rti.commitRegionModifications(regions);
    return regions;
  }

  private static void regions() throws Exception {
    InteractionClassHandle honk = a.getInteractionClassHandle("Honk");
    ParameterHandleValueMap none = a.getParameterHandleValueMapFactory().create(0);
    a.publishInteractionClass(honk);
    b.subscribeInteractionClassWithRegions(honk, lanes(b, 5, 20));
    a.sendInteractionWithRegions(honk, none, lanes(a, 20, 30), null);
    a.sendInteractionWithRegions(honk, none, lanes(a, 0, 6), TAG);
    Checks.same(TAG, TO_B.take("receiveInteraction", honk)[2]);
  }

  private static void ownership() throws Exception {
    b.attributeOwnershipAcquisition(car, speed, TAG);
    TO_A.take("requestAttributeOwnershipRelease", car, speed, TAG);
    Checks.same(speed, a.attributeOwnershipDivestitureIfWanted(car, speed));
    TO_B.take("attributeOwnershipAcquisitionNotification", car, speed);
    a.queryAttributeOwnership(car, speed.iterator().next());
    TO_A.take("informAttributeOwnership", car, speed.iterator().next(), handleOfB);
  }

  private static void saves() throws Exception {
    a.requestFederationSave("one");
    TO_B.take("initiateFederateSave", "one");
    for (RTIambassador rti : List.of(a, b)) {
      rti.federateSaveBegun();
      rti.federateSaveComplete();
    }
    TO_A.take("federationSaved");
    b.unconditionalAttributeOwnershipDivestiture(car, speed);
    a.queryFederationRestoreStatus();
    TO_A.take("federationRestoreStatusResponse");
    a.requestFederationRestore("one");
    TO_B.take("initiateFederateRestore", "one", "b", handleOfB);
    a.federateRestoreComplete();
    b.federateRestoreComplete();
    TO_B.take("federationRestored");
    Checks.same(true, b.isAttributeOwnedByFederate(car, speed.iterator().next()));
  }

  private static void time() throws Exception {
    Checks.same(false, a.queryGALT().timeIsValid);
    b.enableTimeRegulation(times.makeInterval(0.5));
    TO_B.take("timeRegulationEnabled");
    a.enableTimeConstrained();
    TO_A.take("timeConstrainedEnabled");
    MessageRetractionHandle handle = b.updateAttributeValues(car, values, TAG, times.makeTime(1.25)).handle;
    a.nextMessageRequest(times.makeTime(9));
    b.timeAdvanceRequest(times.makeTime(2));
    OrderType stamped = OrderType.TIMESTAMP;
    TO_A.take("reflectAttributeValues", car, ANY, TAG, stamped, ANY, times.makeTime(1.25), stamped, handle);
    TO_A.take("timeAdvanceGrant", times.makeTime(1.25));
    a.flushQueueRequest(times.makeTime(2));
    TO_A.take("timeAdvanceGrant", times.makeTime(2));
  }

  private static void leave() throws Exception {
    b.resignFederationExecution(ResignAction.UNCONDITIONALLY_DIVEST_ATTRIBUTES);
    a.resignFederationExecution(ResignAction.DELETE_OBJECTS_THEN_DIVEST);
    a.destroyFederationExecution("F");
    Checks.raises(FederationExecutionDoesNotExist.class, () -> b.destroyFederationExecution("F"));
    a.disconnect();
    b.disconnect();
  }
}
