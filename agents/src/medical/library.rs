//! Adaptive retrieval: when to search the corpus, and which of its passages are good enough to cite.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stepgraph::{Context, NodeResult, async_trait};
use tokio::sync::OnceCell;

use super::knowledge::{Knowledge, text_of};
use super::read::Reading;
use super::table::pattern;
use super::{Alert, AlertKind, Citation, Hypothesis, Status, causes};
use crate::memory::terms;
use crate::reuse::{Match, Rules, Source};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// The most searches in a turn.
const MAX_NEEDS: usize = 3;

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
    let mut needs: Vec<_> = reading
        .topics
        .iter()
        .map(|topic| Need::new(topic, aspect))
        .collect();
    for alert in alerts {
        needs.push(match alert.kind {
            AlertKind::FamilyRisk => Need::new(&alert.about[0], "susceptibility"),
            AlertKind::Allergy | AlertKind::Interaction => {
                Need::new(&alert.about[0], "information")
            }
            _ => continue,
        });
    }
    let named = reading
        .facts
        .iter()
        .find(|fact| fact.status == Status::Present && fact.value.is_none());
    let topic = best.map(|best| causes::find(&best.name).map_or(&*best.name, |cause| cause.topic));
    let topic = topic.or(named.map(|fact| &*fact.name));
    if reading.has("wants_plan") {
        needs.extend(topic.map(|topic| Need::new(topic, "exams and tests")));
    } else if needs.is_empty() && reading.has("question") && !reading.has("wants_watch") {
        let about = if reading.aspect.is_some() || reading.has("wants_cause") {
            topic
        } else {
            None
        };
        needs.extend(
            about
                .or(message.is_ascii().then_some(message))
                .map(|topic| Need::new(topic, aspect)),
        );
    }
    let mut distinct = Vec::new();
    for need in needs {
        if !distinct.contains(&need) && distinct.len() < MAX_NEEDS {
            distinct.push(need);
        }
    }
    distinct
}

#[derive(Deserialize)]
struct Page {
    focus: String,
    #[serde(default)]
    synonyms: Vec<String>,
    qtype: String,
    url: String,
    answer: String,
}

pub(super) struct Library {
    knowledge: Arc<Knowledge>,
    pages: OnceCell<Vec<Page>>,
}

impl Library {
    pub(super) fn new(knowledge: Arc<Knowledge>) -> Self {
        Self {
            knowledge,
            pages: OnceCell::new(),
        }
    }

    /// From 0 to 1: whether the page is about the topic, and says what is wanted of it.
    fn grade(&self, need: &Need, words: &HashSet<String>, page: &Page) -> f64 {
        let lexicon = &self.knowledge.lexicon;
        let concept = lexicon.find(&need.topic);
        let names = || std::iter::once(&page.focus).chain(&page.synonyms);
        let subject = if page.focus.eq_ignore_ascii_case(&need.topic) {
            1.0
        } else if concept.is_some() {
            0.9 * f64::from(names().any(|name| lexicon.find(name) == concept))
        } else {
            // A whole question: the page whose title takes up most of it.
            let title = terms(&page.focus);
            let share = title.len() as f64 / words.len().max(1) as f64;
            f64::from(share >= 0.5 && title.iter().all(|word| words.contains(word)))
                * (0.6 + 0.3 * share.min(1.0))
        };
        subject
            * if page.qtype == need.aspect {
                1.0
            } else {
                0.7 * f64::from(page.qtype == "information")
            }
    }
}

fn read(knowledge: &Knowledge) -> NodeResult<Vec<Page>> {
    let mut pages = Vec::new();
    for path in &knowledge.lists.corpus {
        let named = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
        for page in
            serde_json::Deserializer::from_str(&text_of(path).map_err(|error| named(&error))?)
                .into_iter()
        {
            pages.push(page.map_err(|error| named(&error))?);
        }
    }
    Ok(pages)
}

/// The opening sentences that advise nothing which the assistant must not.
fn quote(answer: &str) -> String {
    let answer = answer
        .trim_start_matches("Summary :")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let is_fit = |sentence: &&str| {
        sentence.len() < 300 && !pattern("unsafe_advice").is_match(&sentence.to_lowercase())
    };
    answer
        .split_inclusive(". ")
        .filter(is_fit)
        .take(2)
        .collect::<String>()
        .trim_end()
        .into()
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
        let knowledge = self.knowledge.clone();
        let pages = self
            .pages
            .get_or_try_init(async || tokio::task::spawn_blocking(move || read(&knowledge)).await?)
            .await?;
        let words = terms(&need.topic).into_iter().collect();
        let graded = pages
            .iter()
            .map(|page| (self.grade(need, &words, page), page))
            .filter(|(grade, _)| *grade >= 0.5);
        let cite = |(_, page): (_, &Page)| Citation {
            title: page.focus.clone(),
            url: page.url.clone(),
            text: quote(&page.answer),
        };
        Ok(graded
            .rev()
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(cite)
            .into_iter()
            .filter(|found| !found.text.is_empty())
            .collect())
    }

    async fn version(&self, _: &Need) -> NodeResult<String> {
        let sizes = self.knowledge.lists.corpus.iter().map(|path| {
            path.metadata()
                .map(|file| (file.len(), file.modified().ok()))
        });
        Ok(format!("{:?}", sizes.collect::<Result<Vec<_>, _>>()?))
    }
}
