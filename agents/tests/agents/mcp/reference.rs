//! MCP's own reference servers, over both transports. `npm ci` in `tests/clients` installs them.

use std::process::Stdio;

use stepgraph_agents::model::Part;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::*;

const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/clients");

fn script(name: &str) -> String {
    let path = format!("{CLIENTS}/node_modules/@modelcontextprotocol/server-{name}/dist/index.js");
    let is_installed = std::path::Path::new(&path).exists();
    assert!(is_installed, "run `npm ci` in tests/clients");
    path
}

/// A Node program that serves HTTP on a free loopback port.
struct HttpServer {
    _process: Child,
    output: Lines<BufReader<ChildStdout>>,
    url: String,
}

impl HttpServer {
    async fn start(arguments: &[&str]) -> Result<Self> {
        let mut process = Command::new("node")
            .args(["--import", &format!("{CLIENTS}/mcp/loopback.js")])
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let mut server = Self {
            output: BufReader::new(process.stdout.take().unwrap()).lines(),
            _process: process,
            url: String::new(),
        };
        server.url = server.next_line_after("Listening at ").await? + "/mcp";
        Ok(server)
    }

    async fn next_line_after(&mut self, prefix: &str) -> Result<String> {
        while let Some(line) = self.output.next_line().await? {
            if let Some(rest) = line.strip_prefix(prefix) {
                return Ok(rest.into());
            }
        }
        Err(format!("the server ended without printing {prefix:?}").into())
    }
}

async fn check_everything(tools: &[Tool]) -> Result {
    let sum = call(tools, "s__get-sum", json!({ "a": 2, "b": 3 })).await?;
    assert_eq!(sum.content, "The sum of 2 and 3 is 5.");
    let unfit = call(tools, "s__get-sum", json!({ "a": "two" })).await?;
    assert_has(&unfit.content, "Invalid arguments");

    let picture = call(tools, "s__get-tiny-image", json!({})).await?;
    let [Part::Image(image)] = &picture.parts[..] else {
        panic!("{picture:?}");
    };
    assert!(image.bytes().unwrap().starts_with(b"\x89PNG"));
    let uri = json!({ "uri": "demo://resource/dynamic/blob/1" });
    let blob = call(tools, "s__read_resource", uri).await?;
    let [Part::File(file)] = &blob.parts[..] else {
        panic!("{blob:?}");
    };
    assert!(file.bytes().unwrap().starts_with(b"Resource 1"));

    let links = call(tools, "s__get-resource-links", json!({ "count": 2 })).await?;
    assert_has(&links.content, "[resource demo://resource/dynamic/text/2");
    let listed = call(tools, "s__list_resources", json!({})).await?;
    let listed: Json = serde_json::from_str(&listed.content)?;
    assert!(listed["templates"][0]["uriTemplate"].is_string());
    let first = json!({ "uri": listed["resources"][0]["uri"] });
    let document = call(tools, "s__read_resource", first).await?;
    assert_has(&document.content, "# Everything Server");
    let absent = call(tools, "s__read_resource", json!({ "uri": "demo://absent" })).await?;
    assert_has(&absent.content, "not found");
    Ok(())
}

/// Takes the settings of a server whose one allowed folder is `folder`.
async fn check_filesystem(entry: Json, folder: &std::path::Path) -> Result {
    let tools = server(entry.clone())?.connect().await?;
    let note = json!({ "path": folder.join("note.txt"), "content": "안녕" });
    call(&tools, "s__write_file", note).await?;
    assert_eq!(std::fs::read_to_string(folder.join("note.txt"))?, "안녕");

    let tools = server(entry)?.writes_need_approval().connect().await?;
    let change = json!({ "path": folder.join("note.txt"), "content": "" });
    assert!(try_call(&tools, "s__write_file", change).await?.is_none());
    let note = json!({ "path": folder.join("note.txt") });
    assert_eq!(
        call(&tools, "s__read_text_file", note).await?.content,
        "안녕"
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs `npm ci` in tests/clients"]
async fn everything_over_stdio() -> Result {
    let entry = json!({ "command": "node", "args": [script("everything"), "stdio"] });
    check_everything(&server(entry)?.connect().await?).await
}

#[tokio::test]
#[ignore = "needs `npm ci` in tests/clients"]
async fn everything_over_http_also_after_its_session_ends() -> Result {
    let mut http = HttpServer::start(&[&script("everything"), "streamableHttp"]).await?;
    let tools = server(json!({ "url": http.url }))?.connect().await?;
    check_everything(&tools).await?;

    let new_session = "Session initialized with ID: ";
    let session = http.next_line_after(new_session).await?;
    let ending = reqwest::Client::new().delete(&http.url);
    let ended = ending.header("mcp-session-id", &session).send().await?;
    ended.error_for_status()?;
    check_everything(&tools).await?;
    assert_ne!(http.next_line_after(new_session).await?, session);
    Ok(())
}

#[tokio::test]
#[ignore = "needs `npm ci` in tests/clients"]
async fn filesystem_over_stdio() -> Result {
    let folder = tempfile::tempdir()?;
    let entry = json!({ "command": "node", "args": [script("filesystem"), folder.path()] });
    check_filesystem(entry, folder.path()).await
}

/// This server has no HTTP of its own, so it stands behind the HTTP transport of MCP's own SDK.
#[tokio::test]
#[ignore = "needs `npm ci` in tests/clients"]
async fn filesystem_over_http() -> Result {
    let folder = tempfile::tempdir()?;
    let bridge = format!("{CLIENTS}/mcp/bridge.js");
    let path = folder.path().to_str().unwrap();
    let http = HttpServer::start(&[&bridge, &script("filesystem"), path]).await?;
    check_filesystem(json!({ "url": http.url }), folder.path()).await
}
