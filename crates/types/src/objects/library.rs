//! One participant's knowledge of types, and both roles of the TypeLookup service, without I/O.

use std::collections::HashSet;
use std::sync::Arc;

use super::export::export;
use super::identifier::TypeHash;
use super::import::import;
use super::information::TypeInformation;
use super::limits::{TYPE_BYTES_MAX, TYPE_OBJECTS_MAX};
use super::local::{Description, LocalTypes};
use super::lookup::{Identity, Reply, Request};
use super::store::{Cache, Closure, Stored};
use crate::DynamicType;

/// A type in the model takes about this many times the bytes of its objects.
const MODEL_GROWTH: usize = 4;

/// What is known of a peer's type.
#[derive(Clone, Debug)]
pub enum Resolution {
    /// All of it. From a peer that offers only minimal objects, its names are placeholders such as `unnamed_70dda5df`.
    Known(DynamicType),
    /// Ask the peer for these. They may refer to more, so resolve again after each reply.
    Missing(Vec<TypeHash>),
    /// Why asking will not help.
    Unusable(String),
}

/// The type objects of one participant and of its peers.
#[derive(Default)]
pub struct TypeLibrary {
    local: LocalTypes,
    learned: Cache<Stored>,
    resolved: Cache<Result<DynamicType, String>>,
    /// What has been requested. Claims that no hash can prove are believed only of these.
    requested: Cache<()>,
    /// The complete hash for a minimal one: Fast DDS answers a request for the one with the other.
    equivalents: Cache<TypeHash>,
}

impl TypeLibrary {
    /// Makes a type available to peers, and gives what its endpoints announce. `None` if peers could not take it, as
    /// when it contains itself: they then match by name.
    pub fn add_local(&mut self, ty: &DynamicType) -> Option<TypeInformation> {
        let description = self.as_learned(ty).or_else(|| {
            let (root, objects) = export(ty)?;
            Description::new(root, &|hash| objects.get(hash).map(Vec::as_slice))
        })?;
        self.local.add(ty, description)
    }

    /// A type that came from a peer is announced with the peer's own objects. Ours could differ in a flag, and Cyclone
    /// DDS matches nested final types only by equal hashes.
    fn as_learned(&self, ty: &DynamicType) -> Option<Description> {
        let is_same = |known: &DynamicType| Arc::ptr_eq(known.set(), ty.set()) && known.root() == ty.root();
        let (root, _) = self.resolved.iter().find(|(_, known)| known.as_ref().is_ok_and(is_same))?;
        Description::new(*root, &|hash| self.find(hash).map(|stored| &stored.bytes[..]))
    }

    fn find(&self, hash: &TypeHash) -> Option<&Stored> {
        self.local.get(hash).or_else(|| self.learned.get(hash))
    }

    /// The type that an endpoint announces, or what stands in the way.
    pub fn resolve(&mut self, information: &TypeInformation) -> Resolution {
        let Some(listing) = information.complete.as_ref().or(information.minimal.as_ref()) else {
            return Resolution::Unusable("it names no type".into());
        };
        let root = self.equivalents.touch(&listing.root.0).copied().unwrap_or(listing.root.0);
        if let Some(outcome) = self.resolved.touch(&root) {
            return outcome.clone().map_or_else(Resolution::Unusable, Resolution::Known);
        }
        // Only what objects refer to is asked for, never the announced list: one unknown hash fails a whole request to
        // Fast DDS, and the list holds annotations that are of no use.
        let (outcome, size_bytes) = match Closure::of(&[root], |hash| self.find(hash)) {
            Ok(closure) if closure.missing.is_empty() => (import(&closure.objects), closure.size_bytes),
            Ok(Closure { objects, missing, .. }) => {
                for hash in objects.into_iter().map(|(hash, _)| hash).collect::<Vec<_>>() {
                    self.learned.touch(&hash);
                }
                return Resolution::Missing(missing);
            }
            Err(cause) => (Err(cause), 0),
        };
        self.resolved.insert(root, outcome.clone(), size_bytes * MODEL_GROWTH);
        outcome.map_or_else(Resolution::Unusable, Resolution::Known)
    }

    /// The payload of a `getTypes` request, from the request writer `requester` with its sequence number.
    pub fn request(
        &mut self,
        requester: [u8; 16],
        sequence: i64,
        to_participant: [u8; 16],
        wanted: &[TypeHash],
    ) -> Vec<u8> {
        let wanted = &wanted[..wanted.len().min(TYPE_OBJECTS_MAX)];
        for hash in wanted {
            self.requested.insert(whole_component(hash), (), 0);
        }
        Identity { writer: requester, sequence }.request(to_participant, wanted)
    }

    /// The payload of the reply to a request, which leaves out the types that are not local. `None` if the request is
    /// malformed or for another participant.
    pub fn answer(&mut self, own_participant: [u8; 16], request: &[u8]) -> Option<Vec<u8>> {
        let request = Request::parse(request).ok().filter(|request| request.is_for(own_participant))?;
        if request.wants_dependencies {
            let known = request.hashes.iter().collect::<HashSet<_>>().into_iter().flat_map(|hash| self.local.get(hash));
            let direct: Vec<_> = known.flat_map(|stored| &stored.references).copied().collect();
            let closure = Closure::of(&direct, |hash| self.local.get(hash)).ok()?;
            let sized: Vec<_> = closure.objects.iter().map(|(hash, bytes)| (*hash, bytes.len() as u32)).collect();
            return Some(request.reply_with_dependencies(&sized));
        }
        let (mut seen, mut size_bytes) = (HashSet::new(), 0);
        let objects = (request.hashes.iter().filter(|hash| seen.insert(**hash)))
            .filter_map(|hash| Some((*hash, &self.local.get(hash)?.bytes[..])))
            .take_while(|(_, bytes)| {
                size_bytes += bytes.len();
                size_bytes <= TYPE_BYTES_MAX
            });
        Some(request.reply_with_types(&objects.collect::<Vec<_>>()))
    }

    /// Keeps the objects of a reply that have the hashes they claim. Returns whether any was new.
    pub fn accept_reply(&mut self, reply: &[u8]) -> bool {
        let Ok(reply) = Reply::parse(reply) else { return false };
        let mut is_news = false;
        for (hash, stored) in reply.objects {
            let is_genuine = match hash.component {
                None => hash == TypeHash::of(hash.form, &stored.bytes),
                // A component's digest covers all its objects, in an order and a form that each vendor chooses.
                Some(_) => self.requested.get(&whole_component(&hash)).is_some(),
            };
            if is_genuine && self.local.get(&hash).is_none() {
                let size_bytes = stored.bytes.len() + size_of_val(&stored.references[..]);
                is_news |= self.learned.insert(hash, stored, size_bytes);
            }
        }
        for (complete, minimal) in reply.equivalents {
            if self.requested.get(&minimal).is_some() && self.find(&complete).is_some() {
                is_news |= self.equivalents.insert(minimal, complete, 0);
            }
        }
        is_news
    }
}

/// A request for one type of a component is answered with all of them.
fn whole_component(hash: &TypeHash) -> TypeHash {
    TypeHash { component: hash.component.map(|(count, _)| (count, 0)), ..*hash }
}
