//! Logical times and intervals of both standard types.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A logical time or interval, as the bits of a number that is not negative. Such bits sort as the numbers do,
/// for integers and floats alike, so only arithmetic needs to know the type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Time(pub u64);

/// The time representation of a federation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TimeType {
    Integer,
    Float,
}

/// A logical time or interval as a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(untagged)]
pub enum TimeValue {
    Integer(i64),
    Float(f64),
}

impl fmt::Display for TimeValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(formatter),
            Self::Float(value) => write!(formatter, "{value:?}"),
        }
    }
}

impl TimeType {
    /// The empty name is the standard's default.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "HLAinteger64Time" => Some(Self::Integer),
            "HLAfloat64Time" | "" => Some(Self::Float),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Integer => "HLAinteger64Time",
            Self::Float => "HLAfloat64Time",
        }
    }

    /// Reads the standard encoding. Refuses what is negative or not a number; infinity is the final time.
    pub fn decode(self, bytes: &[u8]) -> Option<Time> {
        let bits = u64::from_be_bytes(bytes.try_into().ok()?);
        match self {
            Self::Integer => (bits <= i64::MAX as u64).then_some(Time(bits)),
            Self::Float => {
                let number = f64::from_bits(bits);
                (number >= 0.0).then(|| Time(number.abs().min(f64::MAX).to_bits()))
            }
        }
    }

    /// Stops at the final time.
    pub fn add(self, time: Time, interval: Time) -> Time {
        match self {
            Self::Integer => Time((time.0 + interval.0).min(i64::MAX as u64)),
            Self::Float => Time((f64::from_bits(time.0) + f64::from_bits(interval.0)).min(f64::MAX).to_bits()),
        }
    }

    /// The least time that is later. Stops at the final time.
    pub fn after(self, time: Time) -> Time {
        match self {
            Self::Integer => self.add(time, Time(1)),
            Self::Float => Time((time.0 + 1).min(f64::MAX.to_bits())),
        }
    }

    /// Stops at zero.
    pub fn distance(self, from: Time, to: Time) -> Time {
        match self {
            Self::Integer => Time(to.0.saturating_sub(from.0)),
            Self::Float => Time((f64::from_bits(to.max(from).0) - f64::from_bits(from.0)).to_bits()),
        }
    }

    pub fn value(self, time: Time) -> TimeValue {
        match self {
            Self::Integer => TimeValue::Integer(time.0 as i64),
            Self::Float => TimeValue::Float(f64::from_bits(time.0)),
        }
    }
}

/// The least timestamp that a message may still have: `time` itself, or anything after it if `exclusive`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Bound {
    pub time: Time,
    pub exclusive: bool,
}

impl Bound {
    pub fn at(time: Time) -> Self {
        Self { time, exclusive: false }
    }

    pub fn admits(self, timestamp: Time) -> bool {
        self <= Self::at(timestamp)
    }

    /// Exclusion survives only a lookahead that changes nothing: zero, or a float too small for the time.
    pub fn plus(self, lookahead: Time, time_type: TimeType) -> Self {
        let time = time_type.add(self.time, lookahead);
        Self { time, exclusive: self.exclusive && time == self.time }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_from_zero_up_are_times() {
        let float = |number: f64| TimeType::Float.decode(&number.to_be_bytes());
        assert_eq!(float(-0.0), float(0.0));
        assert_eq!(float(f64::INFINITY), float(f64::MAX));
        assert!(float(0.5) < float(1.5));
        assert_eq!([float(-1.0), float(f64::NAN)], [None, None]);
        assert_eq!(TimeType::Integer.decode(&(-1i64).to_be_bytes()), None);
        assert_eq!(TimeType::Integer.decode(&[0; 4]), None);
    }

    #[test]
    fn sums_stop_at_the_final_time() {
        for (time_type, last) in [(TimeType::Integer, i64::MAX as u64), (TimeType::Float, f64::MAX.to_bits())] {
            assert_eq!(time_type.add(Time(last), Time(last)), Time(last));
            assert_eq!([last - 1, last].map(|time| time_type.after(Time(time))), [Time(last); 2]);
        }
    }
}
