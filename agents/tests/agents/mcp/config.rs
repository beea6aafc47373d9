//! Reading the `mcpServers` JSON.

use super::*;

#[test]
fn each_mistake_is_named_and_no_value_is_quoted() {
    let url = "http://127.0.0.1/mcp";
    #[rustfmt::skip]
    let cases = [
        (json!("sk-1"), "must be an object"),
        (json!({}), "needs a `command` or a `url`"),
        (json!({ "command": "x", "autoApprove": ["sk-1"] }), "`autoApprove` cannot be honoured"),
        (json!({ "command": "x", "url": url }), "`command` cannot be honoured"),
        (json!({ "command": "x", "headers": {} }), "`headers` cannot be honoured"),
        (json!({ "command": "x", "args": "sk-1" }), "`args` must be a list"),
        (json!({ "command": "x", "args": ["sk-1", 2] }), "`args[1]` must be a string"),
        (json!({ "command": "x", "env": ["sk-1"] }), "`env` must be an object"),
        (json!({ "command": "x", "env": { "K": "sk-1${NOT_SET}" } }), "`env.K` needs the variable `NOT_SET`"),
        (json!({ "command": "x", "env": { "K": "${sk-1" } }), "with no `}`"),
        (json!({ "command": "x", "env": { "K": "${input:sk-1}" } }), "not an environment variable"),
        (json!({ "command": "x", "cwd": "/absent/sk-1" }), "`cwd` is not a folder"),
        (json!({ "command": "x", "disabled": "sk-1" }), "`disabled` must be true or false"),
        (json!({ "type": "http" }), "needs a `url`"),
        (json!({ "type": "sse", "url": url }), "`sse` is not supported"),
        (json!({ "type": "sk-1", "url": url }), "`type` must be"),
        (json!({ "url": "sk-1" }), "`url`: relative URL"),
        (json!({ "url": "file:///sk-1" }), "must begin with http"),
        (json!({ "url": url, "headers": { "Key: sk-1": "" } }), "not a header's name"),
        (json!({ "url": url, "headers": { "Key": "sk-1\n" } }), "`headers.Key` has a line break"),
    ];
    for (entry, expected) in cases {
        let error = format!("{:?}", server(entry).unwrap_err());
        assert_has(&error, "server `s`");
        assert_has(&error, expected);
        assert!(!error.contains("sk-1"), "{error}");
    }
}

#[tokio::test]
async fn a_file_is_named_in_its_errors_and_a_disabled_server_is_not_read() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("mcp.json");
    let problem = || Servers::from_file(&path).unwrap_err().to_string();
    assert_has(&problem(), "mcp.json: ");
    std::fs::write(&path, "{\n\"mcpServers\": sk-1 }")?;
    assert_has(&problem(), "it is not JSON: expected value at line 2");
    std::fs::write(&path, r#"{ "servers": {} }"#)?;
    assert_has(&problem(), "there is no object `mcpServers`");

    let off = json!({ "mcpServers": { "off": { "disabled": true, "url": "${NOT_SET}" } } });
    std::fs::write(&path, format!("\u{feff}{off}"))?;
    assert!(Servers::from_file(&path)?.connect().await?.is_empty());
    Ok(())
}
