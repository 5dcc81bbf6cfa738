//! Macros: their definition and expansion (C11, 6.10.3).

use std::sync::Arc;

use super::Preprocessor;
use crate::error::Result;
use crate::lexer::{Class, Token, lex, spell};
use crate::limits::NESTING_MAX;
use crate::source::Position;

pub struct Macro {
    /// `None` for a macro that is used without parentheses.
    parameters: Option<Vec<Arc<str>>>,
    variadic: bool,
    body: Vec<Token>,
}

/// What is left to scan, last first.
enum Pending {
    Token(Token),
    EndOf(Arc<str>),
}

impl Preprocessor<'_> {
    pub(super) fn define(&mut self, words: &[Token], at: Position) -> Result<()> {
        let Some((name, rest)) = words.split_first().filter(|(name, _)| name.class == Class::Word) else {
            return Err(self.sources.error(at, "a macro needs a name"));
        };
        let mut definition = Macro { parameters: None, variadic: false, body: rest.to_vec() };
        if rest.first().is_some_and(|open| open.is("(") && !open.after_space) {
            let malformed = || self.sources.error(rest[0].at, "a macro's parameters are names between `(` and `)`");
            let close = rest.iter().position(|token| token.is(")")).ok_or_else(malformed)?;
            let mut parameters = Vec::new();
            for parameter in rest[1..close].split(|token| token.is(",")).filter(|_| close > 1) {
                parameters.push(match parameter {
                    [dots] if dots.is("...") => "__VA_ARGS__".into(),
                    [word] if word.class == Class::Word => word.text.clone(),
                    [word, dots] if dots.is("...") => word.text.clone(),
                    _ => return Err(malformed()),
                });
            }
            let (variadic, body) = (rest[close - 1].is("..."), rest[close + 1..].to_vec());
            definition = Macro { parameters: Some(parameters), variadic, body };
        }
        self.macros.insert(name.text.clone(), Arc::new(definition));
        Ok(())
    }

    pub(super) fn expand(&mut self, tokens: &[Token], depth: usize) -> Result<Vec<Token>> {
        let mut pending: Vec<Pending> = tokens.iter().rev().cloned().map(Pending::Token).collect();
        let mut output = Vec::with_capacity(tokens.len());
        while let Some(mut token) = self.next(&mut pending) {
            let Some(definition) = self.macros.get(&token.text).filter(|_| !token.frozen).cloned() else {
                output.push(token);
                continue;
            };
            token.frozen = self.expanding.contains(&token.text);
            if token.frozen || (definition.parameters.is_some() && !self.take_parenthesis(&mut pending)) {
                output.push(token);
                continue;
            }
            if depth >= NESTING_MAX {
                return Err(self
                    .sources
                    .error(token.at, format!("macros nest deeper than the limit of {NESTING_MAX}")));
            }
            let arguments = self.arguments(&mut token, &definition, &mut pending)?;
            let mut replacement = self.substitute(&token, &definition, &arguments, depth)?;
            if let Some(first) = replacement.first_mut() {
                first.after_space = token.after_space;
            }
            if let Some(last) = replacement.last_mut().filter(|_| token.notes.is_some()) {
                last.notes = token.notes;
            }
            self.expanding.insert(token.text.clone());
            pending.push(Pending::EndOf(token.text));
            pending.extend(replacement.into_iter().rev().map(Pending::Token));
        }
        Ok(output)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOf(name) => self.expanding.remove(&name),
            };
        }
    }

    fn take_parenthesis(&mut self, pending: &mut Vec<Pending>) -> bool {
        let next = self.next(pending);
        let found = next.as_ref().is_some_and(|token| token.is("("));
        pending.extend(next.filter(|_| !found).map(Pending::Token));
        found
    }

    fn arguments(&mut self, name: &mut Token, called: &Macro, pending: &mut Vec<Pending>) -> Result<Vec<Vec<Token>>> {
        let Some(count) = called.parameters.as_ref().map(Vec::len) else { return Ok(Vec::new()) };
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0usize);
        loop {
            let Some(token) = self.next(pending) else {
                return Err(self.sources.error(name.at, format!("the arguments of `{}` have no `)`", name.text)));
            };
            match &*token.text {
                ")" if depth == 0 => break name.notes = token.notes,
                "," if depth == 0 && !(called.variadic && arguments.len() + 1 == count) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            argument.push(token);
        }
        if count > 0 || !argument.is_empty() {
            arguments.push(argument);
        }
        if called.variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            let cause = format!("the macro `{}` takes {count} arguments, not {}", name.text, arguments.len());
            return Err(self.sources.error(name.at, cause));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        name: &Token,
        called: &Macro,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Result<Vec<Token>> {
        let argument = |token: &Token| {
            called.parameters.iter().flatten().position(|parameter| *parameter == token.text).map(|n| &arguments[n])
        };
        let mut output: Vec<Token> = Vec::new();
        // Where the left operand of a `##` would begin. It is empty if an argument was.
        let mut operand_start = 0;
        let mut pasting = false;
        let mut body = called.body.iter().peekable();
        while let Some(token) = body.next() {
            self.spend(std::slice::from_ref(token), name.at)?;
            if token.is("##") {
                pasting = true;
                continue;
            }
            let mut piece = if token.is("#")
                && let Some(quoted) = body.peek().and_then(|next| argument(next))
            {
                body.next();
                let text = spell(quoted).replace('\\', "\\\\").replace('"', "\\\"");
                vec![Token::new(Class::Text, &format!("\"{text}\""), name.at)]
            } else if let Some(argument) = argument(token) {
                self.spend(argument, name.at)?;
                let as_written = pasting || body.peek().is_some_and(|next| next.is("##"));
                if as_written { argument.clone() } else { self.expand(argument, depth + 1)? }
            } else {
                vec![Token { at: name.at, ..token.clone() }]
            };
            self.spend(&piece, name.at)?;
            if let Some(first) = piece.first_mut() {
                first.after_space = token.after_space;
            }
            if !std::mem::take(&mut pasting) {
                operand_start = output.len();
            } else if output.len() > operand_start
                && let Some(right) = piece.first()
                && let Some(left) = output.pop()
            {
                let pasted = lex(&format!("{}{}", left.text, right.text), name.at, usize::MAX);
                self.spend(&pasted, name.at)?;
                let placed = |token: Token| Token { at: name.at, after_space: left.after_space, ..token };
                piece.splice(..1, pasted.into_iter().map(placed));
            }
            output.append(&mut piece);
        }
        Ok(output)
    }
}
