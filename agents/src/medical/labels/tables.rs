//! The tables about labels that are compiled in.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use crate::assistants::text::is_hangul;
use crate::medical::table::{Pattern, each, rows};

/// The ways to say something in English and in Korean.
pub(super) struct Cue {
    english: Pattern,
    korean: Pattern,
}

impl Cue {
    fn new(english: &'static str, korean: &'static str) -> Self {
        Self {
            english: Pattern::new(english),
            korean: Pattern::new(korean),
        }
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        let has_english = text.contains(|letter: char| letter.is_ascii_lowercase());
        (text.contains(is_hangul) && self.korean.regex().is_match(text))
            || (has_english && self.english.regex().is_match(text))
    }
}

/// A name or a phrase in both languages.
#[derive(Clone, Copy)]
pub(super) struct Bilingual {
    pub english: &'static str,
    korean: &'static str,
}

impl Bilingual {
    pub(super) fn pick(self, korean: bool) -> &'static str {
        if korean { self.korean } else { self.english }
    }
}

/// A section of a label that is kept.
pub(super) struct Section {
    /// openFDA's name for it.
    pub name: &'static str,
    pub loinc: &'static str,
    pub title: Bilingual,
}

pub(super) static SECTIONS: LazyLock<Vec<Section>> = LazyLock::new(|| {
    let section = |[name, loinc, english, korean]: [&'static str; 4]| Section {
        name,
        loinc,
        title: Bilingual { english, korean },
    };
    rows(include_str!("tables/sections.tsv"))
        .map(section)
        .collect()
});

/// A kind of question, and where a label answers it.
pub(super) struct QuestionKind {
    pub key: &'static str,
    pub name: Bilingual,
    /// The sections that answer it by themselves, the best first.
    pub main_sections: Vec<&'static str>,
    /// The sections that answer it only with a fitting sentence.
    pub further_sections: Vec<&'static str>,
    /// What a sentence that answers it says.
    pub answer: Pattern,
}

static KINDS: LazyLock<Vec<QuestionKind>> = LazyLock::new(|| {
    let kind = |[key, english, korean, main, further, answer]: [&'static str; 6]| QuestionKind {
        key,
        name: Bilingual { english, korean },
        main_sections: each(main).collect(),
        further_sections: each(further).collect(),
        answer: Pattern::new(answer),
    };
    rows(include_str!("tables/kinds.tsv")).map(kind).collect()
});

pub(super) fn question_kind(key: &str) -> &'static QuestionKind {
    let kind = KINDS.iter().find(|kind| kind.key == key);
    kind.expect("a test looks up every cue's kind")
}

/// Each cue with the key of the kind of question that it shows. The first that matches stands.
pub(super) static CUES: LazyLock<Vec<(&str, Cue)>> = LazyLock::new(|| {
    rows(include_str!("tables/cues.tsv"))
        .map(|[kind, english, korean]| (kind, Cue::new(english, korean)))
        .collect()
});

/// Something that people ask about in other words than a label's.
pub(super) struct LayTopic {
    pub name: Bilingual,
    pub cue: Cue,
    pub label_words: &'static str,
}

pub(super) static TOPICS: LazyLock<Vec<LayTopic>> = LazyLock::new(|| {
    let topic = |[english, korean, cue, korean_cue, label_words]: [&'static str; 5]| LayTopic {
        name: Bilingual { english, korean },
        cue: Cue::new(cue, korean_cue),
        label_words,
    };
    rows(include_str!("tables/topics.tsv")).map(topic).collect()
});

/// A way of taking a drug.
pub(super) struct Route {
    pub name: Bilingual,
    /// Whether it acts on the whole body.
    pub is_systemic: bool,
    pub fda_names: &'static str,
    pub cue: Cue,
}

pub(super) static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut routes = Vec::new();
    for [english, korean, systemic, fda_names, cue, korean_cue] in
        rows(include_str!("tables/routes.tsv"))
    {
        routes.push(Route {
            name: Bilingual { english, korean },
            is_systemic: systemic == "yes",
            fda_names,
            cue: Cue::new(cue, korean_cue),
        });
    }
    routes
});

static PATTERNS: LazyLock<HashMap<&str, Pattern>> = LazyLock::new(|| {
    rows(include_str!("tables/patterns.tsv"))
        .map(|[name, source]| (name, Pattern::new(source)))
        .collect()
});

pub(super) fn pattern(name: &str) -> &'static Regex {
    PATTERNS[name].regex()
}

/// A list of `words.tsv`.
pub(super) fn words(list: &str) -> &'static HashSet<&'static str> {
    static LISTS: LazyLock<HashMap<&str, HashSet<&str>>> = LazyLock::new(|| {
        rows(include_str!("tables/words.tsv"))
            .map(|[list, words]| (list, each(words).collect()))
            .collect()
    });
    &LISTS[list]
}

/// For each of the labels' names for a class, the lexicon's name.
pub(super) static CLASS_NAMES: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| by_other_names(include_str!("tables/class_names.tsv")));

/// For each Korean name of an ingredient, the English one.
pub(super) static KOREAN_INGREDIENTS: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| by_other_names(include_str!("tables/korean_ingredients.tsv")));

fn by_other_names(table: &'static str) -> HashMap<&'static str, &'static str> {
    let mut names = HashMap::default();
    for [name, others] in rows(table) {
        names.extend(each(others).map(|other| (other, name)));
    }
    names
}

/// A phrase of `phrases.tsv`, with each `{name}` replaced by its value.
pub(super) fn say(key: &str, korean: bool, values: &[(&str, &str)]) -> String {
    let mut phrases = rows(include_str!("tables/phrases.tsv"));
    let row = phrases.find(|[name, _, _]| *name == key);
    let [_, in_english, in_korean] = row.expect("the code names only phrases that exist");
    let phrase = if korean { in_korean } else { in_english };
    // Braces in a value are not looked at, so they stay text.
    let mut text = String::new();
    for piece in phrase.split(['{', '}']) {
        match values.iter().find(|(name, _)| *name == piece) {
            Some((_, value)) => text.push_str(value),
            None => text.push_str(piece),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_needs_some_text() {
        let mut cues: Vec<&Cue> = CUES.iter().map(|(_, cue)| cue).collect();
        cues.extend(TOPICS.iter().map(|topic| &topic.cue));
        cues.extend(ROUTES.iter().map(|route| &route.cue));
        let mut patterns: Vec<&Pattern> = PATTERNS.values().collect();
        patterns.extend(cues.iter().flat_map(|cue| [&cue.english, &cue.korean]));
        let answered = KINDS.iter().filter(|kind| kind.key != "commerce");
        patterns.extend(answered.map(|kind| &kind.answer));
        for pattern in patterns {
            assert!(!pattern.regex().is_match(""), "{}", pattern.regex());
        }
    }

    #[test]
    fn cues_name_known_kinds_and_kinds_name_known_sections() {
        for (key, _) in CUES.iter() {
            let is_known = KINDS.iter().any(|kind| kind.key == *key);
            assert!(
                is_known || ["together", "permission"].contains(key),
                "{key}"
            );
        }
        for kind in KINDS.iter() {
            for name in kind.main_sections.iter().chain(&kind.further_sections) {
                assert!(
                    SECTIONS.iter().any(|section| section.name == *name),
                    "{name}"
                );
            }
        }
    }
}
