//! What a write access has changed, and all that follows from it: inverses, parts, and references to what is deleted.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::class::Value;
use crate::derived::Arity;
use crate::graph::{Changes, Graph};
use crate::schema::Class;
use crate::{Error, Oid, ReadAccess, Result};

pub(crate) struct Draft {
    pub base: ReadAccess,
    pub edited: BTreeMap<Oid, Value>,
    pub deleted: BTreeSet<Oid>,
}

/// An object, the place of one of its relations, and a target.
type Link = (Oid, usize, Oid);

impl Draft {
    pub fn new(base: ReadAccess) -> Self {
        Self { base, edited: BTreeMap::new(), deleted: BTreeSet::new() }
    }

    /// Deleted objects have their values until the end.
    pub fn value(&self, oid: Oid) -> Option<&Value> {
        self.edited.get(&oid).or_else(|| self.base.value(oid))
    }

    pub fn edit(&mut self, oid: Oid) -> Option<&mut Value> {
        if !self.edited.contains_key(&oid) {
            self.edited.insert(oid, self.base.value(oid)?.clone());
        }
        self.edited.get_mut(&oid)
    }

    /// Completes the changes, on top of the latest graph.
    pub fn complete(mut self, graph: &Graph) -> Result<Changes> {
        let is_stale = |&&oid: &&Oid| {
            self.base.value(oid).is_some_and(|seen| graph.latest.value(oid).is_none_or(|now| !now.is_same(seen)))
        };
        if let Some(&oid) = self.edited.keys().chain(&self.deleted).find(is_stale) {
            return Err(Error::Conflict(oid));
        }
        self.base = graph.latest.clone();
        let (removed, added) = self.changed_links();
        added.iter().try_for_each(|&link| self.check_target(link))?;
        removed
            .into_iter()
            .filter_map(|link| self.inverse(link))
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|link| self.unlink(link));
        for link in added {
            if let Some(inverse) = self.inverse(link) {
                self.link(link);
                self.link(inverse);
            }
        }
        self.delete_parts();
        self.forget_deleted(graph);
        self.check_owners(graph)?;
        let deletions = self.deleted.iter().filter(|&&oid| self.base.value(oid).is_some()).map(|&oid| (oid, None));
        Ok(self.edited.into_iter().map(|(oid, value)| (oid, Some(value))).chain(deletions).collect())
    }

    fn class(&self, oid: Oid) -> Option<&Class> {
        Some(&self.base.schema.classes[self.value(oid)?.class])
    }

    fn links_of(oid: Oid, value: Option<&Value>) -> Vec<Link> {
        let relations = value.into_iter().flat_map(|value| value.object.links()).enumerate();
        relations.flat_map(|(at, links)| links.targets().into_iter().map(move |target| (oid, at, target))).collect()
    }

    /// The links that are gone, and those that are new.
    fn changed_links(&self) -> (Vec<Link>, Vec<Link>) {
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for (&oid, value) in &self.edited {
            let (old, new) = (Self::links_of(oid, self.base.value(oid)), Self::links_of(oid, Some(value)));
            let [had, has] = [&old, &new].map(|links| links.iter().collect::<HashSet<_>>());
            removed.extend(old.iter().filter(|link| !has.contains(link)));
            added.extend(new.iter().filter(|link| !had.contains(link)));
        }
        (removed, added)
    }

    fn check_target(&self, (from, at, to): Link) -> Result<()> {
        let Some(relation) = self.class(from).map(|class| &class.relations()[at]) else { return Ok(()) };
        match self.class(to) {
            Some(class) if class.is_a(relation.target) => Ok(()),
            _ => Err(Error::Dangling { from, relation: relation.name, to }),
        }
    }

    fn inverse(&self, (from, at, to): Link) -> Option<Link> {
        Some((to, self.class(from)?.inverses[at]?, from))
    }

    fn has(&self, (from, at, to): Link) -> bool {
        self.value(from).is_some_and(|value| value.object.links()[at].has(to))
    }

    fn unlink(&mut self, link @ (from, at, to): Link) {
        if self.has(link)
            && let Some(value) = self.edit(from)
        {
            value.make_mut().links_mut()[at].keep(&|target| target != to);
        }
    }

    /// Sets one end of an association. If that has room for one, whoever was there loses its own end.
    fn link(&mut self, link @ (from, at, to): Link) {
        let Some(value) = self.value(from).filter(|_| !self.has(link)) else { return };
        if self.base.schema.classes[value.class].relations()[at].arity == Arity::One
            && let Some(&displaced) = value.object.links()[at].targets().first()
            && let Some(inverse) = self.inverse((from, at, displaced))
        {
            self.unlink(inverse);
        }
        self.edit(from).into_iter().for_each(|value| value.make_mut().links_mut()[at].add(to));
    }

    fn parts(&self, owner: Oid) -> Vec<Oid> {
        let Some(class) = self.class(owner).filter(|class| class.relations().iter().any(|one| one.owns)) else {
            return Vec::new();
        };
        let links = Self::links_of(owner, self.value(owner)).into_iter();
        links.filter(|&(_, at, _)| class.relations()[at].owns).map(|(.., part)| part).collect()
    }

    fn delete_parts(&mut self) {
        let mut owners: Vec<_> = self.deleted.iter().copied().collect();
        while let Some(owner) = owners.pop() {
            owners.extend(self.parts(owner).into_iter().filter(|&part| self.deleted.insert(part)));
        }
    }

    /// Caches would hide these references anyway. This is for plain readers.
    fn forget_deleted(&mut self, graph: &Graph) {
        let deleted = std::mem::take(&mut self.deleted);
        self.edited.retain(|oid, _| !deleted.contains(oid));
        let referrers = deleted.iter().flat_map(|&oid| graph.referrers(oid)).chain(self.edited.keys().copied());
        for oid in referrers.filter(|oid| !deleted.is_empty() && !deleted.contains(oid)).collect::<BTreeSet<_>>() {
            if self.value(oid).is_some_and(|value| value.targets().iter().any(|target| deleted.contains(target)))
                && let Some(value) = self.edit(oid)
            {
                value
                    .make_mut()
                    .links_mut()
                    .into_iter()
                    .for_each(|links| links.keep(&|target| !deleted.contains(&target)));
            }
        }
        self.deleted = deleted;
    }

    fn check_owners(&self, graph: &Graph) -> Result<()> {
        let owns = |&(owner, at, _): &Link| self.class(owner).is_some_and(|class| class.relations()[at].owns);
        let mut gained = HashMap::new();
        for (owner, _, part) in self.changed_links().1.into_iter().filter(owns) {
            let is_rival =
                |other: Oid| other != owner && !self.deleted.contains(&other) && self.parts(other).contains(&part);
            if gained.insert(part, owner).is_some_and(|other| other != owner) || graph.referrers(part).any(is_rival) {
                return Err(Error::TwoOwners(part));
            }
        }
        Ok(())
    }
}
