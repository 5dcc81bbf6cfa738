//! Reads tokens into types in one pass, which works because IDL declares every name before its use.

mod aggregate;
mod annotation;
mod check;
mod corba;
mod cursor;
mod enumerated;
mod expression;
mod interface;
mod keylist;
mod notes;
mod scope;
mod template;
mod type_spec;
mod value_type;

use std::collections::{BTreeMap, HashMap, HashSet};

use trunkline_types::{Extensibility, Kind, Type, TypeId, TypeSet};

use crate::Loader;
use crate::error::{IdlError, Result};
use crate::lexer::Class;
use crate::limits::{ALIAS_PARTS_MAX, NESTING_MAX};
use crate::preprocess::Preprocessed;
use crate::source::{Position, Sources};
use crate::value::Value;
use annotation::Annotations;
use cursor::Cursor;
use scope::Names;

pub use cursor::RESERVED;
pub use enumerated::default_holder;
pub use expression::integer_range;
pub use interface::Corba;
pub use type_spec::newer_primitive;
pub use value_type::{Operation, Role, ValueType};

#[derive(Debug)]
pub struct Constant {
    pub name: String,
    pub ty: Type,
    pub value: Value,
}

/// What a file and its includes declare. A type that DDS cannot carry, such as an interface, stays [`Kind::Forward`].
#[derive(Debug, Default)]
pub struct Declarations {
    pub set: TypeSet,
    /// The structs and unions that the file itself defines.
    pub own: Vec<TypeId>,
    pub constants: Vec<Constant>,
    pub classes: BTreeMap<TypeId, ValueType>,
    pub corba: Corba,
}

/// What a module's annotations decide for the types inside it.
#[derive(Clone, Copy)]
struct Defaults {
    extensibility: Extensibility,
    nested: bool,
    hashed_ids: bool,
}

struct Parser<'a> {
    loader: &'a Loader,
    sources: &'a mut Sources,
    cursor: Cursor,
    depth: usize,
    defaults: Defaults,
    names: Names,
    declared: Declarations,
    defined_at: HashMap<TypeId, Position>,
    declared_annotations: HashSet<String>,
    /// A typedef's annotations also hold for the members of that type.
    alias_annotations: HashMap<TypeId, Annotations>,
    keylists: Vec<keylist::Keylist>,
    templates: template::Templates,
    /// The value type whose body is being read.
    class: Option<(ValueType, aggregate::Taken)>,
}

pub fn run(input: Preprocessed, loader: &Loader, sources: &mut Sources) -> Result<Declarations> {
    let mut parser = Parser {
        loader,
        sources,
        cursor: Cursor::new(input.tokens.into(), input.pragmas),
        depth: 0,
        defaults: Defaults { extensibility: loader.extensibility, nested: false, hashed_ids: false },
        names: Names::default(),
        declared: Declarations::default(),
        defined_at: HashMap::new(),
        declared_annotations: HashSet::new(),
        alias_annotations: HashMap::new(),
        keylists: Vec::new(),
        templates: template::Templates::default(),
        class: None,
    };
    parser.definitions(false)?;
    parser.expect_end("a definition")?;
    parser.check_sizes_are_finite()?;
    parser.apply_keylists()?;
    parser.warn_of_unusable_types();
    Ok(parser.declared)
}

impl Parser<'_> {
    fn error(&self, at: Position, cause: impl AsRef<str>) -> IdlError {
        self.sources.error(at, cause)
    }

    /// Every recursion goes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == NESTING_MAX {
            return Err(self.error(self.peek().at, format!("this nests deeper than the limit of {NESTING_MAX}")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Reads up to a `}` or the end.
    fn definitions(&mut self, in_interface: bool) -> Result<()> {
        loop {
            self.read_pragmas()?;
            if self.peek().is("}") || self.peek().class == Class::End {
                return Ok(());
            }
            if !self.eat(";") {
                self.definition(in_interface)?;
            }
        }
    }

    fn definition(&mut self, in_interface: bool) -> Result<()> {
        let annotations = self.annotations()?;
        match &*self.peek().text {
            "@" => self.annotation_declaration()?,
            "module" => self.module(&annotations)?,
            "typedef" => self.typedef(annotations)?,
            "const" => self.constant()?,
            "alias" if !in_interface => self.template_alias()?,
            _ if self.starts_constructed_type() => {
                self.constructed_type(annotations)?;
                // An exception's member may define its type on the spot.
                if in_interface {
                    self.skip_to_semicolon()?;
                }
            }
            _ if in_interface && self.is_at_wanted_operation() => return self.interface_operation(),
            _ => {
                let is_read = self.class_element(annotations.clone());
                return if is_read { Ok(()) } else { self.corba_definition(in_interface, &annotations) };
            }
        }
        self.expect(";")
    }

    fn module(&mut self, annotations: &Annotations) -> Result<()> {
        self.advance();
        if self.starts_instantiation() {
            return self.instantiation();
        }
        let name = self.identifier("a module's name")?;
        if self.peek().is("<") {
            return self.template(&name);
        }
        let outer = self.defaults;
        self.defaults.nested = self.flag(annotations, "defaultnested")?.unwrap_or(outer.nested);
        self.defaults.hashed_ids = self.hashed_ids(annotations)?;
        self.expect("{")?;
        self.inside(&name, |parser| parser.definitions(false))?;
        self.defaults = outer;
        self.expect("}")
    }

    fn typedef(&mut self, mut annotations: Annotations) -> Result<()> {
        self.advance();
        annotations.extend(self.annotations()?);
        let base = self.member_type(&annotations)?;
        annotations.inherit(self.annotations_of_alias(&base));
        loop {
            let (name, ty) = self.declarator(&base)?;
            if self.parts(&ty) > ALIAS_PARTS_MAX {
                let cause = format!("written out, this type is over the limit of {ALIAS_PARTS_MAX} parts");
                return Err(self.error(name.at, cause));
            }
            let is_new = !self.names.types.contains_key(&self.scoped(&name)?);
            let id = self.declare(&name)?;
            // C's `typedef struct A {...} A;` adds nothing.
            if ty != Type::Named(id) {
                if !is_new && !self.defined_at.contains_key(&id) {
                    return Err(
                        self.error(name.at, format!("`{}` is already declared, and not as a typedef", name.text))
                    );
                }
                if !annotations.is_empty() {
                    self.alias_annotations.insert(id, annotations.clone());
                }
                self.define(id, Kind::Alias(ty), name.at)?;
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    fn annotations_of_alias(&self, ty: &Type) -> Option<&Annotations> {
        if let Type::Named(id) = ty { self.alias_annotations.get(id) } else { None }
    }

    fn parts(&self, ty: &Type) -> usize {
        1 + match ty {
            Type::Sequence { element, .. } => self.parts(element),
            Type::Array { element, dimensions } => dimensions.len() + self.parts(element),
            Type::Map { key, value, .. } => self.parts(key) + self.parts(value),
            Type::Named(id) => match &self.declared.set.get(*id).kind {
                Kind::Alias(target) => self.parts(target),
                _ => 0,
            },
            _ => 0,
        }
    }

    fn constant(&mut self) -> Result<()> {
        self.advance();
        let ty = self.type_spec()?;
        let name = self.identifier("a constant's name")?;
        self.expect("=")?;
        let value = self.value_of_type(&ty)?;
        let scoped = self.scoped(&name)?;
        match self.names.constants.insert(scoped.clone(), value.clone()) {
            None => self.declared.constants.push(Constant { name: scoped, ty, value }),
            Some(earlier) if earlier == value => {}
            Some(_) => return Err(self.error(name.at, format!("`{scoped}` is already defined, with another value"))),
        }
        Ok(())
    }
}
