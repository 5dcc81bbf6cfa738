//! Keeps the users, keys and rights in force in step with the configuration and the files that it names.

mod keys;
mod users_file;

use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use trunkline_access::{Access, Settings};

pub use self::users_file::UsersFile;
use crate::config::SecurityConfig;
use crate::{Config, ConfigError, ServerError};

/// How soon open connections learn that a file has changed. A login always looks first.
const FOLLOW_PERIOD: Duration = Duration::from_millis(250);

pub struct Security {
    access: Arc<Access>,
    state: Mutex<State>,
}

struct State {
    sources: Sources,
    /// The files as they were when last read, whether or not that went well.
    stamps: Vec<Option<Stamp>>,
    /// A listener that other machines can reach.
    exposed: Option<SocketAddr>,
}

/// A file's inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

struct Sources {
    config: SecurityConfig,
    users: UsersFile,
    data: PathBuf,
}

impl Security {
    /// Reads all that a configuration's security depends on, and changes nothing. Returns whether nobody could log in.
    pub(crate) fn check(config: &Config) -> Result<bool, ServerError> {
        Sources::of(config).load().map(|settings| !settings.has_logins()).map_err(ServerError::Security)
    }

    pub(crate) fn start(config: &Config) -> Result<Arc<Self>, ServerError> {
        let sources = Sources::of(config);
        let stamps = sources.stamps();
        let access = Access::new(sources.load().map_err(ServerError::Security)?);
        let security = Arc::new(Self { access, state: Mutex::new(State { sources, stamps, exposed: None }) });
        let weak = Arc::downgrade(&security);
        security.access.before_each_login(move |_| weak.upgrade().iter().for_each(|security| security.catch_up()));
        Ok(security)
    }

    pub fn access(&self) -> &Arc<Access> {
        &self.access
    }

    pub(crate) fn users_file(&self) -> PathBuf {
        self.state.lock().sources.users.path().to_owned()
    }

    /// Puts another configuration's users and rights in force, also for open connections. After an error the old
    /// ones stay.
    pub fn reload(&self, config: &Config) -> Result<(), ServerError> {
        let mut state = self.state.lock();
        let sources = Sources::of(&Config { data: state.sources.data.clone(), ..config.clone() });
        let stamps = sources.stamps();
        let settings = sources.load().map_err(ServerError::Security)?;
        if let Some(address) = state.exposed.filter(|_| self.access.is_open() && !settings.has_logins()) {
            sources.check_anonymous(address)?;
        }
        (state.sources, state.stamps) = (sources, stamps);
        self.access.swap(settings);
        Ok(())
    }

    /// Refuses to let other machines reach a broker that would admit anybody, unless that has been asked for.
    pub(crate) async fn check_listener(&self, host: &str, port: u16) -> Result<(), ServerError> {
        // A name that cannot be found is reported when it is bound.
        let addresses = tokio::net::lookup_host((host, port)).await.into_iter().flatten();
        let Some(address) = addresses.into_iter().find(|address| !address.ip().to_canonical().is_loopback()) else {
            return Ok(());
        };
        let mut state = self.state.lock();
        state.exposed = Some(address);
        if self.access.is_open() { state.sources.check_anonymous(address) } else { Ok(()) }
    }

    /// Goes on until it is dropped.
    pub(crate) async fn follow_files(self: Arc<Self>) {
        loop {
            tokio::time::sleep(FOLLOW_PERIOD).await;
            self.catch_up();
        }
    }

    fn catch_up(&self) {
        let mut state = self.state.lock();
        let stamps = state.sources.stamps();
        if stamps == state.stamps {
            return;
        }
        state.stamps = stamps;
        match state.sources.load() {
            Ok(settings) => {
                tracing::info!(users = settings.users.len(), "users and keys are reloaded");
                self.access.swap(settings);
            }
            Err(error) => tracing::error!(error = error.to_string(), "the users and keys stay as they were"),
        }
    }
}

impl Sources {
    fn of(config: &Config) -> Self {
        Self { config: config.security.clone(), users: UsersFile::of(config), data: config.data.clone() }
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        let keys = self.config.issuers.iter().flat_map(|(_, files)| files).map(|(_, file)| file.as_path());
        let stamp = |file: &Path| file.metadata().ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        keys.chain([self.users.path()]).map(stamp).collect()
    }

    fn load(&self) -> Result<Settings, ConfigError> {
        let mut settings = self.config.settings.clone();
        if self.config.users_file.is_some() && !self.users.path().exists() {
            let file = self.users.path().display();
            return Err(ConfigError::new(format!(
                "the users file {file} does not exist; `trunkline user add` makes it"
            )));
        }
        settings.users.extend(self.users.read()?);
        for (issuer, files) in &self.config.issuers {
            let mut issuer = issuer.clone();
            for (form, file) in files {
                issuer.keys.extend(keys::read(*form, file)?);
            }
            settings.issuers.push(issuer);
        }
        settings.audit = self.config.audit.clone();
        if let Some(audit) = &mut settings.audit {
            if audit.file.as_os_str().is_empty() {
                audit.file = self.data.join("audit.log");
            } else if let Some(folder) =
                audit.file.parent().filter(|it| ![Path::new(""), &self.data].contains(it) && !it.is_dir())
            {
                return Err(ConfigError::new(format!("the audit log's directory {} does not exist", folder.display())));
            }
        }
        Ok(settings)
    }

    fn check_anonymous(&self, address: SocketAddr) -> Result<(), ServerError> {
        if self.config.settings.allow_anonymous {
            return Ok(());
        }
        Err(ServerError::Exposed { address, data: self.data.clone() })
    }
}
