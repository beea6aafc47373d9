//! The data, what is derived from it, and the searches over it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stepgraph::{Context, NodeResult, Store};

use crate::cosine::cosine;
use crate::estate::data::{Data, Part};
use crate::estate::domain::{Article, Found, Items, MarketNeed, Need};
use crate::estate::understand::Gazetteer;
use crate::estate::{law, lease};
use crate::fall_back;
use crate::model::Embedder;

/// How much of an article is embedded. Small models take a few hundred tokens at most.
const EMBEDDED_CHARACTERS: usize = 300;

/// Where we keep what is costly to derive from the files, under the version that it is for.
const DERIVED: [&str; 2] = ["estate", "derived"];

pub(in crate::estate) struct Sources {
    pub data: Arc<Data>,
    /// Whether a neighbouring district's deals may be offered.
    pub offers_neighbours: bool,
    /// With its name, which is part of the statutes' version.
    pub embedder: Option<(String, Arc<dyn Embedder>)>,
    pub store: Store,
    /// A wait that the benchmark adds to each search.
    pub latency: Duration,
    /// With the version of the files that it is for.
    pub gazetteer: Mutex<Option<(String, Arc<Gazetteer>)>>,
}

impl Sources {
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
    pub(in crate::estate) async fn gazetteer(&self) -> NodeResult<Arc<Gazetteer>> {
        let files = self.data.version(Part::Market)?;
        let fetched = self.data.fetched_names(&self.store).await?;
        let version = format!("{files} {}", fetched.revision());
        if let Some((known_version, known)) = &*self.gazetteer.lock()
            && *known_version == version
        {
            return Ok(known.clone());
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
    pub(in crate::estate) async fn check(&self, need: &Need) -> NodeResult<()> {
        match Part::of(need) {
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
        let mut texts = Vec::new();
        for article in all {
            let text = format!("{} {}", article.title, article.text);
            texts.push(text.chars().take(EMBEDDED_CHARACTERS).collect());
        }
        let version = self.data.version(Part::Legal)? + name;
        let vectors = self
            .derived("articles", version, embedder.embed(&texts))
            .await?;
        let query = embedder.embed(&[query]).await?;
        let query = query.first().ok_or("the embedder returned no vector")?;
        vectors.iter().map(|vector| cosine(vector, query)).collect()
    }

    /// Searches the part of the data that the need is for.
    pub(super) async fn find(&self, need: &Need, ctx: &Context) -> NodeResult<Found> {
        match need {
            Need::Market(need) => self.find_deals(need, ctx).await,
            Need::Loan { kind, .. } => {
                let all = self.read(Data::loans).await?;
                let mut loans = all.content.clone();
                loans.retain(|loan| loan.kind == *kind);
                loans.sort_by(|a, b| a.rate.total_cmp(&b.rate));
                Ok(found(Items::Loans(loans.into()), &all.warnings))
            }
            Need::Legal { topic, .. } => {
                let all = self.read(Data::statutes).await?;
                let articles = self.articles(&all.content, topic, ctx).await?;
                Ok(found(Items::Articles(articles.into()), &all.warnings))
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

    async fn find_deals(&self, need: &MarketNeed, ctx: &Context) -> NodeResult<Found> {
        let mut deals = self.data.deals(need, ctx.now(), &self.store).await?;
        if let Some(complex) = &need.complex {
            deals.content.retain(|deal| *deal.name == **complex);
        }
        Ok(found(Items::Deals(deals.content.into()), &deals.warnings))
    }
}

fn found(items: Items, warnings: &[String]) -> Found {
    let warnings = warnings.into();
    Found { items, warnings }
}
