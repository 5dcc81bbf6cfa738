//! CDR, keys and JSON, through the derive and through the codec.

pub mod kinds;

use trunkline_types::{ByteOrder, Encoding, decode, encode};

#[test]
fn a_mutable_value_survives_each_encoding() {
    for encoding in [Encoding::Xcdr1, Encoding::Xcdr2] {
        let (value, mut payload) = (kinds::Changing { present: Some("x".into()), ..kinds::blank() }, Vec::new());
        encode(&value, encoding, ByteOrder::Big, &mut payload).unwrap();
        assert_eq!(decode(&payload), Ok(value));
    }
}
