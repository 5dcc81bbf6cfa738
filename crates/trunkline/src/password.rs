//! Reads a new password, which is never an argument: other users of the machine can see those.

use std::io::{self, BufRead, IsTerminal, Read};

use trunkline_access::PASSWORD_BYTES_MAX;

use crate::failure::Failure;

/// Asks twice at a terminal. Otherwise it is the first line of standard input.
pub fn read_new() -> Result<String, Failure> {
    let unreadable = |error: io::Error| Failure::new(format!("cannot read the password: {error}"));
    let password = if io::stdin().is_terminal() {
        let first = rpassword::prompt_password("Password: ").map_err(unreadable)?;
        if rpassword::prompt_password("Again: ").map_err(unreadable)? != first {
            return Err(Failure::new("the two passwords differ"));
        }
        first
    } else {
        let mut line = String::new();
        io::stdin().lock().take(PASSWORD_BYTES_MAX as u64 + 8).read_line(&mut line).map_err(unreadable)?;
        line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()
    };
    match password.len() {
        0 => Err(Failure::new("the password is empty").hint("type it at a terminal, or pipe it to standard input")),
        1..=PASSWORD_BYTES_MAX if !password.contains('\0') => Ok(password),
        _ => Err(Failure::new(format!("a password has at most {PASSWORD_BYTES_MAX} bytes, and no NUL"))),
    }
}
