//! Which paragraphs of which articles answer a topic.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::concepts::Condition;
use super::laws;
use crate::assistants::text::table;
use crate::estate::domain::Article;

/// When a provision is quoted.
enum When {
    Always,
    If(Condition),
    /// When no condition of its topic holds.
    Otherwise,
}

/// A row of `provisions.tsv`.
pub(super) struct Provision {
    topic: &'static str,
    when: When,
    pub law: &'static str,
    /// A number, or words of a title. `None` leaves the article to a search of the law.
    pub article: Option<&'static str>,
    pub parts: &'static str,
}

impl Provision {
    pub(super) fn find<'a>(&self, articles: &'a [Article]) -> Option<&'a Article> {
        let wanted = self.article?;
        if laws::is_article_number(wanted) {
            return laws::find(articles, self.law, wanted);
        }
        let wanted = wanted.replace(' ', "");
        let mut of_law = articles.iter().filter(|article| article.is_of(self.law));
        of_law.find(|article| article.title.replace(' ', "").contains(&wanted))
    }
}

/// Every provision that some question on the topic needs.
pub(super) fn all(topic: &str) -> impl Iterator<Item = &'static Provision> {
    static PROVISIONS: LazyLock<Vec<Provision>> = LazyLock::new(|| {
        let provision = |cells: Vec<&'static str>| Provision {
            topic: cells[0],
            when: match cells[1] {
                "always" => When::Always,
                "otherwise" => When::Otherwise,
                terms => When::If(Condition::new(terms)),
            },
            law: cells[2],
            article: cells.get(3).copied(),
            parts: cells.get(4).copied().unwrap_or_default(),
        };
        table(include_str!("provisions.tsv"))
            .map(provision)
            .collect()
    });
    PROVISIONS.iter().filter(move |row| row.topic == topic)
}

/// The provisions that answer a question with these concepts. The first is of the governing law.
pub(super) fn answering(topic: &str, concepts: &BTreeSet<String>) -> Vec<&'static Provision> {
    let holds = |row: &Provision| match &row.when {
        When::If(condition) => condition.met_by(|name| concepts.contains(name)).is_some(),
        When::Always | When::Otherwise => false,
    };
    let any_holds = all(topic).any(holds);
    let applies = |row: &&Provision| match row.when {
        When::Always => true,
        When::If(_) => holds(row),
        When::Otherwise => !any_holds,
    };
    all(topic).filter(applies).collect()
}
