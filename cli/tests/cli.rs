//! The binary, one process a command.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value as Json, json};

struct Shell(tempfile::TempDir);

impl Shell {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// Arguments are separated by spaces, and `+` stands for a space within one.
    fn run(&self, line: &str, input: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepgraph"));
        command
            .args(line.split(' ').map(|word| word.replace('+', " ")))
            .current_dir(self.path())
            .env_clear();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        child.wait_with_output().unwrap()
    }

    fn json(&self, line: &str) -> Json {
        let output = self.run(&format!("{line} --json"), "");
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn fails(&self, line: &str, complaint: &str) {
        let output = self.run(line, "");
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1)
                && message.lines().count() == 1
                && message.contains(complaint),
            "{line}: {message}"
        );
    }
}

#[test]
fn a_question_outlives_its_process() {
    let shell = Shell::new();
    shell.json("estate ask 5억+전세자금+대출 --now 2026-09-01T00:00:00Z");
    assert_eq!(
        shell.json("estate ask 5.5억으로 올리면? --now 2026-09-01T00:10:00Z")["status"],
        "interrupted"
    );
    assert_eq!(
        shell.json("threads show default")["questions"][0]["deadline"]
            .as_str()
            .map(|time| &time[..17]),
        Some("2026-09-01T00:10:")
    );
    assert_eq!(
        shell.json("estate answer use_previous --now 2026-09-01T00:10:05Z")["decision"],
        "full_reuse"
    );
    assert_eq!(shell.json("estate stats")["accepted"], 1);
    assert_eq!(
        shell.json("estate ask 5.5억이면? --enable-data-reuse off")["decision"],
        "no_reuse"
    );
}

#[test]
fn chat_takes_messages_and_answers() {
    let output = Shell::new().run(
        "estate chat",
        "5억 전세자금 대출\n\n5.5억으로 올리면?\n네\n",
    );
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && text.contains("다시 쓸까요?") && text.contains("4억 9,500만 원"),
        "{text}"
    );
}

#[test]
fn each_mistake_gets_one_line_and_leaves_the_thread_alone() {
    let shell = Shell::new();
    shell.json("estate ask 강남구+시세");
    let before = shell.json("threads history default");
    std::fs::create_dir_all(shell.path().join("data/market")).unwrap();
    std::fs::write(shell.path().join("data/market/notes.csv"), "a,b\n").unwrap();
    shell.fails(
        "estate ask 강남구+시세 --data nowhere",
        "no data folder at nowhere",
    );
    shell.fails(
        "estate ask 강남구+시세 --data data",
        "market/notes.csv: is not a table of deals",
    );
    shell.fails("estate ask +", "the message is empty");
    shell.fails("estate answer use_previous", "no question to answer");
    shell.fails("threads delete", "say which threads");
    shell.fails("threads history typo", "thread `typo`: does not exist");
    shell.fails("threads list --db typo", "there is no database at typo");
    let held = stepgraph::SledCheckpointer::open(shell.path().join(".stepgraph")).unwrap();
    shell.fails("estate ask 강남구+시세", "in use by process");
    drop(held);
    assert_eq!(shell.json("threads history default"), before);
}

#[test]
fn threads_are_moved_pruned_and_checked_without_their_types() {
    let shell = Shell::new();
    shell.json("estate ask 강남구+시세");
    shell.json("threads copy default copy");
    assert_eq!(shell.json("threads export -o all.jsonl")["threads"], 2);
    shell.fails("threads export -o all.jsonl", "already exists");

    std::fs::write(shell.path().join("key"), "ab".repeat(32) + "\n").unwrap();
    let other = |line: &str| shell.json(&format!("{line} --db other --key-file key"));
    assert_eq!(other("threads import all.jsonl")["threads"], 2);
    shell.fails("threads show copy --db other", "no key was given");
    assert_eq!(other("threads delete default")["deleted"], 1);
    assert!(other("threads prune --keep-last 1")["checkpoints_dropped"].as_u64() > Some(0));
    assert!(other("threads compact")["bytes_after"].is_u64());
    assert_eq!(other("threads verify")["problems"], json!([]));
    assert_eq!(
        other("threads list --graph estate --status done")[0]["id"],
        "copy"
    );
    assert_eq!(
        other("estate ask 전세는? --thread copy")["decision"],
        "full_reuse"
    );
}

#[test]
fn the_medical_assistant_remembers_a_user_from_process_to_process() {
    let shell = Shell::new();
    shell.json("medical ask --user ada --thread one 페니실린+알레르기가+있어요");
    let ask = |user: &str, thread: &str| {
        shell.json(&format!(
            "medical ask --user {user} --thread {thread} I+take+amoxicillin"
        ))
    };
    let alert = &ask("ada", "two")["alerts"][0];
    assert_eq!(
        json!([alert["kind"], alert["about"]]),
        json!(["allergy", ["amoxicillin", "penicillin"]])
    );
    assert_eq!(ask("bo", "three")["alerts"], json!([]));
    assert!(
        shell.json("memory show ada")["facts"]
            .to_string()
            .contains("페니실린")
    );
    assert!(shell.run("memory delete ada", "").status.success());
    assert_eq!(ask("ada", "four")["alerts"], json!([]));
    shell.fails("medical ask --data nowhere hello", "no data folder");

    let lines = shell.run("medical extract", "No Fever.\n\n").stdout;
    let lines: Vec<Json> = serde_json::Deserializer::from_slice(&lines)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let fever = json!({ "text": "Fever", "kind": "symptom", "name": "fever", "negated": true, "concept": null, "cui": null });
    assert_eq!(
        lines,
        [json!({ "mentions": [fever] }), json!({ "mentions": [] })]
    );
}

#[cfg(unix)]
#[test]
fn a_database_that_another_process_has_open_is_backed_up_and_restored() {
    let shell = Shell::new();
    shell.json("estate ask 강남구+시세");
    let history = shell.json("threads history default");
    let open = stepgraph::SledCheckpointer::open(shell.path().join(".stepgraph")).unwrap();
    shell.fails("threads list", "in use by process");
    assert!(shell.json("threads backup saved")["bytes"].as_u64() > Some(0));
    drop(open);

    assert_eq!(shell.json("threads restore saved --db new")["threads"], 1);
    assert_eq!(shell.json("threads history default --db new"), history);
    shell.fails("threads backup saved", "already exists");
    shell.fails("threads backup other --db nowhere", "there is no database");
    shell.fails("threads restore saved", "already holds a database");
    shell.fails("threads restore absent --db other", "no such file");
    shell.fails("threads restore new/data/conf --db other", "not a backup");
    for command in ["backup", "restore", "salvage"] {
        shell.fails(&format!("threads {command} x --db postgres://"), "pg_dump");
    }
}

#[test]
fn a_damaged_database_is_refused_and_salvaged() {
    let shell = Shell::new();
    shell.json("estate ask 강남구+시세");
    let history = shell.json("threads history default");
    let log = shell.path().join(".stepgraph/data/sled/db");
    let mut bytes = std::fs::read(&log).unwrap();
    bytes[5] ^= 1;
    std::fs::write(&log, bytes).unwrap();

    shell.fails("threads verify", "stepgraph threads salvage");
    let report = shell.json("threads salvage new");
    assert_eq!(report["threads"], 1);
    assert_eq!(report["lost_threads"], json!([]));
    assert_eq!(shell.json("threads history default --db new"), history);
}
