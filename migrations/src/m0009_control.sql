-- JSON. Null while all is as by default.
ALTER TABLE agent ADD COLUMN controls text;
ALTER TABLE endpoint ADD COLUMN controls text;

-- Counts the tasks that fall under a limit or a rule, in the commits that change them. The scope is an agent, an
-- endpoint or a tenant. An agent's or endpoint's row without a caller counts all its callers.
CREATE TABLE workload (
    scope_id       uuid NOT NULL,
    caller_id      text NOT NULL,
    tenant_id      uuid NOT NULL,
    at_work        bigint NOT NULL DEFAULT 0,
    queued         bigint NOT NULL DEFAULT 0,
    -- Those of `queued` that answer a question.
    queued_answers bigint NOT NULL DEFAULT 0,
    unapproved     bigint NOT NULL DEFAULT 0,
    -- A caller's place among those who wait. Without a caller, the last number given out.
    position       bigint NOT NULL DEFAULT 0,
    -- The tasks counted against quotas in the day and in the month that end at these times.
    day_ends_at    bigint NOT NULL DEFAULT 0,
    day_tasks      bigint NOT NULL DEFAULT 0,
    month_ends_at  bigint NOT NULL DEFAULT 0,
    month_tasks    bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (scope_id, caller_id)
);
CREATE INDEX workload_by_position ON workload (scope_id, (queued_answers = 0), position)
    WHERE queued > 0 AND caller_id <> '';

-- The tasks whose latest message has not been let through to their agent.
CREATE TABLE waiting_task (
    task_id     uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL,
    target_id   uuid NOT NULL,
    caller_id   text NOT NULL,
    waiting_for text NOT NULL,
    -- Among its caller's tasks in the queue. An answer's is below zero.
    position    bigint NOT NULL
);
CREATE INDEX waiting_task_by_position ON waiting_task (target_id, caller_id, position) WHERE waiting_for = 'queue';
CREATE INDEX waiting_task_by_tenant ON waiting_task (tenant_id, waiting_for, task_id);

CREATE TABLE content_check (
    id              uuid PRIMARY KEY,
    tenant_id       uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    name            text NOT NULL,
    -- These two are as an endpoint's.
    remote          text NOT NULL,
    sealed_auth     bytea NOT NULL,
    stages          text NOT NULL,
    timeout_seconds bigint NOT NULL,
    created_at      bigint NOT NULL,
    updated_at      bigint NOT NULL,
    UNIQUE (tenant_id, name)
);

-- What the tasks that began on a day, and have ended, came to. A task is added in the commit that ends it.
CREATE TABLE usage (
    tenant_id   uuid NOT NULL,
    -- Days since 1970, in UTC.
    day         bigint NOT NULL,
    target_id   uuid NOT NULL,
    caller_name text NOT NULL,
    -- Each process on PostgreSQL has its own rows, so that replicas never wait for each other here.
    writer      uuid NOT NULL,
    target_name text NOT NULL,
    target_kind text NOT NULL,
    tasks       bigint NOT NULL,
    completed   bigint NOT NULL,
    failed      bigint NOT NULL,
    working_ms  bigint NOT NULL,
    bytes_in    bigint NOT NULL,
    bytes_out   bigint NOT NULL,
    PRIMARY KEY (tenant_id, day, target_id, caller_name, writer)
);

-- What a tenant's `alert_url` has yet to be told. A row is added in the commit that causes it.
CREATE TABLE alert (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL,
    event       text NOT NULL,
    target_name text NOT NULL,
    is_endpoint boolean NOT NULL,
    -- A caller's name, or a remote's last error.
    detail      text NOT NULL,
    task_id     uuid,
    attempts    bigint NOT NULL,
    due_at      bigint NOT NULL
);
CREATE INDEX alert_by_due ON alert (due_at);

-- Whether the last alert said that the remote is failing, and when one was last raised.
ALTER TABLE contact ADD COLUMN is_announced_failing boolean NOT NULL DEFAULT false;
ALTER TABLE contact ADD COLUMN announced_at bigint NOT NULL DEFAULT 0;
