//! Shows other processes that this one is alive, so that they respect its claims.
//!
//! It holds an advisory lock on a connection of its own, which the server frees when the process
//! dies. Between a server restart and our reconnection we look dead and a run may be taken over.
//! That is safe: the old run's next write is refused.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::connect::Server;
use super::{bigint, failed};
use crate::error::Result;

pub(super) struct Presence {
    pub owner: u64,
    _holder: AbortOnDropHandle<()>,
}

impl Presence {
    pub(super) async fn announce(server: Server) -> Result<Self> {
        let owner = crate::random::token();
        let first = hold(&server, owner)
            .await
            .map_err(|error| failed("cannot connect to PostgreSQL", error))?;
        let keep_holding = async move {
            first.await;
            loop {
                match hold(&server, owner).await {
                    Ok(held) => held.await,
                    Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
                }
            }
        };
        Ok(Self {
            owner,
            _holder: AbortOnDropHandle::new(tokio::spawn(keep_holding)),
        })
    }
}

/// Takes the lock, and returns a future that ends when the lock is lost.
async fn hold(
    server: &Server,
    owner: u64,
) -> Result<impl Future<Output = ()> + use<>, tokio_postgres::Error> {
    let (client, connection) = server.config.connect(server.tls.clone()).await?;
    let connection = AbortOnDropHandle::new(tokio::spawn(connection));
    // Keepalives let the server notice within a minute that our machine is gone.
    let sql = format!(
        "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
         SELECT pg_advisory_lock({})",
        bigint(owner)
    );
    client.batch_execute(&sql).await?;
    Ok(async move {
        let _ = connection.await;
        drop(client);
    })
}
