//! Hands the library's warnings to C, since no call is there to return them.

use std::ffi::c_char;
use std::fmt::{Debug, Write};

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::failure::{Code, c_string, call};
use crate::listeners::Context;

type Logger = extern "C" fn(*const c_char, Context);

/// Held during a call, so that one which is replaced has returned.
static LOGGER: Mutex<Option<(Logger, Context)>> = Mutex::new(None);

struct Forwarder;

impl Subscriber for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::WARN)
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = match field.name() {
                "message" => write!(text, " {value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        let text = c_string(text.trim_start());
        if let Some((logger, context)) = &*LOGGER.lock() {
            logger(text.as_ptr(), *context);
        }
    }

    // No span is enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

#[unsafe(no_mangle)]
extern "C" fn tl_set_logger(logger: Option<Logger>, context: Context) -> Code {
    call(|| {
        *LOGGER.lock() = logger.map(|logger| (logger, context));
        // It fails when it has been done before.
        _ = tracing::subscriber::set_global_default(Forwarder);
        Ok(())
    })
}
