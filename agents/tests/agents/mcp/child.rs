//! Servers that are child processes.

use std::time::Duration;

use stepgraph::ErrorKind;
use tempfile::TempDir;

use super::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/mcp/server.py");

fn small(folder: &TempDir, mode: &str) -> stepgraph::Result<Servers> {
    server(json!({
        "command": "python3",
        "args": [SCRIPT, mode, "--api-key", "sk-flag", "postgres://me:sk-url@db/x"],
        "env": { "API_KEY": "sk-env", "PACKAGE": "${CARGO_PKG_NAME}", "OTHER": "a${NOT_SET:-b}c" },
        "cwd": folder.path(),
    }))
}

fn calls(folder: &TempDir) -> Result<String> {
    Ok(std::fs::read_to_string(folder.path().join("calls.txt"))?)
}

#[tokio::test]
async fn a_call_that_kills_the_server_is_not_repeated_and_the_next_ones_share_a_restart() -> Result
{
    let folder = TempDir::new()?;
    let tools = small(&folder, "noisy")?.connect().await?;
    let first = call(&tools, "s__pid", json!({})).await?.content;

    let error = call(&tools, "s__die", json!({})).await?.content;
    assert_has(&error, "may have taken effect, and was not repeated");
    assert_has(&error, "exit status: 1");
    assert!(error.ends_with("out of memory with <API_KEY>"), "{error}");
    assert!(error.len() < 2500);

    let (second, third) = tokio::try_join!(
        call(&tools, "s__pid", json!({})),
        call(&tools, "s__pid", json!({}))
    )?;
    assert_ne!(second.content, first);
    assert_eq!(second.content, third.content);
    assert_eq!(calls(&folder)?, "pid\ndie\npid\npid\n");
    Ok(())
}

#[tokio::test]
async fn a_spawned_command_keeps_its_names_and_is_restarted_with_its_settings() -> Result {
    let folder = TempDir::new()?;
    let mut command = tokio::process::Command::new("python3");
    command.args([SCRIPT, "plain"]).current_dir(&folder);
    let tools = stepgraph_agents::mcp::spawn(command).await?;
    assert_eq!(names(&tools)[..3], ["pid", "die", "env"]);
    assert_eq!(tools.len(), 9);
    call(&tools, "die", json!({})).await?;
    call(&tools, "pid", json!({})).await?;
    assert_eq!(calls(&folder)?, "die\npid\n");
    Ok(())
}

#[tokio::test]
async fn mended_names_reach_their_own_tools() -> Result {
    let folder = TempDir::new()?;
    let tools = small(&folder, "plain")?.connect().await?;
    let mut reached = Vec::new();
    for name in names(&tools) {
        if name.starts_with("s__files_read_") || name.starts_with("s__xxx") {
            assert!(name.len() <= 64);
            reached.push(call(&tools, name, json!({})).await?.content);
        }
    }
    reached.sort();
    assert_eq!(reached, ["files.read", "files/read", &"x".repeat(70)]);
    // The server's own tool keeps its name, and ours gives way.
    let own = call(&tools, "s__read_resource", json!({})).await?;
    assert_eq!(own.content, "read_resource");
    assert!(names(&tools).contains(&"s__read_resource_"));
    Ok(())
}

#[tokio::test]
async fn a_server_gets_the_variables_that_it_is_given_and_a_key_for_each_call() -> Result {
    let folder = TempDir::new()?;
    let tools = small(&folder, "plain")?.connect().await?;
    let env: Json = serde_json::from_str(&call(&tools, "s__env", json!({})).await?.content)?;
    assert_eq!(env["PACKAGE"], env!("CARGO_PKG_NAME"));
    assert_eq!(env["OTHER"], "abc");
    assert_eq!(env["CARGO_PKG_NAME"], Json::Null);

    let meta: Json = serde_json::from_str(&call(&tools, "s__meta", json!({})).await?.content)?;
    assert!(meta["stepgraph/idempotencyKey"].is_string(), "{meta}");
    Ok(())
}

#[tokio::test]
async fn errors_tell_what_the_server_said_without_its_secrets() -> Result {
    let folder = TempDir::new()?;
    let error = small(&folder, "broken")?.connect().await.unwrap_err();
    let text = format!("{error:?}");
    assert_has(&text, "the MCP server `s` failed the handshake");
    assert_has(&text, "cannot log in with ['--api-key', '<argument>'");
    assert!(!text.contains("sk-"), "{text}");

    let tools = small(&folder, "plain")?.connect().await?;
    let refused = call(&tools, "s__fail", json!({})).await?;
    assert_has(&refused.content, "<API_KEY> is revoked");

    let missing = server(json!({ "command": folder.path().join("absent") }))?;
    let error = missing.connect().await.unwrap_err().to_string();
    assert_has(&error, "cannot start `");
    Ok(())
}

#[tokio::test]
async fn a_server_that_does_not_answer_is_given_up() -> Result {
    let folder = TempDir::new()?;
    for mode in ["silent", "unlisted"] {
        let servers = small(&folder, mode)?.handshake_timeout(Duration::from_millis(500));
        let error = servers.connect().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        assert_has(&error.to_string(), "within 500ms");
    }
    Ok(())
}

#[tokio::test]
async fn a_server_without_initialize_is_discovered() -> Result {
    let folder = TempDir::new()?;
    let tools = small(&folder, "modern")?.connect().await?;
    let meta = call(&tools, "s__meta", json!({})).await?;
    assert_has(&meta.content, "2026-07-28");
    Ok(())
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_behind_a_launcher_ends_with_its_tools_though_it_ignores_its_input() -> Result {
    let folder = TempDir::new()?;
    let launcher = json!({
        "command": "sh",
        "args": ["-c", "python3 \"$0\" stubborn; true", SCRIPT],
        "cwd": folder.path(),
    });
    let tools = server(launcher)?.connect().await?;
    let pid = call(&tools, "s__pid", json!({})).await?.content;
    // A process that has ended has no command line, even before it is reaped.
    let is_running = || std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|c| !c.is_empty());
    assert!(is_running());

    drop(tools);
    let ended = async {
        while is_running() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    Ok(tokio::time::timeout(Duration::from_secs(120), ended).await?)
}
