//! The bodies of SASL frames (5.3.3).

use crate::composite::composite;
use crate::{Symbol, Symbols};

composite!(SASL_MECHANISMS SaslMechanisms<'a> { mechanisms: Symbols<'a> });
composite!(SASL_INIT SaslInit<'a> {
    mechanism: Symbol<'a>,
    initial_response: Option<&'a [u8]>,
    hostname: Option<&'a str>,
});
composite!(SASL_CHALLENGE SaslChallenge<'a> { challenge: &'a [u8] });
composite!(SASL_RESPONSE SaslResponse<'a> { response: &'a [u8] });
composite!(SASL_OUTCOME SaslOutcome<'a> { code: u8, additional_data: Option<&'a [u8]> });

impl SaslOutcome<'_> {
    pub const OK: Self = Self { code: 0, additional_data: None };
    pub const REFUSED: Self = Self { code: 1, additional_data: None };
    pub const TRY_LATER: Self = Self { code: 4, additional_data: None };
}
