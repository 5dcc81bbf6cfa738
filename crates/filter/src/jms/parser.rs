//! The grammar, from OR down to a single value. It refuses what can never be well typed, as ActiveMQ does.

use super::lexer::{Lexer, Token};
use crate::error::{NESTING_MAX, excerpt};
use crate::like::Like;
use crate::tree::{Arithmetic, Coercion, Comparison, Expr, Field, TextSet};
use crate::{Cause, Header, Operand, Selector, SelectorError};

const EQUALITIES: [(&str, Comparison); 2] = [("=", Comparison::Equal), ("<>", Comparison::NotEqual)];
const ORDERINGS: [(&str, Comparison); 4] = [
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
];
const SUMS: [(&str, Arithmetic); 2] = [("+", Arithmetic::Add), ("-", Arithmetic::Subtract)];
const PRODUCTS: [(&str, Arithmetic); 3] =
    [("*", Arithmetic::Multiply), ("/", Arithmetic::Divide), ("%", Arithmetic::Remainder)];
const TOO_DEEP: Cause = Cause::OverLimit { what: "levels of nesting", max: NESTING_MAX };

/// Boxed to keep the frames of the recursive descent small.
pub(super) type Parsed<T = Expr> = Result<T, Box<SelectorError>>;

/// What a selector shares with the filters quoted inside it.
pub(super) struct Context {
    pub(super) coercion: Coercion,
    pub(super) watches: Vec<Selector>,
    pub(super) in_latest: bool,
    pub(super) pattern_count: usize,
    depth: usize,
    /// Comparisons of comparisons, as in `a = b = c`, which deepen the tree without any parentheses.
    chained: usize,
}

impl Context {
    pub(super) fn new(coercion: Coercion) -> Self {
        Self { coercion, watches: Vec::new(), in_latest: false, pattern_count: 0, depth: 0, chained: 0 }
    }
}

pub(super) struct Parser<'a> {
    pub(super) text: &'a str,
    pub(super) context: &'a mut Context,
    lexer: Lexer<'a>,
    token: Token,
}

impl<'a> Parser<'a> {
    pub(super) fn parse(text: &'a str, is_quoted: bool, context: &'a mut Context) -> Result<Expr, SelectorError> {
        Self { text, context, lexer: Lexer::new(text, is_quoted), token: Token::End }.whole().map_err(|error| *error)
    }

    fn whole(&mut self) -> Parsed {
        self.advance()?;
        let start = self.offset();
        let root = self.disjunction()?;
        if self.token != Token::End {
            return self.unexpected("an operator or the end");
        }
        self.condition(start, root)
    }

    pub(super) fn disjunction(&mut self) -> Parsed {
        self.junction("OR", Expr::Any, |parser| parser.junction("AND", Expr::All, Self::negation))
    }

    fn junction(&mut self, word: &str, join: fn(Vec<Expr>) -> Expr, term: fn(&mut Self) -> Parsed) -> Parsed {
        let mut terms = Vec::new();
        loop {
            let start = self.offset();
            let next = term(self)?;
            let continues = self.eat(word)?;
            if terms.is_empty() && !continues {
                return Ok(next);
            }
            terms.push(self.condition(start, next)?);
            if !continues {
                return Ok(join(terms));
            }
        }
    }

    fn negation(&mut self) -> Parsed {
        if self.eat("NOT")? { self.negated(Self::negation) } else { self.equality() }
    }

    fn negated(&mut self, operand: fn(&mut Self) -> Parsed) -> Parsed {
        let start = self.offset();
        let inner = self.nested(operand)?;
        Ok(self.condition(start, inner)?.negated())
    }

    fn equality(&mut self) -> Parsed {
        self.comparisons(|parser| parser.ordering(), &["=", "<>", "IS"], Self::equality_test)
    }

    fn ordering(&mut self) -> Parsed {
        self.comparisons(Self::sum, &["<", "<=", ">", ">=", "NOT", "BETWEEN", "IN", "LIKE"], Self::ordering_test)
    }

    fn comparisons(
        &mut self,
        first: fn(&mut Self) -> Parsed,
        words: &[&str],
        test: fn(&mut Self, usize, Expr) -> Parsed,
    ) -> Parsed {
        let start = self.offset();
        let mut left = first(self)?;
        let mut is_chained = false;
        while matches!(self.token, Token::Fixed(word) if words.contains(&word)) {
            self.context.chained += usize::from(std::mem::replace(&mut is_chained, true));
            if self.context.chained > NESTING_MAX {
                return self.fail(self.offset(), TOO_DEEP);
            }
            left = test(self, start, left)?;
        }
        Ok(left)
    }

    fn equality_test(&mut self, start: usize, left: Expr) -> Parsed {
        let Some(comparison) = self.eat_one_of(&EQUALITIES)? else {
            self.expect("IS")?;
            let negated = self.eat("NOT")?;
            self.expect("NULL")?;
            let test = Expr::IsNull(Box::new(left));
            return Ok(if negated { test.negated() } else { test });
        };
        let operands = [left, self.ordering()?];
        match &operands {
            [Expr::Constant(Operand::Null), _] | [_, Expr::Constant(Operand::Null)] => {
                self.fail(start, Cause::WrongType("NULL cannot be compared; use IS NULL or IS NOT NULL"))
            }
            [Expr::Constant(Operand::Bool(_)), right @ Expr::Constant(_)] if !right.is_predicate() => {
                self.fail(start, Cause::WrongType("a boolean cannot be compared with a number or a string"))
            }
            _ => Ok(Expr::Compare(comparison, self.coercion(&operands), Box::new(operands))),
        }
    }

    fn ordering_test(&mut self, start: usize, left: Expr) -> Parsed {
        if let Some(comparison) = self.eat_one_of(&ORDERINGS)? {
            let operands = [self.ordered(start, left)?, self.bound()?];
            return Ok(Expr::Compare(comparison, self.coercion(&operands), Box::new(operands)));
        }
        let negated = self.eat("NOT")?;
        let test = if self.eat("BETWEEN")? {
            let (value, low) = (self.ordered(start, left)?, self.bound()?);
            self.expect("AND")?;
            let operands = [value, low, self.bound()?];
            return Ok(Expr::Between { negated, coercion: self.coercion(&operands), operands: Box::new(operands) });
        } else if self.eat("IN")? {
            self.membership(start, left)?
        } else if self.eat("LIKE")? {
            self.like(left)?
        } else {
            return self.unexpected("BETWEEN, IN or LIKE");
        };
        Ok(if negated { test.negated() } else { test })
    }

    fn bound(&mut self) -> Parsed {
        let start = self.offset();
        let bound = self.sum()?;
        self.ordered(start, bound)
    }

    fn ordered(&self, start: usize, operand: Expr) -> Parsed {
        if operand.is_predicate() || matches!(operand, Expr::Constant(Operand::Text(_))) {
            return self.fail(start, Cause::WrongType("only numbers can be compared with <, >, <=, >= or BETWEEN"));
        }
        Ok(operand)
    }

    fn membership(&mut self, start: usize, left: Expr) -> Parsed {
        if !matches!(left, Expr::Field(_) | Expr::Latest(..)) {
            return self.fail(start, Cause::WrongType("IN needs the name of a property or header on its left"));
        }
        self.expect("(")?;
        let mut set = TextSet::from([self.string()?.into()]);
        while self.eat(",")? {
            set.insert(self.string()?.into());
        }
        self.expect(")")?;
        Ok(Expr::In(Box::new(left), Box::new(set)))
    }

    fn like(&mut self, left: Expr) -> Parsed {
        let (start, pattern) = (self.offset(), self.string()?);
        let mut escape = None;
        if self.eat("ESCAPE")? {
            let start = self.offset();
            let Ok(char) = self.string()?.parse() else {
                return self.fail(start, Cause::WrongType("ESCAPE needs exactly one character"));
            };
            escape = Some(char);
        }
        let like = Like::new(&pattern, escape).or_else(|cause| self.fail(start, cause))?;
        Ok(Expr::Like(Box::new(left), Box::new(like)))
    }

    fn sum(&mut self) -> Parsed {
        self.arithmetic(&SUMS, |parser| parser.arithmetic(&PRODUCTS, Self::unary))
    }

    fn arithmetic(&mut self, operators: &[(&str, Arithmetic)], term: fn(&mut Self) -> Parsed) -> Parsed {
        let first = term(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.eat_one_of(operators)? {
            rest.push((operator, term(self)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let coercion = self.coercion(rest.iter().map(|(_, term)| term).chain([&first]));
        Ok(Expr::Arithmetic(coercion, Box::new(first), rest))
    }

    fn unary(&mut self) -> Parsed {
        let start = self.offset();
        match self.token {
            Token::Fixed("(") => {
                self.advance()?;
                let inner = self.nested(Self::disjunction)?;
                self.expect(")").map(|()| inner)
            }
            Token::Fixed(word @ ("+" | "-" | "NOT" | "XPATH" | "XQUERY")) => self.prefixed(word),
            Token::Fixed("TRUE" | "FALSE" | "NULL") => self.leaf(start),
            Token::Fixed(_) | Token::End => self.unexpected("a value"),
            _ => self.leaf(start),
        }
    }

    fn prefixed(&mut self, word: &str) -> Parsed {
        self.advance()?;
        match word {
            "+" => self.nested(Self::unary),
            "-" if self.token == Token::LongMinMagnitude => {
                self.advance().map(|_| Expr::Constant(Operand::Long(i64::MIN)))
            }
            "-" => Ok(match self.nested(Self::unary)? {
                // Folded, so that the index sees a constant.
                Expr::Constant(number @ (Operand::Long(_) | Operand::Double(_))) => {
                    Expr::Constant(crate::operators::negate(Coercion::Strict, &number))
                }
                inner => Expr::Negate(self.coercion([&inner]), Box::new(inner)),
            }),
            "NOT" => self.negated(Self::unary),
            "XPATH" => self.xpath(),
            _ => self.nested(Self::quoted_filter),
        }
    }

    fn leaf(&mut self, start: usize) -> Parsed {
        Ok(match self.advance()? {
            Token::Name(name) if self.eat("(")? => return self.nested(|parser| parser.call(start, &name)),
            Token::Name(name) => Expr::Field(Header::named(&name).map_or(Field::Property(name.into()), Field::Header)),
            Token::BodyPath(path) => Expr::Field(Field::Body(path.into())),
            Token::Text(text) => Expr::Constant(text.into()),
            Token::Number(number) => Expr::Constant(number),
            Token::LongMinMagnitude => return self.fail(start, Cause::BadNumber(i64::MIN.unsigned_abs().to_string())),
            Token::Fixed("TRUE") => Expr::Constant(Operand::Bool(true)),
            Token::Fixed("FALSE") => Expr::Constant(Operand::Bool(false)),
            Token::Fixed(_) | Token::End => Expr::Constant(Operand::Null),
        })
    }

    fn coercion<'e>(&self, operands: impl IntoIterator<Item = &'e Expr>) -> Coercion {
        if operands.into_iter().any(Expr::is_content) { Coercion::Content } else { self.context.coercion }
    }

    pub(super) fn condition(&self, start: usize, expr: Expr) -> Parsed {
        if expr.may_be_predicate() {
            return Ok(expr);
        }
        self.fail(start, Cause::WrongType("this is a number or a string, where a condition is needed"))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.context.depth == NESTING_MAX {
            return self.fail(self.offset(), TOO_DEEP);
        }
        self.context.depth += 1;
        let parsed = parse(self);
        self.context.depth -= 1;
        parsed
    }

    pub(super) fn offset(&self) -> usize {
        self.lexer.start
    }

    /// Returns the token that it leaves behind.
    fn advance(&mut self) -> Parsed<Token> {
        let next = self.lexer.next().or_else(|cause| self.fail(self.offset(), cause))?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    pub(super) fn eat(&mut self, word: &str) -> Parsed<bool> {
        Ok(self.eat_one_of(&[(word, ())])?.is_some())
    }

    fn eat_one_of<T: Copy>(&mut self, words: &[(&str, T)]) -> Parsed<Option<T>> {
        let Token::Fixed(found) = self.token else { return Ok(None) };
        words.iter().find(|(word, _)| *word == found).map(|(_, meaning)| self.advance().map(|_| *meaning)).transpose()
    }

    pub(super) fn expect(&mut self, word: &'static str) -> Parsed<()> {
        if self.eat(word)? { Ok(()) } else { self.unexpected(if word == "," { "a comma" } else { word }) }
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        let Token::Text(text) = &mut self.token else { return self.unexpected("a string in single quotes") };
        let text = std::mem::take(text);
        self.advance().map(|_| text)
    }

    fn unexpected<T>(&self, expected: &'static str) -> Parsed<T> {
        let found = match self.token {
            Token::End => "the end".to_owned(),
            _ => format!("{:?}", excerpt(self.lexer.lexeme())),
        };
        self.fail(self.offset(), Cause::Unexpected { expected, found })
    }

    pub(super) fn fail<T>(&self, offset: usize, cause: Cause) -> Parsed<T> {
        Err(Box::new(SelectorError::at(self.text, offset, cause)))
    }
}
