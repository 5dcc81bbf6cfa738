//! A joined federate of `tests/hla/Traffic.xml`, and ways to wait for its callbacks.

use std::cell::RefCell;
use std::time::Duration;

pub use trunkline_federate::Callback::*;
pub use trunkline_federate::ExceptionKind::*;
pub use trunkline_federate::encoding::Encoding;
pub use trunkline_federate::*;

pub(crate) use crate::Outcome;

pub const PATIENCE: Duration = Duration::from_secs(30);

/// Takes the first callback that matches, and gives the expression after `=>`.
macro_rules! gets {
    ($member:expr, $pattern:pat $(if $guard:expr)? $(=> $value:expr)?) => {
        $member.take(stringify!($pattern), |callback| match callback.clone() {
            $pattern $(if $guard)? => Some({ $($value)? }),
            _ => None,
        })
    };
}

/// Asserts that no such callback has been caused so far.
macro_rules! gets_no {
    ($member:expr, $pattern:pat) => {
        assert_eq!($member.settle().into_iter().find(|callback| matches!(callback, $pattern)), None)
    };
}

macro_rules! raises {
    ($call:expr, $kind:expr) => {
        assert_eq!($call.map(drop).map_err(|exception| exception.kind), Err($kind))
    };
}

pub(crate) use {gets, gets_no, raises};

pub fn module(name: &str) -> FomModule {
    read_module(format!("{}/../../tests/hla/{name}.xml", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn at(time: i64) -> LogicalTime {
    LogicalTime::integer(time)
}

#[derive(Clone)]
pub struct Federation {
    pub address: String,
    pub name: String,
}

impl Federation {
    pub fn join(&self, name: &str) -> Member {
        self.join_by(Federate::builder(&self.address), name)
    }

    pub fn pair(&self) -> (Member, Member) {
        (self.join("a"), self.join("b"))
    }

    /// The first to come creates the federation, with integer time.
    pub fn join_by(&self, builder: Builder, name: &str) -> Member {
        let rti = builder.connect().unwrap();
        if let Err(exception) = rti.create_federation_execution(&self.name, &[module("Traffic")], TimeKind::Integer) {
            assert_eq!(exception.kind, FederationExecutionAlreadyExists, "{exception}");
        }
        let handle = rti.join_federation_execution(Some(name), "tester", &self.name, &[]).unwrap().federate;
        let (vehicle, honk) = (rti.get_object_class_handle("Vehicle"), rti.get_interaction_class_handle("Honk"));
        let (vehicle, honk) = (vehicle.unwrap(), honk.unwrap());
        let [speed, fuel] = ["Speed", "Fuel"].map(|name| rti.get_attribute_handle(vehicle, name).unwrap());
        let volume = rti.get_parameter_handle(honk, "Volume").unwrap();
        Member { rti, inbox: RefCell::default(), handle, vehicle, speed, fuel, honk, volume }
    }
}

pub struct Member {
    rti: Federate,
    inbox: RefCell<Vec<Callback>>,
    pub handle: FederateHandle,
    pub vehicle: ObjectClassHandle,
    pub speed: AttributeHandle,
    pub fuel: AttributeHandle,
    pub honk: InteractionClassHandle,
    pub volume: ParameterHandle,
}

impl std::ops::Deref for Member {
    type Target = Federate;

    fn deref(&self) -> &Federate {
        &self.rti
    }
}

impl Member {
    #[track_caller]
    pub fn take<T>(&self, what: &str, select: impl Fn(&Callback) -> Option<T>) -> T {
        let mut inbox = self.inbox.borrow_mut();
        for at in 0.. {
            if at == inbox.len() {
                let Ok(Some(callback)) = self.next_callback(PATIENCE) else { break };
                inbox.push(callback);
            }
            if let Some(selected) = select(&inbox[at]) {
                inbox.remove(at);
                return selected;
            }
        }
        panic!("{what} did not come; there are {inbox:#?}")
    }

    /// All that has been caused so far, and not taken: callbacks come before the reply to a later call.
    pub fn settle(&self) -> Vec<Callback> {
        let _ = self.get_federate_name(self.handle);
        let mut inbox = self.inbox.borrow_mut();
        inbox.extend(std::iter::from_fn(|| self.next_callback(Duration::ZERO).unwrap()));
        inbox.clone()
    }

    /// Publishes and subscribes to vehicles and honks.
    pub fn declare(&self) -> Outcome {
        self.publish_object_class_attributes(self.vehicle, &[self.speed, self.fuel])?;
        self.subscribe_object_class_attributes(self.vehicle, &[self.speed, self.fuel], None)?;
        self.publish_interaction_class(self.honk)?;
        self.subscribe_interaction_class(self.honk)
    }

    /// Registers a vehicle, which `other` discovers.
    pub fn share_vehicle(&self, other: &Member) -> Result<ObjectInstanceHandle> {
        self.declare().and_then(|()| other.declare())?;
        let car = self.register_object_instance(self.vehicle, None)?;
        gets!(other, DiscoverObjectInstance { object, .. } if object == car);
        Ok(car)
    }

    /// Becomes regulating, with a lookahead of 1, and constrained.
    pub fn keep_time(&self) -> Outcome {
        self.enable_time_regulation(LogicalTimeInterval::integer(1))?;
        gets!(self, TimeRegulationEnabled { .. });
        self.enable_time_constrained()?;
        gets!(self, TimeConstrainedEnabled { .. });
        Ok(())
    }

    pub fn honk_at(&self, time: i64) -> Result<Option<MessageRetractionHandle>> {
        self.send_interaction_at(self.honk, &[(self.volume, time.encode())], b"", at(time))
    }

    #[track_caller]
    pub fn granted(&self) -> i64 {
        gets!(self, TimeAdvanceGrant { time } => time.as_integer())
    }
}
