//! Annotations in a comment after a declaration, as Connext has them: `long id; //@key`.

use std::ops::Range;
use std::sync::Arc;

use trunkline_types::Type;

use super::Parser;
use super::annotation::{Annotation, Annotations, EFFECTIVE, folded, listed, value_argument};
use crate::error::Result;
use crate::lexer::{Class, Note, Token, lex};

/// No annotation is written like these, so a comment of this form is meant even on a line of its own.
const ONLY_IN_COMMENTS: &str = "toplevel extensibility id";

impl Parser<'_> {
    /// The annotations in comments among these tokens.
    pub(super) fn notes(&mut self, tokens: Range<usize>) -> Annotations {
        let all = self.cursor.tokens.clone();
        let mut annotations = Annotations::default();
        for notes in all[tokens.start..tokens.end.min(all.len())].iter().filter_map(|token| token.notes.as_ref()) {
            let mut follows_note = false;
            for note in notes.iter() {
                follows_note = self.read_note(note, follows_note, &mut annotations);
            }
        }
        annotations
    }

    /// Those after the `};` of the definition ahead.
    pub(super) fn notes_after_body(&mut self) -> Annotations {
        let start = self.cursor.index;
        while !self.peek().is("{") && self.advance().class != Class::End {}
        let end = self.bracketed("{", "}").map(|_| self.cursor.index);
        self.cursor.index = start;
        end.map(|end| self.notes(end - 1..end + 1)).unwrap_or_default()
    }

    /// Tells `//@key` and `//@ID 3` from documentation and from code that is commented out. Returns whether it counted.
    fn read_note(&mut self, note: &Note, follows_note: bool, annotations: &mut Annotations) -> bool {
        let mut counted = false;
        for part in note.text.split('@').skip(1) {
            let name_end = part.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).unwrap_or(part.len());
            let (name, rest) = (folded(&part[..name_end]), part[name_end..].split("//").next().unwrap_or_default());
            let tokens = lex(rest, note.at, 64).into_iter().map(|token| Token { at: note.at, ..token });
            let tokens: Vec<Token> = tokens.collect();
            let is_truth = |token: &Token| listed("true false", &token.text.to_lowercase());
            let is_flag = !listed("id hashid autoid default tryconstruct extensibility bitbound position value", &name);
            let (value, is_exact) = match &tokens[..] {
                [] => (Vec::new(), true),
                [open, inner @ .., close] if open.is("(") && close.is(")") => (value_argument(inner), true),
                [word] if !is_flag || is_truth(word) => (tokens.clone(), true),
                [sign, _] if sign.is("-") && !is_flag => (tokens.clone(), true),
                _ => (Vec::new(), false),
            };
            let is_meant = if note.spaced {
                name == "key" && is_exact && !note.own_line
            } else if note.own_line {
                is_exact && (follows_note || counted || (listed(ONLY_IN_COMMENTS, &name) && tokens.len() == 1))
            } else {
                is_exact || name == "key"
            };
            if is_meant {
                let annotation = Arc::new(Annotation { name, at: note.at, value });
                // Other compilers see only a comment, so a fault in it must not fail the file.
                match self.check_argument(&annotation, is_flag) {
                    Ok(()) => annotations.push(annotation),
                    Err(error) => self.sources.warn(note.at, format!("this comment is ignored: {}", error.cause())),
                }
                counted = true;
            } else if name == "key" && is_exact && !note.spaced {
                let cause = "`//@key` on a line of its own is ignored; for a key, put it after the member's `;`";
                self.sources.warn(note.at, cause);
            } else {
                break;
            }
        }
        counted
    }

    fn check_argument(&mut self, annotation: &Arc<Annotation>, is_flag: bool) -> Result<()> {
        let alone = &mut Annotations::default();
        alone.push(annotation.clone());
        match annotation.name.as_str() {
            name if !listed(EFFECTIVE, name) => Ok(()),
            name if is_flag => self.flag(alone, name).map(drop),
            "extensibility" => self.extensibility(alone).map(drop),
            "autoid" => self.hashed_ids(alone).map(drop),
            "tryconstruct" => self.try_construct(alone).map(drop),
            "hashid" if !annotation.value.is_empty() => {
                self.argument(annotation, &Type::String { bound: None }).map(drop)
            }
            "hashid" | "default" => Ok(()),
            name => self.number(alone, name, i64::MIN.into()..=i64::MAX.into()).map(drop),
        }
    }
}
