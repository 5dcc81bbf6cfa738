//! Sizes and durations as people write them.

use std::time::Duration;

/// Longer than any sensible setting, and short enough that no deadline overflows.
const DURATION_MS_MAX: f64 = 100.0 * 365.0 * 86_400_000.0;

/// Separates `1.5 GB` into its number and its unit in lower case.
fn split(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number = number.trim().replace('_', "").parse().ok().filter(|number: &f64| *number >= 0.0)?;
    Some((number, unit.to_lowercase()))
}

/// As in ActiveMQ, a kilobyte is 1,024 bytes, and a bare number counts bytes.
pub(super) fn size_within(text: &str, min_bytes: usize, max_bytes: usize) -> Result<usize, String> {
    let size_bytes = split(text).and_then(|(number, unit)| {
        let power = ["", "k", "m", "g", "t"].iter().position(|prefix| {
            unit.strip_prefix(prefix).is_some_and(|rest| matches!(rest, "" | "b" | "ib" | "byte" | "bytes"))
        })?;
        Some((number * 1024_f64.powi(power as i32)) as usize)
    });
    match size_bytes {
        None => Err(format!("{text:?} is not a size; write a number and a unit, such as \"128MB\" or \"2GB\"")),
        Some(size) if size < min_bytes => Err(format!("{text:?} is too small; the least is {}", show_size(min_bytes))),
        Some(size) if size > max_bytes => Err(format!("{text:?} is too large; the most is {}", show_size(max_bytes))),
        Some(size) => Ok(size),
    }
}

fn show_size(size_bytes: usize) -> String {
    if size_bytes >= 1 << 20 { format!("{}MB", size_bytes >> 20) } else { format!("{size_bytes}B") }
}

/// A bare number is refused: ActiveMQ would read milliseconds, and most people mean seconds.
pub(super) fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration_ms = split(text).and_then(|(number, unit)| {
        let unit_ms = match unit.as_str() {
            "ms" | "millisecond" | "milliseconds" => 1,
            "s" | "sec" | "secs" | "second" | "seconds" => 1000,
            "m" | "min" | "mins" | "minute" | "minutes" => 60_000,
            "h" | "hour" | "hours" => 3_600_000,
            "d" | "day" | "days" => 86_400_000,
            _ => return None,
        };
        Some(number * f64::from(unit_ms))
    });
    match duration_ms {
        None => {
            Err(format!("{text:?} is not a duration; write a number and a unit, such as \"500ms\", \"10s\" or \"2h\""))
        }
        Some(duration_ms @ 1.0..=DURATION_MS_MAX) => Ok(Duration::from_millis(duration_ms as u64)),
        Some(_) => Err(format!("{text:?} is out of range; a duration is from 1ms to 100 years")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_any_case_and_spacing() {
        for text in ["128MB", " 128 mb ", "128m", "128 MiB", "0.125GB", "134217728", "131_072 kb"] {
            assert_eq!(size_within(text, 0, usize::MAX), Ok(128 << 20), "{text}");
        }
        for text in ["", "MB", "-1MB", "1,5GB", "12 parsecs", "1e9", "inf", "NaN"] {
            assert!(size_within(text, 0, usize::MAX).is_err(), "{text}");
        }
        assert!(size_within("2GB", 0, 1 << 30).is_err_and(|error| error.contains("1024MB")));
    }

    #[test]
    fn durations_need_a_unit() {
        assert_eq!(parse_duration("1.5 S"), Ok(Duration::from_millis(1500)));
        assert_eq!(parse_duration("2 hours"), Ok(Duration::from_secs(7200)));
        assert!(["10", "0s", "soon", "999999999d"].iter().all(|text| parse_duration(text).is_err()));
    }
}
