//! A quicker way to write a commit, which every superstep does.
//!
//! bincode makes a call with a `Result` for each integer, and a commit is mostly small integers. This
//! writes the usual parts straight to the buffer, and leaves the rare ones to bincode. The tables in
//! `v2` and `shared` define the bytes, and a test holds this file to them.

use bincode::Encode;

use super::envelope::{MAX_RECORD, append, seal_with};
use crate::error::Result;
use crate::record::commit::{Action, Commit, CommitCause, DueTask, Input, Op, Write};
use crate::value::Value;

/// How bincode begins an `Option`.
const NONE: u8 = 0;
const SOME: u8 = 1;

/// The tags that the tables give to the fields and variants that are written here.
mod tag {
    pub(super) const RECORD_COMMIT: u8 = 3;

    pub(super) const SCOPE: u8 = 1;
    pub(super) const BASE: u8 = 2;
    pub(super) const TIME: u8 = 3;
    pub(super) const CAUSE: u8 = 4;
    pub(super) const WRITES: u8 = 5;
    pub(super) const OPS: u8 = 6;
    pub(super) const DUE: u8 = 7;
    pub(super) const FRONTIER_CHANGES: u8 = 8;
    pub(super) const PAUSE_AFTER: u8 = 9;
    pub(super) const END_OF_FIELDS: u8 = 0;

    pub(super) const INPUT_APPLY: u8 = 0;
    pub(super) const INPUT_REMOVE: u8 = 1;

    pub(super) const ACTION_SET: u8 = 0;
    pub(super) const ACTION_ADOPT: u8 = 1;
}

/// Does what [`seal`](super::envelope::seal) does with `Record::Commit`, but leaves the commit with
/// its owner.
pub(crate) fn seal_commit(commit: &Commit, number: u64, out: &mut Vec<u8>) -> Result<()> {
    seal_with(number, MAX_RECORD, out, |out| {
        write_commit(commit, out);
        Ok(())
    })
}

#[inline(always)]
fn write_commit(commit: &Commit, out: &mut Vec<u8>) {
    let Commit {
        scope,
        base,
        time,
        cause,
        writes,
        ops,
        due,
        frontier_changes,
        pause_after,
    } = commit;
    out.push(tag::RECORD_COMMIT);
    if !scope.is_empty() {
        by_table(&(tag::SCOPE, scope), out);
    }
    if *base != 0 {
        out.push(tag::BASE);
        number(*base, out);
    }
    if time.0 != 0 {
        out.push(tag::TIME);
        number(time.0, out);
    }
    if !matches!(cause, CommitCause::Step) {
        by_table(&(tag::CAUSE, cause), out);
    }
    if let Some(writes) = writes {
        out.extend_from_slice(&[tag::WRITES, SOME]);
        list(writes, write, out);
    }
    if !ops.is_empty() {
        out.push(tag::OPS);
        list(ops, op, out);
    }
    if !due.is_empty() {
        out.push(tag::DUE);
        list(due, due_task, out);
    }
    if !frontier_changes.is_empty() {
        by_table(&(tag::FRONTIER_CHANGES, frontier_changes), out);
    }
    if !pause_after.is_empty() {
        by_table(&(tag::PAUSE_AFTER, pause_after), out);
    }
    out.push(tag::END_OF_FIELDS);
}

#[inline(always)]
fn write(Write { field, set, inputs }: &Write, out: &mut Vec<u8>) {
    bytes(field.as_bytes(), out);
    optional(set.as_ref(), out);
    list(inputs, input, out);
}

#[inline(always)]
fn input(input: &Input, out: &mut Vec<u8>) {
    let (variant, value) = match input {
        Input::Apply(value) => (tag::INPUT_APPLY, value),
        Input::Remove(ids) => (tag::INPUT_REMOVE, ids),
    };
    out.push(variant);
    bytes(value.bytes(), out);
}

#[inline(always)]
fn op(Op { field, action }: &Op, out: &mut Vec<u8>) {
    bytes(field.as_bytes(), out);
    match action {
        Action::Set(value) => {
            out.push(tag::ACTION_SET);
            bytes(value.bytes(), out);
        }
        Action::Adopt { task } => {
            out.push(tag::ACTION_ADOPT);
            number((*task).into(), out);
        }
        other => by_table(other, out),
    }
}

#[inline(always)]
fn due_task(DueTask { node, input }: &DueTask, out: &mut Vec<u8>) {
    bytes(node.as_bytes(), out);
    optional(input.as_ref(), out);
}

#[inline(always)]
fn list<T>(items: &[T], write_item: impl Fn(&T, &mut Vec<u8>), out: &mut Vec<u8>) {
    number(items.len() as u64, out);
    for item in items {
        write_item(item, out);
    }
}

#[inline(always)]
fn optional(value: Option<&Value>, out: &mut Vec<u8>) {
    match value {
        None => out.push(NONE),
        Some(value) => {
            out.push(SOME);
            bytes(value.bytes(), out);
        }
    }
}

#[inline(always)]
fn bytes(bytes: &[u8], out: &mut Vec<u8>) {
    number(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[inline(always)]
fn number(number: u64, out: &mut Vec<u8>) {
    if number <= 250 {
        out.push(number as u8);
    } else {
        long_number(number, out);
    }
}

/// bincode begins a number above 250 with a byte that gives its width.
fn long_number(number: u64, out: &mut Vec<u8>) {
    if let Ok(number) = u16::try_from(number) {
        out.push(251);
        out.extend_from_slice(&number.to_le_bytes());
    } else if let Ok(number) = u32::try_from(number) {
        out.push(252);
        out.extend_from_slice(&number.to_le_bytes());
    } else {
        out.push(253);
        out.extend_from_slice(&number.to_le_bytes());
    }
}

/// Has bincode write a rare part, by its table.
#[inline(never)]
fn by_table(item: &impl Encode, out: &mut Vec<u8>) {
    append(item, out).expect("no part of a commit can fail to encode");
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::Time;
    use crate::record::commit::{FrontierChange, Source};
    use crate::record::thread::Record;

    /// Draws parts of commits. Numbers and lengths fall on both sides of where their encoding changes.
    struct Draw(fastrand::Rng);

    impl Draw {
        fn one_of<T, const N: usize>(&mut self, choices: [T; N]) -> T {
            self.0.choice(choices).unwrap()
        }

        fn number(&mut self) -> u64 {
            self.one_of([0, 1, 250, 251, 65_535, 65_536, 1 << 32, u64::MAX])
        }

        fn text(&mut self) -> String {
            "x".repeat(self.one_of([0, 1, 248, 249, 250, 251]))
        }

        fn value(&mut self) -> Value {
            Value::encode(&self.text()).unwrap()
        }

        fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
            (0..self.0.usize(..3)).map(|_| item(self)).collect()
        }

        fn maybe<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Option<T> {
            self.0.bool().then(|| item(self))
        }

        fn write(&mut self) -> Write {
            Write {
                field: self.text().into(),
                set: self.maybe(Self::value),
                inputs: self.list(|draw| {
                    let inputs = [Input::Apply(draw.value()), Input::Remove(draw.value())];
                    draw.one_of(inputs)
                }),
            }
        }

        fn op(&mut self) -> Op {
            let task = self.number() as u32;
            let actions = [
                Action::Set(self.value()),
                Action::Adopt { task },
                Action::Append(Source { task, input: 1 }),
                Action::Remove(vec![task]),
            ];
            Op {
                field: self.text().into(),
                action: self.one_of(actions),
            }
        }

        fn commit(&mut self) -> Commit {
            let edit = CommitCause::EditAs("node".into());
            Commit {
                scope: self.list(|draw| draw.number() as u32),
                base: self.number(),
                time: Time(self.number()),
                cause: self.one_of([CommitCause::Step, CommitCause::Input, edit]),
                writes: self.maybe(|draw| draw.list(Self::write)),
                ops: self.list(Self::op),
                due: self.list(|draw| DueTask {
                    node: draw.text().into(),
                    input: draw.maybe(Self::value),
                }),
                frontier_changes: self.list(|draw| FrontierChange::Exited(draw.text().into())),
                pause_after: self.list(|draw| draw.text().into()),
            }
        }
    }

    #[test]
    fn it_writes_what_the_tables_do() {
        let mut draw = Draw(fastrand::Rng::with_seed(0));
        for _ in 0..2000 {
            let commit = draw.commit();
            let (mut written, mut expected) = (Vec::new(), Vec::new());
            write_commit(&commit, &mut written);
            append(&Record::Commit(commit.clone()), &mut expected).unwrap();
            assert_eq!(written, expected, "{commit:?}");
        }
    }
}
