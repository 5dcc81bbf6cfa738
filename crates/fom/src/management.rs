//! The management model, which every federation has, from its declaration in `management.txt`.

use std::sync::Arc;

use crate::element::{Element, Place, Source};
use crate::module::Edition;

pub fn model(edition: Edition) -> Element {
    let source = Arc::new(Source { designator: "HLAstandardMIM".into(), edition, is_built_in: true });
    let mut root = Element::new("objectModel", "", &Place { source, line: 0 });
    let text = include_str!("management.txt").replace("\\\n", "");
    let mut table = "";
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix('[') {
            Some(heading) => table = heading.trim_end_matches(']'),
            None => declare(&mut root, table, line, edition),
        }
    }
    root
}

fn declare(root: &mut Element, table: &str, line: &str, edition: Edition) {
    let choose = |word| match str::split_once(word, '|') {
        Some((evolved, hla4)) => [evolved, hla4][usize::from(edition == Edition::Hla4)],
        None => word,
    };
    let mut words = line.split_whitespace();
    let mut tags = table.split(' ');
    let mut parent = tags.next().unwrap_or_default().split('/').fold(root, section);
    let tag = tags.next().unwrap_or_default();
    for _ in 0..(line.len() - line.trim_start().len()) / 2 {
        parent = parent.children.last_mut().expect("a class follows its parent");
    }
    let entry = add(parent, tag, &[("name", words.next().unwrap_or_default())]);
    for (column, word) in tags.zip(words.by_ref()) {
        add(entry, column, &[]).text = choose(word).into();
    }
    if tag == "interactionClass" {
        let order = if entry.name() == "HLAinteractionRoot" { "TimeStamp" } else { "Receive" };
        set(entry, &[("transportation", "HLAreliable"), ("order", order)]);
    }
    let (mut update, mut next_value) = ("Static", 0);
    for word in words {
        if let Some(dimension) = word.strip_prefix('@') {
            add(section(entry, "dimensions"), "dimension", &[]).text = dimension.into();
        } else if let Some(kind) = word.strip_prefix('~') {
            update = kind;
        } else if tag == "enumeratedData" {
            let (name, value) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, choose(value).parse().ok()));
            let value = value.unwrap_or(next_value);
            next_value = value + 1;
            add(entry, "enumerator", &[("name", name), ("value", &value.to_string())]);
        } else if let Some((names, data_type)) = word.split_once(':') {
            names.split(',').for_each(|name| member(entry, choose(name), choose(data_type), update));
        }
    }
}

fn member(entry: &mut Element, name: &str, data_type: &str, update: &str) {
    let tag = match entry.tag.as_str() {
        "objectClass" => "attribute",
        "interactionClass" => "parameter",
        _ => "field",
    };
    let member = add(entry, tag, &[("name", name), ("dataType", data_type)]);
    let (ownership, sharing, order) = match name {
        "HLAprivilegeToDeleteObject" => ("DivestAcquire", "PublishSubscribe", "TimeStamp"),
        _ => ("NoTransfer", "Publish", "Receive"),
    };
    if tag == "attribute" {
        set(member, &[("updateType", update), ("ownership", ownership), ("sharing", sharing)]);
        set(member, &[("transportation", "HLAreliable"), ("order", order)]);
    }
}

fn section<'a>(parent: &'a mut Element, tag: &str) -> &'a mut Element {
    match parent.children.iter().position(|child| child.tag == tag) {
        Some(index) => &mut parent.children[index],
        None => add(parent, tag, &[]),
    }
}

fn add<'a>(parent: &'a mut Element, tag: &str, properties: &[(&str, &str)]) -> &'a mut Element {
    let child = parent.children.push_mut(Element::new(tag, "", &parent.place));
    set(child, properties);
    child
}

fn set(element: &mut Element, properties: &[(&str, &str)]) {
    element.children.extend(properties.iter().map(|(tag, text)| Element::new(tag, text, &element.place)));
}
