//! The shapes application that DDS vendors test each other with: `shapes -P -t Square` and `shapes -S -t Square`.
//! Its flags and the lines that it prints are those that the OMG's interoperability tests expect.

mod options;

use std::time::Duration;

use clap::Parser;
use tokio::time::sleep;
use trunkline_dds::status::{Status, StatusKind, StatusMask};
use trunkline_dds::{DataReader, DdsType, Entity, InstanceState, Participant, Result, Selection, Topic};

use crate::options::Options;

#[derive(DdsType, Default)]
#[dds(name = "ShapeType", appendable)]
struct Shape {
    #[dds(key, ty = "string<128>")]
    color: String,
    x: i32,
    y: i32,
    shapesize: i32,
    #[dds(ty = "sequence<uint8>")]
    additional_payload_size: Vec<u8>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let mut builder = Participant::builder(options.domain);
    if let Some(millis) = options.periodic_announcement {
        builder = builder.lease(Duration::from_millis(millis * 4));
    }
    if let Some(bytes) = options.datafrag_size {
        builder = builder.datagram_bytes_max(bytes);
    }
    let participant = builder.build()?;
    let mut topics = Vec::new();
    for name in numbered(&options.topic, options.num_topics) {
        println!("Create topic: {name}");
        topics.push(participant.create_topic::<Shape>(&name)?);
    }
    tokio::select! {
        outcome = publish(&participant, &topics, &options), if options.publish => outcome,
        outcome = subscribe(&participant, &topics, &options), if !options.publish => outcome,
        _ = tokio::signal::ctrl_c() => Ok(()),
    }
}

/// `Square`, `Square1`, `Square2` and so on.
fn numbered(name: &str, count: u32) -> Vec<String> {
    (0..count).map(|number| if number == 0 { name.into() } else { format!("{name}{number}") }).collect()
}

fn rounds(options: &Options) -> std::ops::Range<u64> {
    0..if options.num_iterations == 0 { u64::MAX } else { options.num_iterations }
}

fn print_shape(topic: &str, shape: &Shape) {
    let last_byte = shape.additional_payload_size.last().map(|byte| format!(" {{{byte}}}")).unwrap_or_default();
    println!("{topic:<10} {:<10} {:03} {:03} [{}]{last_byte}", shape.color, shape.x, shape.y, shape.shapesize);
}

fn print_statuses(endpoint: &impl Entity, topic: &str) -> Result<()> {
    let topic = topic.to_owned();
    endpoint.set_listener(StatusMask::ALL.without(StatusKind::DataAvailable), move |_, status| {
        let (callback, detail) = match status {
            Status::PublicationMatched(now) => ("publication_matched", format!("matched readers {}", now.current)),
            Status::SubscriptionMatched(now) => ("subscription_matched", format!("matched writers {}", now.current)),
            Status::OfferedIncompatibleQos(qos) => ("offered_incompatible_qos", format!("{:?}", qos.last_policy)),
            Status::RequestedIncompatibleQos(qos) => ("requested_incompatible_qos", format!("{:?}", qos.last_policy)),
            Status::OfferedDeadlineMissed(missed) => ("offered_deadline_missed", missed.count.total.to_string()),
            Status::RequestedDeadlineMissed(missed) => ("requested_deadline_missed", missed.count.total.to_string()),
            Status::LivelinessLost(lost) => ("liveliness_lost", lost.total.to_string()),
            Status::LivelinessChanged(now) => ("liveliness_changed", format!("alive {}", now.alive)),
            _ => return,
        };
        println!("on_{callback}() topic: '{topic}'  type: 'ShapeType' : {detail}");
    })
}

/// Goes back and forth between 0 and `extent`.
fn bounce(distance: u64, extent: u64) -> i32 {
    (distance % (2 * extent)).abs_diff(extent) as i32
}

async fn publish(participant: &Participant, topics: &[Topic<Shape>], options: &Options) -> Result<()> {
    let publisher = participant.create_publisher_with(options.group_qos())?;
    let colors = numbered(options.color.as_deref().unwrap_or("BLUE"), options.num_instances);
    let mut writers = Vec::new();
    for topic in topics {
        println!("Create writer for topic: {} color: {}", topic.name(), colors.join(" "));
        let writer = publisher.create_writer_with(topic, options.writer_qos())?;
        print_statuses(&writer, topic.name())?;
        writers.push(writer);
    }
    let instances = || writers.iter().flat_map(|writer| colors.iter().map(move |color| (writer, color)));
    let mut shape = Shape { additional_payload_size: vec![255; options.additional_payload_size], ..Shape::default() };
    let (start_x, start_y, mut set) = (fastrand::u64(..480), fastrand::u64(..540), None);
    let set_rounds = if options.coherent { options.coherent_sample_count } else { 0 };
    for round in rounds(options) {
        (shape.x, shape.y) = (bounce(start_x + round * 3, 240), bounce(start_y + round * 4, 270));
        let count_from = shape.shapesize.checked_rem(options.size_modulo).unwrap_or(shape.shapesize);
        shape.shapesize = if options.size == 0 { count_from + 1 } else { options.size };
        if round.checked_rem(set_rounds) == Some(0) {
            println!("Started Coherent Set");
            set = Some(publisher.begin_coherent_changes()?);
        }
        for (writer, color) in instances() {
            shape.color.clone_from(color);
            writer.write_async(&shape).await?;
            if options.echo {
                print_shape(writer.topic().name(), &shape);
            }
        }
        if let Some(set) = set.take_if(|_| (round + 1) % set_rounds == 0) {
            println!("Finished Coherent Set");
            set.end();
        }
        sleep(Duration::from_millis(options.write_period)).await;
    }
    for (writer, color) in instances() {
        shape.color.clone_from(color);
        match options.final_instance_state.as_deref() {
            Some("u") => writer.unregister(&shape)?,
            Some(_) => writer.dispose(&shape)?,
            None => {}
        }
    }
    Ok(())
}

async fn subscribe(participant: &Participant, topics: &[Topic<Shape>], options: &Options) -> Result<()> {
    let subscriber = participant.create_subscriber_with(options.group_qos())?;
    let filter = options.cft.clone().or_else(|| options.color.as_ref().map(|color| format!("color = '{color}'")));
    let mut readers = Vec::new();
    for topic in topics {
        println!("Create reader for topic: {}", topic.name());
        let reader = match &filter {
            Some(filter) => {
                let filtered = topic.filtered(&format!("{}_filtered", topic.name()), filter, &[])?;
                subscriber.create_reader_with(&filtered, options.reader_qos())?
            }
            None => subscriber.create_reader_with(topic, options.reader_qos())?,
        };
        print_statuses(&reader, topic.name())?;
        readers.push(reader);
    }
    for round in rounds(options) {
        if options.coherent {
            println!("Reading coherent sets, iteration {round}");
        }
        if options.ordered {
            println!("Reading with ordered access, iteration {round}");
        }
        let access = subscriber.begin_access();
        readers.iter().try_for_each(|reader| print_samples(reader, options))?;
        access.end();
        sleep(Duration::from_millis(options.read_period)).await;
    }
    Ok(())
}

fn print_samples(reader: &DataReader<Shape>, options: &Options) -> Result<()> {
    let mut previous = None;
    loop {
        let selection = match (options.take_read, options.read) {
            (true, true) => Selection::unread(),
            (true, false) => Selection::all(),
            (false, _) => Selection::all().next_instance(previous),
        };
        let samples = if options.read { reader.read_where(&selection)? } else { reader.take_where(&selection)? };
        let Some(first) = samples.first() else { return Ok(()) };
        previous = Some(first.info().instance);
        for sample in &samples {
            sample.data().into_iter().for_each(|shape| print_shape(reader.topic_name(), shape));
            let state = match sample.info().instance_state {
                InstanceState::Alive => continue,
                InstanceState::Disposed => "DISPOSED",
                InstanceState::NoWriters => "NO_WRITERS",
            };
            println!("{:<10} {:<10} NOT_ALIVE_{state}_INSTANCE_STATE", reader.topic_name(), sample.key().color);
        }
    }
}
