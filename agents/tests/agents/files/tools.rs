//! What the file tools do, in each kind of storage.

use std::fs;

use serde_json::Value as Json;
use stepgraph_agents::agent::{Agent, Approval, Dialogue};
use stepgraph_agents::middleware::{Access, Files};
use stepgraph_agents::model::{Chat, Part};
use stepgraph_agents::tool::{Tool, sub_agent_sharing};

use super::rig::{Rig, edit, obedient_model, order, results, writable};
use crate::support::{Result, folder, json};

#[tokio::test]
async fn the_tools_act_alike_in_the_state_the_store_and_a_folder() {
    let disk = folder(&[]);
    for files in [
        Files::in_state(),
        Files::in_store(&["files"]),
        writable(disk.path()),
    ] {
        let rig = Rig::new(files);
        rig.write("src/한 글.rs", "fn one() {}\nfn two() {}\n")
            .await;
        rig.write("/notes.md", "aaa (one)").await;
        assert_eq!(rig.text("ls", json!({})).await, "/notes.md\n/src/\n");
        assert_eq!(
            rig.text("ls", json!({"path": "src/"})).await,
            "/src/한 글.rs\n"
        );
        assert_eq!(
            rig.text("glob", json!({"pattern": "*.{rs,c}"})).await,
            "/src/한 글.rs\n"
        );
        assert_eq!(
            rig.text("glob", json!({"pattern": "/*.rs"})).await,
            "[Nothing was found.]\n"
        );

        let grep = async |args| rig.text("grep", args).await;
        assert_eq!(
            grep(json!({"pattern": "(one"})).await,
            "/notes.md:1: aaa (one)\n"
        );
        let counted =
            json!({"pattern": "^FN", "regex": true, "ignore_case": true, "output": "count"});
        assert_eq!(grep(counted).await, "/src/한 글.rs: 2\n");
        let named = json!({"pattern": "one", "glob": "*.md", "output": "files"});
        assert_eq!(grep(named).await, "/notes.md\n");
        let limited = grep(json!({"pattern": "fn", "path": "/src/한 글.rs", "limit": 1})).await;
        assert!(limited.starts_with("/src/한 글.rs:1: fn one() {}\n[There is more."));

        rig.refuses("edit_file", edit("notes.md", "aa", "b"), "more than once")
            .await;
        rig.refuses("edit_file", edit("notes.md", "z", "b"), "not in the file")
            .await;
        rig.refuses("edit_file", edit("notes.md", "", "b"), "empty")
            .await;
        rig.refuses("edit_file", edit("none.md", "a", "b"), "no file")
            .await;
        rig.refuses(
            "write_file",
            json!({"path": "src", "content": ""}),
            "folder",
        )
        .await;
        rig.refuses("write_file", json!({"path": "/", "content": ""}), "folder")
            .await;
        let below_file = json!({"path": "notes.md/x", "content": ""});
        rig.refuses("write_file", below_file, "notes.md").await;
        rig.refuses("glob", json!({"pattern": "[a"}), "the pattern")
            .await;
        rig.refuses("grep", json!({"pattern": "(", "regex": true}), "unclosed")
            .await;
        let all =
            json!({"path": "notes.md", "old_string": "a", "new_string": "b", "replace_all": true});
        assert_eq!(
            rig.text("edit_file", all).await,
            "Edited /notes.md in 3 places."
        );
        assert_eq!(rig.read("./src/../notes.md").await, "1\tbbb (one)\n");

        rig.text("delete_file", json!({"path": "notes.md"})).await;
        rig.refuses("read_file", json!({"path": "notes.md"}), "no file")
            .await;
    }
}

#[tokio::test]
async fn files_in_the_state_follow_a_fork() -> Result {
    let rig = Rig::new(Files::in_state());
    rig.write("a.txt", "first").await;
    let earlier = rig.thread.status().await?.checkpoint().unwrap();
    rig.write("a.txt", "second").await;
    rig.write("b.txt", "later").await;
    let status = rig.thread.fork(earlier).await?;
    assert_eq!(Files::paths(status.state()), ["/a.txt"]);
    assert_eq!(rig.read("a.txt").await, "1\tfirst\n");
    Ok(())
}

#[tokio::test]
async fn pages_reach_every_line_and_every_part_of_a_long_one() {
    let lines: String = (1..=600).map(|number| format!("line {number}\n")).collect();
    let long = format!("{}needle", "가".repeat(20_000));
    let disk = folder(&[
        ("lines", lines.as_bytes()),
        ("long", long.as_bytes()),
        ("empty", b""),
    ]);
    let rig = Rig::new(writable(disk.path()));
    let first = rig.read("lines").await;
    assert!(first.ends_with("500\tline 500\n[The file has 600 lines. Go on with offset 500.]\n"));
    let last = rig
        .text("read_file", json!({"path": "lines", "offset": 599}))
        .await;
    assert_eq!(last, "600\tline 600\n");
    rig.refuses(
        "read_file",
        json!({"path": "lines", "offset": 600}),
        "600 lines",
    )
    .await;
    assert_eq!(rig.read("empty").await, "[The file is empty.]\n");

    assert!(
        rig.read("long")
            .await
            .ends_with("offset 0 and column 13333.]\n")
    );
    let rest = rig
        .text("read_file", json!({"path": "long", "column": 13_333}))
        .await;
    assert_eq!(rest, format!("1\t{}needle\n", "가".repeat(6_667)));
    let found = rig.text("grep", json!({"pattern": "needle"})).await;
    assert_eq!(
        found,
        format!(
            "/long:1: [cut, from column 19933] {}needle\n",
            "가".repeat(67)
        )
    );
}

#[tokio::test]
async fn images_and_pdfs_come_as_parts_and_other_binary_files_are_refused() -> Result {
    let png = b"\x89PNG\r\n\x1a\n\0\0";
    let mut input = order(json!([
        ["read_file", {"path": "misnamed.jpg"}],
        ["read_file", {"path": "a.pdf"}],
        ["read_file", {"path": "a.bin"}],
    ]));
    Files::put(&mut input, "misnamed.jpg", *png)?;
    Files::put(&mut input, "a.pdf", "%PDF-1.7")?;
    Files::put(&mut input, "a.bin", "\0\0")?;
    let outcome = Rig::new(Files::in_state()).thread.start(input).await?;
    let read = results(outcome.state());
    assert_eq!(read[0].parts, [Part::image("image/png", *png)]);
    assert_eq!(
        read[1].parts,
        [Part::file("a.pdf", "application/pdf", *b"%PDF-1.7")]
    );
    assert!(read[2].is_error && read[2].content.contains("binary"));
    Ok(())
}

#[tokio::test]
async fn a_change_keeps_the_encoding_and_the_line_endings() -> Result {
    let utf16 =
        |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let cases: [(Vec<u8>, Vec<u8>); 4] = [
        ("a\r\nb\r\nc\r\n".into(), "x\r\ny\r\nz\r\nc\r\n".into()),
        ("\u{feff}a\nb".into(), "\u{feff}x\ny\nz".into()),
        (
            "0\n1\r\na\r\nb\nc\r\n".into(),
            "0\n1\r\nx\r\ny\r\nz\nc\r\n".into(),
        ),
        (
            utf16("\u{feff}a\r\nb\r\n"),
            utf16("\u{feff}x\r\ny\r\nz\r\n"),
        ),
    ];
    let disk = folder(&[]);
    let file = disk.path().join("f");
    let rig = Rig::new(writable(disk.path()));
    for (before, after) in cases {
        fs::write(&file, before)?;
        rig.text("edit_file", edit("f", "a\nb", "x\ny\nz")).await;
        assert_eq!(fs::read(&file)?, after);
    }
    rig.write("f", "new\ntext\n").await;
    assert_eq!(fs::read(&file)?, utf16("\u{feff}new\r\ntext\r\n"));
    assert_eq!(rig.read("f").await, "1\tnew\n2\ttext\n");

    fs::write(&file, b"caf\xe9 a")?;
    assert!(rig.read("f").await.contains("not valid UTF-8"));
    rig.refuses("edit_file", edit("f", " a", " b"), "not valid UTF-8")
        .await;
    Ok(())
}

#[tokio::test]
async fn a_file_past_the_size_limit_is_neither_read_nor_made() -> Result {
    let disk = folder(&[("small", "a".repeat(20_000).as_bytes())]);
    fs::File::create(disk.path().join("huge"))?.set_len((16 << 20) + 1)?;
    let rig = Rig::new(writable(disk.path()));
    rig.refuses("read_file", json!({"path": "huge"}), "16 MiB")
        .await;
    let found = rig.text("grep", json!({"pattern": "b"})).await;
    assert!(found.contains("1 entries could not be read"), "{found}");
    let mut growth = edit("small", "a", &"b".repeat(1_000));
    growth["replace_all"] = true.into();
    rig.refuses("edit_file", growth, "limit").await;
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn of_parallel_changes_to_one_file_each_is_made_or_refused() {
    let disk = folder(&[]);
    let storages = [
        (Files::in_state(), 1),
        (Files::in_store(&["files"]), 8),
        (writable(disk.path()), 8),
    ];
    for (files, combined) in storages {
        let rig = Rig::new(files);
        rig.write("f", "a0 a1 a2 a3 a4 a5 a6 a7").await;
        let mut calls: Vec<Json> = (0..8)
            .map(|n| json!(["edit_file", edit("f", &format!("a{n}"), &format!("b{n}"))]))
            .collect();
        calls.push(json!(["write_file", {"path": "/./f", "content": "b8"}]));
        let results = rig.calls(calls.into()).await;
        let text = rig.read("f").await;
        for (n, result) in results.iter().enumerate() {
            assert_eq!(text.contains(&format!("b{n}")), n < combined, "{text}");
            assert_eq!(result.is_error, n >= combined, "{}", result.content);
        }
    }
}

#[tokio::test]
async fn a_change_under_a_folder_waits_for_approval() -> Result {
    let disk = folder(&[("a", b"old")]);
    let rig = Rig::new(Files::under(disk.path())?);
    assert_eq!(rig.read("a").await, "1\told\n");
    let write = json!(["write_file", {"path": "a", "content": "new"}]);
    for call in [
        &write,
        &json!(["edit_file", edit("a", "old", "new")]),
        &json!(["delete_file", {"path": "a"}]),
    ] {
        rig.start(json!([call])).await?;
        rig.decide(Approval::Reject("no".into())).await;
        assert_eq!(fs::read(disk.path().join("a"))?, b"old");
    }
    rig.start(json!([write])).await?;
    rig.decide(Approval::Approve).await;
    assert_eq!(fs::read(disk.path().join("a"))?, b"new");
    Ok(())
}

#[tokio::test]
async fn rules_and_mounts_decide_what_is_seen_and_where_it_is_kept() -> Result {
    let disk = folder(&[
        ("src/.env", b"key"),
        ("docs/a", b"key"),
        ("out/covered", b"key"),
    ]);
    let project = writable(disk.path())
        .access(".env", Access::Hidden)?
        .access("/docs", Access::Read)?
        .mount("/out", Files::in_state())?;
    let memory = Files::in_store(&["memory"]).notes("AGENTS.md")?;
    let files = Files::in_state()
        .mount("project", project)?
        .mount("memory", memory)?;
    assert!(files.clone().mount("/memory/", Files::in_state()).is_err());
    let rig = Rig::new(files);

    assert_eq!(rig.text("ls", json!({})).await, "/memory/\n/project/\n");
    assert_eq!(
        rig.text("grep", json!({"pattern": "key"})).await,
        "/project/docs/a:1: key\n"
    );
    rig.refuses("read_file", json!({"path": "project/src/.ENV"}), "not open")
        .await;
    rig.refuses("delete_file", json!({"path": "project/docs/a"}), "may not")
        .await;
    rig.write("project/out/new", "x").await;
    assert_eq!(
        Files::paths(rig.thread.status().await?.state()),
        ["/project/out/new"]
    );

    rig.write("memory/AGENTS.md", "Ada likes tea.").await;
    let other = rig
        .graph
        .thread("other")
        .start(order(json!([["ls", {"path": "memory"}]])))
        .await?;
    assert_eq!(results(other.state())[0].content, "/memory/AGENTS.md\n");
    assert!(rig.instructions().ends_with("Ada likes tea."));
    Ok(())
}

#[tokio::test]
async fn a_large_result_moves_to_a_file_of_the_state_and_leaves_a_preview() -> Result {
    let large: String = (0..30_000).map(|number| format!("행 {number}\n")).collect();
    let body = large.clone();
    let dump = Tool::untyped("dump", "", json!({"type": "object"}), move |_, _| {
        std::future::ready(Ok(body.clone()))
    });
    let disk = folder(&[]);
    let rig = Rig::with_agent(|agent| agent.tools([dump]).with(writable(disk.path())));
    let preview = rig.text("dump", json!({})).await;
    assert!(
        preview.len() < 2_500 && preview.ends_with("행 29999\n"),
        "{preview}"
    );

    let status = rig.thread.status().await?;
    let path = Files::paths(status.state()).remove(0);
    assert!(preview.contains(&path));
    assert_eq!(Files::get(status.state(), &path)?, Some(large.into()));
    let found = rig
        .text("grep", json!({"pattern": "행 15000", "path": path}))
        .await;
    assert_eq!(found, format!("{path}:15001: 행 15000\n"));
    assert_eq!(fs::read_dir(disk.path())?.count(), 0);
    Ok(())
}

#[tokio::test]
async fn the_model_is_told_when_parallel_sub_agents_change_one_file_of_the_state() -> Result {
    let helper = Agent::new(Chat::new(obedient_model())).with(Files::in_state());
    let task: Tool<Dialogue> = sub_agent_sharing("task", "", helper.build("helper")?, &["files"]);
    let rig = Rig::with_agent(|agent| agent.tool(task).with(Files::in_state()));
    let write = |path: &str, content: &str| {
        let calls = json!([["write_file", {"path": path, "content": content}]]);
        json!(["task", {"task": calls.to_string()}])
    };
    let results = rig
        .calls(json!([write("a", "1"), write("b", "2"), write("a", "3")]))
        .await;
    let is_warned: Vec<_> = results
        .iter()
        .map(|m| m.content.contains("to /a is lost"))
        .collect();
    assert_eq!(is_warned, [true, false, false]);
    let request = rig.model.requests().pop().unwrap();
    assert!(
        request
            .messages
            .iter()
            .any(|m| m.content.contains("to /a is lost"))
    );
    assert_eq!(rig.read("a").await, "1\t3\n");
    assert_eq!(rig.read("b").await, "1\t2\n");
    Ok(())
}
