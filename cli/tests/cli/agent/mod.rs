//! `stepgraph agent`, and the same agent under `stepgraph serve`, with the test as the model.

mod mock;
mod process;

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value as Json, json};

use self::mock::Model;
use self::process::Process;

struct Desk {
    folder: tempfile::TempDir,
    model: Model,
}

impl Desk {
    fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            model: Model::start(),
        }
    }

    fn run(&self, line: &str) -> Process {
        let line = format!("{line} --model mock --model-url {}", self.model.url);
        Process::start(self.folder.path(), &line)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.path().join(name)).ok()
    }
}

fn note(content: &str) -> Json {
    json!({"path": "note.txt", "content": content})
}

#[test]
fn a_turn_streams_and_shows_its_calls_todos_and_cost() {
    let desk = Desk::new();
    desk.write("AGENTS.md", "Prefer tea.");
    desk.write(".env", "");
    desk.write(
        "skills/brew/SKILL.md",
        "---\nname: brew\ndescription: Makes tea.\n---\nBoil water.",
    );
    desk.write("skills/broken/SKILL.md", "no front matter");
    let mut ask = desk.run(
        "agent ask tea --files . --hide .env --skills skills --input-price 2 --output-price 10",
    );

    let first = desk.model.next();
    assert_eq!(
        (
            first.mentions("Prefer tea."),
            first.mentions("brew: Makes tea.")
        ),
        (1, 1)
    );
    first.call(
        "write_todos",
        json!({"todos": [{"content": "Brew", "status": "in_progress"}]}),
    );
    desk.model
        .next()
        .call("load_skill", json!({"name": "brew"}));
    desk.model.next().call("ls", json!({}));
    let mut last = desk.model.next();
    // The database is in the folder, and is hidden too.
    assert_eq!(last.last_text(), "/AGENTS.md\n/skills/\n");
    last.begin("Here is ");
    ask.wait_for("Here is ");
    last.say("your\ttea.");

    let ended = ask.succeed();
    assert_eq!(ended.stdout, "Here is your\ttea.\n");
    let shown = [
        "skills/broken: SKILL.md: it must begin with",
        "  [>] Brew\n",
        "→ load_skill {\"name\":\"brew\"}\n← Boil water.\n",
        "4 model calls, 4000 tokens in, 400 out; cost 0.0120.",
    ];
    for text in shown {
        assert!(ended.stderr.contains(text), "{text}: {ended:?}");
    }
}

#[test]
fn a_killed_ask_goes_on_and_repeats_only_the_call_in_flight() {
    let desk = Desk::new();
    desk.write("list", "milk");
    let line = "agent ask add+eggs --files . --approve-all --json";
    let killed = desk.run(line);
    let edit = json!({"path": "list", "old_string": "milk", "new_string": "milk, eggs"});
    desk.model.next().call("edit_file", edit.clone());
    let in_flight = desk.model.next();
    drop(killed);

    let again = desk.run(line);
    let repeat = desk.model.next();
    assert_eq!(repeat.request, in_flight.request);
    repeat.say("Added.");
    let turn = again.json();
    let call = json!({"tool": "edit_file", "args": edit, "result": "Edited /list in 1 place.", "is_error": false});
    assert_eq!(turn["calls"], json!([call]));
    assert_eq!(
        (&turn["status"], &turn["text"]),
        (&json!("done"), &json!("Added."))
    );
    assert_eq!(
        (&turn["model_calls"], &turn["cost"]),
        (&json!(2), &Json::Null)
    );
    assert_eq!(desk.read("list").unwrap(), "milk, eggs");

    let reprinted = desk.run("agent ask").succeed();
    assert_eq!(reprinted.stdout, "Added.\n");
    assert!(
        reprinted
            .stderr
            .contains("the cost is unknown without --input-price")
    );
    assert!(desk.model.is_idle());
}

#[test]
fn a_killed_chat_asks_for_a_sub_agents_approval_again() {
    let desk = Desk::new();
    let mut killed = desk.run("agent chat --files .");
    killed.type_line("delegate");
    desk.model
        .next()
        .call("task", json!({"task": "Write a note."}));
    let helper = desk.model.next();
    assert_eq!(helper.last_text(), "Write a note.");
    helper.call("write_file", note("one\ntwo"));
    killed.wait_for("A sub-agent wants to call write_file");
    drop(killed);

    let mut chat = desk.run("agent chat --files .");
    chat.wait_for("  | one\n  | two\n");
    chat.type_line("yes but shorter");
    chat.wait_for("the decision is approve");
    chat.type_line(r#"e {"path": "note.txt"}"#);
    chat.wait_for("missing field `content`");
    assert_eq!(desk.read("note.txt"), None);
    chat.type_line(&format!("edit {}", note("three")));
    desk.model.next().say("Written.");
    desk.model
        .next()
        .call("delete_file", json!({"path": "note.txt"}));
    chat.type_line("no, I need it");
    let last = desk.model.next();
    assert!(last.last_text().ends_with("I need it"));
    last.say("Kept.");

    let ended = chat.succeed();
    assert!(ended.stdout.contains("Kept.\n") && !ended.stdout.contains("Written."));
    assert!(
        ended.stderr.contains("(sub-agent) ← A person changed"),
        "{ended:?}"
    );
    assert_eq!(desk.read("note.txt").unwrap(), "three");
    assert!(desk.model.is_idle());
}

#[test]
fn without_a_terminal_an_approval_waits_for_the_answer_command() {
    let desk = Desk::new();
    desk.write("elsewhere/file", "");
    let mut ask = desk.run("agent ask write --files .");
    ask.type_line("y");
    desk.model.next().call("write_file", note("first"));
    let hint = ask.succeed().stderr;
    let turn = desk.run("agent ask write --files . --json").json();
    assert_eq!(turn["status"], "interrupted");
    assert_eq!(turn["approvals"][0]["args"], note("first"));
    let answer = format!(
        "agent answer {} approve",
        turn["approvals"][0]["id"].as_str().unwrap()
    );
    assert!(hint.contains(&format!("`stepgraph {answer}`")), "{hint}");

    desk.run("agent ask other --files .")
        .fail("the message was not sent");
    desk.run(&format!("{answer} --files elsewhere"))
        .fail("began with --files");
    desk.run(&answer).fail("began with --files");
    assert_eq!(desk.read("note.txt"), None);

    let approve = desk.run(&format!("{answer} --files ."));
    desk.model.next().call("write_file", note("second"));
    approve.succeed();
    desk.run(&format!("{answer} --files ."))
        .fail("no call with the id");
    assert_eq!(desk.read("note.txt").unwrap(), "first");
}

#[test]
fn ctrl_c_cancels_the_reply_and_the_chat_goes_on() {
    let desk = Desk::new();
    let mut chat = desk.run("agent chat");
    chat.type_line("a story");
    let mut endless = desk.model.next();
    endless.begin("Once upon");
    chat.wait_for("Once upon");
    chat.press_ctrl_c();
    chat.wait_for("Cancelled.");
    chat.type_line("shorter");
    let next = desk.model.next();
    assert_eq!((next.mentions("a story"), next.mentions("shorter")), (1, 1));
    next.say("The end.");
    assert!(chat.succeed().stdout.contains("The end."));

    let ask = desk.run("agent ask another");
    let _unanswered = desk.model.next();
    ask.press_ctrl_c();
    ask.fail("cancelled");
}

#[test]
fn no_text_from_a_model_or_a_tool_sends_codes_to_the_terminal() {
    let codes = "\u{1b}[2J\u{9b}2J\u{7}\r\u{202e}";
    let desk = Desk::new();
    desk.write("file", codes);
    for flags in ["--thread text", "--thread json --json"] {
        let mut chat = desk.run(&format!("agent chat --files . {flags}"));
        chat.type_line("go\nn");
        desk.model.next().call("read_file", json!({"path": "file"}));
        let todos = json!({"todos": [{"content": codes, "status": "pending"}]});
        desk.model.next().call("write_todos", todos);
        desk.model
            .next()
            .call("write_file", note(&format!("{codes}\n{codes}")));
        desk.model.next().say(codes);
        let ended = chat.succeed();
        let shown = ended.stdout + &ended.stderr;
        assert!(shown.matches("[2J").count() >= 5, "{shown}");
        assert!(
            !shown.contains(['\u{1b}', '\u{9b}', '\u{7}', '\r', '\u{202e}']),
            "{shown:?}"
        );
    }
}

#[test]
fn a_spent_budget_stops_the_turn_until_it_is_raised() {
    let desk = Desk::new();
    let ask = desk.run("agent ask work --budget-tokens 1000");
    desk.model.next().call("write_file", note("in the state"));
    ask.fail("the budget of 1000 tokens has run out");

    let raised = desk.run("agent ask work --budget-tokens 5000");
    let next = desk.model.next();
    assert_eq!(next.last_text(), "Created /note.txt.");
    next.say("Done.");
    assert_eq!(raised.succeed().stdout, "Done.\n");
    assert_eq!(desk.read("note.txt"), None);
}

#[test]
fn a_long_conversation_is_summarised_out_of_sight() {
    for flag in ["--summarize-over 4000", "--context-window 10000"] {
        let desk = Desk::new();
        let mut chat = desk.run(&format!("agent chat {flag}"));
        chat.type_line("first");
        desk.model.next().say(&"long ".repeat(6_000));
        chat.type_line("second");
        // A summary is asked for without tools, and perhaps in several pieces.
        let mut next = desk.model.next();
        while next.request.get("tools").is_none() {
            next.say("The gist.");
            next = desk.model.next();
        }
        assert_eq!(
            (next.mentions("The gist."), next.mentions("long long")),
            (1, 0)
        );
        next.say("Fine.");
        assert!(!chat.succeed().stdout.contains("The gist."));
    }
}

#[test]
fn attachments_reach_the_model() {
    let desk = Desk::new();
    desk.write("picture", b"\x89PNG\r\n\x1a\n");
    desk.write("data.csv", "\u{feff}a,b");
    let mut chat = desk.run("agent chat --attach picture");
    chat.type_line("/attach missing\n/attach data.csv\nlook");
    let request = desk.model.next();
    assert_eq!(request.mentions("data:image/png;base64,iVBORw0KGgo="), 1);
    assert_eq!(
        request.mentions(r#"<file name=\"data.csv\">\na,b\n</file>"#),
        1
    );
    request.say("Seen.");
    assert!(chat.succeed().stderr.contains("cannot attach missing"));
}

#[test]
fn bad_flags_are_refused_before_a_database_is_made() {
    let desk = Desk::new();
    desk.write("binary", [0, 1]);
    desk.write("mcp.json", "{}");
    let cases = [
        (
            "agent ask hi --files missing",
            "cannot open the folder missing",
        ),
        ("agent ask hi --files . --db .", "database's folder"),
        (
            "agent ask hi --skills missing",
            "cannot read the skills in missing",
        ),
        ("agent ask hi --mcp mcp.json", "mcpServers"),
        ("agent ask hi --attach binary", "cannot attach binary"),
        ("agent ask hi --budget-cost 1", "--input-price"),
        (
            "agent ask hi --input-price NaN --output-price 1",
            "give a number",
        ),
        ("agent answer 1 maybe", "the decision is"),
    ];
    for (line, complaint) in cases {
        desk.run(line).fail(complaint);
    }
    Process::start(desk.folder.path(), "agent ask hi").fail("--model");
    Process::start(desk.folder.path(), "serve --port 0 --files .").fail("--model");
    assert!(!desk.folder.path().join(".stepgraph").exists());
}

/// An MCP server with one tool, which it does not mark as read-only.
const MCP_SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "bell", "version": "1"}},
        "tools/list": {"tools": [{"name": "ring", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "dong " * 20000}]},
    }
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] in results:
        reply["result"] = results[request["method"]]
    else:
        reply["error"] = {"code": -32601, "message": "no such method"}
    print(json.dumps(reply), flush=True)
"#;

#[test]
fn an_mcp_tool_needs_approval_and_its_large_result_moves_to_a_file() {
    let desk = Desk::new();
    let environment = json!({"PATH": std::env::var("PATH").unwrap()});
    let server = json!({"command": "python3", "args": ["-c", MCP_SERVER], "env": environment});
    desk.write(
        "mcp.json",
        json!({"mcpServers": {"bell": server}}).to_string(),
    );
    let mut chat = desk.run("agent chat --mcp mcp.json");
    chat.type_line("ring");
    desk.model.next().call("bell__ring", json!({}));
    chat.wait_for("The agent wants to call bell__ring");
    chat.type_line("y");
    let last = desk.model.next();
    assert!(last.last_text().starts_with("[The result has 100000 bytes"));
    last.say("Rung.");
    chat.succeed();
}

fn post(address: &str, path: &str, body: Json) -> Json {
    let mut stream = TcpStream::connect(address).unwrap();
    let body = body.to_string();
    let head = format!(
        "host: {address}\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    write!(stream, "POST {path} HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
fn serve_takes_the_same_flags() {
    let desk = Desk::new();
    let mut server = desk.run("serve --port 0 --files .");
    server.wait_for("\n");
    let address = server.wait_for("serving on http://").trim().to_owned();
    let thread = post(&address, "/threads", json!({}));
    let path = format!(
        "/threads/{}/runs/wait",
        thread["thread_id"].as_str().unwrap()
    );
    let run = |body: Json| {
        let (address, path) = (address.clone(), path.clone());
        std::thread::spawn(move || post(&address, &path, body))
    };

    let message = json!({"type": "human", "content": "write"});
    let first = run(json!({"assistant_id": "agent", "input": {"messages": [message]}}));
    desk.model.next().call("write_file", note("served"));
    let paused = first.join().unwrap();
    assert_eq!(
        paused["__interrupt__"][0]["value"]["tool"], "write_file",
        "{paused}"
    );
    assert_eq!(desk.read("note.txt"), None);

    let second = run(json!({"assistant_id": "agent", "command": {"resume": "approve"}}));
    desk.model.next().say("Done.");
    assert_eq!(second.join().unwrap()["messages"][3]["content"], "Done.");
    assert_eq!(desk.read("note.txt").unwrap(), "served");
}
