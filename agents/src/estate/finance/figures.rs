//! The figures that the person has stated, which last from turn to turn.

use serde::{Deserialize, Serialize};

use crate::estate::domain::LoanKind;

/// What a sum is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    Deposit,
    /// What the home is worth, or costs.
    Value,
    Burden(BurdenKind),
    /// The sum to borrow.
    Principal,
    /// For a year.
    Income,
    /// What other debts cost a month.
    OtherPayments,
    Cash,
    Rent,
}

/// What is paid before the person's deposit when the home is auctioned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum BurdenKind {
    Lien,
    EarlierDeposits,
    /// Seizures and unpaid taxes.
    Seizure,
    /// A trust, a provisional registration and the like.
    OtherClaim,
}

impl BurdenKind {
    pub(super) const ALL: [Self; 4] = [
        Self::Lien,
        Self::EarlierDeposits,
        Self::Seizure,
        Self::OtherClaim,
    ];
}

/// All that is known of one kind of burden on the home.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Burden {
    pub sums: Vec<u64>,
    /// There is one, or may be, whose amount was not given.
    pub unknown: bool,
    /// What is said to be paid off. It comes back if that falls through.
    pub released: u64,
    /// The total that the latest message replaced, which the person may have meant to add to.
    pub replaced: u64,
}

impl Burden {
    pub(super) fn total(&self) -> u64 {
        self.sums
            .iter()
            .fold(0, |total, won| total.saturating_add(*won))
    }

    /// Adds a sum, which also settles a burden whose amount was unknown.
    pub(super) fn add(&mut self, won: u64) {
        self.sums.push(won);
        self.unknown = false;
    }

    /// Removes the sum of this size. If there is none, the sums become one smaller total.
    pub(super) fn subtract(&mut self, won: u64) {
        match self.sums.iter().position(|sum| *sum == won) {
            Some(at) => {
                self.sums.remove(at);
            }
            None => self.sums = vec![self.total().saturating_sub(won)],
        }
        self.sums.retain(|sum| *sum > 0);
    }

    pub(super) fn release(&mut self, won: u64) {
        self.released = self.released.saturating_add(won.min(self.total()));
        self.subtract(won);
    }

    /// Counts again what was said to be paid off.
    pub(super) fn undo_release(&mut self) {
        if self.released > 0 {
            self.sums.push(std::mem::take(&mut self.released));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Repayment {
    Level,
    EqualPrincipal,
    InterestOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Buyer {
    NoHome,
    FirstHome,
    Owner,
}

/// Stored with the thread. Money is in won.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::estate) struct Figures {
    pub(super) deposit: Option<u64>,
    /// Of the home to rent.
    pub(super) value: Option<u64>,
    /// In the order of [`BurdenKind::ALL`].
    pub(super) burdens: [Burden; 4],
    /// Figures in a question on risk that have no role yet: the person's words, and the sum if it is one.
    pub(super) unplaced: Vec<(String, Option<u64>)>,

    pub(super) kind: Option<LoanKind>,
    /// Of the home to buy.
    pub(super) price: Option<u64>,
    pub(super) principal: Option<u64>,
    /// The sum to borrow, as a percentage of the price or deposit.
    pub(super) share: Option<f64>,
    pub(super) cash: Option<u64>,
    /// Percent a year.
    pub(super) rate: Option<f64>,
    pub(super) months: Option<u32>,
    pub(super) repayment: Option<Repayment>,
    pub(super) income: Option<u64>,
    pub(super) other_payments: Option<u64>,
    pub(super) buyer: Option<Buyer>,
    /// The home is outside the capital area, in no named place.
    pub(super) in_provinces: bool,
    /// The person asked about a state programme, which has rules of its own.
    pub(super) programme: bool,

    /// What a bare sum in a follow-up varies.
    pub(super) varied: Option<Role>,
}

impl Figures {
    /// The kind of loan that the person has named or implied.
    pub(in crate::estate) fn loan_kind(&self) -> Option<LoanKind> {
        self.kind
    }

    /// The sum that loan products are looked up for.
    pub(in crate::estate) fn loan_amount(&self) -> Option<u64> {
        self.principal
            .or(self.base(self.kind.unwrap_or(LoanKind::Mortgage)))
    }

    /// The stated price or deposit that a loan is for.
    pub(super) fn base(&self, kind: LoanKind) -> Option<u64> {
        match kind {
            LoanKind::Jeonse => self.deposit,
            LoanKind::Mortgage => self.price.or(self.value),
        }
    }

    pub(in crate::estate) fn deposit(&self) -> Option<u64> {
        self.deposit
    }

    /// The stated value or price of the home.
    pub(in crate::estate) fn value(&self) -> Option<u64> {
        self.value.or(self.price)
    }

    /// Forgets what belongs to one home to rent. The deposit and a loan's terms stay.
    pub(in crate::estate) fn forget_home(&mut self) {
        self.value = None;
        self.burdens = Default::default();
        self.unplaced.clear();
        self.in_provinces = false;
    }

    /// Forgets the stated price of the home to buy, so that a complex's own is used.
    pub(in crate::estate) fn forget_price(&mut self) {
        self.price = None;
    }

    pub(super) fn burden(&self, kind: BurdenKind) -> &Burden {
        &self.burdens[kind as usize]
    }

    pub(super) fn burden_mut(&mut self, kind: BurdenKind) -> &mut Burden {
        &mut self.burdens[kind as usize]
    }

    /// Where a role's single sum is kept. Burdens have several, and a rent is not kept.
    pub(super) fn slot(&mut self, role: Role, for_risk: bool) -> Option<&mut Option<u64>> {
        match role {
            Role::Deposit => Some(&mut self.deposit),
            Role::Value if for_risk => Some(&mut self.value),
            Role::Value => Some(&mut self.price),
            Role::Principal => Some(&mut self.principal),
            Role::Income => Some(&mut self.income),
            Role::OtherPayments => Some(&mut self.other_payments),
            Role::Cash => Some(&mut self.cash),
            Role::Burden(_) | Role::Rent => None,
        }
    }

    /// The role of the one figure that is this sum.
    pub(super) fn role_of(&self, won: u64) -> Option<Role> {
        let single = [
            (Role::Deposit, self.deposit),
            (Role::Value, self.value.or(self.price)),
            (Role::Principal, self.principal),
            (Role::Income, self.income),
            (Role::Cash, self.cash),
        ];
        let single = single
            .into_iter()
            .filter(|(_, sum)| *sum == Some(won))
            .map(|(role, _)| role);
        let burdens = BurdenKind::ALL
            .into_iter()
            .filter(|kind| self.burden(*kind).sums.contains(&won));
        only(single.chain(burdens.map(Role::Burden)))
    }
}

/// The item, if there is exactly one.
pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}

pub(super) fn percent_of(won: u64, percent: f64) -> u64 {
    (won as f64 * percent / 100.0).round() as u64
}
