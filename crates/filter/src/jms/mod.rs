//! The syntax of JMS selectors (Jakarta Messaging 3.1, section 3.8.1), with ActiveMQ's extensions and ours.

mod calls;
mod lexer;
mod parser;

use crate::error::LENGTH_BYTES_MAX;
use crate::tree::{Coercion, Expr};
use crate::{Cause, Operand, Selector, SelectorError};
use parser::{Context, Parser};

const CONVERT: &str = "convert_string_expressions:";
const PREFIXES: [(&str, Coercion); 2] =
    [(CONVERT, Coercion::Strings), ("no_convert_string_expressions:", Coercion::Strict)];

/// Gives the tree and its watches. The last prefix wins, so a user's overrides one that a session put before it.
pub(crate) fn parse(mut text: &str) -> Result<(Expr, Vec<Selector>), SelectorError> {
    if text.len() > LENGTH_BYTES_MAX {
        return Err(SelectorError::at(
            text,
            LENGTH_BYTES_MAX,
            Cause::OverLimit { what: "bytes", max: LENGTH_BYTES_MAX },
        ));
    }
    let mut coercion = Coercion::Strict;
    while let Some(found) = PREFIXES.iter().find_map(|(prefix, mode)| Some((text.strip_prefix(prefix)?, *mode))) {
        (text, coercion) = found;
    }
    if text.trim().is_empty() {
        return Ok((Expr::Constant(Operand::Bool(true)), Vec::new()));
    }
    let mut context = Context::new(coercion);
    let root = Parser::parse(text, false, &mut context)?;
    Ok((root, context.watches))
}
