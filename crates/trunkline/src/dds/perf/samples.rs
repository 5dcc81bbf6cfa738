//! The samples that are measured: one type of any size that is serialized, and a few fixed ones that are loaned.

use trunkline_dds::limits::SAMPLE_BYTES_MAX;
use trunkline_dds::{DataWriter, DdsType, LoanedSample, Plain, Result};

/// What a [`KeyedSeq`] takes without its baggage.
const FIXED_BYTES: usize = 12;

pub trait Numbered: DdsType + 'static {
    const TOPIC_SUFFIX: &str;
    /// All of a sample but its number.
    type Content: Send;

    fn content(bytes: usize) -> Self::Content;

    fn bytes(content: &Self::Content) -> usize;

    fn write(writer: &DataWriter<Self>, number: u32, content: &mut Self::Content) -> Result<()>;

    /// Gives its number.
    fn read(sample: &LoanedSample<'_, Self>, content: &mut Self::Content) -> Result<u32>;
}

#[derive(DdsType)]
pub struct KeyedSeq {
    seq: u32,
    #[dds(key)]
    keyval: u32,
    baggage: Vec<u8>,
}

impl Numbered for KeyedSeq {
    const TOPIC_SUFFIX: &str = "";
    type Content = Self;

    fn content(bytes: usize) -> Self {
        Self { seq: 0, keyval: 0, baggage: vec![0xee; bytes.saturating_sub(FIXED_BYTES)] }
    }

    fn bytes(content: &Self) -> usize {
        FIXED_BYTES + content.baggage.len()
    }

    fn write(writer: &DataWriter<Self>, number: u32, content: &mut Self) -> Result<()> {
        content.seq = number;
        writer.write(content)
    }

    fn read(sample: &LoanedSample<'_, Self>, content: &mut Self) -> Result<u32> {
        sample.decode_into(content).map(|()| content.seq)
    }
}

macro_rules! loaned_types {
    ($($name:ident = $bytes:literal),*) => {$(
        #[derive(DdsType, Plain)]
        #[repr(C)]
        pub struct $name {
            seq: u32,
            baggage: [u8; $bytes - 4],
        }

        impl Numbered for $name {
            const TOPIC_SUFFIX: &str = stringify!($name);
            type Content = ();

            fn content(_: usize) {}

            fn bytes((): &()) -> usize {
                size_of::<Self>()
            }

            fn write(writer: &DataWriter<Self>, number: u32, (): &mut ()) -> Result<()> {
                let mut sample = writer.loan();
                sample.seq = number;
                sample.write()
            }

            fn read(sample: &LoanedSample<'_, Self>, (): &mut ()) -> Result<u32> {
                Ok(sample.view()?.seq)
            }
        }
    )*};
}

loaned_types!(Fixed128 = 128, Fixed4K = 4096, Fixed64K = 65_536, Fixed1M = 1_048_576, Fixed4M = 4_194_304);

/// Runs a statement once for each fixed-size type, under the given name.
macro_rules! with_each_loaned_type {
    ($alias:ident => $statement:expr) => {
        with_each_loaned_type!($alias => $statement; Fixed128, Fixed4K, Fixed64K, Fixed1M, Fixed4M)
    };
    ($alias:ident => $statement:expr; $($name:ident),*) => {$({
        type $alias = samples::$name;
        $statement;
    })*};
}

pub(super) use with_each_loaned_type;

pub fn parse_size(text: &str) -> std::result::Result<usize, String> {
    let text = text.trim().to_ascii_uppercase();
    let (digits, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    let steps =
        ["", "K", "M"].iter().position(|known| *known == unit.trim().trim_end_matches('B').trim_end_matches('I'));
    let bytes = digits.parse::<usize>().ok().zip(steps).and_then(|(count, steps)| count.checked_mul(1 << (10 * steps)));
    let bytes = bytes.filter(|bytes| (FIXED_BYTES..SAMPLE_BYTES_MAX - 4).contains(bytes));
    bytes.ok_or_else(|| format!("write a size of at least {FIXED_BYTES} bytes and below {}MB", SAMPLE_BYTES_MAX >> 20))
}
