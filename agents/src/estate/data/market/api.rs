//! The ministry's API for reported deals (국토교통부 실거래가, at data.go.kr).
//!
//! There is a service for the sales and one for the leases of each property type. A request names one
//! district and one month, and the result comes in pages. The service key is part of the URL, so no
//! error here quotes a URL or the server's words.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use reqwest::{Client, Url, redirect};
use stepgraph::NodeResult;
use tokio::sync::OnceCell;

use super::api_failure::{Failure, TIMEOUT};
use super::codes::Codes;
use super::deals;
use super::rows::Market;
use super::xml::{self, ErrorCode, Page};
use crate::estate::data::file::{File, Loaded};
use crate::estate::domain::{DealKind, MarketNeed, Property, month_at, month_name};

const MINISTRY: &str = "https://apis.data.go.kr/1613000";
const PAGE_SIZE: &str = "1000";
const AT_ONCE: usize = 4;

/// A key may send 10,000 requests a day to each service, and one search must not spend them all.
const MAX_QUERIES: usize = 1200;

/// The busiest district has a few pages of leases in a month.
const MAX_PAGES: u64 = 100;

/// A full page takes under 1 MiB.
const MAX_REPLY: usize = 16 << 20;

/// How long to wait before each further attempt, when the service is busy or has a fault.
const PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(1)];

/// Where and how to fetch deals from the ministry's API, for [`Settings`](crate::estate::Settings).
///
/// ```
/// use stepgraph_agents::estate::{DealsApi, Settings};
///
/// let mut settings = Settings::default();
/// settings.deals_api = Some(DealsApi::new("a service key").months(12));
/// ```
#[derive(Clone)]
#[must_use]
pub struct DealsApi {
    key: String,
    url: String,
    months: u32,
}

impl DealsApi {
    /// Takes a service key from data.go.kr, in either its encoded or its decoded form.
    pub fn new(key: impl Into<String>) -> Self {
        Self {
            key: key.into().trim().into(),
            url: MINISTRY.into(),
            months: 6,
        }
    }

    /// Sets the address below which the services are; `https://apis.data.go.kr/1613000` by default.
    pub fn url(self, url: impl Into<String>) -> Self {
        let url = url.into();
        Self { url, ..self }
    }

    /// Sets how many months a search fetches, ending with the current one: 1 to 120, and 6 by default.
    pub fn months(self, months: u32) -> Self {
        Self { months, ..self }
    }
}

impl std::fmt::Debug for DealsApi {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DealsApi")
            .field("months", &self.months)
            .finish_non_exhaustive()
    }
}

/// A client of the API, with settings that have been checked.
pub(in crate::estate::data) struct Api {
    key: String,
    base: Url,
    months: u32,
    /// Made on first use, since loading certificates is slow and many turns fetch nothing.
    client: OnceCell<Client>,
}

/// One service's deals in one district and month.
struct Query {
    service: String,
    code: String,
    /// As 202605.
    month: String,
}

impl Api {
    pub(in crate::estate::data) fn new(
        DealsApi { key, url, months }: DealsApi,
    ) -> NodeResult<Self> {
        if key.is_empty() {
            return Err("the service key is empty".into());
        }
        if !(1..=120).contains(&months) {
            return Err(format!("deals are fetched for 1 to 120 months, not {months}").into());
        }
        let base = Url::parse(&url).ok();
        let base = base
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none())
            .ok_or(
                "the deals API's address must begin with http:// or https:// and have no query",
            )?;
        Ok(Self {
            key,
            base,
            months,
            client: OnceCell::new(),
        })
    }

    /// The settings on which a search's result depends. The key is not one of them.
    pub(in crate::estate::data) fn stamp(&self) -> String {
        format!("{} {}", self.base, self.months)
    }

    /// All deals in the districts that the need touches. One failed request fails the whole, since
    /// figures from some of the months would mislead.
    pub(in crate::estate::data) async fn fetch(
        &self,
        need: &MarketNeed,
        codes: &Codes,
        now: SystemTime,
    ) -> NodeResult<Loaded<Market>> {
        let requests = stream::iter(self.queries(need, codes, now)?);
        let fetches = requests.map(|query| self.pages(query)).buffered(AT_ONCE);
        let results: Vec<_> = fetches.try_collect().await?;
        let market = Market::new(codes.clone());
        let property = need.property;
        tokio::task::spawn_blocking(move || read(results, property, market)).await?
    }

    fn queries(&self, need: &MarketNeed, codes: &Codes, now: SystemTime) -> NodeResult<Vec<Query>> {
        let region = &need.region;
        let codes = codes.covering(region);
        if codes.is_empty() {
            return Err(format!(
                "no current district code is known for {region}; if it was divided, name one of the new districts, and if it is new, put a current 법정동코드 table from code.go.kr in the data folder"
            )
            .into());
        }
        let current = month_at(now);
        let months = current + 1 - i64::from(self.months)..=current;
        let mut queries = Vec::new();
        for service in services(need) {
            for code in &codes {
                queries.extend(months.clone().map(|month| Query {
                    service: service.clone(),
                    code: code.to_string(),
                    month: month_name(month).replace('-', ""),
                }));
            }
        }
        if queries.len() > MAX_QUERIES {
            let count = queries.len();
            return Err(format!(
                "this would take {count} requests to the ministry's API, and a search may take {MAX_QUERIES}; name a smaller place"
            )
            .into());
        }
        Ok(queries)
    }

    /// Every page of a query's result, with a name for the query.
    async fn pages(&self, query: Query) -> NodeResult<(String, Vec<String>)> {
        let service = &query.service;
        let failed = |cause: &str| format!("the ministry's API ({service}): {cause}");
        let mut bodies = Vec::new();
        let mut items = 0;
        for number in 1..=MAX_PAGES {
            let reply = self.page_with_retries(&query, number).await;
            let (body, page) = reply.map_err(|failure| failed(&failure.cause))?;
            items += page.items;
            bodies.push(body);
            let total = page.total.unwrap_or(items);
            if page.number.is_some_and(|given| given != number) && page.items > 0 {
                return Err(failed("it sent another page than the one asked for").into());
            }
            if items >= total {
                return Ok((format!("{service} {} {}", query.code, query.month), bodies));
            }
            if page.items == 0 {
                let cause = format!("its pages ended after {items} of {total} deals");
                return Err(failed(&cause).into());
            }
        }
        Err(failed(&format!("one month has more than {MAX_PAGES} pages")).into())
    }

    async fn page_with_retries(
        &self,
        query: &Query,
        number: u64,
    ) -> Result<(String, Page), Failure> {
        for pause in PAUSES {
            match self.page(query, number).await {
                Err(failure) if failure.is_transient => tokio::time::sleep(pause).await,
                result => return result,
            }
        }
        self.page(query, number).await
    }

    async fn page(&self, query: &Query, number: u64) -> Result<(String, Page), Failure> {
        let client = self.client.get_or_try_init(|| async { self.new_client() });
        let client = client.await.map_err(Failure::of_transport)?;
        let request = client.get(self.url(query, number)).send();
        let mut response = request.await.map_err(Failure::of_transport)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(Failure::of_transport)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_REPLY {
                return Err(Failure::lasting("its reply is larger than 16 MiB"));
            }
        }
        let body = String::from_utf8_lossy(&bytes).into_owned();
        let status = response.status();
        match xml::read(&body, &mut |_, _| Ok(())) {
            Ok(page) if status.is_success() => Ok((body, page)),
            Ok(_) => Err(Failure::of_status(status, "")),
            Err(error) => match error.downcast_ref::<ErrorCode>() {
                Some(code) => Err(Failure::of_code(code)),
                None => Err(Failure::of_status(status, &body)),
            },
        }
    }

    fn url(&self, query: &Query, page: u64) -> Url {
        let service = &query.service;
        let mut url = self.base.clone();
        let folder = self.base.path().trim_end_matches('/');
        url.set_path(&format!("{folder}/{service}/get{service}"));
        // A decoded key is Base64, so a percent sign shows that the key is encoded already.
        if self.key.contains('%') {
            url.set_query(Some(&format!("serviceKey={}", self.key)));
        } else {
            url.query_pairs_mut().append_pair("serviceKey", &self.key);
        }
        url.query_pairs_mut()
            .append_pair("LAWD_CD", &query.code)
            .append_pair("DEAL_YMD", &query.month)
            .append_pair("pageNo", &page.to_string())
            .append_pair("numOfRows", PAGE_SIZE);
        url
    }

    fn new_client(&self) -> reqwest::Result<Client> {
        // A redirect could take the key to another server.
        let mut builder = Client::builder()
            .redirect(redirect::Policy::none())
            .user_agent(concat!("stepgraph/", env!("CARGO_PKG_VERSION")))
            .timeout(TIMEOUT);
        let host = self.base.host_str().unwrap_or_default();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        if host == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
            builder = builder.no_proxy();
            if self.base.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
        }
        builder.build()
    }
}

fn services(need: &MarketNeed) -> impl Iterator<Item = String> {
    let property = match need.property {
        Property::Apartment => "Apt",
        Property::Rowhouse => "RH",
        Property::Officetel => "Offi",
        Property::House => "SH",
    };
    let kinds: &[&str] = match need.deal {
        Some(DealKind::Sale) => &["Trade"],
        Some(DealKind::Jeonse | DealKind::Monthly) => &["Rent"],
        None => &["Trade", "Rent"],
    };
    kinds
        .iter()
        .map(move |kind| format!("RTMSDataSvc{property}{kind}"))
}

/// Reads the pages as if they were files of the data folder.
fn read(
    results: Vec<(String, Vec<String>)>,
    property: Property,
    mut market: Market,
) -> NodeResult<Loaded<Market>> {
    let mut warnings = Vec::new();
    for (query, bodies) in results {
        for (number, body) in (1..).zip(bodies) {
            let name = format!("{query} page {number}.xml");
            let mut file = File::new(name, body.into_bytes().into(), encoding_rs::UTF_8);
            deals::read_as(&mut file, Some(property), &mut market)
                .map_err(|error| format!("the ministry's API: {}: {error}", file.name))?;
            warnings.extend(file.into_warnings());
        }
    }
    Ok(Loaded::new(market, warnings))
}
