//! A parsed message, and the steps that make it.

use std::ops::Range;

use super::lexicon::{CLASSES, Haystack, pattern};
use super::names::{MAX_TRIED, NameReader, Named};
use super::numerals::count;
use super::places::Gazetteer;
use super::scan::{Meaning, Part, Scan, Span};
use super::{bounds, leftovers, rejection};
use crate::estate::domain::{Condition, DealKind, Level, Property, View};
use crate::estate::understand::focus::Focus;

const PROPERTIES: [(&str, Property); 4] = [
    ("apartment", Property::Apartment),
    ("rowhouse", Property::Rowhouse),
    ("officetel", Property::Officetel),
    ("house", Property::House),
];

const DEALS: [(&str, DealKind); 3] = [
    ("sale", DealKind::Sale),
    ("jeonse", DealKind::Jeonse),
    ("monthly", DealKind::Monthly),
];

/// What a message is read against.
#[derive(Clone, Copy)]
pub(in crate::estate) struct Setting<'a> {
    pub gazetteer: &'a Gazetteer,
    pub earlier: &'a Focus,
    /// As `query::month_at` gives it.
    pub this_month: i64,
}

#[derive(Clone)]
pub(in crate::estate::understand) struct Parse {
    pub scan: Scan,
    /// The classes of the words that only hint.
    hints: Vec<&'static str>,
    /// What a ranking would list, if the message says.
    pub level: Option<Level>,
    /// Whether it points to earlier results.
    pub refers_back: bool,
    /// Whether it is worded as a follow-up, as "서초구는?" is.
    pub is_elliptical: bool,
}

impl Parse {
    /// `taken` are the bytes of the message that other readers account for.
    pub(in crate::estate::understand) fn new(
        message: &str,
        taken: &[Range<usize>],
        setting: Setting<'_>,
    ) -> Self {
        let mut scan = Scan::new(message);
        for range in taken {
            scan.add(scan.span_of(range), Meaning::Harmless);
        }
        // A name may hold a place, a number or a word of ours, so it shows only by what is left over.
        let mut parse = Self::read(scan.clone(), setting);
        let is_off_topic = parse.has("off_topic") && !parse.is_about_prices();
        let complexes = if is_off_topic {
            Vec::new()
        } else {
            parse.names(setting).complexes()
        };
        if !complexes.is_empty() {
            for Named {
                span,
                targets,
                property,
            } in complexes
            {
                let kind = PROPERTIES.iter().find(|(_, kind)| *kind == property);
                if let Some((class, _)) = kind.filter(|_| property != setting.earlier.property) {
                    scan.add(span.end..span.end, Meaning::Word(class));
                }
                scan.add(span, Meaning::Place(targets));
            }
            parse = Self::read(scan, setting);
        }
        leftovers::read_misspellings(&mut parse.scan);
        parse.read_unknown(setting, is_off_topic);
        parse
    }

    fn read(mut scan: Scan, setting: Setting<'_>) -> Self {
        setting.gazetteer.read(&mut scan);
        let is_elliptical = pattern("elliptical").is_match(&scan.unread);
        bounds::read(&mut scan, setting.this_month);
        let mut parse = Self {
            refers_back: pattern("refers_back").is_match(&scan.unread),
            scan,
            hints: Vec::new(),
            level: None,
            is_elliptical,
        };
        let before_words = parse.scan.unread.clone();
        parse.read_words();
        parse.refers_back |= parse.has("earlier");
        let is_ranking = matches!(setting.earlier.view, View::Ranking(_));
        if is_ranking || parse.has_any(&["rank", "cheap", "dear", "busy"]) {
            parse.read_ranking(&before_words);
        }
        rejection::read(&mut parse.scan);
        parse
    }

    fn read_words(&mut self) {
        let text = self.scan.unread.clone();
        let haystack = Haystack::new(&text);
        let mut words = Vec::new();
        for class in CLASSES.iter() {
            let spans = haystack.find(class);
            if class.name == "lacking" {
                for span in spans {
                    self.scan.add(span, Meaning::Lacking);
                }
            } else if class.covers {
                words.extend(spans.into_iter().map(|span| (span, class.name)));
            } else if !spans.is_empty() {
                self.hints.push(class.name);
            }
        }
        // Words may overlap each other, as 전세 and 전셋값 do, but nothing else.
        words.retain(|(span, _)| self.scan.is_unread(span) || text[span.clone()].contains('#'));
        for (span, class) in words {
            // "많이 올랐네" remarks on a rise, and asks for no trend.
            let is_remark = class == "trend" && pattern("remark_after").is_match(&text[span.end..]);
            self.scan.add(
                span,
                if is_remark {
                    Meaning::Harmless
                } else {
                    Meaning::Word(class)
                },
            );
        }
    }

    fn read_ranking(&mut self, text: &str) {
        let levels = [
            ("district_level", Level::District),
            ("town_level", Level::Town),
            ("complex_level", Level::Complex),
        ];
        let named = levels.iter().find(|(name, _)| pattern(name).is_match(text));
        self.level = named.map(|(_, level)| *level);
        if pattern("any_level").is_match(text) {
            self.hints.push("any_level");
        }
        for found in pattern("length").captures_iter(text) {
            let Some(digits) = found.iter().skip(1).flatten().next() else {
                continue;
            };
            let is_lacking = |part: &Part| {
                part.meaning == Meaning::Lacking && part.span.contains(&digits.start())
            };
            let is_word_end = text[..digits.start()].ends_with(char::is_alphabetic)
                && !text[..digits.start()].ends_with(['구', '동', '지', '싼', '탑', '톱'])
                && !digits.as_str().is_ascii();
            if is_word_end || self.scan.parts.iter().any(is_lacking) {
                continue;
            }
            let length = count(digits.as_str()).unwrap_or(0.0) as usize;
            self.scan
                .add(found.get_match().range(), Meaning::Length(length));
        }
        if self.length().is_none() && (self.level.is_some() || !self.has_conditions()) {
            self.read_bare_length(text);
        }
    }

    fn read_bare_length(&mut self, text: &str) {
        let found = pattern("bare_length").captures_iter(text);
        let mut numbers = found.filter_map(|found| found.iter().skip(1).flatten().next());
        let is_free = |number: &regex::Match| {
            self.scan.is_unread(&number.range())
                && !text[..number.start()].ends_with(|c: char| c.is_ascii_digit())
                && !pattern("counted_after").is_match(&text[number.end()..])
        };
        if let Some(number) = numbers.find(is_free) {
            let length = count(number.as_str()).unwrap_or(0.0) as usize;
            self.scan.add(number.range(), Meaning::Length(length));
        }
    }

    fn names<'a>(&'a self, setting: Setting<'a>) -> NameReader<'a> {
        NameReader {
            scan: &self.scan,
            gazetteer: setting.gazetteer,
            stated: self.properties().pop(),
            current: setting.earlier.property,
            choices: &setting.earlier.choices,
        }
    }

    fn read_unknown(&mut self, setting: Setting<'_>, is_off_topic: bool) {
        let groups = leftovers::groups(&self.scan);
        let points_back = self.refers_back || self.has("there");
        let may_be_subject = !points_back && (groups.len() == 1 || self.is_about_prices());
        let names = self.names(setting);
        let mut parts = Vec::<(Span, Meaning)>::new();
        for (position, span) in groups.into_iter().enumerate() {
            let may_be_name = !is_off_topic && position < MAX_TRIED;
            let meaning = if may_be_name {
                names.unknown(&span, may_be_subject)
            } else {
                Meaning::Unknown
            };
            let is_aside = meaning == Meaning::Unknown && self.is_aside(&span);
            parts.push((span, if is_aside { Meaning::Harmless } else { meaning }));
        }
        for (span, meaning) in parts {
            self.scan.add(span, meaning);
        }
        self.scan
            .parts
            .sort_by_key(|part| (part.span.start, part.span.end));
    }

    /// Whether these words tell who asks or why. With no place named, they may be the place.
    fn is_aside(&self, span: &Span) -> bool {
        let is_place = |part: &Part| matches!(part.meaning, Meaning::Place(_));
        let asides = pattern("aside").find_iter(&self.scan.text);
        let mut asides = asides.filter(|aside| !pattern("not_aside").is_match(aside.as_str()));
        self.parts().any(is_place)
            && asides.any(|aside| aside.start() <= span.start && span.end <= aside.end())
    }

    pub(in crate::estate::understand) fn parts(&self) -> impl DoubleEndedIterator<Item = &Part> {
        self.scan.parts.iter()
    }

    /// Whether it has a word of a class in `words.tsv`.
    pub(in crate::estate::understand) fn has(&self, class: &str) -> bool {
        self.hints.contains(&class) || self.words(class).next().is_some()
    }

    pub(in crate::estate::understand) fn has_any(&self, classes: &[&str]) -> bool {
        classes.iter().any(|class| self.has(class))
    }

    pub(in crate::estate::understand) fn words(&self, class: &str) -> impl Iterator<Item = &Part> {
        self.parts()
            .filter(move |part| matches!(part.meaning, Meaning::Word(name) if name == class))
    }

    /// Of these alternatives, the last that the message takes, with any that it lists before that one.
    fn choices<T: Copy + PartialEq>(&self, alternatives: &[(&str, T)]) -> Vec<T> {
        let mut named = Vec::new();
        for (class, value) in alternatives {
            let taken = self.words(class).filter(|part| !part.rejected);
            named.extend(taken.map(|part| (part.span.clone(), *value)));
        }
        // Of two words that end together, as 전세 and 반전세 do, the longer counts.
        named.sort_by_key(|(span, _)| (span.end, span.len()));
        let mut chosen = Vec::new();
        let mut last: Option<Span> = None;
        for (span, value) in named.into_iter().rev() {
            let is_listed =
                last.as_ref()
                    .is_none_or(|last| match self.scan.text.get(span.end..last.start) {
                        Some(gap) => {
                            gap.trim().is_empty() && !span.is_empty()
                                || pattern("listed").is_match(gap)
                        }
                        None => self.scan.text[last.clone()].starts_with("전월"),
                    });
            if is_listed && !chosen.contains(&value) {
                chosen.insert(0, value);
                last = Some(span);
            }
        }
        chosen
    }

    pub(in crate::estate::understand) fn properties(&self) -> Vec<Property> {
        self.choices(&PROPERTIES)
    }

    pub(in crate::estate::understand) fn deals(&self) -> Vec<DealKind> {
        self.choices(&DEALS)
    }

    /// The words for a kind of deal or home that the message rejects with nothing in their place.
    pub(in crate::estate::understand) fn bare_rejections(&self) -> Vec<Span> {
        let deals = DEALS
            .iter()
            .map(|(class, _)| class)
            .filter(|_| self.deals().is_empty());
        let homes = PROPERTIES
            .iter()
            .map(|(class, _)| class)
            .filter(|_| self.properties().is_empty());
        deals
            .chain(homes)
            .flat_map(|class| self.words(class))
            .map(|part| part.span.clone())
            .collect()
    }

    pub(in crate::estate::understand) fn conditions(
        &self,
    ) -> impl Iterator<Item = (&Span, Condition)> {
        self.parts().filter_map(|part| match part.meaning {
            Meaning::Condition(condition) => Some((&part.span, condition)),
            _ => None,
        })
    }

    pub(in crate::estate::understand) fn has_conditions(&self) -> bool {
        self.conditions().next().is_some()
    }

    /// The last sum with no bound on it.
    pub(in crate::estate::understand) fn sum(&self) -> Option<u64> {
        self.parts().rev().find_map(|part| match part.meaning {
            Meaning::Sum(won) if !part.rejected => Some(won),
            _ => None,
        })
    }

    /// The last rent with no bound on it.
    pub(in crate::estate::understand) fn rent(&self) -> Option<u64> {
        self.parts().rev().find_map(|part| match part.meaning {
            Meaning::Rent(won) if !part.rejected => Some(won),
            _ => None,
        })
    }

    pub(in crate::estate::understand) fn length(&self) -> Option<usize> {
        self.parts().find_map(|part| match part.meaning {
            Meaning::Length(length) => Some(length),
            _ => None,
        })
    }

    pub(in crate::estate::understand) fn names_kind(&self) -> bool {
        !self.properties().is_empty() || !self.deals().is_empty()
    }

    fn is_about_prices(&self) -> bool {
        self.names_kind() || self.has("market")
    }

    pub(in crate::estate::understand) fn has_part(&self, meaning: &Meaning) -> bool {
        self.parts().any(|part| part.meaning == *meaning)
    }

    /// The spans of the parts with this meaning.
    pub(in crate::estate::understand) fn spans(
        &self,
        has_meaning: impl Fn(&Meaning) -> bool,
    ) -> Vec<Span> {
        let parts = self.parts().filter(|part| has_meaning(&part.meaning));
        parts.map(|part| part.span.clone()).collect()
    }
}
