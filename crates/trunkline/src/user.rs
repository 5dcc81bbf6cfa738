//! `trunkline user`: keeps the users file, which a running broker follows.

use std::io::Write;
use std::path::PathBuf;

use trunkline_access::{Password, Secret, Subject, User};
use trunkline_server::{Config, ConfigError, UsersFile, check_name};

use crate::failure::Failure;
use crate::password::NewPassword;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The broker's data directory, which holds users.toml [default: ./trunkline-data]
    #[arg(long, env = "TRUNKLINE_DATA", value_name = "DIR", global = true)]
    data: Option<PathBuf>,
    /// The broker's TOML file, if that says where the users are
    #[arg(long, env = "TRUNKLINE_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a user. The password is asked for, or read from standard input
    Add {
        /// The user's name
        #[arg(value_parser = name)]
        name: String,
        /// A group to be in; may be repeated
        #[arg(long = "group", alias = "groups", value_name = "GROUP", value_delimiter = ',', value_parser = name)]
        groups: Vec<String>,
        /// The subject of a client certificate that logs in as the user; may be repeated
        #[arg(long = "certificate", value_name = "SUBJECT", value_parser = Subject::parse)]
        certificates: Vec<Subject>,
        /// Let the user log in only with a certificate
        #[arg(long, requires = "certificates", conflicts_with = "password")]
        no_password: bool,
        #[command(flatten)]
        password: NewPassword,
    },
    /// Remove a user, whose connections are then closed
    #[command(alias = "remove")]
    Rm {
        /// The user's name
        name: String,
    },
    /// Set a user's password. Connections that used the old one are closed
    Passwd {
        /// The user's name
        name: String,
        #[command(flatten)]
        password: NewPassword,
    },
    /// List the users
    #[command(alias = "list")]
    Ls {
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Print a password's hash, for password_hash in a configuration file
    Hash(NewPassword),
}

fn name(text: &str) -> Result<String, String> {
    check_name(text.trim()).map(|()| text.trim().to_owned())
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut config = args.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    config.data = args.data.unwrap_or(config.data);
    let file = UsersFile::of(&config);
    let place = file.path().display();
    let hashed = |password: NewPassword| {
        password.read().map(|text| Some(Password::Hashed(Secret(Password::hash(text.as_bytes()).into()))))
    };
    let find = |users: &[User], name: &str| {
        let missing = || {
            Failure::new(format!("there is no user {name:?} in {place}"))
                .hint("`trunkline user ls` lists the users; check --data")
        };
        users.iter().position(|user| user.name == name).ok_or_else(missing)
    };
    // Each change is tried on the users as they are, before the password is asked for and before anything is made.
    let said = match args.action {
        Action::Add { name, groups, certificates, no_password, password } => {
            let check_new = |users: &[User]| match find(users, &name) {
                Ok(_) => Err(Failure::new(format!("the user {name:?} already exists"))
                    .hint("`trunkline user passwd` sets a new password")),
                Err(_) => Ok(()),
            };
            check_new(&file.read()?)?;
            let user = User {
                name: name.clone(),
                password: if no_password { None } else { hashed(password)? },
                groups,
                certificates,
            };
            file.edit(|users| check_new(users).map(|()| users.push(user)))?;
            format!("Added {name} to {place}\n")
        }
        Action::Rm { name } => {
            find(&file.read()?, &name)?;
            file.edit(|users| find(users, &name).map(|at| drop(users.remove(at))))?;
            format!("Removed {name} from {place}\n")
        }
        Action::Passwd { name, password } => {
            find(&file.read()?, &name)?;
            let password = hashed(password)?;
            file.edit(|users| find(users, &name).map(|at| users[at].password = password))?;
            format!("Changed the password of {name} in {place}\n")
        }
        Action::Ls { json } => list(&[config.security.settings.users.clone(), file.read()?].concat(), json),
        Action::Hash(password) => Password::hash(password.read()?.as_bytes()) + "\n",
    };
    std::io::stdout().write_all(said.as_bytes()).map_err(Failure::output)
}

fn list(users: &[User], as_json: bool) -> String {
    let subjects = |user: &User| user.certificates.iter().map(ToString::to_string).collect::<Vec<_>>();
    if as_json {
        let described = users.iter().map(|user| {
            let (password, certificates) = (user.password.is_some(), subjects(user));
            serde_json::json!({ "name": user.name, "groups": user.groups, "password": password, "certificates": certificates })
        });
        return format!("{:#}\n", described.collect::<serde_json::Value>());
    }
    let mut rows = vec![["NAME", "GROUPS", "LOGIN"].map(String::from)];
    for user in users {
        let ways: Vec<_> = user.password.iter().map(|_| "password".to_owned()).chain(subjects(user)).collect();
        rows.push([user.name.clone(), user.groups.join(","), ways.join("; ")]);
    }
    let [names, groups] = [0, 1].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().map(|[name, group, ways]| format!("{name:names$}  {group:groups$}  {ways}\n")).collect()
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::new(error.to_string())
    }
}
