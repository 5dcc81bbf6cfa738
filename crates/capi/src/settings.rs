//! What a QoS holds, by the numbers of `tl_setting`.

use std::collections::BTreeMap;
use std::time::Duration;

use trunkline_dds::qos::overlay::{Keep, Overlay};
use trunkline_dds::qos::{
    AccessScope, DataRepresentation, DestinationOrder, Durability, LivelinessKind, Ownership, Reliability,
};
use trunkline_dds::{Participant, ParticipantBuilder};

use crate::arguments::{duration, nanoseconds};
use crate::failure::{Failure, Outcome, bad};

const PARTITIONS: i32 = 200;
const INTERFACES: i32 = 400;
const PEERS: i32 = 401;
const PARTICIPANT_NAME: i32 = 402;
const DOMAIN_TAG: i32 = 403;
const LISTEN: i32 = 404;
const TLS_FILES: i32 = 405;

#[derive(Clone, Default)]
pub struct Settings {
    pub policies: Overlay,
    joining: Joining,
}

/// How a participant joins its domain.
#[derive(Clone, Default)]
struct Joining {
    multicast: Option<bool>,
    lease: Option<Duration>,
    datagram_bytes_max: Option<u32>,
    is_disabled: Option<bool>,
    udp: Option<bool>,
    ipv6: Option<bool>,
    shared_memory: Option<bool>,
    polling: Option<Duration>,
    texts: BTreeMap<i32, Option<Vec<String>>>,
}

trait Number: Sized {
    /// The error says what would do.
    fn from_number(number: i64) -> Result<Self, &'static str>;

    fn to_number(&self) -> i64;
}

macro_rules! numbers {
    ($($ty:ty: $wanted:literal, |$number:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Number for $ty {
            fn from_number($number: i64) -> Result<Self, &'static str> {
                $from.ok_or($wanted)
            }

            fn to_number(&self) -> i64 {
                let $value = self;
                $to
            }
        }
    )*};
}

const REPRESENTATIONS: [&[DataRepresentation]; 5] = {
    use DataRepresentation::{Xcdr1, Xcdr2};
    [&[], &[Xcdr1], &[Xcdr2], &[Xcdr1, Xcdr2], &[Xcdr2, Xcdr1]]
};

fn nth<T: Copy>(kinds: &[T], first: i64, number: i64) -> Option<T> {
    kinds.get(usize::try_from(number.checked_sub(first)?).ok()?).copied()
}

numbers! {
    bool: "0 or 1", |number| nth(&[false, true], 0, number), |value| (*value).into();
    i32: "a number of 32 bits", |number| number.try_into().ok(), |value| (*value).into();
    u32: "a count", |number| number.try_into().ok(), |value| (*value).into();
    Option<u32>: "a count or TL_UNLIMITED",
        |number| if number == -1 { Some(None) } else { number.try_into().ok().map(Some) },
        |value| value.map_or(-1, i64::from);
    Duration: "nanoseconds from 0, or TL_INFINITE", |number| duration(number).ok(), |value| nanoseconds(*value);
    Reliability: "TL_BEST_EFFORT or TL_RELIABLE",
        |number| nth(&[Self::BestEffort, Self::Reliable], 0x100, number), |value| 0x100 + *value as i64;
    Durability: "TL_VOLATILE, TL_TRANSIENT_LOCAL, TL_TRANSIENT or TL_PERSISTENT",
        |number| nth(&[Self::Volatile, Self::TransientLocal, Self::Transient, Self::Persistent], 0x200, number),
        |value| 0x200 + *value as i64;
    Keep: "TL_KEEP_LAST or TL_KEEP_ALL",
        |number| nth(&[Self::Last, Self::All], 0x300, number), |value| 0x300 + *value as i64;
    LivelinessKind: "TL_AUTOMATIC, TL_MANUAL_BY_PARTICIPANT or TL_MANUAL_BY_TOPIC",
        |number| nth(&[Self::Automatic, Self::ManualByParticipant, Self::ManualByTopic], 0x400, number),
        |value| 0x400 + *value as i64;
    Ownership: "TL_SHARED or TL_EXCLUSIVE",
        |number| nth(&[Self::Shared, Self::Exclusive], 0x500, number), |value| 0x500 + *value as i64;
    DestinationOrder: "TL_BY_RECEPTION_TIMESTAMP or TL_BY_SOURCE_TIMESTAMP",
        |number| nth(&[Self::ByReceptionTimestamp, Self::BySourceTimestamp], 0x600, number),
        |value| 0x600 + *value as i64;
    AccessScope: "TL_INSTANCE_SCOPE, TL_TOPIC_SCOPE or TL_GROUP_SCOPE",
        |number| nth(&[Self::Instance, Self::Topic, Self::Group], 0x700, number), |value| 0x700 + *value as i64;
    Vec<DataRepresentation>: "TL_XCDR_AUTO, TL_XCDR1, TL_XCDR2, TL_XCDR1_THEN_2 or TL_XCDR2_THEN_1",
        |number| nth(&REPRESENTATIONS, 0x800, number).map(<[_]>::to_vec),
        |value| {
            let spoken: Vec<_> = value.iter().copied().filter(|one| !matches!(one, DataRepresentation::Other(_))).collect();
            0x800 + REPRESENTATIONS.iter().position(|known| **known == spoken).unwrap_or(0) as i64
        };
}

fn not_a(setting: i32, kind: &str) -> Failure {
    bad(format_args!("{setting} is not a setting that takes {kind}"))
}

macro_rules! numbered {
    ($($part:ident { $($id:literal $field:ident)* })*) => {
        impl Settings {
            pub fn set_number(&mut self, setting: i32, number: i64) -> Outcome {
                let refuse = |name: &str, wanted| bad(format_args!("{name} must be {wanted}, and not {number}"));
                match setting {
                    $($($id => {
                        let value = Number::from_number(number).map_err(|wanted| refuse(stringify!($field), wanted))?;
                        self.$part.$field = Some(value);
                    })*)*
                    _ => return Err(not_a(setting, "a number")),
                }
                Ok(())
            }

            pub fn number(&self, setting: i32) -> Outcome<Option<i64>> {
                match setting {
                    $($($id => Ok(self.$part.$field.as_ref().map(Number::to_number)),)*)*
                    _ => Err(not_a(setting, "a number")),
                }
            }
        }
    };
}

numbered! {
    policies {
        1 reliability  2 max_blocking_time  3 durability  4 kept_for_later  5 history  6 depth  7 max_samples
        8 max_instances  9 max_samples_per_instance  10 service_cleanup_delay  11 service_history  12 service_depth
        13 service_max_samples  14 service_max_instances  15 service_max_samples_per_instance  16 deadline
        17 latency_budget  18 liveliness  19 lease  20 ownership  21 ownership_strength  22 destination_order
        23 lifespan  24 transport_priority  25 time_based_filter  26 access_scope  27 coherent_access
        28 ordered_access  29 autoenable  30 autodispose  31 autopurge_no_writers_delay  32 autopurge_disposed_delay
        33 data_representation  34 allow_coercion  35 ignore_sequence_bounds  36 ignore_string_bounds
        37 ignore_member_names  38 prevent_type_widening  39 force_type_validation  40 ignore_local
    }
    joining { 300 multicast  301 lease  302 datagram_bytes_max  303 is_disabled  304 udp  305 ipv6  306 shared_memory  307 polling }
}

impl Settings {
    pub fn of(policies: Overlay) -> Self {
        Self { policies, joining: Joining::default() }
    }

    pub fn bytes(&mut self, setting: i32) -> Outcome<&mut Option<Vec<u8>>> {
        match setting {
            100 => Ok(&mut self.policies.user_data),
            101 => Ok(&mut self.policies.topic_data),
            102 => Ok(&mut self.policies.group_data),
            _ => Err(not_a(setting, "bytes")),
        }
    }

    pub fn texts(&mut self, setting: i32) -> Outcome<&mut Option<Vec<String>>> {
        match setting {
            PARTITIONS => Ok(&mut self.policies.partitions),
            INTERFACES..=TLS_FILES => Ok(self.joining.texts.entry(setting).or_default()),
            _ => Err(not_a(setting, "texts")),
        }
    }

    pub fn builder(&self, domain: u32) -> Outcome<ParticipantBuilder> {
        let Joining { multicast, lease, datagram_bytes_max, is_disabled, udp, ipv6, shared_memory, polling, texts } =
            &self.joining;
        let mut builder = Participant::builder(domain).qos(self.policies.over(Default::default()));
        builder = multicast.iter().copied().fold(builder, ParticipantBuilder::multicast);
        builder = udp.iter().copied().fold(builder, ParticipantBuilder::udp);
        builder = ipv6.iter().copied().fold(builder, ParticipantBuilder::ipv6);
        builder = shared_memory.iter().copied().fold(builder, ParticipantBuilder::shared_memory);
        builder = polling.iter().copied().fold(builder, ParticipantBuilder::polling);
        builder = lease.iter().copied().fold(builder, ParticipantBuilder::lease);
        builder = datagram_bytes_max.iter().fold(builder, |builder, &bytes| builder.datagram_bytes_max(bytes as usize));
        for (&setting, texts) in texts {
            let texts = texts.iter().flatten();
            builder = match setting {
                INTERFACES => texts.fold(builder, ParticipantBuilder::interface),
                PEERS => texts.fold(builder, ParticipantBuilder::peer),
                LISTEN => texts.fold(builder, ParticipantBuilder::listen),
                TLS_FILES => match texts.collect::<Vec<_>>()[..] {
                    [] => builder,
                    [certificate, key, ca] => builder.tls(certificate, key, ca),
                    _ => {
                        return Err(bad(
                            "TL_QOS_TLS_FILES takes three texts: a certificate, its key and the authorities",
                        ));
                    }
                },
                _ if texts.clone().count() > 1 => return Err(bad(format_args!("setting {setting} takes one text"))),
                PARTICIPANT_NAME => texts.fold(builder, ParticipantBuilder::name),
                DOMAIN_TAG => texts.fold(builder, ParticipantBuilder::domain_tag),
                _ => builder,
            };
        }
        Ok(if *is_disabled == Some(true) { builder.disabled() } else { builder })
    }
}
