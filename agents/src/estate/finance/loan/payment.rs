//! What a loan costs a month.

use crate::estate::finance::figures::Repayment;

/// How a loan is repaid, whatever its size.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    /// Percent a year.
    pub rate: f64,
    pub months: u32,
    pub repayment: Repayment,
}

impl Schedule {
    /// The first month's payment on one won.
    pub(super) fn factor(self) -> f64 {
        let interest = self.rate / 1200.0;
        let months = f64::from(self.months);
        match self.repayment {
            Repayment::InterestOnly => interest,
            Repayment::Level if interest > 1e-9 => {
                interest / (1.0 - (1.0 + interest).powf(-months))
            }
            Repayment::Level | Repayment::EqualPrincipal => interest + 1.0 / months,
        }
    }

    /// The first month's payment.
    pub(super) fn monthly(self, principal: u64) -> u64 {
        (principal as f64 * self.factor()).round() as u64
    }

    /// The first year's payments, or all of them if the loan is shorter.
    pub(super) fn yearly(self, principal: u64) -> f64 {
        let count = f64::from(self.months.min(12));
        let first = principal as f64 * self.factor();
        let monthly_fall = match self.repayment {
            Repayment::EqualPrincipal => {
                principal as f64 / f64::from(self.months) * self.rate / 1200.0
            }
            _ => 0.0,
        };
        count * (first - monthly_fall * (count - 1.0) / 2.0)
    }
}
