//! Whether a message asks about risk or about a loan. The two share many words: 대출 may be the
//! landlord's or the person's.

use super::lexicon::Class;
use super::roles::role_of;
use super::scan::Scan;
use crate::estate::finance::figures::{Figures, Role};

pub(super) const BURDENS: [Class; 4] = [Class::Lien, Class::Prior, Class::Seizure, Class::Claim];
const DEPOSITS: [Class; 2] = [Class::Deposit, Class::OwnDeposit];
const INCOMES: [Class; 3] = [Class::YearlyIncome, Class::MonthlyIncome, Class::Income];

/// What a turn about the person's own figures asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::estate) enum Subject {
    Risk,
    Loan,
}

/// A message whose subject is still to be told.
pub(super) struct Question<'a> {
    pub scan: &'a Scan<'a>,
    /// The label of each sum.
    pub labels: &'a [Option<usize>],
    pub earlier: &'a Figures,
    /// That of the last turn.
    pub subject: Option<Subject>,
}

impl Question<'_> {
    pub(super) fn is_about_risk(&self) -> bool {
        let scan = self.scan;
        if self.adds_burden() {
            return true;
        }
        let has_burden = scan.has_any(&BURDENS);
        // "전세 3억 괜찮을까요?"
        let is_uneasy =
            scan.has(Class::Worry) && self.is_of_tenancy() && (self.has_sum() || has_burden);
        if scan.has(Class::Risk) || is_uneasy {
            // "대출 4억은 위험할까요?" is about the loan.
            let varies_loan = self.subject == Some(Subject::Loan) && self.has_sum();
            let is_of_loan = self.names_loan() || self.is_calculation() || varies_loan;
            return self.is_of_tenancy() || !is_of_loan;
        }
        // "집값 5억에 전세 3억": two figures of a home ask for the ratio without saying so.
        let has_deposit = self.states(&DEPOSITS) && !self.is_filter();
        let is_laid_out = (has_deposit && (self.has_price() || has_burden))
            || (self.states(&BURDENS) && self.has_price());
        is_laid_out && !self.is_calculation() && !self.borrows()
    }

    pub(super) fn is_about_loan(&self) -> bool {
        self.is_calculation() || (self.names_loan() && !self.is_about_risk())
    }

    /// Whether a sum is a bound on prices, as in "5억 이하".
    pub(super) fn is_filter(&self) -> bool {
        let scan = self.scan;
        scan.numbers
            .sums
            .iter()
            .any(|sum| scan.beside(&sum.span, Class::Bound, 0))
    }

    /// Whether it tells of a burden on the home whose risk was asked about.
    fn adds_burden(&self) -> bool {
        let scan = self.scan;
        if self.is_calculation() {
            return false;
        }
        if self.earlier.deposit.is_some() && self.states(&BURDENS) {
            return true;
        }
        // "대출이 1억 있대요" tells of a lien, where "대출은?" asks for a loan.
        let tells = self.has_sum()
            || scan.has_any(&[Class::Owner, Class::None, Class::Release])
            || !scan.text.contains('?');
        self.subject == Some(Subject::Risk) && scan.has(Class::Loan) && tells && !self.borrows()
    }

    /// Whether it asks for a payment or a limit.
    fn is_calculation(&self) -> bool {
        let scan = self.scan;
        // "4억 4% 30년"
        let has_terms =
            self.has_sum() && !scan.numbers.percents.is_empty() && !scan.numbers.terms.is_empty();
        let asks_payment = scan.has_any(&[Class::Payment, Class::Rate]);
        let asks_limit = scan.has(Class::Limit);
        if self.names_loan() && (asks_payment || asks_limit) {
            return true;
        }
        // Interest and limits on a deposit alone are questions of law.
        let asks_cost = (asks_payment || has_terms) && !self.is_of_tenancy();
        // "연봉 6천이면 한도가 얼마예요?"
        let asks_own_limit = asks_limit && (self.states(&INCOMES) || scan.has(Class::Share));
        asks_cost || asks_own_limit
    }

    /// Whether a sum has one of these labels.
    fn states(&self, classes: &[Class]) -> bool {
        let mut labels = self.labels.iter().flatten();
        labels.any(|at| classes.contains(&self.scan.labels[*at].class))
    }

    fn has_sum(&self) -> bool {
        let mut sums = self.scan.numbers.sums.iter().zip(self.labels);
        sums.any(|(sum, label)| !sum.bare || label.is_some())
    }

    fn has_price(&self) -> bool {
        let mut sums = self.scan.numbers.sums.iter().zip(self.labels);
        self.states(&[Class::Value, Class::Home])
            || sums.any(|(sum, label)| sum.priced && label.is_none())
    }

    fn is_of_tenancy(&self) -> bool {
        self.scan.has_any(&DEPOSITS) || self.scan.has_any(&BURDENS)
    }

    fn names_loan(&self) -> bool {
        self.scan
            .has_any(&[Class::Loan, Class::JeonseLoan, Class::Programme])
    }

    /// Whether a loan in it is the person's own.
    fn borrows(&self) -> bool {
        let mut labels = self.scan.labels.iter();
        labels.any(|label| role_of(self.scan, label, true) == Some(Role::Principal))
    }
}
