//! Where a topic's type comes from: the user's IDL file, or else the network, or else a ROS 2 installation.

use std::path::PathBuf;
use std::time::Duration;

use trunkline_dds::qos::{Target, TopicQos};
use trunkline_dds::{Dynamic, EndpointData, Topic};
use trunkline_idl::ros::Share;
use trunkline_idl::{IdlFile, Loader, to_idl};
use trunkline_types::DynamicType;

use super::domain::Domain;
use super::text;
use crate::failure::Failure;
use crate::idl::Dialect;

#[derive(clap::Args)]
#[group(id = "type_options")]
#[command(next_help_heading = "Types")]
pub struct Options {
    /// Take types from this IDL file, in place of asking the network
    #[arg(long, global = true, value_name = "FILE")]
    idl: Option<PathBuf>,
    /// Use this type of the file; without --idl, only the endpoints that have this type
    #[arg(long = "type", global = true, value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    dialect: Dialect,
}

/// A type, and the name under which it is announced.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub ty: DynamicType,
}

impl Named {
    fn new(ty: DynamicType) -> Self {
        Self { name: ty.name().to_owned(), ty }
    }

    pub fn topic(&self, domain: &Domain, name: &str) -> Result<Topic<Dynamic>, Failure> {
        let qos = domain.profile.stated(Target::Topic, name).over(TopicQos::default());
        Ok(domain.participant.create_dynamic_topic_with(name, &self.name, &self.ty, qos)?)
    }
}

pub struct Types {
    file: Option<IdlFile>,
    /// The file's type that the user named.
    chosen: Option<DynamicType>,
    /// The type name that endpoints must have.
    required: Option<String>,
}

impl Types {
    pub fn load(options: &Options) -> Result<Self, Failure> {
        let Some(path) = &options.idl else {
            return Ok(Self { file: None, chosen: None, required: options.name.clone() });
        };
        let file = options.dialect.load(Loader::new(), path)?;
        let choose = |name: &String| {
            find(&file, name).ok_or_else(|| {
                Failure::new(format!("{} has no one struct or union named {name:?}", path.display()))
                    .hint(format!("it defines: {}", file.all_type_names().join(", ")))
            })
        };
        Ok(Self { chosen: options.name.as_ref().map(choose).transpose()?, file: Some(file), required: None })
    }

    pub fn admits(&self, endpoint: &EndpointData) -> bool {
        self.required.as_ref().is_none_or(|name| is_named(&endpoint.type_name, name))
    }

    /// The type that the user named, or else the file's only type that is no part of another.
    pub fn obvious(&self) -> Option<Named> {
        let only = |file: &IdlFile| match &file.outermost_type_names()[..] {
            [name] => file.find(name),
            _ => None,
        };
        self.chosen.clone().or_else(|| only(self.file.as_ref()?)).map(Named::new)
    }

    /// The type to use where there is nobody to suit yet.
    pub fn of_topic(&self, domain: &Domain, topic: &str) -> Option<Named> {
        let endpoints = domain.endpoints(topic);
        let mut admitted = endpoints.iter().filter(|endpoint| self.admits(endpoint));
        admitted.find_map(|endpoint| self.of_endpoint(domain, endpoint).ok()).or_else(|| self.obvious())
    }

    /// The type with which to talk to an endpoint.
    pub fn of_endpoint(&self, domain: &Domain, endpoint: &EndpointData) -> Result<Named, Failure> {
        let name = &endpoint.type_name;
        let given = self.chosen.clone().or_else(|| find(self.file.as_ref()?, name));
        let found = given.or_else(|| Some(self.obvious()?.ty)).map_or_else(|| fetch(domain, endpoint), Ok);
        let explain = |cause| {
            let hint = match &self.file {
                Some(file) => format!("choose with --type among: {}", file.all_type_names().join(", ")),
                None => format!("give the definition of {name:?} with --idl FILE"),
            };
            Failure::from(cause).context(format_args!("{} has the type {name:?}", text::endpoint(endpoint))).hint(hint)
        };
        Ok(Named { name: name.clone(), ty: found.map_err(explain)? })
    }

    /// Prints each type that the topic's endpoints have.
    pub fn print(&self, domain: &Domain, topic: &str) -> Result<(), Failure> {
        let admitted = || domain.endpoints(topic).into_iter().filter(|endpoint| self.admits(endpoint));
        domain.wait_until(domain.patience(), || admitted().next().is_some())?;
        domain.settle()?;
        let mut failure = Failure::new(format!("{topic:?} has no writer and no reader")).hint(domain.advice(topic));
        let mut definitions = Vec::new();
        for endpoint in admitted() {
            match self.of_endpoint(domain, &endpoint).map(|named| to_idl(&named.ty)) {
                Ok(idl) if definitions.contains(&idl) => {}
                Ok(idl) => definitions.push(idl),
                Err(cause) => failure = cause,
            }
        }
        if definitions.is_empty() {
            return Err(failure);
        }
        text::print_lines(definitions.join("\n// Other endpoints have:\n").lines())
    }
}

/// Whether `name` is the scoped name, or its end.
fn is_named(scoped: &str, name: &str) -> bool {
    let name = name.trim_start_matches("::");
    scoped.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
}

/// Some bindings join the scopes of a name with dots.
fn find(file: &IdlFile, name: &str) -> Option<DynamicType> {
    let name = name.replace('.', "::");
    file.find(&name).or_else(|| {
        let mut names = file.all_type_names();
        names.retain(|scoped| is_named(scoped, &name));
        if let [only] = &names[..] { file.find(only) } else { None }
    })
}

/// Where an endpoint does not offer its type, another of the topic may have one of the same name.
fn fetch(domain: &Domain, endpoint: &EndpointData) -> trunkline_dds::Result<DynamicType> {
    // The lookup has a time limit of its own.
    let ask = |endpoint: &EndpointData| domain.participant.endpoint_type(endpoint.guid, Duration::MAX);
    ask(endpoint).or_else(|error| {
        let others = domain.endpoints(&endpoint.topic_name);
        others
            .iter()
            .filter(|other| other.type_name == endpoint.type_name)
            .find_map(|other| ask(other).ok())
            .or_else(|| installed(&endpoint.type_name))
            .ok_or(error)
    })
}

/// Most releases of ROS 2 offer no types. A sourced `setup.bash` names where their files are.
fn installed(type_name: &str) -> Option<DynamicType> {
    let prefixes = std::env::var_os("AMENT_PREFIX_PATH").filter(|_| type_name.contains("::dds_::"))?;
    let directories =
        std::env::split_paths(&prefixes).filter(|prefix| prefix.is_absolute()).map(|one| one.join("share"));
    Share::new(directories.collect()).find(type_name).ok()
}
