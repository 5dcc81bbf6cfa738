//! Filters and queries on serialized samples. `docs/dds-filters.md` describes the language.

use std::cell::Cell;
use std::cmp::Ordering;

use trunkline_filter::Operand;
use trunkline_filter::sql::{FieldKind, Query, Record, Schema, SqlError};
use trunkline_types::{Codec, FieldPath, Kind, Primitive, Scalar, Type};

/// Why a filter or a query is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid {noun} at character {}: {}", error.position, error.cause)]
pub struct FilterError {
    noun: &'static str,
    error: SqlError,
}

impl FilterError {
    fn of_filter(error: SqlError) -> Self {
        Self { noun: "filter", error }
    }

    pub(crate) fn of_query(error: SqlError) -> Self {
        Self { noun: "query", error }
    }

    /// Where in the expression the fault is. Counts characters from 1.
    pub fn position(&self) -> usize {
        self.error.position
    }

    /// What is wrong, without the position.
    pub fn cause(&self) -> &str {
        &self.error.cause
    }
}

/// An expression with its parameters, compiled for one type.
#[derive(Debug)]
pub struct ContentFilter {
    query: Query,
    fields: Fields,
}

impl ContentFilter {
    pub(crate) fn compile(codec: &Codec, expression: &str, parameters: &[String]) -> Result<Self, FilterError> {
        let mut fields = Fields { codec: codec.clone(), paths: Vec::new() };
        let query = Query::compile(expression, parameters, &mut fields).map_err(FilterError::of_filter)?;
        Ok(Self { query, fields })
    }

    /// False if a field that decides it cannot be decoded.
    pub(crate) fn passes(&self, payload: &[u8]) -> bool {
        let sample = self.fields.of(payload);
        self.query.matches(&sample) && !sample.is_damaged.get()
    }

    /// Whether there is an `ORDER BY`.
    pub(crate) fn is_ordered(&self) -> bool {
        self.query.is_ordered()
    }

    pub(crate) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.query.compare(&self.fields.of(a), &self.fields.of(b))
    }
}

/// Checks a filter ahead of its use. Without a type it finds only a fault that no kind of field would cure.
pub fn check_filter(codec: Option<&Codec>, expression: &str) -> Result<(), FilterError> {
    match codec {
        Some(codec) => ContentFilter::compile(codec, expression, &[]).map(drop),
        None => check_syntax(expression, &[]).map(drop).map_err(FilterError::of_filter),
    }
}

/// Returns whether it is known to have an `ORDER BY`.
pub(crate) fn check_syntax(expression: &str, parameters: &[String]) -> Result<bool, SqlError> {
    /// Gives each field the kind that the next digit of a number in base 3 names.
    struct Guess(u32, u32);
    impl Schema for Guess {
        fn field(&mut self, _: &str) -> Result<FieldKind, String> {
            let kind = [FieldKind::Number, FieldKind::Text, FieldKind::Boolean][self.0 as usize % 3].clone();
            (self.0, self.1) = (self.0 / 3, self.1 + 1);
            Ok(kind)
        }
    }
    const GUESSED_FIELDS_MAX: u32 = 6;
    let mut faults = Vec::new();
    for mut guess in (0..3_u32.pow(GUESSED_FIELDS_MAX)).map(|number| Guess(number, 0)) {
        match Query::compile(expression, parameters, &mut guess) {
            Err(fault) if guess.1 <= GUESSED_FIELDS_MAX => faults.push(fault),
            outcome => return Ok(outcome.is_ok_and(|query| query.is_ordered())),
        }
    }
    faults.into_iter().max_by_key(|fault| fault.position).map_or(Ok(false), Err)
}

/// The fields that an expression names.
#[derive(Debug)]
struct Fields {
    codec: Codec,
    paths: Vec<FieldPath>,
}

impl Fields {
    fn of<'a>(&'a self, payload: &'a [u8]) -> Sample<'a> {
        Sample { fields: self, payload, is_damaged: Cell::new(false) }
    }
}

impl Schema for Fields {
    fn field(&mut self, path: &str) -> Result<FieldKind, String> {
        let path = self.codec.field(path).map_err(|error| error.to_string())?;
        let kind = kind_of(&self.codec, &path);
        self.paths.push(path);
        Ok(kind)
    }
}

pub(crate) fn kind_of(codec: &Codec, path: &FieldPath) -> FieldKind {
    match path.ty() {
        Type::Primitive(Primitive::Boolean) => FieldKind::Boolean,
        Type::Primitive(Primitive::Char8 | Primitive::Char16) => FieldKind::Char,
        Type::Primitive(Primitive::Float32) => FieldKind::Float,
        Type::String { .. } | Type::WString { .. } => FieldKind::Text,
        Type::Named(id) if let Kind::Enum(enumeration) = &codec.ty().set().get(*id).kind => {
            FieldKind::Enumeration(enumeration.literals.iter().map(|one| (one.name.clone(), one.value)).collect())
        }
        _ => FieldKind::Number,
    }
}

#[inline]
pub(crate) fn operand_of(scalar: Scalar<'_>) -> Operand<'_> {
    match scalar {
        Scalar::Absent => Operand::Null,
        Scalar::Boolean(value) => Operand::Bool(value),
        Scalar::Signed(value) => Operand::Long(value),
        Scalar::Unsigned(value) => Operand::unsigned(value),
        Scalar::Float(value) => Operand::Double(value),
        Scalar::Char(value) => Operand::Long(u32::from(value).into()),
        Scalar::Text(text) => Operand::Text(text),
        Scalar::Enumerator { value, .. } => Operand::Long(value.into()),
    }
}

struct Sample<'a> {
    fields: &'a Fields,
    payload: &'a [u8],
    is_damaged: Cell<bool>,
}

impl Record for Sample<'_> {
    fn field(&self, slot: usize) -> Operand<'_> {
        match self.fields.codec.read_field(self.payload, &self.fields.paths[slot]) {
            Ok(scalar) => operand_of(scalar),
            Err(_) => {
                self.is_damaged.set(true);
                Operand::Null
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use trunkline_types::{ByteOrder, DdsType, Encoding, encode, type_of};

    use super::*;

    #[derive(DdsType)]
    #[dds(crate = "trunkline_types")]
    enum Level {
        Low,
        High,
    }

    #[derive(DdsType)]
    #[dds(crate = "trunkline_types")]
    struct Stop {
        name: String,
    }

    #[derive(DdsType)]
    #[dds(crate = "trunkline_types", appendable)]
    struct Trip {
        id: u64,
        level: Level,
        grade: char,
        late: bool,
        load: f32,
        driver: Option<i16>,
        stops: Vec<Stop>,
    }

    fn trip(id: u64) -> Vec<u8> {
        let stops = vec![Stop { name: "Oslo".into() }];
        let trip = Trip { id, level: Level::High, grade: 'é', late: true, load: 0.1, driver: None, stops };
        let mut payload = Vec::new();
        encode(&trip, Encoding::Xcdr2, ByteOrder::Big, &mut payload).unwrap();
        payload
    }

    fn filter(expression: &str) -> Result<ContentFilter, FilterError> {
        ContentFilter::compile(&Codec::new(type_of::<Trip>().unwrap()).unwrap(), expression, &["Oslo".into()])
    }

    #[test]
    fn every_kind_of_field_is_read() {
        let tests = ["id = 0xffffffffffffffff", "level = High", "grade = 'é'", "late", "load = 0.1", "driver IS NULL"];
        for test in tests.into_iter().chain(["stops[0].name = %0", "stops[1].name IS NULL"]) {
            assert!(filter(test).unwrap().passes(&trip(u64::MAX)), "{test}");
            assert!(!filter(&format!("NOT {test}")).unwrap().passes(&trip(u64::MAX)), "{test}");
        }
    }

    #[test]
    fn a_damaged_sample_does_not_pass() {
        assert!(!filter("driver IS NULL").unwrap().passes(&trip(1)[..12]));
    }

    #[test]
    fn samples_are_ordered() {
        let query = filter("late ORDER BY level, id").unwrap();
        assert!(query.is_ordered());
        assert_eq!(query.compare(&trip(u64::MAX), &trip(1)), Ordering::Greater);
    }

    #[test]
    fn a_field_must_be_a_scalar_of_the_type() {
        let error = filter("late AND stops[0].nme = 'x'").unwrap_err();
        assert_eq!((error.position(), error.cause().contains("no member `nme`")), (10, true));
        assert!(filter("stops = 1").unwrap_err().cause().contains("it has parts"));
    }
}
