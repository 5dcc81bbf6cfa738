//! Whether granted patterns leave out nothing that a name or a pattern can reach.

const ANY_ONE: &str = "*";
const ANY_REST: &str = ">";
pub(crate) const OWN_NAME: &str = "{user}";

/// `*` is one segment and `>` is any number, even none. Grants count together: `a` and `a.*.>` cover `a.>`.
pub(crate) fn covers<'a>(granted: impl Iterator<Item = &'a str>, wanted: &str) -> bool {
    let mut open: Vec<_> = granted.map(|pattern| pattern.split('.').peekable()).collect();
    let (mut segments, mut is_endless) = (wanted.split('.'), false);
    loop {
        if open.iter_mut().any(|rest| rest.peek() == Some(&ANY_REST)) {
            return true;
        }
        let segment = if is_endless { Some(ANY_REST) } else { segments.next() };
        is_endless = segment == Some(ANY_REST);
        let has_ended = open.iter_mut().any(|rest| rest.peek().is_none());
        if segment.is_none() || (is_endless && !has_ended) {
            return has_ended;
        }
        open.retain_mut(|rest| rest.next().is_some_and(|next| next == ANY_ONE || Some(next) == segment));
    }
}

/// Whether some name matches both.
pub(crate) fn overlap(one: &str, other: &str) -> bool {
    let (mut one, mut other) = (one.split('.'), other.split('.'));
    loop {
        match (one.next(), other.next()) {
            (Some(ANY_REST), _) | (_, Some(ANY_REST)) | (None, None) => return true,
            (Some(one), Some(other)) if one == other || one == ANY_ONE || other == ANY_ONE => {}
            _ => return false,
        }
    }
}

/// A pattern with a user's name in place of [`OWN_NAME`]. `None` for a name that would reach beyond its own segment.
pub(crate) fn personal(pattern: &str, name: &str) -> Option<String> {
    (!name.is_empty() && !name.contains(['.', '*', '>', ','])).then(|| pattern.replace(OWN_NAME, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &[&str], name: &[&str]) -> bool {
        match (pattern, name) {
            ([">", ..], _) | ([], []) => true,
            ([wanted, pattern @ ..], [segment, name @ ..]) => {
                (*wanted == "*" || wanted == segment) && matches(pattern, name)
            }
            _ => false,
        }
    }

    #[test]
    fn a_pattern_is_covered_exactly_when_every_name_that_it_reaches_is() {
        let mut names = vec![vec![]];
        for at in 0..121 {
            let longer = ["a", "b", "other"].map(|segment| [names[at].clone(), vec![segment]].concat());
            names.extend(longer);
        }
        let mut random = fastrand::Rng::with_seed(7);
        let mut pattern =
            || -> Vec<&str> { (0..random.usize(1..4)).map(|_| ["a", "b", "*", ">"][random.usize(..4)]).collect() };
        let mut covered_count = 0;
        for _ in 0..1000 {
            let (wanted, granted) = (pattern(), [pattern(), pattern(), pattern()]);
            let mut reached = names.iter().filter(|name| matches(&wanted, name));
            let expected = reached.all(|name| granted.iter().any(|grant| matches(grant, name)));
            let granted = granted.map(|grant| grant.join("."));
            assert_eq!(
                covers(granted.iter().map(String::as_str), &wanted.join(".")),
                expected,
                "{granted:?} {wanted:?}"
            );
            covered_count += usize::from(expected);
        }
        assert!((100..900).contains(&covered_count));
    }

    #[test]
    fn a_name_cannot_widen_its_own_pattern() {
        assert_eq!(personal("home.{user}.>", "ann").as_deref(), Some("home.ann.>"));
        assert!([">", "*", "ann.inbox", ""].iter().all(|name| personal("home.{user}.>", name).is_none()));
    }
}
