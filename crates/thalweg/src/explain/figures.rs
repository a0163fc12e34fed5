//! Numbers as people read them.

use std::time::Duration;

/// Rounded to the microsecond.
pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// With commas between thousands. Only an estimate can be too large to write out.
pub fn count(rows: f64) -> String {
    if rows >= 1e15 {
        return format!("{rows:.1e}");
    }
    let mut digits = format!("{rows:.0}");
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1 row`, `1,200 rows`.
pub fn counted(amount: f64, noun: &str) -> String {
    let ending = match noun {
        _ if amount.round() == 1.0 => "",
        "batch" => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(amount))
}

/// `parse 0.012 ms, bind 0.100 ms`.
pub fn times<'a>(times: impl IntoIterator<Item = (&'a str, Duration)>) -> String {
    let item = |(name, time)| format!("{name} {:.3} ms", milliseconds(time));
    times.into_iter().map(item).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_are_grouped_by_thousands() {
        let counts = [0.2, 999.0, 1000.0, 123_456.0, 1_234_567.0, 2e20].map(super::count);
        assert_eq!(counts, ["0", "999", "1,000", "123,456", "1,234,567", "2.0e20"]);
    }
}
