//! Building, routing and drawing.

use crate::support::*;

#[derive(Route, Clone, Copy)]
enum Way {
    Left,
    Right,
}

#[derive(Node)]
#[node(state = Log, route = Vec<Way>, name = "choose")]
struct Chooser<T: AsRef<[Way]>> {
    ways: T,
}

impl<T: AsRef<[Way]>> Chooser<T> {
    async fn run(&self, _: &Log, _: &Context) -> NodeResult<(LogUpdate, Vec<Way>)> {
        Ok((item("chose"), self.ways.as_ref().to_vec()))
    }
}

#[node]
async fn square(_: &Log, number: u64) -> NodeResult<LogUpdate> {
    // Later tasks finish first.
    tokio::time::sleep(Duration::from_millis(10 - number)).await;
    Ok(item((number * number).to_string()))
}

#[test]
fn validation_reports_every_problem_at_once() {
    let (mut graph, mut other) = (Graph::builder("broken"), Graph::builder("other"));
    let (first, foreign) = (say(&mut graph, "twin"), say(&mut other, "foreign"));
    say(&mut graph, "twin");
    say(&mut graph, "a/b");
    graph.declare::<(), ()>("promised");
    let choose = graph.node(Chooser { ways: [Way::Left] });
    graph
        .edge(START, first)
        .edge(first, choose)
        .edge(first, foreign);
    let message = graph.build().unwrap_err().to_string();
    for problem in [
        "two nodes go by the name `twin`",
        "\"a/b\" cannot be a node's name",
        "`promised` is declared but not defined",
        "has to be wired with `routes`",
        "`twin` leads into another graph",
        "no path leads to `twin`",
    ] {
        assert!(message.contains(problem), "{problem} is not in: {message}");
    }
    assert!(
        other
            .build()
            .unwrap_err()
            .to_string()
            .contains("no edge leaves START")
    );
}

fn forked(ways: &'static [Way], join: bool) -> Rig {
    Rig::new(|graph| {
        let choose = graph.node(Chooser { ways });
        let [left, right, last] = ["left", "right", "last"].map(|name| say(graph, name));
        graph.edge(START, choose).routes(choose, |way| match way {
            Way::Left => left.into(),
            Way::Right => right.into(),
        });
        if join {
            graph.join([left, right], last);
        } else {
            graph
                .edge(left, last)
                .edge(right, last)
                .configure(last)
                .defer();
        }
    })
}

#[tokio::test]
async fn a_run_that_ends_with_a_half_filled_join_says_so() -> Result<()> {
    let both = forked(&[Way::Right, Way::Left], true).start().await?;
    assert_eq!(both.state().items, ["chose", "left", "right", "last"]);
    assert!(both.status().unfilled_joins().is_empty());
    let join = forked(&[Way::Left], true)
        .start()
        .await?
        .status()
        .unfilled_joins()
        .remove(0);
    assert_eq!(
        (join.to.as_str(), join.missing),
        ("last", vec!["right".into()])
    );
    assert_eq!(
        forked(&[Way::Left], false).start().await?.state().items,
        ["chose", "left", "last"]
    );
    Ok(())
}

#[tokio::test]
async fn a_join_fires_once_across_a_restart() -> Result<()> {
    let rig = Rig::new(|graph| {
        let ([quick, slow, last], question) = (
            ["quick", "slow", "last"].map(|n| say(graph, n)),
            asking(graph, "q"),
        );
        graph
            .edge(START, [quick, slow])
            .edge(slow, question)
            .join([quick, question], last);
    });
    rig.start().await?;
    assert_eq!(
        rig.answer("x").await?.state().items,
        ["quick", "slow", "x", "last"]
    );
    assert_eq!((rig.calls.count("quick"), rig.calls.count("last")), (1, 1));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn merge_order_does_not_depend_on_finishing_order() -> Result<()> {
    let rig = Rig::new(|graph| {
        let square = graph.node(Square);
        graph.fan_out(START, square, |_| 1..=4);
    });
    assert_eq!(rig.start().await?.state().items, ["1", "4", "9", "16"]);
    assert_eq!(
        rig.restarted().status().await?.state().items,
        ["1", "4", "9", "16"]
    );
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn parallel_tasks_use_several_threads() -> Result<()> {
    let meeting = Arc::new(std::sync::Barrier::new(2));
    let rig = Rig::<Log>::new(|graph| {
        // Each blocks its thread until the other has arrived.
        let meet = graph.node(AnyNode::from_fn("meet", move |_, _: u8, _| {
            std::future::ready(Ok(item(meeting.wait().is_leader().to_string())))
        }));
        graph.fan_out(START, meet, |_| [0, 1]);
    });
    assert_eq!(rig.start().await?.state().items.len(), 2);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn the_concurrency_limit_covers_subgraphs() -> Result<()> {
    let wide = |name| {
        built::<Log>(name, |graph| {
            let work = graph.node(AnyNode::from_fn("work", |_, _: u8, ctx| async move {
                let running = calls(&ctx).note("in") - calls(&ctx).count("out");
                tokio::time::sleep(SECOND).await;
                calls(&ctx).note("out");
                Ok(item(running.to_string()))
            }));
            graph.fan_out(START, work, |_| 0..5);
        })
    };
    let rig = Rig::new(|graph| {
        let both = [graph.node(wide("one")), graph.node(wide("two"))];
        graph.edge(START, both);
    });
    let items = rig.start().concurrency(2).await?.state().items.clone();
    assert_eq!(
        (items.len(), items.iter().max().unwrap().as_str()),
        (10, "2")
    );
    Ok(())
}

#[tokio::test]
async fn going_to_an_undeclared_target_is_an_error() {
    let rig = Rig::new(|graph| {
        let (listed, unlisted) = (say(graph, "listed"), say(graph, "unlisted"));
        let jump = graph.node_fn("jump", move |_, _| async move {
            Ok((Log::update(), Goto::from(unlisted)))
        });
        graph
            .edge(START, jump)
            .may_go(jump, [listed])
            .allow_unreachable();
    });
    assert!(
        rig.start()
            .await
            .unwrap_err()
            .to_string()
            .contains("went to `unlisted`")
    );
}

#[test]
fn drawings_have_the_exact_edges_and_keep_names_as_text() {
    let graph = built("outer", |graph| {
        let (inner, odd) = (
            graph.node(built("inner", line(&["a"]))),
            say(graph, "<b>\"x\""),
        );
        graph.edge(START, inner).conditional(
            inner,
            |_| true,
            |yes| if yes { odd.into() } else { END },
        );
    });
    let expected = r##"flowchart TD
    n0([START])
    subgraph n1["inner"]
        n1_0([START])
        n1_1["a"]
        n1_2([END])
        n1_0 --> n1_1
        n1_1 --> n1_2
    end
    n2["#60;b#62;#34;x#34;"]
    n3([END])
    n0 --> n1
    n1 -.->|"false"| n3
    n1 -.->|"true"| n2
    n2 --> n3
"##;
    assert_eq!(graph.diagram().to_mermaid(), expected);
    let dot = graph.diagram().to_dot();
    assert!(
        dot.contains(r#"label = "<b>\"x\"""#)
            && dot.contains(r#"1 -> 2 [ label = "true" style = dashed ]"#),
        "{dot}"
    );
}
