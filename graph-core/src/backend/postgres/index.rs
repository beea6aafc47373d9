//! Building and reading the index of threads by their terms. Triggers in `index.sql` keep it up to
//! date, so a write needs no statement for it.

use super::convert::{to_bigint, to_micros};
use super::retry::{Param, RetryingPool};
use super::summaries::summary_or_placeholder;
use super::tags::tags_of;
use crate::checkpoint::Summary;
use crate::checkpoint::index::{IndexPage, IndexScan, SortBy};
use crate::checkpoint::terms::Term;
use crate::clock::Time;
use crate::error::Result;

/// How many threads one statement adds while the index is built. It holds a lock for each.
const BUILD_BATCH_SIZE: i64 = 200;

/// Adds every thread to the index, unless that has been done. Several processes may do so at once.
pub(super) async fn build(pool: &RetryingPool) -> Result<()> {
    let is_built = "SELECT count(*) FROM stepgraph_index_state WHERE is_built";
    if pool.query_number(is_built, &[]).await? > 0 {
        return Ok(());
    }
    pool.query("SELECT stepgraph_begin_index()", &[]).await?;
    let mut after = String::new();
    loop {
        let sql = "SELECT id, summary FROM stepgraph_threads WHERE id > $1 ORDER BY id LIMIT $2";
        let rows = pool.query(sql, &[&after, &BUILD_BATCH_SIZE]).await?;
        let Some(last) = rows.last() else { break };
        after = last.get(0);
        let summaries: Vec<_> = rows.iter().map(summary_or_placeholder).collect();
        update_tags(pool, &summaries).await?;
        add(pool, &summaries).await?;
    }
    let finish = "UPDATE stepgraph_index_state SET is_built = true";
    pool.query(finish, &[]).await.map(drop)
}

/// Adds threads with the creation times in their summaries, which the triggers cannot read. It does
/// nothing if there is no index.
pub(super) async fn add(pool: &RetryingPool, summaries: &[Summary]) -> Result<()> {
    let sql = "SELECT stepgraph_index_thread(id, created)
        FROM unnest($1::text[], $2::bigint[]) AS given (id, created)
        WHERE EXISTS (SELECT FROM stepgraph_index_state)";
    let ids: Vec<_> = summaries.iter().map(Summary::id).collect();
    let times = summaries.iter().map(Summary::created_at);
    let times: Vec<_> = times.map(to_micros).collect();
    pool.query(sql, &[&ids, &times]).await.map(drop)
}

/// Returns `None` if the index has not been built.
pub(super) async fn scan(pool: &RetryingPool, scan: &IndexScan) -> Result<Option<IndexPage>> {
    // With an index, the join gives at least one row, which is of nulls if nothing was found.
    let sql = "SELECT found.* FROM stepgraph_index_state
        LEFT JOIN stepgraph_scan_index($1, $2, $3, $4, $5, $6) AS found ON true WHERE is_built";
    let terms = scan.terms().iter().map(|term| term.to_be_bytes().to_vec());
    let terms: Vec<_> = terms.collect();
    let column = match scan.sort_by {
        SortBy::Created => "created",
        SortBy::Updated => "updated",
    };
    let (time, id) = match &scan.after {
        Some((time, id)) => (to_bigint(time.0), id.as_str()),
        None if scan.is_ascending => (i64::MIN, ""),
        None => (i64::MAX, ""),
    };
    let limit = to_bigint(scan.limit as u64);
    let params: [Param<'_>; 6] = [&terms, &column, &scan.is_ascending, &time, &id, &limit];
    let rows = pool.query(sql, &params).await?;

    let mut found = Vec::new();
    for row in &rows {
        if let Some(time) = row.get::<_, Option<i64>>(0) {
            let terms = row.get::<_, Vec<&[u8]>>(2).into_iter();
            let terms = terms.filter_map(|bytes| bytes.try_into().ok());
            let position = (Time(time as u64), row.get(1));
            found.push((position, terms.map(Term::from_be_bytes).collect()));
        }
    }
    Ok((!rows.is_empty()).then(|| scan.page(found)))
}

/// Gives rows of format 1 the tags that the index needs, unless they have been written since.
async fn update_tags(pool: &RetryingPool, summaries: &[Summary]) -> Result<()> {
    let sql = "UPDATE stepgraph_threads AS stored SET tags = given.tags
        FROM (SELECT id, writer, array_agg(tag ORDER BY place) AS tags
            FROM unnest($1::text[], $2::bigint[], $3::bytea[])
                WITH ORDINALITY AS one (id, writer, tag, place)
            GROUP BY id, writer) AS given
        WHERE stored.id = ANY ($1) AND stored.id = given.id AND stored.writer = given.writer
            AND NOT stored.tags @> given.tags";
    let mut ids = Vec::new();
    let mut writers = Vec::new();
    let mut tags = Vec::new();
    for summary in summaries {
        for tag in tags_of(summary) {
            ids.push(summary.id());
            writers.push(to_bigint(summary.tip().writer()));
            tags.push(tag);
        }
    }
    pool.query(sql, &[&ids, &writers, &tags]).await.map(drop)
}
