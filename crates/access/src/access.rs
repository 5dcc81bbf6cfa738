//! What all connections share: the settings in force, who is connected, and the audit log.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Release};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use crate::admission::Account;
use crate::audit::Audit;
use crate::directory::Directory;
use crate::principal::Proof;
use crate::verifier::Verifier;
use crate::{Entry, Principal, Settings, Subject};

type Hook = Box<dyn Fn(&Access) + Send + Sync>;

pub struct Access {
    pub arrivals: crate::Arrivals,
    directory: RwLock<Arc<Directory>>,
    /// Rises with each swap.
    pub(crate) generation: AtomicU64,
    pub(crate) accounts: Mutex<HashMap<String, Account>>,
    pub(crate) next_admission: AtomicU64,
    pub(crate) verifier: Verifier,
    before_login: OnceLock<Hook>,
    audit: Audit,
}

impl Access {
    /// With settings that allow no login, everybody is admitted until a swap brings some that do.
    pub fn new(settings: Settings) -> Arc<Self> {
        let audit = Audit::default();
        audit.configure(settings.audit.clone());
        Arc::new(Self {
            arrivals: crate::Arrivals::default(),
            directory: RwLock::new(Directory::new(settings, true)),
            generation: AtomicU64::new(0),
            accounts: Mutex::default(),
            next_admission: AtomicU64::new(0),
            verifier: Verifier::new(),
            before_login: OnceLock::new(),
            audit,
        })
    }

    /// Puts other settings in force, and wakes every connection to look at them. Removing the last user does not
    /// open the broker.
    pub fn swap(&self, settings: Settings) {
        let mut directory = self.directory.write();
        if directory.settings == settings {
            return;
        }
        self.audit.configure(settings.audit.clone());
        let entry = Entry::new("reload").with("users", settings.users.len());
        *directory = Directory::new(settings, directory.is_open);
        self.generation.fetch_add(1, Release);
        drop(directory);
        self.audit(entry);
        self.accounts.lock().values().for_each(Account::wake);
    }

    /// Changes whenever the settings do.
    pub fn generation(&self) -> u64 {
        self.generation.load(std::sync::atomic::Ordering::Acquire)
    }

    /// Whether everybody is admitted unchecked, as there are no users.
    pub fn is_open(&self) -> bool {
        self.directory.read().is_open
    }

    /// Whether it is open although nobody has asked for that. Such a broker serves only its own machine.
    pub fn is_open_by_default(&self) -> bool {
        let directory = self.directory.read();
        directory.is_open && !directory.settings.allow_anonymous
    }

    /// Whether a client is admitted without credentials.
    pub fn admits_anonymous(&self) -> bool {
        self.current().principal(Proof::Anonymous, 0).is_ok()
    }

    /// Whether a client is admitted with nothing but this certificate.
    pub fn admits_certificate(&self, subject: &str) -> bool {
        let directory = self.current();
        directory.is_open
            || Subject::parse(subject).is_ok_and(|subject| directory.principal(Proof::Certificate(subject), 0).is_ok())
    }

    /// The principal of a part of the broker, such as a bridge. It also has the groups of a user of that name.
    pub fn internal(&self, name: &str, groups: &[String]) -> Principal {
        let proof = Proof::Internal { name: name.to_owned(), groups: groups.to_vec() };
        self.directory().principal(proof, 0).expect("it needs no proof")
    }

    /// Appends to the audit log, without waiting for the disk.
    pub fn audit(&self, entry: Entry) {
        self.audit.record(entry);
    }

    /// Waits until the audit log holds all that it has been given.
    pub fn flush_audit(&self) {
        self.audit.flush();
    }

    /// Sets what runs before each login, so that a user who has just been added to a file is known.
    pub fn before_each_login(&self, hook: impl Fn(&Self) + Send + Sync + 'static) {
        self.before_login.get_or_init(|| Box::new(hook));
    }

    /// The settings, once the hook has had its say.
    pub(crate) fn current(&self) -> Arc<Directory> {
        self.before_login.get().inspect(|hook| hook(self));
        self.directory()
    }

    pub(crate) fn directory(&self) -> Arc<Directory> {
        self.directory.read().clone()
    }
}
