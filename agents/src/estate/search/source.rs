//! What the reuse nodes ask of the data.

use std::time::Duration;

use async_trait::async_trait;
use stepgraph::{Context, NodeResult};

use super::compare::compare;
use super::sources::Sources;
use crate::estate::answer::describe;
use crate::estate::data::Part;
use crate::estate::domain::{Found, Need};
use crate::estate::law;
use crate::estate::text::Language;
use crate::reuse::{Match, Rules, Source};

const DAY: Duration = Duration::from_secs(86_400);

#[async_trait]
impl Source for Sources {
    type Need = Need;
    type Found = Found;

    fn rules(&self, need: &Need) -> Rules {
        match Part::of(need) {
            Part::Market => Rules::lasting(7 * DAY),
            Part::Loans => Rules::lasting(DAY).trust(0.9),
            Part::Legal => Rules::lasting(365 * DAY).trust(1.1),
        }
    }

    fn describe(&self, need: &Need) -> String {
        describe(need, Language::Korean)
    }

    fn compare(&self, need: &Need, earlier: &Need, found: &Found) -> Option<Match> {
        compare(need, earlier, &found.items, self.offers_neighbours)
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
        let part = Part::of(need);
        let mut version = self.data.version(part)?;
        // Another embedder finds other articles.
        if let (Part::Legal, Some((name, _))) = (part, &self.embedder) {
            version.push_str(name);
        }
        if let Need::Legal { .. } = need {
            version.push_str(law::SEARCH_VERSION);
        }
        Ok(version)
    }

    async fn search(&self, need: &Need, ctx: &Context) -> NodeResult<Found> {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        self.find(need, ctx).await
    }
}
