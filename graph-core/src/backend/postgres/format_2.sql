-- Both indexes give their rows in the order in which a listing returns them, so that a listing
-- reads no more than its limit.
CREATE INDEX stepgraph_threads_by_phase ON stepgraph_threads (graph, phase, id);
DROP INDEX IF EXISTS stepgraph_threads_graph_phase_idx;
CREATE INDEX stepgraph_threads_by_wake ON stepgraph_threads (graph, wake, id) WHERE wake IS NOT NULL;

-- The transaction that last put an item. The default is set apart from the column, so that the
-- table is not rewritten.
ALTER TABLE stepgraph_items ADD COLUMN written bigint;
ALTER TABLE stepgraph_items ALTER COLUMN written SET DEFAULT txid_current();
CREATE INDEX stepgraph_items_by_written ON stepgraph_items (written);

-- One row for each recent conditional write that went through. A write that is repeated after a
-- lost connection finds its receipt. Without one it would find its own changes, and report that
-- its conditions had failed.
CREATE TABLE stepgraph_receipts (id bigint PRIMARY KEY, created timestamptz NOT NULL DEFAULT now());
CREATE INDEX stepgraph_receipts_by_age ON stepgraph_receipts (created);

-- Makes every change if every condition holds, and returns whether it did. The arrays have one
-- element for each key. A NULL in `expected` requires the key to be absent, and a NULL in
-- `new_values` removes it.
CREATE FUNCTION stepgraph_write_items(
    receipt bigint,
    keys bytea[],
    is_tested boolean[],
    expected bytea[],
    is_changed boolean[],
    new_values bytea[],
    expiries bigint[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    item record;
BEGIN
    INSERT INTO stepgraph_receipts (id) VALUES (receipt) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN true;
    END IF;

    FOR item IN
        SELECT * FROM unnest(keys, is_tested, expected, is_changed, new_values, expiries)
            AS given (key, is_tested, expected, is_changed, value, expires)
    LOOP
        IF item.is_tested THEN
            IF item.expected IS NULL THEN
                -- A missing row cannot be locked, but inserting it holds off other writers of the
                -- key until the end of the transaction, even once it is deleted again.
                INSERT INTO stepgraph_items VALUES (item.key, '') ON CONFLICT DO NOTHING;
            ELSE
                PERFORM FROM stepgraph_items WHERE key = item.key AND value = item.expected FOR UPDATE;
            END IF;
            IF NOT FOUND THEN
                RAISE SQLSTATE 'SG001';
            END IF;
        END IF;

        IF item.value IS NOT NULL THEN
            INSERT INTO stepgraph_items VALUES (item.key, item.value, item.expires)
                ON CONFLICT (key) DO UPDATE
                SET value = excluded.value, expires = excluded.expires, written = excluded.written;
        ELSIF item.is_changed OR item.expected IS NULL THEN
            DELETE FROM stepgraph_items WHERE key = item.key;
        END IF;
    END LOOP;

    -- Each write removes more old receipts than it adds. No write is repeated after ten minutes.
    DELETE FROM stepgraph_receipts WHERE id = ANY (ARRAY(
        SELECT id FROM stepgraph_receipts WHERE created < now() - interval '10 minutes'
        ORDER BY created LIMIT 8 FOR UPDATE SKIP LOCKED));
    RETURN true;
EXCEPTION WHEN SQLSTATE 'SG001' THEN
    -- Catching the error has undone everything above.
    RETURN false;
END $$;

-- The foreign key ran a query for each record that was added. Records are only added by a statement
-- that has locked their thread's row, so all that is needed of it is to delete them with the thread.
ALTER TABLE stepgraph_records DROP CONSTRAINT stepgraph_records_thread_fkey;
CREATE FUNCTION stepgraph_delete_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DELETE FROM %I.stepgraph_records WHERE thread = $1', TG_TABLE_SCHEMA) USING OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER stepgraph_delete_records AFTER DELETE ON stepgraph_threads
    FOR EACH ROW EXECUTE FUNCTION stepgraph_delete_records();
