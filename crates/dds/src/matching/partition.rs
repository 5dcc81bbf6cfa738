//! Partition names, which may be POSIX `fnmatch` patterns (DCPS 1.4, 2.2.3.13).

/// Whether two lists share a partition.
pub fn meet(ours: &[String], theirs: &[String]) -> bool {
    names(ours).any(|a| names(theirs).any(|b| same(a, b)))
}

/// The same, as Fast DDS judges it. If only one side matched, its writer would wait for a reader that never answers.
pub(super) fn meet_for_fast_dds(ours: &[String], theirs: &[String]) -> bool {
    if ours.is_empty() || theirs.is_empty() {
        return [ours, theirs].into_iter().all(|list| names(list).any(str::is_empty));
    }
    names(ours).any(|a| names(theirs).any(|b| fits(a, b) || fits(b, a)))
}

/// The same, as Cyclone DDS judges it: a bracket is a plain character, and `?` stands for one byte.
pub(super) fn meet_for_cyclone(ours: &[String], theirs: &[String]) -> bool {
    let bytewise = |name: &str| name.bytes().map(char::from).collect::<String>();
    let covers = |pattern: &str, name: &str| {
        !name.contains(['*', '?']) && fits(&bytewise(pattern).replace('[', "[[]"), &bytewise(name))
    };
    names(ours).any(|a| names(theirs).any(|b| covers(a, b) || covers(b, a)))
}

fn names(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(String::as_str).chain(list.is_empty().then_some(""))
}

fn same(a: &str, b: &str) -> bool {
    let is_pattern = |name: &str| name.contains(['*', '?', '[']);
    match (is_pattern(a), is_pattern(b)) {
        (true, false) => fits(a, b),
        (false, true) => fits(b, a),
        // Two patterns never meet, but a bracket may be meant as a plain character.
        _ => a == b && !a.contains(['*', '?']),
    }
}

/// Goes back only to the last star, so that no pattern takes more than length times length steps.
pub fn fits(mut pattern: &str, mut name: &str) -> bool {
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            (pattern, retry) = (rest, Some((rest, name)));
            continue;
        }
        let Some(letter) = name.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = after_letter(pattern, letter) {
            (pattern, name) = (rest, &name[letter.len_utf8()..]);
            continue;
        }
        let Some((after_star, starred)) = retry else { return false };
        let mut letters = starred.chars();
        letters.next();
        (pattern, name) = (after_star, letters.as_str());
        retry = Some((pattern, name));
    }
}

/// The rest of `pattern`, if its first element admits `letter`.
fn after_letter(pattern: &str, letter: char) -> Option<&str> {
    let mut letters = pattern.chars();
    let first = letters.next()?;
    let rest = letters.as_str();
    if first == '['
        && let Some((end, _)) = rest.char_indices().skip(1).find(|&(_, closing)| closing == ']')
    {
        return class_admits(&rest[..end], letter).then_some(&rest[end + 1..]);
    }
    (first == '?' || first == letter).then_some(rest)
}

fn class_admits(class: &str, letter: char) -> bool {
    let members: Vec<char> = class.strip_prefix(['!', '^']).unwrap_or(class).chars().collect();
    let (mut rest, mut is_listed) = (members.as_slice(), false);
    while let Some(&first) = rest.first() {
        let (last, length) = if let [_, '-', last, ..] = rest { (*last, 3) } else { (first, 1) };
        is_listed |= (first..=last).contains(&letter);
        rest = &rest[length..];
    }
    is_listed != class.starts_with(['!', '^'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_meets_the_names_that_fit_it_and_no_other_pattern() {
        for (a, b, expected) in [
            ("fleet", "fleet", true),
            ("fleet", "Fleet", false),
            ("fl*", "fleet", true),
            ("*e?t", "fleet", true),
            ("*e?t", "fleets", false),
            ("*", "", true),
            ("?", "", false),
            ("zone[1-3]", "zone2", true),
            ("zone[!1-3]", "zone2", false),
            ("zone[", "zone[", true),
            ("é?", "éü", true),
            ("fl*", "fl*", false),
            ("*", "f*", false),
        ] {
            assert_eq!((same(a, b), same(b, a)), (expected, expected), "{a} and {b}");
        }
    }

    #[test]
    fn to_fast_dds_patterns_meet_each_other_and_not_the_default() {
        assert!(meet_for_fast_dds(&["*".into()], &["f*".into()]));
        assert!(!meet_for_fast_dds(&["g*".into()], &["f*".into()]));
        assert!(!meet_for_fast_dds(&[], &["*".into()]));
        assert!(meet_for_fast_dds(&[], &[]) && meet_for_fast_dds(&["a".into(), String::new()], &[]));
    }

    #[test]
    fn an_empty_list_is_the_partition_without_a_name() {
        assert!(meet(&[], &[String::new()]));
        assert!(meet(&[], &["*".into()]));
        assert!(!meet(&[], &["a".into()]));
    }
}
