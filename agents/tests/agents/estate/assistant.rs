//! The reuse tiers and the teams, on the sample data.

use proptest::prelude::*;
use stepgraph_agents::model::{Chat, Message, ModelError, Scripted};

use super::support::*;

const LOAN: &str = "5억 전세자금 대출";
const NEAR_LOAN: &str = "5.5억으로 올리면?";

#[tokio::test]
async fn reuse_is_decided_for_each_need_and_counted() -> Result {
    let mut talk = Talk::sample();
    let turns = [
        ("강남구 아파트", Verdict::NoReuse),
        ("강남구 분석", Verdict::FullReuse),
        ("서초구 아파트", Verdict::NoReuse),
        ("강남구 대출", Verdict::PartialReuse),
        ("강남구 위험도", Verdict::PartialReuse),
    ];
    for (message, verdict) in turns {
        let reply = talk.ask(message).await?;
        assert_eq!(reply.decision, Some(verdict), "{message}");
        assert!(reply.sample && reply.text.contains("sample data"));
    }
    assert!(
        [
            "history_retrieval_complete",
            "data_reuse_decision",
            "team_progress"
        ]
        .iter()
        .all(|event| talk.saw(event))
    );
    let metrics = talk.assistant.metrics("t").await?;
    assert_eq!(
        (
            metrics.turns,
            metrics.source_calls,
            metrics.source_calls_avoided,
            metrics.reuse_rate()
        ),
        (5, 4, 3, 0.6)
    );
    talk.thread = "another".into();
    assert_eq!(
        talk.ask("강남구 아파트").await?.decision,
        Some(Verdict::FullReuse)
    );
    Ok(())
}

#[tokio::test]
async fn a_near_amount_takes_a_question_and_is_labelled() -> Result {
    let mut talk = Talk::sample();
    talk.ask(LOAN).await?;
    let asked = talk.ask(NEAR_LOAN).await?;
    assert_eq!(
        (asked.status, asked.needs[0].confidence),
        (ReplyStatus::Interrupted, 0.765)
    );
    assert!(talk.saw("user_confirmation_required"));
    let accepted = talk.answer(Choice::UsePrevious).await?;
    assert!(
        accepted.text.contains("5억 5천만 원을 빌리면")
            && accepted.text.contains("조건이 다른 결과"),
        "{}",
        accepted.text
    );
    assert!(talk.answer(Choice::UsePrevious).await.is_err());

    talk.ask(NEAR_LOAN).await?;
    talk.clock.advance(Duration::from_secs(30));
    let late = talk.answer(Choice::UsePrevious).await?;
    assert!(actions(&late) == [Action::Searched] && late.text.starts_with("답변 시간이 지나"));
    assert_eq!(talk.assistant.metrics("t").await?.acceptance_rate(), 0.5);
    Ok(())
}

#[tokio::test]
async fn the_earlier_results_are_reused_then_offered_then_searched() -> Result {
    for (hours, action) in [
        (12, Action::Reused),
        (24, Action::Asked),
        (25, Action::Searched),
    ] {
        let mut talk = Talk::sample();
        talk.ask("강남구 아파트 시세").await?;
        talk.clock.advance(hours * HOUR);
        assert_eq!(
            actions(&talk.ask("아까 결과 중 10억 이하만").await?),
            [action]
        );
    }
    let mut talk = Talk::sample();
    talk.ask("강남구 아파트 시세").await?;
    talk.clock.advance(48 * HOUR);
    for message in [
        "계약 전에 강남구 아파트 시세 보고 싶어",
        "소유권 이전 앞두고 강남구 아파트 시세",
    ] {
        assert_eq!(
            actions(&talk.ask(message).await?),
            [Action::Reused],
            "{message}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn each_setting_changes_what_it_says() -> Result {
    type Adjust = fn(&mut stepgraph_agents::estate::Settings);
    let cases: [(Adjust, [&str; 2], &[Action]); 6] = [
        (
            |s| s.policy.enabled = false,
            ["강남구 시세"; 2],
            &[Action::Searched],
        ),
        (
            |s| s.policy.partial = false,
            ["강남구 시세", "서초구랑 비교"],
            &[Action::Searched; 2],
        ),
        (
            |s| s.policy.ask = false,
            [LOAN, NEAR_LOAN],
            &[Action::Searched],
        ),
        (
            |s| s.policy.ask_threshold = 0.8,
            [LOAN, NEAR_LOAN],
            &[Action::Searched],
        ),
        (
            |s| s.policy.reuse_threshold = 0.5,
            [LOAN, NEAR_LOAN],
            &[Action::Asked],
        ),
        (
            |s| s.offer_neighbours = true,
            ["강남구 시세", "서초구는?"],
            &[Action::Asked],
        ),
    ];
    for (adjust, [first, second], expected) in cases {
        let mut talk = Talk::new(adjust);
        talk.ask(first).await?;
        assert_eq!(actions(&talk.ask(second).await?), expected, "{second}");
    }
    Ok(())
}

const MESSAGES: [&str; 22] = [
    "강남구 아파트 시세",
    "송파 전세",
    "노원구 매매 7억 이하",
    "월세는?",
    "매매는?",
    "빌라는?",
    "아파트는?",
    "10억 이하만",
    "3억 이상",
    "아까 결과 중 60㎡ 이하만",
    "제한 없이",
    "서초구랑 비교",
    "대치동은?",
    "이 가격으로 대출",
    LOAN,
    NEAR_LOAN,
    "위험도는?",
    "투자 어때?",
    "보증금 올려달래요",
    "월세 깎을 수 있나요",
    "집주인이 전세금 인상하면 한도가?",
    "저녁 뭐 먹지",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn reuse_never_changes_a_figure(
        turns in prop::collection::vec((prop::sample::select(&MESSAGES[..]), prop::sample::select(&[0, 0, 0, 13, 160][..])), 2..10),
    ) {
        // What follows the findings says where they came from, and a filter also gives the wider count.
        let figures = |reply: Reply| {
            let findings = reply.text.rsplitn(3, "\n\n").last().unwrap_or_default();
            let lines = findings.lines().map(|line| if line.starts_with("서울") { line.split(':').next().unwrap() } else { line });
            (reply.intent, lines.collect::<String>(), reply.market, reply.articles)
        };
        let check = async {
            let (mut on, mut off) = (Talk::sample(), Talk::new(|settings| settings.policy.enabled = false));
            for (message, hours) in std::iter::once((MESSAGES[0], 0)).chain(turns) {
                on.clock.advance(hours * HOUR);
                let mut reply = on.ask(message).await?;
                if reply.status == ReplyStatus::Interrupted {
                    // Only an inexact match that the person accepts may differ.
                    reply = on.answer(if reply.text.contains("다릅니다") { Choice::SearchNew } else { Choice::UsePrevious }).await?;
                }
                assert_eq!(figures(reply), figures(off.ask(message).await?), "{message}");
            }
            Result::Ok(())
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(check).unwrap();
    }
}

fn with_model(
    script: impl Fn(&str) -> std::result::Result<&'static str, ModelError> + Send + Sync + 'static,
) -> (Talk, Scripted) {
    let model = Scripted::from_fn(move |request| {
        script(&request.messages[0].content).map(Message::assistant)
    });
    (
        Talk::new(|settings| settings.model = Some(Chat::new(model.clone()))),
        model,
    )
}

#[tokio::test]
async fn a_model_that_is_down_or_talks_nonsense_changes_nothing() -> Result {
    let nonsense = [
        "중앙값은 99억 원입니다.",
        "{\"score\": 7}",
        "{\"intent\": \"weather\"}",
        "",
    ];
    for script in nonsense
        .map(Ok)
        .into_iter()
        .chain([Err(ModelError::permanent("down"))])
    {
        let ((mut modelled, _), mut plain) = (with_model(move |_| script.clone()), Talk::sample());
        for message in ["강남구 아파트 시세", "음...", LOAN, NEAR_LOAN] {
            assert_eq!(
                modelled.ask(message).await?.text,
                plain.ask(message).await?.text
            );
            assert!(modelled.saw("fallback"), "{message}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_model_reads_unclear_messages_judges_inexact_matches_and_sums_up() -> Result {
    let (mut talk, model) = with_model(|instructions| match instructions.split(' ').next() {
        Some("Classify") => Ok(r#"{"intent": "loan_consult"}"#),
        Some("Judge") => Ok(r#"{"score": 0.5}"#),
        _ => Ok("금리는 3.60%부터입니다."),
    });
    assert!(
        talk.ask(LOAN)
            .await?
            .text
            .starts_with("금리는 3.60%부터입니다.\n\n전세자금대출")
    );
    talk.ask(LOAN).await?;
    assert_eq!(
        model.requests().len(),
        1,
        "an exact match needs no judge, and the same summary is cached"
    );
    assert_eq!(actions(&talk.ask(NEAR_LOAN).await?), [Action::Searched]);
    assert_eq!(
        talk.ask("은행 문턱이 높을까").await?.intent,
        Intent::LoanConsult
    );
    Ok(())
}

#[tokio::test]
async fn a_lease_is_drafted_with_gaps_marked_and_reviewed_with_articles() -> Result {
    let mut talk = Talk::sample();
    let draft = talk.ask("마포구 아파트 전세 3억 계약서 작성해줘").await?;
    assert!(
        ["마포구", "보증금 3억 원", "[미기재: 임대인]"]
            .iter()
            .all(|part| draft.text.contains(part)),
        "{}",
        draft.text
    );
    assert!(
        !talk
            .ask(&format!("계약서 검토해줘\n{}", draft.text))
            .await?
            .text
            .contains("[문제]")
    );

    let bad = "계약서 검토: 기간은 2026년 3월 1일부터 2027년 2월 28일까지. 차임은 매년 10% 인상한다. 임차인은 갱신요구권을 포기한다.";
    let review = talk.ask(bad).await?;
    assert_eq!(
        review
            .articles
            .iter()
            .map(|cited| &cited.article)
            .collect::<Vec<_>>(),
        ["제4조", "제7조", "제6조의3", "제10조"]
    );
    assert_eq!(
        (review.text.matches("[문제]").count(), actions(&review)),
        (3, vec![Action::Searched])
    );
    assert_eq!(actions(&talk.ask(bad).await?), [Action::Reused]);
    Ok(())
}

#[tokio::test]
async fn the_estate_assistant_begins_where_its_user_left_off() -> Result {
    let mut talk = Talk::sample();
    talk.user = Some("ada");
    talk.ask("강남구 아파트 전세 시세").await?;
    talk.thread = "later".into();
    assert_eq!(
        talk.ask("요즘 시세는 어때?").await?.market[0].region,
        "강남구"
    );
    (talk.thread, talk.user) = ("other".into(), Some("bo"));
    assert!(talk.ask("요즘 시세는 어때?").await?.market.is_empty());
    Ok(())
}
