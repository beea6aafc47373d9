//! `stepgraph migrate`, which prepares a database for servers whose role may not create tables.

use anyhow::{Result, ensure};

use crate::database::{IfMissing, Location};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Let this PostgreSQL role use the tables; may be repeated
    #[arg(long, value_name = "ROLE")]
    grant: Vec<String>,
    #[command(flatten)]
    location: Location,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { grant, location } = arguments;
    ensure!(
        grant.is_empty() || location.is_postgres()?,
        "--grant needs a postgres:// URL in --db"
    );
    // Opening a database is what creates or upgrades it.
    let database = location.open(IfMissing::Create).await?;
    output::print("the database is up to date")?;
    if let Some(postgres) = &database.postgres {
        for role in &grant {
            postgres.grant(role).await?;
            output::print(format_args!("{role} may use its tables"))?;
        }
    }
    Ok(())
}
