//! Reading a message as a question of law.

use std::ops::Range;

use super::concepts::{self, Mention, Normalized};
use super::message::Message;
use super::question::{Question, Subject};
use super::topics::{self, Candidate};
use super::{laws, provisions, reference, search};

/// A rule lighter than this may as well be about prices, loans or nothing of ours.
const SURE: u32 = 30;

/// A rule this heavy is about the law even in a message that also asks for figures.
const SURE_BESIDE_FIGURES: u32 = 55;

/// The most subjects that one message is answered on. The clauses of any more are not accounted for.
const MAX_SUBJECTS: usize = 4;

/// The concepts that say which side of a topic is asked about. They do not outlast their message.
const ASPECTS: [&str; 11] = [
    "cost", "when", "duration", "where", "penalty", "who", "how", "refuse", "times", "effect",
    "sum",
];

/// The concepts that nearly any question has, and that so point to no topic.
const COMMON: [&str; 11] = [
    "home",
    "rent",
    "lease",
    "deposit",
    "buy",
    "landlord",
    "tenant",
    "asks",
    "may",
    "limit",
    "story_end",
];

/// The concepts that are too common to tie a clause of the message to a topic.
const NO_CUES: [&str; 6] = ["home", "rent", "deposit", "asks", "sum", "buy"];

/// A message, read as a question of law.
#[derive(Clone, Debug)]
pub(in crate::estate) struct Reading {
    pub question: Question,
    /// Whether the message surely asks about the law. If not, as with a bare follow-up or a word that
    /// is also a filter (`갱신`), take this reading only when the message asks for nothing else.
    pub is_sure: bool,
    /// Whether its sums could as well be figures of a deposit's risk. Those of a rent rise cannot.
    pub bears_on_risk: bool,
    /// The byte ranges of the clauses that belong to the question, its story included. Sums, places
    /// and kinds of deal inside them are story, and neither conditions nor unapplied. A clause that
    /// asks for something else (prices, a loan, the weather) is left out.
    pub accounted: Vec<Range<usize>>,
}

/// Reads the message as the person typed it. `previous` is the last turn's question, if that turn
/// was about the law. A pasted lease is full of legal words, so look for a lease first.
pub(in crate::estate) fn read(message: &str, previous: Option<&Question>) -> Option<Reading> {
    let reader = Reader {
        message: Message::new(message),
        previous,
    };
    let found = reader
        .articles()
        .or_else(|| reader.topics())
        .or_else(|| reader.follow_up())
        .or_else(|| reader.words())?;
    Some(reader.finish(found))
}

/// Tries four ways to find a message's subjects, from the most exact to the least.
struct Reader<'a> {
    message: Message<'a>,
    previous: Option<&'a Question>,
}

/// The subjects of a message, with what pointed to them.
#[derive(Default)]
struct Found {
    subjects: Vec<Subject>,
    cues: Vec<Range<usize>>,
    /// The questions that got no subject because there were too many.
    dropped: Vec<Range<usize>>,
    is_sure: bool,
    follows_up: bool,
}

impl Reader<'_> {
    /// Whether the message has any of the concepts, anywhere.
    fn mentions(&self, concepts: &[&str]) -> bool {
        self.message.has(&self.message.whole(), concepts)
    }

    /// The concepts of the last question that a follow-up builds on.
    fn earlier_concepts(&self) -> impl Iterator<Item = &str> {
        let concepts = self.previous.into_iter().flat_map(|last| &last.concepts);
        concepts
            .map(String::as_str)
            .filter(|concept| !ASPECTS.contains(concept))
    }

    /// Articles by number: "주택임대차보호법 제7조", or in a short message just "제7조".
    fn articles(&self) -> Option<Found> {
        let earlier_law = match self.previous.and_then(|last| last.subjects.first()) {
            Some(Subject::Article { law, .. }) => Some(law.as_str()),
            Some(Subject::Topic(name)) => provisions::all(name).next().map(|row| row.law),
            _ => None,
        };
        let references = reference::references(
            &self.message.text,
            earlier_law.unwrap_or(laws::HOUSING_LEASE_ACT),
        );
        // A lease numbers its clauses as a statute does.
        let is_bare = self.message.is_short() && !self.mentions(&["paper", "clause", "figures"]);
        let names_law = references.iter().any(|reference| reference.names_law);
        if references.is_empty() || !(is_bare || names_law) {
            return None;
        }
        let mut found = Found {
            is_sure: true,
            ..Found::default()
        };
        for reference in references {
            found.add(
                reference.subject,
                vec![reference.range.clone()],
                reference.range,
            );
        }
        Some(found)
    }

    /// Known topics: one for each question in the message, and those that a question lists.
    fn topics(&self) -> Option<Found> {
        let mut found = Found::default();
        let mut earlier: Vec<&str> = self.earlier_concepts().collect();
        for part in self.message.questions() {
            let own = self.message.concepts_in(&part);
            if let Some(best) = self.best_topic(&part, &own, &earlier) {
                let builds_on_earlier = best.concepts.iter().any(|concept| !own.contains(concept));
                found.follows_up |= builds_on_earlier && found.subjects.is_empty();
                let is_sure = self.is_sure(&part, &best);
                // A weak hint adds nothing to a question that is already understood.
                if is_sure || found.subjects.is_empty() {
                    found.is_sure |= is_sure;
                    let listed = self.listed_beside(&part, &best);
                    for candidate in std::iter::once(best).chain(listed) {
                        let cues = self.cues(&part, &candidate);
                        found.add(self.subject(&part, &candidate), cues, part.clone());
                    }
                }
            }
            earlier.extend(own.iter().filter(|concept| !ASPECTS.contains(concept)));
        }
        (!found.subjects.is_empty()).then_some(found)
    }

    /// `own` are the concepts of this question, and `earlier` those of the questions before it.
    fn best_topic(&self, part: &Range<usize>, own: &[&str], earlier: &[&str]) -> Option<Candidate> {
        let asked = self.message.concepts_in(&self.message.closing(part));
        let alone = topics::best(own, &asked);
        if earlier.is_empty() || (self.message.asks_otherwise(part) && alone.is_none()) {
            return alone;
        }
        // What was said before may narrow this question's topic, but never replaces it.
        let together = [own, earlier].concat();
        let mut candidates = topics::candidates(&together, &asked).into_iter();
        if let Some(alone) = alone {
            let narrower = candidates.find(|candidate| narrows(candidate, &alone));
            return Some(narrower.unwrap_or(alone));
        }
        // With no topic of its own, the question must bring a concept that leads to another one.
        let earlier_weight = topics::best(earlier, &[]).map_or(0, |best| best.weight);
        let is_new = |concept: &str| own.contains(&concept) && !earlier.contains(&concept);
        candidates.find(|candidate| {
            let mut new = candidate.concepts.iter().filter(|concept| is_new(concept));
            new.any(|concept| {
                candidate.weight > earlier_weight
                    || (candidate.weight >= SURE && is_telling(concept))
            })
        })
    }

    fn is_sure(&self, part: &Range<usize>, best: &Candidate) -> bool {
        // A loan or a price in the story does not make the question one about figures.
        let closing = self.message.closing(part);
        // With no sum to assess, "is it safe in an auction?" asks what the law then does.
        let fears_auction = best.concepts.contains(&"auction")
            && !self.message.has(part, &["sum"])
            && !self
                .message
                .has(&closing, &["figures", "loan", "elsewhere"]);
        let wants_figures = self.message.asks_otherwise(&closing)
            && !fears_auction
            && !self.message.has(part, &["landlord", "tenant", "legal"]);
        let needed = if wants_figures {
            SURE_BESIDE_FIGURES
        } else {
            SURE
        };
        let names_law = self.message.has(part, &["legal"]) && !self.message.asks_otherwise(part);
        (best.weight >= needed || names_law) && self.message.has(part, &best.concepts)
    }

    /// The other topics in a list such as "취득세랑 복비".
    fn listed_beside(&self, part: &Range<usize>, best: &Candidate) -> Vec<Candidate> {
        let closing = self.message.closing(part);
        let joints = self
            .message
            .mentions_in(&closing)
            .filter(|found| found.concept == "and");
        let mut cuts: Vec<_> = joints.map(|found| found.range.end).collect();
        if cuts.is_empty() {
            return Vec::new();
        }
        cuts.extend([closing.start, closing.end]);
        cuts.sort_unstable();
        let mut listed = Vec::new();
        for ends in cuts.windows(2) {
            let concepts = self.message.concepts_in(&(ends[0]..ends[1]));
            let is_apart = |other: &Candidate| {
                other.weight >= SURE && !other.concepts.iter().any(|c| best.concepts.contains(c))
            };
            listed.extend(topics::best(&concepts, &[]).filter(is_apart));
        }
        listed
    }

    /// Where the question has the words that led to the topic.
    fn cues(&self, part: &Range<usize>, candidate: &Candidate) -> Vec<Range<usize>> {
        let is_cue = |found: &&Mention| {
            candidate.concepts.contains(&found.concept) && !NO_CUES.contains(&found.concept)
        };
        self.message
            .mentions_in(part)
            .filter(is_cue)
            .map(|found| found.range.clone())
            .collect()
    }

    /// The topic, or a search of its law when no article is listed for it.
    fn subject(&self, part: &Range<usize>, candidate: &Candidate) -> Subject {
        let name = candidate.topic.name;
        let concepts = self
            .message
            .concepts_in(part)
            .into_iter()
            .map(String::from)
            .collect();
        match provisions::answering(name, &concepts).first() {
            Some(row) if row.article.is_none() => Subject::Words {
                law: Some(row.law.into()),
                words: search::keywords(
                    Normalized::new(&self.message.typed[part.clone()]).spaced(),
                ),
            },
            _ => Subject::Topic(name.into()),
        }
    }

    /// The last question again, for another place or from another side.
    fn follow_up(&self) -> Option<Found> {
        let previous = self.previous?;
        let whole = self.message.whole();
        if !self.message.is_short() || self.message.asks_otherwise(&whole) {
            return None;
        }
        if !laws::named(&self.message.text).is_empty() {
            return None;
        }
        let by_zone = previous.subjects.iter().any(|subject| match subject {
            Subject::Topic(name) => provisions::all(name).any(|row| row.parts.contains("zone")),
            _ => false,
        });
        let names_place = !concepts::zones(&self.message.text).is_empty();
        // "부산은요?", after a question whose answer differs by place.
        let is_bare_name = self.mentions(&["elliptical"]) && !self.mentions(&["home"]);
        let moves = by_zone && (names_place || is_bare_name);
        // "누가 내요?", "근거는요?"
        let asks_more =
            self.mentions(&ASPECTS) || self.mentions(&["again", "likewise", "may", "limit"]);
        let goes_on = asks_more && !self.message.has_unknown_noun() && !names_place;
        (moves || goes_on).then(|| Found {
            subjects: previous.subjects.clone(),
            is_sure: moves,
            follows_up: true,
            ..Found::default()
        })
    }

    /// A question on no known topic, which is searched for by its words.
    fn words(&self) -> Option<Found> {
        let whole = self.message.whole();
        let law = laws::named(&self.message.text).into_iter().next();
        let names_party = self.mentions(&["landlord", "tenant", "agent"]);
        let is_legal = self.mentions(&["legal"]);
        let wants_figures = self.message.asks_otherwise(&whole);
        // "5억으로 집 살 수 있어?" asks what is affordable, and not what is allowed.
        let asks_if_allowed = self.mentions(&["home"])
            && self.mentions(&["may"])
            && !self.mentions(&["sum"])
            && !wants_figures;
        if !(law.is_some() || names_party || is_legal || asks_if_allowed) {
            return None;
        }
        let is_on_homes = self.mentions(&["home"]) || self.previous.is_some();
        let is_question = self.mentions(&["asks", "story_end"]);
        let sounds_legal = (is_legal && is_on_homes) || (names_party && is_question);
        let mut rest = self.message.typed.to_owned();
        if let Some((_, range)) = &law {
            rest.replace_range(range.clone(), " ");
        }
        let cues = self
            .message
            .mentions_in(&whole)
            .filter(|found| found.concept == "legal");
        Some(Found {
            subjects: vec![Subject::Words {
                law: law.as_ref().map(|(law, _)| (*law).into()),
                words: search::keywords(Normalized::new(&rest).spaced()),
            }],
            cues: cues.map(|found| found.range.clone()).collect(),
            is_sure: law.is_some() || (sounds_legal && !wants_figures),
            ..Found::default()
        })
    }

    fn finish(&self, found: Found) -> Reading {
        let accounted = self.accounted(&found);
        let concepts = accounted
            .iter()
            .flat_map(|clause| self.message.concepts_in(clause));
        let mut question = Question {
            concepts: concepts.map(String::from).collect(),
            zones: concepts::zones(&self.message.text),
            subjects: found.subjects,
        };
        if found.follows_up {
            question
                .concepts
                .extend(self.earlier_concepts().map(String::from));
        }
        // A place that we do not know must not get the item of the place before.
        if let Some(previous) = self.previous
            && question.zones.is_empty()
            && self.mentions(&ASPECTS)
            && !self.mentions(&["some_place"])
        {
            question.zones.clone_from(&previous.zones);
        }
        Reading {
            bears_on_risk: self.bears_on_risk(&question.subjects),
            question,
            is_sure: found.is_sure,
            accounted,
        }
    }

    /// See [`Reading::bears_on_risk`].
    fn bears_on_risk(&self, subjects: &[Subject]) -> bool {
        let is_vague = matches!(subjects, [Subject::Words { law: None, .. }]);
        // "근저당은 어디서 확인해요?"
        let asks_to_see = self.mentions(&["look_up"]) && !self.mentions(&["sum"]);
        let claims = ["lien", "other_tenants", "unpaid_tax", "auction", "protect"];
        let names_claims = self.mentions(&claims) && !asks_to_see;
        // In "시세만큼 올린대요" the price is only the ground for a rise.
        let names_value =
            self.mentions(&["figures"]) && !self.mentions(&["raise", "lower", "convert"]);
        is_vague || ((names_claims || names_value) && !self.mentions(&["small_deposit"]))
    }

    /// See [`Reading::accounted`].
    fn accounted(&self, found: &Found) -> Vec<Range<usize>> {
        let belongs = |clause: &Range<usize>| {
            if found.cues.iter().any(|cue| clause.contains(&cue.start)) {
                return true;
            }
            if found
                .dropped
                .iter()
                .any(|part| part.contains(&clause.start))
            {
                return false;
            }
            self.message.is_story(clause) || !self.message.asks_otherwise(clause)
        };
        self.message.clauses().into_iter().filter(belongs).collect()
    }
}

/// Whether `candidate` is a heavier rule that still needs all that `broader` does.
fn narrows(candidate: &Candidate, broader: &Candidate) -> bool {
    let is_kept = |concept: &&'static str| {
        ["home", "asks"].contains(concept) || candidate.concepts.contains(concept)
    };
    candidate.weight > broader.weight && broader.concepts.iter().all(is_kept)
}

/// Whether a concept points to a topic.
fn is_telling(concept: &str) -> bool {
    !COMMON.contains(&concept) && !ASPECTS.contains(&concept)
}

impl Found {
    fn add(&mut self, subject: Subject, cues: Vec<Range<usize>>, part: Range<usize>) {
        if !self.subjects.contains(&subject) {
            if self.subjects.len() == MAX_SUBJECTS {
                self.dropped.push(part);
                return;
            }
            self.subjects.push(subject);
        }
        self.cues.extend(cues);
    }
}
