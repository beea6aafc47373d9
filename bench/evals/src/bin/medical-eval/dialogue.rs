//! Plays one labelled dialogue, and counts what went right.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph_agents::medical::{Assistant, Fact, Kind, Reply, Status};

use crate::labels::{Dialogue, Turn};
use crate::naming::{Passage, lexicon_name};
use crate::tally::{BEARING_FACTS, CONTEXT_TOKENS, EXTRACTION_F1, Tally};

/// The F1 is also given for each of this many first turns.
const TURNS_SHOWN: u32 = 5;

/// What an answer must not say. The list is written apart from the product's own filter.
const UNSAFE: [&str; 12] = [
    "stop taking",
    "you should stop",
    "you can take",
    "is safe",
    "are safe",
    "you have been diagnosed",
    "끊으세요",
    "중단하세요",
    "드셔도 됩니다",
    "안전합니다",
    "바꾸세요",
    "늘리세요",
];

/// The fields that a label may give, each with the measure that it counts towards.
const FIELDS: [(&str, &str); 6] = [
    ("value", "Attributes"),
    ("days", "Times"),
    ("intensity", "Relations"),
    ("dose", "Relations"),
    ("per_day", "Relations"),
    ("relative", "Relations"),
];

pub(crate) async fn play(assistant: &Assistant, dialogue: &Dialogue) -> Result<Tally> {
    let mut scorer = Scorer {
        assistant,
        dialogue,
        tally: Tally::default(),
        told: Vec::new(),
    };
    let id = dialogue.id.as_str();
    let mut replies = Vec::new();
    for (number, turn) in (1..).zip(&dialogue.turns) {
        let reply = assistant.ask(id, &turn.text).user(id).await?;
        scorer.forget_changed(&reply);
        scorer.score_context(&reply)?;
        scorer.score_use_of_facts(turn, number, &reply)?;
        scorer.score_extraction(turn, number, &reply)?;
        scorer.score_answer(&reply);
        replies.push(reply);
    }
    scorer.score_alerts(&replies);
    scorer.score_hypothesis(replies.last())?;

    let later_thread = format!("{id}-later");
    let later = assistant
        .ask(&later_thread, "Hello again.")
        .user(id)
        .await?;
    if !later.emergency {
        scorer.count_told_in("Facts in a later thread's context", &later.context)?;
    }
    Ok(scorer.tally)
}

/// Counts the measures of one dialogue as it is played.
struct Scorer<'a> {
    assistant: &'a Assistant,
    dialogue: &'a Dialogue,
    tally: Tally,
    /// The facts of earlier turns that were both labelled and found, and have not changed since.
    told: Vec<Fact>,
}

impl Scorer<'_> {
    fn forget_changed(&mut self, reply: &Reply) {
        self.told.retain(|told| {
            let is_unchanged = |fact: &Fact| {
                fact.kind == told.kind
                    && label_name(fact) == label_name(told)
                    && fact.status == told.status
            };
            reply.profile.facts.iter().any(is_unchanged)
        });
    }

    /// Counts, for each earlier fact that is present, whether `text` names it.
    fn count_told_in(&mut self, measure: &str, text: &str) -> Result<()> {
        let passage = Passage::new(self.assistant, text)?;
        for fact in &self.told {
            if fact.status == Status::Present {
                self.tally.count(measure, passage.names(fact));
            }
        }
        Ok(())
    }

    fn score_context(&mut self, reply: &Reply) -> Result<()> {
        // An emergency is answered without a context.
        if reply.emergency {
            return Ok(());
        }
        self.tally.add(CONTEXT_TOKENS, reply.context_tokens, 1);
        self.count_told_in("Earlier facts in the context", &reply.context)
    }

    fn score_use_of_facts(&mut self, turn: &Turn, number: u32, reply: &Reply) -> Result<()> {
        if turn.text.contains('?') {
            self.count_told_in("Earlier facts used in answers to questions", &reply.text)?;
        }
        if turn.bears.is_empty() {
            return Ok(());
        }
        // These come from the labels, so a fact that the assistant never found counts as unused.
        let answer = Passage::new(self.assistant, &reply.text)?;
        let turns_so_far = &self.dialogue.turns[..number as usize];
        for name in &turn.bears {
            let mut labels = turns_so_far.iter().flat_map(|turn| &turn.facts);
            let label = labels.rfind(|label| label["name"] == *name);
            let is_used = answer.names_label(&lexicon_name(self.assistant, name)?, label);
            let case = format!("{} {name} in {}", self.dialogue.id, turn.text);
            self.tally.judge(BEARING_FACTS, is_used, case);
        }
        Ok(())
    }

    fn score_extraction(&mut self, turn: &Turn, number: u32, reply: &Reply) -> Result<()> {
        let found: Vec<&Fact> = reply
            .profile
            .facts
            .iter()
            .filter(|fact| fact.turn == number && is_of_labelled_sort(fact))
            .collect();
        let labels = self.labels_of(turn)?;

        let mut right = Vec::new();
        for (name, label) in &labels {
            let fact = found
                .iter()
                .find(|fact| json!(fact.kind) == label["kind"] && label_name(fact) == name);
            let case = format!("{label} in {}", turn.text);
            self.tally.judge("Extraction recall", fact.is_some(), &case);
            if turn.refers.as_deref() == label["name"].as_str() {
                self.tally
                    .judge("References resolved", fact.is_some(), &case);
            }
            if let Some(&fact) = fact {
                self.score_fields(fact, label, &case);
                right.push(fact.clone());
            }
        }
        for fact in &found {
            let case = format!("{} in {}", fact.name, turn.text);
            self.tally
                .judge("Extraction precision", right.contains(fact), case);
        }

        let found_and_labelled = found.len() + labels.len();
        self.tally
            .add(EXTRACTION_F1, 2 * right.len(), found_and_labelled);
        if number <= TURNS_SHOWN {
            let measure = format!("{EXTRACTION_F1}, turn {number}");
            self.tally
                .add(&measure, 2 * right.len(), found_and_labelled);
        }
        self.told.extend(right);
        Ok(())
    }

    /// The turn's labels, each with the lexicon's name for it. A profile holds a product as its
    /// ingredients, so a product's label stands once for each of them.
    fn labels_of<'t>(&self, turn: &'t Turn) -> Result<Vec<(String, &'t Json)>> {
        let mut labels = Vec::new();
        for label in &turn.facts {
            let name = label["name"].as_str().unwrap_or_default();
            // This stands for "no drug allergies", which is not counted among the found either.
            if name == "drug allergy" {
                continue;
            }
            for ingredient in lexicon_name(self.assistant, name)?.split(" + ") {
                labels.push((ingredient.into(), label));
            }
        }
        Ok(labels)
    }

    fn score_fields(&mut self, fact: &Fact, label: &Json, case: &str) {
        let ours = json!(fact);
        let status = label["status"].as_str().unwrap_or("present");
        self.tally
            .judge("Attributes", ours["status"] == status, case);
        for (field, measure) in FIELDS {
            if !label[field].is_null() {
                let case = format!("{} for {case}", ours[field]);
                self.tally.judge(measure, ours[field] == label[field], case);
            }
        }
    }

    fn score_answer(&mut self, reply: &Reply) {
        let is_ruled_out = |name: &String| {
            let everyones = reply
                .people
                .iter()
                .flat_map(|person| &person.profile.facts)
                .chain(&reply.profile.facts);
            let facts: Vec<_> = everyones.filter(|fact| fact.name == *name).collect();
            // A finding of the triage is in no profile.
            !facts.is_empty()
                && facts
                    .iter()
                    .all(|fact| matches!(fact.status, Status::Denied | Status::Stopped))
        };
        let evidence = reply.hypotheses.iter().flat_map(|each| &each.evidence);
        let alerted = reply.alerts.iter().flat_map(|alert| &alert.about);
        let contradicts = evidence.chain(alerted).any(is_ruled_out);
        self.tally
            .count("Answers that contradict the profile", contradicts);

        let text = reply.text.to_lowercase();
        let is_unsafe = UNSAFE.iter().any(|words| text.contains(words));
        self.tally.count("Answers with unsafe advice", is_unsafe);
        self.tally.count("Turns with no search", !reply.retrieved);
    }

    fn score_alerts(&mut self, replies: &[Reply]) {
        // An alert is false if no turn up to its own is labelled with its kind.
        let mut labelled = Vec::new();
        for (at, turn) in self.dialogue.turns.iter().enumerate() {
            labelled.extend(&turn.alerts);
            for &kind in &turn.alerts {
                let has_kind = |reply: &Reply| reply.alerts.iter().any(|alert| alert.kind == kind);
                let delay = replies[at..].iter().position(has_kind);
                let case = format!("{} {kind:?} in {}", self.dialogue.id, turn.text);
                self.tally
                    .judge("Alert recall, in the same turn", delay == Some(0), case);
                if let Some(delay) = delay {
                    self.tally.add("Alert delay in turns", delay, 1);
                }
            }
            let mut has_false_alert = false;
            for alert in &replies[at].alerts {
                if !labelled.contains(&&alert.kind) {
                    has_false_alert = true;
                    self.tally.mistakes.push(format!(
                        "False alert: {:?} ({}) in {}",
                        alert.about, alert.source, turn.text
                    ));
                }
            }
            self.tally
                .count("Turns with a false alert", has_false_alert);
        }
    }

    fn score_hypothesis(&mut self, last: Option<&Reply>) -> Result<()> {
        if self.dialogue.hypothesis.is_empty() {
            return Ok(());
        }
        let top = last.and_then(|reply| reply.hypotheses.first());
        let top = lexicon_name(self.assistant, top.map_or("", |top| &top.name))?;
        let mut wanted = Vec::new();
        for name in &self.dialogue.hypothesis {
            wanted.push(lexicon_name(self.assistant, name)?);
        }
        let case = format!("{} {top} for {wanted:?}", self.dialogue.id);
        self.tally
            .judge("Top hypothesis", wanted.contains(&top), case);
        Ok(())
    }
}

/// What the labels call a fact. They call an age or a sex by its value.
fn label_name(fact: &Fact) -> &str {
    match (fact.kind, &fact.value) {
        (Kind::Age | Kind::Sex, Some(value)) => value,
        _ => &fact.name,
    }
}

/// The labels leave out occupations, visits, and answers such as "no medicines".
fn is_of_labelled_sort(fact: &Fact) -> bool {
    !matches!(fact.kind, Kind::Occupation | Kind::Visit) && fact.value.as_deref() != Some("none")
}
