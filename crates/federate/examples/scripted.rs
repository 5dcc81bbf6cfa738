//! A federate that does what standard input says, for tests in other languages: `scripted ADDRESS FEDERATION NAME FOM...`.
//!
//! Each command is answered with `ok` or `error`, and each callback is a line too. Values are `Name=hex`.

use std::error::Error;
use std::time::Duration;

use trunkline_federate::*;

type Outcome<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [address, federation, name, files @ ..] = &arguments[..] else { return Err("too few arguments".into()) };
    let (rti, modules) = (Federate::connect(address)?, files.iter().map(read_module).collect::<Result<Vec<_>>>()?);
    if let Err(exception) = rti.create_federation_execution(federation, &modules, TimeKind::Integer) {
        assert_eq!(exception.kind, ExceptionKind::FederationExecutionAlreadyExists, "{exception}");
    }
    rti.join_federation_execution(Some(name), "scripted", federation, &modules)?;
    println!("ok");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while let Ok(Some(callback)) = rti.next_callback(Duration::MAX) {
                println!("{}", describe(&rti, &callback).unwrap_or_else(|_| format!("{callback:?}")));
            }
        });
        for line in std::io::stdin().lines().map_while(std::result::Result::ok) {
            match obey(&rti, federation, &line.split(' ').collect::<Vec<_>>()).and_then(|()| Ok(rti.flush()?)) {
                Ok(()) => println!("ok"),
                Err(error) => println!("error {error}"),
            }
        }
        std::process::exit(0)
    })
}

fn obey(rti: &Federate, federation: &str, words: &[&str]) -> Outcome {
    let attributes = |class, names: &[&str]| {
        names.iter().map(|name| rti.get_attribute_handle(class, name)).collect::<Result<Vec<_>>>()
    };
    let object =
        |name| rti.get_object_instance_handle(name).and_then(|it| Ok((it, rti.get_known_object_class_handle(it)?)));
    let region = |dimension, lower: &str, upper: &str| -> Outcome<RegionHandle> {
        let dimension = rti.get_dimension_handle(dimension)?;
        let region = rti.create_region(&[dimension])?;
        rti.set_range_bounds(region, dimension, RangeBounds { lower: lower.parse()?, upper: upper.parse()? })?;
        Ok(rti.commit_region_modifications(&[region]).map(|()| region)?)
    };
    match *words {
        ["declare", class, ref names @ ..] => {
            let class = rti.get_object_class_handle(class)?;
            rti.publish_object_class_attributes(class, &attributes(class, names)?)?;
            rti.subscribe_object_class_attributes(class, &attributes(class, names)?, None)?;
        }
        ["watch", class, name, dimension, lower, upper] => {
            let (class, region) = (rti.get_object_class_handle(class)?, region(dimension, lower, upper)?);
            rti.subscribe_object_class_attributes_with_regions(
                class,
                &[(&attributes(class, &[name])?, &[region])],
                true,
                None,
            )?;
        }
        ["reserve", name] => rti.reserve_object_instance_name(name)?,
        ["register", class, name] => {
            _ = rti.register_object_instance(rti.get_object_class_handle(class)?, Some(name))?
        }
        ["place", name, attribute, dimension, lower, upper] => {
            let ((object, class), region) = (object(name)?, region(dimension, lower, upper)?);
            rti.associate_regions_for_updates(object, &[(&attributes(class, &[attribute])?, &[region])])?;
        }
        ["update", name, time, ref given @ ..] => {
            let (object, class) = object(name)?;
            let values = values(given, |name| rti.get_attribute_handle(class, name))?;
            match time.parse() {
                Ok(time) => _ = rti.update_attribute_values_at(object, &values, b"", LogicalTime::integer(time))?,
                Err(_) => rti.update_attribute_values(object, &values, b"")?,
            }
        }
        ["delete", name] => rti.delete_object_instance(object(name)?.0, b"")?,
        [verb @ ("divest" | "acquire"), name, ref names @ ..] => {
            let (object, class) = object(name)?;
            match verb {
                "divest" => {
                    rti.unconditional_attribute_ownership_divestiture(object, &attributes(class, names)?, b"")?
                }
                _ => rti.attribute_ownership_acquisition(object, &attributes(class, names)?, b"")?,
            }
        }
        ["listen", class] => rti.subscribe_interaction_class(rti.get_interaction_class_handle(class)?)?,
        ["send", class, ref given @ ..] => {
            let class = rti.get_interaction_class_handle(class)?;
            rti.publish_interaction_class(class)?;
            rti.send_interaction(class, &values(given, |name| rti.get_parameter_handle(class, name))?, b"tag")?;
        }
        ["regulate"] => rti.enable_time_regulation(LogicalTimeInterval::integer(1))?,
        ["constrain"] => rti.enable_time_constrained()?,
        ["advance", time] => rti.time_advance_request(LogicalTime::integer(time.parse()?))?,
        ["announce", label] => rti.register_federation_synchronization_point(label, b"", &[])?,
        ["achieve", label] => rti.synchronization_point_achieved(label, true)?,
        ["save", label] => rti.request_federation_save(label, None)?,
        ["saved"] => rti.federate_save_begun().and_then(|()| rti.federate_save_complete())?,
        ["restore", label] => rti.request_federation_restore(label)?,
        ["restored"] => rti.federate_restore_complete()?,
        ["destroy"] => {
            rti.resign_federation_execution(ResignAction::CancelThenDeleteThenDivest)?;
            rti.destroy_federation_execution(federation)?;
        }
        _ => return Err("no such command".into()),
    }
    Ok(())
}

fn values<H>(given: &[&str], handle: impl Fn(&str) -> Result<H>) -> Outcome<Vec<(H, Bytes)>> {
    let value = |word: &&str| -> Outcome<(H, Bytes)> {
        let (name, hex) = word.split_once('=').ok_or("a value is Name=hex")?;
        let bytes = hex.as_bytes().chunks(2).map(|pair| u8::from_str_radix(&String::from_utf8_lossy(pair), 16));
        Ok((handle(name)?, bytes.collect::<std::result::Result<Vec<_>, _>>()?.into()))
    };
    given.iter().map(value).collect()
}

fn describe(rti: &Federate, callback: &Callback) -> Result<String> {
    let word = |name: String, value: &Bytes| {
        value.iter().fold(format!(" {name}="), |word, byte| word + &format!("{byte:02x}"))
    };
    let time =
        |timestamp: &Option<Timestamp>| timestamp.as_ref().map_or("-".into(), |it| it.time.as_integer().to_string());
    Ok(match callback {
        Callback::DiscoverObjectInstance { class, name, .. } => {
            format!("discover {name} {}", rti.get_object_class_name(*class)?)
        }
        Callback::ReflectAttributeValues { object, values, timestamp, .. } => {
            let (name, class) = (rti.get_object_instance_name(*object)?, rti.get_known_object_class_handle(*object)?);
            let words = values.iter().map(|(handle, value)| Ok(word(rti.get_attribute_name(class, *handle)?, value)));
            format!("reflect {name} {}{}", time(timestamp), words.collect::<Result<String>>()?)
        }
        Callback::ReceiveInteraction { interaction: class, parameters, timestamp, .. } => {
            let words =
                parameters.iter().map(|(handle, value)| Ok(word(rti.get_parameter_name(*class, *handle)?, value)));
            format!("receive {}{}", time(timestamp), words.collect::<Result<String>>()?)
        }
        other => format!("{other:?}"),
    })
}
