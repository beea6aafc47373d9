//! A server on an in-memory database, and a client that calls its router with no socket between.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request, Response};
use serde_json::{Value, json};
use stepgraph::{Graph, MemoryCheckpointer, START, State};
use stepgraph_server::{ApiKeys, Server, Service};
use tower::ServiceExt;

#[derive(Clone, Debug, Default, State)]
pub(crate) struct Counter {
    pub count: i64,
}

/// The graph `counter`, whose one node, `add`, adds one to `count`.
pub(crate) fn counter() -> Graph<Counter> {
    let mut graph = Graph::<Counter>::builder("counter");
    let add = graph.node_fn("add", |state, _| {
        let count = state.count + 1;
        async move { Ok(Counter::update().count(count)) }
    });
    graph.edge(START, add);
    graph.build().unwrap()
}

/// A server with the graph `counter`, to which a test may add.
pub(crate) fn server() -> Server {
    let database = MemoryCheckpointer::new();
    Server::new(database.clone(), database.store()).graph(counter())
}

/// Keys for these owners, which [`Client::as_owner`] sends.
pub(crate) fn keys(owners: &[&str]) -> ApiKeys {
    let mut keys = ApiKeys::new();
    for owner in owners {
        keys.add(owner, &key_of(owner)).unwrap();
    }
    keys
}

pub(crate) fn key_of(owner: &str) -> String {
    format!("the-secret-key-of-{owner}")
}

/// Calls a server, which runs for as long as any clone of the client lives.
#[derive(Clone)]
pub(crate) struct Client {
    pub service: std::sync::Arc<Service>,
    router: Router,
    headers: Vec<(&'static str, String)>,
}

impl Client {
    pub(crate) async fn start(server: Server) -> Self {
        let service = server.start().await.unwrap();
        Self {
            router: service.router(),
            service: service.into(),
            headers: vec![("host", "localhost".into())],
        }
    }

    /// A client that also sends this header.
    pub(crate) fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| *other != name);
        client.headers.push((name, value.into()));
        client
    }

    pub(crate) fn as_owner(&self, owner: &str) -> Self {
        self.with_header("x-api-key", &key_of(owner))
    }

    /// Returns as soon as the headers have come, so that a test can read or drop a stream.
    pub(crate) async fn open(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Body>,
    ) -> Response<Body> {
        let mut request = Request::builder().method(method).uri(path);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let request = request.body(body.into()).unwrap();
        self.router.clone().oneshot(request).await.unwrap()
    }

    pub(crate) async fn send(&self, method: &str, path: &str, body: impl Into<Body>) -> Reply {
        let (parts, body) = self.open(method, path, body).await.into_parts();
        let bytes = to_bytes(body, usize::MAX).await.unwrap();
        Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            text: String::from_utf8(bytes.into()).unwrap(),
        }
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, ()).await
    }

    pub(crate) async fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, ()).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body.to_string()).await
    }

    pub(crate) async fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, body.to_string()).await
    }

    pub(crate) async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send("PATCH", path, body.to_string()).await
    }

    pub(crate) async fn create_thread(&self, id: &str, metadata: Value) -> Value {
        let thread = json!({ "thread_id": id, "metadata": metadata });
        self.post("/threads", thread).await.ok()
    }

    pub(crate) async fn create_assistant(&self, id: &str, graph: &str) -> Value {
        let assistant = json!({ "assistant_id": id, "graph_id": graph });
        self.post("/assistants", assistant).await.ok()
    }
}

/// A response that has been read to its end.
#[derive(Debug)]
pub(crate) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// Asserts success, and gives the body, or null if there is none.
    #[track_caller]
    pub(crate) fn ok(&self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        match self.text.as_str() {
            "" => Value::Null,
            text => serde_json::from_str(text).unwrap(),
        }
    }

    /// Asserts this status, and a `detail` that contains `words`.
    #[track_caller]
    pub(crate) fn fails(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{self:?}");
        let body: Value = serde_json::from_str(&self.text).unwrap();
        assert!(body["detail"].as_str().unwrap().contains(words), "{self:?}");
    }

    /// Asserts success, and gives the name and data of each server-sent event.
    #[track_caller]
    pub(crate) fn events(&self) -> Vec<(String, Value)> {
        assert_eq!(self.status, 200, "{self:?}");
        let parse = |frame: &str| {
            let field = |name| frame.lines().find_map(|line| line.strip_prefix(name));
            let data = serde_json::from_str(field("data:")?).unwrap();
            Some((field("event:")?.trim().to_owned(), data))
        };
        self.text.split("\n\n").filter_map(parse).collect()
    }
}
