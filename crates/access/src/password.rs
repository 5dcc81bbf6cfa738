//! Passwords as they are kept: an Argon2 hash, or text in a configuration that came from elsewhere.

use std::fmt;

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Algorithm, Argon2, Params};
use ring::rand::{SecureRandom, SystemRandom};

/// The longest password or token. A longer one is refused unread.
pub const PASSWORD_BYTES_MAX: usize = 64 << 10;
/// The most that a hash made elsewhere may ask of each login.
const MEMORY_KIB_MAX: u32 = 256 << 10;
const PASSES_MAX: u32 = 16;

/// Bytes that no log shows.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(pub Vec<u8>);

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("(secret)")
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Password {
    /// In the PHC string format.
    Hashed(Secret),
    Plain(Secret),
}

impl Password {
    /// Hashes with Argon2id: 19 MB and two passes.
    pub fn hash(password: &[u8]) -> String {
        let hash = Argon2::default().hash_password_with_salt(password, &random::<16>());
        hash.expect("the salt and the parameters are valid").to_string()
    }

    pub fn from_hash(text: &str) -> Result<Self, String> {
        let hash = PasswordHash::new(text).ok().filter(|hash| hash.hash.is_some() && hash.salt.is_some());
        let hash = hash.filter(|hash| Algorithm::new(hash.algorithm.as_str()).is_ok());
        match hash.and_then(|hash| Params::try_from(&hash).ok()) {
            None => Err("it is not an Argon2 hash; `trunkline user hash` makes one".into()),
            Some(cost) if cost.m_cost() > MEMORY_KIB_MAX || cost.t_cost() > PASSES_MAX => {
                Err(format!("the hash costs too much; the most is m={MEMORY_KIB_MAX} and t={PASSES_MAX}"))
            }
            Some(_) => Ok(Self::Hashed(Secret(text.into()))),
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        let (Self::Hashed(secret) | Self::Plain(secret)) = self;
        &secret.0
    }
}

/// Checks a password against a hash. With none it fails, after as much work, so that time tells nothing.
pub(crate) fn verify(kept: Option<&Password>, given: &[u8]) -> bool {
    let Some(Password::Hashed(Secret(hash))) = kept else {
        std::hint::black_box(Password::hash(given));
        return false;
    };
    let hash = str::from_utf8(hash).ok().and_then(|text| PasswordHash::new(text).ok());
    hash.is_some_and(|hash| Argon2::default().verify_password(given, &hash).is_ok())
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
