//! An error on the wire. Its class name is only ever text: it selects no code.

use std::fmt;

use trunkline_message::DecodeError;

use crate::input::Input;
use crate::output::Output;
use crate::structure::Plain;
use crate::utf;

/// A longer class name or text is cut when written, so that reporting an error cannot itself fail.
const TEXT_BYTES_MAX: usize = 16_000;

/// A Java exception. Its stack trace and causes are skipped when read, and written as empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JavaException {
    pub class: String,
    pub message: Option<String>,
}

impl JavaException {
    pub fn new(class: impl Into<String>, message: impl Into<String>) -> Self {
        Self { class: class.into(), message: Some(message.into()) }
    }
}

/// As `Throwable.toString`.
impl fmt::Display for JavaException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class)?;
        self.message.iter().try_for_each(|message| write!(f, ": {message}"))
    }
}

impl Plain<'_> for Option<JavaException> {
    #[inline]
    fn read(input: &mut Input<'_, '_>, field: &'static str) -> Result<Self, DecodeError> {
        if input.flag(field)? { read_present(input, field).map(Some) } else { Ok(None) }
    }

    fn write(&self, output: &mut Output<'_>) {
        output.flag(self.is_some());
        let Some(exception) = self else { return };
        for text in [Some(&exception.class), exception.message.as_ref()] {
            output.text(text.map(|text| &text[..text.floor_char_boundary(TEXT_BYTES_MAX)]));
        }
        if output.settings.stack_traces {
            output.raw(&0_u16.to_be_bytes());
            output.flag(false);
        }
    }
}

fn read_present(input: &mut Input<'_, '_>, field: &'static str) -> Result<JavaException, DecodeError> {
    let mut text = || input.string(field).map(|text| text.map(|text| utf::decode(text).into_owned()));
    let exception = JavaException { class: text()?.unwrap_or_default(), message: text()? };
    let skip_strings = |input: &mut Input<'_, '_>, count| (0..count).try_for_each(|_| input.string(field).map(drop));
    while input.settings.stack_traces {
        for _ in 0..input.reader.u16(field)? {
            // The class, method and file, then the line.
            skip_strings(input, 3)?;
            input.reader.i32(field)?;
        }
        let has_cause = input.flag(field)?;
        if !has_cause {
            break;
        }
        skip_strings(input, 2)?;
    }
    Ok(exception)
}
