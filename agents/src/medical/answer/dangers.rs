//! What a reply opens with: whom to call, what to do meanwhile, and the alerts.

use super::writer::{MAX_SHOWN, Writer};
use crate::medical::{Alert, AlertKind, protocol};

/// The most things to do that a reply lists. More would not be read.
const MAX_ACTIONS: usize = 3;

/// The actions that say whom to call themselves.
const OWN_OPENING: [&str; 2] = ["do_crisis", "do_safety"];

impl Writer<'_> {
    pub(super) fn emergency(&mut self) {
        let state = self.state;
        let mut actions = Vec::new();
        for alert in state
            .alerts
            .iter()
            .chain(&state.standing)
            .filter(|alert| alert.is_emergency())
        {
            let sign = alert.sign.as_deref().and_then(protocol::sign);
            // An alert that release 1 stored has no sign.
            let is_a_crisis = alert
                .about
                .iter()
                .any(|name| matches!(name.as_str(), "suicidal thoughts" | "self-harm"));
            let action = sign.map_or(if is_a_crisis { "do_crisis" } else { "do_call" }, |sign| {
                sign.action
            });
            if !actions.contains(&action) {
                actions.push(action);
            }
        }
        if actions.is_empty() {
            return;
        }
        if !state.is_emergency() {
            self.say("emergency_stands", &[]);
        } else if !actions.iter().all(|action| OWN_OPENING.contains(action)) {
            self.say("emergency", &[]);
        }
        // The general advice gives way to any particular one, and a crisis line is never left out.
        if actions.len() > 1 {
            actions.retain(|action| *action != "do_call");
        }
        for (position, action) in actions.into_iter().enumerate() {
            if position < MAX_ACTIONS || OWN_OPENING.contains(&action) {
                self.say(action, &[]);
            }
        }
        if !state.is_emergency() {
            self.say("how_to_lift", &[]);
        }
    }

    pub(super) fn alerts(&mut self) {
        let alerts = &self.state.alerts;
        for alert in alerts.iter().take(MAX_SHOWN) {
            let subject = self.subject_of(alert);
            self.say("alert", &[&subject, &alert.text, &alert.source]);
        }
        if alerts.len() > MAX_SHOWN {
            self.say("more_alerts", &[&(alerts.len() - MAX_SHOWN)]);
        }
        let is_about_a_drug =
            |alert: &Alert| !alert.is_emergency() && alert.kind != AlertKind::FamilyRisk;
        // A call to the pharmacist is no answer to an emergency.
        if alerts.iter().any(is_about_a_drug) && !self.is_in_danger() {
            self.say("ask_prescriber", &[]);
        }
    }

    /// What makes the danger, and whose it is. A finding is quoted as it was said.
    fn subject_of(&self, alert: &Alert) -> String {
        let person = alert.person.as_deref();
        let findings = self.state.triage.of(person);
        let profile = self
            .state
            .profiles()
            .find(|(name, _)| *name == person)
            .map(|(_, profile)| profile);
        let describe = |name: &String| {
            let finding = findings.iter().find(|finding| finding.name == *name);
            let fact = profile.and_then(|profile| profile.named(name));
            match (finding, fact) {
                (Some(finding), _) if alert.is_emergency() => format!("\"{}\"", finding.said),
                (_, Some(fact)) if fact.value.is_some() || fact.is_planned() => {
                    self.words.fact(fact)
                }
                _ => self.words.name(name),
            }
        };
        let parts: Vec<String> = alert.about.iter().map(describe).collect();
        match person {
            Some(person) => format!("{} ({})", parts.join(" + "), self.words.person(person)),
            None => parts.join(" + "),
        }
    }
}
