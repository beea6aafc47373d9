//! What release 0.2.0 stored still opens, and its waiting threads go on without repeating anything.

#[path = "../data/format-2-agent/program.rs"]
mod program;

use stepgraph::Archive;
use stepgraph_agents::agent::{Approval, ApproveCall};
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::estate::Intent;
use stepgraph_agents::middleware::{BudgetSpent, Files, Measure, TodoStatus, Todos};
use stepgraph_agents::model::{Chat, Message, Scripted, Spent, StopReason};
use stepgraph_agents::reuse::{Action, Choice, Confirm, Reason};

use crate::agent::results;
use crate::support::*;
use program::{Desk, Program, Rating, asking, input};

async fn stored() -> Result<Program> {
    let program = Program::default();
    let export = include_bytes!("../data/format-2-agent/threads.jsonl");
    let archive = Archive::new(program.database.clone()).with_store(program.database.store());
    archive.import(&export[..], |_| {}).await?;
    Ok(program)
}

#[tokio::test]
async fn messages_keep_their_parts_and_the_turn_its_typed_result() -> Result {
    let status = stored().await?.typed()?.status().await?;
    let [question, reply, paid, failed, _] = status.state().messages() else {
        return Err("the thread should have five messages".into());
    };
    let media: Vec<_> = question
        .parts
        .iter()
        .filter_map(|part| part.media())
        .collect();
    assert_eq!(media[0].bytes(), Some(&b"photo"[..]));
    assert_eq!(media[1].url(), Some("https://example.com/plan.png"));
    assert_eq!(media[2].name(), Some("lease.pdf"));
    assert_eq!(media[2].mime(), Some("application/pdf"));
    assert_eq!(question.name.as_deref(), Some("ada"));
    assert_eq!(question.metadata["channel"], "mail");

    let thought = reply.reasoning().next().ok_or("no reasoning")?;
    assert_eq!(thought.text, "This takes tools.");
    assert_eq!(thought.signature.as_deref(), Some("signed"));
    assert_eq!(reply.stop_reason, Some(StopReason::ToolCalls));
    assert_eq!(reply.usage, Some(status.state().usage));
    assert_eq!(
        paid.parts[0].media().and_then(|media| media.bytes()),
        Some(&b"receipt"[..])
    );
    assert!(failed.is_error && !paid.is_error);
    assert_eq!(status.state().output::<Rating>()?, Rating { stars: 4 });

    let spent = Spent::from_status(&status);
    assert_eq!((spent.calls, spent.usage), (1, status.state().usage));
    assert!(spent.cost > 0.0);
    Ok(())
}

#[tokio::test]
async fn todos_files_and_the_summary_serve_the_next_turn() -> Result {
    let program = stored().await?;
    let thread = program.deep("deep")?;
    let status = thread.status().await?;
    let todos = Todos::of(status.state())?;
    assert_eq!(
        (&*todos[0].content, todos[0].status),
        ("Pay the rent", TodoStatus::InProgress)
    );
    assert_eq!(
        Files::get(status.state(), "/plan.md")?,
        Some(b"In the state".to_vec())
    );
    assert_eq!(status.state().slots["summary"]["text"], "They made a plan.");
    assert_eq!(status.state().slots["found_tools/refund"], true);

    let read = asking(&[("read_file", json!({ "path": "/shared/notes.md" }))]);
    let done = thread.start(input(read)).await?;
    let results = results(done.state().messages());
    assert!(results[5].contains("In the store"), "{results:?}");
    assert_eq!(program.take_effects(), ["choice", "model", "model"]);
    Ok(())
}

#[tokio::test]
async fn a_remembered_fact_reaches_a_new_thread() -> Result {
    let program = stored().await?;
    let model = Scripted::new([Message::assistant("A cat.")]);
    let thread = program.remembering("new", Chat::new(model.clone()))?;
    thread
        .start(input(Message::user("Which pet do I have?")))
        .await?;
    let sent = &model.requests()[0].messages;
    assert!(
        sent.iter()
            .any(|message| message.content.contains("Ada has a cat.")),
        "{sent:?}"
    );
    Ok(())
}

#[tokio::test]
async fn an_approval_goes_on_with_its_steering_message() -> Result {
    let program = stored().await?;
    let thread = program.deep("approval")?;
    let asked = thread.status().await?.question::<ApproveCall>()?;
    assert_eq!(
        (&*asked.tool, &asked.args),
        ("wire", &json!({ "cents": 7 }))
    );
    assert!(asked.problem.is_some());

    let done = thread.resume(asked.answer(Approval::Approve)).await?;
    let messages = done.state().messages();
    assert_eq!(results(messages), ["paid 5", "paid 7"]);
    assert_eq!(messages[4].content, "Use euros.");
    assert_eq!(program.take_effects(), ["pay 7", "model"]);
    Ok(())
}

#[tokio::test]
async fn a_sub_agent_goes_on_after_a_handoff() -> Result {
    let program = stored().await?;
    let thread = program.desks()?;
    let asked = thread.status().await?.question::<ApproveCall>()?;
    let done = thread.resume(asked.answer(Approval::Approve)).await?;
    assert_eq!(done.state().last_handoff(), Some(Desk::Billing));
    assert_eq!(
        done.state().answer().ok_or("no answer")?.content,
        "Billing is done."
    );
    assert_eq!(program.take_effects(), ["pay 12", "model"]);
    Ok(())
}

#[tokio::test]
async fn a_spent_budget_can_be_extended() -> Result {
    let program = stored().await?;
    let thread = program.budgeted()?;
    let asked = thread.status().await?.question::<BudgetSpent>()?;
    assert_eq!(
        (asked.measure, asked.limit, asked.spent),
        (Measure::Calls, 1.0, 1.0)
    );
    assert!(thread.resume(asked.answer(true)).await?.is_done());
    assert_eq!(program.take_effects(), ["model"]);
    Ok(())
}

#[tokio::test]
async fn a_tools_offer_of_earlier_results_can_be_accepted() -> Result {
    let program = stored().await?;
    let thread = program.reusing()?;
    let asked = thread.status().await?.question::<Confirm>()?;
    assert_eq!(
        (&*asked.offers[0].need, &*asked.offers[0].earlier),
        ("10.5 kg", "10 kg")
    );
    let done = thread.resume(asked.answer(Choice::UsePrevious)).await?;
    assert!(results(done.state().messages())[1].ends_with("\n40.0"));
    assert_eq!(program.take_effects(), ["model"]);
    Ok(())
}

#[tokio::test]
async fn a_cancelled_reply_is_kept_until_the_thread_proceeds() -> Result {
    let model = Scripted::new([Message::assistant("The end.")]);
    let thread = stored().await?.plain("cancelled", Chat::new(model))?;
    let status = thread.status().await?;
    let partial = &status.state().messages[1];
    assert_eq!(
        (&*partial.content, partial.stop_reason),
        ("Once upon", Some(StopReason::Cancelled))
    );
    assert_eq!(
        thread.proceed().await?.state().messages[1].content,
        "The end."
    );
    Ok(())
}

#[tokio::test]
async fn estate_threads_keep_what_follow_ups_build_on() -> Result {
    let assistant = stored().await?.estate()?;

    let trend = assistant.ask("estate-trend", "그중 10억 이하만").await?;
    assert!(
        trend
            .text
            .contains("다라예시 아파트 전세 (10억 원 이하, 4층 이상) · 월별 추이"),
        "{}",
        trend.text
    );
    assert_eq!(trend.needs[0].action, Action::Reused);

    let ranking = assistant.ask("estate-ranking", "거꾸로").await?;
    assert!(
        ranking
            .text
            .contains("강남구 제외 · 중앙값이 낮은 시·군·구 2곳"),
        "{}",
        ranking.text
    );

    let risk = assistant
        .ask("estate-risk", "보증금은 3억 5천이에요")
        .await?;
    assert_eq!(risk.risk.map(|risk| risk.ratio), Some(80.0));

    let law = assistant.ask("estate-law", "부산은?").await?;
    assert_eq!(
        (law.intent, law.needs[0].action),
        (Intent::LegalConsult, Action::Reused)
    );

    let lease = assistant.ask("estate-lease", "2번은 왜 문제야?").await?;
    assert_eq!(lease.findings[0].article, "제7조");
    Ok(())
}

#[tokio::test]
async fn a_worded_offer_of_the_estate_assistant_can_be_accepted() -> Result {
    let assistant = stored().await?.estate()?;
    let status = assistant.graph().thread("estate-loan").status().await?;
    let asked = status.question::<Confirm>()?;
    let wording = asked.wording.as_ref().ok_or("no wording")?;
    assert!(wording.text().starts_with("이전 결과를 다시 쓸까요?"));

    let reply = assistant.answer("estate-loan", Choice::UsePrevious).await?;
    assert_eq!(reply.needs[0].reason, Reason::Accepted);
    // 320 million won at 4% over 30 years.
    assert_eq!(reply.loan.and_then(|loan| loan.monthly), Some(1_527_729));
    assert_eq!(assistant.metrics("estate-loan").await?.accepted, 2);
    Ok(())
}

#[tokio::test]
async fn shared_evidence_serves_a_new_thread_and_accepted_fetches_are_made() -> Result {
    let assistant = stored().await?.estate()?;
    let shared = assistant.ask("first", "대치동 다라예시 전세").await?;
    assert_eq!(shared.needs[0].reason, Reason::Shared);

    let assistant = stored().await?.estate()?;
    assistant.fetch_ahead().await?;
    assistant.ask("second", "대치동 다라예시 월세").await?;
    assert_eq!(assistant.metrics("second").await?.fetched_ahead, 1);
    Ok(())
}
