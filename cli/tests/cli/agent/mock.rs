//! An OpenAI-compatible server on loopback. The test takes each request, and writes its reply.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value as Json, json};

/// Only a test that is failing waits this long.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Model {
    pub url: String,
    requests: Receiver<Exchange>,
}

/// A request that waits for its reply.
pub(super) struct Exchange {
    pub request: Json,
    stream: TcpStream,
    has_begun: bool,
}

impl Model {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            for exchange in listener.incoming().flatten().filter_map(Exchange::read) {
                if sender.send(exchange).is_err() {
                    return;
                }
            }
        });
        Self { url, requests }
    }

    pub(super) fn next(&self) -> Exchange {
        self.requests
            .recv_timeout(PATIENCE)
            .expect("no request came")
    }

    pub(super) fn is_idle(&self) -> bool {
        self.requests.try_recv().is_err()
    }
}

impl Exchange {
    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(&stream);
        let mut length = 0;
        for line in reader.by_ref().lines() {
            let line = line.ok()?.to_lowercase();
            if line.is_empty() {
                break;
            }
            if let Some(value) = line.strip_prefix("content-length:") {
                length = value.trim().parse().ok()?;
            }
        }
        let request = serde_json::from_reader(reader.take(length)).ok()?;
        Some(Self {
            request,
            stream,
            has_begun: false,
        })
    }

    pub(super) fn messages(&self) -> &[Json] {
        self.request["messages"].as_array().unwrap()
    }

    pub(super) fn last_text(&self) -> &str {
        self.messages().last().unwrap()["content"].as_str().unwrap()
    }

    pub(super) fn mentions(&self, text: &str) -> usize {
        self.request["messages"].to_string().matches(text).count()
    }

    /// Sends the beginning of a reply.
    pub(super) fn begin(&mut self, text: &str) {
        self.send_chunk(json!({"choices": [{"index": 0, "delta": {"content": text}}]}));
    }

    pub(super) fn say(self, text: &str) {
        self.finish(json!({"role": "assistant", "content": text}), "stop");
    }

    pub(super) fn call(self, tool: &str, args: Json) {
        let id = format!("call-{}", self.messages().len());
        let function = json!({"name": tool, "arguments": args.to_string()});
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        self.finish(
            json!({"role": "assistant", "tool_calls": [call]}),
            "tool_calls",
        );
    }

    /// Every reply takes 1,000 tokens in and 100 out.
    fn finish(mut self, message: Json, reason: &str) {
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100});
        if self.request["stream"] != true {
            let choice = json!({"index": 0, "message": message, "finish_reason": reason});
            self.send_head("application/json");
            return self.send(&json!({"choices": [choice], "usage": usage}).to_string());
        }
        self.send_chunk(json!({"choices": [{"index": 0, "delta": message}]}));
        self.send_chunk(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}));
        self.send_chunk(json!({"choices": [], "usage": usage}));
        self.send("data: [DONE]\n\n");
    }

    fn send_chunk(&mut self, chunk: Json) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.send_head("text/event-stream");
        }
        self.send(&format!("data: {chunk}\n\n"));
    }

    fn send_head(&mut self, kind: &str) {
        self.send(&format!(
            "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n"
        ));
    }

    fn send(&mut self, text: &str) {
        self.stream.write_all(text.as_bytes()).unwrap();
    }
}
