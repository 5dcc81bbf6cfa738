//! `own.pem` and `other.pem` are as `openssl req -x509` makes them, each for its name and for 2027 to 2035.

use std::path::Path;
use std::time::Duration;

use trunkline_trust::rustls::pki_types::{CertificateDer, UnixTime};
use trunkline_trust::rustls::{CertificateError, Error};
use trunkline_trust::{Scrutiny, client_verifier, pem, server_verifier};

fn certificate(name: &str) -> CertificateDer<'static> {
    pem::certificates(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/{name}.pem"))).unwrap().remove(0)
}

fn in_year(year: u64) -> UnixTime {
    UnixTime::since_unix_epoch(Duration::from_secs((year - 1970) * 365 * 86_400))
}

fn as_server(shown: &str, host: &'static str, scrutiny: Scrutiny, year: u64) -> Result<(), Error> {
    let verifier = server_verifier(vec![certificate("own")], scrutiny);
    verifier.verify_server_cert(&certificate(shown), &[], &host.try_into().unwrap(), &[], in_year(year)).map(drop)
}

fn as_client(shown: &str, year: u64) -> Result<(), Error> {
    let verifier = client_verifier(vec![certificate("own")], true).unwrap();
    verifier.verify_client_cert(&certificate(shown), &[], in_year(year)).map(drop)
}

#[test]
fn a_trusted_certificate_stands_for_itself_while_it_is_in_date() {
    for (year, is_good) in [(2020, false), (2030, true), (2040, false)] {
        assert_eq!(as_server("own", "own", Scrutiny::Full, year).is_ok(), is_good, "{year}");
        assert_eq!(as_client("own", year).is_ok(), is_good, "{year}");
    }
}

#[test]
fn a_stranger_is_refused_for_its_issuer() {
    let refusal = Err(CertificateError::UnknownIssuer.into());
    assert_eq!(as_server("other", "other", Scrutiny::Issuer, 2030), refusal);
    assert_eq!(as_client("other", 2030), refusal);
    assert_eq!(as_server("other", "other", Scrutiny::Key, 2030), Ok(()));
}

#[test]
fn only_full_scrutiny_looks_at_the_name() {
    assert_eq!(as_server("own", "other", Scrutiny::Issuer, 2030), Ok(()));
    assert!(as_server("own", "other", Scrutiny::Full, 2030).is_err());
}
