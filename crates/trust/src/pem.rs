//! PEM files, as people save them.

use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// At least one. An error gives the cause, and leaves it to the caller to name the file.
pub fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(&read(file)?).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err("it holds no certificate in PEM".into()),
        found => found.map_err(|error| format!("its PEM is damaged: {error}")),
    }
}

/// The first.
pub fn private_key(file: &Path) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(&read(file)?).map_err(|_| "it holds no private key in PEM without a password".into())
}

/// PEM is ASCII, so dropping all else undoes a byte order mark and UTF-16.
fn read(file: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = std::fs::read(file).map_err(|error| error.to_string())?;
    bytes.retain(|&byte| byte != 0 && byte.is_ascii());
    let lines: Vec<_> = bytes.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii).collect();
    Ok(lines.join(&b'\n'))
}
