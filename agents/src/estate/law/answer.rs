//! Wording a legal answer: how the question was read, the passages that answer, and what is missing.

use std::collections::BTreeSet;

use super::provisions::Provision;
use super::question::{Question, Subject};
use super::{laws, passage, provisions, search, topics};
use crate::assistants::text::table;
use crate::estate::Citation;
use crate::estate::domain::Article;
use crate::estate::text::Language;

/// The answer to a question of law.
#[derive(Debug, Default)]
pub(in crate::estate) struct Answer {
    /// For each subject: how it was read, then its quotations or why there are none.
    pub paragraphs: Vec<String>,
    /// The articles that are quoted, best first.
    pub articles: Vec<Citation>,
}

/// Answers from the `articles` that [`search`](super::search()) found for the question's topic.
pub(in crate::estate) fn answer(
    question: &Question,
    articles: &[Article],
    language: Language,
) -> Answer {
    let mut writer = Writer {
        question,
        articles,
        language,
        answer: Answer::default(),
    };
    for subject in &question.subjects {
        match subject {
            Subject::Topic(name) => writer.topic(name),
            Subject::Article { law, number, part } => writer.article(law, number, part),
            Subject::Words { law, words } => writer.words(law.as_deref(), words),
        }
    }
    writer.answer
}

/// Builds an answer, one subject after another.
struct Writer<'a> {
    question: &'a Question,
    articles: &'a [Article],
    language: Language,
    answer: Answer,
}

impl Writer<'_> {
    fn topic(&mut self, name: &str) {
        let english = topics::named(name).map_or(name, |topic| topic.english);
        self.write(say!(
            self.language,
            "법률 질문: {name}",
            "Question of law: {english}"
        ));
        let rows = provisions::answering(name, &self.question.concepts);
        if let Some(governing) = rows.first().filter(|row| !self.holds(row.law)) {
            return self.say_not_held(governing.law);
        }
        let mut quoted: Vec<(&Article, Vec<&str>)> = Vec::new();
        let mut missing = Vec::new();
        for row in rows {
            let Some(article) = row.find(self.articles) else {
                missing.push(row);
                continue;
            };
            match quoted.iter_mut().find(|(other, _)| *other == article) {
                Some((_, parts)) => parts.push(row.parts),
                None => quoted.push((article, vec![row.parts])),
            }
        }
        for (article, parts) in quoted {
            self.quote(article, &parts);
        }
        self.say_missing(&missing);
    }

    /// Names each article that its law lacks, and once each law that is not in the folder.
    fn say_missing(&mut self, missing: &[&Provision]) {
        let mut absent_laws = BTreeSet::new();
        for row in missing {
            if self.holds(row.law) {
                if let Some(article) = row.article {
                    self.say_no_article(row.law, article);
                }
            } else if absent_laws.insert(row.law) {
                let law = self.name(row.law);
                self.write(say!(
                    self.language,
                    "{law}에도 관련 규정이 있지만, 데이터 폴더에 없어 인용하지 않았습니다.",
                    "{law} also bears on this, but is not in the data folder."
                ));
            }
        }
    }

    fn article(&mut self, law: &str, number: &str, part: &str) {
        self.write(say!(
            self.language,
            "조문 조회: {law} {number}",
            "Article asked for: {law} {number}"
        ));
        match laws::find(self.articles, law, number) {
            Some(article) => {
                if passage::select(&passage::lines(article), part, &[]).is_none() {
                    self.write(say!(
                        self.language,
                        "말씀하신 항이나 호가 없어 조문 전체를 인용합니다.",
                        "It has no such paragraph or item, so here is all of it."
                    ));
                }
                self.quote(article, &[part]);
            }
            None if self.holds(law) => self.say_no_article(law, number),
            None => self.say_not_held(law),
        }
    }

    fn words(&mut self, law: Option<&str>, words: &str) {
        if let Some(law) = law.filter(|law| !self.holds(law)) {
            self.write(say!(
                self.language,
                "법률 질문: {law}",
                "Question of law: {law}"
            ));
            return self.say_not_held(law);
        }
        let mut found = Vec::new();
        for article in self.articles {
            if law.is_none_or(|law| article.is_of(law))
                && let Some(paragraph) = search::best_paragraph(article, words)
            {
                found.push((article, paragraph));
            }
        }
        if found.is_empty() {
            return self.write(say!(self.language, "가진 법령에서 이 질문에 답하는 조문을 찾지 못했습니다. 상황을 더 자세히 적거나, 법령 이름과 조문 번호로 물어보세요.", "I found no article that answers this in the statutes at hand. Tell me more of the situation, or ask for an article by its law and number."));
        }
        self.write(say!(
            self.language,
            "법률 질문: 다음 낱말이 든 조문을 찾았습니다({words}). 질문에 맞는지 확인하세요.",
            "Question of law: searched by the words {words}. Check that the articles fit."
        ));
        for (article, paragraph) in found {
            self.quote(article, &[&paragraph.to_string()]);
        }
    }

    fn quote(&mut self, article: &Article, parts: &[&str]) {
        let lines = passage::lines(article);
        let mut selected = BTreeSet::new();
        for part in parts {
            // Another version may be divided otherwise, and then only the whole is sure to answer.
            let found = passage::select(&lines, part, &self.question.zones);
            selected.extend(found.unwrap_or_else(|| (0..lines.len()).collect()));
        }
        let mut text = self.heading(article);
        for at in selected {
            let indent = if lines[at].item.is_some() {
                "    "
            } else {
                "  "
            };
            text = format!("{text}\n{indent}{}", lines[at].text);
        }
        for note in self.notes(article, &text) {
            text = format!("{text}\n  → {note}");
        }
        self.answer.paragraphs.push(text);
        let citation = Citation {
            law: article.law.clone(),
            article: article.number.clone(),
        };
        if !self.answer.articles.contains(&citation) {
            self.answer.articles.push(citation);
        }
    }

    fn heading(&self, article: &Article) -> String {
        let effective = match &article.effective {
            Some(date) => say!(self.language, ", {date} 시행", ", in force from {date}"),
            None => String::new(),
        };
        format!(
            "{} {}({}){effective}",
            article.law, article.number, article.title
        )
    }

    /// Plain words for a quotation. Each note needs its words in the quotation, so that an amendment
    /// of those words retires it.
    fn notes(&self, article: &Article, quotation: &str) -> Vec<&'static str> {
        let column = self.language.pick(4, 3);
        table(include_str!("notes.tsv"))
            .filter(|cells| article.is(cells[0], cells[1]))
            .filter(|cells| quotation.contains(cells[2]))
            .filter_map(|cells| cells.get(column).copied())
            .collect()
    }

    fn holds(&self, law: &str) -> bool {
        self.articles.iter().any(|article| article.is_of(law))
    }

    fn name(&self, law: &str) -> String {
        match (self.language, laws::english_name(law)) {
            (Language::English, Some(english)) => format!("The {english} ({law})"),
            _ => format!("「{law}」"),
        }
    }

    fn say_not_held(&mut self, law: &str) {
        let law = self.name(law);
        self.write(say!(self.language, "이 질문은 {law}에서 정하는데, 그 법령이 데이터 폴더에 없어 조문을 인용하지 않습니다. law.go.kr에서 받아 legal 폴더에 넣으면 찾아 드립니다.", "{law} governs this. It is not in the data folder, so I cite nothing. You can add it to the folder `legal` from law.go.kr."));
    }

    fn say_no_article(&mut self, law: &str, article: &str) {
        let law = self.name(law);
        self.write(say!(
            self.language,
            "데이터 폴더의 {law}에는 해당 조문({article})이 없습니다. 최신 법령인지 확인하세요.",
            "{law} in the data folder has no {article}. Check that it is the current version."
        ));
    }

    fn write(&mut self, paragraph: String) {
        self.answer.paragraphs.push(paragraph);
    }
}
