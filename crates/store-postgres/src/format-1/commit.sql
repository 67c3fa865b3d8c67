-- Each operation is one function, and so one round trip, and no lock is held while the server
-- waits for a client. Locks are taken in one order: messages, tasks by digest, webhooks, counts.

CREATE FUNCTION a2akit.now() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (extract(epoch FROM statement_timestamp()) * 1000000)::bigint
$$;

-- A database that is tuned for other data must not lose an acknowledged task. A setting that waits
-- for a standby is left as it is.
CREATE FUNCTION a2akit.be_durable() RETURNS text LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'
$$;

-- With no `fence_epoch` the task must be new, and `scope` to `id` are there.
CREATE TYPE a2akit.change AS (
    digest bytea, fence_epoch bigint, fence_seq bigint, epoch bigint, state integer, ends boolean,
    updated bigint, due_in bigint, events bigint, only_artifacts boolean, lines bytea,
    outline bytea, artifacts bytea, notes bytea, hook bytea, settings bytea, message bytea,
    scope bytea, context bytea, namespace bytea, tenant bytea, owner bytea, id bytea
);

CREATE TYPE a2akit.counted AS (scope bytea, state integer, updated bigint, lane integer);

CREATE FUNCTION a2akit.tally(counted a2akit.counted[], sign integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO a2akit.counts AS old (scope, shift, bucket, state, lane, tasks)
    SELECT c.scope, s.shift, c.updated >> s.shift, c.state, c.lane, sign * count(*)
    FROM unnest(counted) c, (VALUES (20), (29), (38)) s (shift)
    GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT ON CONSTRAINT counts_pkey DO UPDATE SET tasks = old.tasks + excluded.tasks;
END $$;

-- A new webhook starts after event `at_seq`, and a replaced one stays where it is.
CREATE FUNCTION a2akit.save_hook(
    of_task bytea, hook bytea, new_settings bytea, in_namespace bytea, at_seq bigint
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO a2akit.hooks (digest, id, namespace, seq, delivered, waited, due, settings)
    VALUES (of_task, hook, in_namespace, at_seq, at_seq, 0, a2akit.now(), new_settings)
    ON CONFLICT (digest, id) DO UPDATE
    SET waited = 0, due = excluded.due, token = NULL, settings = excluded.settings;
END $$;

-- A row for each change: with `new_seq` if it was made, with `original` if its message already
-- has a task, and with neither if its fence did not hold.
CREATE FUNCTION a2akit.commit(changes a2akit.change[])
RETURNS TABLE (new_seq bigint, hooked boolean, original bytea) LANGUAGE plpgsql AS $$
DECLARE
    c a2akit.change;
    now bigint := a2akit.now();
    own_lane integer := pg_current_xact_id()::text::bigint % 8;
    unused bytea[];
    ended a2akit.counted[];
    uncounted boolean;
    stored record;
BEGIN
    PERFORM a2akit.be_durable();
    WITH reserved AS (
        INSERT INTO a2akit.messages
        SELECT u.message, u.digest FROM unnest(changes) u WHERE u.message IS NOT NULL ORDER BY 1
        ON CONFLICT DO NOTHING RETURNING message
    ) SELECT coalesce(array_agg(message), '{}') INTO unused FROM reserved;

    FOREACH c IN ARRAY changes LOOP
        new_seq := NULL;
        hooked := false;
        original := NULL;
        IF c.message IS NOT NULL AND c.message <> ALL (unused) THEN
            SELECT epoch, seq INTO stored FROM a2akit.tasks WHERE digest = c.digest;
            IF stored.epoch IS NOT DISTINCT FROM c.fence_epoch
                AND coalesce(stored.seq = c.fence_seq, true)
            THEN
                original := a2akit.sent(c.message);
                IF original IS NULL THEN
                    RAISE serialization_failure USING MESSAGE = 'a task was purged meanwhile';
                END IF;
            END IF;
            RETURN NEXT;
            CONTINUE;
        END IF;

        uncounted := c.ends;
        IF c.fence_epoch IS NULL THEN
            INSERT INTO a2akit.tasks (
                epoch, seq, snapshot_seq, updated, due, state, lane, has_hooks, digest, scope,
                context, namespace, tenant, owner, id, outline, artifacts, notes
            ) VALUES (
                c.epoch, c.events, c.events, c.updated, now + c.due_in, c.state,
                CASE WHEN c.ends THEN own_lane END, c.hook IS NOT NULL, c.digest, c.scope,
                c.context, c.namespace, c.tenant, c.owner, c.id, c.outline, c.artifacts,
                coalesce(c.notes, '')
            ) ON CONFLICT DO NOTHING
            RETURNING task, seq, has_hooks, namespace, scope, updated INTO stored;
        ELSE
            -- An ended task may still get a snapshot, and must not be counted again.
            IF c.ends THEN
                SELECT lane IS NULL INTO uncounted FROM a2akit.tasks WHERE digest = c.digest FOR UPDATE;
            END IF;
            UPDATE a2akit.tasks SET
                epoch = c.epoch,
                seq = seq + c.events,
                snapshot_seq = CASE WHEN c.outline IS NULL THEN snapshot_seq ELSE seq + c.events END,
                updated = coalesce(c.updated, updated),
                due = now + c.due_in,
                state = c.state,
                lane = coalesce(lane, CASE WHEN c.ends THEN own_lane END),
                has_hooks = has_hooks OR c.hook IS NOT NULL,
                outline = coalesce(c.outline, outline),
                artifacts = coalesce(c.artifacts, artifacts),
                notes = coalesce(c.notes, notes)
            WHERE digest = c.digest AND epoch = c.fence_epoch AND seq = coalesce(c.fence_seq, seq)
            RETURNING task, seq, has_hooks, namespace, scope, updated INTO stored;
        END IF;
        IF NOT FOUND THEN
            RETURN NEXT;
            CONTINUE;
        END IF;

        new_seq := stored.seq;
        hooked := stored.has_hooks;
        IF c.hook IS NOT NULL THEN
            PERFORM a2akit.save_hook(c.digest, c.hook, c.settings, stored.namespace, new_seq - c.events);
        END IF;
        IF c.events > 0 THEN
            INSERT INTO a2akit.batches VALUES (stored.task, new_seq, c.only_artifacts, c.lines);
            IF hooked THEN
                UPDATE a2akit.hooks SET seq = new_seq WHERE digest = c.digest;
            END IF;
        END IF;
        IF c.message IS NOT NULL THEN
            unused := array_remove(unused, c.message);
            UPDATE a2akit.messages SET digest = c.digest
            WHERE message = c.message AND digest <> c.digest;
        END IF;
        IF uncounted THEN
            ended := ended || (stored.scope, c.state, stored.updated, own_lane)::a2akit.counted;
        END IF;
        RETURN NEXT;
    END LOOP;

    IF unused <> '{}' THEN
        DELETE FROM a2akit.messages WHERE message = ANY (unused);
    END IF;
    IF ended IS NOT NULL THEN
        PERFORM a2akit.tally(ended, 1);
    END IF;
END $$;

CREATE FUNCTION a2akit.claim(in_namespace bytea, hold bigint, most bigint)
RETURNS TABLE (tenant bytea, owner bytea, id bytea, epoch bigint) LANGUAGE plpgsql AS $$
DECLARE
    now bigint := a2akit.now();
BEGIN
    RETURN QUERY UPDATE a2akit.tasks t SET due = now + hold
    WHERE digest = ANY (ARRAY(
        SELECT digest FROM a2akit.tasks
        WHERE namespace = in_namespace AND due_roughly <= now >> 22 AND due <= now
        ORDER BY due_roughly LIMIT most FOR UPDATE SKIP LOCKED
    ))
    RETURNING t.tenant, t.owner, t.id, t.epoch;
END $$;

CREATE FUNCTION a2akit.renew(digests bytea[], epochs bigint[], hold bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    held record;
    until bigint := a2akit.now() + hold;
BEGIN
    FOR held IN SELECT * FROM unnest(digests, epochs) u (digest, epoch) LOOP
        UPDATE a2akit.tasks SET due = until
        WHERE digest = held.digest AND epoch = held.epoch AND due IS NOT NULL;
    END LOOP;
END $$;

-- Looks at the next tasks by digest. `reached` is null once it has seen them all.
CREATE FUNCTION a2akit.purge(
    in_namespace bytea, of_owner bytea, ended_by bigint, after bytea,
    OUT deleted bytea[], OUT reached bytea
) LANGUAGE plpgsql AS $$
DECLARE
    seen record;
    doomed bytea[] := '{}';
    numbers bigint[];
    ended a2akit.counted[];
    one record;
BEGIN
    PERFORM a2akit.be_durable();
    FOR seen IN
        SELECT digest, namespace = in_namespace AND (
            owner = of_owner
            OR lane IS NOT NULL AND updated <= ended_by AND NOT (
                has_hooks AND coalesce(
                    (SELECT bool_or(behind) FROM a2akit.hooks h WHERE h.digest = t.digest), false))
        ) AS is_doomed
        FROM a2akit.tasks t WHERE digest > after ORDER BY digest LIMIT 20000
    LOOP
        reached := seen.digest;
        IF seen.is_doomed THEN
            doomed := doomed || seen.digest;
            EXIT WHEN cardinality(doomed) = 500;
        END IF;
    END LOOP;

    PERFORM FROM a2akit.tasks WHERE digest = ANY (doomed) ORDER BY digest FOR UPDATE;
    WITH gone AS (
        DELETE FROM a2akit.tasks WHERE digest = ANY (doomed)
        RETURNING digest, task, scope, state, updated, lane
    )
    SELECT coalesce(array_agg(digest), '{}'), array_agg(task),
        array_agg((scope, state, updated, lane)::a2akit.counted) FILTER (WHERE lane IS NOT NULL)
    INTO deleted, numbers, ended FROM gone;
    DELETE FROM a2akit.batches WHERE task = ANY (numbers);
    DELETE FROM a2akit.hooks WHERE digest = ANY (deleted);
    DELETE FROM a2akit.messages WHERE digest = ANY (deleted);
    PERFORM a2akit.tally(ended, -1);
    FOR one IN SELECT * FROM unnest(ended), (VALUES (20), (29), (38)) s (shift) LOOP
        DELETE FROM a2akit.counts
        WHERE (scope, shift, bucket, state, lane, tasks)
            = (one.scope, one.shift, one.updated >> one.shift, one.state, one.lane, 0);
    END LOOP;
END $$;
