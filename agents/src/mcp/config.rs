//! Reads the `mcpServers` JSON. Its errors name keys and variables, and never quote a value.

use std::collections::HashMap;
use std::path::Path;

use reqwest::header::{HeaderName, HeaderValue};
use serde_json::{Map, Value as Json};
use tokio::process::Command;

use super::child::Launcher;
use super::connection::Endpoint;
use super::http::Address;
use super::secrets::Secrets;

const COMMON_KEYS: [&str; 3] = ["type", "disabled", "description"];
const COMMAND_KEYS: [&str; 4] = ["command", "args", "env", "cwd"];
const HTTP_KEYS: [&str; 2] = ["url", "headers"];
const HTTP_TYPES: [&str; 4] = [
    "http",
    "streamable-http",
    "streamable_http",
    "streamableHttp",
];

/// What a program needs to start. It inherits nothing else, and so none of this process's keys.
const INHERITED_VARIABLES: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER \
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT \
    TEMP USERNAME USERPROFILE";

/// One entry of the file, checked and with its variables filled in.
pub(super) struct Server {
    pub(super) name: String,
    pub(super) endpoint: Endpoint,
    pub(super) secrets: Secrets,
}

/// The servers that are not disabled.
pub(super) fn read(file: &Json) -> Result<Vec<Server>, String> {
    let Some(Json::Object(entries)) = file.get("mcpServers") else {
        return Err("there is no object `mcpServers`".into());
    };
    let mut servers = Vec::new();
    for (name, entry) in entries {
        let server = read_server(name, entry);
        servers.extend(server.map_err(|problem| format!("server `{name}`: {problem}"))?);
    }
    Ok(servers)
}

fn read_server(name: &str, entry: &Json) -> Result<Option<Server>, String> {
    let fields = entry.as_object().ok_or("it must be an object")?;
    match fields.get("disabled") {
        Some(Json::Bool(true)) => return Ok(None),
        Some(Json::Bool(false)) | None => {}
        Some(_) => return Err("`disabled` must be true or false".into()),
    }
    let mut entry = Entry {
        fields,
        secrets: Secrets::default(),
    };
    let endpoint = if entry.is_http()? {
        entry.check_keys(&HTTP_KEYS)?;
        Endpoint::Http(entry.address()?)
    } else {
        entry.check_keys(&COMMAND_KEYS)?;
        Endpoint::Command(Box::new(Launcher::new(entry.command()?)))
    };
    Ok(Some(Server {
        name: name.to_owned(),
        endpoint,
        secrets: entry.secrets,
    }))
}

/// Reads one server's fields, and notes each value that may be secret.
struct Entry<'a> {
    fields: &'a Map<String, Json>,
    secrets: Secrets,
}

impl Entry<'_> {
    fn is_http(&self) -> Result<bool, String> {
        match self.fields.get("type").map(Json::as_str) {
            None => Ok(self.fields.contains_key("url")),
            Some(Some("stdio")) => Ok(false),
            Some(Some(kind)) if HTTP_TYPES.contains(&kind) => Ok(true),
            Some(Some("sse")) => Err(
                "the `type` `sse` is not supported; use the server's streamable HTTP address"
                    .into(),
            ),
            Some(_) => Err("`type` must be `stdio` or `http`".into()),
        }
    }

    fn check_keys(&self, own_keys: &[&str]) -> Result<(), String> {
        let known = [own_keys, &COMMON_KEYS].concat();
        let keys = self.fields.keys().map(String::as_str);
        let unknown: Vec<&str> = keys.filter(|key| !known.contains(key)).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        Err(format!(
            "`{}` cannot be honoured; this kind of server takes `{}`",
            unknown.join("`, `"),
            known.join("`, `")
        ))
    }

    fn command(&mut self) -> Result<Command, String> {
        let program = self.text("command")?;
        let mut command = Command::new(program.ok_or("it needs a `command` or a `url`")?);

        let arguments = self.list("args")?;
        self.secrets.add_arguments(&arguments);
        command.args(arguments);

        command.env_clear();
        for name in INHERITED_VARIABLES.split_whitespace() {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        for (name, value) in self.table("env")? {
            self.secrets.add_credentials(&value, &name);
            command.env(name, value);
        }

        if let Some(folder) = self.text("cwd")? {
            // Starting the command would report this as a missing program.
            if !Path::new(&folder).is_dir() {
                return Err("`cwd` is not a folder".into());
            }
            command.current_dir(folder);
        }
        Ok(command)
    }

    fn address(&mut self) -> Result<Address, String> {
        let url = self.text("url")?.ok_or("it needs a `url`")?;
        let url = reqwest::Url::parse(&url).map_err(|error| format!("`url`: {error}"))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("`url` must begin with http:// or https://".into());
        }
        self.secrets.add_url(&url);

        let mut headers = HashMap::new();
        for (name, value) in self.table("headers")? {
            self.secrets.add_credentials(&value, &name);
            // A name that is not legal is often a whole header, so it is not quoted.
            let header = HeaderName::try_from(&name)
                .map_err(|_| "`headers` has a key that is not a header's name")?;
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| format!("`headers.{name}` has a line break or a control character"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(Address { url, headers })
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        let value = self.fields.get(key);
        value.map(|value| self.expand(key, value)).transpose()
    }

    fn list(&mut self, key: &str) -> Result<Vec<String>, String> {
        match self.fields.get(key) {
            None => Ok(Vec::new()),
            Some(Json::Array(items)) => (items.iter().enumerate())
                .map(|(index, item)| self.expand(&format!("{key}[{index}]"), item))
                .collect(),
            Some(_) => Err(format!("`{key}` must be a list")),
        }
    }

    fn table(&mut self, key: &str) -> Result<Vec<(String, String)>, String> {
        let fields = match self.fields.get(key) {
            None => return Ok(Vec::new()),
            Some(Json::Object(fields)) => fields,
            Some(_) => return Err(format!("`{key}` must be an object")),
        };
        let mut pairs = Vec::new();
        for (name, value) in fields {
            pairs.push((name.clone(), self.expand(&format!("{key}.{name}"), value)?));
        }
        Ok(pairs)
    }

    /// The string at `place`, with its variables filled in.
    fn expand(&mut self, place: &str, value: &Json) -> Result<String, String> {
        let Some(mut rest) = value.as_str() else {
            return Err(format!("`{place}` must be a string"));
        };
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            let Some((reference, after)) = after.split_once('}') else {
                return Err(format!("`{place}` has a `${{` with no `}}`"));
            };
            let value = self.variable(reference);
            text += before;
            text += &value.map_err(|problem| format!("`{place}` {problem}"))?;
            rest = after;
        }
        Ok(text + rest)
    }

    /// The value of `NAME`, `env:NAME` or `NAME:-default`.
    fn variable(&mut self, reference: &str) -> Result<String, String> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let name = name.strip_prefix("env:").unwrap_or(name);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err("has a `${…}` that is not an environment variable".into());
        }
        let value = match (std::env::var(name), default) {
            (Ok(value), Some(default)) if value.is_empty() => default.to_owned(),
            (Ok(value), _) => value,
            (Err(std::env::VarError::NotUnicode(_)), _) => {
                return Err(format!("needs the variable `{name}`, which is not UTF-8"));
            }
            (Err(_), Some(default)) => default.to_owned(),
            (Err(_), None) => return Err(format!("needs the variable `{name}`, which is not set")),
        };
        self.secrets.add(&value, name);
        Ok(value)
    }
}
