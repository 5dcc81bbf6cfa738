//! Reads XML bodies safely: one with a DOCTYPE is refused, so no entity is ever declared, expanded or fetched.

use roxmltree::{Document, Node, ParsingOptions};

/// The parser recurses once for each level. A deeper document counts as malformed.
const DEPTH_MAX: usize = 128;
/// Bounds the memory of the tree, at about 70 bytes a node. A larger document counts as malformed.
const NODES_MAX: u32 = 1_000_000;
/// The parser compares each attribute with the others of its element and with the namespaces in scope. A document
/// that needs more comparisons counts as malformed.
const NAMES_WORK_MAX: usize = 64_000_000;
/// Charged for each attribute, which bounds their number at two million.
const NAME_WORK: usize = 32;

pub(crate) fn parse(text: &str) -> Option<Document<'_>> {
    let text = super::trim_start(text);
    check_shape(text)?;
    let options = ParsingOptions { allow_dtd: false, nodes_limit: NODES_MAX, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).ok()
}

/// Applies the limits that the parser lacks, before it runs.
fn check_shape(mut rest: &str) -> Option<()> {
    const UNPARSED: [(&str, &str); 3] = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
    // The namespace declarations in scope at each depth.
    let mut scopes = [0; DEPTH_MAX + 2];
    let (mut depth, mut work) = (0_usize, 0);
    while let Some((_, tag)) = rest.split_once('<') {
        if let Some((inside, close)) = UNPARSED.iter().find_map(|(open, close)| Some((tag.strip_prefix(open)?, close)))
        {
            rest = inside.split_once(close)?.1;
            continue;
        }
        let (inside, attributes) = read_tag(tag)?;
        rest = &tag[inside.len() + 1..];
        if inside.starts_with('/') {
            depth = depth.checked_sub(1)?;
            continue;
        }
        let declared = inside.matches("xmlns").count();
        scopes[depth + 1] = scopes[depth] + declared;
        work += attributes * (attributes + NAME_WORK) + (attributes + 1) * scopes[depth + 1];
        depth += usize::from(!inside.ends_with('/'));
        if depth > DEPTH_MAX || work > NAMES_WORK_MAX {
            return None;
        }
    }
    Some(())
}

/// The text up to the `>` that ends the tag, and the number of its attributes.
fn read_tag(tag: &str) -> Option<(&str, usize)> {
    let (mut rest, mut attributes) = (tag, 0);
    loop {
        let (mark, after) = rest[rest.find(['>', '"', '\''])?..].split_at(1);
        if mark == ">" {
            return Some((&tag[..tag.len() - after.len() - 1], attributes));
        }
        (rest, attributes) = (after.split_once(mark)?.1, attributes + 1);
    }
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
