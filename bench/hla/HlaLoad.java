import hla.rti1516e.*;
import hla.rti1516e.time.*;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Four federates on the API of 1516-2010, and so on whichever RTI the class path has. Each has its own connection and
 * one object, and reflects the other three. They share a process, so that four compilers do not compete for the cores.
 *
 * <p>usage: HlaLoad updates|advances MODEL SETTINGS. Once a second it prints how many of them have been completed.
 */
final class HlaLoad extends NullFederateAmbassador {
  private static final int FEDERATES = 4;
  private static final int PAYLOAD_BYTES = 128;
  /** How far a federate's updates may be ahead of its reflections. Clients queue callbacks without a limit. */
  private static final int WINDOW = 1000;

  private final RTIambassador rti;
  private final AtomicLong reflections = new AtomicLong(), grants = new AtomicLong();
  private final Semaphore discoveries = new Semaphore(0), granted = new Semaphore(0);
  private AttributeHandleValueMap values;
  private ObjectClassHandle source;
  private ObjectInstanceHandle object;

  private HlaLoad(int number, String federation, URL model, String settings) throws Exception {
    rti = RtiFactoryFactory.getRtiFactory().getRtiAmbassador();
    rti.connect(this, CallbackModel.HLA_IMMEDIATE, settings);
    if (number == 0) rti.createFederationExecution(federation, new URL[] {model}, "HLAfloat64Time");
    rti.joinFederationExecution("federate" + number, "load", federation);
  }

  /** Only once all have joined, since in Portico a join may change handles. */
  private void declare() throws Exception {
    source = rti.getObjectClassHandle("HLAobjectRoot.Source");
    AttributeHandle payload = rti.getAttributeHandle(source, "Payload");
    AttributeHandleSet attributes = rti.getAttributeHandleSetFactory().create();
    attributes.add(payload);
    rti.publishObjectClassAttributes(source, attributes);
    rti.subscribeObjectClassAttributes(source, attributes);
    values = rti.getAttributeHandleValueMapFactory().create(1);
    values.put(payload, new byte[PAYLOAD_BYTES]);
  }

  public static void main(String[] arguments) throws Exception {
    boolean advances = arguments[0].equals("advances");
    List<HlaLoad> all = new ArrayList<>();
    for (int number = 0; number < FEDERATES; number++) {
      all.add(new HlaLoad(number, arguments[0], Path.of(arguments[1]).toUri().toURL(), arguments[2]));
    }
    for (HlaLoad federate : all) federate.declare();
    for (HlaLoad federate : all) federate.object = federate.rti.registerObjectInstance(federate.source);
    for (HlaLoad federate : all) {
      federate.discoveries.acquire(FEDERATES - 1);
      if (advances) federate.keepTime();
    }
    for (HlaLoad federate : all) new Thread(() -> federate.run(advances)).start();
    while (true) {
      long reflections = all.stream().mapToLong(federate -> federate.reflections.get()).sum();
      long grants = all.stream().mapToLong(federate -> federate.grants.get()).sum();
      System.out.println("completed " + (advances ? grants : reflections / (FEDERATES - 1)));
      Thread.sleep(1000);
    }
  }

  private void keepTime() throws Exception {
    rti.enableTimeRegulation(((HLAfloat64TimeFactory) rti.getTimeFactory()).makeInterval(1));
    granted.acquire();
    rti.enableTimeConstrained();
    granted.acquire();
  }

  private void run(boolean advances) {
    try {
      HLAfloat64TimeFactory times = (HLAfloat64TimeFactory) rti.getTimeFactory();
      byte[] tag = {};
      for (long step = 1; ; step++) {
        if (advances) {
          rti.updateAttributeValues(object, values, tag, times.makeTime(step + 0.5));
          rti.timeAdvanceRequest(times.makeTime(step));
          granted.acquire();
          if (reflections.get() < (step - 1) * (FEDERATES - 1)) throw new AssertionError("a grant overtook an update");
        } else {
          while (step > WINDOW + reflections.get() / (FEDERATES - 1)) LockSupport.parkNanos(500_000);
          rti.updateAttributeValues(object, values, tag);
        }
      }
    } catch (Exception | AssertionError failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  @Override
  public void discoverObjectInstance(ObjectInstanceHandle object, ObjectClassHandle type, String name) {
    discoveries.release();
  }

  @Override
  public void discoverObjectInstance(ObjectInstanceHandle object, ObjectClassHandle type, String name,
      FederateHandle by) {
    discoveries.release();
  }

  @Override
  public void reflectAttributeValues(ObjectInstanceHandle object, AttributeHandleValueMap values, byte[] tag,
      OrderType sent, TransportationTypeHandle transport, SupplementalReflectInfo info) {
    reflections.incrementAndGet();
  }

  @Override
  public void reflectAttributeValues(ObjectInstanceHandle object, AttributeHandleValueMap values, byte[] tag,
      OrderType sent, TransportationTypeHandle transport, LogicalTime time, OrderType received,
      SupplementalReflectInfo info) {
    reflections.incrementAndGet();
  }

  @Override
  public void reflectAttributeValues(ObjectInstanceHandle object, AttributeHandleValueMap values, byte[] tag,
      OrderType sent, TransportationTypeHandle transport, LogicalTime time, OrderType received,
      MessageRetractionHandle retraction, SupplementalReflectInfo info) {
    reflections.incrementAndGet();
  }

  @Override
  public void timeRegulationEnabled(LogicalTime time) {
    granted.release();
  }

  @Override
  public void timeConstrainedEnabled(LogicalTime time) {
    granted.release();
  }

  @Override
  public void timeAdvanceGrant(LogicalTime time) {
    grants.incrementAndGet();
    granted.release();
  }
}
