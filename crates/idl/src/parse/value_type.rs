//! Value types, which are the classes of the object layer.
//!
//! They are CORBA's too, and may hold what DDS cannot carry. So a fault in one leaves it out with a warning, and
//! fails no file.

use trunkline_types::{Member, Struct, Type, TypeId};

use super::Parser;
use super::aggregate::Taken;
use super::annotation::Annotations;
use super::cursor::Name;
use crate::error::Result;
use crate::lexer::{Class, Token};
use crate::limits::NESTING_MAX;
use crate::source::Position;
use crate::value::Value;

#[derive(Debug)]
pub struct ValueType {
    /// In the set it stays a forward declaration, since no sample can hold an object.
    pub id: TypeId,
    pub base: Option<TypeId>,
    pub topic: Option<String>,
    /// Without those of the base.
    pub state: Struct,
    /// One for each member of the state.
    pub roles: Vec<Role>,
    /// Or why one cannot be read.
    pub operations: Vec<std::result::Result<Operation, String>>,
    /// Why its state cannot be read.
    pub fault: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub is_set: bool,
    pub is_composition: bool,
    pub inverse: Option<String>,
}

#[derive(Debug)]
pub struct Operation {
    pub name: String,
    pub result: Option<Type>,
    pub parameters: Vec<Parameter>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub is_output: bool,
}

impl Parser<'_> {
    /// `parents` are the names after its `:`, each with the value type that it means.
    pub(super) fn begin_class(
        &mut self,
        id: TypeId,
        parents: &[(Name, Option<TypeId>)],
        annotations: &Annotations,
    ) -> Result<()> {
        let defined = parents.iter().filter_map(|(name, base)| Some((name, (*base)?))).filter(|&(_, base)| base != id);
        let with_state: Vec<_> =
            defined.clone().filter(|&(_, base)| self.state_of(Some(base)).next().is_some()).collect();
        let base = with_state.iter().copied().chain(defined).map(|(_, base)| base).next();
        let usual = base.map_or(self.defaults.extensibility, |base| self.declared.classes[&base].state.extensibility);
        let extensibility = self.extensibility(annotations)?.unwrap_or(usual);
        let state = Struct::default().with_extensibility(extensibility).with_hashed_ids(self.hashed_ids(annotations)?);
        let (mut taken, topic) = (Taken::of_struct(&self.declared.set, &state), self.text(annotations, "topic")?);
        taken.inherit_names(self.state_of(base));
        let (roles, operations) = Default::default();
        let mut class = ValueType { id, base, topic, state, roles, operations, fault: None };
        if let Some((name, _)) = parents.iter().find(|(_, base)| base.is_none()) {
            let cause = format!("its base `{}` is not a value type that is already defined", name.text);
            self.leave_out(&mut class, name.at, &cause);
        } else if let Some((name, _)) = with_state.get(1) {
            self.leave_out(&mut class, name.at, "only one of its bases may have members");
        }
        self.class = Some((class, taken));
        Ok(())
    }

    /// The members of a class and of its bases.
    fn state_of(&self, class: Option<TypeId>) -> impl Iterator<Item = &Member> {
        let find = |id: Option<TypeId>| self.declared.classes.get(&id?);
        let lineage = std::iter::successors(find(class), move |class| find(class.base));
        lineage.take(NESTING_MAX).flat_map(|class| &class.state.members)
    }

    fn leave_out(&mut self, class: &mut ValueType, at: Position, cause: &str) {
        let warning = format!("the value type `{}` is left out: {cause}", self.declared.set.get(class.id).name);
        self.sources.warn(at, warning);
        class.fault.get_or_insert_with(|| cause.into());
    }

    /// Whether a `(` comes before the declaration's end. Any other is a member, even without `public` or `private`.
    pub(super) fn is_at_operation(&self) -> bool {
        let ends = |token: &&Token| token.class == Class::End || matches!(&*token.text, "(" | ";" | "}");
        let first = self.peek();
        !first.is("public")
            && !first.is("private")
            && (0..).map(|n| self.ahead(n)).find(ends).is_some_and(|end| end.is("("))
    }

    /// A file without a guard may be read twice.
    pub(super) fn end_class(&mut self) {
        if let Some((class, _)) = self.class.take() {
            self.declared.classes.entry(class.id).or_insert(class);
        }
    }

    /// Reads a state member or an operation of the open class, with its `;`. If it returns false it has read nothing.
    pub(super) fn class_element(&mut self, annotations: Annotations) -> bool {
        let Some((mut class, mut taken)) = self.class.take() else { return false };
        let (start, at) = (self.cursor.index, self.peek().at);
        let is_read = match &*self.peek().text.clone() {
            "attribute" | "readonly" => {
                self.sources.warn(at, "a value type's `attribute` is ignored; for shared state, write `public`");
                false
            }
            "factory" | "exception" | "native" | "typeprefix" | "typeid" | "import" => false,
            _ if !self.is_at_operation() => {
                let read = self.state_members(annotations, &mut class, &mut taken);
                read.map_err(|error| self.leave_out(&mut class, at, error.cause())).is_ok()
            }
            _ => {
                class.operations.push(self.operation().map_err(|error| error.cause().into()));
                class.operations.last().is_some_and(|operation| operation.is_ok())
            }
        };
        self.class = Some((class, taken));
        self.cursor.index = if is_read { self.cursor.index } else { start };
        is_read
    }

    fn state_members(&mut self, mut annotations: Annotations, class: &mut ValueType, taken: &mut Taken) -> Result<()> {
        _ = self.eat("public") || self.eat("private");
        annotations.extend(self.annotations()?);
        let role = Role {
            is_set: self.flag(&annotations, "set")? == Some(true),
            is_composition: self.flag(&annotations, "composition")? == Some(true),
            inverse: self.text(&annotations, "inverse")?,
        };
        class.state.members.extend(self.members(annotations, taken)?);
        class.roles.resize(class.state.members.len(), role);
        Ok(())
    }

    fn text(&mut self, annotations: &Annotations, name: &str) -> Result<Option<String>> {
        let Some(annotation) = annotations.get(name).filter(|one| !one.value.is_empty()) else { return Ok(None) };
        let Value::Text(text) = self.argument(annotation, &Type::String { bound: None })? else { return Ok(None) };
        Ok(Some(text.to_string()))
    }

    pub(super) fn operation(&mut self) -> Result<Operation> {
        self.eat("oneway");
        let result = if self.eat("void") { None } else { Some(self.type_spec()?) };
        let (name, mut parameters) = (self.identifier("an operation's name")?.text, Vec::new());
        self.expect("(")?;
        while !self.eat(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            self.annotations()?;
            let is_output = !self.eat("in") && (self.eat("out") || self.eat("inout"));
            let ty = self.type_spec()?;
            parameters.push(Parameter { name: self.identifier("a parameter's name")?.text, ty, is_output });
        }
        self.skip_to_semicolon()?;
        self.expect(";").map(|()| Operation { name, result, parameters })
    }
}
