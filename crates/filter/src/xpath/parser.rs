//! The grammar of XPath 1.0 (section 3). Tokens depend on their place, so it reads the characters directly.

use super::{Axis, Function, Operator, Step, Term, Test};
use crate::error::excerpt;
use crate::tree::{Arithmetic, Comparison};

/// Parsing and evaluation recurse once per level, on top of the selector's own nesting.
const NESTING_MAX: usize = 32;

/// From the loosest binding to the tightest. A unary minus comes before the last.
const LEVELS: [&[(&str, Operator)]; 7] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[("=", Operator::Compare(Comparison::Equal)), ("!=", Operator::Compare(Comparison::NotEqual))],
    &[
        ("<=", Operator::Compare(Comparison::LessOrEqual)),
        (">=", Operator::Compare(Comparison::GreaterOrEqual)),
        ("<", Operator::Compare(Comparison::Less)),
        (">", Operator::Compare(Comparison::Greater)),
    ],
    &[("+", Operator::Calculate(Arithmetic::Add)), ("-", Operator::Calculate(Arithmetic::Subtract))],
    &[
        ("*", Operator::Calculate(Arithmetic::Multiply)),
        ("div", Operator::Calculate(Arithmetic::Divide)),
        ("mod", Operator::Calculate(Arithmetic::Remainder)),
    ],
    &[("|", Operator::Union)],
];
const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

type Parsed<T = Term> = Result<T, String>;

pub(super) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { rest: text.trim_start(), depth: 0 };
    let term = parser.level(0)?;
    if parser.rest.is_empty() { Ok(term) } else { parser.expected("an operator or the end") }
}

/// `rest` never starts with a space.
#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn nested(&mut self, level: usize) -> Parsed {
        self.depth += 1;
        if self.depth > NESTING_MAX {
            return Err(format!("it has more than {NESTING_MAX} levels of nesting"));
        }
        self.level(level).inspect(|_| self.depth -= 1)
    }

    fn level(&mut self, level: usize) -> Parsed {
        let Some(operators) = LEVELS.get(level) else { return self.path() };
        if level == LEVELS.len() - 1 && self.eat("-") {
            return Ok(Term::Negate(Box::new(self.nested(level)?)));
        }
        let first = self.level(level + 1)?;
        let mut rest = Vec::new();
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            rest.push((*operator, self.level(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Term::Chain(Box::new(first), rest) })
    }

    fn path(&mut self) -> Parsed {
        let mut steps = Vec::new();
        let start = if self.rest.starts_with('/') {
            if !self.rest[1..].trim_start().starts_with(|char| is_name_start(char) || "/@*.".contains(char)) {
                self.eat("/");
                return Ok(Term::Root);
            }
            Term::Root
        } else if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            if predicates.is_empty() { primary } else { Term::Filter(Box::new(primary), predicates) }
        } else {
            steps.push(self.step()?);
            Term::Current
        };
        loop {
            if self.eat("//") {
                steps.push(any_node(Axis::DescendantOrSelf));
            } else if !self.eat("/") {
                return Ok(if steps.is_empty() { start } else { Term::Path(Box::new(start), steps) });
            }
            steps.push(self.step()?);
        }
    }

    fn primary(&mut self) -> Parsed<Option<Term>> {
        if self.eat("(") {
            let inner = self.nested(0)?;
            return self.close(")", Some(inner));
        }
        if let Some(text) = self.literal()? {
            return Ok(Some(Term::Text(text)));
        }
        let mut ahead = *self;
        if let Ok(number) = ahead.take_while(|char| char.is_ascii_digit() || char == '.').parse() {
            *self = ahead;
            return Ok(Some(Term::Number(number)));
        }
        ahead = *self;
        let Some(name) = ahead.name().filter(|name| !NODE_TYPES.contains(name) && ahead.eat("(")) else {
            return Ok(None);
        };
        *self = ahead;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return self.expected("a comma or )");
            }
            arguments.push(self.nested(0)?);
        }
        Ok(Some(Term::Call(Function::named(name, arguments.len())?, arguments)))
    }

    fn step(&mut self) -> Parsed<Step> {
        if self.eat("..") {
            return Ok(any_node(Axis::Parent));
        } else if self.eat(".") {
            return Ok(any_node(Axis::Itself));
        }
        let mut ahead = *self;
        let axis = match ahead.name().filter(|_| ahead.eat("::")) {
            Some(name) => {
                *self = ahead;
                Axis::named(name).ok_or_else(|| format!("there is no axis {:?}", excerpt(name)))?
            }
            None if self.eat("@") => Axis::Attribute,
            None => Axis::Child,
        };
        Ok(Step { axis, test: self.test()?, predicates: self.predicates()? })
    }

    fn test(&mut self) -> Parsed<Test> {
        let first = self.name_or_star()?;
        match first.as_deref() {
            Some(name) if NODE_TYPES.contains(&name) && self.eat("(") => {
                let test = match name {
                    "node" => Test::Node,
                    "text" => Test::Text,
                    "comment" => Test::Comment,
                    _ => Test::Instruction(self.literal()?),
                };
                self.close(")", test)
            }
            Some(_) if self.eat(":") => Ok(Test::Name { prefix: first, local: self.name_or_star()? }),
            _ => Ok(Test::Name { prefix: None, local: first }),
        }
    }

    fn name_or_star(&mut self) -> Parsed<Option<String>> {
        match self.name() {
            None if !self.eat("*") => self.expected("a name, a value or *"),
            name => Ok(name.map(str::to_owned)),
        }
    }

    fn predicates(&mut self) -> Parsed<Vec<Term>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            let predicate = self.nested(0)?;
            predicates.push(self.close("]", predicate)?);
        }
        Ok(predicates)
    }

    fn literal(&mut self) -> Parsed<Option<String>> {
        if !self.rest.starts_with(['\'', '"']) {
            return Ok(None);
        }
        let (quote, inside) = self.rest.split_at(1);
        let (text, rest) = inside.split_once(quote).ok_or("a string is never closed")?;
        self.rest = rest.trim_start();
        Ok(Some(text.to_owned()))
    }

    fn name(&mut self) -> Option<&'a str> {
        let is_part = |char: char| char.is_alphanumeric() || matches!(char, '_' | '-' | '.');
        self.rest.starts_with(is_name_start).then(|| self.take_while(is_part))
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken = &self.rest[..self.rest.len() - self.rest.trim_start_matches(wanted).len()];
        self.eat(taken);
        taken
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn close<T>(&mut self, symbol: &str, parsed: T) -> Parsed<T> {
        if self.eat(symbol) { Ok(parsed) } else { self.expected(symbol) }
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(match self.rest {
            "" => format!("expected {what}, found the end"),
            rest => format!("expected {what}, found {:?}", excerpt(rest)),
        })
    }
}

fn is_name_start(char: char) -> bool {
    char.is_alphabetic() || char == '_'
}

fn any_node(axis: Axis) -> Step {
    Step { axis, test: Test::Node, predicates: Vec::new() }
}
