//! Reads the files with the keys that tokens are checked against.

use std::io::Read;
use std::path::Path;

use trunkline_access::Key;
use x509_parser::pem::Pem;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};
use x509_parser::public_key::{PublicKey, RSAPublicKey};

use crate::ConfigError;
use crate::config::{KeyForm, decode_text};

/// Many times a large key set. A larger file is refused.
const FILE_BYTES_MAX: u64 = 4 << 20;

pub(super) fn read(form: KeyForm, file: &Path) -> Result<Vec<Key>, ConfigError> {
    let read = || {
        let mut bytes = Vec::new();
        let opened = std::fs::File::open(file).and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes));
        if opened.map_err(|error| error.to_string())? as u64 > FILE_BYTES_MAX {
            return Err("it is larger than 4MB".to_owned());
        }
        match (form, decode_text(&bytes)) {
            // An editor ends the line, and that is no part of the secret.
            (KeyForm::Secret, Ok(text)) => {
                Key::hs256(text.trim_end_matches(['\r', '\n']).as_bytes()).map(|key| vec![key])
            }
            (KeyForm::Secret, Err(_)) => Key::hs256(&bytes).map(|key| vec![key]),
            (KeyForm::Jwks, text) => Key::from_jwks(&text?),
            (KeyForm::Pem, text) => from_pem(&text?),
        }
    };
    read().map_err(|problem| ConfigError::new(format!("cannot use the key file {}: {problem}", file.display())))
}

fn from_pem(text: &str) -> Result<Vec<Key>, String> {
    let tidy: String = text.split(['\r', '\n']).flat_map(|line| [line.trim(), "\n"]).collect();
    let keys: Vec<_> = Pem::iter_from_buffer(tidy.as_bytes())
        .map(|block| block.map_err(|error| format!("it is not PEM: {error}")).and_then(|block| from_block(&block)))
        .collect::<Result<_, _>>()?;
    if keys.is_empty() { Err("it holds no public key in PEM".into()) } else { Ok(keys) }
}

fn from_block(block: &Pem) -> Result<Key, String> {
    let damaged = || format!("its {} is damaged", block.label);
    let of_info = |info: &SubjectPublicKeyInfo<'_>| match info.parsed() {
        Ok(PublicKey::RSA(key)) => Key::rs256(key.modulus, key.exponent),
        Ok(PublicKey::EC(point)) => Key::es256(point.data()),
        _ => Err("the key is neither RSA nor P-256".to_owned()),
    };
    match block.label.as_str() {
        "PUBLIC KEY" => of_info(&SubjectPublicKeyInfo::from_der(&block.contents).map_err(|_| damaged())?.1),
        "CERTIFICATE" => of_info(block.parse_x509().map_err(|_| damaged())?.public_key()),
        "RSA PUBLIC KEY" => {
            let (_, key) = RSAPublicKey::from_der(&block.contents).map_err(|_| damaged())?;
            Key::rs256(key.modulus, key.exponent)
        }
        label => Err(format!("it holds a {label:?}; the broker needs only the public key")),
    }
}
