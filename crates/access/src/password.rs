//! Passwords as they are kept: an Argon2 hash, or text in a configuration that came from elsewhere.

use std::fmt;
use std::num::NonZeroU32;

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Algorithm, Argon2, Params};
use ring::pbkdf2;
use ring::rand::{SecureRandom, SystemRandom};

/// The longest password or token. A longer one is refused unread.
pub const PASSWORD_BYTES_MAX: usize = 64 << 10;
/// The most that a hash made elsewhere may ask of each login.
const MEMORY_KIB_MAX: u32 = 256 << 10;
const PASSES_MAX: u32 = 16;
const ROUNDS_MAX: u32 = 1_000_000;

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
    /// Argon2 in the PHC string format, or a [`Pbkdf2`].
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
        if text.starts_with(Pbkdf2::PREFIX) {
            let problem =
                format!("write {}ROUNDS:SALT:HASH in hexadecimal, with at most {ROUNDS_MAX} rounds", Pbkdf2::PREFIX);
            return Pbkdf2::read(text).map(|_| Self::Hashed(Secret(text.into()))).ok_or(problem);
        }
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

/// The hash that Artemis keeps in its file of users.
struct Pbkdf2 {
    rounds: NonZeroU32,
    salt: Vec<u8>,
    hash: Vec<u8>,
}

impl Pbkdf2 {
    const PREFIX: &str = "pbkdf2-sha1:";

    fn read(text: &str) -> Option<Self> {
        let bytes = |hex: &str| -> Option<Vec<u8>> {
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
        };
        let [rounds, salt, hash] = text.strip_prefix(Self::PREFIX)?.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let read = Self { rounds: rounds.parse().ok()?, salt: bytes(salt)?, hash: bytes(hash)? };
        (read.rounds.get() <= ROUNDS_MAX && (16..=64).contains(&read.hash.len())).then_some(read)
    }
}

/// Checks a password against a hash. With none it fails, after as much work, so that time tells nothing.
pub(crate) fn verify(kept: Option<&Password>, given: &[u8]) -> bool {
    let Some(Password::Hashed(Secret(hash))) = kept else {
        std::hint::black_box(Password::hash(given));
        return false;
    };
    if let Some(Pbkdf2 { rounds, salt, hash }) = str::from_utf8(hash).ok().and_then(Pbkdf2::read) {
        // It is so quick that it would show which users exist.
        std::hint::black_box(Password::hash(given));
        return pbkdf2::verify(pbkdf2::PBKDF2_HMAC_SHA1, rounds, &salt, given, &hash).is_ok();
    }
    let hash = str::from_utf8(hash).ok().and_then(|text| PasswordHash::new(text).ok());
    hash.is_some_and(|hash| Argon2::default().verify_password(given, &hash).is_ok())
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
