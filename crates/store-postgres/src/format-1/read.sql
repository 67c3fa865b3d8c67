-- These are STABLE, so each sees the database as of one moment.

CREATE TYPE a2akit.stored AS (
    id bytea, epoch bigint, seq bigint, state integer, updated bigint,
    outline bytea, artifacts bytea, tail bytea[], notes bytea
);

CREATE FUNCTION a2akit.load(of_task bytea, with_artifacts boolean, with_notes boolean)
RETURNS SETOF a2akit.stored LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT id, epoch, seq, state, updated, outline,
        CASE WHEN with_artifacts THEN artifacts ELSE '' END,
        CASE WHEN seq = snapshot_seq THEN '{}' ELSE ARRAY(
            SELECT lines FROM a2akit.batches b
            WHERE b.task = t.task AND b.seq > t.snapshot_seq
                AND (with_artifacts OR NOT only_artifacts)
            ORDER BY b.seq
        ) END,
        CASE WHEN with_notes THEN notes ELSE '' END
    FROM a2akit.tasks t WHERE digest = of_task;
END $$;

CREATE FUNCTION a2akit.logs(digests bytea[], afters bigint[], bytes bigint)
RETURNS TABLE (digest bytea, epoch bigint, seq bigint, batches bytea[], through bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    number bigint;
    after bigint;
    batch record;
    room bigint;
BEGIN
    FOR digest, epoch, seq, number, after IN
        SELECT t.digest, t.epoch, t.seq, t.task, u.after
        FROM unnest(digests, afters) u (digest, after),
            LATERAL (SELECT * FROM a2akit.tasks t WHERE t.digest = u.digest LIMIT 1) t
    LOOP
        batches := '{}';
        through := 0;
        room := bytes;
        IF seq > after THEN
            FOR batch IN
                SELECT b.seq, b.lines FROM a2akit.batches b
                WHERE b.task = number AND b.seq > after ORDER BY b.seq
            LOOP
                batches := array_append(batches, batch.lines);
                through := batch.seq;
                room := room - octet_length(batch.lines);
                EXIT WHEN room <= 0;
            END LOOP;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;

CREATE FUNCTION a2akit.sent(of_message bytea) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT id FROM a2akit.tasks
            WHERE digest = (SELECT digest FROM a2akit.messages WHERE message = of_message));
END $$;

-- An index has each state's tasks in order, so a page is the latest of each state's latest.
CREATE FUNCTION a2akit.latest(
    of_scope bytea, of_context bytea, states integer[], since bigint,
    below_updated bigint, below_id bytea, most bigint
) RETURNS bytea[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT t.digest FROM unnest(states) s (state), LATERAL (
            (SELECT digest, updated, id FROM a2akit.tasks
             WHERE of_context IS NULL AND scope = of_scope AND state = s.state
                 AND updated >= since AND (updated, id) < (below_updated, below_id)
             ORDER BY updated DESC, id DESC LIMIT most)
            UNION ALL
            (SELECT digest, updated, id FROM a2akit.tasks
             WHERE context = of_context AND state = s.state
                 AND updated >= since AND (updated, id) < (below_updated, below_id)
             ORDER BY updated DESC, id DESC LIMIT most)
        ) t
        ORDER BY t.updated DESC, t.id DESC LIMIT most
    );
END $$;

-- Unfinished tasks are counted one by one, and so are the ended ones in the rest of the second of
-- `since`. The others are in the later buckets of each size that share the next larger one with it.
CREATE FUNCTION a2akit.total(
    of_scope bytea, of_context bytea, states integer[], final_states integer[], since bigint
) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    never CONSTANT bigint := 9223372036854775807;
BEGIN
    IF of_context IS NOT NULL THEN
        RETURN (SELECT count(*) FROM a2akit.tasks
                WHERE context = of_context AND state = ANY (states) AND updated >= since);
    END IF;
    RETURN (
        SELECT sum((
            SELECT count(*) FROM a2akit.tasks
            WHERE scope = of_scope AND state = s.state AND updated >= since AND updated <= CASE
                WHEN s.state = ANY (final_states) THEN since | ((1 << 20) - 1) ELSE never END
        )) FROM unnest(states) s (state)
    ) + (
        SELECT coalesce(sum((
            SELECT sum(tasks) FROM a2akit.counts
            WHERE scope = of_scope AND shift = s.shift AND state = ANY (states)
                AND bucket > since >> s.shift AND bucket <= s.last
        )), 0)
        FROM (VALUES (20, (since >> 20) | 511), (29, (since >> 29) | 511), (38, never)) s (shift, last)
    );
END $$;
