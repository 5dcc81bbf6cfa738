//! IDL's `long double`, for which Rust has no stable type.

use std::fmt;

/// An IEEE 754 binary128 number. It keeps all its bits; convert it to `f64` to calculate.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct LongDouble(u128);

const FRACTION_BITS: u32 = 112;
const EXPONENT_ALL_ONES: u128 = 0x7fff;
const BIAS: i32 = 16383;

impl LongDouble {
    /// The number with this binary128 representation.
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    /// The binary128 representation.
    pub const fn to_bits(self) -> u128 {
        self.0
    }

    /// The same number, exactly.
    pub const fn from_f64(value: f64) -> Self {
        let bits = value.to_bits() as u128;
        let (sign, exponent, fraction) = (bits >> 63 << 127, (bits >> 52 & 0x7ff) as i32, bits & ((1 << 52) - 1));
        Self(match (exponent, fraction) {
            (0, 0) => sign,
            (0x7ff, _) => sign | EXPONENT_ALL_ONES << FRACTION_BITS | fraction << 60,
            (0, _) => {
                let top = fraction.ilog2();
                let exponent = (top as i32 - 1074 + BIAS) as u128;
                sign | exponent << FRACTION_BITS | (fraction ^ 1 << top) << (FRACTION_BITS - top)
            }
            _ => sign | ((exponent - 1023 + BIAS) as u128) << FRACTION_BITS | fraction << 60,
        })
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        let exponent = self.0 >> FRACTION_BITS & EXPONENT_ALL_ONES;
        let fraction = self.0 & ((1 << FRACTION_BITS) - 1);
        let magnitude = match exponent as i32 - BIAS {
            _ if exponent == EXPONENT_ALL_ONES && fraction != 0 => f64::NAN,
            1024.. => f64::INFINITY,
            ..-1100 => 0.0,
            power => {
                let two_to = |power: i32| f64::from_bits(((power + 1023) as u64) << 52);
                // In two steps, since 2^power itself may be subnormal.
                (fraction | 1 << FRACTION_BITS) as f64 * two_to(-112) * two_to(power / 2) * two_to(power - power / 2)
            }
        };
        if self.0 >> 127 == 1 { -magnitude } else { magnitude }
    }
}

impl From<f64> for LongDouble {
    fn from(value: f64) -> Self {
        Self::from_f64(value)
    }
}

impl fmt::Debug for LongDouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_f64().fmt(f)
    }
}
