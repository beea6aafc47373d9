//! Adaptive retrieval: when to search the corpus, and which of its passages are good enough to cite.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stepgraph::{Context, NodeResult, async_trait};

use super::knowledge::{Knowledge, Page};
use super::read::Reading;
use super::table::pattern;
use super::{Alert, AlertKind, Citation, Hypothesis, Status, causes};
use crate::memory::terms;
use crate::reuse::{Match, Rules, Source};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// The most searches in a turn.
const MAX_NEEDS: usize = 3;

/// The lowest grade at which a page is cited.
const MIN_GRADE: f64 = 0.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Need {
    pub topic: String,
    /// One of MedQuAD's question types.
    aspect: String,
}

impl Need {
    pub(super) fn new(topic: &str, aspect: &str) -> Self {
        Self {
            topic: topic.chars().take(200).collect(),
            aspect: aspect.into(),
        }
    }
}

/// A question or a new high risk calls for a search. A turn that only adds facts does not.
pub(super) fn needs(
    message: &str,
    reading: &Reading,
    alerts: &[Alert],
    best: Option<&Hypothesis>,
) -> Vec<Need> {
    let aspect = reading.aspect.as_deref().unwrap_or("information");
    let mut needs = Vec::new();
    for topic in &reading.topics {
        needs.push(Need::new(topic, aspect));
    }
    for alert in alerts {
        let aspect = match alert.kind {
            AlertKind::FamilyRisk => "susceptibility",
            AlertKind::Allergy | AlertKind::Interaction => "information",
            _ => continue,
        };
        needs.push(Need::new(&alert.about[0], aspect));
    }

    let topic = implied_topic(reading, best);
    if reading.has("wants_plan") {
        if let Some(topic) = topic {
            needs.push(Need::new(topic, "exams and tests"));
        }
    } else if needs.is_empty() && reading.has("question") && !reading.has("wants_watch") {
        let asks_about_topic = reading.aspect.is_some() || reading.has("wants_cause");
        if asks_about_topic && let Some(topic) = topic {
            needs.push(Need::new(topic, aspect));
        } else if message.is_ascii() {
            // The corpus is in English, so only an English question can match a title.
            needs.push(Need::new(message, aspect));
        }
    }

    let mut distinct = Vec::new();
    for need in needs {
        if !distinct.contains(&need) && distinct.len() < MAX_NEEDS {
            distinct.push(need);
        }
    }
    distinct
}

/// What a question that names no topic is about: the best explanation, or else the first fact stated.
fn implied_topic<'a>(reading: &'a Reading, best: Option<&'a Hypothesis>) -> Option<&'a str> {
    if let Some(best) = best {
        return match causes::find(&best.name) {
            Some(cause) => Some(cause.topic),
            None => Some(&best.name),
        };
    }
    let mut facts = reading.facts.iter();
    let stated = facts.find(|fact| fact.status == Status::Present && fact.value.is_none())?;
    Some(&stated.name)
}

/// The corpus of the data folder, as a source that the reuse nodes search.
pub(super) struct Library {
    knowledge: Arc<Knowledge>,
}

impl Library {
    pub(super) fn new(knowledge: Arc<Knowledge>) -> Self {
        Self { knowledge }
    }

    /// The first of the pages with the highest grade, if that is high enough.
    fn best_page(&self, need: &Need) -> Option<&Page> {
        let words: HashSet<String> = terms(&need.topic).into_iter().collect();
        let mut best = None;
        let mut best_grade = 0.0;
        for page in &self.knowledge.lists.pages {
            let aspect_grade = if page.qtype == need.aspect {
                1.0
            } else if page.qtype == "information" {
                0.7
            } else {
                continue;
            };
            let grade = aspect_grade * self.topic_grade(&need.topic, &words, page);
            if grade >= MIN_GRADE && grade > best_grade {
                best = Some(page);
                best_grade = grade;
            }
        }
        best
    }

    /// From 0 to 1: how surely the page is about `topic`, whose terms are `words`.
    fn topic_grade(&self, topic: &str, words: &HashSet<String>, page: &Page) -> f64 {
        if page.focus.eq_ignore_ascii_case(topic) {
            return 1.0;
        }
        let lexicon = &self.knowledge.lexicon;
        if let Some(concept) = lexicon.find(topic) {
            let mut names = std::iter::once(&page.focus).chain(&page.synonyms);
            let is_same = names.any(|name| lexicon.find(name) == Some(concept));
            return if is_same { 0.9 } else { 0.0 };
        }
        // The topic is a whole question, so the page whose title takes up most of it is best.
        let title = terms(&page.focus);
        let share = title.len() as f64 / words.len().max(1) as f64;
        if share >= 0.5 && title.iter().all(|word| words.contains(word)) {
            0.6 + 0.3 * share.min(1.0)
        } else {
            0.0
        }
    }
}

/// The first two sentences that are short and advise nothing which the assistant must not.
fn quote(answer: &str) -> String {
    let answer = answer.trim_start_matches("Summary :");
    let answer = answer.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_fit = |sentence: &&str| {
        let lowercase = sentence.to_lowercase();
        // What a page calls safe for most people may not be so with this patient's drugs.
        let reassures = lowercase.split([' ', '.', ',']).any(|word| word == "safe");
        sentence.len() < 300 && !reassures && !pattern("unsafe_advice").is_match(&lowercase)
    };
    let sentences = answer.split_inclusive(". ");
    let quoted: String = sentences.filter(is_fit).take(2).collect();
    quoted.trim_end().into()
}

#[async_trait]
impl Source for Library {
    type Need = Need;
    type Found = Vec<Citation>;

    fn rules(&self, _: &Need) -> Rules {
        Rules::lasting(LIFETIME)
    }

    fn describe(&self, need: &Need) -> String {
        format!("{}: {}", need.topic, need.aspect)
    }

    fn compare(&self, need: &Need, earlier: &Need, _: &Vec<Citation>) -> Option<Match> {
        // The same search of the same files finds the same, however little.
        (need == earlier).then(|| Match::new(3))
    }

    async fn search(&self, need: &Need, _: &Context) -> NodeResult<Vec<Citation>> {
        let Some(page) = self.best_page(need) else {
            return Ok(Vec::new());
        };
        let text = quote(&page.answer);
        if text.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![Citation {
            title: page.focus.clone(),
            url: page.url.clone(),
            text,
        }])
    }

    async fn version(&self, _: &Need) -> NodeResult<String> {
        Ok(format!("{:x?}", self.knowledge.lists.corpus_checksums))
    }
}
