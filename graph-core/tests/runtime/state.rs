//! Reducers, field lifetimes and JSON forms.

use std::collections::{BTreeMap, HashMap};

use proptest::prelude::*;

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note(u8, u8);

impl Identified for Note {
    type Id = u8;

    fn id(&self) -> &u8 {
        &self.0
    }
}

fn keep_longest(longest: &mut String, length: u8) {
    *longest = "x".repeat(longest.len().max(length.into()));
}

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Everything<T> {
    #[state(append)]
    list: Vec<T>,
    #[state(add)]
    sum: u32,
    #[state(merge)]
    sorted: BTreeMap<u8, u8>,
    #[state(merge)]
    hashed: HashMap<String, u8>,
    #[state(upsert)]
    notes: Vec<Note>,
    #[state(reduce = keep_longest, input = u8)]
    longest: String,
    maybe: Option<u8>,
    #[state(per_run, append)]
    this_run: Vec<T>,
}

type All = Everything<u8>;
type Changes = Vec<(u8, u8, u8)>;

/// Only a superstep's first task may replace a field, or the tasks would conflict.
fn update(changes: &Changes, first: bool) -> EverythingUpdate<u8> {
    changes
        .iter()
        .fold(All::update(), |update, &(kind, a, b)| match kind {
            0 => update.list([a, b]).this_run([a]),
            1 => update.sum(a.into()).longest(b),
            2 => update.sorted([(a, b)]).hashed([(a.to_string(), b)]),
            3 | 4 => update.notes([Note(a, b), Note(b, a)]),
            5 => update.remove_notes([a, b]),
            6 if first => update.overwrite_list(vec![a]).overwrite_sum(b.into()),
            7 if first => update
                .maybe(a.checked_sub(2))
                .overwrite_notes(vec![Note(a, a)]),
            _ => update,
        })
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_live_state_the_typed_fold_and_the_untyped_fold_agree(
        runs in prop::collection::vec(
            prop::collection::vec(prop::collection::vec((0..8_u8, 0..5_u8, 0..5_u8), 0..5), 1..4), 1..6),
    ) {
        let check = async {
            let tasks = Arc::new(parking_lot::Mutex::new(Vec::<Changes>::new()));
            let seen = Arc::new(parking_lot::Mutex::new(Vec::new()));
            let rig = Rig::<All>::new(|graph| {
                let (tasks, seen) = (tasks.clone(), seen.clone());
                let task = graph.node(AnyNode::from_fn("task", |_, (index, changes): (u8, Changes), _| async move {
                    Ok(update(&changes, index == 0))
                }));
                graph.fan_out(START, task, move |_| (0..).zip(tasks.lock().clone()).collect::<Vec<_>>());
                graph.conditional(task, move |state: &All| { seen.lock().push(state.clone()); false }, |_| END);
            });
            let mut model = All::default();
            for run in &runs {
                tasks.lock().clone_from(run);
                let live = rig.start().await?;
                model.this_run.clear();
                let before = model.clone();
                for (index, (changes, routed)) in run.iter().zip(seen.lock().drain(..)).enumerate() {
                    let mut alone = before.clone();
                    alone.apply(update(changes, index == 0))?;
                    assert_eq!(routed, alone, "a router sees its own task's update only");
                    model.apply(Update::from_json(update(changes, index == 0).to_json()?)?)?;
                }
                assert_eq!(live.state(), &model);
                assert_eq!(rig.restarted().status().await?.state(), &model);
                let untyped = Archive::new(rig.probe.clone()).show("t").await?.head.unwrap();
                assert_eq!(untyped.values().to_json(), model.to_json()?);
            }
            anyhow::Ok(())
        };
        tokio::runtime::Builder::new_current_thread().build()?.block_on(check).unwrap();
    }
}

#[tokio::test]
async fn overflow_and_double_replacement_name_the_field() {
    let rig = Rig::<All>::new(|graph| {
        let both = ["a", "b"]
            .map(|name| graph.node_fn(name, |_, _| async { Ok(All::update().maybe(None)) }));
        graph.edge(START, both);
    });
    let overflow = rig
        .refuses(
            ErrorKind::Node,
            rig.thread().start(All::update().sum(u32::MAX).sum(1)),
        )
        .await;
    assert!(
        overflow.contains("field `sum`: the sum overflows"),
        "{overflow}"
    );
    let conflict = rig.start().await.unwrap_err();
    assert!(
        conflict
            .to_string()
            .contains("node `b`, step 2: field `maybe` is also replaced by `a`"),
        "{conflict}"
    );
}

#[test]
fn json_updates_name_what_does_not_fit() {
    for (json, complaint) in [
        (json!({ "typo": 1 }), "no field `typo`"),
        (json!({ "sum": "one" }), "field `sum`: invalid type"),
        (
            json!({ "list": { "$remove": [1] } }),
            "field `list`: only an `upsert` field",
        ),
        (json!([]), "must be a JSON object"),
    ] {
        let message = EverythingUpdate::<u8>::from_json(json)
            .unwrap_err()
            .to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

#[derive(Clone, Default)]
struct Secret(&'static str);

#[derive(State, Clone, Default)]
struct Session {
    #[state(skip)]
    secret: Secret,
    #[state(per_run)]
    scratch: String,
    seen: String,
}

#[tokio::test]
async fn skipped_fields_and_context_are_never_stored() -> Result<()> {
    let rig = Rig::<Session>::new(|graph| {
        let look = graph.node_fn("look", |session, ctx| async move {
            calls(&ctx).note(&format!(
                "{}|{}|{}",
                session.secret.0,
                session.scratch,
                ctx.get::<Secret>()?.0
            ));
            Ok(Session::update().seen(ctx.interrupt("q", ask("?")).await?))
        });
        graph.edge(START, look);
    });
    let input = Session::update().secret(Secret("hunter2")).scratch("kept");
    let answer = rig
        .thread()
        .start(input)
        .context(Secret("sk-key"))
        .await?
        .status()
        .question::<Ask>()?
        .answer("x".into());
    rig.thread().resume(answer).context(Secret("again")).await?;
    rig.start().context(Secret("third")).await?;
    assert_eq!(
        rig.calls.all(),
        ["hunter2|kept|sk-key", "|kept|again", "||third"]
    );
    let records = rig.probe.read("t", 0..u64::MAX).await?;
    let stored: String = records
        .iter()
        .map(|(_, bytes)| String::from_utf8_lossy(bytes))
        .collect();
    assert!(stored.contains("kept") && !stored.contains("hunter2") && !stored.contains("sk-key"));
    Ok(())
}
