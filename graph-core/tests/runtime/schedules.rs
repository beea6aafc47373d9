//! Cron schedules.

use std::time::SystemTime;

use stepgraph::engine::{CatchUp, Overlap, Schedule};

use crate::engine_rig::*;
use crate::probe::Crash;
use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);

fn time(text: &str) -> SystemTime {
    humantime::parse_rfc3339(text).expect("the test's time is valid")
}

/// Ticks every minute, on the thread `t`.
fn on_one_thread(engine: &Engine, text: &str) -> Schedule {
    Schedule::new("s", "* * * * *", order(engine, "t", text))
}

/// Ticks every minute, on a new thread each time.
fn on_new_threads(engine: &Engine, text: &str) -> Schedule {
    Schedule::new(
        "s",
        "* * * * *",
        graph(engine).run(json!({ "items": [text] })),
    )
}

async fn pass_minutes(world: &World, engine: &Engine, minutes: u32) -> stepgraph::Result<()> {
    for _ in 0..minutes {
        world.clock.advance(MINUTE);
        engine.run_until_idle().await?;
    }
    Ok(())
}

/// The minute of each thread that a schedule has made, with the thread's phase.
async fn threads(database: &Probe) -> Result<Vec<String>> {
    let threads = database.list(&Query::new().graph("orders")).await?;
    let describe = |thread: &Summary| format!("{} {}", &thread.id()[16..18], thread.phase());
    Ok(threads.iter().map(describe).collect())
}

#[tokio::test]
async fn a_schedule_is_added_listed_replaced_and_removed() -> Result<()> {
    let world = World::default();
    let engine = world.engine(Probe::default());
    engine
        .add_schedule(on_new_threads(&engine, "old").data(json!(7)))
        .await?;
    pass_minutes(&world, &engine, 1).await?;
    let listed = engine.schedules().await?.remove(0);
    let thread = "s@1970-01-01T00:01:00Z";
    assert_eq!(
        listed.last_run(),
        Some((time("1970-01-01T00:01:00Z"), thread))
    );
    assert_eq!(listed.next_tick(), Some(time("1970-01-01T00:02:00Z")));
    let run = engine.runs(thread).await?.remove(0);
    assert_eq!((run.schedule(), run.data()), (Some("s"), json!(7)));

    // Adding it again after downtime does not lose the tick that was missed.
    world.clock.advance(MINUTE);
    engine.add_schedule(on_new_threads(&engine, "new")).await?;
    engine.run_until_idle().await?;
    engine
        .add_schedule(on_new_threads(&engine, "off").enabled(false))
        .await?;
    pass_minutes(&world, &engine, 2).await?;
    let end = time("1970-01-01T00:06:00Z");
    engine
        .add_schedule(on_new_threads(&engine, "ending").until(end))
        .await?;
    pass_minutes(&world, &engine, 4).await?;
    assert_eq!(engine.find_schedule("s").await?.unwrap().next_tick(), None);

    engine
        .add_schedule(on_new_threads(&engine, "removed"))
        .await?;
    assert!(engine.remove_schedule("s").await? && !engine.remove_schedule("s").await?);
    pass_minutes(&world, &engine, 1).await?;
    assert_eq!(world.calls.all(), ["old", "new", "ending", "ending"]);
    assert!(engine.schedules().await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_bad_schedule_gets_a_clear_error_and_changes_nothing() -> Result<()> {
    let probe = Probe::default();
    let engine = World::default().engine(probe.clone());
    engine.add_schedule(on_one_thread(&engine, "good")).await?;
    let with_line = |line: &str| Schedule::new("s", line, order(&engine, "t", "x"));
    let with_run = |run| Schedule::new("s", "* * * * *", run);
    let writes = probe.writes();
    for (schedule, complaint) in [
        (with_line(""), "not a cron line"),
        (with_line("* * * *"), "not a cron line"),
        (with_line("61 * * * *"), "not a cron line"),
        (with_line("*/0 * * * *"), "not a cron line"),
        (with_line("매일 * * * *"), "not a cron line"),
        (with_line("0 0 30 2 *"), "no time that exists"),
        (with_line(&"1,".repeat(1000)), "1024 bytes"),
        (
            with_line("* * * * *").time_zone("Mars/Olympus"),
            "\"Mars/Olympus\" is not a time zone",
        ),
        (
            on_one_thread(&engine, "x").overlap(Overlap::Allow),
            "`Overlap::Allow`",
        ),
        (
            on_new_threads(&engine, "x").overlap(Overlap::Enqueue),
            "`Overlap::Enqueue`",
        ),
        (
            with_run(graph(&engine).run(json!({ "valeu": 1 }))),
            "`valeu`",
        ),
        (
            with_run(graph(&engine).thread("t").answer(json!(1))),
            "only once",
        ),
        (
            Schedule::new("", "* * * * *", order(&engine, "t", "x")),
            "id has 1 to",
        ),
    ] {
        let message = engine.add_schedule(schedule).await.unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
    assert_eq!(probe.writes(), writes);
    Ok(())
}

#[tokio::test]
async fn ticks_follow_the_time_zone_when_its_clocks_change() -> Result<()> {
    // New York skips 02:00 to 03:00 on 14 March 2027, and repeats 01:00 to 02:00 on 7 November.
    for (line, start, expected) in [
        (
            "30 2 * * *",
            "2027-03-13T00:00:00Z",
            ["03-13T07:30", "03-14T07:00", "03-15T06:30"],
        ),
        (
            "30 1 * * *",
            "2027-11-06T00:00:00Z",
            ["11-06T05:30", "11-07T05:30", "11-08T06:30"],
        ),
        (
            "30 * * * *",
            "2027-11-07T05:00:00Z",
            ["11-07T05:30", "11-07T06:30", "11-07T07:30"],
        ),
    ] {
        let world = World::default();
        world.clock.set(time(start));
        let engine = world.engine(MemoryCheckpointer::new());
        let schedule = Schedule::new("s", line, order(&engine, "t", "x"));
        engine
            .add_schedule(schedule.time_zone("America/New_York"))
            .await?;
        for _ in 0..3 {
            world
                .clock
                .set(engine.schedules().await?[0].next_tick().unwrap());
            assert_eq!(engine.run_until_idle().await?, 1);
        }
        let runs = engine.runs("t").await?;
        let ticks: Vec<_> = runs.iter().map(|run| run.id()).collect();
        assert_eq!(ticks, expected.map(|tick| format!("s@2027-{tick}:00Z")));
    }
    Ok(())
}

#[tokio::test]
async fn after_downtime_the_policy_says_which_ticks_run() -> Result<()> {
    for (policy, expected) in [
        (CatchUp::Latest, &["30 done", "40 done"][..]),
        (CatchUp::All, &["10 done", "20 done", "30 done", "40 done"]),
        (CatchUp::Skip, &["40 done"]),
    ] {
        let (world, probe) = (World::default(), Probe::default());
        let engine = world.engine(probe.clone());
        let schedule = Schedule::new("s", "*/10 * * * *", graph(&engine).run(json!({})));
        engine
            .add_schedule(schedule.catch_up(policy).overlap(Overlap::Allow))
            .await?;
        world.clock.advance(34 * MINUTE);
        pass_minutes(&world, &engine, 7).await?;
        assert_eq!(threads(&probe).await?, expected, "{policy:?}");
    }
    Ok(())
}

#[tokio::test]
async fn the_policy_says_what_a_tick_does_while_an_earlier_thread_waits() -> Result<()> {
    for (policy, expected) in [
        (Overlap::Skip, &["01 paused"][..]),
        (Overlap::Allow, &["01 paused", "02 paused", "03 paused"]),
        (
            Overlap::Interrupt,
            &["01 cancelled", "02 cancelled", "03 paused"],
        ),
    ] {
        let (world, probe) = (World::default(), Probe::default());
        let engine = world.engine(probe.clone());
        engine
            .add_schedule(on_new_threads(&engine, "ask").overlap(policy))
            .await?;
        pass_minutes(&world, &engine, 3).await?;
        assert_eq!(threads(&probe).await?, expected, "{policy:?}");
    }
    Ok(())
}

#[tokio::test]
async fn the_policy_says_what_a_tick_does_while_its_one_thread_waits() -> Result<()> {
    for (policy, expected) in [
        (Overlap::Skip, &["ask", "yes"][..]),
        (Overlap::Enqueue, &["ask", "yes", "ask"]),
        (Overlap::Interrupt, &["ask", "ask", "yes"]),
    ] {
        let world = World::default();
        let engine = world.engine(Probe::default());
        engine
            .add_schedule(on_one_thread(&engine, "ask").overlap(policy))
            .await?;
        pass_minutes(&world, &engine, 2).await?;
        graph(&engine).thread("t").answer(json!("yes")).await?;
        engine.run_until_idle().await?;
        assert_eq!(items(&engine, "t").await?, expected, "{policy:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_tick_whose_input_no_longer_fits_is_reported_and_the_schedule_goes_on() -> Result<()> {
    let (world, probe) = (World::default(), Probe::default());
    let engine = world.engine(probe.clone());
    engine.add_schedule(on_one_thread(&engine, "x")).await?;
    let strict = AnyGraph::from(orders()).with_input_schema(json!({ "properties": {} }))?;
    let later = Engine::new(probe).graph(strict).clock(world.clock.clone());
    pass_minutes(&world, &later, 1).await?;
    assert!(
        later.schedules().await?[0]
            .error()
            .unwrap()
            .contains("`items`")
    );
    pass_minutes(&world, &engine, 1).await?;
    assert_eq!(
        (engine.schedules().await?[0].error(), world.calls.count("x")),
        (None, 1)
    );
    Ok(())
}

#[tokio::test]
async fn a_crash_at_any_write_of_a_tick_leaves_it_one_run() -> Result<()> {
    let mut crashes = 0;
    for stored in [false, true] {
        for write in 1.. {
            let (world, probe) = (World::default(), Probe::default());
            let engine = world.engine(probe.clone()).run_lifetime(SECOND);
            engine
                .add_schedule(on_one_thread(&engine, "x").overlap(Overlap::Enqueue))
                .await?;
            let crash = Crash { write, stored };
            probe.state.lock().crash = Some(crash);
            if pass_minutes(&world, &engine, 1).await.is_ok() {
                break;
            }
            crashes += 1;
            probe.restart();
            world.clock.advance(30 * SECOND);
            let engine = world.engine(probe);
            engine.run_until_idle().await?;
            assert_eq!(items(&engine, "t").await?, ["x", "ok"], "{crash:?}");
        }
    }
    // The schedule, the queue and the thread are each written twice, and each write fails in two ways.
    assert_eq!(crashes, 12);
    Ok(())
}

/// The engines are running, and all serve the schedule.
async fn each_tick_makes_one_run(world: &World, engines: &[Engine]) -> Result<()> {
    let _running: Vec<_> = engines.iter().map(spawn).collect();
    for engine in engines {
        engine
            .add_schedule(on_one_thread(engine, "x").overlap(Overlap::Enqueue))
            .await?;
    }
    for ticks in 1..=10 {
        world.clock.advance(MINUTE);
        world.calls.wait_for("x", ticks).await;
    }
    soon(engines[0].join("t", "s@1970-01-01T00:10:00Z")).await?;
    assert_eq!(
        (engines[0].runs("t").await?.len(), world.calls.count("x")),
        (10, 10)
    );
    assert_eq!(items(&engines[0], "t").await?.len(), 20);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn each_tick_makes_one_run_on_sled() -> Result<()> {
    let (world, folder) = (World::default(), tempfile::tempdir()?);
    let engine = world.engine(SledCheckpointer::open(folder.path())?);
    each_tick_makes_one_run(&world, &[engine]).await
}

#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn each_tick_makes_one_run_among_three_engines_on_postgres() -> Result<()> {
    let _turn = crate::postgres::SERVER.lock().await;
    let (world, url) = (World::default(), crate::postgres::new_database().await?);
    let mut engines = Vec::new();
    for _ in 0..3 {
        engines.push(world.engine(PostgresCheckpointer::connect(&url).await?));
    }
    each_tick_makes_one_run(&world, &engines).await
}
