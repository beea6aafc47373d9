//! Reads scenarios on standard input, and prints a line of results for each. See `data/scenarios.md`.

use anyhow::bail;
use clap::Parser;
use stepgraph_tests::scenario::{Backend, play};

#[derive(Parser)]
struct Arguments {
    /// `memory`, `sled` or a `postgres://` URL
    #[arg(long, default_value = "memory")]
    checkpointer: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let backend = match Arguments::parse().checkpointer.as_str() {
        "memory" => Backend::Memory,
        "sled" => Backend::Sled,
        url if url.starts_with("postgres") => Backend::Shared(std::sync::Arc::new(
            stepgraph::PostgresCheckpointer::connect(url).await?,
        )),
        _ => bail!("the checkpointer is `memory`, `sled` or a `postgres://` URL"),
    };
    for line in std::io::stdin().lines() {
        let line = line?;
        if !line.trim().is_empty() {
            println!(
                "{}",
                serde_json::json!(play(&serde_json::from_str(&line)?, &backend).await?)
            );
        }
    }
    Ok(())
}
