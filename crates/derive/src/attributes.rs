//! The contents of `#[dds(...)]`. Each user takes what it knows, and what is left over is an error.

use std::ops::RangeInclusive;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, Ident, Lit, LitStr, Result, Token, UnOp};

pub struct Entry {
    pub name: Ident,
    value: Value,
}

#[allow(clippy::large_enum_variant, reason = "its size depends on the features that other crates ask of syn")]
enum Value {
    None,
    One(Expr),
    List(Vec<Entry>),
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let name = match input.parse::<Option<Token![_]>>()? {
            Some(underscore) => Ident::new("_", underscore.span),
            None => Ident::parse_any(input)?.unraw(),
        };
        let value = if input.parse::<Option<Token![=]>>()?.is_some() {
            Value::One(input.parse()?)
        } else if input.peek(syn::token::Paren) {
            let list;
            syn::parenthesized!(list in input);
            Value::List(list.parse_terminated(Self::parse, Token![,])?.into_iter().collect())
        } else {
            Value::None
        };
        Ok(Self { name, value })
    }
}

impl Entry {
    fn expected(&self, example: &str) -> Error {
        Error::new(self.name.span(), format!("expected `{}{example}`", self.name))
    }

    pub fn is_bare(&self) -> bool {
        matches!(self.value, Value::None)
    }

    pub fn expression(&self) -> Result<&Expr> {
        if let Value::One(value) = &self.value { Ok(value) } else { Err(self.expected(" = VALUE")) }
    }

    pub fn string(&self) -> Result<LitStr> {
        match self.expression().map(ungrouped) {
            Ok(Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. })) => Ok(text.clone()),
            _ => Err(self.expected(" = \"...\"")),
        }
    }

    pub fn integer(&self, range: RangeInclusive<i128>) -> Result<i128> {
        (self.expression().ok().and_then(integer).filter(|value| range.contains(value))).ok_or_else(|| {
            let (name, low, high) = (&self.name, range.start(), range.end());
            Error::new(name.span(), format!("`{name}` takes an integer from {low} to {high}"))
        })
    }
}

/// Looks through parentheses, and the invisible ones that `macro_rules!` adds.
pub fn ungrouped(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(inner) => ungrouped(&inner.expr),
        Expr::Paren(inner) => ungrouped(&inner.expr),
        other => other,
    }
}

/// The number that an integer, character or boolean literal stands for.
pub fn integer(expression: &Expr) -> Option<i128> {
    match ungrouped(expression) {
        Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => integer(&negated.expr).map(|value| -value),
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(value) => value.base10_parse().ok(),
            Lit::Char(value) => Some(u32::from(value.value()).into()),
            Lit::Byte(value) => Some(value.value().into()),
            Lit::Bool(value) => Some(value.value.into()),
            _ => None,
        },
        _ => None,
    }
}

pub struct Attributes {
    entries: Vec<Entry>,
    /// The names asked for so far, to list when another is found.
    known: Vec<&'static str>,
}

impl Attributes {
    pub fn parse(attributes: &[Attribute]) -> Result<Self> {
        Self::named("dds", attributes)
    }

    /// The contents of `#[NAME(...)]`.
    pub fn named(name: &str, attributes: &[Attribute]) -> Result<Self> {
        let mut entries = Vec::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
            entries.extend(attribute.parse_args_with(Punctuated::<Entry, Token![,]>::parse_terminated)?);
        }
        Ok(Self { entries, known: Vec::new() })
    }

    pub fn all(&mut self, name: &'static str) -> Vec<Entry> {
        self.known.push(name);
        self.entries.extract_if(.., |entry| entry.name == name).collect()
    }

    pub fn one(&mut self, name: &'static str) -> Result<Option<Entry>> {
        let mut found = self.all(name).into_iter();
        match (found.next(), found.next()) {
            (_, Some(again)) => Err(Error::new(again.name.span(), format!("`{name}` is given twice"))),
            (first, None) => Ok(first),
        }
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        match self.one(name)? {
            Some(entry) if !entry.is_bare() => Err(Error::new(entry.name.span(), format!("`{name}` takes no value"))),
            entry => Ok(entry.is_some()),
        }
    }

    pub fn string(&mut self, name: &'static str) -> Result<Option<LitStr>> {
        self.one(name)?.map(|entry| entry.string()).transpose()
    }

    pub fn integer(&mut self, name: &'static str, range: RangeInclusive<i128>) -> Result<Option<i128>> {
        self.one(name)?.map(|entry| entry.integer(range)).transpose()
    }

    pub fn list(&mut self, name: &'static str) -> Result<Vec<Entry>> {
        match self.one(name)? {
            None => Ok(Vec::new()),
            Some(Entry { value: Value::List(entries), .. }) => Ok(entries),
            Some(entry) => Err(entry.expected("(NAME = NUMBER, ...)")),
        }
    }

    /// The IDL name of something that Rust calls `ident`.
    pub fn name(&mut self, ident: &Ident) -> Result<String> {
        match self.string("name")? {
            Some(name) if name.value().is_empty() => Err(Error::new(name.span(), "a name cannot be empty")),
            Some(name) => Ok(name.value()),
            None => Ok(ident.unraw().to_string()),
        }
    }

    /// Final unless said otherwise; and whether it is mutable.
    pub fn extensibility(&mut self) -> Result<(TokenStream, bool)> {
        match (self.flag("final")?, self.flag("appendable")?, self.flag("mutable")?) {
            (_, false, false) => Ok((quote!(__dds::Extensibility::Final), false)),
            (false, true, false) => Ok((quote!(__dds::Extensibility::Appendable), false)),
            (false, false, true) => Ok((quote!(__dds::Extensibility::Mutable), true)),
            _ => Err(Error::new(Span::call_site(), "choose one of `final`, `appendable` and `mutable`")),
        }
    }

    pub fn finish(self, place: &str) -> Result<()> {
        self.entries.first().map_or(Ok(()), |Entry { name, .. }| {
            let known = self.known.join(", ");
            Err(Error::new(name.span(), format!("`{name}` is not an attribute of {place}, which takes: {known}")))
        })
    }
}
