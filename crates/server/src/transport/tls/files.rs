//! Reads certificates and keys. A file's format is told from its contents, never from its name.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use p12_keystore::Pkcs12Archive;
use tokio_rustls::rustls::crypto::ring::sign::any_supported_type;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::CertifiedKey;
use x509_parser::parse_x509_certificate;

use super::{TlsError, bare_key};
use crate::config::{TlsFiles, decode_text};

/// Many times a bundle of every public authority. A larger file is refused.
const FILE_BYTES_MAX: u64 = 4 << 20;
const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const JCEKS_MAGIC: [u8; 4] = [0xce; 4];
const FORMATS_HINT: &str = "give a PEM, DER or PKCS#12 file";

pub(super) struct Credentials {
    pub identity: Arc<CertifiedKey>,
    pub trusted: Vec<CertificateDer<'static>>,
}

/// The files as they were at one moment.
#[derive(Clone, PartialEq)]
pub(super) struct Contents {
    certificate: File,
    key: Option<File>,
    client_ca: Option<File>,
}

impl Contents {
    pub fn read(files: &TlsFiles) -> Result<Self, TlsError> {
        let certificate = files.certificate.as_deref().ok_or_else(|| {
            TlsError::new("no certificate is set", "give --tls-certificate, or `certificate` under [tls]")
        })?;
        Ok(Self {
            certificate: File::read(certificate)?,
            key: files.key.as_deref().map(File::read).transpose()?,
            client_ca: files.client_ca.as_deref().map(File::read).transpose()?,
        })
    }

    pub fn credentials(&self, files: &TlsFiles) -> Result<Credentials, TlsError> {
        let password = files.password.as_deref();
        let identity = Arc::new(self.identity(password)?);
        let Some(file) = &self.client_ca else { return Ok(Credentials { identity, trusted: Vec::new() }) };
        let trusted = file.open_certificates(files.client_ca_password.as_deref().or(password))?.certificates;
        Ok(Credentials { identity, trusted })
    }

    fn identity(&self, password: Option<&str>) -> Result<CertifiedKey, TlsError> {
        let Bundle { certificates, keys } = self.certificate.open_certificates(password)?;
        let keys = self.key.as_ref().map_or(Ok(keys), |file| file.open(password).map(|bundle| bundle.keys))?;
        let file = self.key.as_ref().unwrap_or(&self.certificate);
        let key = match &keys[..] {
            [key] => {
                any_supported_type(key).ok().or_else(|| bare_key::complete(key, &certificates)).ok_or_else(|| {
                    let hint = "use RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519";
                    file.error("holds a kind of key that is not supported", hint)
                })?
            }
            [] => return Err(file.error("holds no private key", "give its file as --tls-key, or `key` under [tls]")),
            _ => return Err(file.error("holds several private keys", "keep only the server's key in it")),
        };
        let is_ours = |certificate: &&CertificateDer<'_>| {
            let (public_key, parsed) = (key.public_key(), parse_x509_certificate(certificate));
            public_key.zip(parsed.ok()).is_some_and(|(ours, (_, parsed))| parsed.public_key().raw == &*ours)
        };
        let leaf = certificates.iter().find(is_ours).ok_or_else(|| {
            let problem = format!("holds a key that matches no certificate in {}", self.certificate.path.display());
            file.error(&problem, "use the key that the certificate was issued for")
        })?;
        Ok(CertifiedKey::new(chain_of(leaf, &certificates), key))
    }
}

pub(super) fn certificates_in(path: &Path, password: Option<&str>) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    Ok(File::read(path)?.open_certificates(password)?.certificates)
}

/// The leaf and its issuers, in order. Files hold them in any order, and key stores hold strangers too.
fn chain_of(leaf: &CertificateDer<'static>, all: &[CertificateDer<'static>]) -> Vec<CertificateDer<'static>> {
    let mut chain = vec![leaf.clone()];
    let has_issued = |issuer: &CertificateDer<'_>, issued: &CertificateDer<'_>| {
        let parsed = parse_x509_certificate(issuer).ok().zip(parse_x509_certificate(issued).ok());
        parsed.is_some_and(|((_, issuer), (_, issued))| issuer.subject().as_raw() == issued.issuer().as_raw())
    };
    while let Some(issuer) =
        all.iter().find(|next| !chain.contains(next) && chain.iter().any(|known| has_issued(next, known)))
    {
        chain.push(issuer.clone());
    }
    chain
}

#[derive(Default)]
struct Bundle {
    certificates: Vec<CertificateDer<'static>>,
    keys: Vec<PrivateKeyDer<'static>>,
}

#[derive(Clone, PartialEq)]
struct File {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl File {
    fn read(path: &Path) -> Result<Self, TlsError> {
        let mut file = Self { path: path.to_owned(), bytes: Vec::new() };
        match std::fs::File::open(path).and_then(|open| open.take(FILE_BYTES_MAX + 1).read_to_end(&mut file.bytes)) {
            Ok(size_bytes) if size_bytes as u64 <= FILE_BYTES_MAX => Ok(file),
            Ok(_) => Err(file.error("is larger than 4MB", FORMATS_HINT)),
            Err(error) => Err(file.error(&format!("cannot be read: {error}"), "check its path and permissions")),
        }
    }

    fn error(&self, problem: &str, hint: &'static str) -> TlsError {
        TlsError::new(format!("{} {problem}", self.path.display()), hint)
    }

    fn open_certificates(&self, password: Option<&str>) -> Result<Bundle, TlsError> {
        let bundle = self.open(password)?;
        if bundle.certificates.is_empty() {
            return Err(self.error("holds no certificate", FORMATS_HINT));
        }
        if bundle.certificates.iter().any(|certificate| parse_x509_certificate(certificate).is_err()) {
            return Err(self.error("holds a damaged certificate", "export or copy it again"));
        }
        Ok(bundle)
    }

    fn open(&self, password: Option<&str>) -> Result<Bundle, TlsError> {
        if matches!(self.bytes.first_chunk(), Some(&JKS_MAGIC | &JCEKS_MAGIC)) {
            let hint = "convert it: keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype pkcs12";
            return Err(self.error("is a Java key store in the JKS or JCEKS format", hint));
        }
        let text = decode_text(&self.bytes).unwrap_or_else(|_| String::from_utf8_lossy(&self.bytes).into());
        if text.contains("-----BEGIN ") {
            self.open_pem(&text)
        } else if parse_x509_certificate(&self.bytes).is_ok() {
            Ok(Bundle { certificates: vec![self.bytes.clone().into()], keys: Vec::new() })
        } else if let Ok(key) = PrivateKeyDer::try_from(self.bytes.clone())
            && any_supported_type(&key).is_ok()
        {
            Ok(Bundle { certificates: Vec::new(), keys: vec![key] })
        } else {
            self.open_pkcs12(password)
        }
    }

    fn open_pem(&self, text: &str) -> Result<Bundle, TlsError> {
        if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED") {
            let hint = "decrypt it with `openssl pkey -in OLD -out NEW`, or use a PKCS#12 file and its password";
            return Err(self.error("holds an encrypted PEM key", hint));
        }
        // Pasting indents lines, and joining files can leave a byte-order mark or no line end between them.
        let text = text.replace('\u{feff}', "").replace("-----BEGIN ", "\n-----BEGIN ");
        let text = text.split(['\r', '\n']).map(str::trim).collect::<Vec<_>>().join("\n");
        let damaged = |error| self.error(&format!("is not valid PEM: {error}"), "export or copy it again");
        Ok(Bundle {
            certificates: PemObject::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(damaged)?,
            keys: PemObject::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(damaged)?,
        })
    }

    fn open_pkcs12(&self, password: Option<&str>) -> Result<Bundle, TlsError> {
        use p12_keystore::error::Error;
        let hint = "give the password in TRUNKLINE_TLS_PASSWORD, or as `password` or `client_ca_password` under [tls]";
        let archive =
            Pkcs12Archive::from_pkcs12(&self.bytes, password.unwrap_or_default()).map_err(|error| match error {
                Error::MacError(_) if password.is_none() => self.error("needs a password", hint),
                Error::MacError(_) => self.error("does not open, as the password is wrong", hint),
                Error::DerError(_) => self.error("is damaged, or is neither a certificate nor a key", FORMATS_HINT),
                other => self.error(&format!("cannot be read as PKCS#12: {other}"), "export it again, or as PEM"),
            })?;
        Ok(Bundle {
            certificates: archive.certs.iter().map(|bag| bag.cert.as_der().to_vec().into()).collect(),
            keys: archive.keys.iter().map(|bag| PrivateKeyDer::Pkcs8(bag.key.as_der().to_vec().into())).collect(),
        })
    }
}
