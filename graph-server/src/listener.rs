//! Accepts connections, and closes those on which no request comes.
//!
//! `axum::serve` has no time limits, so silent connections could use up the process's descriptors.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long a connection is kept between requests. Load balancers commonly keep theirs for a minute,
/// and fail a request if the server closes first.
const KEEP_ALIVE: Duration = Duration::from_secs(75);

/// Serves until `stop` is cancelled and the responses under way have ended.
///
/// A new connection has `read_timeout` to send the headers of its first request.
pub(crate) async fn serve(
    mut listener: TcpListener,
    router: Router,
    read_timeout: Duration,
    stop: CancellationToken,
) {
    let connections = TaskTracker::new();
    // axum's `accept` waits and tries again when there are no descriptors left.
    while let Some((stream, _)) = stop
        .run_until_cancelled(Listener::accept(&mut listener))
        .await
    {
        connections.spawn(serve_connection(
            stream,
            router.clone(),
            read_timeout,
            stop.clone(),
        ));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn serve_connection(
    stream: TcpStream,
    router: Router,
    read_timeout: Duration,
    stop: CancellationToken,
) {
    // Events are small writes that must not wait for each other.
    let _ = stream.set_nodelay(true);
    let has_request = Arc::new(AtomicBool::new(false));
    let service = service_fn({
        let has_request = has_request.clone();
        let router = TowerToHyperService::new(router);
        move |request| {
            has_request.store(true, Ordering::Relaxed);
            router.call(request)
        }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(KEEP_ALIVE.max(read_timeout))
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = std::pin::pin!(connection);
    let stays_silent = async {
        tokio::time::sleep(read_timeout).await;
        if has_request.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    // A connection's error is its client's doing, and the client has seen it.
    tokio::select! {
        biased;
        _ = connection.as_mut() => {}
        () = stays_silent => {}
        () = stop.cancelled() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
