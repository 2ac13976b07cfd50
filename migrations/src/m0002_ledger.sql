-- Times are milliseconds since 1970. JSON is text, since jsonb refuses \u0000.
-- No foreign keys lead to the directory: a task outlives its caller and its agent.

CREATE TABLE task (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL,
    caller_id   text NOT NULL,
    caller_name text NOT NULL,
    target_id   uuid NOT NULL,
    target_name text NOT NULL,
    target_kind text NOT NULL,
    context_id  text NOT NULL,
    origin      text NOT NULL,
    in_reply_to uuid,
    created_at  bigint NOT NULL,
    -- Digests by which a retry finds this task. Cleared when a later task takes them over.
    message_key uuid,
    label_key   uuid,
    -- Every write names the revision that it replaces, which fences out a writer that fell behind.
    revision    bigint NOT NULL,
    -- These five repeat what queries need from `progress`.
    state       text NOT NULL,
    status_at   bigint NOT NULL,
    due_at      bigint,
    holder      uuid,
    queued_at   bigint,
    progress    text NOT NULL,
    -- Retention has deleted its entries, and only admins and owners still see it.
    content_expired boolean NOT NULL DEFAULT false
);

CREATE UNIQUE INDEX task_by_message_key ON task (message_key) WHERE message_key IS NOT NULL;
CREATE UNIQUE INDEX task_by_label_key ON task (label_key) WHERE label_key IS NOT NULL;
CREATE INDEX task_by_tenant ON task (tenant_id, id);
CREATE INDEX task_by_target ON task (target_id, id);
-- Holds all that a count of a caller's tasks needs, so that the count reads no row.
CREATE INDEX task_by_caller ON task (caller_id, target_id, status_at, id, tenant_id)
    WHERE origin <> 'answer' AND NOT content_expired;
CREATE INDEX task_by_context ON task (caller_id, context_id, id);
CREATE INDEX task_by_thread ON task (caller_id, target_id, id) WHERE origin = 'mcp';
CREATE INDEX task_by_due ON task (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX task_by_holder ON task (holder) WHERE holder IS NOT NULL;
CREATE INDEX task_by_mailbox ON task (target_id, queued_at, id) WHERE queued_at IS NOT NULL;

-- What one revision added to a task. Only ever appended.
CREATE TABLE task_entry (
    task_id  uuid NOT NULL,
    revision bigint NOT NULL,
    body     text NOT NULL,
    PRIMARY KEY (task_id, revision)
);

-- A task's entries are its outbox; a webhook is a cursor over them.
CREATE TABLE webhook (
    task_id         uuid NOT NULL,
    id              text NOT NULL,
    tenant_id       uuid NOT NULL,
    sealed_config   bytea NOT NULL,
    latest_revision bigint NOT NULL,
    next_revision   bigint NOT NULL,
    next_event      bigint NOT NULL,
    failures        bigint NOT NULL,
    lease           bigint NOT NULL,
    due_at          bigint NOT NULL,
    PRIMARY KEY (task_id, id)
);

CREATE INDEX webhook_by_due ON webhook (due_at) WHERE next_revision <= latest_revision;

-- One lease per process spares a renewal per task.
CREATE TABLE replica (
    id          uuid PRIMARY KEY,
    alive_until bigint NOT NULL
);

-- One row, rewritten to find out whether the database takes writes.
CREATE TABLE health_probe (padding bytea);
INSERT INTO health_probe (padding) VALUES (NULL);
