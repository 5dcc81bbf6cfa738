//! Starting and stopping, and in between the changes from standby to active and back.

use std::pin::pin;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use trunkline_admin::{Admin, Duty};
use trunkline_broker::{Broker, BrokerError, Settings};
use trunkline_message::{Format, Formats};
use trunkline_store::{Disk, Log, LogError, Spill};

use crate::housekeeping::Housekeeping;
use crate::mode::{self, Mode, Standing, Tenure, blocking};
use crate::ports::{Occasion, Ports, listeners_of};
use crate::reload::Running;
use crate::services::{Context, Services};
use crate::transport::Transport;
use crate::transport::tls::Tls;
use crate::{Active, Config, Endpoint, Reloader, Security, ServerError, clock, http};

pub struct Server {
    mode: Arc<dyn Mode>,
    security: Arc<Security>,
    reloader: Arc<Reloader>,
    ports: Ports,
    admin: watch::Sender<Arc<Admin>>,
    active: watch::Sender<Option<Active>>,
    /// `None` on a standby.
    serving: Option<Serving>,
    /// What a standby last said that it waits for.
    awaited: Option<String>,
    file_followers: JoinSet<()>,
    /// Empty unless the node is a standby.
    introductions: JoinSet<()>,
}

/// All that ends with a tenure.
struct Serving {
    broker: Arc<Broker>,
    services: Services,
    housekeeping: Housekeeping,
    broker_stopped: Arc<Notify>,
    tenure: watch::Sender<()>,
}

impl Server {
    /// The runtime that a server is fastest on.
    pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
        // Once there are threads, growing the table of descriptors takes many milliseconds.
        drop(crate::listener::high_descriptor(std::io::stderr()));
        crate::polling::runtime()
    }

    /// Recovers the data and then listens, so that a client's port that answers is a broker that serves. If another
    /// node is active, it returns as a standby.
    pub async fn start(config: &Config) -> Result<Self, ServerError> {
        raise_open_files_limit();
        config.departures().for_each(|departure| tracing::warn!("{departure}"));
        config.check_hla()?;
        config.corba_catalog()?;
        let (mut tls, mut planned) = (Tls::new(&config.tls), Vec::new());
        let security = Security::start(config)?;
        for listener in listeners_of(config) {
            security.check_listener(&listener.host, listener.port).await?;
            let acceptor = listener.tls.as_ref().map(|options| tls.acceptor(options)).transpose();
            let acceptor = acceptor.map_err(|source| ServerError::Tls { address: listener.address(), source })?;
            planned.push((listener, acceptor));
        }
        let mode = mode::start(config).await?;
        let (reloader, tls) = (Arc::new(Reloader::default()), Arc::new(Mutex::new(tls)));
        let starting = Duty::Standby("it is starting".into());
        let admin = watch::Sender::new(http::admin(config, starting, &mode, &security, &reloader, Vec::new()));
        let active = watch::Sender::new(None);
        let transport = |(listener, tls)| {
            let (active, access, admin) = (active.subscribe(), security.access().clone(), admin.subscribe());
            let (allowed_origins, limits, connections_max) = (Vec::new(), config.limits, config.connections_max);
            let transport =
                Transport { listener, tls, allowed_origins, limits, connections_max, active, access, admin };
            Arc::new(Mutex::new(Arc::new(transport.on_terms_of(config))))
        };
        let transports: Vec<_> = planned.into_iter().map(transport).collect();
        let ports = Ports::new(&transports);
        reloader.attach(Some(Running {
            config: config.clone(),
            active: active.subscribe(),
            security: security.clone(),
            admin: admin.subscribe(),
            tls: tls.clone(),
            transports,
        }));
        let mut file_followers = JoinSet::new();
        file_followers.spawn(security.clone().follow_files());
        file_followers.spawn(Tls::follow_files(tls));
        let mut server = Self {
            mode,
            security,
            reloader,
            ports,
            admin,
            active,
            serving: None,
            awaited: None,
            file_followers,
            introductions: JoinSet::new(),
        };
        match server.take_first_role(config).await {
            Ok(()) => Ok(server),
            Err(error) => {
                let _ = server.stop().await;
                Err(error)
            }
        }
    }

    pub fn security(&self) -> &Arc<Security> {
        &self.security
    }

    pub fn reloader(&self) -> &Arc<Reloader> {
        &self.reloader
    }

    /// Those that are open now. A standby has only the ones for HTTP.
    pub fn endpoints(&self) -> Vec<Endpoint> {
        self.ports.endpoints()
    }

    /// `None` while the node is a standby.
    pub fn active(&self) -> watch::Receiver<Option<Active>> {
        self.active.subscribe()
    }

    /// Serves, or waits to, until `stop` completes or storage fails. Then it closes every connection and syncs the log.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> Result<(), ServerError> {
        let mut stop = pin!(stop);
        let outcome = loop {
            let failure = tokio::select! {
                () = &mut stop => break Ok(()),
                failure = next_event(&*self.mode, self.serving.as_ref()) => failure,
            };
            let step = match failure {
                Some(failure) => self.step_down(Some(failure)).await,
                None => self.try_activate(Occasion::Takeover).await,
            };
            if step.is_err() {
                break step;
            }
        };
        outcome.and(self.stop().await)
    }

    async fn take_first_role(&mut self, config: &Config) -> Result<(), ServerError> {
        self.try_activate(Occasion::Start).await?;
        if self.serving.is_none() {
            // Better now than at the moment when it is needed.
            config.dds.check()?;
            self.ports.bind(Occasion::Standby).await?;
            self.ports.accept();
        }
        Ok(())
    }

    async fn try_activate(&mut self, occasion: Occasion) -> Result<(), ServerError> {
        let tenure = match self.mode.try_activate().await? {
            Standing::Active(tenure) => tenure,
            Standing::Standby(awaited) => {
                if self.introductions.is_empty() {
                    self.introductions.spawn(self.reloader.with_config(crate::standbys::introduce));
                }
                if self.awaited.as_ref() != Some(&awaited) {
                    tracing::info!("this node is a standby: {awaited}");
                    self.stand_by(awaited);
                }
                return Ok(());
            }
        };
        self.introductions.shutdown().await;
        self.stand_by("it is taking over".into());
        let Err(error) = self.serve(tenure, occasion).await else { return Ok(()) };
        self.ports.close_to_clients().await;
        match error {
            ServerError::Data { source: BrokerError::Log(LogError::Stopped(reason)), .. } => {
                tracing::warn!(reason, "this node could not take over");
                self.mode.deactivate(Some(reason)).await
            }
            error => {
                let _ = self.mode.deactivate(None).await;
                Err(error)
            }
        }
    }

    async fn serve(&mut self, tenure: Tenure, occasion: Occasion) -> Result<(), ServerError> {
        let Tenure { log, disk, sync_times, snapshot } = tenure;
        let config = self.reloader.with_config(Config::clone);
        let (recovered, config) = blocking(move || (recover(log, disk, &config), config)).await;
        let broker = recovered.map_err(|source| ServerError::Data { path: config.data.clone(), source })?;
        let access = self.security.access().clone();
        broker.set_access(access.clone());
        self.ports.bind(occasion).await?;
        let endpoints = self.ports.endpoints();
        broker.set_host(http::host(&config, &endpoints));
        let context = Context { config: &config, broker: &broker, access: &access, endpoints: &endpoints };
        let mut services = Services::start(&context)?;
        let broker_stopped = Arc::new(Notify::new());
        let housekeeping =
            Housekeeping::start(&broker, Some(access.clone()), broker_stopped.clone()).map_err(ServerError::Thread)?;

        let mut routes = services.add_routes();
        routes.push(http::backup_route(snapshot, &self.security));
        let (network, more_metrics) = (services.network.clone(), services.add_metrics());
        let (duty, tenure) =
            (Duty::Active { broker: broker.clone(), sync_times, more_metrics }, watch::Sender::new(()));
        self.reloader.with_config(|latest| {
            if *latest != config {
                broker.reconfigure(&broker_settings(latest), clock::wall_ms());
            }
            access.arrivals.set_limit(latest.memory_limit_bytes);
            self.admin.send_replace(http::admin(latest, duty, &self.mode, &self.security, &self.reloader, routes));
            let (broker, limits, tenure) = (broker.clone(), latest.limits, tenure.subscribe());
            let (signposts, hla, corba) = (services.signposts.clone(), services.hla.clone(), services.corba.clone());
            self.active.send_replace(Some(Active { broker, access, limits, network, hla, corba, signposts, tenure }));
        });
        if self.ports.serves_http() {
            let admin = self.admin.borrow().clone();
            services.spawn(admin.keep_house());
        }
        self.ports.accept();
        if occasion == Occasion::Takeover {
            tracing::info!("this node is now active");
            endpoints.iter().for_each(|it| tracing::info!("{} is listening on {}", it.protocol, it.address));
        }
        (self.serving, self.awaited) = (Some(Serving { broker, services, housekeeping, broker_stopped, tenure }), None);
        Ok(())
    }

    fn stand_by(&mut self, awaited: String) {
        let duty = Duty::Standby(awaited.clone());
        self.reloader.with_config(|config| {
            self.active.send_replace(None);
            self.admin.send_replace(http::admin(config, duty, &self.mode, &self.security, &self.reloader, Vec::new()));
        });
        self.awaited = Some(awaited);
    }

    async fn step_down(&mut self, failure: Option<String>) -> Result<(), ServerError> {
        let Some(Serving { broker, services, housekeeping, tenure, .. }) = self.serving.take() else { return Ok(()) };
        self.stand_by(failure.clone().unwrap_or_else(|| "it is stopping".into()));
        drop(tenure);
        self.ports.close_to_clients().await;
        services.stop().await;
        blocking(move || drop(housekeeping)).await;
        let failure = failure.or_else(|| broker.stopped().map(str::to_owned));
        self.mode.deactivate(failure.clone()).await?;
        if let Some(reason) = failure {
            tracing::warn!(reason, "this node is no longer active, and has dropped its clients");
        }
        Ok(())
    }

    async fn stop(mut self) -> Result<(), ServerError> {
        self.ports.close().await;
        self.file_followers.shutdown().await;
        let stepped_down = self.step_down(None).await;
        self.reloader.attach(None);
        self.security.access().flush_audit();
        stepped_down.and(self.mode.close().await)
    }
}

/// Gives the reason why the tenure has ended, or on a standby `None` when it is time to try again.
async fn next_event(mode: &dyn Mode, serving: Option<&Serving>) -> Option<String> {
    let Some(Serving { broker, broker_stopped, .. }) = serving else {
        mode.next_chance().await;
        return None;
    };
    tokio::select! {
        () = broker_stopped.notified() => Some(broker.stopped().unwrap_or_default().to_owned()),
        reason = mode.deposed() => Some(reason),
    }
}

pub(crate) fn recover(log: Arc<dyn Log>, disk: Arc<dyn Disk>, config: &Config) -> Result<Arc<Broker>, BrokerError> {
    let broker = Broker::open(log, Spill::open(disk)?.with_thread(), broker_settings(config), clock::wall_ms())?;
    let mut operator = broker.operator(clock::wall_ms());
    config.destinations.iter().try_for_each(|address| operator.create(address))?;
    Ok(broker)
}

pub(crate) fn broker_settings(config: &Config) -> Settings {
    // Stored events stay readable when CORBA is not served.
    static FORMATS: LazyLock<Vec<&dyn Format>> =
        LazyLock::new(|| [trunkline_sessions::FORMATS.0, &[trunkline_corba::FORMAT]].concat());
    Settings {
        name: config.name.clone(),
        memory_limit_bytes: config.memory_limit_bytes,
        formats: Formats(&FORMATS),
        policies: config.policies.clone(),
        routes: config.routes.clone(),
        virtual_topics: config.virtual_topics.clone(),
        ..Settings::default()
    }
}

/// The usual soft limit of 1,024 descriptors would cap the number of connections.
fn raise_open_files_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
