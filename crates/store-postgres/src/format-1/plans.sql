-- Every statement has an index made for it. It is planned once in a session, and a plan that was
-- made while the tables were small must stay right as they grow.
--
-- A call gives up on a lock before its client gives up on the call. Otherwise abandoned sessions
-- would pile up behind a long lock, and take all of the server's connections.
DO $$
DECLARE
    routine text;
BEGIN
    FOR routine IN
        SELECT oid::regprocedure FROM pg_proc
        WHERE pronamespace = 'a2akit'::regnamespace
            AND proname NOT IN ('now', 'be_durable', 'tally', 'save_hook')
    LOOP
        EXECUTE format(
            'ALTER FUNCTION %s SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
             SET enable_bitmapscan = off SET jit = off SET max_parallel_workers_per_gather = 0
             SET lock_timeout = 4000',
            routine);
    END LOOP;
END $$;
