//! The three sources, as the reuse nodes see them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use stepgraph::{Context, MemoryCheckpointer, NodeResult, Store};

use super::answer::describe;
use super::data::{Data, Part};
use super::language::Language;
use super::need::{Article, Deal, Found, Items, MarketNeed, Need};
use super::understand::Gazetteer;
use super::{law, lease};
use crate::fall_back;
use crate::model::Embedder;
use crate::reuse::{Match, Rules, Source};

const DAY: Duration = Duration::from_secs(86_400);

/// Where we keep what is costly to derive from the files, under the version that it is for.
const DERIVED: [&str; 2] = ["estate", "derived"];

pub(super) struct Sources {
    pub data: Arc<Data>,
    pub strict_regions: bool,
    pub embedder: Option<(String, Arc<dyn Embedder>)>,
    pub store: Store,
    pub latency: Duration,
    /// With the version of the files that it is for.
    pub gazetteer: Mutex<Option<(String, Arc<Gazetteer>)>>,
}

impl Sources {
    pub(super) fn new(data: Data, store: Option<Store>) -> Self {
        let store = store.unwrap_or_else(|| MemoryCheckpointer::new().store());
        Self {
            data: Arc::new(data),
            strict_regions: true,
            embedder: None,
            store,
            latency: Duration::ZERO,
            gazetteer: Mutex::default(),
        }
    }

    /// Reading files takes a while, so it leaves the async threads.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Data) -> NodeResult<T> + Send + 'static,
    ) -> NodeResult<T> {
        let data = self.data.clone();
        tokio::task::spawn_blocking(move || read(&data)).await?
    }

    /// Takes `key` from the store if it is of this version, and otherwise makes and stores it.
    async fn derived<T>(
        &self,
        key: &str,
        version: String,
        make: impl Future<Output = NodeResult<T>>,
    ) -> NodeResult<T>
    where
        T: stepgraph::Data,
    {
        match self.store.get::<(String, T)>(&DERIVED, key).await {
            Ok(Some((stored, value))) if stored == version => Ok(value),
            _ => {
                let value = make.await?;
                self.store.put(&DERIVED, key, &(version, &value)).await?;
                Ok(value)
            }
        }
    }

    /// The names of the places in the market files. Their addresses are stored, so that a turn which
    /// reuses need not read those files.
    pub(super) async fn gazetteer(&self) -> NodeResult<Arc<Gazetteer>> {
        let files = self.data.version(Part::Market)?;
        let fetched = self.data.fetched_names(&self.store).await?;
        let version = format!("{files} {}", fetched.revision());
        if let Some((_, known)) = self
            .gazetteer
            .lock()
            .clone()
            .filter(|(of, _)| *of == version)
        {
            return Ok(known);
        }
        let read = self.read(|data| {
            let market = &data.market()?.content;
            Ok((market.places(), market.complexes()))
        });
        let (mut places, mut complexes) = self.derived("names", files, read).await?;
        fetched.add_to(&mut places, &mut complexes)?;
        let gazetteer = Arc::new(Gazetteer::new(places, complexes));
        *self.gazetteer.lock() = Some((version, gazetteer.clone()));
        Ok(gazetteer)
    }

    /// Whether the need's files can be read.
    pub(super) async fn check(&self, need: &Need) -> NodeResult<()> {
        match part(need) {
            Part::Market => self.gazetteer().await.map(drop),
            Part::Loans => self.read(|data| data.loans().map(drop)).await,
            Part::Legal => self.read(|data| data.statutes().map(drop)).await,
        }
    }

    async fn articles(
        &self,
        all: &[Article],
        topic: &str,
        ctx: &Context,
    ) -> NodeResult<Vec<Article>> {
        let mut closeness = Vec::new();
        if let Some(words) = law::words_to_embed(topic) {
            match self.closeness(all, words).await {
                Ok(cosines) => closeness = cosines,
                Err(error) => fall_back(ctx, "statute_search", "keywords", error).await?,
            }
        }
        Ok(law::search(all, topic, &closeness))
    }

    /// Each article's cosine with the query; nothing without an embedder.
    async fn closeness(&self, all: &[Article], query: String) -> NodeResult<Vec<f64>> {
        let Some((name, embedder)) = &self.embedder else {
            return Ok(Vec::new());
        };
        // Small embedding models take a few hundred tokens at most.
        let opening = |article: &Article| {
            format!("{} {}", article.title, article.text)
                .chars()
                .take(300)
                .collect()
        };
        let texts: Vec<String> = all.iter().map(opening).collect();
        let vectors = self
            .derived(
                "articles",
                self.data.version(Part::Legal)? + name,
                embedder.embed(&texts),
            )
            .await?;
        let query = embedder
            .embed(&[query])
            .await?
            .pop()
            .ok_or("the embedder returned no vector")?;
        if vectors.iter().any(|vector| vector.len() != query.len()) {
            return Err("the embedder's vectors differ in length".into());
        }
        let dot =
            |a: &[f32], b: &[f32]| f64::from(a.iter().zip(b).map(|(x, y)| x * y).sum::<f32>());
        let cosine = |vector: &Vec<f32>| {
            (dot(vector, &query) / (dot(vector, vector) * dot(&query, &query)).sqrt()).max(0.0)
        };
        Ok(vectors.iter().map(cosine).collect())
    }

    fn compare_markets(
        &self,
        need: &MarketNeed,
        earlier: &MarketNeed,
        deals: &[Deal],
    ) -> Option<Match> {
        let holds_kind = earlier.deal.is_none_or(|kind| need.deal == Some(kind));
        // Evidence that release 1 stored has no floors, years or addresses to filter by.
        let is_detailed = deals
            .first()
            .is_none_or(|deal| !deal.address.place.0.is_empty());
        if !holds_kind
            || !is_detailed
            || need.property != earlier.property
            || !earlier.bounds.cover(need.bounds)
        {
            return None;
        }
        let found = Match::new(deals.len())
            .likeness(0.2, 1.0)
            .likeness(0.2, 1.0);
        let (wanted, held) = (need.target(), earlier.target());
        // A complex is a filter on the evidence for any place that it is in.
        if wanted == held || wanted.complex.is_some() && held.contains(&wanted) {
            return Some(found.likeness(0.5, 1.0));
        }
        if wanted.complex.is_some() || held.complex.is_some() {
            return None;
        }
        let likeness = need
            .region
            .likeness(&earlier.region)
            .filter(|_| !self.strict_regions)?;
        Some(found.likeness(0.5, likeness).must_ask())
    }
}

fn part(need: &Need) -> Part {
    match need {
        Need::Market(_) => Part::Market,
        Need::Loan { .. } => Part::Loans,
        Need::Legal { .. } | Need::Review { .. } => Part::Legal,
    }
}

#[async_trait]
impl Source for Sources {
    type Need = Need;
    type Found = Found;

    fn rules(&self, need: &Need) -> Rules {
        match part(need) {
            Part::Market => Rules::lasting(7 * DAY),
            Part::Loans => Rules::lasting(DAY).trust(0.9),
            Part::Legal => Rules::lasting(365 * DAY).trust(1.1),
        }
    }

    fn describe(&self, need: &Need) -> String {
        describe(need, Language::Korean)
    }

    fn compare(&self, need: &Need, earlier: &Need, found: &Found) -> Option<Match> {
        match (need, earlier, &found.items) {
            (Need::Market(need), Need::Market(earlier), Items::Deals(deals)) => {
                self.compare_markets(need, earlier, deals)
            }
            (
                Need::Loan { kind, amount },
                Need::Loan {
                    kind: then,
                    amount: earlier,
                },
                Items::Loans(loans),
            ) if kind == then => {
                let found = Match::new(loans.len()).likeness(0.2, 1.0);
                match (amount, earlier) {
                    (Some(now), Some(earlier)) => {
                        found.amount(0.3, *now as f64, *earlier as f64, 0.2)
                    }
                    _ => (amount == earlier).then_some(found),
                }
            }
            (
                Need::Legal { topic, amount },
                Need::Legal {
                    topic: then,
                    amount: earlier,
                },
                Items::Articles(articles),
            ) => {
                let likeness =
                    Some(law::likeness(topic, then)).filter(|likeness| *likeness >= 0.8)?;
                let found = Match::new(articles.len()).likeness(0.4, likeness);
                let found = found.relevance(law::relevance(topic, then, articles));
                match amount.zip(*earlier) {
                    Some((now, earlier)) => found.amount(0.3, now as f64, earlier as f64, 0.3),
                    None => Some(found),
                }
            }
            (Need::Review { .. }, _, Items::Articles(articles)) if need == earlier => {
                Some(Match::new(articles.len()))
            }
            _ => None,
        }
    }

    fn public(&self, need: &Need) -> Option<Need> {
        need.public()
    }

    fn wider(&self, need: &Need) -> Vec<Need> {
        need.wider()
    }

    fn likely_next(&self, need: &Need) -> Vec<Need> {
        need.likely_next()
    }

    fn kind(&self, need: &Need) -> &str {
        need.source()
    }

    async fn version(&self, need: &Need) -> NodeResult<String> {
        // Another embedder finds other articles.
        let embedder = self
            .embedder
            .as_ref()
            .filter(|_| part(need) == Part::Legal)
            .map_or("", |(name, _)| name);
        let search = match need {
            Need::Legal { .. } => law::SEARCH_VERSION,
            _ => "",
        };
        Ok(self.data.version(part(need))? + embedder + search)
    }

    async fn search(&self, need: &Need, ctx: &Context) -> NodeResult<Found> {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        let found = |items, warnings: &[String]| Found {
            items,
            warnings: warnings.into(),
        };
        match need.clone() {
            Need::Market(need) => {
                let mut deals = self.data.deals(&need, ctx.now(), &self.store).await?;
                if let Some(complex) = &need.complex {
                    deals.content.retain(|deal| *deal.name == **complex);
                }
                Ok(found(Items::Deals(deals.content.into()), &deals.warnings))
            }
            Need::Loan { kind, .. } => {
                let all = self.read(Data::loans).await?;
                let mut loans: Vec<_> = all
                    .content
                    .iter()
                    .filter(|loan| loan.kind == kind)
                    .cloned()
                    .collect();
                loans.sort_by(|a, b| a.rate.total_cmp(&b.rate));
                Ok(found(Items::Loans(loans.into()), &all.warnings))
            }
            Need::Legal { topic, .. } => {
                let all = self.read(Data::statutes).await?;
                Ok(found(
                    Items::Articles(self.articles(&all.content, &topic, ctx).await?.into()),
                    &all.warnings,
                ))
            }
            Need::Review { .. } => {
                let all = self.read(Data::statutes).await?;
                let citable = all
                    .content
                    .iter()
                    .filter(|article| lease::may_cite(article));
                let articles: Vec<_> = citable.cloned().collect();
                Ok(found(Items::Articles(articles.into()), &all.warnings))
            }
        }
    }
}
