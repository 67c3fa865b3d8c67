-- Times are microseconds since the Unix epoch, and states are their protobuf numbers. Names are
-- blobs, since they may hold NUL. `digest`, `scope` and `context` stand for names in indexes.

-- SQLite rewrites a row whole, so this one, which every commit changes, holds nothing large.
CREATE TABLE tasks (
    task INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    epoch INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    snapshot_seq INTEGER NOT NULL,
    state INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    due INTEGER,
    scope BLOB NOT NULL,
    context BLOB NOT NULL,
    namespace BLOB NOT NULL,
    tenant BLOB NOT NULL,
    owner BLOB NOT NULL,
    id BLOB NOT NULL
) STRICT;
CREATE INDEX tasks_by_scope ON tasks (scope, state, updated, id);
CREATE INDEX tasks_by_context ON tasks (context, state, updated, id);
CREATE INDEX tasks_due ON tasks (namespace, due) WHERE due IS NOT NULL;

CREATE TABLE snapshots (
    task INTEGER PRIMARY KEY,
    outline BLOB NOT NULL,
    artifacts BLOB NOT NULL
) STRICT;

CREATE TABLE notes (
    task INTEGER PRIMARY KEY,
    notes BLOB NOT NULL
) STRICT;

-- The events of one commit. `seq` is the number of the last.
CREATE TABLE batches (
    task INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    only_artifacts INTEGER NOT NULL,
    lines BLOB NOT NULL,
    UNIQUE (task, seq)
) STRICT;

-- `behind` says that the task has events after `delivered`.
CREATE TABLE hooks (
    task INTEGER NOT NULL,
    id BLOB NOT NULL,
    namespace BLOB NOT NULL,
    delivered INTEGER NOT NULL,
    behind INTEGER NOT NULL,
    waited INTEGER NOT NULL,
    due INTEGER NOT NULL,
    token INTEGER,
    settings BLOB NOT NULL,
    UNIQUE (task, id)
) STRICT;
CREATE INDEX hooks_due ON hooks (namespace, due) WHERE behind;

CREATE TABLE messages (
    digest BLOB PRIMARY KEY,
    task INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX messages_by_task ON messages (task);

-- How many tasks of a scope and state have `updated >> shift = bucket`.
CREATE TABLE counts (
    scope BLOB NOT NULL,
    shift INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    state INTEGER NOT NULL,
    tasks INTEGER NOT NULL,
    PRIMARY KEY (scope, shift, bucket, state)
) STRICT, WITHOUT ROWID;
