//! CORBA's constructs. DDS has no use for them, value types aside, but the data types that are defined in them count.

use trunkline_types::{Primitive, Type};

use super::Parser;
use super::annotation::Annotations;
use crate::error::Result;
use crate::lexer::Class;
use crate::limits::NESTING_MAX;
use crate::value::Value;

impl Parser<'_> {
    /// Reads one, with its `;`.
    pub(super) fn corba_definition(&mut self, in_interface: bool, annotations: &Annotations) -> Result<()> {
        if matches!(&*self.peek().text, "abstract" | "local" | "custom" | "pseudo")
            && self.ahead(2).class == Class::Word
        {
            self.advance();
        }
        match &*self.peek().text {
            "interface" | "valuetype" | "eventtype" | "component" | "home" | "connector" | "porttype"
                if !in_interface =>
            {
                self.interface(annotations)
            }
            "exception" => self.interface(annotations),
            "native" => {
                self.advance();
                let name = self.identifier("a name")?;
                self.declare(&name).map(drop)
            }
            "public" | "private" if in_interface => {
                self.advance();
                if self.starts_constructed_type() {
                    self.constructed_type(Default::default())?;
                }
                self.skip_to_semicolon()
            }
            // OMG's own orb.idl leaves out the `;` after these.
            "typeprefix" | "typeid" => {
                let (keyword, name) = (self.advance(), self.scoped_name("a name")?);
                if let Value::Text(value) = self.value_of_type(&Type::String { bound: None })? {
                    self.note_identity(&keyword.text, &name, value.to_string());
                }
                return Ok(());
            }
            "import" => self.skip_to_semicolon(),
            _ if in_interface => self.skip_to_semicolon(),
            _ => Err(self.expected("a definition, such as `module` or `struct`")),
        }?;
        self.expect(";")
    }

    /// Anything that has a name, perhaps bases, and a body of operations or members.
    fn interface(&mut self, annotations: &Annotations) -> Result<()> {
        let keyword = self.advance();
        let name = self.identifier(&format!("a name for the {}", keyword.text))?;
        let id = self.declare(&name)?;
        let mut bases: Vec<String> = Vec::new();
        let (mut parents, mut inherits) = (Vec::new(), false);
        while let Some(word) = ["supports", "manages", "primarykey", ":", ","].into_iter().find(|word| self.eat(word)) {
            inherits = word == ":" || inherits && word == ",";
            self.eat("truncatable");
            let (base, mut class) = (self.scoped_name("a base")?, None);
            if let Some((scoped, ty)) = self.names.find(&self.names.types, &self.names.current, &base.text) {
                if let Type::Named(base) = self.declared.set.resolve(ty) {
                    class = Some(*base).filter(|base| self.declared.classes.contains_key(base));
                }
                let inherited = self.names.bases.get(scoped).into_iter().flatten().chain([scoped]);
                let new: Vec<String> = inherited.filter(|base| !bases.contains(base)).cloned().collect();
                bases.extend(new.into_iter().rev());
            } else if self.loader.is_for_corba {
                if !base.text.contains("EventComm::") {
                    return Err(self.unknown("base", &base, &self.names.types));
                }
                bases.push(base.text.trim_start_matches("::").into());
            }
            if bases.len() > NESTING_MAX {
                return Err(self.error(base.at, format!("an interface's bases are over the limit of {NESTING_MAX}")));
            }
            parents.extend(inherits.then_some((base, class)));
        }
        if self.loader.is_for_corba && keyword.is("interface") {
            let interface = self.declared.corba.interfaces.entry(self.declared.set.get(id).name.clone()).or_default();
            interface.bases.extend(bases.iter().cloned());
        }
        if self.eat("{") {
            self.names.bases.insert(self.declared.set.get(id).name.clone(), bases);
            // An exception may be inside a value type.
            let outer = self.class.take();
            if keyword.is("valuetype") {
                self.begin_class(id, &parents, annotations)?;
            }
            self.inside(&name, |parser| parser.definitions(true))?;
            self.end_class();
            self.class = outer;
            return self.expect("}");
        }
        // A boxed value.
        if keyword.is("valuetype") && !self.peek().is(";") {
            let content = self.nested(|parser| parser.member_type(&Default::default()))?;
            self.declared.corba.boxes.insert(id, content);
        }
        Ok(())
    }

    pub(super) fn skip_to_semicolon(&mut self) -> Result<()> {
        while !self.peek().is(";") {
            if self.peek().is("(") {
                self.bracketed("(", ")")?;
            } else if matches!(&*self.peek().text, "{" | "}" | ")") || self.peek().class == Class::End {
                return self.expect(";");
            } else {
                self.advance();
            }
        }
        Ok(())
    }

    /// The types that an ORB declares.
    pub(super) fn corba_type(&mut self, name: &str) -> Option<Type> {
        let name = name.trim_start_matches("::");
        if !matches!(name, "any" | "Object" | "ValueBase" | "fixed" | "TypeCode") && !name.starts_with("CORBA::") {
            return None;
        }
        match name.trim_start_matches("CORBA::") {
            "PolicyType" | "Flags" | "ServiceOption" => return Some(Type::Primitive(Primitive::UInt32)),
            "Identifier" | "RepositoryId" | "ScopedName" | "ORBid" => return Some(Type::String { bound: None }),
            _ => {}
        }
        let element = match name.strip_prefix("CORBA::").and_then(|name| name.strip_suffix("Seq")) {
            Some("String") => Type::String { bound: None },
            Some("WString") => Type::WString { bound: None },
            Some("Boolean") => Type::Primitive(Primitive::Boolean),
            Some("Octet") => Type::Primitive(Primitive::Byte),
            Some("Char") => Type::Primitive(Primitive::Char8),
            Some("WChar") => Type::Primitive(Primitive::Char16),
            Some("Int8") => Type::Primitive(Primitive::Int8),
            Some("UInt8") => Type::Primitive(Primitive::UInt8),
            Some("Short") => Type::Primitive(Primitive::Int16),
            Some("UShort") => Type::Primitive(Primitive::UInt16),
            Some("Long") => Type::Primitive(Primitive::Int32),
            Some("ULong") => Type::Primitive(Primitive::UInt32),
            Some("LongLong") => Type::Primitive(Primitive::Int64),
            Some("ULongLong") => Type::Primitive(Primitive::UInt64),
            Some("Float") => Type::Primitive(Primitive::Float32),
            Some("Double") => Type::Primitive(Primitive::Float64),
            Some("LongDouble") => Type::Primitive(Primitive::Float128),
            _ => return Some(Type::Named(self.placeholder(name))),
        };
        Some(Type::Sequence { element: Box::new(element), bound: None })
    }
}
