//! `trunkline serve`: runs the broker until a signal stops it.

use std::io::Write;
use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};
use trunkline_server::{Config, Connector, DdsFlags, HttpConfig, Listener, NodeAddress, Origin, Server, ServerError};

use crate::failure::Failure;
use crate::logging::Logging;

#[derive(clap::Args, Clone)]
#[group(id = "serve")]
pub struct Args {
    /// What other brokers, advisories and statistics call this one [default: localhost]
    #[arg(long, env = "TRUNKLINE_NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Where messages and subscriptions are kept [default: ./trunkline-data]
    #[arg(long, env = "TRUNKLINE_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Keep them in a database that nodes share instead, such as postgres://USER@HOST/DATABASE; other users can see a
    /// flag, so give a password as PGPASSWORD or use the variable
    #[arg(long, env = "TRUNKLINE_STORE", value_name = "URL", hide_env_values = true)]
    store: Option<String>,
    /// The address of every listener [default: 127.0.0.1]
    #[arg(long, env = "TRUNKLINE_BIND", value_name = "ADDRESS", value_parser = Config::parse_bind)]
    bind: Option<String>,
    /// A listener such as stomp+ssl://0.0.0.0:61612, instead of the default ones; may be repeated
    #[arg(long, env = "TRUNKLINE_LISTEN", value_name = "URI", value_delimiter = ' ')]
    listen: Vec<Listener>,
    /// Link to other brokers, as in 'static:(tcp://host:61616)?duplex=true'; may be repeated
    #[arg(long, env = "TRUNKLINE_NETWORK", value_name = "URI", hide_env_values = true)]
    network: Vec<String>,
    /// The certificate of TLS listeners, as PEM or PKCS#12
    #[arg(long, env = "TRUNKLINE_TLS_CERTIFICATE", value_name = "FILE")]
    tls_certificate: Option<PathBuf>,
    /// Its private key, unless that is in the same file
    #[arg(long, env = "TRUNKLINE_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// The password of PKCS#12 files; other users can see a flag, so prefer the variable
    #[arg(long, env = "TRUNKLINE_TLS_PASSWORD", value_name = "PASSWORD", hide_env_values = true)]
    tls_password: Option<String>,
    /// The certificates that clients' certificates are checked against
    #[arg(long, env = "TRUNKLINE_TLS_CLIENT_CA", value_name = "FILE")]
    tls_client_ca: Option<PathBuf>,
    /// A site on another host whose pages may open a WebSocket, or * for all; may be repeated
    #[arg(long, env = "TRUNKLINE_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ' ')]
    allow_origin: Vec<Origin>,
    /// Admit clients that give no credentials. With no users, this lets the broker listen beyond loopback
    #[arg(long, env = "TRUNKLINE_ALLOW_ANONYMOUS", value_parser = clap::builder::BoolishValueParser::new())]
    allow_anonymous: bool,
    /// A further name under which the console and the API are reached, such as mq.example.com; may be repeated
    #[arg(long, env = "TRUNKLINE_ALLOW_HOST", value_name = "NAME", value_delimiter = ' ', value_parser = HttpConfig::parse_host)]
    allow_host: Vec<String>,
    /// Replicate the data among these nodes, each HOST or HOST:PORT, with commas between them
    #[arg(long, env = "TRUNKLINE_CLUSTER", value_name = "NODES")]
    cluster: Vec<String>,
    /// Which of the cluster's nodes this is [default: the one that --bind names]
    #[arg(long, env = "TRUNKLINE_CLUSTER_ADDRESS", value_name = "NODE")]
    cluster_address: Option<NodeAddress>,
    /// The certificate that this node shows the others, which is required off loopback
    #[arg(long, env = "TRUNKLINE_CLUSTER_CERTIFICATE", value_name = "FILE")]
    cluster_certificate: Option<PathBuf>,
    /// Its private key, unless that is in the same file
    #[arg(long, env = "TRUNKLINE_CLUSTER_KEY", value_name = "FILE")]
    cluster_key: Option<PathBuf>,
    /// The password of the cluster's PKCS#12 files; other users can see a flag, so prefer the variable
    #[arg(long, env = "TRUNKLINE_CLUSTER_PASSWORD", value_name = "PASSWORD", hide_env_values = true)]
    cluster_password: Option<String>,
    /// The authority that the other nodes' certificates are checked against
    #[arg(long, env = "TRUNKLINE_CLUSTER_CA", value_name = "FILE")]
    cluster_ca: Option<PathBuf>,
    /// Join this DDS domain, whose topics then are the topics dds.NAME
    #[arg(long, env = "TRUNKLINE_DDS_DOMAIN", value_name = "N", value_parser = clap::value_parser!(u32).range(..=232))]
    dds_domain: Option<u32>,
    /// A directory of IDL files, for DDS peers that do not offer their types; may be repeated
    #[arg(long, env = "TRUNKLINE_DDS_IDL", value_name = "DIR")]
    dds_idl: Vec<PathBuf>,
    /// A ROS 2 installation, or another directory with .msg and .srv files, for the topics ros.NAME; may be repeated
    #[arg(long, env = "TRUNKLINE_ROS_SHARE", value_name = "DIR")]
    ros_share: Vec<PathBuf>,
    /// A network interface for DDS, by name or address, instead of all; may be repeated
    #[arg(long, env = "TRUNKLINE_DDS_INTERFACE", value_name = "NAME", value_delimiter = ',')]
    dds_interface: Vec<String>,
    /// A host, or HOST:PORT, with DDS peers that multicast does not reach, or a tcp:// or tls:// URL; may be repeated
    #[arg(long, env = "TRUNKLINE_DDS_PEER", value_name = "HOST", value_delimiter = ',')]
    dds_peer: Vec<String>,
    /// Accept DDS peers at tcp://ADDRESS:PORT or tls://ADDRESS:PORT; may be repeated
    #[arg(long, env = "TRUNKLINE_DDS_LISTEN", value_name = "URL", value_delimiter = ',')]
    dds_listen: Vec<String>,
    /// Be an HLA run-time infrastructure, on port 15164 unless a listener is hla:// or hla+ssl://
    #[arg(long, env = "TRUNKLINE_HLA", value_parser = clap::builder::BoolishValueParser::new())]
    hla: bool,
    /// A directory of FOM modules, for federates that send only a module's URL; may be repeated
    #[arg(long, env = "TRUNKLINE_HLA_FOM", value_name = "DIR")]
    hla_fom: Vec<PathBuf>,
    /// Serve CORBA's Event, Notification and Naming Services, on port 2809 unless a listener is iiop:// or iiop+ssl://
    #[arg(long, env = "TRUNKLINE_CORBA", value_parser = clap::builder::BoolishValueParser::new())]
    corba: bool,
    /// An IDL file, or a directory of them, with the interfaces of typed CORBA events; may be repeated
    #[arg(long, env = "TRUNKLINE_CORBA_IDL", value_name = "PATH")]
    corba_idl: Vec<PathBuf>,
    /// A TOML file of settings, an activemq.xml or Artemis's broker.xml, which flags and variables override
    #[arg(long, env = "TRUNKLINE_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Memory for queued messages, beyond which they wait on disk [default: 512MB]
    #[arg(long, env = "TRUNKLINE_MEMORY_LIMIT", value_name = "SIZE", value_parser = Config::parse_memory_limit)]
    memory_limit: Option<usize>,
    #[command(flatten)]
    pub logging: Logging,
}

/// The file as it is now, with the flags and variables over it.
pub fn load(args: Args) -> Result<Config, Failure> {
    let flags = DdsFlags { domain: args.dds_domain, idl_directories: args.dds_idl.clone() };
    let from_file = args.config.as_deref().map(|path| Config::read_under(path, Some(&flags))).transpose();
    let mut config = from_file.map_err(|error| Failure::new(error.to_string()))?.unwrap_or_default();
    config.name = args.name.unwrap_or(config.name);
    if !args.network.is_empty() {
        config.networks = args.network.iter().map(|uri| connector(uri)).collect::<Result<_, _>>()?;
    }
    config.data = args.data.unwrap_or(config.data);
    args.store.iter().try_for_each(|url| config.set_store(url)).map_err(Failure::new)?;
    config.bind = args.bind.or(config.bind);
    config.listeners = if args.listen.is_empty() { config.listeners } else { args.listen };
    config.allowed_origins = if args.allow_origin.is_empty() { config.allowed_origins } else { args.allow_origin };
    config.http.allowed_hosts = if args.allow_host.is_empty() { config.http.allowed_hosts } else { args.allow_host };
    config.tls.certificate = args.tls_certificate.or(config.tls.certificate);
    config.tls.key = args.tls_key.or(config.tls.key);
    config.tls.password = args.tls_password.or(config.tls.password);
    config.tls.client_ca = args.tls_client_ca.or(config.tls.client_ca);
    if !args.cluster.is_empty() {
        let nodes = NodeAddress::parse_list(args.cluster.iter().map(String::as_str));
        config.cluster.nodes = nodes.map_err(|problem| Failure::new(format!("--cluster: {problem}")))?;
    }
    config.cluster.address = args.cluster_address.or(config.cluster.address);
    config.cluster.tls.certificate = args.cluster_certificate.or(config.cluster.tls.certificate);
    config.cluster.tls.key = args.cluster_key.or(config.cluster.tls.key);
    config.cluster.tls.password = args.cluster_password.or(config.cluster.tls.password);
    config.cluster.tls.client_ca = args.cluster_ca.or(config.cluster.tls.client_ca);
    config.security.settings.allow_anonymous |= args.allow_anonymous;
    config.dds.domain = args.dds_domain.or(config.dds.domain);
    config.dds.idl_directories = if args.dds_idl.is_empty() { config.dds.idl_directories } else { args.dds_idl };
    config.dds.ros_directories = if args.ros_share.is_empty() { config.dds.ros_directories } else { args.ros_share };
    config.dds.interfaces = if args.dds_interface.is_empty() { config.dds.interfaces } else { args.dds_interface };
    config.dds.peers = if args.dds_peer.is_empty() { config.dds.peers } else { args.dds_peer };
    if !args.dds_listen.is_empty() {
        config.dds.transports.listen = args.dds_listen;
    }
    config.corba.is_enabled |= args.corba;
    config.corba.idl = if args.corba_idl.is_empty() { config.corba.idl } else { args.corba_idl };
    config.hla.is_enabled |= args.hla;
    config.hla.fom_directories = if args.hla_fom.is_empty() { config.hla.fom_directories } else { args.hla_fom };
    config.memory_limit_bytes = args.memory_limit.unwrap_or(config.memory_limit_bytes);
    Ok(config)
}

/// Not left to clap, which would quote the URI with its password.
fn connector(uri: &str) -> Result<Connector, Failure> {
    uri.parse().map_err(|error: String| match error.rsplit_once("; ") {
        Some((problem, hint)) => Failure::new(format!("--network is not valid: {problem}")).hint(hint),
        None => Failure::new(format!("--network is not valid: {error}")),
    })
}

pub fn run(args: Args) -> Result<(), Failure> {
    args.logging.start();
    match serve(&args) {
        Err(failure) if args.logging.is_json() => {
            tracing::error!(error = failure.explanation(), "the broker cannot run");
            std::process::exit(1)
        }
        outcome => outcome,
    }
}

fn serve(args: &Args) -> Result<(), Failure> {
    let config = load(args.clone())?;
    let cannot_start = |error| Failure::new(format!("cannot start: {error}"));
    Server::runtime().map_err(cannot_start)?.block_on(async {
        let mut terminate = signal(SignalKind::terminate()).map_err(cannot_start)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(cannot_start)?;
        let mut hangup = signal(SignalKind::hangup()).map_err(cannot_start)?;
        // With a handler in place, a limit on file size shows as a full disk instead of killing the process.
        let _file_too_large = signal(SignalKind::from_raw(SIGXFSZ)).map_err(cannot_start)?;
        let server = Server::start(&config).await?;
        let (reloader, flags) = (server.reloader().clone(), args.clone());
        reloader.set_source(move || load(flags.clone()).map_err(|failure| failure.explanation()));
        tokio::spawn(async move {
            while hangup.recv().await.is_some() {
                let reloader = reloader.clone();
                // It logs its own outcome.
                let _ = tokio::task::spawn_blocking(move || reloader.reload()).await;
            }
        });
        for line in announcement(&server, &config) {
            if args.logging.is_json() {
                tracing::info!("{line}");
            } else {
                // Nobody may be reading, and that is no reason not to serve.
                let _ = writeln!(std::io::stdout(), "{line}");
            }
        }
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        Ok(server.run_until(stop).await?)
    })
}

/// The same number on Linux, macOS and the BSDs.
const SIGXFSZ: i32 = 25;

fn announcement(server: &Server, config: &Config) -> Vec<String> {
    let mut lines =
        vec![format!("Trunkline {} keeps its data in {}", env!("CARGO_PKG_VERSION"), config.describe_store())];
    lines.extend(config.dds.domain.map(|domain| format!("The topics of DDS domain {domain} are dds.NAME")));
    lines.extend(server.endpoints().iter().map(|it| format!("{} is listening on {}", it.protocol, it.address)));
    let console = server.endpoints().iter().find(|it| matches!(&*it.scheme, "http" | "https")).cloned();
    lines.extend(console.map(|it| format!("The web console is at {}://{}/", it.scheme, it.address)));
    lines
}

impl From<ServerError> for Failure {
    fn from(error: ServerError) -> Self {
        error.hint().into_iter().fold(Self::new(error.to_string()), Self::hint)
    }
}
