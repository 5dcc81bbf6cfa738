//! Reads a new password.

use std::io::{self, BufRead, IsTerminal, Read};

use trunkline_access::PASSWORD_BYTES_MAX;

use crate::failure::Failure;

// It has no variable: TRUNKLINE_PASSWORD is the operator's own, which a new user must not get by accident.
#[derive(clap::Args)]
pub struct NewPassword {
    /// The new password; other users of this machine can see an argument, so prefer standard input
    #[arg(long)]
    password: Option<String>,
}

impl NewPassword {
    pub fn read(self) -> Result<String, Failure> {
        let password = self.password.map_or_else(ask, Ok)?;
        match password.len() {
            0 => Err(Failure::new("the password is empty").hint("type it at a terminal, or pipe it to standard input")),
            1..=PASSWORD_BYTES_MAX if !password.contains('\0') => Ok(password),
            _ => Err(Failure::new(format!("a password has at most {PASSWORD_BYTES_MAX} bytes, and no NUL"))),
        }
    }
}

/// Asks twice at a terminal. Otherwise it is the first line of standard input.
fn ask() -> Result<String, Failure> {
    let unreadable = |error: io::Error| Failure::new(format!("cannot read the password: {error}"));
    if io::stdin().is_terminal() {
        let first = rpassword::prompt_password("Password: ").map_err(unreadable)?;
        if rpassword::prompt_password("Again: ").map_err(unreadable)? != first {
            return Err(Failure::new("the two passwords differ"));
        }
        return Ok(first);
    }
    let mut line = String::new();
    io::stdin().lock().take(PASSWORD_BYTES_MAX as u64 + 8).read_line(&mut line).map_err(unreadable)?;
    Ok(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
