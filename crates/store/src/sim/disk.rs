//! A disk in memory whose faults come from a seed.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use fastrand::Rng;
use parking_lot::Mutex;

use super::file::{Contents, SECTOR_BYTES};
use crate::{Disk, DiskFile};

type Inode = Arc<Mutex<Contents>>;

pub struct SimDisk {
    machine: Arc<Mutex<Machine>>,
    owed_bytes: AtomicU64,
}

struct Machine {
    rng: Rng,
    visible: BTreeMap<String, Inode>,
    durable: BTreeMap<String, Inode>,
    /// Creations and removals since the directory was synced.
    unsynced: Vec<(String, Option<Inode>)>,
    capacity: u64,
    operations: u64,
    dies_at: Option<u64>,
    dead: bool,
    ignores_syncs: bool,
    fails_syncs: bool,
}

impl SimDisk {
    pub fn new(seed: u64) -> Arc<SimDisk> {
        Self::with_files(Rng::with_seed(seed), BTreeMap::new(), u64::MAX / 2, false)
    }

    fn with_files(rng: Rng, files: BTreeMap<String, Inode>, capacity: u64, ignores_syncs: bool) -> Arc<SimDisk> {
        let machine = Machine {
            rng,
            visible: files.clone(),
            durable: files,
            unsynced: Vec::new(),
            capacity,
            operations: 0,
            dies_at: None,
            dead: false,
            ignores_syncs,
            fails_syncs: false,
        };
        Arc::new(SimDisk { machine: Arc::new(Mutex::new(machine)), owed_bytes: AtomicU64::new(0) })
    }

    /// Returns the disk as found after a reboot, with the same capacity and `ignore_syncs`. This handle is dead.
    pub fn cut_power(&self) -> Arc<SimDisk> {
        let machine = &mut *self.machine.lock();
        machine.dead = true;
        let mut rng = machine.rng.fork();
        let mut files = machine.durable.clone();
        for (name, inode) in &machine.unsynced {
            match inode {
                _ if rng.bool() => None,
                Some(inode) => files.insert(name.clone(), inode.clone()),
                None => files.remove(name),
            };
        }
        for inode in files.values_mut() {
            let contents = inode.lock().after_power_cut(&mut rng);
            *inode = Arc::new(Mutex::new(contents));
        }
        Self::with_files(rng, files, machine.capacity, machine.ignores_syncs)
    }

    /// Lets that many more changes and syncs succeed. The disk dies in the middle of the next, and fails from then on.
    pub fn fail_after(&self, operations: u64) {
        let mut machine = self.machine.lock();
        machine.dies_at = Some(machine.operations.saturating_add(operations));
    }

    pub fn is_dead(&self) -> bool {
        self.machine.lock().dead
    }

    /// The changes and syncs so far.
    pub fn operations(&self) -> u64 {
        self.machine.lock().operations
    }

    /// It may be less than is used, as when another program has filled the disk.
    pub fn set_capacity(&self, bytes: u64) {
        self.machine.lock().capacity = bytes;
    }

    pub fn used_bytes(&self) -> u64 {
        self.machine.lock().used_bytes()
    }

    /// Makes syncs succeed without making anything durable.
    pub fn ignore_syncs(&self, ignore: bool) {
        self.machine.lock().ignores_syncs = ignore;
    }

    /// Makes syncs fail. What such a sync should have written is never written by a later one.
    pub fn fail_syncs(&self, fail: bool) {
        self.machine.lock().fails_syncs = fail;
    }

    /// Inverts a byte of a file. Returns whether there is such a byte.
    pub fn corrupt(&self, name: &str, offset: u64) -> bool {
        let Some(inode) = self.machine.lock().visible.get(name).cloned() else { return false };
        let contents = &mut *inode.lock();
        let invert = |data: &mut Vec<u8>| data.get_mut(offset as usize).map(|byte| *byte = !*byte).is_some();
        invert(&mut contents.durable);
        invert(&mut contents.visible)
    }

    fn handle(&self, inode: Inode) -> Arc<dyn DiskFile> {
        Arc::new(SimFile { machine: self.machine.clone(), inode })
    }
}

impl Machine {
    fn check_alive(&self) -> io::Result<()> {
        if self.dead { Err(io::Error::other("the simulated disk is dead")) } else { Ok(()) }
    }

    /// Runs an operation. The one in which the disk dies takes effect unsynced, and fails.
    fn operate(&mut self, operation: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        self.check_alive()?;
        self.dead = self.dies_at == Some(self.operations);
        self.operations += 1;
        let result = operation(self);
        self.check_alive().and(result)
    }

    /// Whether a sync takes effect.
    fn may_sync(&self) -> io::Result<bool> {
        if self.fails_syncs {
            Err(io::Error::other("the simulated sync failed"))
        } else {
            Ok(!self.ignores_syncs && !self.dead)
        }
    }

    fn used_bytes(&self) -> u64 {
        self.visible.values().map(|inode| inode.lock().used_bytes()).sum()
    }

    fn free_bytes(&self) -> u64 {
        self.capacity.saturating_sub(self.used_bytes())
    }

    fn check_room(&self, inode: &Inode, offset: usize, bytes: usize) -> io::Result<()> {
        let cost = inode.lock().cost(offset, bytes);
        if cost > 0 && cost > self.free_bytes() { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn link(&mut self, name: &str, inode: Option<Inode>) -> io::Result<()> {
        self.operate(|machine| {
            match &inode {
                Some(inode) => machine.visible.insert(name.into(), inode.clone()),
                None => machine.visible.remove(name),
            };
            machine.unsynced.push((name.into(), inode));
            Ok(())
        })
    }
}

impl Disk for SimDisk {
    fn place(&self, name: &str) -> String {
        format!("sim/{name}")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let machine = self.machine.lock();
        machine.check_alive().map(|()| machine.visible.keys().cloned().collect())
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        let inode = Inode::default();
        self.machine.lock().link(name, Some(inode.clone()))?;
        Ok(self.handle(inode))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        let machine = self.machine.lock();
        machine.check_alive()?;
        Ok(self.handle(machine.visible.get(name).ok_or(io::ErrorKind::NotFound)?.clone()))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.machine.lock().link(name, None)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.machine.lock().operate(|machine| {
            if machine.may_sync()? {
                machine.durable = machine.visible.clone();
                machine.unsynced.clear();
            }
            Ok(())
        })
    }

    fn free_bytes(&self) -> io::Result<u64> {
        let machine = self.machine.lock();
        machine.check_alive().map(|()| machine.free_bytes())
    }

    fn sector_bytes(&self) -> u64 {
        SECTOR_BYTES as u64
    }

    fn owed_bytes(&self) -> &AtomicU64 {
        &self.owed_bytes
    }
}

struct SimFile {
    machine: Arc<Mutex<Machine>>,
    inode: Inode,
}

impl SimFile {
    /// Makes a change that needs space for the given range.
    fn change(&self, offset: u64, bytes: usize, change: impl FnOnce(&mut Contents)) -> io::Result<()> {
        self.machine.lock().operate(|machine| {
            machine.check_room(&self.inode, offset as usize, bytes)?;
            change(&mut self.inode.lock());
            Ok(())
        })
    }
}

impl DiskFile for SimFile {
    fn size(&self) -> io::Result<u64> {
        self.machine.lock().check_alive()?;
        Ok(self.inode.lock().visible.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.machine.lock().check_alive()?;
        let contents = self.inode.lock();
        io::Read::read_exact(&mut contents.visible.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.change(offset, bytes.len(), |contents| contents.write(offset as usize, bytes))
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        self.change(0, size as usize, |contents| contents.resize(contents.visible.len().max(size as usize)))
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.change(0, 0, |contents| contents.resize(size as usize))
    }

    fn punch(&self, offset: u64, bytes: u64) -> io::Result<()> {
        self.change(0, 0, |contents| contents.punch(offset as usize, bytes as usize))
    }

    fn sync(&self) -> io::Result<()> {
        self.machine.lock().operate(|machine| {
            let mut contents = self.inode.lock();
            if machine.may_sync().inspect_err(|_| contents.forget_unsynced_writes())? {
                contents.sync();
            }
            Ok(())
        })
    }
}
