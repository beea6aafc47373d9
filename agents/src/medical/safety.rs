//! The dangers in a profile. What no table lists is never called safe.

use std::collections::HashSet;

use super::knowledge::{Id, Knowledge, Level};
use super::labels::LabelInteraction;
use super::table::{each, listed, rows};
use super::wording::Words;
use super::{Alert, AlertKind, Fact, Kind, Profile, rule};

const DUR: &str = "KIDS DUR";

pub(super) fn rules() -> impl Iterator<Item = [&'static str; 5]> {
    rows(include_str!("tables/dangers.tsv"))
}

pub(super) struct Check<'a> {
    knowledge: &'a Knowledge,
    profile: &'a Profile,
    words: Words<'a>,
    /// The current drugs that the lexicon has, and alcohol.
    drugs: Vec<(Id, &'a Fact)>,
}

impl<'a> Check<'a> {
    pub(super) fn new(knowledge: &'a Knowledge, profile: &'a Profile, words: Words<'a>) -> Self {
        let drinking = profile
            .of(Kind::Lifestyle)
            .filter(|habit| habit.name == "alcohol")
            .map(|habit| ("ethanol", habit));
        let drugs = profile
            .of(Kind::Medication)
            .map(|drug| (drug.name.as_str(), drug))
            .chain(drinking);
        let drugs = drugs
            .filter_map(|(name, fact)| Some((knowledge.lexicon.find(name)?, fact)))
            .collect();
        Self {
            knowledge,
            profile,
            words,
            drugs,
        }
    }

    /// Every danger, the gravest kind first. A public table names the source, and ours says why.
    pub(super) fn alerts(&self) -> Vec<Alert> {
        let (mut alerts, mut seen) = (Vec::<Alert>::new(), std::collections::HashMap::new());
        let (listed, ours) = (
            [
                self.interactions(),
                self.contraindications(),
                self.allergies(),
            ]
            .concat(),
            self.ours(),
        );
        for (is_ours, alert) in listed
            .into_iter()
            .map(|alert| (false, alert))
            .chain(ours.into_iter().map(|alert| (true, alert)))
        {
            match seen.insert(alert.key(), (alerts.len(), is_ours)) {
                None => alerts.push(alert),
                Some((at, explained)) => {
                    seen.insert(alert.key(), (at, explained || is_ours));
                    if is_ours && !explained {
                        alerts[at].text = alert.text;
                    }
                }
            }
        }
        alerts.sort_by_key(|alert| alert.kind);
        alerts
    }

    fn alert(&self, kind: AlertKind, about: &[&Fact], source: &str, phrase: &str) -> Alert {
        let about = about.iter().map(|fact| fact.name.clone()).collect();
        Alert {
            kind,
            about,
            source: source.into(),
            text: self.words.say(phrase, &[]),
        }
    }

    pub(super) fn ours(&self) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for [kind, rule, english, korean, source] in rules() {
            for facts in rule::matches(&self.knowledge.lexicon, rule, &self.profile.facts) {
                alerts.push(Alert {
                    kind: serde_json::from_value(kind.into()).expect("a test reads every rule"),
                    about: facts.iter().map(|fact| fact.name.clone()).collect(),
                    source: source.into(),
                    text: self.words.pick(english, korean).into(),
                });
            }
        }
        alerts
    }

    /// The facts for all of these ingredients, if all are taken.
    fn taken(&self, ingredients: &[Id]) -> Option<Vec<&'a Fact>> {
        let find = |id: &Id| {
            self.drugs
                .iter()
                .find(|(drug, _)| drug == id)
                .map(|(_, fact)| *fact)
        };
        ingredients.iter().map(find).collect()
    }

    /// Leaves out the ingredients of one product, which are meant to go together.
    fn pairs(&self) -> impl Iterator<Item = ((Id, Id), [&'a Fact; 2])> {
        let all = self
            .drugs
            .iter()
            .enumerate()
            .flat_map(|(at, a)| self.drugs[at + 1..].iter().map(move |b| (a, b)));
        all.filter(|((a, first), (b, second))| {
            a != b && (first.product.is_none() || first.product != second.product)
        })
        .map(|(&(a, first), &(b, second))| ((a.min(b), a.max(b)), [first, second]))
    }

    /// What the labels say of the pairs that DDInter does not grade.
    fn in_labels(&self) -> Vec<([&'a Fact; 2], LabelInteraction)> {
        let Knowledge {
            lexicon,
            lists,
            labels,
            ..
        } = self.knowledge;
        let mut all = Vec::new();
        for (pair, [a, b]) in self.pairs() {
            if !lists.pairs.contains_key(&pair)
                && let Some(found) =
                    labels.interaction(lexicon, &a.name, &b.name, self.words.korean)
            {
                all.push(([a, b], found));
            }
        }
        all
    }

    fn interactions(&self) -> Vec<Alert> {
        let lists = &self.knowledge.lists;
        let major = self
            .pairs()
            .filter(|(pair, _)| lists.pairs.get(pair) == Some(&Level::Major));
        let mut alerts: Vec<_> = major
            .map(|(_, facts)| self.alert(AlertKind::Interaction, &facts, "DDInter", "listed_major"))
            .collect();
        for (facts, found) in self.in_labels() {
            if found.is_alert {
                alerts.push(Alert {
                    kind: AlertKind::Interaction,
                    about: facts.iter().map(|fact| fact.name.clone()).collect(),
                    source: found.source,
                    text: found.text,
                });
            }
        }
        for [a, b] in &lists.combinations {
            let Some(mut facts) = self
                .taken(a)
                .zip(self.taken(b))
                .map(|(a, b)| [a, b].concat())
            else {
                continue;
            };
            let mut seen = HashSet::new();
            facts.retain(|fact| seen.insert(&fact.name));
            // A side within the other is the same medicine, for all that a profile can tell.
            if facts.len() > a.len().max(b.len()) {
                alerts.push(self.alert(AlertKind::Interaction, &facts, DUR, "listed_combination"));
            }
        }
        alerts
    }

    fn contraindications(&self) -> Vec<Alert> {
        let (Knowledge { lexicon, lists, .. }, mut alerts) = (self.knowledge, Vec::new());
        let mut raise = |drugs: Option<Vec<&Fact>>, with: &Fact, source, phrase| {
            let about = drugs.map(|drugs| [&drugs[..], &[with]].concat());
            alerts.extend(
                about.map(|about| self.alert(AlertKind::Contraindication, &about, source, phrase)),
            );
        };
        for pregnancy in self.profile.of(Kind::Pregnancy) {
            lists
                .in_pregnancy
                .iter()
                .for_each(|drug| raise(self.taken(drug), pregnancy, DUR, "listed_pregnancy"));
        }
        for age in self.profile.of(Kind::Age) {
            let listed = lists
                .by_age
                .iter()
                .filter(|(_, ages)| age.number().is_some_and(|age| ages.contains(&age)));
            listed.for_each(|(drug, _)| raise(self.taken(drug), age, DUR, "listed_age"));
        }
        for condition in self.profile.of(Kind::Condition) {
            let lineage = lexicon.lineage(&condition.name);
            for (id, drug) in &self.drugs {
                if lists
                    .with_condition
                    .get(id)
                    .is_some_and(|listed| listed.iter().any(|id| lineage.contains(id)))
                {
                    raise(
                        Some(vec![drug]),
                        condition,
                        "DDInter 2.0",
                        "listed_condition",
                    );
                }
            }
        }
        alerts
    }

    fn allergies(&self) -> Vec<Alert> {
        let (Knowledge { lexicon, lists, .. }, mut alerts) = (self.knowledge, Vec::new());
        let classes = |name: &str| {
            lexicon
                .find(name)
                .and_then(|id| lists.classes.get(&id))
                .into_iter()
                .flatten()
        };
        for allergy in self.profile.of(Kind::Allergy) {
            let lineage = lexicon.lineage(&allergy.name);
            let ours = || {
                lineage
                    .iter()
                    .map(|&id| &*lexicon[id].name)
                    .filter(|name| listed("allergy_class", name))
            };
            for drug in self.profile.of(Kind::Medication) {
                let source = if ours()
                    .chain([&*allergy.name])
                    .any(|class| lexicon.is_a(&drug.name, class))
                {
                    "FDA labels, contraindications"
                } else if classes(&drug.name)
                    .any(|class| classes(&allergy.name).any(|other| other == class))
                {
                    "DrugCentral"
                } else {
                    continue;
                };
                alerts.push(self.alert(AlertKind::Allergy, &[drug, allergy], source, "allergic"));
            }
        }
        alerts
    }

    /// Lesser findings that involve a fact of this turn.
    pub(super) fn notes(&self, turn: u32) -> Vec<String> {
        let (lists, words, mut notes) = (&self.knowledge.lists, self.words, Vec::new());
        for (pair, facts) in self
            .pairs()
            .filter(|(_, facts)| facts.iter().any(|fact| fact.turn == turn))
        {
            let names = words.names(facts.map(|fact| &fact.name));
            if lists.pairs.get(&pair) == Some(&Level::Moderate) {
                notes.push(words.say("moderate", &[&names]));
            } else if lists
                .same_effect
                .get(&pair.0)
                .is_some_and(|group| lists.same_effect.get(&pair.1) == Some(group))
            {
                notes.push(words.say("duplicate", &[&names]));
            }
        }
        for (facts, found) in self.in_labels() {
            if !found.is_alert && facts.iter().any(|fact| fact.turn == turn) {
                notes.push(found.text);
            }
        }
        if let Some(age) = self
            .profile
            .of(Kind::Age)
            .find(|age| age.number() >= Some(65.0))
        {
            let listed = self.drugs.iter().filter(|(id, drug)| {
                lists.in_old_age.contains(id) && drug.turn.max(age.turn) == turn
            });
            notes.extend(
                listed.map(|(_, drug)| words.say("listed_elderly", &[&words.name(&drug.name)])),
            );
        }
        notes
    }

    /// The current drugs that no interaction table or rule names.
    pub(super) fn unchecked(&self) -> Vec<String> {
        let Knowledge { lexicon, lists, .. } = self.knowledge;
        let terms = rules()
            .filter(|[kind, ..]| *kind == "interaction")
            .flat_map(|[_, rule, ..]| rule.split(" + "));
        let ours: HashSet<_> = terms.flat_map(each).collect();
        let drugs = self.profile.of(Kind::Medication);
        let is_covered = |drug: &Fact| {
            lexicon.find(&drug.name).is_some_and(|id| lists.covered.contains(&id))
                || self.knowledge.labels.has(lexicon, &drug.name)
                || lexicon.lineage(&drug.name).iter().any(|&id| ours.contains(&*lexicon[id].name))
                // "My blood pressure pill, amlodipine"
                || drugs.clone().any(|other| other.name != drug.name && lexicon.is_a(&other.name, &drug.name))
        };
        drugs
            .clone()
            .filter(|drug| !is_covered(drug))
            .map(|drug| drug.name.clone())
            .collect()
    }
}

/// From 0 to 1.
pub(super) fn urgency(profile: &Profile, alerts: &[Alert]) -> f64 {
    let weight = |alert: &Alert| match alert.kind {
        AlertKind::RedFlag | AlertKind::CriticalVital => 1.0,
        AlertKind::FamilyRisk => 0.15,
        _ => 0.4,
    };
    let symptoms = profile
        .of(Kind::Symptom)
        .map(|symptom| 0.1 + 0.03 * f64::from(symptom.intensity.unwrap_or(0)));
    let is_high = profile
        .facts
        .iter()
        .filter_map(Fact::pressure)
        .any(|(high, low)| high >= 140.0 || low >= Some(90.0));
    let sum = symptoms.fold(0.0, f64::max)
        + 0.15 * f64::from(is_high)
        + alerts.iter().map(weight).fold(0.0, f64::max);
    (sum.min(1.0) * 100.0).round() / 100.0
}
