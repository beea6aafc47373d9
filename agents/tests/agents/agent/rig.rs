//! An agent with a payment tool, and a record of what really ran.

use std::sync::Arc;

use parking_lot::Mutex;
use stepgraph::{MemoryCheckpointer, Thread};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::model::{Chat, Message, Role, Scripted};
use stepgraph_agents::tool::{Tool, ToolContext};

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pay {
    cents: u64,
}

/// What outlasts a deploy: the database, and the payments that the bank has made.
#[derive(Clone, Default)]
pub(super) struct Bank {
    pub database: MemoryCheckpointer,
    payments: Arc<Mutex<Vec<u64>>>,
}

impl Bank {
    /// A payment of 0 hangs.
    pub(super) fn pay(&self) -> Tool {
        let payments = self.payments.clone();
        Tool::from_fn("pay", "Pays", |Pay { cents }, _: ToolContext| async move {
            payments.lock().push(cents);
            if cents == 0 {
                std::future::pending::<()>().await;
            }
            Ok(format!("paid {cents}"))
        })
    }

    pub(super) fn payments(&self) -> Vec<u64> {
        self.payments.lock().clone()
    }

    pub(super) fn deploy(&self, agent: Agent) -> Result<Thread<Dialogue>> {
        self.deploy_on("t", agent)
    }

    pub(super) fn deploy_on(&self, thread: &str, agent: Agent) -> Result<Thread<Dialogue>> {
        let graph = agent.build("agent")?;
        Ok(graph
            .with_checkpointer(self.database.clone())
            .thread(thread))
    }
}

/// A model that gives `reply` to a person, and "Done." to a tool's result.
pub(super) fn replying(reply: Message) -> Scripted {
    Scripted::from_fn(move |request| match request.messages.last().unwrap().role {
        Role::Tool => Ok(Message::assistant("Done.")),
        _ => Ok(reply.clone()),
    })
}

/// An agent, with no tools yet, whose model pays these amounts.
pub(super) fn paying(amounts: &[u64]) -> Agent {
    let calls = amounts
        .iter()
        .map(|cents| ("pay", json!({ "cents": cents })));
    Agent::new(Chat::new(replying(super::calling(calls))))
}
