//! The server under measurement, and connections to it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::body::{Body, to_bytes};
use axum::http::Request;
use hyper::client::conn::http1::{SendRequest, handshake};
use serde_json::{Value as Json, json};

/// A key that `serve --keys` accepts. Without that flag it is not looked at.
const KEY: &str = "ada-0123456789abcdef";

/// A `serve` process, which is killed when this is dropped.
pub(crate) struct Server {
    process: Child,
    address: String,
}

impl Server {
    pub(crate) fn start(program: &Path, arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(arguments).stdout(Stdio::piped());
        let mut server = Self {
            process: command.spawn().context("build `serve` too")?,
            address: String::new(),
        };
        let output = server.process.stdout.take().context("it has no output")?;
        let mut line = String::new();
        BufReader::new(output).read_line(&mut line)?;
        let (_, address) = line.split_once("//").context("it did not start")?;
        server.address = address.trim().into();
        Ok(server)
    }

    pub(crate) async fn connect(&self) -> Result<Connection> {
        let stream = tokio::net::TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(hyper_util::rt::TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Connection(sender))
    }

    /// The most memory that the process has had, if Linux tells.
    pub(crate) fn peak_megabytes(&self) -> Option<u64> {
        let status = self.read_proc("status")?;
        let line = status.lines().find(|line| line.starts_with("VmHWM:"))?;
        let kibibytes: u64 = line.split_whitespace().nth(1)?.parse().ok()?;
        Some(kibibytes * 1024 / 1_000_000)
    }

    /// The processor time that it has used, if Linux tells. Other processes hardly affect this.
    pub(crate) fn cpu_time(&self) -> Option<Duration> {
        let stat = self.read_proc("stat")?;
        let (_name, fields) = stat.rsplit_once(')')?;
        let user_and_system = fields.split_whitespace().skip(11).take(2);
        let hundredths = user_and_system.map(|field| field.parse::<u64>().ok());
        Some(Duration::from_millis(10 * hundredths.sum::<Option<u64>>()?))
    }

    fn read_proc(&self, file: &str) -> Option<String> {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.process.id())).ok()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It fails only if the process has ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// One HTTP connection, which makes one request at a time.
pub(crate) struct Connection(SendRequest<Body>);

impl Connection {
    /// Returns the body of a successful response as soon as its headers have come.
    pub(crate) async fn send(&mut self, method: &str, path: &str, body: Body) -> Result<Body> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("host", "localhost")
            .header("x-api-key", KEY)
            .header("content-type", "application/json")
            .body(body)?;
        self.0.ready().await?;
        let response = self.0.send_request(request).await?;
        let status = response.status();
        let body = Body::new(response.into_body());
        if !status.is_success() {
            bail!("{path}: {status} {:?}", to_bytes(body, usize::MAX).await?);
        }
        Ok(body)
    }

    pub(crate) async fn post(&mut self, path: &str, body: &Json) -> Result<Json> {
        read_json(self.send("POST", path, body.to_string().into()).await?).await
    }

    /// Posts a run of the graph `count` to a route under the thread, such as `runs/wait`.
    pub(crate) async fn run(&mut self, thread: &str, route: &str, input: Json) -> Result<Body> {
        let run = json!({ "assistant_id": "count", "input": input, "if_not_exists": "create" });
        let path = format!("/threads/{thread}/{route}");
        self.send("POST", &path, run.to_string().into()).await
    }

    /// Waits for a run of three steps on a new thread, and checks its result.
    pub(crate) async fn run_three_steps(&mut self, thread: &str) -> Result<()> {
        let body = self.run(thread, "runs/wait", json!({ "steps": 3 })).await?;
        let values = read_json(body).await?;
        ensure!(values["log"] == json!(["1", "2", "3"]), "it gave {values}");
        Ok(())
    }
}

pub(crate) async fn read_json(body: Body) -> Result<Json> {
    Ok(serde_json::from_slice(&to_bytes(body, usize::MAX).await?)?)
}
