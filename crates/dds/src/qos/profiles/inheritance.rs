//! Bases and topic filters: what a profile says in the end (DDS-XML 7.3.2.4).

use std::collections::HashMap;

use super::document::{Part, scoped};
use super::source::{Fault, Source};
use super::{Library, ProfileError, Target, vendors};
use crate::limits::PROFILE_INHERITED_MAX;
use crate::matching::fits;
use crate::qos::overlay::Overlay;

type Linked<T = ()> = Result<T, ProfileError>;

impl Library {
    /// Finds every base, and refuses cycles and policies that contradict each other.
    pub(super) fn link(&mut self, sources: &[Source]) -> Linked {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, part) in self.parts.iter().enumerate().filter(|(_, part)| !part.name.is_empty()) {
            let namesakes = by_name.entry(part.name.clone()).or_default();
            // A writer's and a reader's policies often share a name.
            let is_rival = |other: &Part| other.targets == part.targets && other.topic_filter == part.topic_filter;
            if namesakes.iter().any(|&other| is_rival(&self.parts[other])) {
                return Err(self.refuse(sources, index, format!("{:?} is defined twice", part.name)));
            }
            namesakes.push(index);
        }
        let own = 0..self.parts.len();
        for index in own.clone() {
            for (name, at) in std::mem::take(&mut self.parts[index].base_names) {
                let base = self.base(&by_name, index, &name, &sources[self.parts[index].place.0], at)?;
                self.parts[index].bases.push(base);
            }
        }
        let mut weights = vec![0; self.parts.len()];
        own.clone().try_for_each(|index| self.weigh(index, &mut Vec::new(), &mut weights, sources).map(drop))?;
        own.filter(|&index| self.parts[index].is_listed).try_for_each(|index| self.check(index, sources))
    }

    fn refuse(&self, sources: &[Source], index: usize, cause: String) -> ProfileError {
        let (file, at) = self.parts[index].place;
        sources[file].error(Fault(at, cause))
    }

    fn base(
        &mut self,
        by_name: &HashMap<String, Vec<usize>>,
        heir: usize,
        name: &str,
        source: &Source,
        at: usize,
    ) -> Linked<usize> {
        let part = &self.parts[heir];
        let outer = part.scope.split("::").next().unwrap_or_default();
        let names = [scoped(&part.scope, name), scoped(outer, name), name.trim_start_matches("::").into()];
        let suits = |&index: &usize| {
            let targets = &self.parts[index].targets;
            targets.is_empty() || part.targets.is_empty() || *targets == part.targets
        };
        let found = || names.iter().filter_map(|name| by_name.get(name)).flatten().copied();
        if let Some(index) = found().filter(suits).min_by_key(|&index| index == heir) {
            return Ok(index);
        }
        let Some(overlay) = vendors::built_in(name) else {
            let cause = match found().next() {
                Some(_) => format!("the base {name:?} is for another kind of entity"),
                None => format!("the base {name:?} is not defined; if another file has it, load the two together"),
            };
            return Err(source.error(Fault(at, cause)));
        };
        let base =
            Part { overlay, targets: vec![Target::Writer, Target::Reader], place: part.place, ..Part::default() };
        self.parts.push(base);
        let cause = format!("{name:?} is built into Connext; only its reliability, history and durability apply");
        self.warn(source, Fault(at, cause));
        Ok(self.parts.len() - 1)
    }

    /// The most parts that one look-up passes through from this one.
    fn weigh(&self, index: usize, path: &mut Vec<usize>, weights: &mut [usize], sources: &[Source]) -> Linked<usize> {
        if let Some(start) = path.iter().position(|&earlier| earlier == index) {
            let names = path[start..].iter().chain([&index]).map(|&one| self.parts[one].name.as_str());
            let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
            return Err(self.refuse(sources, index, format!("it inherits from itself: {}", names.join(" from "))));
        }
        if weights[index] == 0 && path.len() < PROFILE_INHERITED_MAX {
            path.push(index);
            let (part, mut inherited, mut own) = (&self.parts[index], 1, 0);
            for &base in &part.bases {
                inherited += self.weigh(base, path, weights, sources)?;
            }
            for &child in &part.children {
                own = own.max(self.weigh(child, path, weights, sources)?);
            }
            path.pop();
            weights[index] = inherited + own;
        }
        if !(1..=PROFILE_INHERITED_MAX).contains(&weights[index]) {
            let cause =
                format!("it inherits from more than the limit of {PROFILE_INHERITED_MAX} profiles and entities");
            return Err(self.refuse(sources, index, cause));
        }
        Ok(weights[index])
    }

    fn check(&self, profile: usize, sources: &[Source]) -> Linked {
        let judge = |culprit: usize, target: Target, overlay: Overlay| {
            target.check(&overlay).map_err(|error| self.refuse(sources, culprit, error.to_string()))
        };
        for &child in &self.parts[profile].children {
            let (part, mut overlay) = (&self.parts[child], Overlay::default());
            let (target, topic) = (part.targets[0], part.topic_filter.as_deref().unwrap_or_default());
            self.parts[profile].bases.iter().for_each(|&base| self.gather(base, target, topic, &mut overlay));
            self.gather(child, target, topic, &mut overlay);
            judge(child, target, overlay)?;
        }
        Target::ALL.into_iter().try_for_each(|target| judge(profile, target, self.stated(profile, target, "")))
    }

    pub(super) fn stated(&self, index: usize, target: Target, topic: &str) -> Overlay {
        let mut overlay = Overlay::default();
        self.gather(index, target, topic, &mut overlay);
        overlay
    }

    fn gather(&self, index: usize, target: Target, topic: &str, overlay: &mut Overlay) {
        let part = &self.parts[index];
        if !part.targets.is_empty() && !part.targets.contains(&target) {
            return;
        }
        part.bases.iter().for_each(|&base| self.gather(base, target, topic, overlay));
        overlay.cover_with(&part.overlay);
        let candidates = || part.children.iter().copied().filter(|&child| self.parts[child].targets == [target]);
        let filter = |child: usize| self.parts[child].topic_filter.as_deref();
        let filtered = candidates().find(|&child| filter(child).is_some_and(|pattern| fits(pattern, topic)));
        if let Some(child) = filtered.or_else(|| candidates().find(|&child| filter(child).is_none())) {
            self.gather(child, target, topic, overlay);
        }
    }
}
