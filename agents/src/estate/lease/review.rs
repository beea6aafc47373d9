//! Wording a review.

use serde::{Deserialize, Serialize};

use super::clause::{Clause, Lease};
use super::rules::{RIGHTS, Right, restricts_tenant};
use super::words::Folded;
use crate::estate::domain::Article;
use crate::estate::text::Language;

const ACT: &str = "주택임대차보호법";
/// The article that voids what the Act forbids.
const VOIDING_ARTICLE: &str = "제10조";
const MAX_NOT_JUDGED: usize = 8;

/// A clause of a lease that takes away a right of the tenant, or exceeds a limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeaseFinding {
    /// The sentence, as the lease has it.
    pub clause: String,
    /// The statute that gives the right.
    pub law: String,
    /// Such as `제6조의3`.
    pub article: String,
}

/// The answer to a request for a review.
#[derive(Default)]
pub(in crate::estate) struct Review<'a> {
    /// The first says how the message was read.
    pub paragraphs: Vec<String>,
    pub findings: Vec<LeaseFinding>,
    /// The articles cited that the data folder holds, in the order of the findings.
    pub articles: Vec<&'a Article>,
}

/// Whether a review may cite this article.
pub(in crate::estate) fn may_cite(article: &Article) -> bool {
    article.is(ACT, VOIDING_ARTICLE)
        || RIGHTS
            .iter()
            .any(|right| article.is(right.law, right.article))
}

/// Reviews a lease. `held` has the data folder's articles, or those that [`may_cite`] accepts.
pub(in crate::estate) fn review<'a>(
    lease: &Lease,
    held: &'a [Article],
    language: Language,
) -> Review<'a> {
    let mut review = Review::default();
    let is_asked = |clause: &&Clause| lease.asked.is_empty() || clause.is_among(&lease.asked);
    let clauses: Vec<_> = lease.clauses.iter().filter(is_asked).collect();
    let mut not_judged = Vec::new();
    for clause in &clauses {
        for (sentence, rights) in clause.sentences.iter().zip(clause.rights_taken()) {
            if !rights.is_empty() {
                review.report(clause.number, sentence, &rights, held, language);
            } else if restricts_tenant(sentence) {
                not_judged.push(sentence.as_str());
            }
        }
    }
    let problems = review.paragraphs.len();
    if review.findings.iter().any(|finding| finding.law == ACT) {
        let voids = language.pick(
            "이 법에 어긋나고 임차인에게 불리한 약정은 서명했더라도 효력이 없습니다.",
            "A clause that breaks the Act to the tenant's cost is void, even once signed.",
        );
        let source = review.cite(ACT, VOIDING_ARTICLE, held, language);
        review.paragraphs.push(format!("{voids} ({source})"));
    }
    let mut opening = Vec::new();
    if !clauses.is_empty() {
        opening.push(summary(&clauses, problems, language));
        review
            .paragraphs
            .extend(to_read_yourself(&not_judged, language));
        review.paragraphs.push(what_is_checked(language));
    } else if lease.asked.is_empty() && lease.unread.is_empty() {
        let text = language.pick("검토할 조항을 찾지 못했습니다. 계약서의 내용을 메시지에 붙이거나 텍스트, docx, PDF 파일을 첨부해 주세요.",
            "I found no clause to review. Paste the lease's text, or attach a text, docx or PDF file.",
        );
        opening.push(text.into());
    }
    if let Some(sentence) = &lease.changed {
        let label = language.pick(
            "이렇게 바꾼 것으로 읽었습니다",
            "I read the clause as changed to",
        );
        opening.push(format!("{label}: “{sentence}”"));
    }
    opening.extend(left_out(lease, language));
    review.paragraphs.splice(0..0, opening);
    review
}

impl<'a> Review<'a> {
    fn report(
        &mut self,
        number: Option<u32>,
        sentence: &str,
        rights: &[&Right],
        held: &'a [Article],
        language: Language,
    ) {
        let mark = language.pick("[문제]", "[problem]");
        let number = number
            .map(|number| format!("{number}. "))
            .unwrap_or_default();
        let mut paragraph = format!("{mark} {number}“{sentence}”");
        for right in rights {
            let column = language.pick(0, 1);
            let source = self.cite(right.law, right.article, held, language);
            paragraph += &format!(
                "\n  {}: {} ({source})",
                right.name[column], right.explanation[column]
            );
            let finding = LeaseFinding {
                clause: sentence.into(),
                law: right.law.into(),
                article: right.article.into(),
            };
            if self.findings.last() != Some(&finding) {
                self.findings.push(finding);
            }
        }
        self.paragraphs.push(paragraph);
    }

    /// Names an article, and adds it to those cited if the data folder holds it.
    fn cite(&mut self, law: &str, number: &str, held: &'a [Article], language: Language) -> String {
        let Some(article) = held.iter().find(|article| article.is(law, number)) else {
            let absent = language.pick(
                "가진 법령에는 이 조문이 없습니다",
                "not among the statutes at hand",
            );
            return format!("{law} {number}, {absent}");
        };
        if !self.articles.contains(&article) {
            self.articles.push(article);
        }
        match &article.effective {
            Some(date) => format!(
                "{law} {number}, {} {date}",
                language.pick("시행", "in force from")
            ),
            None => format!("{law} {number}"),
        }
    }
}

fn summary(clauses: &[&Clause], problems: usize, language: Language) -> String {
    // Without numbers, each sentence is a clause.
    let size = |clause: &&Clause| clause.number.map_or(clause.sentences.len(), |_| 1);
    let count: usize = clauses.iter().map(size).sum();
    let mut sentences = clauses.iter().flat_map(|clause| &clause.sentences);
    let is_lease =
        problems > 0 || sentences.any(|sentence| Folded::new(sentence).has("lease_matter"));
    let noun = if count == 1 { "clause" } else { "clauses" };
    let read = say!(
        language,
        "계약서 검토: 조항 {count}개를 읽었습니다.",
        "Lease review: I read {count} {noun}."
    );
    let result = match problems {
        0 if !is_lease => say!(
            language,
            "임대차에 관한 내용을 찾지 못했습니다. 임대차계약서가 맞는지 확인해 주세요.",
            "I found nothing about a tenancy. Is this the right text?"
        ),
        0 => say!(
            language,
            "아래 항목에 걸리는 조항은 찾지 못했습니다. 계약 전체를 보증하는 것은 아닙니다.",
            "I found nothing against the points below. That does not vouch for the lease as a whole."
        ),
        _ => say!(
            language,
            "임차인의 권리를 줄이거나 법의 한도를 넘는 곳이 {problems}군데 있습니다.",
            "Passages that cut a tenant's right or exceed a limit: {problems}."
        ),
    };
    format!("{read} {result}")
}

/// Names the restrictions that no rule knows, so that silence is not taken for approval.
fn to_read_yourself(sentences: &[&str], language: Language) -> Option<String> {
    let mut text = say!(
        language,
        "임차인에게 제한이나 부담을 두지만 아래 항목에는 걸리지 않은 문장입니다. 직접 읽어 보세요.",
        "These restrict or burden the tenant and match none of the points below. Read them yourself."
    );
    for sentence in sentences.iter().take(MAX_NOT_JUDGED) {
        text += &format!("\n  “{sentence}”");
    }
    if sentences.len() > MAX_NOT_JUDGED {
        let more = sentences.len() - MAX_NOT_JUDGED;
        text += &say!(language, "\n  외 {more}개", "\n  and {more} more");
    }
    (!sentences.is_empty()).then_some(text)
}

/// What was asked for and not reviewed.
fn left_out(lease: &Lease, language: Language) -> Vec<String> {
    let mut notes = Vec::new();
    for cause in &lease.unread {
        let label = language.pick(
            "읽지 못해 검토하지 않았습니다",
            "Not read, and so not reviewed",
        );
        notes.push(format!("{label}: {cause}"));
    }
    if lease.is_for_other_premises {
        let note = language.pick("주택 임대차가 아닌 계약으로 보입니다. 이 검토는 주택 임대차의 법만 따르며, 상가는 상가건물 임대차보호법을 따릅니다.",
            "This may not be the lease of a home, which is all that this review knows. Shops fall under 상가건물 임대차보호법.",
        );
        notes.push(note.into());
    }
    for number in &lease.asked {
        if !lease
            .clauses
            .iter()
            .any(|clause| clause.number == Some(*number))
        {
            notes.push(say!(
                language,
                "앞의 계약서에서 {number}번 조항을 찾지 못했습니다.",
                "The lease has no clause {number}."
            ));
        }
    }
    notes
}

/// What a review checks, and what it does not.
fn what_is_checked(language: Language) -> String {
    let names: Vec<_> = RIGHTS
        .iter()
        .map(|right| right.name[language.pick(0, 1)])
        .collect();
    let names = names.join(", ");
    say!(
        language,
        "확인한 항목: {names}.\n그 밖의 내용(위약금, 원상복구, 등기부, 집값에 견준 보증금 등)은 검토하지 않았고, 드문 표현은 놓칠 수 있습니다.",
        "Checked: {names}.\nNothing else was checked (penalties, restoration, the title register, the deposit against the home's value), and an unusual wording can be missed."
    )
}
