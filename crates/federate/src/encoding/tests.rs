//! `tests/hla/Encodings.java` has FedProClient's encoders give these same bytes, but for the handle and the time.

use super::*;
use crate::{FederateHandle, LogicalTime, enumerated, variant_record};

#[derive(Debug, PartialEq)]
enum Fuel {
    Petrol,
    Diesel,
}
enumerated!(Fuel: i16 { Petrol = 1, Diesel = 2 });

#[derive(Debug, PartialEq)]
enum Motion {
    Gear(u8),
    Speed(f64),
}
variant_record!(Motion: Fuel { Gear(u8) = Fuel::Petrol, Speed(f64) = Fuel::Diesel });

#[derive(Debug, PartialEq)]
enum Open {
    Count(i16),
    Other(u8),
}
variant_record!(extendable Open: u8 { Count(i16) = 1; _ => Other });

fn bytes_of(hex: &str) -> Vec<u8> {
    let hex = hex.replace(' ', "");
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

#[track_caller]
fn check<T: Encoding + PartialEq + std::fmt::Debug>(value: T, hex: &str) {
    let bytes = bytes_of(hex);
    assert_eq!(value.encode(), bytes);
    assert_eq!(T::decode(&bytes), Ok(value));
    for length in 0..bytes.len() {
        assert_eq!(T::decode(&bytes[..length]).unwrap_err().kind, ExceptionKind::CouldNotDecode);
    }
}

#[test]
fn values_have_the_standard_bytes() {
    check(-2_i16, "fffe");
    check(LittleEndian(1.0_f32), "0000803f");
    check(true, "00000001");
    check("a\u{1f600}".to_owned(), "00000003 0061 d83d de00");
    check(Ascii("ab".into()), "00000002 6162");
    check(FederateHandle(9), "00000004 00000009");
    check(LogicalTime::integer(3), "00000008 0000000000000003");
}

#[test]
fn records_and_arrays_are_padded_between_their_parts() {
    check((1_u8, 2_i64, 3_u8), "01 00000000000000 0000000000000002 03");
    check(vec![1.0_f64], "00000001 00000000 3ff0000000000000");
    check((Vec::<f64>::new(), 1_u8), "00000000 01");
    check([(1_i32, 2_u8), (3, 4)], "00000001 02 000000 00000003 04");
    check(Motion::Gear(5), "0001 000000000000 05");
    check(Motion::Speed(0.0), "0002 000000000000 0000000000000000");
    check(Open::Count(7), "01 000000 00000002 0007");
}

#[test]
fn an_extendable_record_skips_what_it_does_not_know() {
    assert_eq!(<(Open, u8)>::decode(&bytes_of("09 000000 00000003 aabbcc 05")), Ok((Open::Other(9), 5)));
}

#[test]
fn bad_values_name_their_fault() {
    assert_eq!(Fuel::decode(&[0, 3]).unwrap_err().details, "3 is no Fuel");
    assert_eq!(Vec::<u64>::decode(&[0xff; 5]).unwrap_err().details, "4294967295 elements cannot fit in 1 bytes");
}

#[test]
fn arrays_are_read_to_a_depth_of_64() {
    #[derive(Debug)]
    struct Tree(Vec<Tree>);
    impl Encoding for Tree {
        const BOUNDARY: usize = 4;

        fn write(&self, encoder: &mut Encoder) {
            encoder.put(&self.0);
        }

        fn read(decoder: &mut Decoder<'_>) -> Result<Self> {
            decoder.get().map(Self)
        }
    }
    let nested = |depth| (1..depth).fold(Tree(Vec::new()), |inner, _| Tree(vec![inner])).encode();
    assert!(Tree::decode(&nested(64)).is_ok());
    assert_eq!(Tree::decode(&nested(65)).unwrap_err().kind, ExceptionKind::CouldNotDecode);
}
