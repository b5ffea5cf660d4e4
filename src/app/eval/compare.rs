//! Adding rows up, and telling a difference from noise.

use super::{Attempt, Row};

/// A difference is within noise if chance alone would give one as large this often.
const SIGNIFICANCE: f64 = 0.05;

/// One side's sums over the cases that were scored.
pub(crate) struct Totals {
    pub(crate) cases: usize,
    pub(crate) solved: usize,
    pub(crate) steps: u64,
    pub(crate) tokens: u64,
    pub(crate) cost: Option<f64>,
    pub(crate) bytes_sent: u64,
}

impl Totals {
    pub(crate) fn of(rows: &[Row], side: fn(&Row) -> Option<&Attempt>) -> Self {
        let attempts = || rows.iter().filter(|row| row.is_scored()).filter_map(side);
        Self {
            cases: attempts().count(),
            solved: attempts().filter(|attempt| attempt.solved).count(),
            steps: attempts().map(|attempt| attempt.steps).sum(),
            tokens: attempts().map(|attempt| attempt.tokens).fold(0, u64::saturating_add),
            cost: attempts().map(|attempt| attempt.cost).sum(),
            bytes_sent: attempts().map(|attempt| attempt.bytes_sent).sum(),
        }
    }
}

/// The exact two-sided sign test, which for solved or not is McNemar's. It sets each case against itself, so
/// how hard the cases are does not enter, and one run that goes wild counts only once.
pub(crate) struct SignTest {
    /// The cases in which the other side's figure is above the baseline's, and those in which it is below.
    pub(crate) higher: usize,
    pub(crate) lower: usize,
}

impl SignTest {
    pub(crate) fn of<T: PartialOrd>(rows: &[Row], figure: fn(&Attempt) -> T) -> Self {
        let scored = || rows.iter().filter(|row| row.is_scored());
        let pairs = || scored().filter_map(|row| Some((figure(&row.baseline), figure(row.with.as_ref()?))));
        Self {
            higher: pairs().filter(|(baseline, with)| with > baseline).count(),
            lower: pairs().filter(|(baseline, with)| with < baseline).count(),
        }
    }

    pub(crate) fn of_solved(rows: &[Row]) -> Self {
        Self::of(rows, |attempt| attempt.solved)
    }

    /// How often a fair coin would split the differing cases at least this unevenly.
    pub(crate) fn p_value(&self) -> f64 {
        let differing = (self.higher + self.lower) as f64;
        // In logarithms, since half to the power of a thousand cases is too small for a float.
        let mut log_chance = differing * 0.5_f64.ln();
        let mut tail = 0.0;
        for heads in 0..=self.higher.min(self.lower) {
            tail += log_chance.exp();
            log_chance += ((differing - heads as f64) / (heads + 1) as f64).ln();
        }
        (2.0 * tail).min(1.0)
    }

    pub(crate) fn is_within_noise(&self) -> bool {
        self.p_value() >= SIGNIFICANCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_is_both_tails_of_the_binomial() {
        for (higher, lower, wanted) in [
            (0, 0, 1.0),
            (3, 3, 1.0),
            (5, 0, 2.0 / 32.0),
            (0, 6, 2.0 / 64.0),
            (8, 1, 20.0 / 512.0),
            (2, 10, 158.0 / 4096.0),
            (1500, 1500, 1.0),
        ] {
            let p = SignTest { higher, lower }.p_value();
            assert!((p - wanted).abs() < 1e-9, "{higher} to {lower} gave {p}");
        }
        assert!(SignTest { higher: 5, lower: 0 }.is_within_noise());
        assert!(!SignTest { higher: 6, lower: 0 }.is_within_noise());
    }
}
