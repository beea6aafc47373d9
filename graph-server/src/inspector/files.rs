//! Serves the files of the page.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Nothing inline and nothing from elsewhere, so that stored text could not run even if it were markup.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),*) => { [$((concat!("/inspector/", $name), include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "index.html",
    "style.css",
    "address.js",
    "api.js",
    "format.js",
    "live.js",
    "main.js",
    "mend.js",
    "options.js",
    "outbox.js",
    "queries.js",
    "resources.js",
    "state.js",
    "vdom.js",
    "views/chat.js",
    "views/composer.js",
    "views/controls.js",
    "views/difference.js",
    "views/form.js",
    "views/graph.js",
    "views/message.js",
    "views/question.js",
    "views/reuse.js",
    "views/schedules.js",
    "views/shell.js",
    "views/sidebar.js",
    "views/spans.js",
    "views/store.js",
    "views/thread.js",
    "views/timeline.js",
    "views/tree.js",
    "views/values.js",
    "views/waits.js"
];

pub(crate) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    // Relative, since the router may be nested.
    let redirect = |place| get(axum::response::Redirect::temporary(place));
    let mut router = Router::new()
        .route("/", redirect("inspector/"))
        .route("/inspector", redirect("inspector/"));
    for &(path, text) in FILES {
        let kind = match path.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => "text/html; charset=utf-8",
        };
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(path.trim_end_matches("index.html"), get((headers, text)));
    }
    router
}
