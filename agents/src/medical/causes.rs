//! The tree of thoughts: expand possible explanations, weigh each, prune, and refine the best.

use serde::{Deserialize, Serialize};

use super::knowledge::{Id, Knowledge, Lexicon};
use super::table::{each, rows};
use super::{Fact, Hypothesis, Kind, Profile, Status, rule};

/// How many explanations an answer names.
const KEPT: usize = 3;

/// How many of its symptoms must be present before a disease of the ontology is considered.
const MIN_SYMPTOMS: usize = 3;

/// A common explanation of a complaint: a row of `causes.tsv`.
pub(super) struct Cause {
    pub name: &'static str,
    korean: &'static str,
    /// Rules, separated by commas. The cause is considered if any of them holds.
    pub complaint: &'static str,
    signs: &'static str,
    /// Its row in `plans.tsv`.
    pub plan: &'static str,
    /// Its page in the library.
    pub topic: &'static str,
}

pub(super) fn all() -> impl Iterator<Item = Cause> {
    rows(include_str!("tables/causes.tsv")).map(|row| {
        let [name, korean, complaint, signs, plan, topic] = row;
        Cause {
            name,
            korean,
            complaint,
            signs,
            plan,
            topic,
        }
    })
}

pub(super) fn find(name: &str) -> Option<Cause> {
    all().find(|cause| cause.name == name)
}

pub(super) fn korean(name: &str) -> Option<&'static str> {
    find(name).map(|cause| cause.korean)
}

impl Cause {
    /// Each sign as a rule, with its weight. A negative weight speaks against the cause.
    pub(super) fn signs(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.signs.split(", ").map(|sign| {
            let (rule, weight) = sign.split_once('*').unwrap_or((sign, "1"));
            (rule, weight.parse().expect("a test reads every weight"))
        })
    }

    /// The facts that make up its complaint. There are none if the patient does not have it.
    fn complaint_facts<'p>(&self, lexicon: &Lexicon, profile: &'p Profile) -> Vec<&'p Fact> {
        self.complaint
            .split(", ")
            .flat_map(|rule| rule::matches(lexicon, rule, &profile.facts).concat())
            .collect()
    }
}

/// An explanation with its score.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Thought {
    name: String,
    score: f64,
    /// The names of the facts that speak for it.
    evidence: Vec<String>,
}

impl Thought {
    fn add_evidence(&mut self, fact: &Fact) {
        if !self.evidence.contains(&fact.name) {
            self.evidence.push(fact.name.clone());
        }
    }
}

/// The common causes of the complaints, then the ontology's diseases of which most symptoms are present.
pub(super) fn expand(knowledge: &Knowledge, profile: &Profile) -> Vec<String> {
    let lexicon = &knowledge.lexicon;
    let mut names: Vec<String> = all()
        .filter(|cause| !cause.complaint_facts(lexicon, profile).is_empty())
        .map(|cause| cause.name.into())
        .collect();

    let mut diseases = Vec::new();
    for (&disease, symptoms) in &knowledge.lists.symptoms {
        let present = present_among(lexicon, profile, symptoms).len();
        let name = &lexicon[disease].name;
        if present >= MIN_SYMPTOMS && 2 * present > symptoms.len() && find(name).is_none() {
            diseases.push(name.clone());
        }
    }
    diseases.sort();
    diseases.truncate(KEPT);
    names.extend(diseases);
    names
}

/// The patient's symptoms that are among `symptoms`.
fn present_among<'p>(lexicon: &Lexicon, profile: &'p Profile, symptoms: &[Id]) -> Vec<&'p Fact> {
    let is_among = |name| lexicon.find(name).is_some_and(|id| symptoms.contains(&id));
    profile
        .of(Kind::Symptom)
        .filter(|fact| is_among(&fact.name))
        .collect()
}

/// Scores an explanation that `expand` gave.
pub(super) fn weigh(knowledge: &Knowledge, profile: &Profile, name: String) -> Thought {
    let lexicon = &knowledge.lexicon;
    if let Some(cause) = find(&name) {
        return weigh_cause(lexicon, profile, &cause);
    }
    let disease = lexicon.find(&name);
    let mut thought = Thought {
        name,
        score: 0.0,
        evidence: Vec::new(),
    };
    if let Some(symptoms) = disease.and_then(|id| knowledge.lists.symptoms.get(&id)) {
        for fact in present_among(lexicon, profile, symptoms) {
            // Half the usual weight, since most of the ontology's diseases are rare.
            thought.score += 0.5;
            thought.add_evidence(fact);
        }
    }
    thought
}

fn weigh_cause(lexicon: &Lexicon, profile: &Profile, cause: &Cause) -> Thought {
    let mut thought = Thought {
        name: cause.name.into(),
        score: 1.0,
        evidence: Vec::new(),
    };
    for fact in cause.complaint_facts(lexicon, profile) {
        thought.add_evidence(fact);
    }
    for (sign, weight) in cause.signs() {
        let described: Vec<&Fact> = profile
            .facts
            .iter()
            .filter(|fact| each(sign).any(|term| rule::describes(lexicon, term, fact)))
            .collect();
        let present = described
            .iter()
            .find(|fact| fact.holds() || fact.status == Status::Suspected);
        if let Some(fact) = present {
            thought.score += weight;
            if weight > 0.0 {
                thought.add_evidence(fact);
            }
        } else if described.iter().any(|fact| fact.status == Status::Denied) {
            // A sign's absence says less than its presence.
            thought.score -= weight / 4.0;
        }
    }
    thought
}

/// The best few explanations, without those that score half as much as the first or less.
pub(super) fn prune(thoughts: &[Thought], profile: &Profile) -> Vec<Hypothesis> {
    let mut ranked: Vec<_> = thoughts
        .iter()
        .filter(|thought| thought.score > 0.0)
        .collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    let best = ranked.first().map_or(0.0, |thought| thought.score);
    ranked
        .into_iter()
        .take(KEPT)
        .filter(|thought| thought.score > best / 2.0)
        .map(|thought| Hypothesis {
            name: thought.name.clone(),
            confidence: confidence(thought.score, profile.completeness),
            evidence: thought.evidence.clone(),
        })
        .collect()
}

/// Maps a score to between 0 and 1, with two decimals. An empty profile halves it.
fn confidence(score: f64, completeness: f64) -> f64 {
    let percent = 100.0 * score / (score + 2.0);
    let discount = 0.5 + completeness / 2.0;
    (percent * discount).round() / 100.0
}

/// The symptom that has not come up and would say most about this explanation.
pub(super) fn refine(
    lexicon: &Lexicon,
    profile: &Profile,
    best: &Hypothesis,
) -> Option<&'static str> {
    let cause = find(&best.name)?;
    let mut open = Vec::new();
    for (sign, weight) in cause.signs() {
        let name = each(sign).next()?;
        let is_symptom = lexicon
            .find(name)
            .is_some_and(|id| lexicon[id].kind == Kind::Symptom);
        let has_come_up = profile
            .facts
            .iter()
            .any(|fact| lexicon.is_a(&fact.name, name));
        if is_symptom && !has_come_up {
            open.push((name, weight.abs()));
        }
    }
    let (name, _) = open.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(name)
}
