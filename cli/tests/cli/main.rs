//! The binary, one process a command.

#[cfg(unix)]
mod agent;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use stepgraph::{
    Archive, Context, Engine, NodeResult, Retry, Signal, SledCheckpointer, Step, wait, workflow,
};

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

    fn text(&self, line: &str) -> String {
        let output = self.run(line, "");
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Stands for the user's own program. The database is closed again on return.
    fn with_database(&self, work: impl AsyncFnOnce(SledCheckpointer) -> stepgraph::Result<()>) {
        let database = SledCheckpointer::open(self.path().join(".stepgraph")).unwrap();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(work(database)).unwrap();
    }

    fn fails(&self, line: &str, complaint: &str) {
        self.fails_on(line, "", complaint);
    }

    fn fails_on(&self, line: &str, input: &str, complaint: &str) {
        let output = self.run(line, input);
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
fn a_lease_is_attached_and_a_file_that_fails_does_not_end_the_chat() {
    let shell = Shell::new();
    std::fs::write(shell.path().join("lease.txt"), "전입신고 불가").unwrap();
    let reply = shell.json("estate ask --attach lease.txt");
    assert_eq!(reply["findings"][0]["article"], "제3조");
    shell.fails("estate ask 검토 --attach gone.txt", "cannot read gone.txt");

    let chat = shell.run("estate chat", "/attach gone.txt\n/attach lease.txt\n봐줘\n");
    assert!(String::from_utf8_lossy(&chat.stderr).contains("cannot read gone.txt"));
    assert!(String::from_utf8_lossy(&chat.stdout).contains("[문제] “전입신고 불가”"));

    let other_word = shell.run("estate chat", "/attachment\n");
    assert!(!String::from_utf8_lossy(&other_word.stderr).contains("cannot read"));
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
        output.status.success() && text.contains("다시 쓸까요?") && text.contains("월 1,650,000원"),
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
    let held = SledCheckpointer::open(shell.path().join(".stepgraph")).unwrap();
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
    let open = SledCheckpointer::open(shell.path().join(".stepgraph")).unwrap();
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

#[derive(Signal, Serialize, Deserialize)]
struct Paid {
    cents: u64,
}

#[derive(Signal, Serialize, Deserialize)]
struct Withdrawn;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Has a child, some usage and a failure that stands, and then waits. It returns what it was paid.
#[workflow]
async fn invoice(ctx: &Context) -> NodeResult<u64> {
    ctx.spawn("remind", &reminder(), ()).id("reminder").await?;
    let look_up = |step: Step| async move {
        step.add_usage("lookups", 1)?;
        NodeResult::<u64>::Err("no such coupon".into())
    };
    let discount = ctx.step("coupon", look_up).await.unwrap_or(0);
    let events = (
        wait::signal::<Paid>(),
        wait::signal::<Withdrawn>(),
        wait::after(DAY),
    );
    match ctx.first("payment", events).await? {
        wait::First::A(paid) => Ok(paid.cents + discount),
        _ => Ok(0),
    }
}

#[workflow]
async fn reminder(ctx: &Context) -> NodeResult<()> {
    let send = |_| async { NodeResult::<()>::Err("the mail server is busy".into()) };
    let retry = Retry::attempts(2).backoff(DAY, 1.0).max_wait(DAY);
    Ok(ctx.step("send", send).retry(retry.jitter(false)).await?)
}

fn engine(database: SledCheckpointer) -> Engine {
    let engine = Engine::new(database);
    engine.graph(invoice()).graph(reminder())
}

impl Shell {
    /// Has the thread `bill`, which waits for its payment, and its child `reminder`, which is queued.
    fn with_invoice() -> Self {
        let shell = Self::new();
        shell.with_database(async |database| {
            let invoices = invoice().with_checkpointer(database);
            invoices.start("bill", ()).await.map(drop)
        });
        shell
    }

    fn run_engine(&self) {
        self.with_database(async |database| engine(database).run_until_idle().await.map(drop));
    }
}

#[test]
fn show_says_what_holds_a_thread_up() {
    let shell = Shell::with_invoice();
    assert_eq!(
        shell.json("threads list --status queued")[0]["id"],
        "reminder"
    );
    let children = shell.json("threads list --parent bill");
    assert_eq!(children.as_array().unwrap().len(), 1);
    assert_eq!(children[0]["parent"], "bill");

    shell.json(r#"threads signal bill Paid {"cents":"many"}"#);
    shell.json("threads signal bill Note 1 --keep");
    shell.run_engine();
    let bill = shell.json("threads show bill");
    let waits = bill["waits"].as_array().unwrap();
    let kinds: Vec<_> = waits.iter().map(|wait| &wait["kind"]).collect();
    assert_eq!(kinds, ["signal", "signal", "timer"]);
    assert_eq!(waits[2]["until"].as_str().unwrap(), bill["wake_at"]);
    assert_eq!(bill["signals"], json!({ "Note": 1 }));
    assert_eq!(bill["refused_signals"].as_array().unwrap().len(), 1);
    assert_eq!(bill["failures"][0]["key"], "coupon");
    assert_eq!(bill["children"][0]["id"], "reminder");
    assert_eq!(bill["usage"], json!({ "lookups": 1 }));

    let text = shell.text("threads show bill") + &shell.text("threads show reminder");
    for line in [
        "waits for   the signal `Paid` in invoice, at `payment`\n",
        "waits for   a timer in invoice, at `payment`, until 2",
        "signals     Note: 1 waiting\n",
        "refused     ",
        "failure     coupon: ",
        "child       reminder (paused)\n",
        "usage       lookups: 1\n",
        "parent      bill\n",
        "the mail server is busy\" in reminder, at `send`, until 2",
    ] {
        assert!(text.contains(line), "no `{line}` in\n{text}");
    }
}

#[test]
fn a_signal_is_sent_once_and_ends_the_wait() {
    let shell = Shell::with_invoice();
    let pay = r#"threads signal bill Paid {"cents":250} --id first"#;
    assert_eq!(shell.json(pay)["sent"], true);
    assert_eq!(shell.json(pay)["sent"], false);
    shell.run_engine();
    let bill = shell.json("threads show bill");
    assert_eq!(bill["values"]["output"], 250);
    assert_eq!(bill["signals"], json!({}));
    shell.fails(
        "threads signal bill Paid",
        "is done and waits for no signal",
    );

    let shell = Shell::with_invoice();
    shell.json("threads signal bill Withdrawn");
    shell.run_engine();
    assert_eq!(shell.json("threads show bill")["values"]["output"], 0);
}

#[test]
fn a_signal_for_a_thread_that_does_not_exist_yet_is_kept_and_exported() {
    let old = Shell::new();
    old.with_database(async |_| Ok(()));
    let pay = r#"threads signal bill Paid {"cents":7}"#;
    old.fails(&format!("{pay} --keep"), "both --graph and --keep");
    old.fails(&format!("{pay} --graph invoice"), "both --graph and --keep");
    old.json(&format!("{pay} --graph invoice --keep"));

    let new = Shell::new();
    let import = new.run("threads import", &old.text("threads export"));
    assert!(import.status.success());
    new.with_database(async |database| {
        let invoices = invoice().with_checkpointer(database);
        assert_eq!(invoices.start("bill", ()).await?.state().output(), Some(7));
        Ok(())
    });
}

#[test]
fn a_bad_signal_is_refused_and_changes_nothing() {
    let shell = Shell::with_invoice();
    let before = shell.text("threads export");
    shell.fails(
        "threads signal bill Payd",
        "waits for Paid, Withdrawn, not for Payd",
    );
    shell.fails("threads signal bill Paid {cents", "is not JSON");
    shell.fails("threads signal bill Paid --graph other", "`invoice`");
    let large = json!("x".repeat(2 << 20)).to_string();
    shell.fails_on("threads signal bill Paid -", &large, "the limit is");
    let serving = SledCheckpointer::open(shell.path().join(".stepgraph")).unwrap();
    shell.fails("threads signal bill Paid", "stop that one first");
    drop(serving);
    assert_eq!(shell.text("threads export"), before);

    let note = json!("x".repeat(1_040_000));
    shell.with_database(async |database| {
        let archive = Archive::new(database);
        for _ in 0..32 {
            archive
                .signal_json("invoice", "bill", "Note", note.clone())
                .await?;
        }
        Ok(())
    });
    shell.fails_on(
        "threads signal bill Paid -",
        &note.to_string(),
        "inbox is full",
    );
}

#[test]
fn cancel_leaves_clean_up_to_an_engine() {
    let shell = Shell::with_invoice();
    assert!(
        shell
            .text("threads cancel bill")
            .contains("left to an engine")
    );
    assert_eq!(shell.json("threads show bill")["waits"], json!([]));
    shell.run_engine();
    let cancelled = shell.json("threads list --status cancelled");
    assert_eq!(cancelled.as_array().unwrap().len(), 2);
    assert_eq!(shell.json("threads cancel bill")["cancelled"], false);
    shell.fails("threads cancel typo", "does not exist");

    let shell = Shell::with_invoice();
    assert_eq!(
        shell.text("threads cancel reminder"),
        "cancelled reminder\n"
    );
}

#[test]
fn a_cleared_failure_is_tried_again() {
    let shell = Shell::with_invoice();
    shell.fails("threads clear-failure bill typo", "no failure stands");
    shell.json("threads clear-failure bill coupon");
    assert_eq!(shell.json("threads show bill")["failures"], json!([]));
    shell.json("threads signal bill Withdrawn");
    shell.run_engine();
    assert_eq!(shell.json("threads show bill")["usage"]["lookups"], 2);
}
