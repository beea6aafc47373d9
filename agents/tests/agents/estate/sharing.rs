//! What one thread's work saves another, on the sample data.

use stepgraph::MemoryCheckpointer;
use stepgraph_agents::model::{Chat, Message, Scripted};

use super::support::*;

#[tokio::test]
async fn public_deals_serve_another_user_with_the_same_figures() -> Result {
    let mut replies = Vec::new();
    for shares in [true, false] {
        let mut talk = Talk::new(|settings| settings.share_evidence = shares);
        talk.user = Some("ada");
        talk.ask("강남구 아파트 시세").await?;
        (talk.thread, talk.user) = ("other".into(), Some("bo"));
        replies.push(talk.ask("강남구 아파트 전세 10억 이하").await?);
    }
    assert_eq!(actions(&replies[0]), [Action::Reused]);
    assert_eq!(actions(&replies[1]), [Action::Searched]);
    assert_eq!(replies[0].market, replies[1].market);
    assert!(replies[0].text.contains("공개 자료"), "{}", replies[0].text);
    Ok(())
}

#[tokio::test]
async fn budgets_amounts_and_leases_are_not_shared() -> Result {
    let store = MemoryCheckpointer::new().store();
    let mut talk = Talk::new(|settings| settings.store = Some(store.clone()));
    talk.ask("노원구 아파트 매매 7억 7천 이하").await?;
    talk.ask("계약서 검토: 임차인은 갱신요구권을 포기한다.")
        .await?;
    talk.ask("전세자금 대출 3억 7천").await?;
    let items = store.search(&["estate", "shared"]).await?;
    assert_eq!(items.len(), 1);
    let need = &items[0].value::<serde_json::Value>()?["need"];
    assert_eq!(
        *need,
        json!({ "Loan": { "kind": "Jeonse", "amount": null } })
    );
    Ok(())
}

#[tokio::test]
async fn the_other_deals_of_a_place_are_fetched_ahead() -> Result {
    let mut talk = Talk::new(|settings| settings.fetch_ahead = true);
    talk.ask("송파구 아파트 매매").await?;
    talk.assistant.fetch_ahead().await?;
    let reply = talk.ask("전세는?").await?;
    assert_eq!(actions(&reply), [Action::Reused]);
    assert_eq!(
        reply.market,
        Talk::sample().ask("송파구 아파트 전세").await?.market
    );
    assert_eq!(talk.assistant.metrics("t").await?.source_calls_avoided, 0);
    Ok(())
}

#[tokio::test]
async fn findings_of_one_form_share_a_summary_and_keep_their_own_figures() -> Result {
    // Repeats the first line that has a median.
    let model = Scripted::from_fn(|request| {
        let mut lines = request.messages[1].content.lines();
        let line = lines.find(|line| line.contains("중앙값"));
        Ok(Message::assistant(line.unwrap_or_default()))
    });
    let mut talk = Talk::new(|settings| settings.model = Some(Chat::new(model.clone())));
    for message in ["강남구 아파트 매매", "노원구 아파트 매매"] {
        let text = talk.ask(message).await?.text;
        let medians: Vec<_> = text
            .lines()
            .filter(|line| line.contains("중앙값"))
            .map(str::trim)
            .collect();
        assert!(medians.len() > 1 && medians[0] == medians[1], "{text}");
    }
    let requests = model.requests();
    assert_eq!(requests.len(), 1);
    assert!(!requests[0].messages[1].content.contains('억'));
    Ok(())
}
