//! `trunkline dds perf`: throughput and latency between two processes. It uses the type, the policies and the figures of
//! Cyclone's `ddsperf`, so the two can be compared.

mod load;
mod samples;
mod serve;

use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use trunkline_dds::qos::{History, ReaderQos, Reliability, ResourceLimits, TopicQos, WriterQos};
use trunkline_dds::{DataReader, DataWriter, Guid, Selection, Topic};

use self::samples::{Numbered, with_each_loaned_type};
use super::domain::Domain;
use crate::failure::Failure;
use crate::options;

const REPORT_PERIOD: Duration = Duration::from_secs(1);
const BLOCKING_MAX: Duration = Duration::from_secs(10);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count what `pub` writes, with a line each second, and answer `ping`
    Sub {
        /// End after so long [default: when interrupted]
        #[arg(long, value_name = "DURATION", value_parser = options::duration)]
        duration: Option<Duration>,
    },
    /// Write reliably, as fast as `sub` takes it
    Pub(Load),
    /// Send each sample when `sub` has answered the last, and print half of the round trip each second
    Ping(Load),
}

#[derive(clap::Args)]
pub struct Load {
    /// The size of a sample, such as 128, 64KB or 4MB
    #[arg(long, default_value = "128", value_name = "SIZE", value_parser = samples::parse_size)]
    size: usize,
    /// How long to go on; a bare number is seconds
    #[arg(long, default_value = "10", value_name = "DURATION", value_parser = options::duration)]
    duration: Duration,
    /// Write and read fixed-size samples in place, setting only their number; for 128, 4KB, 64KB, 1MB and 4MB
    #[arg(long)]
    loan: bool,
}

pub fn run(domain: &Domain, command: &Command) -> Result<(), Failure> {
    let bench = Bench { domain, failure: Arc::default() };
    let (load, is_ping) = match command {
        Command::Sub { duration } => return serve::run(&bench, *duration),
        Command::Pub(load) => (load, false),
        Command::Ping(load) => (load, true),
    };
    if !load.loan {
        return load::run::<samples::KeyedSeq>(&bench, load, is_ping);
    }
    with_each_loaned_type!(Loaned => if size_of::<Loaned>() == load.size {
        return load::run::<Loaned>(&bench, load, is_ping);
    });
    let cause = format!("there is no fixed-size type of {} bytes", load.size);
    Err(Failure::new(cause).hint("with --loan, give a --size of 128, 4KB, 64KB, 1MB or 4MB"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flow {
    Data,
    Ping,
    Pong,
}

struct Bench<'a> {
    domain: &'a Domain,
    /// The first of a listener's.
    failure: Arc<OnceLock<String>>,
}

impl Bench<'_> {
    fn topic<T: Numbered>(&self, flow: Flow) -> Result<Topic<T>, Failure> {
        let mut qos = TopicQos::default().reliability(Some(Reliability::Reliable));
        if flow == Flow::Data {
            let limits = ResourceLimits { max_samples: Some(10_000), ..Default::default() };
            qos = qos.history(History::KeepAll).resource_limits(limits);
        }
        Ok(self.domain.participant.create_topic_with(&format!("TrunklinePerf{flow:?}{}", T::TOPIC_SUFFIX), qos)?)
    }

    fn writer<T: Numbered>(&self, flow: Flow) -> Result<DataWriter<T>, Failure> {
        let topic = self.topic(flow)?;
        let qos = WriterQos::default().with_topic(&topic.qos()).max_blocking_time(BLOCKING_MAX);
        Ok(self.domain.participant.create_writer_with(&topic, qos)?)
    }

    /// Calls `handle` with each sample's writer and number, and with what is needed to send its like.
    fn listen<T: Numbered>(
        &self,
        flow: Flow,
        mut handle: impl FnMut(Guid, u32, &mut T::Content) -> trunkline_dds::Result<()> + Send + 'static,
    ) -> Result<DataReader<T>, Failure> {
        let topic = self.topic(flow)?;
        let reader =
            self.domain.participant.create_reader_with(&topic, ReaderQos::default().with_topic(&topic.qos()))?;
        let (mut content, failure) = (T::content(0), self.failure.clone());
        let mut drain = move |reader: &DataReader<T>| -> trunkline_dds::Result<()> {
            for sample in reader.take_loaned(&Selection::all())?.iter().filter(|sample| sample.info().valid_data()) {
                handle(sample.info().writer, T::read(&sample, &mut content)?, &mut content)?;
            }
            Ok(())
        };
        reader.on_data(move |reader| _ = drain(reader).map_err(|error| failure.set(error.to_string())))?;
        Ok(reader)
    }

    /// Waits until it is time for the next line.
    fn pause(&self) -> Result<(), Failure> {
        self.domain.wait_until(REPORT_PERIOD, || self.failure.get().is_some())?;
        self.failure.get().map_or(Ok(()), |cause| Err(Failure::new(cause)))
    }
}

fn print(line: std::fmt::Arguments<'_>) -> Result<(), Failure> {
    writeln!(std::io::stdout(), "{line}").map_err(Failure::output)
}
