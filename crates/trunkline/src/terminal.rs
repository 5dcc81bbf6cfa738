//! Output that is safe on a terminal and in a pipe: text, questions and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::Failure;

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Whether it could move the cursor, start a line, or turn the text round.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) { safe.extend(letter.escape_default()) } else { safe.push(letter) }
    }
    safe
}

/// JSON leaves some unsafe characters as they are. They can stand only in strings, where an escape means the same.
pub fn json(value: &serde_json::Value) -> String {
    let text = format!("{value:#}");
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter != '\n' && is_unsafe(letter) {
            safe += &format!("\\u{:04x}", u32::from(letter))
        } else {
            safe.push(letter)
        }
    }
    safe
}

/// Whether the reader of standard output has left.
pub fn is_closed() -> bool {
    IS_CLOSED.load(Relaxed)
}

/// Writes to standard output. A reader that has left, as `head` does, is no failure.
pub fn write(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            IS_CLOSED.store(true, Relaxed);
            Ok(())
        }
        result => result.map_err(Failure::output),
    }
}

/// One line of standard output.
pub fn say(line: impl Display) -> Result<(), Failure> {
    write(escaped(&line.to_string()) + "\n")
}

/// One line of standard error.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", escaped(&line.to_string()));
}

/// Whether somebody is there to answer a question.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn ask(question: &str) -> Result<(), Failure> {
    let _ = write!(io::stderr(), "{} [y/N] ", escaped(question));
    let mut answer = String::new();
    let _ = io::stdin().read_line(&mut answer);
    let agrees = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    agrees.then_some(()).ok_or_else(|| Failure::new("nothing was changed"))
}

/// Drawn on standard error, if that is a terminal. `count` is a template such as `{pos}/{len}`.
pub fn progress(what: &'static str, count: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} [{{bar:30}}] {count}, {{eta}} left"));
    let style = style.expect("the template is valid").progress_chars("=> ");
    ProgressBar::no_length().with_style(style).with_message(what).with_finish(ProgressFinish::AndClear)
}

pub fn reporter(bar: &ProgressBar) -> impl FnMut(u64, u64) {
    |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

/// Such as `1.5 MB`, where a kilobyte is 1,024 bytes as in the configuration.
pub fn size(bytes: u64) -> String {
    let power = bytes.max(1).ilog(1024).min(4);
    let amount = bytes as f64 / 1024_f64.powi(power.cast_signed());
    format!("{amount:.*} {}", usize::from(power > 0), ["B", "KB", "MB", "GB", "TB"][power as usize])
}

/// Such as `1 message` or `2 messages`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
