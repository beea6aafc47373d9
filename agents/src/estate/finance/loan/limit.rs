//! The largest mortgage that the table allows, and what the table leaves out.

use super::case::{Case, rounded};
use super::payment::Schedule;
use super::table::Zone;
use crate::estate::finance::figures::{Buyer, Repayment, only, percent_of};

impl Case<'_> {
    /// Adds the lines on the limit, and returns it if the table gives one answer.
    pub(super) fn limit(&self, lines: &mut Vec<String>) -> Option<u64> {
        let language = self.language;
        let limits = match self.context.limits {
            Ok(limits) => limits,
            Err(error) => {
                lines.push(say!(
                    language,
                    "한도표를 읽지 못해 한도는 계산하지 않았습니다: {error}",
                    "No limit is given, as the table cannot be read: {error}"
                ));
                return None;
            }
        };
        let date = &limits.date;
        if self.figures.buyer == Some(Buyer::Owner) {
            lines.push(say!(
                language,
                "한도표({date} 기준)는 무주택자용이라, 집이 있는 경우의 한도는 계산하지 않습니다. 대출이 줄거나 막힐 수 있으니 은행에 확인하세요.",
                "The table of {date} is for buyers with no other home, so it gives no limit for you. An owner may get less or nothing; ask a bank."
            ));
            return None;
        }
        let has_income = self.figures.income.is_some();
        if self.base.is_none() && !(has_income && self.schedule.is_some()) {
            lines.push(say!(
                language,
                "집값과 지역을 알려 주시면 한도({date} 기준)를 계산해 드립니다.",
                "Give the price and the place for the limit as of {date}."
            ));
            return None;
        }
        let zones = match self.context.region {
            _ if self.figures.in_provinces => limits.elsewhere(),
            region => limits.zones(region),
        };
        if zones.is_empty() {
            lines.push(say!(
                language,
                "한도표({date} 기준)에 없는 지역입니다.",
                "The table of {date} does not cover that place."
            ));
            return None;
        }

        let place = self.context.region.filter(|_| !self.figures.in_provinces);
        let place = place
            .map(|region| format!("{region}, "))
            .unwrap_or_default();
        lines.push(say!(
            language,
            "한도 ({place}{date} 대책, 무주택자 기준):",
            "Limit ({place}measures of {date}, for a buyer with no other home):"
        ));
        let mut found: Vec<_> = zones
            .iter()
            .map(|zone| self.limit_in(zone, limits.dsr, lines))
            .collect();
        found.dedup();
        if found.len() > 1 {
            lines.push(say!(
                language,
                "지역에 따라 다릅니다. 집이 어느 시·구에 있나요?",
                "It depends on the place. Which city and district is the home in?"
            ));
        }
        self.add_caveats(lines);
        // Without a price, the limit by income is only a ceiling, which is still what was asked.
        only(found.into_iter())
    }

    /// Says what the limit does not take into account.
    fn add_caveats(&self, lines: &mut Vec<String>) {
        let language = self.language;
        if self.base.is_none() {
            lines.push(say!(
                language,
                "집값에 따른 한도는 반영하지 못했습니다. 집값은 얼마인가요?",
                "The price may reduce it. What does the home cost?"
            ));
        } else if self.figures.income.is_none() || self.schedule.is_none() {
            lines.push(say!(
                language,
                "소득에 따른 한도(DSR)는 반영하지 못했습니다. 연소득과 금리를 알려 주시면 계산합니다.",
                "The limit by income (DSR) is not applied. It needs your income and a rate."
            ));
        }
        if self.figures.buyer == Some(Buyer::FirstHome) {
            lines.push(say!(
                language,
                "생애최초 우대는 한도표에 없어 반영하지 않았습니다. 실제 한도는 더 클 수 있습니다.",
                "The table has no terms for first-time buyers, who may get more."
            ));
        }
    }

    /// The limits by price, by the cap and by income that can be worked out, each with its name.
    fn bounds_in(&self, zone: &Zone, dsr: f64) -> Vec<(String, u64)> {
        let language = self.language;
        let mut bounds = Vec::new();
        if let Some(price) = self.base {
            let share = zone.share;
            let most = percent_of(price, share);
            bounds.push((
                say!(language, "집값의 {share}%", "{share}% of the price"),
                most,
            ));
        }
        if let Some(cap) = zone.cap(self.base.unwrap_or(0)) {
            bounds.push((say!(language, "상한", "the cap"), cap));
        }
        if let (Some(income), Some(schedule)) = (self.figures.income, self.schedule) {
            let rate = rounded(schedule.rate + zone.stress);
            let stressed = Schedule {
                rate,
                repayment: Repayment::Level,
                ..schedule
            };
            // What a month's income leaves for this loan.
            let room =
                income as f64 * dsr / 1200.0 - self.figures.other_payments.unwrap_or(0) as f64;
            let most = (room.max(0.0) / stressed.factor()).round() as u64;
            let term = self.term(schedule.months);
            let name = say!(
                language,
                "DSR {dsr}% (스트레스 금리 {rate}%, {term})",
                "a DSR of {dsr}% (stressed at {rate}%, {term})"
            );
            bounds.push((name, most));
        }
        bounds
    }

    /// The least of the limits in one zone.
    fn limit_in(&self, zone: &Zone, dsr: f64, lines: &mut Vec<String>) -> u64 {
        let language = self.language;
        let bounds = self.bounds_in(zone, dsr);
        let least = bounds.iter().map(|(_, won)| *won).min().unwrap_or(0);
        let bounds: Vec<_> = bounds
            .iter()
            .map(|(name, won)| format!("{name} {}", self.money(*won)))
            .collect();
        let sum = self.money(least);
        let bounds = bounds.join("; ");
        let name = &zone.name;
        let english = zone.english_name.as_ref().unwrap_or(&zone.name);
        lines.push(say!(
            language,
            "- {name}: {sum} ← {bounds}",
            "- {english}: {sum}, the least of {bounds}"
        ));
        if let (Some(years), Some(months)) = (zone.longest_years, self.figures.months)
            && months > years.saturating_mul(12)
        {
            lines.push(say!(
                language,
                "  이 지역의 만기는 최장 {years}년입니다.",
                "  Terms there are at most {years} years."
            ));
        }
        least
    }
}
