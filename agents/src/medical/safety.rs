//! The dangers of one person's medicines, and the risks that run in their family.
//!
//! What no table lists is never called safe.

use std::collections::{HashMap, HashSet};

use super::knowledge::{Id, Knowledge, Level};
use super::labels::LabelInteraction;
use super::rule::Evidence;
use super::table::{each, listed, rows};
use super::wording::Words;
use super::{Alert, AlertKind, Fact, Kind, Profile, Status};

const DUR: &str = "KIDS DUR";

/// The rows of `dangers.tsv`: the kind, the rule, the warning in English and in Korean, and the source.
pub(super) fn rules() -> impl Iterator<Item = [&'static str; 5]> {
    rows(include_str!("tables/dangers.tsv"))
}

/// Checks one profile against the built-in rules, the public tables and the labels.
pub(super) struct Check<'a> {
    knowledge: &'a Knowledge,
    profile: &'a Profile,
    words: Words<'a>,
    /// The current drugs that the lexicon has, and alcohol.
    drugs: Vec<(Id, &'a Fact)>,
    /// A pregnancy counts while it is only planned, since the harm is done in its first weeks.
    pregnancy: Option<Fact>,
}

impl<'a> Check<'a> {
    pub(super) fn new(knowledge: &'a Knowledge, profile: &'a Profile, words: Words<'a>) -> Self {
        let mut drugs = Vec::new();
        for fact in profile.facts.iter().filter(|fact| fact.holds()) {
            let name = match fact.kind {
                Kind::Medication => &fact.name,
                Kind::Lifestyle if fact.name == "alcohol" => "ethanol",
                _ => continue,
            };
            drugs.extend(knowledge.lexicon.find(name).map(|id| (id, fact)));
        }
        let counts =
            |fact: &&Fact| fact.kind == Kind::Pregnancy && (fact.holds() || fact.is_planned());
        let pregnancy = profile.facts.iter().find(counts);
        let pregnancy = pregnancy.map(|fact| Fact {
            status: Status::Present,
            ..fact.clone()
        });
        Self {
            knowledge,
            profile,
            words,
            drugs,
            pregnancy,
        }
    }

    /// Every danger, the gravest kind first. Where both have one, a public table names the source and our rule says why.
    pub(super) fn alerts(&self) -> Vec<Alert> {
        let mut alerts: Vec<Alert> = Vec::new();
        let mut positions = HashMap::new();
        for alert in [
            self.interactions(),
            self.contraindications(),
            self.allergies(),
        ]
        .concat()
        {
            positions.entry(alert.key()).or_insert_with(|| {
                alerts.push(alert);
                alerts.len() - 1
            });
        }
        let mut explained = HashSet::new();
        for alert in self.by_our_rules() {
            if !explained.insert(alert.key()) {
                continue;
            }
            match positions.get(&alert.key()) {
                // A label's own sentence stays with the label as its source.
                Some(&at) if alerts[at].text.contains('"') => alerts[at] = alert,
                Some(&at) => alerts[at].text = alert.text,
                None => alerts.push(alert),
            }
        }
        alerts.sort_by_key(|alert| alert.kind);
        alerts
    }

    fn listed_alert(&self, kind: AlertKind, about: &[&Fact], source: &str, phrase: &str) -> Alert {
        new_alert(kind, about, source, self.words.say(phrase, &[]))
    }

    fn by_our_rules(&self) -> Vec<Alert> {
        let facts = self
            .profile
            .facts
            .iter()
            .filter(|fact| fact.kind != Kind::Pregnancy);
        let evidence = Evidence::new(&self.knowledge.lexicon, facts.chain(&self.pregnancy));
        let mut alerts = Vec::new();
        for [kind, rule, english, korean, source] in rules() {
            for facts in evidence.matches(rule) {
                let kind = serde_json::from_value(kind.into()).expect("a test reads every rule");
                alerts.push(new_alert(
                    kind,
                    &facts,
                    source,
                    self.words.pick(english, korean).into(),
                ));
            }
        }
        alerts
    }

    /// The facts for all of these ingredients, if all are taken.
    fn taken(&self, ingredients: &[Id]) -> Option<Vec<&'a Fact>> {
        let fact_of = |id: &Id| {
            self.drugs
                .iter()
                .find(|(drug, _)| drug == id)
                .map(|&(_, fact)| fact)
        };
        ingredients.iter().map(fact_of).collect()
    }

    /// Each two drugs, the lower id first. The ingredients of one product are meant to go together, and are left out.
    fn pairs(&self) -> Vec<((Id, Id), [&'a Fact; 2])> {
        let mut pairs = Vec::new();
        for (at, &(a, first)) in self.drugs.iter().enumerate() {
            for &(b, second) in &self.drugs[at + 1..] {
                let are_one_product = first.product.is_some() && first.product == second.product;
                if a != b && !are_one_product {
                    pairs.push(((a.min(b), a.max(b)), [first, second]));
                }
            }
        }
        pairs
    }

    /// What the labels say of two drugs.
    fn in_labels(&self, [a, b]: [&Fact; 2]) -> Option<LabelInteraction> {
        let Knowledge {
            lexicon, labels, ..
        } = self.knowledge;
        labels.interaction(lexicon, &a.name, &b.name, self.words.korean)
    }

    fn interactions(&self) -> Vec<Alert> {
        let lists = &self.knowledge.lists;
        let mut alerts = Vec::new();
        for (pair, facts) in self.pairs() {
            match lists.pairs.get(&pair) {
                Some(Level::Major) => alerts.push(self.listed_alert(
                    AlertKind::Interaction,
                    &facts,
                    "DDInter",
                    "listed_major",
                )),
                Some(_) => {}
                None => {
                    let found = self.in_labels(facts).filter(|found| found.is_alert);
                    alerts.extend(found.map(|found| {
                        new_alert(AlertKind::Interaction, &facts, &found.source, found.text)
                    }));
                }
            }
        }
        for [a, b] in &lists.combinations {
            let Some((mut facts, more)) = self.taken(a).zip(self.taken(b)) else {
                continue;
            };
            for fact in more {
                if !facts.contains(&fact) {
                    facts.push(fact);
                }
            }
            // A side within the other is the same medicine, for all that a profile can tell.
            if facts.len() > a.len().max(b.len()) {
                alerts.push(self.listed_alert(
                    AlertKind::Interaction,
                    &facts,
                    DUR,
                    "listed_combination",
                ));
            }
        }
        alerts
    }

    fn contraindications(&self) -> Vec<Alert> {
        let Knowledge { lexicon, lists, .. } = self.knowledge;
        let mut alerts = Vec::new();
        let mut raise_if_taken = |ingredients: &[Id], with: &Fact, source, phrase| {
            if let Some(drugs) = self.taken(ingredients) {
                let about = [&drugs[..], &[with]].concat();
                alerts.push(self.listed_alert(AlertKind::Contraindication, &about, source, phrase));
            }
        };
        if let Some(pregnancy) = &self.pregnancy {
            for drug in &lists.in_pregnancy {
                raise_if_taken(drug, pregnancy, DUR, "listed_pregnancy");
            }
        }
        for age in self.profile.of(Kind::Age) {
            for (drug, ages) in &lists.by_age {
                if age.number().is_some_and(|years| ages.contains(&years)) {
                    raise_if_taken(drug, age, DUR, "listed_age");
                }
            }
        }
        for condition in self.profile.of(Kind::Condition) {
            let lineage = lexicon.lineage(&condition.name);
            for &(drug, _) in &self.drugs {
                let mut listed = lists.with_condition.get(&drug).into_iter().flatten();
                if listed.any(|disease| lineage.contains(disease)) {
                    raise_if_taken(&[drug], condition, "DDInter 2.0", "listed_condition");
                }
            }
        }
        alerts
    }

    fn allergies(&self) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for allergy in self.profile.of(Kind::Allergy) {
            for drug in self.profile.of(Kind::Medication) {
                if let Some(source) = self.source_of_allergy(&allergy.name, &drug.name) {
                    alerts.push(self.listed_alert(
                        AlertKind::Allergy,
                        &[drug, allergy],
                        source,
                        "allergic",
                    ));
                }
            }
        }
        alerts
    }

    /// Who says that an allergy to `allergen` extends to `drug`, if anyone does.
    fn source_of_allergy(&self, allergen: &str, drug: &str) -> Option<&'static str> {
        let Knowledge { lexicon, lists, .. } = self.knowledge;
        let lineage = lexicon.lineage(allergen);
        let names = lineage.iter().map(|&id| lexicon[id].name.as_str());
        let mut our_classes = names.filter(|name| listed("allergy_class", name));
        if lexicon.is_a(drug, allergen) || our_classes.any(|class| lexicon.is_a(drug, class)) {
            return Some("FDA labels, contraindications");
        }
        let allergens_classes = lists.classes.get(&lexicon.find(allergen)?)?;
        let drugs_classes = lists.classes.get(&lexicon.find(drug)?)?;
        drugs_classes
            .iter()
            .any(|class| allergens_classes.contains(class))
            .then_some("DrugCentral")
    }

    /// The lesser cautions that involve a fact of this turn.
    pub(super) fn notes(&self, turn: u32) -> Vec<String> {
        let lists = &self.knowledge.lists;
        let mut notes = Vec::new();
        for (pair, facts) in self.pairs() {
            if facts.iter().all(|fact| fact.turn != turn) {
                continue;
            }
            let names = self.words.names(facts.map(|fact| &fact.name));
            let effect = lists.same_effect.get(&pair.0);
            let level = lists.pairs.get(&pair);
            if level == Some(&Level::Moderate) {
                notes.push(self.words.say("moderate", &[&names]));
            } else if effect.is_some() && effect == lists.same_effect.get(&pair.1) {
                notes.push(self.words.say("duplicate", &[&names]));
            } else if level.is_none() {
                notes.extend(
                    self.in_labels(facts)
                        .filter(|found| !found.is_alert)
                        .map(|found| found.text),
                );
            }
        }
        if let Some(age) = self
            .profile
            .of(Kind::Age)
            .find(|age| age.number() >= Some(65.0))
        {
            for (id, drug) in &self.drugs {
                if lists.in_old_age.contains(id) && drug.turn.max(age.turn) == turn {
                    notes.push(
                        self.words
                            .say("listed_elderly", &[&self.words.name(&drug.name)]),
                    );
                }
            }
        }
        notes
    }

    /// The current drugs that no interaction table, rule or label covers.
    pub(super) fn unchecked(&self) -> Vec<String> {
        let Knowledge {
            lexicon,
            lists,
            labels,
            ..
        } = self.knowledge;
        let interactions = rules().filter(|[kind, ..]| *kind == "interaction");
        let in_our_rules: HashSet<&str> = interactions
            .flat_map(|[_, rule, ..]| rule.split(" + "))
            .flat_map(each)
            .collect();
        let drugs = self.profile.of(Kind::Medication);
        let is_covered = |drug: &Fact| {
            let is_in_a_table = lexicon
                .find(&drug.name)
                .is_some_and(|id| lists.covered.contains(&id));
            let is_in_a_rule = lexicon
                .lineage(&drug.name)
                .iter()
                .any(|&id| in_our_rules.contains(&*lexicon[id].name));
            // "My blood pressure pill", once they have said that it is amlodipine.
            let has_a_member = drugs
                .clone()
                .any(|other| other.name != drug.name && lexicon.is_a(&other.name, &drug.name));
            is_in_a_table || is_in_a_rule || has_a_member || labels.has(lexicon, &drug.name)
        };
        drugs
            .clone()
            .filter(|drug| !is_covered(drug))
            .map(|drug| drug.name.clone())
            .collect()
    }
}

fn new_alert(kind: AlertKind, about: &[&Fact], source: &str, text: String) -> Alert {
    Alert {
        kind,
        about: about.iter().map(|fact| fact.name.clone()).collect(),
        source: source.into(),
        text,
        person: None,
        sign: None,
    }
}

/// A profile's `urgency`, from 0 to 1: its worst symptom, a high pressure and its gravest alert, added up.
pub(super) fn concern(profile: &Profile, person: Option<&str>, alerts: &[Alert]) -> f64 {
    let of_symptom = |symptom: &Fact| 0.1 + 0.03 * f64::from(symptom.intensity.unwrap_or(0));
    let of_alert = |alert: &Alert| match alert.kind {
        AlertKind::RedFlag | AlertKind::CriticalVital => 1.0,
        AlertKind::FamilyRisk => 0.15,
        _ => 0.4,
    };
    let mut pressures = profile.facts.iter().filter_map(Fact::pressure);
    let has_high_pressure =
        pressures.any(|(systolic, diastolic)| systolic >= 140.0 || diastolic >= Some(90.0));
    let alerts = alerts
        .iter()
        .filter(|alert| alert.person.as_deref() == person);
    let sum = profile
        .of(Kind::Symptom)
        .map(of_symptom)
        .fold(0.0, f64::max)
        + 0.15 * f64::from(has_high_pressure)
        + alerts.map(of_alert).fold(0.0, f64::max);
    (sum.min(1.0) * 100.0).round() / 100.0
}
