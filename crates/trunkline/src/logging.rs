//! What the broker writes to standard error, and in what form.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(clap::Args, Clone)]
pub struct Logging {
    /// How much to log to standard error: error, warn, info or debug
    #[arg(long, env = "TRUNKLINE_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    /// Lines for people, or one JSON object on each line
    #[arg(long, env = "TRUNKLINE_LOG_FORMAT", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: Format,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn is_json(&self) -> bool {
        self.log_format == Format::Json
    }

    pub fn start(&self) {
        // openraft reports every election and every unanswered request. The cluster says what matters of that.
        let of_raft = match self.log_level {
            LevelFilter::TRACE => LevelFilter::DEBUG,
            LevelFilter::DEBUG => LevelFilter::INFO,
            _ => LevelFilter::OFF,
        };
        let targets = Targets::new().with_default(self.log_level).with_target("openraft", of_raft);
        let logger = tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(self.log_level);
        let logger = logger.with_target(false).log_internal_errors(false);
        if self.is_json() {
            logger
                .json()
                .flatten_event(true)
                .with_current_span(false)
                .with_span_list(false)
                .finish()
                .with(targets)
                .init();
            std::panic::set_hook(Box::new(|panic| tracing::error!(error = panic.to_string(), "a thread has failed")));
        } else {
            logger.finish().with(targets).init();
        }
    }
}
