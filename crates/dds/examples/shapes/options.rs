//! The command line, and the policies that it asks for.

use std::time::Duration;

use clap::{ArgGroup, Parser};
use trunkline_dds::INFINITE;
use trunkline_dds::qos::*;

/// Publishes or subscribes to shapes. Times are in milliseconds.
#[derive(Parser)]
#[command(args_override_self = true, allow_negative_numbers = true)]
#[command(group(ArgGroup::new("role").required(true).args(["publish", "subscribe"])))]
pub struct Options {
    /// Be the publisher
    #[arg(short = 'P')]
    pub publish: bool,
    /// Be the subscriber
    #[arg(short = 'S')]
    subscribe: bool,
    #[arg(short, default_value_t = 0)]
    pub domain: u32,
    #[arg(short)]
    pub topic: String,
    /// What a publisher writes, or the only one that a subscriber wants
    #[arg(short)]
    pub color: Option<String>,
    #[arg(short)]
    partition: Option<String>,
    /// Best effort
    #[arg(short, overrides_with = "reliable")]
    best_effort: bool,
    /// Reliable, which is the default
    #[arg(short)]
    reliable: bool,
    /// Depth of the history, or 0 for all
    #[arg(short = 'k', default_value_t = 1)]
    depth: u32,
    #[arg(short = 'D', default_value = "v", value_parser = ["v", "l", "t", "p"])]
    durability: String,
    #[arg(short = 'f', default_value_t = 0)]
    deadline: u64,
    /// Makes ownership exclusive
    #[arg(short, default_value_t = -1)]
    strength: i32,
    /// Version of XCDR
    #[arg(short, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=2))]
    xcdr: u8,
    /// With 0, it counts up
    #[arg(short = 'z', default_value_t = 20)]
    pub size: i32,
    /// The count starts again after this size
    #[arg(long, default_value_t = 0)]
    pub size_modulo: i32,
    /// Print what is written
    #[arg(short = 'w')]
    pub echo: bool,
    /// Read, and do not take
    #[arg(short = 'R')]
    pub read: bool,
    /// Read or take all instances at once
    #[arg(long)]
    pub take_read: bool,
    #[arg(long, default_value_t = 33)]
    pub write_period: u64,
    #[arg(long, default_value_t = 100)]
    pub read_period: u64,
    #[arg(long, default_value_t = 0)]
    time_filter: u64,
    #[arg(long, default_value_t = 0)]
    lifespan: u64,
    /// With 0, until interrupted
    #[arg(long, default_value_t = 0)]
    pub num_iterations: u64,
    #[arg(long, default_value_t = 1)]
    pub num_instances: u32,
    #[arg(long, default_value_t = 1)]
    pub num_topics: u32,
    /// Unregister or dispose at the end
    #[arg(long, value_parser = ["u", "d"])]
    pub final_instance_state: Option<String>,
    #[arg(long, default_value = "i", value_parser = ["i", "t", "g"])]
    access_scope: String,
    #[arg(long)]
    pub coherent: bool,
    #[arg(long)]
    pub ordered: bool,
    /// Rounds of writing in one coherent set
    #[arg(long, default_value_t = 0)]
    pub coherent_sample_count: u64,
    #[arg(long, default_value_t = 0)]
    pub additional_payload_size: usize,
    /// A subscriber's content filter
    #[arg(long, conflicts_with = "color")]
    pub cft: Option<String>,
    /// Sets the lease, and so the period of announcements
    #[arg(long)]
    pub periodic_announcement: Option<u64>,
    /// The largest datagram to another host
    #[arg(long)]
    pub datafrag_size: Option<usize>,
}

fn period(millis: u64) -> Duration {
    if millis == 0 { INFINITE } else { Duration::from_millis(millis) }
}

impl Options {
    pub fn group_qos(&self) -> GroupQos {
        let access_scope = match self.access_scope.as_str() {
            "g" => AccessScope::Group,
            "t" => AccessScope::Topic,
            _ => AccessScope::Instance,
        };
        let presentation = Presentation { access_scope, coherent_access: self.coherent, ordered_access: self.ordered };
        GroupQos::default().presentation(presentation).partitions(self.partition.iter().cloned().collect())
    }

    fn shared_qos(&self) -> TopicQos {
        TopicQos::default()
            .reliability(Some(if self.best_effort { Reliability::BestEffort } else { Reliability::Reliable }))
            .history(if self.depth == 0 { History::KeepAll } else { History::KeepLast(self.depth) })
            .deadline(period(self.deadline))
            .lifespan(period(self.lifespan))
            .ownership(if self.strength == -1 { Ownership::Shared } else { Ownership::Exclusive })
            .data_representation(vec![if self.xcdr == 1 {
                DataRepresentation::Xcdr1
            } else {
                DataRepresentation::Xcdr2
            }])
            .durability(match self.durability.as_str() {
                "l" => Durability::TransientLocal,
                "t" => Durability::Transient,
                "p" => Durability::Persistent,
                _ => Durability::Volatile,
            })
    }

    pub fn writer_qos(&self) -> WriterQos {
        WriterQos::default()
            .with_topic(&self.shared_qos())
            .ownership_strength(self.strength.max(0))
            .max_blocking_time(Duration::from_secs(10))
            .autodispose_unregistered_instances(false)
    }

    pub fn reader_qos(&self) -> ReaderQos {
        ReaderQos::default().with_topic(&self.shared_qos()).time_based_filter(Duration::from_millis(self.time_filter))
    }
}
