//! Elliptic-curve keys without their public part, as Java's `keytool` writes them. RFC 5915 makes that part optional,
//! but `ring` requires it, and checks it against the private one. So it is taken from the certificate.

use std::sync::Arc;

use tokio_rustls::rustls::crypto::ring::sign::any_ecdsa_type;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::SigningKey;
use x509_parser::der_parser::parse_der;
use x509_parser::parse_x509_certificate;

const INTEGER: u8 = 0x02;
const BIT_STRING: u8 = 0x03;
const OCTET_STRING: u8 = 0x04;
const SEQUENCE: u8 = 0x30;
const PUBLIC_KEY: u8 = 0xa1;

/// `None` unless it is such a key, on a supported curve, and one of the certificates is for it.
pub(super) fn complete(key: &PrivateKeyDer<'_>, certificates: &[CertificateDer<'_>]) -> Option<Arc<dyn SigningKey>> {
    let scalar = match key {
        PrivateKeyDer::Pkcs8(key) => field(&field(key.secret_pkcs8_der(), 2)?, 1)?,
        other => field(other.secret_der(), 1)?,
    };
    certificates.iter().find_map(|certificate| {
        let (_, certificate) = parse_x509_certificate(certificate).ok()?;
        let point = [&[0][..], &certificate.public_key().subject_public_key.data[..]].concat();
        let public = element(PUBLIC_KEY, &element(BIT_STRING, &point)?)?;
        let whole = element(SEQUENCE, &[element(INTEGER, &[1])?, element(OCTET_STRING, &scalar)?, public].concat())?;
        any_ecdsa_type(&PrivateKeyDer::Sec1(whole.into())).ok()
    })
}

/// The bytes of one member of a sequence.
fn field(sequence: &[u8], at: usize) -> Option<Vec<u8>> {
    let (_, parsed) = parse_der(sequence).ok()?;
    Some(parsed.as_sequence().ok()?.get(at)?.as_slice().ok()?.to_vec())
}

/// No key on a supported curve has 256 bytes.
fn element(tag: u8, content: &[u8]) -> Option<Vec<u8>> {
    let size_bytes = u8::try_from(content.len()).ok()?;
    let head = if size_bytes < 0x80 { vec![tag, size_bytes] } else { vec![tag, 0x81, size_bytes] };
    Some([&head[..], content].concat())
}
