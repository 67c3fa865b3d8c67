-- Null if there is no such task, and false if it has too many.
CREATE FUNCTION a2akit.put_hook(of_task bytea, hook bytea, new_settings bytea, most bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    stored record;
BEGIN
    PERFORM a2akit.be_durable();
    SELECT namespace, seq INTO stored FROM a2akit.tasks WHERE digest = of_task FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    IF (SELECT count(*) >= most AND count(*) FILTER (WHERE id = hook) = 0
        FROM a2akit.hooks WHERE digest = of_task)
    THEN
        RETURN false;
    END IF;
    UPDATE a2akit.tasks SET has_hooks = true WHERE digest = of_task;
    PERFORM a2akit.save_hook(of_task, hook, new_settings, stored.namespace, stored.seq);
    RETURN true;
END $$;

-- No row if there is no such task, and one of nulls if it has no webhook.
CREATE FUNCTION a2akit.hooks_of(of_task bytea) RETURNS TABLE (id bytea, settings bytea)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT h.id, h.settings FROM a2akit.tasks LEFT JOIN a2akit.hooks h USING (digest)
    WHERE digest = of_task ORDER BY 1;
END $$;

CREATE FUNCTION a2akit.remove_hook(of_task bytea, hook bytea) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM a2akit.be_durable();
    PERFORM FROM a2akit.tasks WHERE digest = of_task FOR UPDATE;
    DELETE FROM a2akit.hooks WHERE digest = of_task AND id = hook;
    UPDATE a2akit.tasks SET has_hooks = EXISTS (SELECT FROM a2akit.hooks WHERE digest = of_task)
    WHERE digest = of_task;
    RETURN FOUND;
END $$;

-- A sender's records do not wait for the disk: if one is lost, some events are posted again.
CREATE FUNCTION a2akit.lease_hooks(in_namespace bytea, new_token bigint, hold bigint, most bigint)
RETURNS TABLE (
    tenant bytea, owner bytea, task_id bytea, id bytea, settings bytea,
    delivered bigint, waited bigint
) LANGUAGE plpgsql AS $$
DECLARE
    now bigint := a2akit.now();
    free record;
BEGIN
    SET LOCAL synchronous_commit = off;
    FOR free IN
        SELECT h.digest, h.id FROM a2akit.hooks h
        WHERE behind AND namespace = in_namespace AND due <= now
        ORDER BY due LIMIT most FOR UPDATE SKIP LOCKED
    LOOP
        UPDATE a2akit.hooks h SET token = new_token, due = now + hold
        WHERE h.digest = free.digest AND h.id = free.id
        RETURNING h.id, h.settings, h.delivered, h.waited INTO id, settings, delivered, waited;
        SELECT t.tenant, t.owner, t.id INTO tenant, owner, task_id
        FROM a2akit.tasks t WHERE t.digest = free.digest;
        RETURN NEXT;
    END LOOP;
END $$;

CREATE FUNCTION a2akit.settle_hook(
    of_task bytea, hook bytea, held_under bigint, now_delivered bigint, now_waited bigint,
    due_in bigint, lets_go boolean, OUT last_seq bigint
) LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL synchronous_commit = off;
    UPDATE a2akit.hooks SET
        delivered = now_delivered,
        waited = now_waited,
        due = a2akit.now() + due_in,
        token = CASE WHEN NOT lets_go THEN token END
    WHERE digest = of_task AND id = hook AND token = held_under
    RETURNING seq INTO last_seq;
END $$;
