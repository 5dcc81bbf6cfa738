//! Template modules (IDL 4.2, 7.4.12). A template's body is kept as tokens, and parsed for each instance.

use std::collections::HashMap;
use std::sync::Arc;

use trunkline_types::Type;

use super::Parser;
use super::cursor::Name;
use super::scope::{join, outwards};
use crate::error::Result;
use crate::lexer::{Class, Token};
use crate::limits::{ALIAS_PARTS_MAX, TOKENS_MAX};

#[derive(Default)]
pub struct Templates {
    declared: HashMap<String, Arc<Template>>,
    tokens_spent: usize,
    /// The file that asked for the instance being parsed, which owns its types.
    pub instantiated_in: Option<u32>,
}

struct Template {
    scope: String,
    /// Each has a type if it is a constant.
    parameters: Vec<(Name, Option<Type>)>,
    body: Vec<Token>,
}

impl Parser<'_> {
    pub(super) fn template(&mut self, name: &Name) -> Result<()> {
        self.expect("<")?;
        let mut parameters = Vec::new();
        while parameters.is_empty() || self.eat(",") {
            let kind = self.advance();
            let ty = kind.is("const").then(|| self.type_spec()).transpose()?;
            if self.peek().is("<") {
                self.bracketed("<", ">")?;
            }
            parameters.push((self.identifier("a parameter's name")?, ty));
        }
        self.expect(">")?;
        let template = Template { scope: self.names.current.clone(), parameters, body: self.bracketed("{", "}")? };
        self.templates.declared.insert(self.scoped(name)?, Arc::new(template));
        Ok(())
    }

    /// Whether `module` is followed by `Template<...> Name;`, and not by a body.
    pub(super) fn starts_instantiation(&self) -> bool {
        let rest = &self.cursor.tokens[self.cursor.index..];
        let end = rest.iter().position(|token| token.is("{") || token.is(";"));
        end.is_some_and(|end| {
            rest[end].is(";") && end > 3 && rest[end - 2].is(">") && rest[end - 1].class == Class::Word
        })
    }

    pub(super) fn template_alias(&mut self) -> Result<()> {
        self.advance();
        self.instantiation()
    }

    pub(super) fn instantiation(&mut self) -> Result<()> {
        let name = self.scoped_name("a template module")?;
        let found = self.names.find(&self.templates.declared, &self.names.current, &name.text);
        let template = found.ok_or_else(|| self.unknown("template module", &name, &self.templates.declared))?.1.clone();
        let (mut types, mut constants) = (Vec::new(), Vec::new());
        for (index, (parameter, ty)) in template.parameters.iter().enumerate() {
            self.expect(if index == 0 { "<" } else { "," })?;
            match ty {
                Some(ty) => constants.push((&parameter.text, self.value_of_type(ty)?)),
                None => types.push((&parameter.text, self.type_spec()?)),
            }
        }
        self.expect(">")?;
        let instance = self.identifier("a module's name")?;
        self.templates.tokens_spent += template.body.len();
        if self.templates.tokens_spent > TOKENS_MAX || types.iter().any(|(_, ty)| self.parts(ty) > ALIAS_PARTS_MAX) {
            let limits = format!("{TOKENS_MAX} tokens, or {ALIAS_PARTS_MAX} parts in an argument");
            return Err(self.error(name.at, format!("template modules are over the limit of {limits}")));
        }
        let scope = self.scoped(&instance)?;
        self.names.types.extend(types.into_iter().map(|(name, ty)| (join(&scope, name), ty)));
        self.names.constants.extend(constants.into_iter().map(|(name, value)| (join(&scope, name), value)));
        self.names.bases.insert(scope, outwards(&template.scope).map(String::from).collect());
        let outer = self.templates.instantiated_in;
        self.templates.instantiated_in = outer.or(Some(instance.at.file));
        self.inside(&instance, |parser| parser.reparse(&template.body, name.at, |parser| parser.definitions(false)))?;
        self.templates.instantiated_in = outer;
        Ok(())
    }
}
