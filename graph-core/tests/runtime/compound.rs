//! Compound steps, and what a node can learn of the questions that it has asked.

use crate::support::*;

#[tokio::test]
async fn a_body_pauses_and_goes_on_and_is_not_run_again_once_it_has_returned() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let only = graph.node_fn("only", |_, ctx| async move {
            let body = |inner: Context| async move {
                calls(&inner).note("body");
                effect(&inner, "quote").await?;
                Ok(inner.interrupt("ask", ask("inner")).await?)
            };
            let first = ctx.compound_step("plugin", body).await?;
            assert!(!ctx.unread_questions().contains(&"plugin > ask".into()));
            let second = ctx.interrupt("ask", ask("outer")).await?;
            Ok(item(first + &second))
        });
        graph.edge(START, only).configure(only).strict_replay();
    });
    rig.start().await?;
    rig.answer("a").await?;
    assert_eq!(rig.answer("b").await?.state().items, ["ab"]);
    assert_eq!(rig.calls.all(), ["body", "quote", "body"]);
    Ok(())
}

#[tokio::test]
async fn a_failure_that_the_node_went_on_from_stands() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let body = |inner: Context| async move {
            match calls(&inner).note("body") {
                1 => Err("declined".into()),
                _ => Ok(()),
            }
        };
        let tried = ctx.compound_step("plugin", body).await;
        ctx.interrupt("ask", ask("?")).await?;
        Ok(item(tried.unwrap_err().to_string()))
    });
    rig.start().await?;
    assert!(rig.answer("").await?.state().items[0].contains("declined"));
    assert_eq!(rig.calls.all(), ["body"]);
    Ok(())
}

/// A node that ignores a failure of its compound step, and then asks.
fn booking(then: &'static str) -> Rig {
    Rig::single(move |_, ctx| async move {
        let body = |inner: Context| async move {
            undoable(&inner, "seat").await?;
            match then {
                "fail" => Err("sold out".into()),
                "ask" => Ok(inner.interrupt("ask", ask("inner")).await?),
                _ => Ok(String::new()),
            }
        };
        drop(ctx.compound_step("plugin", body).await);
        Ok(item(ctx.interrupt("ask", ask("outer")).await?))
    })
}

#[tokio::test]
async fn undos_run_unless_the_body_has_returned() -> Result<()> {
    let failed = booking("fail");
    let error = failed.start().await.unwrap_err();
    assert!(error.to_string().contains("sold out"), "{error}");
    assert_eq!(failed.calls.all(), ["seat", "undo seat"]);

    for (then, expected) in [("ask", &["seat", "undo seat"][..]), ("return", &["seat"])] {
        let rig = booking(then);
        rig.start().await?;
        assert!(rig.restarted().cancel().await?);
        assert_eq!(rig.calls.all(), expected);
    }
    Ok(())
}

#[tokio::test]
async fn a_node_learns_of_a_question_that_it_no_longer_asks() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        assert_eq!(ctx.unread_questions(), [""; 0]);
        Ok(item(ctx.scope("guard").interrupt("ask", ask("?")).await?))
    });
    rig.start().await?;
    let changed = rig.deploy::<Log>(|graph| {
        let only = graph.node_fn("only", |_, ctx| async move {
            let inside = ctx.scope("guard").unread_questions();
            Ok(Log::update().items(ctx.unread_questions()).items(inside))
        });
        graph.edge(START, only);
    });
    let outcome = changed.answer("no").await?;
    assert_eq!(outcome.state().items, ["guard > ask", "ask"]);
    Ok(())
}
