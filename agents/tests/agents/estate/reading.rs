//! A message is applied whole: conditions, names, trends and rankings, on a made-up folder.

use std::fmt::Write as _;
use std::time::UNIX_EPOCH;

use stepgraph::ManualClock;
use stepgraph_agents::model::{Chat, Message, Scripted};

use super::support::*;

/// 2026-09-01.
const NOW: Duration = Duration::from_secs(1_788_220_800);

/// Four complexes with twelve sales and twelve leases each. Deal `n` of a complex is on floor
/// `2n - 1`, costs `n` 억 more than the base, and is of 84.9㎡ if `n` is even and 59.9㎡ if not.
fn talk() -> (Talk, tempfile::TempDir) {
    let complexes = [
        ("송파구 가락동", "푸른솔별빛마루", 2022, 10),
        ("송파구 잠실동", "한신", 1995, 20),
        ("마포구 아현동", "한신", 2005, 5),
        ("노원구 상계동", "상계달맞이", 1988, 0),
    ];
    let shared = "시군구,단지명,전용면적(㎡),계약년월,계약일,층,건축년도";
    let mut sales = format!("\u{feff}{shared},거래금액(만원)\n");
    let mut leases = format!("\u{feff}{shared},보증금(만원),월세금(만원),계약구분\n");
    for (place, name, built, base) in complexes {
        for n in 0..12 {
            let area = ["84.9", "59.9"][n % 2];
            let (month, floor) = (202_605 + n / 4, 2 * n as i32 - 1);
            let deal = format!("서울특별시 {place},{name},{area},{month},1,{floor},{built}");
            let contract = ["신규", "갱신", "-"][n % 3];
            writeln!(sales, "{deal},{}", (base + n + 1) * 10_000).unwrap();
            writeln!(leases, "{deal},{},0,{contract}", (base + n + 1) * 5_000).unwrap();
        }
    }
    let data = folder(&[
        ("market/apt_sale.csv", sales.as_bytes()),
        ("market/apt_rent.csv", leases.as_bytes()),
    ]);
    (talk_on(&data, None), data)
}

fn talk_on(data: &tempfile::TempDir, model: Option<Chat>) -> Talk {
    Talk::new(|settings| {
        settings.data = Some(data.path().into());
        settings.clock = Some(Arc::new(ManualClock::new(UNIX_EPOCH + NOW)));
        settings.model = model;
    })
}

fn counts(reply: &Reply) -> Vec<(&str, usize)> {
    let figures = reply.market.iter();
    figures.map(|row| (&*row.region, row.count)).collect()
}

#[tokio::test]
async fn each_condition_filters_the_held_evidence() -> Result {
    let (mut talk, _data) = talk();
    talk.ask("송파구 아파트 매매").await?;
    let cases = [
        ("국평만", 12),
        ("25평짜리", 12),
        ("30평대로", 12),
        ("전용 20평 이하", 12),
        ("고층만", 8),
        ("반지하랑 1층은 빼줘", 20),
        ("5~9층", 6),
        ("신축 위주로", 12),
        ("신축 말고", 12),
        ("90년대에 지은 것만", 12),
        ("10년 넘은 건 제외", 12),
        ("7월 거래만", 8),
        ("두 달 전 것만", 8),
        ("이번 달 것만", 0),
        ("12억5 이하", 2),
        ("13억 이상은 빼고", 2),
        ("13억 넘는 건 빼고", 3),
        ("13억 넘는 것만", 21),
        ("nothing over 1.3 billion won", 3),
        ("only above the 19th floor", 2),
        ("no basements please", 22),
    ];
    for (message, count) in cases {
        let reply = talk.ask(message).await?;
        assert_eq!(
            counts(&reply),
            [("송파구", count)],
            "{message}: {}",
            reply.text
        );
        assert_eq!(actions(&reply), [Action::Reused], "{message}");
        assert!(
            reply.unapplied.is_empty(),
            "{message}: {:?}",
            reply.unapplied
        );
        talk.ask("조건 다 풀어줘").await?;
    }
    Ok(())
}

#[tokio::test]
async fn conditions_last_and_follow_until_a_new_question() -> Result {
    let (mut talk, _data) = talk();
    let turns = [
        ("별빛마루84타입전세", ("푸른솔별빛마루", 6)),
        ("갱신은 빼고", ("푸른솔별빛마루", 2)),
        ("상계 달맞이 아파트는?", ("상계달맞이", 2)),
        ("매매는요?", ("상계달맞이", 6)),
        ("마포구 아파트 매매 시세", ("마포구", 12)),
    ];
    for (message, expected) in turns {
        let reply = talk.ask(message).await?;
        assert_eq!(counts(&reply), [expected], "{message}: {}", reply.text);
        assert!(reply.text.starts_with("읽은 질문: "));
    }
    Ok(())
}

#[tokio::test]
async fn a_shared_unknown_or_misspelt_name_gets_no_figures() -> Result {
    let (mut talk, _data) = talk();
    talk.ask("노원구 매매 시세").await?;
    let shared = talk.ask("한신아파트는?").await?;
    assert!(shared.market.is_empty());
    assert!(shared.text.contains("잠실동 한신") && shared.text.contains("아현동 한신"));
    assert_eq!(talk.ask("마포요").await?.market[0].median, 1_150_000_000);

    let unknown = talk.ask("은하수타운은?").await?;
    assert!(unknown.market.is_empty());
    assert_eq!(unknown.unapplied, ["은하수타운"]);
    assert!(talk.ask("전세는?").await?.market.is_empty());

    let misspelt = talk.ask("상계달마지 전세").await?;
    assert!(misspelt.market.is_empty() && misspelt.text.contains("상계달맞이"));
    assert_eq!(counts(&talk.ask("네").await?), [("상계달맞이", 12)]);
    Ok(())
}

#[tokio::test]
async fn what_is_not_applied_is_quoted_and_courtesy_is_not() -> Result {
    let (mut talk, _data) = talk();
    let cases: [(&str, &[&str]); 5] = [
        ("실례합니다만 마포구 매매가 좀 여쭤봐도 될까요? ㅎㅎ", &[]),
        (
            "Hi, could you kindly show me prices in Mapo? Thanks a lot!",
            &[],
        ),
        ("마포구 매매 주차 편한 곳으로", &["주차 편한"]),
        ("마포구 매매인데 층간소음 없는 데로", &["층간소음 없는"]),
        ("마포구 매매 신규 계약만", &["신규 계약"]),
    ];
    for (message, unapplied) in cases {
        let reply = talk.ask(message).await?;
        assert_eq!(reply.unapplied, unapplied, "{message}");
        assert_eq!(counts(&reply), [("마포구", 12)], "{message}");
        assert!(unapplied.iter().all(|words| reply.text.contains(words)));
    }
    Ok(())
}

#[tokio::test]
async fn talk_of_oneself_and_playful_endings_are_harmless() -> Result {
    let (mut talk, _data) = talk();
    for message in [
        "마포구 매매 알려줘봐",
        "마포구 매매 보여줄랭?",
        "작년에 결혼한 30대 부부인데 마포구 매매 좀 봐주실래여",
        "저는 약사입니다 마포구 매매 부탁드리겠읍니다",
        "I'm a pilot from Peru, moving here in October. Prices in Mapo?",
    ] {
        let reply = talk.ask(message).await?;
        assert_eq!(counts(&reply), [("마포구", 12)], "{message}");
        assert!(reply.unapplied.is_empty(), "{}", reply.text);
    }
    Ok(())
}

#[tokio::test]
async fn ranges_and_counts_are_read_in_any_spelling() -> Result {
    for (words, count) in [
        ("전용 55㎡이상 65㎡이하", 6),
        ("전용55~90", 12),
        ("55 이상 65 sq meters 이하", 6),
        ("5~9층 미만", 2),
        ("삼십평대", 6),
    ] {
        let (mut talk, _data) = talk();
        let reply = talk.ask(&format!("마포구 매매 {words}")).await?;
        assert_eq!(counts(&reply), [("마포구", count)], "{}", reply.text);
        assert!(reply.unapplied.is_empty(), "{}", reply.text);
    }
    for message in [
        "which 2 Seoul districts are the most expensive?",
        "top two Seoul districts by sale price",
        "서울 매매 비싼 구 둘만",
    ] {
        let (mut talk, _data) = talk();
        let reply = talk.ask(message).await?;
        assert_eq!(reply.ranking.len(), 2, "{}", reply.text);
    }
    Ok(())
}

#[tokio::test]
async fn a_word_for_price_between_most_and_sales_ranks_by_price() -> Result {
    let (mut talk, _data) = talk();
    let by_price = "Seoul districts with the most costly sales";
    let reply = talk.ask(by_price).await?;
    let medians: Vec<_> = reply.ranking.iter().map(|row| row.median).collect();
    assert!(medians.len() > 1, "{}", reply.text);
    assert!(medians.is_sorted_by(|a, b| a >= b), "{}", reply.text);
    Ok(())
}

#[tokio::test]
async fn trends_go_by_month_and_rankings_by_median() -> Result {
    let (mut talk, _data) = talk();
    let trend = talk.ask("노원구 집값 흐름 어때").await?;
    let months: Vec<_> = trend
        .series
        .iter()
        .map(|row| (&*row.month, row.count, row.median))
        .collect();
    assert_eq!(
        months,
        [
            ("2026-05", 4, 250_000_000),
            ("2026-06", 4, 650_000_000),
            ("2026-07", 4, 1_050_000_000)
        ]
    );
    assert!(trend.text.contains('█'));

    let turns: [(&str, &[&str]); 5] = [
        ("서울에서 가장 비싼 구 두 곳", &["송파구", "마포구"]),
        ("거꾸로", &["노원구", "마포구"]),
        ("노원구 빼고", &["마포구", "송파구"]),
        ("송파구 아파트 비싼 동네 순위", &["잠실동", "가락동"]),
        // No dong has ten deals left.
        ("고층만", &[]),
    ];
    for (message, places) in turns {
        let reply = talk.ask(message).await?;
        let ranked: Vec<_> = reply.ranking.iter().map(|row| &row.region).collect();
        assert_eq!(ranked, places, "{message}: {}", reply.text);
    }
    Ok(())
}

#[tokio::test]
async fn a_homes_value_is_that_of_its_complex_and_size_and_never_of_an_area() -> Result {
    let (mut talk, _data) = talk();
    for message in ["가락동 전세 12억 안전할까", "별빛마루 전세 12억 안전할까"]
    {
        assert!(talk.ask(message).await?.risk.is_none(), "{message}");
    }
    let reply = talk.ask("84타입이요").await?;
    assert_eq!(
        reply.risk.map(|risk| risk.ratio),
        Some(75.0),
        "{}",
        reply.text
    );
    Ok(())
}

#[tokio::test]
async fn a_model_gives_meaning_only_to_what_the_rules_left() -> Result {
    let (_, data) = talk();
    let told = r#"{"intent": "legal_consult", "parts": [
        {"quotation": "구름위", "condition": {"field": "floor", "min": 21, "max": null}},
        {"quotation": "25평", "harmless": true}]}"#;
    let model = Scripted::from_fn(move |_| Ok(Message::assistant(told)));
    let mut talk = talk_on(&data, Some(Chat::new(model)));
    let reply = talk.ask("송파구 매매 25평 중에 구름위만").await?;
    assert_eq!(
        (counts(&reply), &reply.unapplied[..]),
        (vec![("송파구", 2)], &[][..])
    );
    Ok(())
}

#[tokio::test]
async fn a_follow_up_can_turn_a_filter_round() -> Result {
    let (mut talk, _data) = talk();
    let turns = [
        ("마포구 매매 10억 이하", 5),
        ("반대로", 7),
        ("flip it", 5),
        ("10억 이상만", 8),
        ("반대로 8억 이하", 3),
    ];
    for (message, count) in turns {
        let reply = talk.ask(message).await?;
        assert_eq!(
            counts(&reply),
            [("마포구", count)],
            "{message}: {}",
            reply.text
        );
        assert!(reply.unapplied.is_empty(), "{message}: {}", reply.text);
    }
    talk.ask("국평만").await?;
    assert_eq!(talk.ask("반대로").await?.unapplied, ["반대로"]);

    talk.ask("서울 전세 비싼 구 순위, 신규 계약만").await?;
    let ranking = talk.ask("the opposite: only renewals").await?.text;
    assert!(
        ranking.contains("(renewed contracts) · the 5 districts with the highest"),
        "{ranking}"
    );
    Ok(())
}

#[tokio::test]
async fn a_part_of_a_name_is_found_after_its_town_and_by_its_sound() -> Result {
    for message in ["가락 별빛마루 매매", "prices at Pureunsol"] {
        let (mut talk, _data) = talk();
        let reply = talk.ask(message).await?;
        assert_eq!(
            counts(&reply),
            [("푸른솔별빛마루", 12)],
            "{message}: {}",
            reply.text
        );
        assert!(reply.unapplied.is_empty(), "{message}: {}", reply.text);
    }
    Ok(())
}
