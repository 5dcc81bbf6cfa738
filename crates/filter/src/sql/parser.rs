//! The grammar, from a whole query down to one test.

use super::binding::{Binder, found, is_boolean, read};
use super::lexer::{Kind, Token, tokens};
use super::{FieldKind, Parsed, Query, Schema, SortKey, fail, patterns};
use crate::Operand;
use crate::error::NESTING_MAX;
use crate::tree::{Coercion, Comparison, Expr};

/// A peer's filter is compiled too, and a `MATCH` may take a megabyte.
const MATCHES_MAX: usize = 16;
/// A pattern on an enumeration becomes a test for each name.
const LIKES_MAX: usize = 256;

const COMPARISONS: [(&str, Comparison); 8] = [
    ("=", Comparison::Equal),
    ("==", Comparison::Equal),
    ("<>", Comparison::NotEqual),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
];

pub(super) fn parse<'a>(text: &'a str, parameters: &'a [String], schema: &'a mut dyn Schema) -> Parsed<Query> {
    let tokens = tokens(text)?;
    Parser { rest: &tokens, binder: Binder::new(schema, parameters), depth: 0, like_count: 0, match_count: 0 }.query()
}

struct Parser<'t, 'a> {
    /// Never empty: the end stays.
    rest: &'t [Token<'a>],
    binder: Binder<'a>,
    depth: usize,
    like_count: usize,
    match_count: usize,
}

impl<'t, 'a> Parser<'t, 'a> {
    fn query(&mut self) -> Parsed<Query> {
        let has_condition = self.rest[0].kind != Kind::End && !self.is_at(&["ORDER", "BY"]);
        let condition = if has_condition { self.disjunction()? } else { Expr::Constant(Operand::Bool(true)) };
        let mut order = Vec::new();
        if self.eat("ORDER") {
            self.expect("BY")?;
            while order.is_empty() || self.eat(",") {
                let token = self.advance();
                let slot = self.binder.field(token)?.0;
                order.push(SortKey { slot, is_descending: !self.eat("ASC") && self.eat("DESC") });
            }
        }
        match self.rest[0].kind {
            Kind::End => Ok(Query { condition, order }),
            _ if order.is_empty() => self.unexpected("AND, OR, ORDER BY or the end"),
            _ => self.unexpected("a comma or the end"),
        }
    }

    fn disjunction(&mut self) -> Parsed<Expr> {
        self.chain("OR", Expr::Any, |parser| parser.chain("AND", Expr::All, Self::term))
    }

    fn chain(&mut self, word: &str, join: fn(Vec<Expr>) -> Expr, term: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let mut terms = vec![term(self)?];
        while self.eat(word) {
            terms.push(term(self)?);
        }
        Ok(if terms.len() == 1 { terms.swap_remove(0) } else { join(terms) })
    }

    fn term(&mut self) -> Parsed<Expr> {
        if self.depth > NESTING_MAX {
            return fail(self.rest[0].offset, format!("it has more than {NESTING_MAX} levels of nesting"));
        }
        self.depth += 1;
        let term = if self.eat("NOT") {
            self.term()?.negated()
        } else if self.eat("(") {
            let inner = self.disjunction()?;
            self.expect(")").map(|()| inner)?
        } else {
            self.test()?
        };
        self.depth -= 1;
        Ok(term)
    }

    #[inline(never)]
    fn test(&mut self) -> Parsed<Expr> {
        let subject = self.operand()?;
        if let Some(&(_, comparison)) = COMPARISONS.iter().find(|(symbol, _)| self.eat(symbol)) {
            // Connext writes `x = NULL` for an absent optional.
            return match comparison {
                Comparison::Equal if self.eat("NULL") => self.absence(subject),
                Comparison::NotEqual if self.eat("NULL") => self.absence(subject).map(Expr::negated),
                _ => self.comparison(subject, comparison),
            };
        }
        let asks_for_null = self.eat("IS");
        let is_negated = self.eat("NOT");
        let test = if asks_for_null {
            self.expect("NULL")?;
            self.absence(subject)?
        } else if self.eat("BETWEEN") {
            let low = self.operand()?;
            self.expect("AND")?;
            let high = self.operand()?;
            let operands = Box::new(self.binder.operands([subject, low, high])?);
            return Ok(Expr::Between { negated: is_negated, coercion: Coercion::Strict, operands });
        } else if self.eat("IN") {
            self.expect("(")?;
            let mut choices = Vec::new();
            while choices.is_empty() || self.eat(",") {
                choices.push(self.comparison(subject, Comparison::Equal)?);
            }
            self.expect(")").map(|()| Expr::Any(choices))?
        } else if self.is_at(&["LIKE"]) || self.is_at(&["MATCH"]) {
            self.pattern(subject)?
        } else {
            return self.flag(subject).filter(|_| !is_negated).map_or_else(|| self.no_operator(subject), Ok);
        };
        Ok(if is_negated { test.negated() } else { test })
    }

    /// A boolean by itself.
    fn flag(&mut self, token: &Token<'a>) -> Option<Expr> {
        if is_boolean(token) {
            return Some(Expr::Constant(Operand::Bool(token.is("TRUE"))));
        }
        self.binder.field(token).ok().filter(|(_, kind)| **kind == FieldKind::Boolean).map(|(slot, _)| read(slot))
    }

    fn no_operator(&mut self, subject: &Token<'a>) -> Parsed<Expr> {
        if subject.kind == Kind::Word && !is_boolean(subject) {
            self.binder.field(subject)?;
        }
        self.unexpected("a comparison, BETWEEN, IN, IS, LIKE or MATCH")
    }

    fn comparison(&mut self, left: &Token<'a>, comparison: Comparison) -> Parsed<Expr> {
        let right = self.operand()?;
        Ok(Expr::Compare(comparison, Coercion::Strict, Box::new(self.binder.operands([left, right])?)))
    }

    fn absence(&mut self, subject: &Token<'a>) -> Parsed<Expr> {
        Ok(Expr::IsNull(Box::new(read(self.binder.field(subject)?.0))))
    }

    fn pattern(&mut self, subject: &Token<'a>) -> Parsed<Expr> {
        let (slot, kind) = self.binder.field(subject)?;
        let (operator, token) = (self.advance(), self.advance());
        if !matches!(*kind, FieldKind::Text | FieldKind::Enumeration(_)) {
            return fail(
                subject.offset,
                format!("{} is {}, and a pattern needs a string", found(subject), kind.words()),
            );
        }
        let is_like = operator.is("LIKE");
        let (count, max) =
            if is_like { (&mut self.like_count, LIKES_MAX) } else { (&mut self.match_count, MATCHES_MAX) };
        *count += 1;
        if *count > max {
            return fail(operator.offset, format!("it has more than {max} uses of {}", found(operator)));
        }
        let pattern = self.binder.text(token)?;
        let test = match is_like {
            true => patterns::like(slot, &kind, &pattern, self.escape()?),
            false => patterns::matches(slot, &kind, &pattern),
        };
        test.or_else(|cause| fail(token.offset, cause.to_string()))
    }

    fn escape(&mut self) -> Parsed<Option<char>> {
        if !self.eat("ESCAPE") {
            return Ok(None);
        }
        let token = self.advance();
        self.binder.text(token)?.parse().map(Some).or_else(|_| fail(token.offset, "an escape is one character"))
    }

    fn operand(&mut self) -> Parsed<&'t Token<'a>> {
        match self.rest[0].kind {
            Kind::Symbol | Kind::End => self.unexpected("a field, a value or a parameter"),
            _ => Ok(self.advance()),
        }
    }

    fn advance(&mut self) -> &'t Token<'a> {
        let token = &self.rest[0];
        self.rest = &self.rest[usize::from(token.kind != Kind::End)..];
        token
    }

    fn is_at(&self, words: &[&str]) -> bool {
        words.iter().zip(self.rest).all(|(word, token)| token.is(word))
    }

    fn eat(&mut self, word: &str) -> bool {
        self.is_at(&[word]).then(|| self.advance()).is_some()
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { self.unexpected(word) }
    }

    fn unexpected<T>(&self, expected: &str) -> Parsed<T> {
        fail(self.rest[0].offset, format!("expected {expected}, found {}", found(&self.rest[0])))
    }
}
