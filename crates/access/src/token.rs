//! JSON Web Tokens (RFC 7519), checked against keys that the operator has given. A key has one algorithm, so a
//! token cannot choose how it is checked.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::{hmac, signature};
use serde_json::Value;

use crate::{NAME_BYTES_MAX, Secret};

/// RFC 7518, sections 3.2 and 3.3.
const SECRET_BYTES_MIN: usize = 32;
const MODULUS_BYTES_MIN: usize = 256;

/// Somebody whose tokens are believed.
#[derive(Debug, Clone, PartialEq)]
pub struct Issuer {
    pub keys: Vec<Key>,
    /// What `iss` must be.
    pub issuer: Option<String>,
    /// What `aud` must hold. Without it, a token that names an audience is meant for somebody else.
    pub audience: Option<String>,
    pub user_claim: String,
    /// A claim's name, or a path such as `realm_access.roles`.
    pub groups_claim: String,
    /// Groups for all of its users.
    pub groups: Vec<String>,
    /// How far clocks may differ.
    pub leeway: Duration,
}

impl Default for Issuer {
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            issuer: None,
            audience: None,
            user_claim: "sub".into(),
            groups_claim: "groups".into(),
            groups: Vec::new(),
            leeway: Duration::ZERO,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Key {
    id: Option<String>,
    material: Material,
}

#[derive(Debug, Clone, PartialEq)]
enum Material {
    Hs256(Secret),
    Rs256 { modulus: Vec<u8>, exponent: Vec<u8> },
    Es256 { point: Vec<u8> },
}

impl Key {
    pub fn hs256(secret: &[u8]) -> Result<Self, String> {
        if secret.len() < SECRET_BYTES_MIN {
            return Err(format!("the secret is too short; it needs at least {SECRET_BYTES_MIN} bytes"));
        } else if secret.trim_ascii_start().starts_with(b"-----BEGIN") {
            return Err("a key in PEM is no shared secret; name its file in public_key".into());
        }
        Ok(Self { id: None, material: Material::Hs256(Secret(secret.into())) })
    }

    /// Both numbers are big-endian.
    pub fn rs256(modulus: &[u8], exponent: &[u8]) -> Result<Self, String> {
        let trimmed = |number: &[u8]| number.iter().copied().skip_while(|byte| *byte == 0).collect::<Vec<_>>();
        let (modulus, exponent) = (trimmed(modulus), trimmed(exponent));
        if modulus.len() < MODULUS_BYTES_MIN {
            return Err("the RSA key is too short; it needs at least 2048 bits".into());
        }
        Ok(Self { id: None, material: Material::Rs256 { modulus, exponent } })
    }

    /// An uncompressed point of P-256.
    pub fn es256(point: &[u8]) -> Result<Self, String> {
        match point {
            [4, coordinates @ ..] if coordinates.len() == 64 => {
                Ok(Self { id: None, material: Material::Es256 { point: point.into() } })
            }
            _ => Err("the key is not on the curve P-256".into()),
        }
    }

    /// Reads a key set (RFC 7517). Keys for other uses and algorithms are passed over.
    pub fn from_jwks(text: &str) -> Result<Vec<Self>, String> {
        let set: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let listed = set["keys"].as_array().map_or(std::slice::from_ref(&set), Vec::as_slice);
        let keys: Vec<_> = listed.iter().filter_map(|key| Self::from_jwk(key).transpose()).collect::<Result<_, _>>()?;
        if keys.is_empty() { Err("it holds no key for HS256, RS256 or ES256".into()) } else { Ok(keys) }
    }

    fn from_jwk(jwk: &Value) -> Result<Option<Self>, String> {
        let part = |name: &str| {
            let decoded = jwk[name].as_str().and_then(|text| URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok());
            decoded.ok_or_else(|| format!("a key's {name:?} is missing or is not base64url"))
        };
        let key = match (jwk["kty"].as_str(), jwk["alg"].as_str()) {
            _ if jwk["use"].as_str().is_some_and(|purpose| purpose != "sig") => return Ok(None),
            (Some("oct"), None | Some("HS256")) => Self::hs256(&part("k")?)?,
            (Some("RSA"), None | Some("RS256")) => Self::rs256(&part("n")?, &part("e")?)?,
            (Some("EC"), None | Some("ES256")) if jwk["crv"] == "P-256" => {
                Self::es256(&[vec![4], part("x")?, part("y")?].concat())?
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { id: jwk["kid"].as_str().map(Into::into), ..key }))
    }

    fn has_signed(&self, header: &Value, signed: &[u8], signature: &[u8]) -> bool {
        if self.id.as_deref().zip(header["kid"].as_str()).is_some_and(|(own, named)| own != named) {
            return false;
        }
        match (&self.material, header["alg"].as_str()) {
            (Material::Hs256(secret), Some("HS256")) => {
                hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, &secret.0), signed, signature).is_ok()
            }
            (Material::Rs256 { modulus, exponent }, Some("RS256")) => {
                let key = signature::RsaPublicKeyComponents { n: modulus, e: exponent };
                key.verify(&signature::RSA_PKCS1_2048_8192_SHA256, signed, signature).is_ok()
            }
            (Material::Es256 { point }, Some("ES256")) => {
                let key = signature::UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, point);
                key.verify(signed, signature).is_ok()
            }
            _ => false,
        }
    }
}

/// What a valid token says.
pub(crate) struct Bearer {
    pub name: String,
    pub groups: Vec<String>,
    pub expires_ms: u64,
}

pub(crate) fn looks_like_token(text: &[u8]) -> bool {
    text.starts_with(b"ey") && text.iter().filter(|byte| **byte == b'.').count() == 2
}

/// The error is for the audit log, and not for the client.
pub(crate) fn verify(issuers: &[Issuer], token: &[u8], now_ms: u64) -> Result<Bearer, &'static str> {
    let malformed = "the token is malformed";
    let parts = token.splitn(3, |byte| *byte == b'.').map(|part| URL_SAFE_NO_PAD.decode(part).ok());
    let parts: Vec<_> = parts.collect::<Option<_>>().ok_or(malformed)?;
    let [header, claims, signature] = &parts[..] else { return Err(malformed) };
    let signed = &token[..token.iter().rposition(|byte| *byte == b'.').unwrap_or(0)];
    let object = |json: &[u8]| serde_json::from_slice(json).ok().filter(Value::is_object).ok_or(malformed);
    let header = object(header)?;
    if !header["crit"].is_null() {
        return Err("the token needs an extension");
    }
    let mut outcome = Err("no key has signed the token");
    for issuer in
        issuers.iter().filter(|issuer| issuer.keys.iter().any(|key| key.has_signed(&header, signed, signature)))
    {
        outcome = issuer.read(&object(claims)?, now_ms);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

impl Issuer {
    fn read(&self, claims: &Value, now_ms: u64) -> Result<Bearer, &'static str> {
        let time_ms = |name: &str| claims[name].as_f64().map(|seconds| (seconds * 1000.0) as u64);
        let leeway_ms = self.leeway.as_millis() as u64;
        let expires_ms = time_ms("exp").ok_or("the token has no time of expiry")?.saturating_add(leeway_ms);
        let is_for_us = match &self.audience {
            Some(audience) => texts(&claims["aud"]).any(|named| named == audience),
            None => claims["aud"].is_null(),
        };
        if expires_ms <= now_ms {
            return Err("the token has expired");
        } else if !claims["nbf"].is_null() && time_ms("nbf").is_none_or(|start_ms| start_ms > now_ms + leeway_ms) {
            return Err("the token is not valid yet");
        } else if self.issuer.as_ref().is_some_and(|issuer| claims["iss"] != **issuer) {
            return Err("the token has another issuer");
        } else if !is_for_us {
            return Err("the token is for another audience");
        }
        let name = claim(claims, &self.user_claim).as_str().filter(|name| (1..=NAME_BYTES_MAX).contains(&name.len()));
        let groups = match claim(claims, &self.groups_claim) {
            // As in OAuth's `scope`.
            Value::String(text) => text.split_whitespace().map(String::from).collect(),
            listed => texts(listed).map(String::from).collect(),
        };
        let name = name.ok_or("the token names no user")?.to_owned();
        Ok(Bearer { name, groups: [groups, self.groups.clone()].concat(), expires_ms })
    }
}

fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |parent, step| &parent[step]))
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}
