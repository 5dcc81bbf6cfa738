//! Who may connect, and what each may do. Internal to Trunkline: no API stability is promised.
//!
//! [`Access::login`] turns [`Credentials`] into a [`Principal`], which answers questions about rights. A connection
//! then holds an [`Admission`], which counts against its user's limits and follows [`Access::swap`]. The core
//! enforces the rights. `docs/security.md` is the reference.

mod access;
mod admission;
mod arrivals;
mod audit;
mod directory;
mod login;
mod password;
mod pattern;
mod principal;
mod rate;
mod refusal;
mod settings;
mod subject;
mod throttle;
mod token;
mod verifier;
mod voucher;

pub use access::Access;
pub use admission::Admission;
pub use arrivals::{Arrivals, Share, Stalled};
pub use audit::{AuditSettings, Entry};
pub use login::{Credentials, Login, Peer};
pub use password::{PASSWORD_BYTES_MAX, Password, Secret};
pub use principal::{Principal, Right, Role};
pub use refusal::Refusal;
pub use settings::{Grants, Limit, NAME_BYTES_MAX, Rule, Settings, User, Who};
pub use subject::Subject;
pub use token::{Issuer, Key};
