//! Annotations (IDL 4.2 chapter 8, XTypes 1.3 section 7.3.1.2).

use std::ops::RangeInclusive;
use std::sync::Arc;

use trunkline_types::{Extensibility, Primitive, TryConstruct, Type};

use super::Parser;
use super::cursor::unescaped;
use crate::error::Result;
use crate::lexer::{Class, Token};
use crate::source::Position;
use crate::value::Value;

/// Names are compared in lower case and without underscores, which makes `@BitBound` the same as `@bit_bound`.
pub const EFFECTIVE: &str = "key id hashid autoid optional external shared mustunderstand default tryconstruct \
    nonserialized extensibility final appendable mutable nested topic toplevel defaultnested bitbound position value \
    defaultliteral composition inverse set";
/// Standard, and without effect on what is sent.
const INERT: &str = "verbatim unit range min max service oneway ami ignoreliteralnames datarepresentation \
    alloweddatarepresentation resolvename";

pub fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

pub fn folded(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

pub struct Annotation {
    pub name: String,
    pub at: Position,
    /// Its sole argument, or the one called `value`. It is evaluated once its type is known.
    pub value: Vec<Token>,
}

#[derive(Clone, Default)]
pub struct Annotations(Vec<Arc<Annotation>>);

impl Annotations {
    pub fn get(&self, name: &str) -> Option<&Annotation> {
        self.0.iter().find(|annotation| annotation.name == name).map(|annotation| &**annotation)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The last of a name counts.
    pub fn push(&mut self, annotation: Arc<Annotation>) {
        if listed(EFFECTIVE, &annotation.name) {
            self.0.retain(|earlier| earlier.name != annotation.name);
            self.0.push(annotation);
        }
    }

    pub fn extend(&mut self, later: Self) {
        later.0.into_iter().for_each(|annotation| self.push(annotation));
    }

    /// Those that a typedef passes on to the members of its type.
    pub fn for_members(&self) -> Self {
        Self(self.0.iter().filter(|one| listed("default external tryconstruct", &one.name)).cloned().collect())
    }

    /// Adds those of `weaker` that are not here.
    pub fn inherit(&mut self, weaker: Option<&Self>) {
        let stronger = std::mem::replace(self, weaker.cloned().unwrap_or_default());
        self.extend(stronger);
    }
}

pub fn value_argument(arguments: &[Token]) -> Vec<Token> {
    let value = arguments.split(|token| token.is(",")).find_map(|argument| match argument {
        [name, equals, value @ ..] if equals.is("=") => name.is("value").then_some(value),
        _ => Some(argument),
    });
    value.unwrap_or_default().to_vec()
}

impl Parser<'_> {
    /// Stops before `@annotation`.
    pub(super) fn annotations(&mut self) -> Result<Annotations> {
        let mut annotations = Annotations::default();
        while self.peek().is("@") && !self.ahead(1).text.eq_ignore_ascii_case("annotation") {
            let at = self.advance().at;
            let written = self.annotation_name()?;
            let arguments = if self.peek().is("(") { self.bracketed("(", ")")? } else { Vec::new() };
            let name = folded(written.trim_start_matches("DDS::"));
            let last = written.rsplit("::").next().unwrap_or_default();
            if !listed(EFFECTIVE, &name) && !listed(INERT, &name) && !self.declared_annotations.contains(last) {
                self.sources.warn(at, format!("the unknown annotation `@{written}` is ignored"));
            }
            annotations.push(Arc::new(Annotation { name, at, value: value_argument(&arguments) }));
        }
        Ok(annotations)
    }

    /// Only a space tells `@key ::a::B b` from `@key::a::B`.
    fn annotation_name(&mut self) -> Result<String> {
        self.eat("::");
        let mut name = String::new();
        while self.peek().class == Class::Word {
            name += unescaped(&self.advance().text);
            if self.peek().after_space || !matches!(&*self.peek().text, "::" | "-") {
                return Ok(name);
            }
            name += &self.advance().text;
        }
        Err(self.expected("an annotation's name"))
    }

    pub(super) fn annotation_declaration(&mut self) -> Result<()> {
        self.cursor.index += 2;
        while self.eat("local") || self.eat("interface") {}
        let name = self.identifier("an annotation's name")?;
        self.declared_annotations.insert(name.text);
        if self.eat(":") {
            self.scoped_name("an annotation's name")?;
        }
        if self.peek().is("{") {
            self.bracketed("{", "}")?;
        }
        Ok(())
    }

    /// `None` if the annotation is absent, and true if it has no argument.
    pub(super) fn flag(&mut self, annotations: &Annotations, name: &str) -> Result<Option<bool>> {
        let Some(annotation) = annotations.get(name) else { return Ok(None) };
        let boolean = Type::Primitive(Primitive::Boolean);
        Ok(Some(annotation.value.is_empty() || self.argument(annotation, &boolean)? == Value::Boolean(true)))
    }

    pub(super) fn argument(&mut self, annotation: &Annotation, ty: &Type) -> Result<Value> {
        self.reparse(&annotation.value, annotation.at, |parser| parser.value_of_type(ty))
    }

    pub(super) fn number(
        &mut self,
        annotations: &Annotations,
        name: &str,
        range: RangeInclusive<i128>,
    ) -> Result<Option<i128>> {
        let Some(annotation) = annotations.get(&folded(name)) else { return Ok(None) };
        self.reparse(&annotation.value, annotation.at, |parser| parser.integer(&format!("`@{name}`"), range)).map(Some)
    }

    /// The first of `choices` is meant if there is no argument. `FINAL_EXTENSIBILITY` and `AUTOID_HASH` are understood.
    fn choice<T: Copy>(&self, annotations: &Annotations, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(annotation) = annotations.get(&folded(name)) else { return Ok(None) };
        let Some(word) = annotation.value.last() else { return Ok(Some(choices[0].1)) };
        let written = folded(word.text.trim_matches('"')).replace(&annotation.name, "");
        let chosen = choices.iter().find(|choice| folded(choice.0) == written).ok_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
            self.error(word.at, format!("`@{name}` takes one of {}, not {}", words.join(", "), word.describe()))
        })?;
        Ok(Some(chosen.1))
    }

    pub(super) fn extensibility(&self, annotations: &Annotations) -> Result<Option<Extensibility>> {
        use Extensibility::{Appendable, Final, Mutable};
        let choices = [("APPENDABLE", Appendable), ("FINAL", Final), ("MUTABLE", Mutable), ("EXTENSIBLE", Appendable)];
        let mut chosen = self.choice(annotations, "extensibility", &choices)?;
        for (word, kind) in choices {
            if let Some(annotation) = annotations.get(&folded(word))
                && chosen.replace(kind).is_some_and(|earlier| earlier != kind)
            {
                return Err(self.error(annotation.at, "a type can have only one extensibility"));
            }
        }
        Ok(chosen)
    }

    pub(super) fn hashed_ids(&self, annotations: &Annotations) -> Result<bool> {
        let chosen = self.choice(annotations, "autoid", &[("HASH", true), ("SEQUENTIAL", false)])?;
        Ok(chosen.unwrap_or(self.defaults.hashed_ids))
    }

    pub(super) fn try_construct(&self, annotations: &Annotations) -> Result<TryConstruct> {
        use TryConstruct::{Discard, Trim, UseDefault};
        let choices = [("USE_DEFAULT", UseDefault), ("DISCARD", Discard), ("TRIM", Trim)];
        Ok(self.choice(annotations, "try_construct", &choices)?.unwrap_or_default())
    }

    pub(super) fn is_nested(&mut self, annotations: &Annotations) -> Result<bool> {
        let nested = self.flag(annotations, "nested")?.or(self.flag(annotations, "toplevel")?.map(|top| !top));
        Ok(annotations.get("topic").is_none() && nested.unwrap_or(self.defaults.nested))
    }
}
