//! Destination names and wildcards, as ActiveMQ defines them: `*` is one segment, and `>` is any number, even none.

use std::collections::HashMap;

use trunkline_message::Address;

use crate::BrokerError;
use crate::limits::{COMPOSITE_MEMBERS_MAX, NAME_BYTES_MAX, NAME_SEGMENTS_MAX};

const ANY_ONE: &str = "*";
const ANY_REST: &str = ">";

pub fn is_wildcard(name: &str) -> bool {
    name.split('.').any(|segment| segment == ANY_ONE || segment == ANY_REST)
}

pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let mut segments = name.split('.');
    for wanted in pattern.split('.') {
        if wanted == ANY_REST {
            return true;
        }
        if segments.next().is_none_or(|segment| wanted != ANY_ONE && wanted != segment) {
            return false;
        }
    }
    segments.next().is_none()
}

/// Whether some name matches both patterns.
pub(crate) fn overlap(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.split('.'), right.split('.'));
    loop {
        match (left.next(), right.next()) {
            (Some(ANY_REST), _) | (_, Some(ANY_REST)) | (None, None) => return true,
            (Some(one), Some(other)) if one == other || one == ANY_ONE || other == ANY_ONE => {}
            _ => return false,
        }
    }
}

pub fn covers(pattern: &Address, address: &Address) -> bool {
    pattern.kind == address.kind && matches(&pattern.name, &address.name)
}

/// Sorts patterns from general to specific: segment by segment, `>` before `*` before a name.
pub(crate) fn specificity(pattern: &str) -> Vec<u8> {
    let rank = |segment| [ANY_REST, ANY_ONE].iter().position(|wildcard| *wildcard == segment).unwrap_or(2) as u8;
    // The end ranks as a name, so that `a` beats `a.>`.
    pattern.split('.').map(rank).chain([2]).collect()
}

/// `Queue.NAME` or `Topic.NAME`, as it appears in the names of advisory topics and dead-letter queues.
pub(crate) fn qualified_name(address: &Address) -> String {
    format!("{}.{}", if address.kind.is_topic() { "Topic" } else { "Queue" }, address.name)
}

/// The checked, distinct members of a composite, or the address itself.
pub fn members(address: &Address) -> Result<Vec<Address>, BrokerError> {
    let invalid = |reason| BrokerError::InvalidDestination { name: address.name.chars().take(200).collect(), reason };
    if address.name.len() > NAME_BYTES_MAX {
        return Err(invalid("it is longer than 65,535 bytes"));
    }
    let mut members = Vec::new();
    if address.name.contains(',') {
        for part in address.name.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let member = Address::parse(part, address.kind);
            if members.len() == COMPOSITE_MEMBERS_MAX {
                return Err(invalid("it has more than 1,024 members"));
            } else if !members.contains(&member) {
                members.push(member);
            }
        }
    } else {
        members.push(address.clone());
    }
    if members.is_empty() || members.iter().any(|member| member.name.is_empty()) {
        return Err(invalid("its name is empty"));
    }
    if members.iter().any(|member| member.name.split('.').count() > NAME_SEGMENTS_MAX) {
        return Err(invalid("it has more than 256 segments"));
    }
    Ok(members)
}

/// Values by dotted name, searchable in both directions: patterns by a name, and names by a pattern.
pub struct NameTree<T> {
    value: Option<T>,
    children: HashMap<Box<str>, NameTree<T>>,
}

impl<T> Default for NameTree<T> {
    fn default() -> Self {
        Self { value: None, children: HashMap::new() }
    }
}

impl<T> NameTree<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        name.split('.').try_fold(self, |node, segment| node.children.get(segment))?.value.as_ref()
    }

    pub fn slot(&mut self, name: &str) -> &mut Option<T> {
        &mut name.split('.').fold(self, |node, segment| node.children.entry(segment.into()).or_default()).value
    }

    pub fn remove(&mut self, name: &str) -> Option<T> {
        let (first, rest) = split_first(name);
        let child = self.children.get_mut(first)?;
        let removed = match rest {
            Some(rest) => child.remove(rest),
            None => child.value.take(),
        };
        if child.value.is_none() && child.children.is_empty() {
            self.children.remove(first);
        }
        removed
    }

    /// Visits the values whose keys, read as patterns, match `name`.
    pub fn patterns_matching<'a>(&'a self, name: &str, visit: &mut impl FnMut(&'a T)) {
        self.walk_patterns(Some(name), visit);
    }

    /// Visits the values whose keys match `pattern`.
    pub fn names_matching<'a>(&'a self, pattern: &str, visit: &mut impl FnMut(&'a T)) {
        let (first, rest) = split_first(pattern);
        let mut descend = |child: &'a Self| match rest {
            Some(rest) => child.names_matching(rest, visit),
            None => child.value.iter().for_each(&mut *visit),
        };
        match first {
            ANY_REST => self.for_each(visit),
            ANY_ONE => self.children.values().for_each(descend),
            segment => self.children.get(segment).into_iter().for_each(&mut descend),
        }
    }

    /// Visits the trees under the names that match `prefix`, which ends with a dot.
    pub fn below<'a>(&'a self, prefix: &str, visit: &mut impl FnMut(&'a Self)) {
        match prefix.split_once('.') {
            None => visit(self),
            Some((ANY_ONE, rest)) => self.children.values().for_each(|child| child.below(rest, visit)),
            Some((segment, rest)) => self.children.get(segment).into_iter().for_each(|child| child.below(rest, visit)),
        }
    }

    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a T)) {
        self.value.iter().for_each(&mut *visit);
        self.children.values().for_each(|child| child.for_each(visit));
    }

    fn walk_patterns<'a>(&'a self, name: Option<&str>, visit: &mut impl FnMut(&'a T)) {
        if let Some(everything) = self.children.get(ANY_REST) {
            everything.for_each(visit);
        }
        let Some((first, rest)) = name.map(split_first) else { return self.value.iter().for_each(visit) };
        let exact = self.children.get(first).filter(|_| first != ANY_ONE && first != ANY_REST);
        for child in exact.into_iter().chain(self.children.get(ANY_ONE)) {
            child.walk_patterns(rest, visit);
        }
    }
}

fn split_first(name: &str) -> (&str, Option<&str>) {
    name.split_once('.').map_or((name, None), |(first, rest)| (first, Some(rest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_follow_activemq() {
        assert!(matches("a.>", "a") && matches("a.>", "a.b.c") && matches("a.*.c", "a.b.c") && matches(">", "x"));
        assert!(!matches("a.*", "a") && !matches("a.*", "a.b.c") && !matches("a.b", "a") && !matches("a*", "ab"));
    }

    #[test]
    fn the_tree_agrees_with_direct_matching_in_both_directions() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut names = |segments: &[&str]| -> Vec<String> {
            let mut name = || {
                (0..random.usize(1..4)).map(|_| segments[random.usize(..segments.len())]).collect::<Vec<_>>().join(".")
            };
            (0..60).map(|_| name()).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
        };
        let (patterns, plain) = (names(&["a", "b", "*", ">"]), names(&["a", "b", "c"]));
        let tree = |keys: &[String]| {
            let mut tree = NameTree::default();
            keys.iter().for_each(|key| *tree.slot(key) = Some(key.clone()));
            tree
        };
        let (by_pattern, mut by_name) = (tree(&patterns), tree(&plain));
        for name in &plain {
            let mut found = Vec::new();
            by_pattern.patterns_matching(name, &mut |pattern| found.push(pattern));
            found.sort();
            assert_eq!(found, patterns.iter().filter(|pattern| matches(pattern, name)).collect::<Vec<_>>());
        }
        for pattern in &patterns {
            let mut found = Vec::new();
            by_name.names_matching(pattern, &mut |name| found.push(name));
            found.sort();
            assert_eq!(found, plain.iter().filter(|name| matches(pattern, name)).collect::<Vec<_>>());
        }
        plain.iter().for_each(|name| assert_eq!(by_name.remove(name).as_ref(), Some(name)));
        assert!(by_name.children.is_empty());
    }
}
