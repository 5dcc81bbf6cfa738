//! The grammar. From loose to tight: `or`, `and`, comparisons, `in`, `~`, `+ -`, `* /`, `not`.

use super::lexer::Lexer;
use super::{Ask, Constraint, Path, Query, Step};
use crate::error::{LENGTH_BYTES_MAX, NESTING_MAX};
use crate::tree::{Arithmetic, Coercion, Comparison, Expr, Field};
use crate::{Cause, Operand, SelectorError};

type Result<T> = std::result::Result<T, SelectorError>;

const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

pub(super) fn parse(text: &str) -> Result<Constraint> {
    let mut parser = Parser { lexer: Lexer::new(text), queries: Vec::new(), depth: 0 };
    if text.len() > LENGTH_BYTES_MAX {
        return Err(parser.lexer.error(Cause::OverLimit { what: "bytes", max: LENGTH_BYTES_MAX }));
    }
    let tree = if parser.lexer.is_at_end() { Expr::Constant(true.into()) } else { parser.or()? };
    if !parser.lexer.is_at_end() {
        return Err(parser.lexer.unexpected("an operator"));
    }
    Ok(Constraint { tree: condition(tree), queries: parser.queries })
}

/// What is not a truth value fails there.
fn condition(expr: Expr) -> Expr {
    if expr.is_predicate() { expr } else { Expr::InTurn { decisive: false, terms: vec![expr] } }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    queries: Vec<Query>,
    depth: usize,
}

impl Parser<'_> {
    fn query(&mut self, path: Path, ask: Ask) -> Expr {
        self.queries.push(Query { path, ask });
        Expr::Field(Field::Slot(self.queries.len() - 1))
    }

    fn query_of(&mut self, expr: &Expr) -> Option<&mut Query> {
        if let Expr::Field(Field::Slot(slot)) = expr { Some(&mut self.queries[*slot]) } else { None }
    }

    fn or(&mut self) -> Result<Expr> {
        self.chain("or", true, |parser| parser.chain("and", false, Self::comparison))
    }

    fn chain(&mut self, keyword: &str, decisive: bool, term: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let mut terms = vec![term(self)?];
        while self.lexer.eat_keyword(keyword) {
            terms.push(term(self)?);
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { Expr::InTurn { decisive, terms } })
    }

    fn comparison(&mut self) -> Result<Expr> {
        let left = self.membership()?;
        let Some(&(_, test)) = COMPARISONS.iter().find(|(symbol, _)| self.lexer.eat(symbol)) else { return Ok(left) };
        let right = self.membership()?;
        Ok(self.compare(test, left, right))
    }

    /// Enumerators are equal by name, but ordered, and compared with numbers, by their place.
    #[inline(never)]
    fn compare(&mut self, test: Comparison, left: Expr, right: Expr) -> Expr {
        let is_number = |expr: &Expr| matches!(expr, Expr::Constant(Operand::Long(_)) | Expr::Arithmetic(..));
        let is_ordering = !matches!(test, Comparison::Equal | Comparison::NotEqual);
        let operands = if is_ordering || is_number(&left) || is_number(&right) {
            let (left_path, right_path) = (self.order(&left), self.order(&right));
            [self.enumerator(left, right_path), self.enumerator(right, left_path)]
        } else {
            [left, right]
        };
        Expr::Compare(test, Coercion::Typed, operands.into())
    }

    fn order(&mut self, expr: &Expr) -> Option<Path> {
        let query = self.query_of(expr).filter(|query| matches!(query.ask, Ask::Value))?;
        query.ask = Ask::Ordered;
        Some(query.path.clone())
    }

    fn enumerator(&mut self, expr: Expr, other_side: Option<Path>) -> Expr {
        let name = match (&expr, self.query_of(&expr)) {
            (Expr::Constant(Operand::Text(name)), _) => Some((**name).into()),
            (_, Some(Query { path, ask: Ask::Word })) => path.variable.clone(),
            _ => None,
        };
        match name.zip(other_side) {
            Some((name, path)) => self.query(path, Ask::Enumerator(name, expr.into())),
            None => expr,
        }
    }

    fn membership(&mut self) -> Result<Expr> {
        let mut left = self.sum()?;
        if self.lexer.eat("~") {
            left = Expr::Substring([left, self.sum()?].into());
        }
        if !self.lexer.eat_keyword("in") {
            return Ok(left);
        }
        let path = self.place()?;
        Ok(self.query(path, Ask::Contains(left.into())))
    }

    fn sum(&mut self) -> Result<Expr> {
        self.arithmetic([("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], |parser| {
            parser.arithmetic([("*", Arithmetic::Multiply), ("/", Arithmetic::Divide)], Self::factor)
        })
    }

    fn arithmetic(&mut self, operators: [(&str, Arithmetic); 2], term: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let (first, mut rest) = (term(self)?, Vec::new());
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.lexer.eat(symbol)) {
            rest.push((*operator, term(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Arithmetic(Coercion::Typed, first.into(), rest) })
    }

    fn factor(&mut self) -> Result<Expr> {
        if self.depth == NESTING_MAX {
            return Err(self.lexer.error(Cause::OverLimit { what: "levels of nesting", max: NESTING_MAX }));
        }
        self.depth += 1;
        let factor = if self.lexer.eat("(") {
            self.or().and_then(|inner| self.lexer.expect(")").map(|()| inner))
        } else if self.lexer.eat_keyword("not") {
            self.factor().map(|inner| condition(inner).negated())
        } else if let Some(sign) = ["+", "-"].into_iter().find(|sign| self.lexer.eat(sign)) {
            let operator = if sign == "+" { Arithmetic::Add } else { Arithmetic::Subtract };
            let zero = Expr::Constant(Operand::Long(0)).into();
            self.factor().map(|inner| Expr::Arithmetic(Coercion::Typed, zero, vec![(operator, inner)]))
        } else {
            self.atom()
        };
        self.depth -= 1;
        factor
    }

    #[inline(never)]
    fn atom(&mut self) -> Result<Expr> {
        let (path, ask) = if let Some(truth) = ["false", "true"].iter().position(|it| self.lexer.eat_keyword(it)) {
            return Ok(Expr::Constant((truth == 1).into()));
        } else if let Some(number) = self.lexer.number()? {
            return Ok(Expr::Constant(number));
        } else if let Some(text) = self.lexer.string()? {
            return Ok(Expr::Constant(text.into()));
        } else if self.lexer.eat_keyword("exist") {
            (self.place()?, Ask::Exists)
        } else if self.lexer.eat_keyword("default") {
            let mut path = self.place()?;
            path.steps.pop_if(|step| *step == Step::Discriminator);
            (path, Ask::HoldsDefault)
        } else if let Some(path) = self.lexer.path()? {
            (path, Ask::Value)
        } else {
            (self.word("a value")?, Ask::Word)
        };
        Ok(self.query(path, ask))
    }

    fn place(&mut self) -> Result<Path> {
        self.lexer.path()?.map_or_else(|| self.word("a path that starts with $"), Ok)
    }

    fn word(&mut self, expected: &'static str) -> Result<Path> {
        let word = self.lexer.word().ok_or_else(|| self.lexer.unexpected(expected))?;
        Ok(Path { variable: Some(word.into()), steps: Vec::new() })
    }
}
