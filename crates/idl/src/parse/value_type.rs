//! Value types, which are the classes of the object layer.
//!
//! They are CORBA's too, and may hold what DDS cannot carry. So a fault in one leaves it out, and fails no file.

use trunkline_types::{Struct, Type, TypeId};

use super::Parser;
use super::aggregate::Taken;
use super::annotation::Annotations;
use crate::error::Result;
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
    pub(super) fn begin_class(&mut self, id: TypeId, base: Option<TypeId>, annotations: &Annotations) -> Result<()> {
        let base = base.and_then(|base| self.declared.classes.get(&base));
        let usual = base.map_or(self.defaults.extensibility, |base| base.state.extensibility);
        let base = base.map(|base| base.id).filter(|&base| base != id);
        let extensibility = self.extensibility(annotations)?.unwrap_or(usual);
        let state = Struct { extensibility, hashed_ids: self.hashed_ids(annotations)?, ..Struct::default() };
        let (taken, topic) = (Taken::of_struct(&self.declared.set, &state), self.text(annotations, "topic")?);
        let (roles, operations) = Default::default();
        self.class = Some((ValueType { id, base, topic, state, roles, operations, fault: None }, taken));
        Ok(())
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
        let start = self.cursor.index;
        let is_read = match &*self.peek().text.clone() {
            "public" | "private" => {
                let read = self.state_members(annotations, &mut class, &mut taken);
                read.map_err(|error| _ = class.fault.get_or_insert(error.cause().into())).is_ok()
            }
            "factory" | "attribute" | "readonly" | "exception" | "native" | "typeprefix" | "typeid" | "import" => false,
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
        self.advance();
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

    fn operation(&mut self) -> Result<Operation> {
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
