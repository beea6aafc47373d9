//! Legal answers, on the sample and on statutes made up for the tests.

use super::support::*;

const ACT: &str = "# 주택임대차보호법
시행일자: 2026-01-02

제1조(목적) 시험용으로 지어낸 법이다.
제3조의3(임차권등기명령) ① 법원에 신청한다.
② 신청서를 쓴다.
⑤ 등기 뒤에는 순위가 남는다.
⑧ 든 돈은 임대인이 낸다.
제6조의3(계약갱신 요구 등) ① 다음 경우에만 거절한다.
1. 차임이 밀린 경우
8. 임대인이 들어와 사는 경우
② 한 번만 쓴다.
⑤ 남에게 빌려주면 물어낸다.
⑥ 다음 중 큰 금액을 물어낸다.
1. 석 달 치
2. 두 해의 차액
제7조(차임 등의 증감청구권) ① 사정이 바뀌면 청구한다.
② 조금만 올린다.
제8조(보증금 중 일정액의 보호) ① 일정액을 먼저 받는다.
③ 금액은 대통령령으로 정한다.
제40조(우편함의 설치) ① 임대인은 우편함을 단다.
② 우편함의 열쇠는 임차인이 보관한다.
";

const DECREE: &str = "# 주택임대차보호법 시행령

제10조(보증금 중 일정액의 범위 등) ① 일정액은 다음과 같다.
1. 서울특별시: 111원
2. 과밀억제권역(서울특별시는 제외한다) 및 용인시: 222원
3. 광역시(과밀억제권역과 군지역은 제외한다): 333원
4. 그 밖의 지역: 444원
② 집값의 절반까지다.
";

const CIVIL_CODE: &str = "# 민법

제623조(임대인의 의무) 임대인은 집을 쓸 수 있게 해 둔다.
제4편 친족
제628조(차임증감청구권) 차임의 증감을 청구한다.

## 별표 및 서식
없다.
";

/// A conversation on a folder of these statutes, which lasts as long as the second value.
fn on_statutes(statutes: &[&str]) -> (Talk, impl Sized + use<>) {
    let names = ["legal/a.md", "legal/b.md", "legal/c.md"];
    let texts = statutes.iter().map(|text| text.as_bytes());
    let data = folder(&names.into_iter().zip(texts).collect::<Vec<_>>());
    (Talk::on(data.path()), data)
}

fn cited(reply: &Reply) -> Vec<String> {
    let articles = reply.articles.iter();
    articles
        .map(|cited| format!("{} {}", cited.law, cited.article))
        .collect()
}

/// Those of the phrases that the reply has.
fn said<'a>(reply: &Reply, phrases: &[&'a str]) -> Vec<&'a str> {
    let phrases = phrases.iter().copied();
    phrases
        .filter(|phrase| reply.text.contains(phrase))
        .collect()
}

#[tokio::test]
async fn situations_in_everyday_words_are_read_with_their_story() -> Result {
    let (mut talk, mut wrong) = (Talk::sample(), Vec::new());
    for (line, cells) in table("law-readings.tsv").iter().enumerate() {
        let [message, reading] = &cells[..] else {
            talk.thread = format!("after line {line}");
            continue;
        };
        let mut reply = talk.ask(message).await?;
        if reply.status == ReplyStatus::Interrupted {
            reply = talk.answer(Choice::SearchNew).await?;
        }
        let is_read = reply.intent == Intent::LegalConsult && reply.text.contains(reading);
        if !is_read || !reply.unapplied.is_empty() {
            wrong.push(format!("{message}: {:?} {}", reply.intent, reply.text));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    Ok(())
}

#[tokio::test]
async fn only_the_paragraph_or_item_that_answers_is_quoted() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT]);
    let parts = [
        "다음 경우에만",
        "밀린 경우",
        "들어와 사는",
        "석 달 치",
        "두 해의 차액",
    ];
    let reply = talk
        .ask("주인이 직접 살겠다고 재계약을 안 해준대요")
        .await?;
    assert_eq!(said(&reply, &parts), ["다음 경우에만", "들어와 사는"]);
    let reply = talk.ask("나중에 보니 새 세입자를 들였던데요").await?;
    assert_eq!(said(&reply, &parts), ["석 달 치", "두 해의 차액"]);
    let reply = talk.ask("얼마나 받을 수 있어요?").await?;
    assert_eq!(said(&reply, &parts), ["석 달 치", "두 해의 차액"]);
    assert_eq!(cited(&reply), ["주택임대차보호법 제6조의3"]);
    Ok(())
}

#[tokio::test]
async fn an_act_is_followed_into_the_item_of_its_decree_for_the_place() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT, DECREE]);
    let sums = ["111원", "222원", "333원", "444원"];
    let turns: [(&str, &[&str]); 7] = [
        ("최우선변제로 얼마 받아요", &sums),
        ("관악구 살아요. 최우선변제로 얼마 받아요", &["111원"]),
        ("성남은요?", &["222원"]),
        ("대전이면?", &["333원"]),
        ("부산 기장군은?", &["444원"]),
        ("인천은?", &["222원", "333원"]),
        ("What is the small deposit priority in Yongin?", &["222원"]),
    ];
    for (message, wanted) in turns {
        let reply = talk.ask(message).await?;
        assert_eq!(said(&reply, &sums), wanted, "{message}: {}", reply.text);
        assert_eq!(
            cited(&reply),
            ["주택임대차보호법 제8조", "주택임대차보호법 시행령 제10조"]
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_follow_up_reuses_the_articles_and_quotes_another_paragraph() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT]);
    let reply = talk.ask("임차권등기명령이 뭐예요").await?;
    assert!(!reply.text.contains("든 돈은"));
    let reply = talk.ask("비용은 누가 내요?").await?;
    assert!(reply.text.contains("든 돈은"), "{}", reply.text);
    assert_eq!(actions(&reply), [Action::Reused]);
    let reply = talk.ask("주차비는 누가 내요?").await?;
    assert!(reply.articles.is_empty(), "{}", reply.text);
    Ok(())
}

#[tokio::test]
async fn a_law_that_is_not_held_is_named_and_nothing_is_cited() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT, DECREE]);
    for (message, law) in [
        ("변기가 고장났는데 수리는 집주인 몫이죠?", "민법"),
        (
            "식당 하는데 건물주가 임대료를 30% 올린대요",
            "상가건물 임대차보호법",
        ),
        ("생애최초 취득세 감면 되나요", "지방세법"),
        (
            "Do I owe capital gains tax when I sell my flat?",
            "소득세법",
        ),
        ("도로교통법 제5조 알려줘", "도로교통법"),
    ] {
        let reply = talk.ask(message).await?;
        assert!(reply.text.contains(law), "{message}: {}", reply.text);
        assert!(reply.articles.is_empty(), "{message}");
    }
    Ok(())
}

#[tokio::test]
async fn the_civil_code_answers_only_where_the_special_act_does_not() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT, CIVIL_CODE]);
    let reply = talk.ask("변기가 고장났는데 수리는 집주인 몫이죠?").await?;
    assert_eq!(cited(&reply), ["민법 제623조"]);
    assert!(
        !reply.text.contains("친족"),
        "a heading is no article's text"
    );
    let reply = talk.ask("집주인한테 월세 깎아달라고 해도 돼요?").await?;
    assert_eq!(cited(&reply), ["주택임대차보호법 제7조"]);
    let reply = talk.ask("민법 628조").await?;
    assert_eq!(cited(&reply), ["민법 제628조"]);
    assert!(!reply.text.contains("별표"));
    Ok(())
}

#[tokio::test]
async fn an_article_is_given_by_its_number() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT, DECREE]);
    let reply = talk.ask("임대차보호법 제6조의3 제1항 제8호").await?;
    assert_eq!(
        said(&reply, &["밀린 경우", "들어와 사는", "한 번만"]),
        ["들어와 사는"]
    );
    let reply = talk.ask("시행령 10조는?").await?;
    assert_eq!(cited(&reply), ["주택임대차보호법 시행령 제10조"]);
    let reply = talk.ask("주임법 7조 9항").await?;
    assert!(reply.text.contains("조문 전체"), "{}", reply.text);
    let reply = talk.ask("주임법 99조").await?;
    assert!(reply.articles.is_empty());
    assert!(reply.text.contains("(제99조)이 없습니다"), "{}", reply.text);
    Ok(())
}

#[tokio::test]
async fn another_subject_is_found_by_its_words_or_not_at_all() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT]);
    let reply = talk
        .ask("법적으로 우편함 열쇠는 세입자가 보관하나요?")
        .await?;
    assert_eq!(cited(&reply), ["주택임대차보호법 제40조"]);
    assert_eq!(
        said(&reply, &["우편함을 단다", "열쇠는 임차인이"]),
        ["열쇠는 임차인이"]
    );
    let reply = talk
        .ask("집주인이 옥상에 텃밭을 만들어도 합법인가요?")
        .await?;
    assert!(reply.articles.is_empty());
    assert!(reply.text.contains("찾지 못했습니다"), "{}", reply.text);
    Ok(())
}

#[tokio::test]
async fn each_of_two_questions_is_answered() -> Result {
    let (mut talk, _data) = on_statutes(&[ACT]);
    let reply = talk
        .ask("월세는 얼마까지 올릴 수 있어요? 그리고 재산세는 누가 내요?")
        .await?;
    assert_eq!(cited(&reply), ["주택임대차보호법 제7조"]);
    assert!(reply.text.contains("지방세법"), "{}", reply.text);
    Ok(())
}

#[tokio::test]
async fn odd_text_around_a_question_does_not_change_its_reading() -> Result {
    let mut talk = Talk::sample();
    let decomposed = "\u{1112}\u{116a}\u{11a8}정일자 효력이 뭐예요";
    let long = "집주인이 그러는데요 ".repeat(100) + "확정일자 효력이 뭐예요";
    for message in [decomposed, "İ㈜🏠 확\u{200b}정 일자효력이뭐예요？？", &long] {
        let reply = talk.ask(message).await?;
        assert!(reply.text.contains("법률 질문: 확정일자"), "{}", reply.text);
    }
    Ok(())
}

#[tokio::test]
async fn safety_in_an_auction_is_a_question_of_law_unless_it_has_figures() -> Result {
    let cases = [
        (
            "would my deposit be safe if the flat is auctioned",
            Intent::LegalConsult,
        ),
        ("공매로 넘어가도 보증금은 안전할까요?", Intent::LegalConsult),
        (
            "집값 5억에 전세 4억인데 경매 가면 안전해?",
            Intent::RiskAnalysis,
        ),
    ];
    for (message, intent) in cases {
        let reply = Talk::sample().ask(message).await?;
        assert_eq!(reply.intent, intent, "{message}: {}", reply.text);
    }
    Ok(())
}
