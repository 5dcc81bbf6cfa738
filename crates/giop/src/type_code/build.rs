//! Makes TypeCodes.

use std::collections::HashMap;

use super::{KINDS, Kind, Member, Node, TypeCode, TypeNumber};

/// Makes types that may refer to each other: a name is [declared](Self::declare), and then defined.
#[derive(Default)]
pub struct TypeCodeBuilder {
    pub(super) nodes: Vec<Node>,
}

impl TypeCodeBuilder {
    pub(super) fn add(&mut self, node: Node) -> TypeNumber {
        self.nodes.push(node);
        TypeNumber((KINDS.len() + self.nodes.len() - 1) as u32)
    }

    pub(super) fn node(&mut self, number: TypeNumber) -> &mut Node {
        &mut self.nodes[number.index().expect("it was declared")]
    }

    /// A type with a name. An interface needs nothing more.
    pub fn declare(&mut self, kind: Kind, id: &str, name: &str) -> TypeNumber {
        self.add(Node { id: id.into(), name: name.into(), ..Node::bare(kind) })
    }

    /// Says what an alias or a box stands for, what a union switches on, or what a value type's base is.
    pub fn set_content(&mut self, of: TypeNumber, content: TypeNumber) {
        self.node(of).content = content;
    }

    /// Adds to a struct or an exception; an enumerator has the type `Null`.
    pub fn add_member(&mut self, of: TypeNumber, name: &str, ty: TypeNumber) {
        self.node(of).members.push(Member { name: name.into(), ty, label: 0 });
    }

    /// Adds to a union; `None` is the label `default`. For a value type, the label is 1 if the member is public.
    pub fn add_case(&mut self, of: TypeNumber, label: Option<i64>, name: &str, ty: TypeNumber) {
        let node = self.node(of);
        node.default_member = if label.is_none() { Some(node.members.len()) } else { node.default_member };
        node.members.push(Member { name: name.into(), ty, label: label.unwrap_or(0) });
    }

    /// A sequence, an array or, with the element `Null`, a string. A bound of 0 is none.
    pub fn collection(&mut self, kind: Kind, element: TypeNumber, length: u32) -> TypeNumber {
        match (kind, length) {
            (Kind::String | Kind::WString, 0) => TypeNumber::of(kind),
            _ => self.add(Node { content: element, length, ..Node::bare(kind) }),
        }
    }

    pub fn fixed(&mut self, digits: u16, scale: i16) -> TypeNumber {
        self.add(Node { length: digits.into(), modifier: scale, ..Node::bare(Kind::Fixed) })
    }

    /// Takes in a finished type, with all that it refers to.
    pub fn import(&mut self, ty: &TypeCode) -> TypeNumber {
        let (mut numbers, mut pending) = (HashMap::new(), Vec::new());
        let mut renumber = |builder: &mut Self, pending: &mut Vec<TypeNumber>, old: TypeNumber| match old.index() {
            None => old,
            Some(_) => *numbers.entry(old).or_insert_with(|| {
                pending.push(builder.add(ty.types().get(old).clone()));
                pending[pending.len() - 1]
            }),
        };
        let root = renumber(self, &mut pending, ty.number);
        while let Some(number) = pending.pop() {
            let mut node = std::mem::replace(self.node(number), Node::bare(Kind::Null));
            for part in node.members.iter_mut().map(|member| &mut member.ty).chain([&mut node.content]) {
                *part = renumber(self, &mut pending, *part);
            }
            *self.node(number) = node;
        }
        root
    }

    /// The caller vouches that no alias stands for itself.
    pub fn finish(mut self, root: TypeNumber) -> TypeCode {
        self.nodes.iter_mut().filter(|node| node.kind == Kind::Union).for_each(Node::sort_labels);
        TypeCode::from_nodes(self.nodes, root)
    }
}

impl TypeCode {
    fn declared(kind: Kind, id: &str, name: &str, define: impl FnOnce(&mut TypeCodeBuilder, TypeNumber)) -> Self {
        let mut builder = TypeCodeBuilder::default();
        let root = builder.declare(kind, id, name);
        define(&mut builder, root);
        builder.finish(root)
    }

    pub fn structure(id: &str, name: &str, members: &[(&str, Self)]) -> Self {
        Self::declared(Kind::Struct, id, name, |builder, root| {
            for (name, ty) in members {
                let ty = builder.import(ty);
                builder.add_member(root, name, ty);
            }
        })
    }

    pub fn alias(id: &str, name: &str, target: &Self) -> Self {
        Self::declared(Kind::Alias, id, name, |builder, root| {
            let target = builder.import(target);
            builder.set_content(root, target);
        })
    }

    pub fn enumeration(id: &str, name: &str, enumerators: &[&str]) -> Self {
        Self::declared(Kind::Enum, id, name, |builder, root| {
            enumerators.iter().for_each(|name| builder.add_member(root, name, TypeNumber::of(Kind::Null)));
        })
    }

    pub fn interface(id: &str, name: &str) -> Self {
        Self::declared(Kind::Objref, id, name, |_, _| {})
    }

    /// A bound of 0 is none.
    pub fn sequence(element: &Self, bound: u32) -> Self {
        let mut builder = TypeCodeBuilder::default();
        let element = builder.import(element);
        let root = builder.collection(Kind::Sequence, element, bound);
        builder.finish(root)
    }
}
