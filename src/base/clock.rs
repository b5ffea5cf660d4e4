//! Wall time in seconds since 1970, and lengths of time as people write them.

use serde::Deserialize;
use std::fmt;

const UNITS: [(char, i64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];
const LONGEST: i64 = 3650 * 86_400;

pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// The local date, as 2027-01-31. jiff would first list every zone on the disk, which takes a hundred system calls.
pub(crate) fn today() -> String {
    let mut local = std::mem::MaybeUninit::<libc::tm>::zeroed();
    // SAFETY: both pointers are to live values, and zeros are a valid `tm`.
    let local = unsafe {
        libc::localtime_r(&(now() as _), local.as_mut_ptr());
        local.assume_init()
    };
    format!("{}-{:02}-{:02}", local.tm_year + 1900, local.tm_mon + 1, local.tm_mday)
}

/// A length of time in seconds, written like `90s`, `30m`, `2h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Span(pub(crate) i64);

impl Span {
    /// "2h": the time from now until `time`, in the largest unit of which about two are left.
    pub(crate) fn until(time: i64) -> String {
        let left = (time - now()).max(0);
        let (unit, size) =
            UNITS.into_iter().find(|(_, size)| left >= size * 2 - size / 30).unwrap_or(UNITS[3]);
        format!("{}{unit}", (left + size / 2) / size)
    }
}

impl std::str::FromStr for Span {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let written = written.trim().to_lowercase();
        let seconds = UNITS.iter().find_map(|(unit, size)| {
            written.strip_suffix(*unit)?.trim_end().parse::<i64>().ok()?.checked_mul(*size)
        });
        seconds
            .filter(|seconds| (1..=LONGEST).contains(seconds))
            .map(Self)
            .ok_or_else(|| "write a length of time like 90s, 30m, 2h or 7d, up to ten years".to_owned())
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        written.parse()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, size) = UNITS.into_iter().find(|(_, size)| self.0 % size == 0).unwrap_or(UNITS[3]);
        write!(formatter, "{}{unit}", self.0 / size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_span_needs_a_unit_and_a_sane_size() {
        assert_eq!(
            ["90s", "30m", " 2 H", "7d"].map(|span| span.parse::<Span>().unwrap().0),
            [90, 1800, 7200, 604_800]
        );
        for span in ["", "5", "h", "0s", "-1m", "1.5h", "99999999999999999d", "2 hours"] {
            assert!(span.parse::<Span>().is_err(), "{span}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(128))]
        #[test]
        fn a_span_reads_back_as_it_is_written(seconds in 1..LONGEST, junk in "\\PC{0,6}") {
            prop_assert_eq!(Span(seconds).to_string().parse(), Ok(Span(seconds)));
            prop_assert!(junk.parse::<Span>().map_or(true, |span| span.0 > 0));
        }
    }
}
