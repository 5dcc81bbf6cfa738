//! The C preprocessor, as IDL uses it (IDL 4.2, 7.3).

mod condition;
mod include;
mod macros;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Loader;
use crate::error::Result;
use crate::lexer::{Class, Token, lex, spell};
use crate::limits::{TOKEN_BYTES, TOKENS_MAX};
use crate::source::{Position, Sources};
use macros::Macro;

/// The number of the file that the user named, among the [`Sources`].
pub const MAIN_FILE: u32 = 0;

#[derive(Default)]
pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// The words of each `#pragma`, with the index of the token that follows it.
    pub pragmas: Vec<(usize, Vec<Token>)>,
    pub included: Vec<PathBuf>,
}

struct Preprocessor<'a> {
    loader: &'a Loader,
    sources: &'a mut Sources,
    macros: HashMap<Arc<str>, Arc<Macro>>,
    expanding: HashSet<Arc<str>>,
    lexed: HashMap<PathBuf, Arc<[Token]>>,
    open: Vec<PathBuf>,
    once: HashSet<PathBuf>,
    spent: usize,
    output: Preprocessed,
}

/// An `#if` that has not met its `#endif`.
struct Conditional {
    at: Position,
    active: bool,
    /// No later branch may be taken.
    settled: bool,
    had_else: bool,
}

pub fn run(loader: &Loader, path: &Path, text: String, sources: &mut Sources) -> Result<Preprocessed> {
    let end = Position { file: MAIN_FILE, offset: text.trim_end().len() as u32 };
    let mut preprocessor = Preprocessor {
        loader,
        sources,
        macros: HashMap::new(),
        expanding: HashSet::new(),
        lexed: HashMap::new(),
        open: vec![include::identity(path)],
        once: HashSet::new(),
        spent: 0,
        output: Preprocessed::default(),
    };
    let tokens = preprocessor.lex_file(path.display().to_string(), text)?;
    // Files that have a branch for Cyclone's compiler mean by it what they would mean here.
    let predefined = ["__TRUNKLINE_IDL__", "__IDLC__"].map(|name| (name.into(), "1".into()));
    for (name, value) in predefined.iter().chain(&loader.macros) {
        let definition = preprocessor.lex_file("<definition>".into(), format!("{name} {value}"))?;
        preprocessor.define(&definition, definition.first().map_or(end, |token| token.at))?;
    }
    preprocessor.file(&tokens, path)?;
    preprocessor.output.tokens.push(Token::new(Class::End, "the end of the file", end));
    Ok(preprocessor.output)
}

impl Preprocessor<'_> {
    fn lex_file(&mut self, name: String, text: String) -> Result<Arc<[Token]>> {
        let file = self.sources.add(name, text);
        let tokens = lex(self.sources.text(file), Position { file, offset: 0 }, TOKENS_MAX + 1);
        match tokens.last() {
            Some(last) if last.class == Class::UnclosedComment => {
                Err(self.sources.error(last.at, "this comment has no closing `*/`"))
            }
            _ => Ok(tokens.into()),
        }
    }

    fn spend(&mut self, tokens: &[Token], at: Position) -> Result<()> {
        self.spent += tokens.iter().map(|token| 1 + token.text.len() / TOKEN_BYTES).sum::<usize>();
        if self.spent > TOKENS_MAX {
            let cause = format!("with its includes and macros, the file is over the limit of {TOKENS_MAX} tokens");
            return Err(self.sources.error(at, cause));
        }
        Ok(())
    }

    fn file(&mut self, mut tokens: &[Token], path: &Path) -> Result<()> {
        let starts_directive = |token: &Token| token.starts_line && token.is("#");
        let mut conditionals: Vec<Conditional> = Vec::new();
        while let Some(first) = tokens.first() {
            let is_directive = starts_directive(first);
            let ends = |token: &Token| if is_directive { token.starts_line } else { starts_directive(token) };
            let (run, rest) = tokens.split_at(tokens[1..].iter().position(ends).map_or(tokens.len(), |n| n + 1));
            tokens = rest;
            self.spend(run, first.at)?;
            let active = conditionals.last().is_none_or(|conditional| conditional.active);
            match run {
                _ if !is_directive && active => self.emit(run)?,
                [_, name, words @ ..] if is_directive => {
                    let is_conditional = self.conditional(name, words, &mut conditionals, active)?;
                    if active && !is_conditional {
                        self.directive(name, words, path)?;
                    }
                }
                _ => {}
            }
        }
        conditionals.last().map_or(Ok(()), |open| Err(self.sources.error(open.at, "this `#if` has no `#endif`")))
    }

    fn emit(&mut self, tokens: &[Token]) -> Result<()> {
        for token in self.expand(tokens, 0)? {
            if token.class == Class::Unclosed {
                return Err(self.sources.error(token.at, "this quote is not closed on its line"));
            }
            // It may close two templates. The parser joins the halves where they are a shift.
            if token.is(">>") {
                self.output.tokens.push(Token::new(Class::Symbol, ">", token.at));
                self.output.tokens.push(Token { text: ">".into(), after_space: false, ..token });
            } else {
                self.output.tokens.push(token);
            }
        }
        Ok(())
    }

    /// Returns whether the directive is a conditional one.
    fn conditional(
        &mut self,
        name: &Token,
        words: &[Token],
        open: &mut Vec<Conditional>,
        active: bool,
    ) -> Result<bool> {
        match &*name.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = active && self.holds(name, words)?;
                open.push(Conditional { at: name.at, active: holds, settled: holds || !active, had_else: false });
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                let Some(mut last) = open.pop() else {
                    return Err(self.sources.error(name.at, format!("`#{}` has no `#if` before it", name.text)));
                };
                if name.is("endif") {
                    return Ok(true);
                }
                if last.had_else {
                    return Err(self.sources.error(name.at, format!("`#{}` comes after `#else`", name.text)));
                }
                last.had_else = name.is("else");
                last.active = !last.settled && (last.had_else || self.holds(name, words)?);
                last.settled |= last.active;
                open.push(last);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn directive(&mut self, name: &Token, words: &[Token], path: &Path) -> Result<()> {
        match (&*name.text, words) {
            ("include" | "import", _) => self.include(words, name.at, path)?,
            ("define", _) => self.define(words, name.at)?,
            ("undef", [word, ..]) => drop(self.macros.remove(&word.text)),
            ("undef", []) => return Err(self.sources.error(name.at, "`#undef` needs a macro's name")),
            ("pragma", [word]) if word.is("once") => self.once.extend(self.open.last().cloned()),
            ("pragma", _) => self.output.pragmas.push((self.output.tokens.len(), words.to_vec())),
            ("error", _) => return Err(self.sources.error(name.at, format!("#error {}", spell(words)))),
            ("warning", _) => self.sources.warn(name.at, format!("#warning {}", spell(words))),
            ("line" | "ident", _) => {}
            // A line marker that another preprocessor left.
            _ if name.class == Class::Number => {}
            _ => return Err(self.sources.error(name.at, format!("`#{}` is not a directive", name.text))),
        }
        Ok(())
    }
}
