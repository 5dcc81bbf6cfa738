//! The handshake: each end offers its preferences, and both work out the same settings from the two offers.

use std::ops::RangeInclusive;
use std::time::Duration;

use trunkline_message::{DecodeError, Properties, Value};

use crate::input::Input;
use crate::output::Output;
use crate::structure::Object;
use crate::{decode_properties, encode_properties};

pub const VERSIONS: RangeInclusive<u8> = 6..=12;

/// The largest frame that is offered by default: a body of 100 MB with room to spare. A larger one is refused.
pub const FRAME_BYTES_DEFAULT: usize = 128 << 20;

/// The provider that a Trunkline names when it dials another broker.
pub const LINK_PROVIDER: &str = "Trunkline link";

/// The largest frame before the handshake ends. An offer takes about 400 bytes; a larger frame is refused.
const HANDSHAKE_BYTES_MAX: usize = 64 << 10;

/// What Java takes a cache size of 0 to mean.
const CACHE_SLOTS_UNSTATED: u16 = 16_383;

const MAGIC: &[u8; 8] = b"ActiveMQ";

/// One end's offer. The default is the Java client's, but for the frame size and the provider.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WireFormatInfo {
    pub version: i32,
    pub tight_encoding: bool,
    pub cache_enabled: bool,
    pub cache_size: i32,
    pub size_prefix_disabled: bool,
    pub stack_traces: bool,
    pub tcp_no_delay: bool,
    /// 0 turns keep-alives off.
    pub max_inactivity_ms: i64,
    pub inactivity_initial_delay_ms: i64,
    /// 0 states no limit.
    pub max_frame_bytes: i64,
    pub provider_name: Option<String>,
    pub provider_version: Option<String>,
}

impl Default for WireFormatInfo {
    fn default() -> Self {
        Self {
            version: (*VERSIONS.end()).into(),
            tight_encoding: true,
            cache_enabled: true,
            cache_size: 1024,
            size_prefix_disabled: false,
            stack_traces: true,
            tcp_no_delay: true,
            max_inactivity_ms: 30_000,
            inactivity_initial_delay_ms: 10_000,
            max_frame_bytes: FRAME_BYTES_DEFAULT as i64,
            provider_name: Some("Trunkline".to_owned()),
            provider_version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        }
    }
}

/// How a connection's frames are encoded. The default is what the handshake itself uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    pub version: u8,
    pub tight: bool,
    /// 0 if the marshal cache is off.
    pub cache_slots: u16,
    pub size_prefix: bool,
    pub stack_traces: bool,
    pub tcp_no_delay: bool,
    /// The peer throws on a character of four bytes in properties or a map, where Java would garble one of six.
    pub reads_only_modified_utf8: bool,
    /// The largest frame in either direction, not counting its size prefix.
    pub frame_bytes_max: usize,
    /// How long a silent peer is taken to be alive; `None` for ever.
    pub max_inactivity: Option<Duration>,
    /// How long after the handshake the checks for silence begin.
    pub inactivity_initial_delay: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: *VERSIONS.end(),
            tight: false,
            cache_slots: 0,
            size_prefix: true,
            stack_traces: false,
            tcp_no_delay: false,
            reads_only_modified_utf8: false,
            frame_bytes_max: HANDSHAKE_BYTES_MAX,
            max_inactivity: None,
            inactivity_initial_delay: Duration::ZERO,
        }
    }
}

impl Settings {
    /// How long this end may stay silent before it sends a keep-alive.
    pub fn keep_alive_interval(&self) -> Option<Duration> {
        self.max_inactivity.map(|limit| (limit / 3).max(Duration::from_millis(1)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("OpenWire version {0} is not supported: use one from {min} to {max}", min = VERSIONS.start(), max = VERSIONS.end())]
pub struct UnsupportedVersion(pub i32);

impl WireFormatInfo {
    /// The client for .NET names no provider. Those for Java and C++ state a cache size even when they want no cache.
    pub fn is_from_nms(&self) -> bool {
        self.provider_name.is_none() && self.cache_size == 0
    }

    /// The settings that this offer and the peer's lead to. The peer must have been sent this very offer.
    pub fn negotiate(&self, peer: &Self) -> Result<Settings, UnsupportedVersion> {
        let lowest_stated = |ours: i64, theirs: i64| [ours, theirs].into_iter().filter(|value| *value > 0).min();
        let lowest_duration = |ours: i64, theirs: i64| Duration::from_millis(ours.min(theirs).max(0).cast_unsigned());
        let version = lowest_stated(self.version.into(), peer.version.into()).unwrap_or_default() as i32;
        let frame_bytes_max = lowest_stated(self.max_frame_bytes, peer.max_frame_bytes).unwrap_or(i64::MAX);
        let max_inactivity = lowest_duration(self.max_inactivity_ms, peer.max_inactivity_ms);
        Ok(Settings {
            version: u8::try_from(version).ok().filter(|v| VERSIONS.contains(v)).ok_or(UnsupportedVersion(version))?,
            tight: self.tight_encoding && peer.tight_encoding,
            cache_slots: match self.cache_size.min(peer.cache_size) {
                _ if !(self.cache_enabled && peer.cache_enabled) => 0,
                ..=0 => CACHE_SLOTS_UNSTATED,
                slots => slots.min(i16::MAX.into()) as u16,
            },
            size_prefix: !(self.size_prefix_disabled && peer.size_prefix_disabled),
            stack_traces: self.stack_traces && peer.stack_traces,
            tcp_no_delay: self.tcp_no_delay && peer.tcp_no_delay,
            reads_only_modified_utf8: peer.is_from_nms(),
            frame_bytes_max: frame_bytes_max.min(i32::MAX.into()) as usize,
            max_inactivity: Some(max_inactivity).filter(|limit| !limit.is_zero()),
            inactivity_initial_delay: lowest_duration(
                self.inactivity_initial_delay_ms,
                peer.inactivity_initial_delay_ms,
            ),
        })
    }
}

/// Pairs each field with its name in the offer's map. An absent option is off, or 0.
macro_rules! options {
    ($($name:literal: $field:ident as $variant:ident,)*) => {
        impl WireFormatInfo {
            fn from_options(version: i32, options: &Properties) -> Self {
                Self {
                    version,
                    $($field: options.get($name).map(options!(@read $variant)).unwrap_or_default(),)*
                }
            }

            fn options(&self) -> Properties {
                let mut options = Properties::default();
                $(if let Some(value) = Option::from(self.$field.clone()) {
                    options.set($name, Value::$variant(value));
                })*
                options
            }
        }
    };
    (@read Bool) => { Value::is_true };
    (@read String) => { |value| value.as_str().map(str::to_owned) };
    (@read $number:ident) => { |value| value.to_i64().unwrap_or_default() as _ };
}

options! {
    "TightEncodingEnabled": tight_encoding as Bool,
    "CacheEnabled": cache_enabled as Bool,
    "CacheSize": cache_size as Int,
    "SizePrefixDisabled": size_prefix_disabled as Bool,
    "StackTraceEnabled": stack_traces as Bool,
    "TcpNoDelayEnabled": tcp_no_delay as Bool,
    "MaxInactivityDuration": max_inactivity_ms as Long,
    // The misspelling is the protocol's.
    "MaxInactivityDurationInitalDelay": inactivity_initial_delay_ms as Long,
    "MaxFrameSize": max_frame_bytes as Long,
    "ProviderName": provider_name as String,
    "ProviderVersion": provider_version as String,
}

impl Object<'_> for WireFormatInfo {
    fn code(&self) -> u8 {
        1
    }

    fn read_as(_: u8, input: &mut Input<'_, '_>, _: &'static str) -> Result<Self, DecodeError> {
        let field = "WireFormatInfo";
        if input.reader.array(field)? != *MAGIC {
            return Err(DecodeError::Invalid { field, reason: "it does not start with \"ActiveMQ\"" });
        }
        let version = input.reader.i32(field)?;
        Ok(Self::from_options(version, &decode_properties(input.bytes(field)?.unwrap_or_default())?))
    }

    fn write_fields(&self, output: &mut Output<'_>) {
        output.raw(MAGIC);
        output.plain(&self.version);
        let mut options = Vec::new();
        match encode_properties(&self.options(), &mut options) {
            Ok(()) => output.bytes(Some(&options)),
            Err(error) => output.error = Some(error),
        }
    }
}
