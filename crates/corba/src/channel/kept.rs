//! Persistent objects, each in a note of the broker's log.
//!
//! A proxy is kept while its `ConnectionReliability` is `Persistent`. Any other object is kept from when it is
//! persistent itself, or something that is kept needs it, until it is destroyed.

use std::collections::HashSet;
use std::sync::Arc;

use trunkline_broker::Barrier;
use trunkline_giop::{Fault, Ior, Reader, SystemException, Writer};

use super::errors::from_broker;
use super::object::{AnyFilter, Channel, Id, NONE, Object, Proxy, Role, Settings};
use super::qos::Property;
use super::registry::Registry;
use super::shape::{Shape, Side};
use super::wall_ms;

const PREFIX: &[u8] = b"corba/object/";
const LAYOUT: u8 = 1;

/// The kinds of object, in an order in which each comes after those that it needs.
const CHANNEL: u8 = 0;
const FILTER: u8 = 1;
const MAPPING_FILTER: u8 = 2;
const ADMIN: u8 = 3;
const PROXY: u8 = 4;

/// A client's reference, and the voucher of who connected it.
type Client = (Ior, Option<String>);

impl Registry {
    /// Logs what has changed, in one record. Returns what its confirmation waits for, if there is one.
    pub fn save(&mut self) -> Result<Option<Barrier>, SystemException> {
        let changed = std::mem::take(&mut self.unsaved);
        let mut written =
            changed.iter().copied().filter(|id| self.objects.get(id).is_none_or(|it| it.is_kept)).collect();
        for id in &changed {
            let Some(object) = self.objects.get(id) else { continue };
            let qos = if matches!(object.role, Role::Filter(..)) {
                self[object.channel].settings.qos
            } else {
                object.settings.qos
            };
            let is_persistent = qos.is_on(Property::ConnectionReliability)
                || (object.parent == NONE && qos.is_on(Property::EventReliability));
            if is_persistent || (object.is_kept && object.proxy().is_none()) {
                self.keep(*id, &mut written);
            } else {
                self[*id].is_kept = false;
            }
        }
        if written.is_empty() {
            return Ok(None);
        }
        let note =
            |id: &Id| ([PREFIX, &id.to_be_bytes()].concat(), self.objects.get(id).filter(|it| it.is_kept).map(encode));
        let notes = written.iter().map(note).collect();
        self.scribe.begin_turn(wall_ms());
        let barrier = self.scribe.put_notes(notes).and_then(|()| self.scribe.barrier());
        self.scribe.flush();
        barrier.map(Some).map_err(from_broker).inspect_err(|_| self.unsaved.extend(written))
    }

    fn keep(&mut self, id: Id, written: &mut HashSet<Id>) {
        let object = &mut self[id];
        written.extend((!std::mem::replace(&mut object.is_kept, true)).then_some(id));
        let mut needed = object.settings.own_filters();
        match &object.role {
            Role::Channel(channel) => needed.extend(channel.default_admins),
            _ => needed.push(object.parent),
        }
        for id in needed {
            if self.objects.get(&id).is_some_and(|object| !object.is_kept) {
                self.keep(id, written);
            }
        }
    }

    /// With a note that cannot be read, nothing is changed and no channel is served.
    pub fn restore(&mut self) {
        if let Err(error) = self.restore_objects() {
            tracing::error!(%error, "the persistent CORBA channels cannot be restored, so no channel is served");
            return self.refuse_all(Fault::PersistStore.because(error.reason));
        }
        // A crash can come between a subscription's record and its proxy's.
        let connected = self.objects.keys().filter(|id| self.connection(**id).is_some());
        let in_use: HashSet<_> = connected.map(|id| self.subscription_name(*id)).collect();
        for name in self.broker.steered_subscriptions().iter().filter(|name| !in_use.contains(name)) {
            if let Err(error) = self.scribe.unsubscribe(name) {
                tracing::warn!(%error, "the queue of a CORBA proxy that has gone cannot be removed");
            }
        }
        self.scribe.flush();
    }

    fn restore_objects(&mut self) -> Result<(), SystemException> {
        let (mut notes, mut clients) = (self.scribe.notes(PREFIX), Vec::new());
        notes.sort_by_key(|(_, note)| note.get(1).copied());
        for (key, note) in notes {
            let id = key[PREFIX.len()..].try_into().map_or(NONE, Id::from_be_bytes);
            let (parent, settings, role, client) = decode(&note)?;
            if parent != NONE && !self.objects.contains_key(&parent) {
                return Err(Fault::Marshal.because("an object's parent is missing"));
            }
            self.insert(id, parent, settings, role);
            self[id].is_kept = true;
            self.note_use(id, true);
            self.recount(id);
            clients.extend(client.map(|client| (id, client)));
        }
        for (id, (client, voucher)) in clients {
            // If its address may no longer be called, its events wait.
            let link = self.orb.link(&client).ok();
            self.connect(id, (client, link), voucher)?;
        }
        self.unsaved.clear();
        Ok(())
    }
}

fn encode(object: &Object) -> Vec<u8> {
    let mut writer = Writer::stored();
    let head = |kind: u8| (LAYOUT, kind, object.parent, &object.settings);
    match &object.role {
        Role::Channel(channel) => {
            writer.write(&head(CHANNEL)).write(&(&channel.name, channel.is_named, channel.limits))
        }
        Role::Filter(AnyFilter::Plain(filter), _) => writer.write(&head(FILTER)).write(&*filter.read()),
        Role::Filter(AnyFilter::Mapping(filter), _) => writer.write(&head(MAPPING_FILTER)).write(&*filter.read()),
        Role::Admin { side, needs_one } => writer.write(&head(ADMIN)).write(&(*side == Side::Suppliers, needs_one)),
        Role::Proxy(proxy) => {
            let clients = proxy.connection.iter().map(|it| (&it.client, it.voucher.as_deref().unwrap_or_default()));
            let state = (proxy.shape.code(), proxy.is_suspended, proxy.hears_changes, clients.collect::<Vec<_>>());
            writer.write(&head(PROXY)).write(&state)
        }
    };
    writer.into_bytes()
}

fn decode(note: &[u8]) -> Result<(Id, Settings, Role, Option<Client>), SystemException> {
    let (mut reader, mut client) = (Reader::stored(note), None);
    let (layout, kind): (u8, u8) = reader.read()?;
    if layout != LAYOUT {
        return Err(Fault::Marshal.because(format!("a note has layout {layout}, and this version reads {LAYOUT}")));
    }
    let (parent, settings) = reader.read()?;
    let filter = |filter| Role::Filter(filter, Default::default());
    let role = match kind {
        CHANNEL => Role::Channel(Channel::new(reader.read()?, reader.read()?, reader.read()?)),
        FILTER => filter(AnyFilter::Plain(Arc::new(parking_lot::RwLock::new(reader.read()?)))),
        MAPPING_FILTER => filter(AnyFilter::Mapping(Arc::new(parking_lot::RwLock::new(reader.read()?)))),
        ADMIN => Role::Admin { side: Side::BOTH[usize::from(reader.read::<bool>()?)], needs_one: reader.read()? },
        PROXY => {
            let (code, is_suspended, hears_changes, mut clients): (u8, _, _, Vec<(Ior, String)>) = reader.read()?;
            client = clients.pop().map(|(client, voucher)| (client, Some(voucher).filter(|it| !it.is_empty())));
            Role::Proxy(Box::new(Proxy {
                shape: Shape::from_code(code & 15),
                is_suspended,
                hears_changes,
                connection: None,
            }))
        }
        _ => return Err(Fault::Marshal.because(format!("a note has the unknown kind {kind}"))),
    };
    Ok((parent, settings, role, client))
}
