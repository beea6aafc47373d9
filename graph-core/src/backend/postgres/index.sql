-- The index of threads by their terms. `checkpoint/index.rs` defines it, and what is computed here
-- must agree with that file and with `checkpoint/terms.rs`.

-- One row for each term of each thread.
CREATE TABLE stepgraph_index (
    id text COLLATE "C",
    term bytea,
    created bigint NOT NULL,
    updated bigint NOT NULL,
    PRIMARY KEY (id, term)
);
CREATE INDEX stepgraph_index_by_created ON stepgraph_index (term, created, id);
CREATE INDEX stepgraph_index_by_updated ON stepgraph_index (term, updated, id);

-- Writes keep the index up to date only if this table has its one row.
CREATE TABLE stepgraph_index_state (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    is_built boolean NOT NULL DEFAULT false
);

CREATE FUNCTION stepgraph_term(name text) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT substr(sha256(convert_to(name, 'UTF8')), 1, 8)
$$;

CREATE FUNCTION stepgraph_begin_index() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- This waits for the writes that have found no index, so that the build sees them.
    LOCK TABLE stepgraph_threads IN SHARE MODE;
    INSERT INTO stepgraph_index_state DEFAULT VALUES ON CONFLICT DO NOTHING;
END $$;

-- Makes the rows of the thread that the log `log_id` is part of agree with its summaries. No column
-- has a thread's creation time, so it is the earliest time that was ever seen or given here.
CREATE FUNCTION stepgraph_index_thread(log_id text, created_by bigint) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    thread text COLLATE "C" := log_id;
    part record;
    graph_name text;
    activity text := 'idle';
    terms bytea[] := '{}';
    first_time bigint := created_by;
    last_time bigint;
    stored record;
BEGIN
    IF starts_with(log_id, E'\x01queue:') OR starts_with(log_id, E'\x01details:') THEN
        thread := substr(log_id, strpos(log_id, ':') + 1);
    ELSIF starts_with(log_id, E'\x01') THEN
        RETURN;
    END IF;
    -- Of two writes to the thread's logs, the second must see the first.
    PERFORM pg_advisory_xact_lock(hashtext('stepgraph_index'), hashtext(thread));

    -- The thread's own log sorts last and its queue second, and a later part overrules an earlier.
    FOR part IN
        SELECT id, graph, phase, updated, tags FROM stepgraph_threads
        WHERE id = ANY (ARRAY[E'\x01details:' || thread, E'\x01queue:' || thread, thread])
        ORDER BY id
    LOOP
        first_time := least(first_time, part.updated);
        IF starts_with(part.id, E'\x01queue:') THEN
            CONTINUE WHEN part.phase = 'done';
            activity := 'busy';
        ELSIF part.id = thread AND activity <> 'busy' THEN
            activity := CASE
                WHEN part.phase IN ('running', 'drained', 'queued') THEN 'busy'
                WHEN part.phase IN ('paused', 'failed') THEN part.phase
                ELSE 'idle' END;
        END IF;
        graph_name := CASE WHEN part.id = thread THEN part.graph
            ELSE substr(part.graph, strpos(part.graph, ':') + 1) END;
        last_time := greatest(last_time, part.updated);
        terms := terms || part.tags[:coalesce(array_position(part.tags, '') - 1, cardinality(part.tags))];
    END LOOP;
    IF last_time IS NULL THEN
        DELETE FROM stepgraph_index WHERE id = thread;
        RETURN;
    END IF;

    terms := terms || stepgraph_term('activity:' || activity) || stepgraph_term('graph:' || graph_name);
    IF strpos(thread, '/') > 0 THEN
        terms := terms || stepgraph_term('group:' || split_part(thread, '/', 1));
    END IF;
    SELECT ARRAY(SELECT DISTINCT substr(tag, 1, 8) FROM unnest(terms) AS tag ORDER BY 1) AS terms,
        array_agg(term ORDER BY term) AS old_terms, min(created) AS created, min(updated) AS updated
        INTO stored FROM stepgraph_index WHERE id = thread;
    first_time := least(first_time, stored.created);
    IF stored.old_terms = stored.terms AND stored.created = first_time
        AND (stored.updated = last_time OR activity = 'busy') THEN
        RETURN;
    END IF;

    IF stored.old_terms IS NOT NULL THEN
        DELETE FROM stepgraph_index WHERE id = thread;
    END IF;
    INSERT INTO stepgraph_index SELECT thread, unnest(stored.terms), first_time, last_time;
END $$;

CREATE FUNCTION stepgraph_index_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM stepgraph_index_state) THEN
        PERFORM stepgraph_index_thread(coalesce(NEW.id, OLD.id), NULL);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER stepgraph_index_rows AFTER INSERT OR DELETE ON stepgraph_threads
    FOR EACH ROW EXECUTE FUNCTION stepgraph_index_write();

-- The supersteps of a run do not fire it.
CREATE TRIGGER stepgraph_index_updates AFTER UPDATE ON stepgraph_threads
    FOR EACH ROW WHEN (OLD.phase <> NEW.phase OR OLD.tags <> NEW.tags OR OLD.graph <> NEW.graph
        OR (NEW.phase <> 'running' AND OLD.updated <> NEW.updated))
    EXECUTE FUNCTION stepgraph_index_write();

-- Returns the next `most` threads in the list of each term, with all of their terms. The settings
-- make the planner walk each list in order, however long it believes the list to be.
CREATE FUNCTION stepgraph_scan_index(
    wanted bytea[], time_column text, is_ascending boolean, after_time bigint, after_id text, most bigint
) RETURNS TABLE (found_time bigint, found_id text, found_terms bytea[]) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT listed.%1$I, listed.id, ARRAY(SELECT term FROM stepgraph_index WHERE id = listed.id)
        FROM unnest($1) AS wanted (term), LATERAL (
            SELECT %1$I, id FROM stepgraph_index
            WHERE term = wanted.term AND (%1$I, id) %2$s ($2, $3)
            ORDER BY %1$I %3$s, id %3$s LIMIT $4) AS listed',
        time_column,
        CASE WHEN is_ascending THEN '>' ELSE '<' END,
        CASE WHEN is_ascending THEN 'ASC' ELSE 'DESC' END
    ) USING wanted, after_time, after_id, most;
END $$;
