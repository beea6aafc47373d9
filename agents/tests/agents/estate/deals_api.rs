//! Deals from the ministry's API, on a loopback mock that follows its published specification.

use std::collections::HashMap;

use axum::http::{StatusCode, Uri};
use parking_lot::Mutex;
use stepgraph::{ManualClock, MemoryCheckpointer};
use stepgraph_agents::estate::{Assistant, DealsApi, Settings};

use super::support::*;

const KEY: &str = "made+up/secret==";
const ENCODED_KEY: &str = "made%2Bup%2Fsecret%3D%3D";

/// The mock's pages are shorter than the client asks for.
const PAGE: usize = 2;

/// 2026-02-01 00:30 in Korea, when it is still January in UTC.
const NOW: Duration = Duration::from_secs(1_769_873_400);

#[derive(Default)]
struct Ministry {
    /// Each request as its service, district, month and page.
    requests: Vec<String>,
    /// How many more requests the key may send.
    quota: usize,
    /// Replies to give in place of the next real ones, last first.
    faults: Vec<(u16, String)>,
}

fn gateway_error(code: u32, message: &str) -> String {
    format!(
        "<OpenAPI_ServiceResponse><cmmMsgHeader><errMsg>SERVICE ERROR</errMsg><returnAuthMsg>{message}</returnAuthMsg>\
        <returnReasonCode>{code}</returnReasonCode></cmmMsgHeader></OpenAPI_ServiceResponse>"
    )
}

fn page(items: &[String], number: usize, total: usize) -> String {
    let items = items.concat();
    format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?><response><header><resultCode>000</resultCode><resultMsg>OK</resultMsg></header>\
        <body><items>{items}</items><numOfRows>{PAGE}</numOfRows><pageNo>{number}</pageNo><totalCount>{total}</totalCount></body></response>"
    )
}

fn items(service: &str, district: &str, month: &str) -> Vec<String> {
    let sale = |amount| format!("<dealAmount>{amount}</dealAmount><cdealType> </cdealType>");
    let terms = match (service, district, month) {
        ("AptTrade", "11680", "202601") => vec![
            sale("90,000"),
            sale("100,000"),
            sale("100,000"),
            "<dealAmount>500,000</dealAmount><cdealType>O</cdealType>".into(),
            sale("120,000"),
        ],
        ("AptTrade", "11680", "202602") => vec![sale("140,000")],
        ("AptRent", "11680", "202601") => vec![
            "<deposit>60,000</deposit><monthlyRent>0</monthlyRent><contractType>갱신</contractType>".into(),
        ],
        _ => Vec::new(),
    };
    let (year, month) = month.split_at(4);
    let item = |terms| {
        format!(
            "<item><aptNm>가람마을</aptNm><buildYear>2006</buildYear>{terms}<dealDay>1</dealDay><dealMonth>{month}</dealMonth><dealYear>{year}</dealYear>\
            <excluUseAr>84.9</excluUseAr><floor>2</floor><jibun>12-3</jibun><sggCd>{district}</sggCd><umdNm>대치동</umdNm></item>"
        )
    };
    terms.into_iter().map(item).collect()
}

impl Ministry {
    fn reply(&mut self, uri: &Uri) -> (u16, String) {
        let pairs = uri.query().unwrap().split('&');
        let query: HashMap<_, _> = pairs.filter_map(|pair| pair.split_once('=')).collect();
        let (_, service) = uri.path().split_once("/getRTMSDataSvc").unwrap();
        if uri.path() != format!("/1613000/RTMSDataSvc{service}/getRTMSDataSvc{service}") {
            return (404, "API not found".into());
        }
        let [district, month, number] = ["LAWD_CD", "DEAL_YMD", "pageNo"].map(|name| query[name]);
        self.requests
            .push(format!("{service} {district} {month} {number}"));
        if let Some(fault) = self.faults.pop() {
            return fault;
        }
        if query["serviceKey"] != ENCODED_KEY {
            let message = format!(
                "SERVICE_KEY_IS_NOT_REGISTERED_ERROR {}",
                query["serviceKey"]
            );
            return (200, gateway_error(30, &message));
        }
        if self.quota == 0 {
            let message = "LIMITED_NUMBER_OF_SERVICE_REQUESTS_EXCEEDS_ERROR";
            return (200, gateway_error(22, message));
        }
        self.quota -= 1;
        let all = items(service, district, month);
        let number: usize = number.parse().unwrap();
        let on_page = all.chunks(PAGE).nth(number - 1).unwrap_or_default();
        (200, page(on_page, number, all.len()))
    }
}

struct Mock {
    url: String,
    ministry: Arc<Mutex<Ministry>>,
}

impl Mock {
    async fn start() -> Result<Self> {
        let ministry = Arc::new(Mutex::new(Ministry {
            quota: 10_000,
            ..Ministry::default()
        }));
        let shared = ministry.clone();
        let app = axum::Router::new().fallback(move |uri: Uri| {
            let (status, body) = shared.lock().reply(&uri);
            async move { (StatusCode::from_u16(status).unwrap(), body) }
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/1613000", listener.local_addr()?);
        tokio::spawn(async { axum::serve(listener, app).await });
        Ok(Self { url, ministry })
    }

    fn api(&self, key: &str) -> DealsApi {
        DealsApi::new(key).url(&self.url).months(3)
    }

    fn talk(&self, key: &str) -> Talk {
        talk_through(self.api(key))
    }

    fn take_requests(&self) -> Vec<String> {
        let mut requests = std::mem::take(&mut self.ministry.lock().requests);
        requests.sort();
        requests
    }
}

fn talk_through(api: DealsApi) -> Talk {
    let clock = ManualClock::new(std::time::UNIX_EPOCH + NOW);
    Talk::new(|settings| {
        settings.deals_api = Some(api);
        settings.clock = Some(Arc::new(clock));
    })
}

fn figures(reply: &Reply) -> (usize, u64) {
    (reply.market[0].count, reply.market[0].mean / 10_000)
}

/// Checks that the turn ended with this cause, without figures and without the key.
fn assert_failed(talk: &Talk, reply: &Reply, cause: &str) {
    assert_eq!(reply.status, ReplyStatus::Done);
    assert!(reply.text.contains(cause), "{}", reply.text);
    assert!(reply.market.iter().all(|figures| figures.count == 0));
    assert!(!format!("{reply:?} {:?}", talk.events).contains("secret"));
}

#[tokio::test]
async fn every_page_of_every_month_is_fetched_and_then_reused() -> Result {
    let mock = Mock::start().await?;
    for key in [KEY, ENCODED_KEY] {
        let mut talk = mock.talk(key);
        let reply = talk.ask("강남구 아파트 매매").await?;
        assert_eq!(figures(&reply), (5, 110_000));
        assert!(!reply.sample && reply.warnings.is_empty());
        let expected = ["202512 1", "202601 1", "202601 2", "202601 3", "202602 1"];
        let expected = expected.map(|page| format!("AptTrade 11680 {page}"));
        assert_eq!(mock.take_requests(), expected);

        let reply = talk.ask("그중 10억 이하만").await?;
        assert_eq!((reply.market[0].count, mock.take_requests().len()), (3, 0));
        assert_eq!(figures(&talk.ask("강남구 아파트 전세").await?), (1, 60_000));
        mock.take_requests();
    }
    Ok(())
}

#[tokio::test]
async fn a_search_teaches_the_names_of_its_towns_and_complexes() -> Result {
    let mock = Mock::start().await?;
    let mut talk = mock.talk(KEY);
    talk.ask("강남구 아파트 매매").await?;
    for name in ["대치동", "가람마을"] {
        let reply = talk.ask(&format!("{name} 아파트 매매")).await?;
        assert_eq!(reply.market[0].region, name);
        assert_eq!(figures(&reply), (5, 110_000));
    }
    Ok(())
}

#[tokio::test]
async fn a_city_is_asked_for_by_the_current_codes_of_its_districts() -> Result {
    let mock = Mock::start().await?;
    let mut talk = talk_through(mock.api(KEY).months(1));
    talk.ask("화성시 빌라 매매").await?;
    let expected = [41591, 41593, 41595, 41597].map(|code| format!("RHTrade {code} 202602 1"));
    assert_eq!(mock.take_requests(), expected);
    talk.ask("목포시 오피스텔 전세").await?;
    assert_eq!(mock.take_requests(), ["OffiRent 12110 202602 1"]);

    let reply = talk.ask("인천 중구 아파트 매매").await?;
    assert_failed(&talk, &reply, "no current district code");
    let mut talk = talk_through(mock.api(KEY).months(120));
    let reply = talk.ask("서울 아파트 매매").await?;
    assert_failed(&talk, &reply, "name a smaller place");
    assert_eq!(mock.take_requests(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn a_wrong_key_is_named_as_the_cause_and_is_never_shown() -> Result {
    let mock = Mock::start().await?;
    let mut talk = mock.talk("wrong-secret");
    for message in ["강남구 아파트 매매", "서초구는?"] {
        let reply = talk.ask(message).await?;
        assert_failed(&talk, &reply, "the service key is wrong");
    }
    assert!(!format!("{:?}", mock.api(KEY)).contains("secret"));
    Ok(())
}

#[tokio::test]
async fn a_quota_that_runs_out_gives_no_partial_figures_and_the_thread_goes_on() -> Result {
    let mock = Mock::start().await?;
    mock.ministry.lock().quota = 4;
    let mut talk = mock.talk(KEY);
    let reply = talk.ask("강남구 아파트 매매").await?;
    assert_failed(&talk, &reply, "daily quota is spent");
    mock.ministry.lock().quota = 100;
    assert_eq!(
        figures(&talk.ask("강남구 아파트 매매").await?),
        (5, 110_000)
    );
    Ok(())
}

#[tokio::test]
async fn each_way_of_refusing_is_told_apart() -> Result {
    let result =
        |code| format!("<response><header><resultCode>{code}</resultCode></header></response>");
    let one_item = &items("AptTrade", "11680", "202602");
    let cases = [
        (401, "Unauthorized".into(), "the service key is wrong"),
        (403, "Forbidden".into(), "not approved for this service"),
        (429, "API token quota exceeded".into(), "quota is spent"),
        (429, gateway_error(22, ""), "quota is spent"),
        (200, result("31"), "has expired"),
        (200, format!("<html>{KEY}</html>"), "not the API's XML"),
        (302, String::new(), "HTTP 302"),
        (200, page(&[], 1, 7), "ended after 0 of 7 deals"),
        (200, page(one_item, 9, 7), "another page"),
    ];
    let mock = Mock::start().await?;
    for (status, body, cause) in cases {
        mock.ministry.lock().faults = vec![(status, body)];
        let mut talk = talk_through(mock.api(KEY).months(1));
        let reply = talk.ask("강남구 아파트 매매").await?;
        assert_failed(&talk, &reply, cause);
        assert_eq!(mock.take_requests().len(), 1, "{cause}");
    }

    // A month without deals is no error, and a passing fault is tried again.
    for (fault, count) in [((200, result("03")), 0), ((503, String::new()), 1)] {
        mock.ministry.lock().faults = vec![fault];
        let mut talk = talk_through(mock.api(KEY).months(1));
        let reply = talk.ask("강남구 아파트 매매").await?;
        assert_eq!((reply.market[0].count, reply.warnings.len()), (count, 0));
    }
    Ok(())
}

#[tokio::test]
async fn a_broken_connection_is_reported_without_its_url() -> Result {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let mut talk = talk_through(DealsApi::new(KEY).url(url).months(1));
    let reply = talk.ask("강남구 아파트 매매").await?;
    assert_failed(&talk, &reply, "the connection failed");
    Ok(())
}

#[tokio::test]
async fn wrong_settings_are_refused_at_once() -> Result {
    let mock = Mock::start().await?;
    let cases = [
        (mock.api(" "), "key is empty"),
        (mock.api(KEY).months(0), "1 to 120 months"),
        (mock.api(KEY).url("no address"), "must begin with http"),
    ];
    for (api, complaint) in cases {
        let mut settings = Settings::default();
        settings.deals_api = Some(api);
        let error = Assistant::new(settings, MemoryCheckpointer::new()).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
    Ok(())
}
