//! The program that wrote `threads.jsonl` for release 0.2.0. It was built as an example of
//! `stepgraph-agents` with all features, with `program.rs` beside it.

mod program;

use serde_json::{Value as Json, json};
use stepgraph::{Archive, Event, NodeResult, Topic, async_trait};
use stepgraph_agents::agent::{Approval, ApproveCall};
use stepgraph_agents::estate::LeaseFile;
use stepgraph_agents::middleware::Steer;
use stepgraph_agents::model::{
    Chat, Message, Model, ModelError, Part, Reply, Request, Scripted, Tokens, ToolCall,
};
use stepgraph_agents::reuse::Choice;

use program::{Program, asking, input};

#[tokio::main]
async fn main() -> NodeResult<()> {
    let program = Program::default();
    finished_threads(&program).await?;
    waiting_threads(&program).await?;
    cancelled_thread(&program).await?;
    estate_threads(&program).await?;
    eprintln!("{:?}", program.take_effects());
    let archive = Archive::new(program.database.clone()).with_store(program.database.store());
    archive.export_all(std::io::stdout(), |_| {}).await?;
    Ok(())
}

fn cents(cents: u64) -> Json {
    json!({ "cents": cents })
}

async fn finished_threads(program: &Program) -> NodeResult<()> {
    let calls = [
        ("pay", cents(5)),
        ("pay", cents(0)),
        ("final_result", json!({ "stars": 4 })),
    ];
    let mut message = asking(&calls)
        .with_name("ada")
        .with_part(Part::image("image/png", b"photo".to_vec()))
        .with_part(Part::image_url("https://example.com/plan.png"))
        .with_part(Part::file("lease.pdf", "application/pdf", b"%PDF".to_vec()));
    message.metadata.insert("channel".into(), "mail".into());
    program.typed()?.start(input(message)).await?;

    let deep = program.deep("deep")?;
    let todos = json!({ "todos": [{ "content": "Pay the rent", "status": "in_progress" }] });
    let calls = [
        ("write_todos", todos),
        (
            "write_file",
            json!({ "path": "/plan.md", "content": "In the state" }),
        ),
        (
            "write_file",
            json!({ "path": "/shared/notes.md", "content": "In the store" }),
        ),
        ("search_tools", json!({ "query": "refund" })),
        ("pay", cents(0)),
    ];
    deep.start(input(asking(&calls))).await?;
    deep.start(input(Message::user("Thank you."))).await?;

    let fact = ToolCall::new(
        "remember",
        json!({ "topic": "pet", "fact": "Ada has a cat." }),
    );
    let model = Scripted::new([
        Message::assistant("").calling(fact),
        Message::assistant("Noted."),
    ]);
    let thread = program.remembering("remembering", Chat::new(model))?;
    thread.start(input(Message::user("I have a cat."))).await?;
    Ok(())
}

async fn waiting_threads(program: &Program) -> NodeResult<()> {
    // One call is made. The other is asked about again, since its edit names another tool.
    let thread = program.deep("approval")?;
    let calls = [("pay", cents(5)), ("wire", cents(7))];
    let paused = thread.start(input(asking(&calls))).await?;
    let edit = json!({ "type": "edit", "edited_action": { "name": "pay", "args": cents(8) } });
    let edit: Approval = serde_json::from_value(json!({ "decisions": [edit] }))?;
    thread
        .resume(paused.status().question::<ApproveCall>()?.answer(edit))
        .await?;
    thread.signal(Steer::new("Use euros.")).await?;

    program
        .desks()?
        .start(input(Message::user("I was charged twice.")))
        .await?;
    program
        .budgeted()?
        .start(input(asking(&[("pay", cents(3))])))
        .await?;
    for kilos in [10.0, 10.5] {
        let message = asking(&[("quote", json!({ "kilos": kilos }))]);
        program.reusing()?.start(input(message)).await?;
    }
    Ok(())
}

/// Begins a reply, and never ends it.
struct Stalling;

#[async_trait]
impl Model for Stalling {
    async fn reply(&self, _: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        tokens.send("Once upon").await;
        std::future::pending().await
    }
}

async fn cancelled_thread(program: &Program) -> NodeResult<()> {
    let thread = program.plain("cancelled", Chat::new(Stalling))?;
    let mut events = thread
        .start(input(Message::user("A story, please.")))
        .stream(&[Topic::Tokens]);
    while let Some(event) = events.next().await {
        if let Event::Token { .. } = event? {
            break;
        }
    }
    let drain = async { while events.next().await.is_some() {} };
    let (cancelled, ()) = tokio::join!(async { thread.cancel().await }, drain);
    cancelled?;
    Ok(())
}

async fn estate_threads(program: &Program) -> NodeResult<()> {
    let assistant = program.estate()?;
    let mut review = String::from("계약서 검토해줘");
    let lease = "1. 임대차 기간은 2년으로 한다.\n2. 임대인은 차임을 매년 7% 인상할 수 있다.";
    LeaseFile::from_bytes("lease.txt", lease.as_bytes())?.attach_to(&mut review);
    let threads: [(&str, &[&str]); 6] = [
        (
            "estate-trend",
            &["대치동 다라예시 전세 월별 추이, 저층은 빼고"],
        ),
        (
            "estate-ranking",
            &["서울에서 제일 비싼 구 2곳", "강남구 빼고"],
        ),
        (
            "estate-risk",
            &["집값 5억에 전세 3억, 근저당 5천이면 안전해?"],
        ),
        ("estate-law", &["수원 사는데 최우선변제 얼마 받아요?"]),
        ("estate-lease", &[&review]),
        (
            "estate-loan",
            &["연봉 8천, 금리 4%, 30년으로 3억 주담대", "3억 3천이면?"],
        ),
    ];
    for (thread, messages) in threads {
        for message in messages {
            let reply = assistant.ask(thread, message).await?;
            eprintln!("{message}\n{}\n", reply.text);
        }
    }
    // The thread learns from this answer, and is then asked again.
    assistant.answer("estate-loan", Choice::UsePrevious).await?;
    eprintln!(
        "{}",
        assistant.ask("estate-loan", "3억 2천이면?").await?.text
    );
    Ok(())
}
