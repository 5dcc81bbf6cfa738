//! Reads XML bodies safely: one with a DOCTYPE is refused, so no entity is ever declared, expanded or fetched.

use roxmltree::{Document, Node, ParsingOptions};

/// The parser recurses once for each level. A deeper document counts as malformed.
const DEPTH_MAX: usize = 128;
/// Bounds the memory of the tree, at about 70 bytes a node. A larger document counts as malformed.
const NODES_MAX: u32 = 1_000_000;
/// The parser compares each attribute of an element with the others. An element with more counts as malformed.
const ATTRIBUTES_MAX: usize = 1024;

pub(crate) fn parse(text: &str) -> Option<Document<'_>> {
    let text = super::trim_start(text);
    check_shape(text)?;
    let options = ParsingOptions { allow_dtd: false, nodes_limit: NODES_MAX };
    Document::parse_with_options(text, options).ok()
}

/// Applies the limits that the parser lacks, before it runs.
fn check_shape(mut rest: &str) -> Option<()> {
    const UNPARSED: [(&str, &str); 3] = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
    let (mut depth, mut attributes_left) = (0_usize, NODES_MAX);
    while let Some((_, tag)) = rest.split_once('<') {
        if let Some((inside, close)) = UNPARSED.iter().find_map(|(open, close)| Some((tag.strip_prefix(open)?, close)))
        {
            rest = inside.split_once(close)?.1;
            continue;
        }
        rest = tag;
        for attributes in 0.. {
            let at = rest.find(['>', '"', '\'']).filter(|_| attributes <= ATTRIBUTES_MAX)?;
            let (before, mark, after) = (&rest[..at], &rest[at..=at], &rest[at + 1..]);
            if mark == ">" {
                depth = if tag.starts_with('/') {
                    depth.checked_sub(1)?
                } else {
                    depth + usize::from(!before.ends_with('/'))
                };
                rest = after;
                break;
            }
            attributes_left = attributes_left.checked_sub(1)?;
            rest = after.split_once(mark)?.1;
        }
        if depth > DEPTH_MAX {
            return None;
        }
    }
    Some(())
}

/// The path starts with the root element, and ignores namespaces. A step names the first such child element, or
/// failing that an attribute; `@name` names only an attribute, and digits choose among elements of the same name.
pub(super) fn field(text: &str, path: &[&str]) -> Option<String> {
    let document = parse(text)?;
    let mut node = document.root();
    for (at, step) in path.iter().enumerate() {
        let named = |name| move |node: &Node<'_, '_>| node.is_element() && node.tag_name().name() == name;
        let element = match step.parse() {
            Ok(index) => node.next_siblings().filter(named(node.tag_name().name())).nth(index),
            Err(_) => node.children().find(named(step)),
        };
        node = match element {
            Some(element) => element,
            None if at + 1 < path.len() => return None,
            None => {
                let name = step.strip_prefix('@').unwrap_or(step);
                return node.attributes().find(|found| found.name() == name).map(|found| found.value().to_owned());
            }
        };
    }
    let text: String = node.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect();
    Some(text.trim_ascii().to_owned())
}
