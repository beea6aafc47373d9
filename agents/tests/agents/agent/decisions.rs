//! What a person decides or edits holds, also across a deploy.

use serde::{Deserialize, Serialize};
use stepgraph::{
    Answer, Archive, Context, Declarations, ErrorKind, NodeResult, Question, async_trait,
};
use stepgraph_agents::agent::{Agent, Approval, ApproveCall, Dialogue};
use stepgraph_agents::middleware::{Middleware, ToolRequest};
use stepgraph_agents::model::{Chat, Message, ToolCall};

use super::rig::{Bank, paying, replying};
use super::{calling, results, said};
use crate::support::*;

#[tokio::test]
async fn a_decision_holds_when_the_tool_no_longer_needs_approval() -> Result {
    let bank = Bank::default();
    let before = bank.deploy(paying(&[1, 2, 3]).tool(bank.pay().needs_approval()))?;
    let asked = before
        .start(said("Pay"))
        .await?
        .status()
        .questions_of::<ApproveCall>()?;

    let after = bank.deploy(paying(&[]).tool(bank.pay()))?;
    after
        .resume(asked[0].answer(Approval::Reject("no".into())))
        .await?;
    after.proceed().await?;
    assert_eq!(
        bank.payments(),
        [0; 0],
        "the others still wait for their answers"
    );
    let edit = Approval::Edit(json!({ "cents": 30 }));
    let done = after
        .resume_all([asked[1].answer(Approval::Approve), asked[2].answer(edit)])
        .await?;
    assert!(done.is_done());
    assert_eq!(bank.payments(), [2, 30]);
    Ok(())
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Sure;

struct Guard;

#[async_trait]
impl Middleware<Dialogue> for Guard {
    fn declarations(&self) -> Declarations {
        Declarations::new().asks::<Sure>()
    }

    async fn before_tool(
        &self,
        request: &mut ToolRequest,
        _: &Dialogue,
        ctx: &Context,
    ) -> NodeResult<()> {
        if !ctx.interrupt("sure", Sure).await? {
            request.call.args["cents"] = json!(1);
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_tool_does_not_run_past_the_question_of_middleware_that_was_removed() -> Result {
    let bank = Bank::default();
    let guarded = bank.deploy(paying(&[900]).tool(bank.pay()).with(Guard))?;
    let asked = guarded
        .start(said("Pay"))
        .await?
        .status()
        .question::<Sure>()?;

    let unguarded = bank.deploy(paying(&[]).tool(bank.pay()))?;
    let error = unguarded.resume(asked.answer(false)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Diverged, "{error}");
    assert!(error.to_string().contains("Guard > sure"), "{error}");
    assert_eq!(bank.payments(), [0; 0]);

    assert!(guarded.proceed().await?.is_done());
    assert_eq!(bank.payments(), [1]);
    Ok(())
}

#[tokio::test]
async fn langchains_form_of_approval_is_shown_and_answered() -> Result {
    let bank = Bank::default();
    let thread = bank.deploy(paying(&[1, 2, 3]).tool(bank.pay().needs_approval()))?;
    let asked = thread
        .start(said("Pay"))
        .await?
        .status()
        .questions_of::<ApproveCall>()?;
    let shown = asked[0].pending().payload();
    assert_eq!(
        shown["action_requests"],
        json!([{ "name": "pay", "args": { "cents": 1 } }])
    );
    assert_eq!(
        shown["review_configs"],
        json!([{ "action_name": "pay", "allowed_decisions": ["approve", "edit", "reject"] }])
    );

    let answer = |call: &stepgraph::Asked<ApproveCall>, decisions| {
        Answer::json(call.pending().id(), json!({ "decisions": decisions }))
    };
    let edit = |name| json!([{ "type": "edit", "edited_action": { "name": name, "args": { "cents": 20 } } }]);
    for misfit in [json!([]), json!([{ "type": "respond" }])] {
        let error = thread.resume(answer(&asked[0], misfit)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidValue);
    }
    let answers = [
        answer(&asked[0], json!([{ "type": "approve" }])),
        answer(&asked[1], edit("steal")),
        answer(
            &asked[2],
            json!([{ "type": "reject", "message": "too much" }]),
        ),
    ];
    let again = thread
        .resume_all(answers)
        .await?
        .status()
        .question::<ApproveCall>()?;
    assert!(again.problem.as_ref().unwrap().contains("`steal`"));
    let done = thread.resume(answer(&again, edit("pay"))).await?;
    assert_eq!(bank.payments(), [1, 20]);
    assert!(results(&done.state().messages)[2].ends_with("too much"));
    Ok(())
}

#[tokio::test]
async fn the_thread_decides_which_calls_are_made() -> Result {
    let bank = Bank::default();
    let thread = bank.deploy(paying(&[900, 2, 3]).tool(bank.pay()))?;
    let paused = thread.start(said("Pay")).pause_before("tool").await?;
    let mut reply = paused.state().messages[1].clone();
    reply.tool_calls[0].args = json!({ "cents": 9 });
    let by_hand = Message::tool(&reply.tool_calls[1], "paid by hand");
    reply.tool_calls[2] = ToolCall::new("pay", json!({ "cents": 4 }));
    thread
        .edit(Dialogue::update().messages([reply, by_hand]))
        .await?;

    let done = thread.proceed().await?;
    assert_eq!(bank.payments(), [9, 4]);
    assert_eq!(
        results(&done.state().messages),
        ["paid by hand", "paid 9", "paid 4"]
    );
    assert_eq!(done.state().messages.last().unwrap().content, "Done.");
    Ok(())
}

#[tokio::test]
async fn an_approval_is_not_taken_for_arguments_that_were_edited_since() -> Result {
    let bank = Bank::default();
    let thread = bank.deploy(paying(&[9]).tool(bank.pay().needs_approval()))?;
    let paused = thread.start(said("Pay")).await?;
    let asked = paused.status().question::<ApproveCall>()?;
    let mut reply = paused.state().messages[1].clone();
    reply.tool_calls[0].args = json!({ "cents": 900 });

    let edit = Dialogue::update().messages([reply]);
    let outcome = thread
        .resume(asked.answer(Approval::Approve))
        .edit(edit)
        .await?;
    assert_eq!(
        outcome.status().question::<ApproveCall>()?.args["cents"],
        900
    );
    assert_eq!(bank.payments(), [0; 0]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_result_that_came_before_a_cancel_reaches_the_model() -> Result {
    let bank = Bank::default();
    let model = replying(calling(
        [5, 0].map(|cents| ("pay", json!({ "cents": cents }))),
    ));
    let thread = bank.deploy(Agent::new(Chat::new(model.clone())).tool(bank.pay()))?;
    let running = tokio::spawn(thread.start(said("Pay")).into_future());
    while bank.payments().len() < 2 {
        tokio::task::yield_now().await;
    }
    thread.cancel().await?;
    running.await??;

    thread
        .start(said("Did it work?"))
        .pause_before("tool")
        .await?;
    let requests = model.requests();
    let seen = results(&requests[1].messages);
    assert!(
        seen[0] == "paid 5" && seen[1].contains("may not have run"),
        "{seen:?}"
    );
    assert_eq!(bank.payments(), [5, 0]);
    Ok(())
}

#[tokio::test]
async fn threads_of_release_1_go_on() -> Result {
    let bank = Bank::default();
    let export = include_bytes!("../../data/format-1-agent/threads.jsonl");
    Archive::new(bank.database.clone())
        .import(&export[..], |_| {})
        .await?;
    let thread = |id| bank.deploy_on(id, paying(&[6]).tool(bank.pay()));

    let done = thread("done")?.start(said("Again")).await?;
    assert_eq!(
        results(&done.state().messages),
        ["paid 5 in release 1", "paid 6"]
    );
    assert!(thread("before")?.proceed().await?.is_done());
    assert_eq!(bank.payments(), [6, 5]);

    let decisions = [
        ("asked", Approval::Reject("no".into())),
        ("edited", Approval::Edit(json!({ "cents": 7 }))),
    ];
    for (id, decision) in decisions {
        let asked = thread(id)?.status().await?.question::<ApproveCall>()?;
        assert!(thread(id)?.resume(asked.answer(decision)).await?.is_done());
    }
    assert_eq!(bank.payments(), [6, 5, 7]);

    let prompt =
        stepgraph_agents::tool::Tool::untyped("pay", "Pays", json!({}), async |arguments, _| {
            Ok(format!("paid {} now", arguments["cents"]))
        });
    let recovered = bank
        .deploy_on("cut", paying(&[]).tool(prompt))?
        .recover()
        .await?;
    assert_eq!(
        results(&recovered.state().messages),
        ["paid 5 in release 1", "paid 0 now"]
    );
    Ok(())
}
