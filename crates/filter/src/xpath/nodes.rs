//! XPath's view of a document: its nodes, the axes between them, and the tests on them.

use roxmltree::{Attribute, NS_XML_URI, Node};

/// A node of the tree, or one of an element's attributes.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) node: Node<'a, 'a>,
    attribute: Option<usize>,
}

impl<'a> From<Node<'a, 'a>> for Item<'a> {
    fn from(node: Node<'a, 'a>) -> Self {
        Self { node, attribute: None }
    }
}

impl<'a> Item<'a> {
    pub(super) fn document_order(&self) -> (u32, Option<usize>) {
        (self.node.id().get(), self.attribute)
    }

    fn attribute(self) -> Option<Attribute<'a, 'a>> {
        self.node.attributes().nth(self.attribute?)
    }

    /// The pieces of the string value, with an empty one for each other node passed, so that the walk can be charged.
    pub(super) fn texts(self) -> impl Iterator<Item = &'a str> {
        let own = self.attribute().map(|found| found.value()).or_else(|| Some(self.node.pi()?.value.unwrap_or("")));
        let nodes = own.is_none().then(|| self.node.descendants()).into_iter().flatten();
        own.into_iter().chain(nodes.map(|node| node.is_text().then(|| node.text()).flatten().unwrap_or("")))
    }

    pub(super) fn local_name(self) -> &'a str {
        match (self.attribute(), self.node.pi()) {
            (Some(attribute), _) => attribute.name(),
            (_, Some(instruction)) => instruction.target,
            _ => self.node.tag_name().name(),
        }
    }

    pub(super) fn namespace(self) -> Option<&'a str> {
        let uri = self.attribute().map_or_else(|| self.node.tag_name().namespace(), |found| found.namespace());
        uri.filter(|uri| !uri.is_empty())
    }

    /// The name as the document spells it, with its prefix.
    pub(super) fn name(self) -> &'a str {
        let start = match self.attribute() {
            Some(attribute) => attribute.range().start,
            None if self.node.is_element() => self.node.range().start + 1,
            None => return self.local_name(),
        };
        let source = &self.node.document().input_text()[start..];
        source.split(|char: char| char.is_ascii_whitespace() || "=/>".contains(char)).next().unwrap_or(source)
    }

    pub(super) fn language(self) -> Option<&'a str> {
        self.node.ancestors().find_map(|node| node.attribute((NS_XML_URI, "lang")))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

impl Axis {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "ancestor" => Self::Ancestor,
            "ancestor-or-self" => Self::AncestorOrSelf,
            "attribute" => Self::Attribute,
            "child" => Self::Child,
            "descendant" => Self::Descendant,
            "descendant-or-self" => Self::DescendantOrSelf,
            "following" => Self::Following,
            "following-sibling" => Self::FollowingSibling,
            "parent" => Self::Parent,
            "preceding" => Self::Preceding,
            "preceding-sibling" => Self::PrecedingSibling,
            "self" => Self::Itself,
            _ => return None,
        })
    }

    /// Appends the items on the axis, the nearest first.
    pub(super) fn walk<'a>(self, from: Item<'a>, out: &mut Vec<Item<'a>>) {
        if matches!(self, Self::Itself | Self::AncestorOrSelf | Self::DescendantOrSelf) {
            out.push(from);
        }
        let (node, is_attribute) = (from.node, from.attribute.is_some());
        let ancestors = node.ancestors().skip(usize::from(!is_attribute));
        let mut add = |nodes: &mut dyn Iterator<Item = Node<'a, 'a>>| out.extend(nodes.map(Item::from));
        match self {
            Self::Itself => {}
            Self::Parent => add(&mut ancestors.take(1)),
            Self::Ancestor | Self::AncestorOrSelf => add(&mut { ancestors }),
            Self::Following => {
                if is_attribute {
                    add(&mut node.descendants().skip(1));
                }
                let later = node.ancestors().flat_map(|node| node.next_siblings().skip(1));
                add(&mut later.flat_map(|node| node.descendants()));
            }
            Self::Preceding => {
                let earlier = node.ancestors().flat_map(|node| node.prev_siblings().skip(1));
                add(&mut earlier.flat_map(|node| node.descendants().rev()));
            }
            _ if is_attribute => {}
            Self::Child => add(&mut node.children()),
            Self::Descendant | Self::DescendantOrSelf => add(&mut node.descendants().skip(1)),
            Self::FollowingSibling => add(&mut node.next_siblings().skip(1)),
            Self::PrecedingSibling => add(&mut node.prev_siblings().skip(1)),
            Self::Attribute => out.extend((0..node.attributes().len()).map(|at| Item { node, attribute: Some(at) })),
        }
    }
}

#[derive(Debug)]
pub(super) enum Test {
    Node,
    Text,
    /// Never passes: ActiveMQ drops comments as it parses.
    Comment,
    Instruction(Option<String>),
    /// No local name stands for `*`. A selector cannot declare prefixes, so they are the document's own.
    Name {
        prefix: Option<String>,
        local: Option<String>,
    },
}

impl Test {
    pub(super) fn passes(&self, item: Item<'_>, axis: Axis) -> bool {
        let is_named = |name: &Option<String>| name.as_ref().is_none_or(|name| name == item.local_name());
        match self {
            Self::Node => !item.node.is_comment(),
            Self::Text => item.node.is_text(),
            Self::Comment => false,
            Self::Instruction(target) => item.node.is_pi() && is_named(target),
            Self::Name { prefix, local } => {
                item.node.is_element()
                    && item.attribute.is_some() == (axis == Axis::Attribute)
                    && is_named(local)
                    && match prefix {
                        Some(prefix) => item.name().split_once(':').is_some_and(|(found, _)| found == prefix),
                        None => local.is_none() || item.namespace().is_none(),
                    }
            }
        }
    }
}
