import hla.rti1516_2025.*;
import hla.rti1516_2025.exceptions.*;
import hla.rti1516_2025.time.*;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A federate of Traffic.xml on the API of HLA 4. */
final class Member {
  static final byte[] TAG = {1, 2};
  /** Every service that has succeeded for any member. */
  static final Set<Method> CALLED = new HashSet<>();

  final Inbox inbox = new Inbox();
  final FederateAmbassador ambassador = inbox.as(FederateAmbassador.class);
  final RTIambassador rti;
  FederateHandle handle;
  ObjectClassHandle vehicle;
  AttributeHandle speed;
  InteractionClassHandle honk;
  ParameterHandle volume;
  AttributeHandleSet speeds;

  Member() throws RTIexception {
    RTIambassador real = RtiFactoryFactory.getRtiFactory().getRtiAmbassador();
    Class<?>[] types = {RTIambassador.class};
    rti = (RTIambassador) Proxy.newProxyInstance(types[0].getClassLoader(), types, (proxy, method, arguments) -> {
      try {
        Object result = method.invoke(real, arguments);
        CALLED.add(method);
        return result;
      } catch (InvocationTargetException raised) {
        throw raised.getCause();
      }
    });
  }

  static Member joined(String federation, String name) throws RTIexception {
    return new Member().connect("").join(federation, name);
  }

  Member connect(String settings) throws RTIexception {
    RtiConfiguration configuration = RtiConfiguration.createConfiguration().withAdditionalSettings(settings);
    rti.connect(ambassador, CallbackModel.HLA_IMMEDIATE, configuration);
    return this;
  }

  Member join(String federation, String name) throws RTIexception {
    try {
      rti.createFederationExecution(federation, new String[] {Rti.TRAFFIC}, HLAinteger64TimeFactory.NAME);
    } catch (FederationExecutionAlreadyExists exists) {
      // Another has come first.
    }
    handle = rti.joinFederationExecution(name, "tester", federation);
    vehicle = rti.getObjectClassHandle("Vehicle");
    speed = rti.getAttributeHandle(vehicle, "Speed");
    speeds = attributes(speed);
    honk = rti.getInteractionClassHandle("Honk");
    volume = rti.getParameterHandle(honk, "Volume");
    return this;
  }

  /** Registers a vehicle, which the other discovers. Both publish and subscribe to its speed, and to honks. */
  ObjectInstanceHandle shareVehicle(Member other) throws Exception {
    for (Member member : List.of(this, other)) {
      member.rti.publishObjectClassAttributes(vehicle, speeds);
      member.rti.subscribeObjectClassAttributes(vehicle, speeds);
      member.rti.publishInteractionClass(honk);
      member.rti.subscribeInteractionClass(honk);
    }
    ObjectInstanceHandle car = rti.registerObjectInstance(vehicle);
    other.take("discoverObjectInstance", car, vehicle, rti.getObjectInstanceName(car), handle);
    return car;
  }

  void keepTime() throws Exception {
    rti.enableTimeRegulation(interval(1));
    take("timeRegulationEnabled", at(0));
    rti.enableTimeConstrained();
    take("timeConstrainedEnabled", at(0));
  }

  Object[] take(String name, Object... first) throws InterruptedException {
    return inbox.take(name, first);
  }

  HLAinteger64Time at(long time) throws RTIexception {
    return ((HLAinteger64TimeFactory) rti.getTimeFactory()).makeTime(time);
  }

  HLAinteger64Interval interval(long length) throws RTIexception {
    return ((HLAinteger64TimeFactory) rti.getTimeFactory()).makeInterval(length);
  }

  AttributeHandleSet attributes(AttributeHandle attribute) throws RTIexception {
    AttributeHandleSet set = rti.getAttributeHandleSetFactory().create();
    set.add(attribute);
    return set;
  }

  AttributeHandleValueMap values(byte[] value) throws RTIexception {
    AttributeHandleValueMap values = rti.getAttributeHandleValueMapFactory().create(1);
    values.put(speed, value);
    return values;
  }

  ParameterHandleValueMap parameters() throws RTIexception {
    ParameterHandleValueMap parameters = rti.getParameterHandleValueMapFactory().create(1);
    parameters.put(volume, TAG);
    return parameters;
  }
}
