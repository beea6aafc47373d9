//! The page, compiled in. It is a client of the same routes as any other.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Nothing inline and nothing from elsewhere, so that stored text could not run even if it were markup.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),*) => { [$((concat!("/inspector/", $name), include_str!($name))),*] };
}

const FILES: [(&str, &str); 11] = files![
    "index.html",
    "style.css",
    "main.js",
    "api.js",
    "dom.js",
    "drawing.js",
    "question.js",
    "timeline.js",
    "chat.js",
    "reuse.js",
    "threads.js"
];

pub(crate) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    // Relative, since the router may be nested.
    let to = |place| get(axum::response::Redirect::temporary(place));
    let start = Router::new()
        .route("/", to("inspector/"))
        .route("/inspector", to("inspector/"));
    FILES.into_iter().fold(start, |router, (path, text)| {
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
        router.route(path.trim_end_matches("index.html"), get((headers, text)))
    })
}
