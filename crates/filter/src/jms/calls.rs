//! The grammar of functions, and of the two keywords that take an expression in a string.

use super::CONVERT;
use super::parser::{Parsed, Parser};
use crate::error::{PATTERNS_MAX, WATCHES_MAX, excerpt};
use crate::functions::{Call, Pattern};
use crate::tree::{Coercion, Expr};
use crate::xpath::XPath;
use crate::{Cause, Selector};

impl Parser<'_> {
    /// Reads from after the opening parenthesis.
    pub(super) fn call(&mut self, start: usize, name: &str) -> Parsed {
        if name.eq_ignore_ascii_case("LATEST") {
            return self.latest(start);
        }
        let mut arguments = vec![self.disjunction()?];
        while self.eat(",")? {
            arguments.push(self.disjunction()?);
        }
        self.expect(")")?;
        self.bind(name, arguments).map(|call| Expr::Call(Box::new(call))).or_else(|cause| self.fail(start, cause))
    }

    fn bind(&mut self, name: &str, mut arguments: Vec<Expr>) -> Result<Call, Cause> {
        fn exactly<const N: usize>(arguments: Vec<Expr>, usage: &'static str) -> Result<[Expr; N], Cause> {
            arguments.try_into().map_err(|_| Cause::WrongArguments(usage))
        }
        Ok(match name.to_ascii_uppercase().as_str() {
            "MAKELIST" => Call::MakeList(arguments),
            "INLIST" => {
                let [list, wanted] = exactly(arguments, "INLIST(list, value)")?;
                Call::InList { list, wanted }
            }
            "REGEX" => {
                let [pattern, text] = exactly(arguments, "REGEX(pattern, text)")?;
                Call::Regex { pattern: self.pattern(pattern)?, text }
            }
            "REPLACE" => {
                let [text, pattern, replacement] = exactly(arguments, "REPLACE(text, pattern, replacement)")?;
                Call::Replace { text, pattern: self.pattern(pattern)?, replacement }
            }
            "SPLIT" => {
                let limit = if arguments.len() == 3 { arguments.pop() } else { None };
                let [text, pattern] = exactly(arguments, "SPLIT(text, pattern) or SPLIT(text, pattern, limit)")?;
                Call::Split { text, pattern: self.pattern(pattern)?, limit }
            }
            _ => return Err(Cause::UnknownFunction(excerpt(name))),
        })
    }

    fn pattern(&mut self, source: Expr) -> Result<Pattern, Cause> {
        self.context.pattern_count += 1;
        if self.context.pattern_count > PATTERNS_MAX {
            return Err(Cause::OverLimit { what: "regular expressions", max: PATTERNS_MAX });
        }
        Pattern::new(source)
    }

    /// `LATEST(condition, value)`.
    fn latest(&mut self, start: usize) -> Parsed {
        if std::mem::replace(&mut self.context.in_latest, true) {
            return self.fail(start, Cause::WrongType("LATEST cannot be used inside LATEST"));
        }
        let from = self.offset();
        let condition = self.disjunction()?;
        let prefix = if self.context.coercion == Coercion::Strict { "" } else { CONVERT };
        let text = [prefix, self.text[from..self.offset()].trim_end()].concat();
        let watch = Selector::new(&text, self.condition(from, condition)?, Vec::new());
        self.expect(",")?;
        let value = self.disjunction()?;
        self.expect(")")?;
        self.context.in_latest = false;

        let watches = &mut self.context.watches;
        let slot = watches.iter().position(|known| *known == watch).unwrap_or(watches.len());
        if slot == WATCHES_MAX {
            return self.fail(start, Cause::OverLimit { what: "different LATEST conditions", max: WATCHES_MAX });
        }
        if slot == watches.len() {
            watches.push(watch);
        }
        Ok(Expr::Latest(slot, Box::new(value)))
    }

    /// `XQUERY 'selector'`. The stock Java client passes any such string unread, and ActiveMQ never evaluates it.
    pub(super) fn quoted_filter(&mut self) -> Parsed {
        let (start, text) = (self.offset(), self.string()?);
        let inner = Parser::parse(&text, true, self.context);
        inner.map(|inner| Expr::All(vec![inner])).or_else(|error| self.fail(start, Cause::Quoted(Box::new(error))))
    }

    pub(super) fn xpath(&mut self) -> Parsed {
        let (start, text) = (self.offset(), self.string()?);
        XPath::new(&text).map(|xpath| Expr::XPath(Box::new(xpath))).or_else(|cause| self.fail(start, cause))
    }
}
