//! One boat of three. It sails in step with the others, and sets its spinnaker whenever one of them is ahead.

use std::error::Error;
use std::time::Duration;

use trunkline_federate::encoding::Encoding;
use trunkline_federate::{
    Callback, ExceptionKind, Federate, FomModule, LogicalTime, LogicalTimeInterval, ResignAction, TimeKind,
};

const BOATS: usize = 3;
const MINUTES: i64 = 10;

struct Progress {
    metres: i32,
    has_spinnaker: bool,
}
trunkline_federate::fixed_record!(Progress { metres: i32, has_spinnaker: bool });

struct Boat {
    rti: Federate,
    rivals: usize,
    best_rival_metres: i32,
}

impl Boat {
    /// Follows the rivals until a callback is the awaited one.
    fn wait(&mut self, is_awaited: impl Fn(&Self, &Callback) -> bool) -> Result<(), Box<dyn Error>> {
        loop {
            let callback = self.rti.next_callback(Duration::from_secs(60))?.ok_or("the other boats do not come")?;
            match &callback {
                Callback::DiscoverObjectInstance { .. } => self.rivals += 1,
                Callback::ReflectAttributeValues { values, .. } => {
                    self.best_rival_metres = self.best_rival_metres.max(Progress::decode(&values[0].1)?.metres);
                }
                _ => {}
            }
            if is_awaited(self, &callback) {
                return Ok(());
            }
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [address, name, speed] = &arguments[..] else { return Err("usage: boat ADDRESS NAME METRES_A_MINUTE".into()) };
    let speed: i32 = speed.parse()?;

    let rti = Federate::connect(address)?;
    let model = FomModule::File { name: "Regatta.xml".into(), content: include_str!("Regatta.xml").into() };
    match rti.create_federation_execution("Regatta", &[model], TimeKind::Integer) {
        Err(exception) if exception.kind != ExceptionKind::FederationExecutionAlreadyExists => Err(exception)?,
        _ => rti.join_federation_execution(Some(name), "boat", "Regatta", &[])?,
    };
    let mut boat = Boat { rti, rivals: 0, best_rival_metres: 0 };
    boat.rti.enable_time_regulation(LogicalTimeInterval::integer(1))?;
    boat.wait(|_, callback| matches!(callback, Callback::TimeRegulationEnabled { .. }))?;
    boat.rti.reserve_object_instance_name(name)?;
    boat.wait(|_, callback| matches!(callback, Callback::ObjectInstanceNameReservationSucceeded { .. }))?;

    let class = boat.rti.get_object_class_handle("Boat")?;
    let attribute = boat.rti.get_attribute_handle(class, "Progress")?;
    boat.rti.publish_object_class_attributes(class, &[attribute])?;
    boat.rti.enable_time_constrained()?;
    boat.wait(|_, callback| matches!(callback, Callback::TimeConstrainedEnabled { .. }))?;
    boat.rti.subscribe_object_class_attributes(class, &[attribute], None)?;
    let object = boat.rti.register_object_instance(class, Some(name))?;
    boat.wait(|boat, _| boat.rivals == BOATS - 1)?;

    let mut metres = 0;
    for minute in (1..=MINUTES).map(LogicalTime::integer) {
        let has_spinnaker = boat.best_rival_metres > metres;
        metres += speed + if has_spinnaker { 45 } else { 0 };
        let progress = Progress { metres, has_spinnaker }.encode();
        boat.rti.update_attribute_values_at(object, &[(attribute, progress)], b"", minute)?;
        // Only so that people can follow the race.
        std::thread::sleep(Duration::from_millis(300));
        boat.rti.time_advance_request(minute)?;
        boat.wait(|_, callback| matches!(callback, Callback::TimeAdvanceGrant { .. }))?;
    }
    println!("{name} has sailed {metres} m{}", if metres > boat.best_rival_metres { ", and wins" } else { "" });
    Ok(boat.rti.resign_federation_execution(ResignAction::DeleteObjects)?)
}
