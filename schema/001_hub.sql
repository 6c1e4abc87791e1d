-- Format 1: the hub's own tables, on SQLite and PostgreSQL. hub/store/sql.h explains the words in braces.
-- The entities' tables are made from the mapping. Columns named *_us hold microseconds since 1970, in UTC.

CREATE TABLE navette_hub (
    format integer NOT NULL,
    uuid text NOT NULL
);

-- A number for each thing that the mapping names or once named. It outlives renames, and is never given twice.
CREATE TABLE navette_owner (
    id bigint PRIMARY KEY,
    kind text NOT NULL,       -- system, entity, field, binding, follower; retired, for a former system or column
    entity bigint NOT NULL,   -- Of a field, binding or follower; else 0.
    target bigint NOT NULL,   -- A binding's system, or the entity that a field refers to; else 0.
    name text NOT NULL,       -- Empty for a binding.
    sql_name text NOT NULL,   -- Its table or column, if it has one.
    type text NOT NULL,       -- A field's.
    last_id bigint NOT NULL DEFAULT 0 -- An entity's highest hub id ever.
) {compact};

CREATE TABLE navette_note (
    name text NOT NULL,
    owner bigint NOT NULL,
    value {bytes} NOT NULL,
    PRIMARY KEY (name, owner)
);

CREATE TABLE navette_queue (
    queue bigint NOT NULL,
    word bigint NOT NULL,
    bits bigint NOT NULL,     -- Bit n stands for the hub id 63 * word + n. Never 0.
    PRIMARY KEY (queue, word)
) {compact};

CREATE TABLE navette_match (
    entity bigint NOT NULL,
    hash bigint NOT NULL,
    hub_id bigint NOT NULL,
    PRIMARY KEY (entity, hash, hub_id)
) {compact};

-- Only the store writes here, as it keeps the next two tables in step.
CREATE TABLE navette_reject (
    id {serial},
    binding bigint NOT NULL,
    direction text NOT NULL,  -- import, export
    key {key},                -- Null for an insert.
    hub_id bigint,            -- Null for a row that has no record.
    state text NOT NULL,      -- open, dismissed; provisional: only a reminder, which is never shown
    reason text NOT NULL,
    field bigint,
    message text NOT NULL,
    row_hash bigint NOT NULL, -- A dismissed reject opens again when this changes.
    retry integer NOT NULL,   -- 1 if it was last put as provisional.
    matches {bytes},          -- Its rows in navette_reject_match.
    since_us bigint NOT NULL
);
CREATE UNIQUE INDEX navette_reject_key ON navette_reject (binding, key) WHERE direction = 'import';
CREATE INDEX navette_reject_record ON navette_reject (binding, hub_id) WHERE hub_id IS NOT NULL;
CREATE INDEX navette_reject_cause ON navette_reject (state, binding, direction, reason, id);
CREATE INDEX navette_reject_import ON navette_reject (binding, id) WHERE direction = 'import';
CREATE INDEX navette_reject_retry ON navette_reject (binding, id) WHERE retry = 1;

-- What GROUP BY would give on navette_reject. A total may be 0.
CREATE TABLE navette_reject_count (
    state text NOT NULL,
    binding bigint NOT NULL,
    direction text NOT NULL,
    reason text NOT NULL,
    total bigint NOT NULL,
    PRIMARY KEY (state, binding, direction, reason)
) {compact};

CREATE TABLE navette_reject_match (
    binding bigint NOT NULL,
    hash bigint NOT NULL,
    key {key} NOT NULL,
    PRIMARY KEY (binding, hash, key)
) {compact};

-- Here and in navette_conflict, ids rise with time, and values are the bytes of their canonical spelling.
CREATE TABLE navette_history (
    id {serial},
    entity bigint NOT NULL,
    hub_id bigint NOT NULL,
    at_us bigint NOT NULL,
    kind text NOT NULL,       -- change, link, linked, delete, revive, merge, split
    system bigint,            -- Null: the hub itself.
    field bigint,
    old_value {bytes},
    new_value {bytes}
);
CREATE INDEX navette_history_record ON navette_history (entity, hub_id);

CREATE TABLE navette_conflict (
    id {serial},
    entity bigint NOT NULL,
    hub_id bigint NOT NULL,
    at_us bigint NOT NULL,
    open integer NOT NULL,    -- 1 for a manual conflict that is not settled.
    field bigint,             -- Null when a delete lost.
    kept_system bigint,
    lost_system bigint,
    kept_value {bytes},
    lost_value {bytes}
);
CREATE INDEX navette_conflict_record ON navette_conflict (entity, hub_id);
CREATE INDEX navette_conflict_open ON navette_conflict (id) WHERE open = 1;

-- The rest belongs to hub/derive. In each, `owner` is a derived entity.

-- A few bytes for each record of an entity that it reads, for a range of hub ids.
CREATE TABLE navette_derived_page (
    owner bigint NOT NULL,
    shelf bigint NOT NULL,
    page bigint NOT NULL,
    cells {bytes} NOT NULL,
    PRIMARY KEY (owner, shelf, page)
);

-- Some values of keys, each with the rows that hold it.
CREATE TABLE navette_unify (
    owner bigint NOT NULL,
    digest {bytes} NOT NULL,  -- Of the first value.
    crowd bigint,             -- The number of its rows, if that is more than max_rows.
    holders {bytes} NOT NULL,
    PRIMARY KEY (owner, digest)
);
CREATE INDEX navette_unify_crowd ON navette_unify (owner, crowd) WHERE crowd IS NOT NULL;

-- The events of some whole sessions of one actor.
CREATE TABLE navette_session (
    owner bigint NOT NULL,
    actor {bytes} NOT NULL,   -- A digest.
    ended_us bigint NOT NULL,
    started_us bigint NOT NULL,
    open_us bigint,           -- The end of the first that is not closed.
    due_us bigint,            -- When `keep` is to be tested again.
    expires_id bigint,        -- One of them goes once this event has expired.
    events {bytes} NOT NULL,
    PRIMARY KEY (owner, actor, ended_us, started_us)
);
CREATE INDEX navette_session_open ON navette_session (owner, open_us) WHERE open_us IS NOT NULL;
CREATE INDEX navette_session_due ON navette_session (owner, due_us) WHERE due_us IS NOT NULL;
CREATE INDEX navette_session_expires ON navette_session (owner, expires_id) WHERE expires_id IS NOT NULL;

CREATE TABLE navette_segment_size (
    owner bigint NOT NULL,
    at_us bigint NOT NULL,
    members bigint NOT NULL,
    PRIMARY KEY (owner, at_us)
) {compact};

-- Where each member stands who has ever entered.
CREATE TABLE navette_journey (
    owner bigint NOT NULL,
    member bigint NOT NULL,
    step text,                -- Null once it has left.
    since_us bigint NOT NULL,
    due_us bigint,            -- The end of its wait.
    standing bigint NOT NULL, -- See hub/derive/departures.h.
    goals bigint NOT NULL,    -- How many times it has left in each way.
    exits bigint NOT NULL,
    ends bigint NOT NULL,
    PRIMARY KEY (owner, member)
) {compact};
CREATE INDEX navette_journey_due ON navette_journey (owner, due_us) WHERE due_us IS NOT NULL;
