//! The key store and the trust store, from `<sslContext>` or Java's system properties.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::ImportError;
use crate::authentication::is_encrypted;
use crate::connectors::is_secure;
use crate::draft::Draft;
use crate::node::{Attribute, Node, no_value};
use crate::report::{Setting, Status};

/// The names in ActiveMQ and in Trunkline, of each store and of its password.
const STORES: [(&str, &str, &str, &str); 2] = [
    ("keyStore", "certificate", "keyStorePassword", "password"),
    ("trustStore", "client_ca", "trustStorePassword", "client_ca_password"),
];

pub fn translate(broker: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    let from_properties = Node {
        name: "sslContext".into(),
        attributes: (STORES.iter().flat_map(|(store, _, password, _)| [store, password]))
            .filter_map(|name| Some(Attribute::new(name, draft.placeholders.get(&format!("javax.net.ssl.{name}"))?)))
            .collect(),
        ..Node::default()
    };
    let context = broker.items("sslContext", "sslContext").pop().unwrap_or(&from_properties).open();
    if context.raw("crlPath").is_some() {
        return Err(context.unsafe_to_drop(context, "crlPath: revocation lists are not checked"));
    }
    for (store, store_key, password, password_key) in STORES {
        if let Some(store) = context.get(store) {
            let path = draft.placeholders.locate(store.text());
            let written =
                path.and_then(|path| Ok((draft.tls.try_set(store_key, &*path.to_string_lossy(), draft.check)?, path)));
            match written.map(|(note, path)| (note, obstacle(&path))) {
                Ok((note, Some(obstacle))) => store.verdict.approximate(format!("{note}, but {obstacle}")),
                written => store.verdict.follow(written.map(|(note, _)| note)),
            }
        }
        match context.raw(password) {
            Some(Attribute { unresolved: Some(placeholder), verdict, .. }) => verdict.reject(no_value(placeholder)),
            Some(secret) if is_encrypted(&secret.value) => {
                return Err(context.unsafe_to_drop(context, format!("{password} is encrypted; give it in plain text")));
            }
            Some(secret) => {
                draft.tls.set(password_key, &*secret.value);
                secret.verdict.honour(format!("it is `tls.{password_key}`"));
            }
            None => {}
        }
    }
    for kind in ["keyStoreType", "trustStoreType"].iter().filter_map(|name| context.get(name)) {
        kind.verdict.honour("a store's format is told from its content");
    }
    if let Some(secret) = context.get("keyStoreKeyPassword") {
        secret.verdict.approximate("the key is opened with the store's password");
    }
    if !from_properties.attributes.is_empty() && std::ptr::eq(context, &from_properties) {
        crate::report::list(context, "javax.net.ssl", &mut draft.remarks)?;
    }
    let asks_clients = |uri: &String| uri.to_lowercase().contains("clientauth=true");
    for (is_needed, key, flag) in [
        (draft.listeners.iter().any(|uri| is_secure(uri)), "certificate", "--tls-certificate"),
        (draft.listeners.iter().any(asks_clients), "client_ca", "--tls-client-ca"),
    ] {
        if is_needed && !draft.tls.has(key) {
            let note =
                format!("the file names no such store, and `serve` will not start without `tls.{key}` or {flag}");
            draft.remarks.push(Setting::new(&format!("tls/{key}"), Status::Approximated, &note));
        }
    }
    Ok(())
}

fn obstacle(store: &Path) -> Option<&'static str> {
    let mut magic = [0; 4];
    if !store.is_file() || File::open(store).and_then(|mut file| file.read_exact(&mut magic)).is_err() {
        return Some("that file cannot be read here; `serve` needs it, as PKCS#12 or PEM");
    }
    matches!(&magic, b"\xfe\xed\xfe\xed" | b"\xce\xce\xce\xce").then_some(
        "that is a JKS file; convert it with `keytool -importkeystore -srckeystore OLD -destkeystore NEW \
         -deststoretype pkcs12`",
    )
}
