//! A compiled selector.

use std::fmt;
use std::sync::Arc;

use crate::tree::Expr;
use crate::{Fields, SelectorError, jms};

/// Cheap to clone. Two selectors are equal when their texts are.
#[derive(Clone)]
pub struct Selector(Arc<Compiled>);

struct Compiled {
    text: Box<str>,
    root: Expr,
    watches: Vec<Selector>,
}

impl Selector {
    /// Compiles a JMS selector. A blank one matches every message.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        let (root, watches) = jms::parse(text)?;
        Ok(Self::new(text, root, watches))
    }

    pub(crate) fn new(text: &str, root: Expr, watches: Vec<Self>) -> Self {
        Self(Arc::new(Compiled { text: text.into(), root, watches }))
    }

    /// The text as it was given, with any prefix.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn matches(&self, fields: &dyn Fields) -> bool {
        self.root().truth(fields) == Some(true)
    }

    /// The conditions of the selector's `LATEST` calls, which have no watches themselves. The caller keeps the latest
    /// message that matched each, and offers it as [`Fields::latest`] under its index here.
    pub fn watches(&self) -> &[Self] {
        &self.0.watches
    }

    pub(crate) fn root(&self) -> &Expr {
        &self.0.root
    }
}

impl PartialEq for Selector {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Selector {}

impl fmt::Debug for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Selector").field(&self.text()).finish()
    }
}
