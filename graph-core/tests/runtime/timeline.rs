//! What a thread's tasks did, read back as spans.

use stepgraph::timeline::{Span, SpanKind};

use crate::support::*;

fn outline(spans: &[Span]) -> Vec<String> {
    let line = |span: &Span| format!("{:?} {} {}", span.kind, span.path, span.name);
    spans.iter().map(line).collect()
}

#[tokio::test]
async fn steps_have_their_times_their_attempts_and_their_usage() -> Result<()> {
    let clock = ManualClock::new(std::time::UNIX_EPOCH + Duration::from_secs(100));
    let time = clock.clone();
    let workflow = Workflow::new("pay", move |(): (), ctx: Context| {
        let time = time.clone();
        async move {
            let charge = ctx.step("charge", |step| {
                time.advance(Duration::from_secs(3));
                async move {
                    step.add_usage("cents", step.attempt().into())?;
                    match step.attempt() {
                        1 => Err("busy".into()),
                        _ => Ok(()),
                    }
                }
            });
            let at_once = Retry::attempts(2).backoff(Duration::ZERO, 1.0);
            Ok(charge.retry(at_once).await?)
        }
    })?;
    let workflow = workflow.with_checkpointer(MemoryCheckpointer::new());
    let workflow = workflow.with_clock(clock);
    workflow.start("t", ()).await?;

    let spans = workflow.thread("t").history().spans().await?;
    let expected = ["Task pay pay", "Attempt pay charge", "Step pay charge"];
    assert_eq!(outline(&spans), expected);
    let seconds = |span: &Span| {
        span.ended_at
            .unwrap()
            .duration_since(span.began_at)
            .unwrap()
            .as_secs()
    };
    assert_eq!(spans.iter().map(seconds).collect::<Vec<_>>(), [6, 3, 3]);
    assert_eq!((spans[1].usage["cents"], spans[2].usage["cents"]), (1, 2));
    assert_eq!(spans[1].error.as_deref(), Some("busy"));
    Ok(())
}

#[tokio::test]
async fn a_wait_inside_subgraphs_is_open_until_it_is_answered() -> Result<()> {
    let rig = Rig::new(crate::subgraphs::nested);
    rig.start().await?;
    let pending = rig.thread().history().limit(1).spans().await?;
    let wait = pending.last().unwrap();
    assert_eq!(
        (wait.kind, &*wait.path),
        (SpanKind::Wait, "middle/inner/consult")
    );
    assert_eq!((&*pending[0].path, wait.ended_at), ("middle", None));

    let status = rig.thread().status().await?;
    rig.thread()
        .resume(status.question::<Ask>()?.answer("yes".into()))
        .await?;
    let all = rig.thread().history().spans().await?;
    assert!(all.iter().all(|span| span.ended_at.is_some()));
    let roots = all.iter().filter(|span| span.parent.is_none());
    assert_eq!(
        roots.map(|span| &span.name).collect::<Vec<_>>(),
        ["first", "middle", "last"]
    );
    Ok(())
}

#[tokio::test]
async fn spans_follow_one_branch_back_to_its_input() -> Result<()> {
    let rig = Rig::new(line(&["a", "b", "c"]));
    rig.start().await?;
    rig.start().await?;
    let thread = rig.thread();
    let after_a = thread.history().await?[2].id();
    thread.replay(after_a).await?;
    let expected = ["Task a a", "Task b b", "Task c c"];
    assert_eq!(outline(&thread.history().spans().await?), expected);
    let one = thread.history().up_to(after_a).limit(1).spans().await?;
    assert_eq!(outline(&one), expected[..1]);
    let refused = thread.history().before(after_a).spans().await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Usage);
    Ok(())
}

#[tokio::test]
async fn a_failure_belongs_to_the_node_that_failed_whatever_its_message_says() -> Result<()> {
    let rig = Rig::new(|graph: &mut Builder<Log>| {
        let waiting = asking(graph, "waiting");
        let failing = graph.node_fn("failing", |_, _| async {
            NodeResult::<LogUpdate>::Err("node `waiting` is to blame".into())
        });
        graph.edge(START, waiting).edge(START, failing);
    });
    rig.start().await.unwrap_err();

    let thread = rig.restarted();
    assert_eq!(thread.status().await?.failed_node(), Some("failing"));
    let mut spans = thread.history().spans().await?;
    spans.retain(|span| span.error.is_some());
    assert_eq!(outline(&spans), ["Task failing failing"]);
    Ok(())
}
