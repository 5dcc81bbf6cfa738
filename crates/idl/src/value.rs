//! The values of constants: their literals and their arithmetic (IDL 4.2, 7.2.6 and 7.4.1.4.3).

use std::sync::Arc;

use trunkline_types::TypeId;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Character(char),
    Text(Arc<str>),
    Enumerator(TypeId, i32),
}

/// A failure is its cause, to which the caller adds the place.
type Outcome<T> = Result<T, String>;

impl Value {
    pub fn describe(&self) -> String {
        match self {
            Self::Boolean(value) => value.to_string().to_uppercase(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            Self::Character(value) => format!("{value:?}"),
            Self::Text(_) => "a string".into(),
            Self::Enumerator(..) => "an enumerator".into(),
        }
    }

    /// The number that stands for the value on the wire.
    pub fn ordinal(&self) -> Option<i128> {
        match self {
            Self::Boolean(value) => Some((*value).into()),
            Self::Integer(value) => Some(*value),
            Self::Character(value) => Some(u32::from(*value).into()),
            Self::Enumerator(_, value) => Some((*value).into()),
            Self::Float(_) | Self::Text(_) => None,
        }
    }

    pub fn float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Integer(value) => Some(*value as f64),
            _ => None,
        }
    }

    pub fn apply(&self, operator: &str, right: &Self) -> Outcome<Self> {
        if let (Some(left), Some(right)) = (self.ordinal(), right.ordinal()) {
            return arithmetic(left, operator, right).map(Self::Integer);
        }
        let result = match (self.float(), operator, right.float()) {
            (Some(left), "+", Some(right)) => left + right,
            (Some(left), "-", Some(right)) => left - right,
            (Some(left), "*", Some(right)) => left * right,
            (Some(_), "/", Some(0.0)) => return Err("division by zero".into()),
            (Some(left), "/", Some(right)) => left / right,
            _ => return Err(format!("`{operator}` does not apply to {} and {}", self.describe(), right.describe())),
        };
        if result.is_finite() { Ok(Self::Float(result)) } else { Err("the result is too large".into()) }
    }
}

/// How tightly a binary operator of C binds. IDL's are a subset.
pub fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

pub fn arithmetic(left: i128, operator: &str, right: i128) -> Outcome<i128> {
    let result = match operator {
        "/" | "%" if right == 0 => return Err("division by zero".into()),
        "<<" | ">>" if !(0..64).contains(&right) => return Err(format!("a shift must be 0 to 63 bits, not {right}")),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "<<" => left.checked_mul(1 << right),
        ">>" => Some(left >> right),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "&" => Some(left & right),
        "||" => Some((left != 0 || right != 0).into()),
        "&&" => Some((left != 0 && right != 0).into()),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "<" => Some((left < right).into()),
        ">" => Some((left > right).into()),
        "<=" => Some((left <= right).into()),
        ">=" => Some((left >= right).into()),
        _ => return Err(format!("`{operator}` is not an operator")),
    };
    result.ok_or_else(|| "the result is too large".into())
}

/// A number, with C's suffixes allowed. A fixed-point one becomes a float.
pub fn number(text: &str) -> Outcome<Value> {
    let lower = text.to_ascii_lowercase();
    let digits = lower.trim_end_matches(['u', 'l']);
    let integer = |digits: &str, radix: u32| u64::from_str_radix(digits, radix).ok().map(|n| Value::Integer(n.into()));
    let value = if let Some(digits) = digits.strip_prefix("0x") {
        integer(digits, 16)
    } else if let Some(digits) = digits.strip_prefix("0b") {
        integer(digits, 2)
    } else if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        integer(digits, if digits.starts_with('0') { 8 } else { 10 })
    } else {
        digits.trim_end_matches(['d', 'f']).parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float)
    };
    value.ok_or_else(|| format!("`{text}` is not a number that fits 64 bits"))
}

/// What a string or character literal stands for. An unknown escape is its second character, as in C compilers.
pub fn unquote(literal: &str) -> String {
    let literal = literal.strip_prefix('L').unwrap_or(literal);
    let mut rest = &literal[1..literal.len() - 1];
    let mut text = String::new();
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let Some(first) = escape.chars().next() else { return text };
        let code = |skip: usize, radix: u32, digits_max: usize| {
            let end = skip + escape[skip..].chars().take(digits_max).take_while(|c| c.is_digit(radix)).count();
            Some((char::from_u32(u32::from_str_radix(&escape[skip..end], radix).ok()?)?, end))
        };
        let (character, length) = match first {
            'x' => code(1, 16, 2),
            'u' => code(1, 16, 4),
            '0'..='7' => code(0, 8, 3),
            _ => "ntvbrfa".find(first).map(|index| (char::from(b"\n\t\x0b\x08\r\x0c\x07"[index]), 1)),
        }
        .unwrap_or((first, first.len_utf8()));
        text.push(character);
        rest = &escape[length..];
    }
    text + rest
}

pub fn character(literal: &str) -> Outcome<char> {
    unquote(literal).parse().map_err(|_| format!("{literal} is not one character"))
}
