import hla.rti1516_2025.*;
import hla.rti1516_2025.exceptions.*;
import java.util.List;
import java.util.Set;

/** The groups of HLA 4 that deal with objects and interactions. */
final class Hla4Objects {
  private static final byte[] TAG = Member.TAG;
  private static final Object ANY = Inbox.ANY;

  private Hla4Objects() {}

  static void declarations() throws Exception {
    Member a = Member.joined("declarations", "a"), b = Member.joined("declarations", "b");
    a.rti.setObjectClassRelevanceAdvisorySwitch(true);
    a.rti.setInteractionRelevanceAdvisorySwitch(true);
    a.rti.setAttributeRelevanceAdvisorySwitch(true);
    a.rti.publishObjectClassAttributes(a.vehicle, a.speeds);
    a.rti.publishInteractionClass(a.honk);
    b.rti.subscribeObjectClassAttributesPassively(b.vehicle, b.speeds);
    b.rti.subscribeObjectClassAttributesPassively(b.vehicle, b.speeds, "Slow");
    b.rti.subscribeInteractionClassPassively(b.honk);
    ObjectInstanceHandle car = a.rti.registerObjectInstance(a.vehicle);
    b.take("discoverObjectInstance", car);
    b.rti.subscribeObjectClassAttributes(b.vehicle, b.speeds, "Slow");
    a.take("startRegistrationForObjectClass", a.vehicle);
    a.take("turnUpdatesOnForObjectInstance", car, a.speeds, "Slow");
    b.rti.unsubscribeObjectClassAttributes(b.vehicle, b.speeds);
    a.take("turnUpdatesOffForObjectInstance", car, a.speeds);
    a.take("stopRegistrationForObjectClass", a.vehicle);
    b.rti.subscribeObjectClassAttributes(b.vehicle, b.speeds);
    Checks.same(2, a.take("turnUpdatesOnForObjectInstance", car, a.speeds).length);
    b.rti.unsubscribeObjectClass(b.vehicle);
    b.rti.subscribeInteractionClass(b.honk);
    a.take("turnInteractionsOn", a.honk);
    b.rti.unsubscribeInteractionClass(b.honk);
    a.take("turnInteractionsOff", a.honk);
    a.rti.unpublishObjectClassAttributes(a.vehicle, a.speeds);
    Checks.raises(AttributeNotOwned.class, () -> a.rti.updateAttributeValues(car, a.values(TAG), TAG));
    a.rti.unpublishObjectClass(a.vehicle);
    a.rti.unpublishInteractionClass(a.honk);
    Checks.raises(InteractionClassNotPublished.class, () -> a.rti.sendInteraction(a.honk, a.parameters(), TAG));
  }

  static void objects() throws Exception {
    Member a = Member.joined("objects", "a"), b = Member.joined("objects", "b");
    ObjectInstanceHandle car = a.shareVehicle(b);
    a.rti.reserveMultipleObjectInstanceNames(Set.of("taxi", "spårvagn"));
    a.take("multipleObjectInstanceNameReservationSucceeded", Set.of("taxi", "spårvagn"));
    b.rti.reserveMultipleObjectInstanceNames(Set.of("taxi"));
    b.take("multipleObjectInstanceNameReservationFailed", Set.of("taxi"));
    b.rti.reserveObjectInstanceName("taxi");
    b.take("objectInstanceNameReservationFailed", "taxi");
    a.rti.releaseMultipleObjectInstanceNames(Set.of("taxi"));
    b.rti.reserveObjectInstanceName("taxi");
    b.take("objectInstanceNameReservationSucceeded", "taxi");
    b.rti.releaseObjectInstanceName("taxi");
    ObjectInstanceHandle tram = a.rti.registerObjectInstance(a.vehicle, "spårvagn");
    b.take("discoverObjectInstance", tram, a.vehicle, "spårvagn");
    b.rti.localDeleteObjectInstance(tram);

    TransportationTypeHandle cheap = a.rti.getTransportationTypeHandle("HLAbestEffort");
    a.rti.changeDefaultAttributeTransportationType(a.vehicle, a.speeds, cheap);
    a.rti.requestAttributeTransportationTypeChange(car, a.speeds, cheap);
    a.take("confirmAttributeTransportationTypeChange", car, a.speeds, cheap);
    a.rti.queryAttributeTransportationType(car, a.speed);
    a.take("reportAttributeTransportationType", car, a.speed, cheap);
    a.rti.requestInteractionTransportationTypeChange(a.honk, cheap);
    a.take("confirmInteractionTransportationTypeChange", a.honk, cheap);
    b.rti.queryInteractionTransportationType(a.handle, a.honk);
    b.take("reportInteractionTransportationType", a.handle, a.honk, cheap);

    b.rti.requestAttributeValueUpdate(car, b.speeds, TAG);
    a.take("provideAttributeValueUpdate", car, a.speeds, TAG);
    byte[] large = new byte[300_000];
    a.rti.updateAttributeValues(car, a.values(large), TAG);
    Object values = b.take("reflectAttributeValues", car, ANY, TAG, cheap, a.handle)[1];
    Checks.same(large, ((AttributeHandleValueMap) values).get(a.speed));
    a.rti.deleteObjectInstance(car, TAG);
    b.take("removeObjectInstance", car, TAG, a.handle);
  }

  static void interactions() throws Exception {
    Member a = Member.joined("interactions", "a"), b = Member.joined("interactions", "b");
    ObjectInstanceHandle car = b.shareVehicle(a);
    a.rti.sendInteraction(a.honk, a.parameters(), TAG);
    Checks.same(TAG, ((ParameterHandleValueMap) b.take("receiveInteraction", a.honk, ANY, TAG)[1]).get(a.volume));
    InteractionClassHandleSet honks = a.rti.getInteractionClassHandleSetFactory().create();
    honks.add(a.honk);
    a.rti.publishObjectClassDirectedInteractions(a.vehicle, honks);
    b.rti.subscribeObjectClassDirectedInteractions(a.vehicle, honks);
    a.rti.sendDirectedInteraction(a.honk, car, a.parameters(), TAG);
    b.take("receiveDirectedInteraction", a.honk, car, ANY, TAG, ANY, a.handle);
    b.rti.subscribeObjectClassDirectedInteractionsUniversally(a.vehicle, honks);
    a.rti.sendDirectedInteraction(a.honk, car, a.parameters(), TAG, a.at(4));
    b.take("receiveDirectedInteraction", a.honk, car, ANY, TAG, ANY, a.handle, a.at(4), OrderType.RECEIVE);
    b.rti.unsubscribeObjectClassDirectedInteractions(a.vehicle, honks);
    b.rti.unsubscribeObjectClassDirectedInteractions(a.vehicle);
    a.rti.unpublishObjectClassDirectedInteractions(a.vehicle, honks);
    a.rti.unpublishObjectClassDirectedInteractions(a.vehicle);
    Checks.raises(InteractionClassNotPublished.class,
        () -> a.rti.sendDirectedInteraction(a.honk, car, a.parameters(), TAG));
  }

  static void ownership() throws Exception {
    Member a = Member.joined("ownership", "a"), b = Member.joined("ownership", "b");
    ObjectInstanceHandle car = a.shareVehicle(b);
    AttributeHandleSet speed = a.speeds;
    b.rti.attributeOwnershipAcquisition(car, speed, TAG);
    a.take("requestAttributeOwnershipRelease", car, speed, TAG);
    a.rti.attributeOwnershipReleaseDenied(car, speed, TAG);
    b.take("attributeOwnershipUnavailable", car, speed, TAG);
    b.rti.attributeOwnershipAcquisition(car, speed, TAG);
    b.rti.cancelAttributeOwnershipAcquisition(car, speed);
    b.take("confirmAttributeOwnershipAcquisitionCancellation", car, speed);
    a.rti.negotiatedAttributeOwnershipDivestiture(car, speed, TAG);
    b.take("requestAttributeOwnershipAssumption", car, speed, TAG);
    a.rti.cancelNegotiatedAttributeOwnershipDivestiture(car, speed);
    a.rti.negotiatedAttributeOwnershipDivestiture(car, speed, TAG);
    b.rti.attributeOwnershipAcquisition(car, speed, TAG);
    a.take("requestDivestitureConfirmation", car, speed);
    a.rti.confirmDivestiture(car, speed, TAG);
    b.take("attributeOwnershipAcquisitionNotification", car, speed, TAG);
    a.rti.queryAttributeOwnership(car, speed);
    a.take("informAttributeOwnership", car, speed, b.handle);
    a.rti.attributeOwnershipAcquisition(car, speed, TAG);
    Checks.same(speed, b.rti.attributeOwnershipDivestitureIfWanted(car, speed, TAG));
    a.rti.unconditionalAttributeOwnershipDivestiture(car, speed, TAG);
    a.rti.queryAttributeOwnership(car, speed);
    a.take("attributeIsNotOwned", car, speed);
    b.rti.attributeOwnershipAcquisitionIfAvailable(car, speed, TAG);
    Checks.same(false, a.rti.isAttributeOwnedByFederate(car, a.speed));
    Checks.same(true, b.rti.isAttributeOwnedByFederate(car, a.speed));
  }

  static void time() throws Exception {
    Member a = Member.joined("time", "a"), b = Member.joined("time", "b");
    ObjectInstanceHandle car = a.shareVehicle(b);
    Checks.same(false, b.rti.queryGALT().timeIsValid);
    a.keepTime();
    b.keepTime();
    a.rti.changeDefaultAttributeOrderType(a.vehicle, a.speeds, OrderType.TIMESTAMP);
    a.rti.changeAttributeOrderType(car, a.speeds, OrderType.TIMESTAMP);
    a.rti.changeInteractionOrderType(a.honk, OrderType.TIMESTAMP);
    a.rti.deleteObjectInstance(car, TAG, a.at(5));
    MessageRetractionHandle late = a.rti.sendInteraction(a.honk, a.parameters(), TAG, a.at(30)).handle;
    ObjectInstanceHandle other = a.rti.registerObjectInstance(a.vehicle);
    MessageRetractionHandle early = a.rti.updateAttributeValues(other, a.values(TAG), TAG, a.at(3)).handle;
    a.rti.timeAdvanceRequestAvailable(a.at(10));
    Checks.same(List.of(a.at(11), a.at(3)), List.of(b.rti.queryGALT().time, b.rti.queryLITS().time));
    b.rti.nextMessageRequest(a.at(9));
    OrderType stamped = OrderType.TIMESTAMP;
    b.take("reflectAttributeValues", other, ANY, TAG, ANY, a.handle, ANY, a.at(3), stamped, stamped, early);
    b.take("timeAdvanceGrant", a.at(3));
    b.rti.nextMessageRequestAvailable(a.at(9));
    b.take("removeObjectInstance", car, TAG, a.handle, a.at(5), stamped, stamped);
    b.take("timeAdvanceGrant", a.at(5));
    b.rti.flushQueueRequest(a.at(9));
    b.take("receiveInteraction", a.honk, ANY, TAG, ANY, a.handle, ANY, a.at(30));
    b.take("flushQueueGrant", a.at(9));
    a.take("timeAdvanceGrant", a.at(10));
    a.rti.retract(late);
    b.take("requestRetraction", late);
    a.rti.modifyLookahead(a.interval(2));
    Checks.same(List.of(a.at(10), a.interval(2)), List.of(a.rti.queryLogicalTime(), a.rti.queryLookahead()));
    Checks.raises(InvalidLogicalTime.class, () -> a.rti.sendInteraction(a.honk, a.parameters(), TAG, a.at(11)));
    b.rti.enableAsynchronousDelivery();
    b.rti.disableAsynchronousDelivery();
    b.rti.timeAdvanceRequest(a.at(50));
    a.rti.disableTimeRegulation();
    b.take("timeAdvanceGrant", a.at(50));
    b.rti.disableTimeConstrained();
  }

  private static RegionHandleSet lanes(RTIambassador rti, long lower, long upper) throws RTIexception {
    DimensionHandle lane = rti.getDimensionHandle("Lane");
    DimensionHandleSet dimensions = rti.getDimensionHandleSetFactory().create();
    dimensions.add(lane);
    RegionHandle region = rti.createRegion(dimensions);
    rti.setRangeBounds(region, lane, new RangeBounds(lower, upper));
    RegionHandleSet regions = rti.getRegionHandleSetFactory().create();
    regions.add(region);
    rti.commitRegionModifications(regions);
    Checks.same(dimensions, rti.getDimensionHandleSet(region));
    Checks.same(new RangeBounds(lower, upper), rti.getRangeBounds(region, lane));
    return regions;
  }

  private static AttributeSetRegionSetPairList speedIn(Member member, RegionHandleSet regions) throws RTIexception {
    AttributeSetRegionSetPairList pairs = member.rti.getAttributeSetRegionSetPairListFactory().create(1);
    pairs.add(new AttributeRegionAssociation(member.speeds, regions));
    return pairs;
  }

  static void regions() throws Exception {
    Member a = Member.joined("regions", "a"), b = Member.joined("regions", "b");
    RegionHandleSet near = lanes(a.rti, 0, 10), far = lanes(a.rti, 50, 60), view = lanes(b.rti, 5, 20);
    AttributeSetRegionSetPairList watched = speedIn(b, view);
    b.rti.setAttributeScopeAdvisorySwitch(true);
    b.rti.setConveyRegionDesignatorSetsSwitch(true);
    b.rti.subscribeObjectClassAttributesPassivelyWithRegions(b.vehicle, watched);
    b.rti.subscribeObjectClassAttributesPassivelyWithRegions(b.vehicle, watched, "Slow");
    b.rti.subscribeObjectClassAttributesWithRegions(b.vehicle, watched, "Slow");
    b.rti.subscribeObjectClassAttributesWithRegions(b.vehicle, watched);
    a.rti.publishObjectClassAttributes(a.vehicle, a.speeds);
    a.rti.reserveObjectInstanceName("near");
    a.rti.registerObjectInstanceWithRegions(a.vehicle, speedIn(a, far));
    ObjectInstanceHandle car = a.rti.registerObjectInstanceWithRegions(a.vehicle, speedIn(a, near), "near");
    Checks.same(car, b.take("discoverObjectInstance")[0]);
    b.rti.requestAttributeValueUpdateWithRegions(b.vehicle, watched, TAG);
    Checks.same(car, a.take("provideAttributeValueUpdate")[0]);
    a.rti.associateRegionsForUpdates(car, speedIn(a, far));
    a.rti.unassociateRegionsForUpdates(car, speedIn(a, near));
    b.take("attributesOutOfScope", car, a.speeds);
    a.rti.associateRegionsForUpdates(car, speedIn(a, near));
    b.take("attributesInScope", car, a.speeds);
    b.rti.unsubscribeObjectClassAttributesWithRegions(b.vehicle, watched);

    a.rti.publishInteractionClass(a.honk);
    b.rti.subscribeInteractionClassPassivelyWithRegions(b.honk, view);
    b.rti.subscribeInteractionClassWithRegions(b.honk, view);
    a.rti.sendInteractionWithRegions(a.honk, a.parameters(), far, new byte[0], a.at(1));
    a.rti.sendInteractionWithRegions(a.honk, a.parameters(), near, TAG);
    Object[] heard = b.take("receiveInteraction");
    Checks.same(TAG, heard[2]);
    RegionHandle conveyed = ((RegionHandleSet) heard[5]).iterator().next();
    Checks.same(new RangeBounds(0, 10), b.rti.getRangeBounds(conveyed, b.rti.getDimensionHandle("Lane")));
    b.rti.unsubscribeInteractionClassWithRegions(b.honk, view);
    b.rti.deleteRegion(view.iterator().next());
  }
}
