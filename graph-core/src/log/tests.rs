//! The stored bytes: that they stay as they are, and that no others can harm a reader.

use proptest::prelude::*;

use super::fold::Fold;
use crate::clock::Time;
use crate::error::ErrorKind;
use crate::record::{self, *};
use crate::test_support::seeded;
use crate::value::Value;

fn value(json: serde_json::Value) -> Value {
    Value::encode(&json).unwrap()
}

fn commit(scope: Path) -> Record {
    let write = |field: &str, input| Write {
        field: field.into(),
        set: Some(input),
        inputs: Vec::new(),
    };
    let inputs = vec![
        Input::Apply(value([1].into())),
        Input::Remove(value([1].into())),
    ];
    let entries = vec![Input::Apply(value(serde_json::json!({ "k": 1 })))];
    let source = Source { task: 0, input: 0 };
    let op = |field: &str, action| Op {
        field: field.into(),
        action,
    };
    let join = || ("j".into(), 0);
    Record::Commit(Commit {
        scope,
        base: 0,
        time: Time(2),
        cause: CommitCause::EditAs("a".into()),
        writes: Some(vec![
            Write {
                inputs,
                ..write("l", value([0].into()))
            },
            Write {
                inputs: entries,
                ..write("m", value(serde_json::json!({})))
            },
        ]),
        ops: vec![
            op("l", Action::Adopt { task: 0 }),
            op("l", Action::Append(source)),
            op("l", Action::Upsert(source, vec![2])),
            op("l", Action::Remove(vec![1])),
            op("m", Action::Set(value(serde_json::json!({})))),
            op("m", Action::Merge(source)),
        ],
        due: vec![DueTask {
            node: "a".into(),
            input: Some(value(1.into())),
        }],
        frontier_changes: vec![
            FrontierChange::Arrived(join(), "a".into()),
            FrontierChange::Emptied(join()),
            FrontierChange::Deferred("d".into()),
            FrontierChange::Released,
            FrontierChange::Exited("E".into()),
        ],
        pause_after: vec!["a".into()],
    })
}

/// One of every kind of record, ending with a snapshot of all that they add up to.
fn samples() -> Vec<Record> {
    let (key, one) = (|| "k".to_owned(), || value(1.into()));
    let settings = RunSettings {
        step_limit: 9,
        subgraph_step_limit: 8,
        concurrency: Some(7),
        durability: Durability::AtStop,
        pause_before: vec!["a".into()],
        pause_after: Vec::new(),
        metadata: [(key(), one())].into(),
    };
    let wait = Wait {
        id: Id([3; 16]),
        node: "a".into(),
        question: Some(StoredQuestion {
            name: "Q".into(),
            payload: one(),
        }),
        deadline: Some(Deadline {
            time: Time(5),
            default: one(),
        }),
        answer: None,
    };
    let values = Fields::from([("l".into(), one()), ("m".into(), one())]);
    let task = |index, entry| Record::Task {
        path: vec![index],
        entry,
    };
    let mut records = vec![
        Record::Snapshot(Box::new(Snapshot {
            previous: None,
            execution: Execution::default(),
            frontier: Frontier::default(),
            values,
        })),
        Record::Claim(Claim {
            time: Time(1),
            steps_used: 0,
            pass_breakpoints: true,
            woken: false,
            settings,
        }),
        commit(Path::new()),
        task(
            0,
            TaskRecord::Step {
                key: key(),
                value: one(),
            },
        ),
        task(
            0,
            TaskRecord::Wait {
                key: key(),
                wait: Box::new(wait),
            },
        ),
        task(
            0,
            TaskRecord::Answer {
                key: key(),
                value: None,
            },
        ),
        task(
            0,
            TaskRecord::Failed {
                key: Some(key()),
                attempts: Attempts {
                    failed: 1,
                    retry_at: Time(6),
                },
            },
        ),
        task(
            1,
            TaskRecord::Enter {
                version: 1,
                values: None,
            },
        ),
        commit(vec![1]),
        task(
            2,
            TaskRecord::Done(StoredResult {
                writes: Vec::new(),
                goto: Vec::new(),
                exits: vec!["E".into()],
                skips_edges: true,
            }),
        ),
        Record::Breakpoint {
            scope: vec![1],
            before: vec!["a".into()],
        },
        Record::Part {
            bytes: vec![1],
            last: false,
        },
        Record::Stop(Stop::Failed("why".into())),
    ];
    let mut fold = Fold::default();
    (0..)
        .zip(records.clone())
        .for_each(|(number, record)| fold.apply(number, record).unwrap());
    records.push(Record::Snapshot(Box::new(fold.into_snapshot())));
    records
}

fn sealed(record: &Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    record::seal(record, 7, MAX_RECORD, &mut bytes).unwrap();
    bytes
}

#[test]
fn format_1_has_these_bytes() {
    let written: String = samples()
        .iter()
        .map(|record| hex::encode(sealed(record)) + "\n")
        .collect();
    assert!(
        written == include_str!("format-1.hex"),
        "the stored format has changed to:\n{written}"
    );
    for (line, record) in written.lines().zip(samples()) {
        assert_eq!(
            record::unseal::<Record>(&hex::decode(line).unwrap(), 7).unwrap(),
            record
        );
        assert_eq!(
            serde_json::from_str::<Record>(&serde_json::to_string(&record).unwrap()).unwrap(),
            record
        );
    }
}

#[test]
fn every_flipped_bit_and_every_cut_is_damage() {
    let kind = |bytes: &[u8], number| record::unseal::<Record>(bytes, number).unwrap_err().kind();
    for bytes in samples().iter().map(sealed) {
        assert_eq!(
            kind(&bytes, 8),
            ErrorKind::Damaged,
            "a record in the wrong place"
        );
        for bit in 0..bytes.len() * 8 {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(
                [kind(&flipped, 7), kind(&bytes[..bit / 8], 7)],
                [ErrorKind::Damaged; 2]
            );
        }
        let mut newer = bytes;
        newer[0] += 1;
        record::reseal(&mut newer, 7);
        assert_eq!(kind(&newer, 7), ErrorKind::NewerFormat);
    }
}

proptest! {
    #![proptest_config(seeded(std::env::var("STEPGRAPH_FUZZ_CASES").map_or(3000, |cases| cases.parse().unwrap())))]

    /// Alters a record behind a valid checksum. It must be refused, or fold and be stored again intact.
    #[test]
    fn fuzzed_records_never_panic(
        which: prop::sample::Index,
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), 0..4_u8, 251..=255_u8], 0..8_u8), 1..4),
    ) {
        static SAMPLES: std::sync::LazyLock<Vec<Record>> = std::sync::LazyLock::new(samples);
        let (mut records, which) = (SAMPLES.clone(), which.index(SAMPLES.len()));
        let mut bytes = sealed(&records[which]);
        for (at, byte, how) in edits {
            let at = at.index(bytes.len());
            match how {
                0 => bytes.insert(at, byte),
                1 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
        }
        record::reseal(&mut bytes, 7);
        let Ok(altered) = record::unseal::<Record>(&bytes, 7) else { return Ok(()) };
        prop_assert_eq!(&record::unseal::<Record>(&sealed(&altered), 7)?, &altered);
        records[which] = altered;
        let mut fold = Fold::default();
        for (number, record) in (0..).zip(records) {
            if let Err(error) = fold.apply(number, record) {
                prop_assert_eq!(error.kind(), ErrorKind::Damaged);
            }
            prop_assert!(crate::state::Values::from(fold.values()).to_json().is_object());
        }
    }
}
