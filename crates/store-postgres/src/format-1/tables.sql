-- Times are microseconds since the Unix epoch, and states are their protobuf numbers. Names are
-- bytes, since they may hold NUL. `digest`, `scope` and `context` stand for names in indexes.

CREATE TABLE a2akit.format (version integer NOT NULL);
INSERT INTO a2akit.format VALUES (0);

-- A commit of chunks leaves every indexed column as it is, and so writes to no index here. That is
-- why `due` is indexed only to about four seconds.
CREATE TABLE a2akit.tasks (
    task bigint GENERATED ALWAYS AS IDENTITY,
    epoch bigint NOT NULL,
    seq bigint NOT NULL,
    snapshot_seq bigint NOT NULL,
    updated bigint NOT NULL,
    due bigint,
    due_roughly bigint GENERATED ALWAYS AS (due >> 22) STORED,
    state integer NOT NULL,
    -- Where `counts` has the task, once it has ended.
    lane integer,
    has_hooks boolean NOT NULL,
    digest bytea PRIMARY KEY,
    scope bytea NOT NULL,
    context bytea NOT NULL,
    namespace bytea NOT NULL,
    tenant bytea NOT NULL,
    owner bytea NOT NULL,
    id bytea NOT NULL,
    outline bytea NOT NULL,
    artifacts bytea NOT NULL,
    notes bytea NOT NULL
) WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX tasks_by_scope ON a2akit.tasks (scope, state, updated, id);
CREATE INDEX tasks_by_context ON a2akit.tasks (context, state, updated, id);
CREATE INDEX tasks_due ON a2akit.tasks (namespace, due_roughly) WHERE due_roughly IS NOT NULL;

-- The events of one commit. `seq` is the number of the last.
CREATE TABLE a2akit.batches (
    task bigint,
    seq bigint,
    only_artifacts boolean NOT NULL,
    lines bytea NOT NULL,
    PRIMARY KEY (task, seq)
);

-- `seq` is a copy of the task's, so that a sender needs no lock on the task.
CREATE TABLE a2akit.hooks (
    seq bigint NOT NULL,
    delivered bigint NOT NULL,
    waited bigint NOT NULL,
    due bigint NOT NULL,
    token bigint,
    behind boolean GENERATED ALWAYS AS (delivered < seq) STORED,
    digest bytea,
    id bytea,
    namespace bytea NOT NULL,
    settings bytea NOT NULL,
    PRIMARY KEY (digest, id)
) WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX hooks_due ON a2akit.hooks (namespace, due) WHERE behind;

CREATE TABLE a2akit.messages (
    message bytea PRIMARY KEY,
    digest bytea NOT NULL
);
CREATE INDEX messages_by_task ON a2akit.messages (digest);

-- How many ended tasks of a scope and state have `updated >> shift = bucket`. Transactions that
-- overlap use different lanes, so that none waits for another's commit.
CREATE TABLE a2akit.counts (
    bucket bigint,
    tasks bigint NOT NULL,
    shift integer,
    state integer,
    lane integer,
    scope bytea,
    PRIMARY KEY (scope, shift, bucket, state, lane)
) WITH (fillfactor = 70);

-- Many times faster than the default, where the server was built with it.
DO $$ BEGIN
    ALTER TABLE a2akit.batches ALTER lines SET COMPRESSION lz4;
    ALTER TABLE a2akit.tasks ALTER outline SET COMPRESSION lz4, ALTER artifacts SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
END $$;
