//! The tree of thoughts: expand possible explanations, weigh each, prune, and refine the best.

use serde::{Deserialize, Serialize};

use super::knowledge::{Knowledge, Lexicon};
use super::table::{each, rows};
use super::{Fact, Hypothesis, Kind, Profile, Status, rule};

/// How many explanations an answer names.
const KEPT: usize = 3;

pub(super) struct Cause {
    pub name: &'static str,
    korean: &'static str,
    pub complaint: &'static str,
    signs: &'static str,
    pub plan: &'static str,
    /// Its page in the library.
    pub topic: &'static str,
}

pub(super) fn all() -> impl Iterator<Item = Cause> {
    let cause = |[name, korean, complaint, signs, plan, topic]: [_; 6]| Cause {
        name,
        korean,
        complaint,
        signs,
        plan,
        topic,
    };
    rows(include_str!("tables/causes.tsv")).map(cause)
}

pub(super) fn find(name: &str) -> Option<Cause> {
    all().find(|cause| cause.name == name)
}

pub(super) fn korean(name: &str) -> Option<&'static str> {
    find(name).map(|cause| cause.korean)
}

impl Cause {
    pub(super) fn signs(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let weighted = |sign: &'static str| {
            sign.split_once('*')
                .and_then(|(sign, weight)| Some((sign, weight.parse().ok()?)))
        };
        self.signs
            .split(", ")
            .map(move |sign| weighted(sign).unwrap_or((sign, 1.0)))
    }
}

/// A hypothesis with its score.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Thought {
    name: String,
    score: f64,
    evidence: Vec<String>,
}

/// The present symptoms that the ontology lists for a disease.
fn listed<'p>(knowledge: &Knowledge, profile: &'p Profile, symptoms: &[usize]) -> Vec<&'p Fact> {
    let is_listed = |fact: &&Fact| {
        knowledge
            .lexicon
            .find(&fact.name)
            .is_some_and(|id| symptoms.contains(&id))
    };
    profile.of(Kind::Symptom).filter(is_listed).collect()
}

/// The common causes of the complaints, then diseases of which most symptoms, and three at least, are present.
pub(super) fn expand(knowledge: &Knowledge, profile: &Profile) -> Vec<String> {
    let applies = |cause: &Cause| {
        cause
            .complaint
            .split(", ")
            .any(|rule| !rule::matches(&knowledge.lexicon, rule, &profile.facts).is_empty())
    };
    let fits = |(_, symptoms): &(&usize, &Vec<usize>)| {
        listed(knowledge, profile, symptoms).len() >= 3.max(symptoms.len() / 2 + 1)
    };
    let mut rare: Vec<_> = knowledge
        .lists
        .symptoms
        .iter()
        .filter(fits)
        .map(|(&id, _)| knowledge.lexicon[id].name.clone())
        .collect();
    rare.retain(|name| find(name).is_none());
    rare.sort();
    all()
        .filter(applies)
        .map(|cause| cause.name.into())
        .chain(rare.into_iter().take(KEPT))
        .collect()
}

pub(super) fn weigh(knowledge: &Knowledge, profile: &Profile, name: String) -> Thought {
    let (lexicon, mut score, mut evidence) = (&knowledge.lexicon, 1.0, Vec::new());
    match find(&name) {
        Some(cause) => {
            evidence.extend(
                cause
                    .complaint
                    .split(", ")
                    .flat_map(|rule| rule::matches(lexicon, rule, &profile.facts).concat()),
            );
            for (sign, weight) in cause.signs() {
                let described = || {
                    profile
                        .facts
                        .iter()
                        .filter(|fact| each(sign).any(|term| rule::describes(lexicon, term, fact)))
                };
                if let Some(fact) =
                    described().find(|fact| fact.holds() || fact.status == Status::Suspected)
                {
                    score += weight;
                    evidence.extend((weight > 0.0).then_some(fact));
                } else if described().any(|fact| fact.status == Status::Denied) {
                    score -= weight / 4.0;
                }
            }
        }
        None => {
            let symptoms = lexicon
                .find(&name)
                .and_then(|id| knowledge.lists.symptoms.get(&id));
            evidence = listed(
                knowledge,
                profile,
                symptoms.map_or(&[], |symptoms| symptoms),
            );
            // The ontology does not say how rare a disease is, and most of its diseases are.
            score = 0.5 * evidence.len() as f64;
        }
    }
    let mut seen = std::collections::HashSet::new();
    let evidence = evidence
        .into_iter()
        .map(|fact| fact.name.clone())
        .filter(|name| seen.insert(name.clone()))
        .collect();
    Thought {
        name,
        score,
        evidence,
    }
}

/// The best few, without those far behind the first. A thin profile lowers every confidence.
pub(super) fn prune(thoughts: &[Thought], profile: &Profile) -> Vec<Hypothesis> {
    let mut ranked: Vec<_> = thoughts
        .iter()
        .filter(|thought| thought.score > 0.0)
        .collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    let best = ranked.first().map_or(0.0, |thought| thought.score);
    let hypothesis = |thought: &Thought| Hypothesis {
        name: thought.name.clone(),
        confidence: (100.0 * thought.score / (thought.score + 2.0)
            * (0.5 + profile.completeness / 2.0))
            .round()
            / 100.0,
        evidence: thought.evidence.clone(),
    };
    ranked
        .into_iter()
        .take(KEPT)
        .filter(|thought| thought.score > best / 2.0)
        .map(hypothesis)
        .collect()
}

/// The symptom that has not come up and would say most about this explanation.
pub(super) fn refine(
    lexicon: &Lexicon,
    profile: &Profile,
    best: &Hypothesis,
) -> Option<&'static str> {
    let is_open = |name: &&str| {
        lexicon
            .find(name)
            .is_some_and(|id| lexicon[id].kind == Kind::Symptom)
            && !profile
                .facts
                .iter()
                .any(|fact| lexicon.is_a(&fact.name, name))
    };
    let cause = find(&best.name)?;
    let open = cause
        .signs()
        .filter_map(|(sign, weight)| Some((each(sign).next().filter(is_open)?, weight.abs())));
    open.max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(name, _)| name)
}
