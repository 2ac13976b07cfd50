-- Times are milliseconds since 1970. JSON is text, since jsonb refuses \u0000.

-- One row. Every change to the directory begins by raising `revision`, so changes take turns and commit in its order.
CREATE TABLE installation (
    id                 integer PRIMARY KEY CHECK (id = 1),
    revision           bigint NOT NULL,
    -- Of every key that may have sealed something, end to end.
    master_key_ids     bytea,
    -- Of the admin token that a start last installed, so that the next start does not bring back a revoked one.
    admin_token_digest bytea
);
INSERT INTO installation (id, revision) VALUES (1, 0);

CREATE TABLE tenant (
    id             uuid PRIMARY KEY,
    name           text NOT NULL UNIQUE,
    host           text NOT NULL UNIQUE,
    public_url     text NOT NULL,
    allow_networks text NOT NULL,
    settings       text NOT NULL,
    revision       bigint NOT NULL,
    created_at     bigint NOT NULL,
    updated_at     bigint NOT NULL
);
CREATE INDEX tenant_by_revision ON tenant (revision);

-- Tells the other replicas.
CREATE TABLE deleted_tenant (
    revision  bigint PRIMARY KEY,
    tenant_id uuid NOT NULL
);

CREATE TABLE signing_key (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    sealed_seed bytea NOT NULL,
    created_at  bigint NOT NULL
);
CREATE INDEX signing_key_by_tenant ON signing_key (tenant_id);

CREATE TABLE person (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    email      text NOT NULL,
    role       text NOT NULL,
    disabled   boolean NOT NULL,
    operator   boolean NOT NULL,
    created_at bigint NOT NULL,
    UNIQUE (tenant_id, email)
);
CREATE INDEX person_by_role ON person (tenant_id, role, id);

CREATE TABLE agent (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    name        text NOT NULL,
    kind        text NOT NULL,
    owner       text NOT NULL,
    exposed     boolean NOT NULL,
    allow_list  text NOT NULL,
    deduplicate boolean NOT NULL,
    description text,
    template    text,
    profile     text NOT NULL,
    remote      text,
    sealed_auth bytea,
    revision    bigint NOT NULL,
    created_at  bigint NOT NULL,
    updated_at  bigint NOT NULL,
    UNIQUE (tenant_id, name),
    -- Deferred, so that deleting a tenant may take its people before its agents.
    FOREIGN KEY (tenant_id, owner) REFERENCES person (tenant_id, email) DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX agent_by_owner ON agent (tenant_id, owner);
CREATE INDEX agent_by_revision ON agent (tenant_id, revision);

-- The names of deleted agents.
CREATE TABLE retired_name (
    tenant_id uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    name      text NOT NULL,
    revision  bigint NOT NULL,
    PRIMARY KEY (tenant_id, name)
);
CREATE INDEX retired_name_by_revision ON retired_name (tenant_id, revision);

-- An index of the allow-lists. A subject is an email address, an `@alias`, or `aauth:` and an identity's host.
CREATE TABLE mention (
    agent_id  uuid NOT NULL REFERENCES agent ON DELETE CASCADE,
    subject   text NOT NULL,
    tenant_id uuid NOT NULL,
    PRIMARY KEY (agent_id, subject)
);
CREATE INDEX mention_by_subject ON mention (tenant_id, subject);

CREATE TABLE embedding (
    agent_id  uuid PRIMARY KEY REFERENCES agent ON DELETE CASCADE,
    tenant_id uuid NOT NULL,
    digest    bytea NOT NULL,
    vector    bytea NOT NULL
);
CREATE INDEX embedding_by_tenant ON embedding (tenant_id);

CREATE TABLE api_key (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    digest       bytea NOT NULL UNIQUE,
    person       text,
    agent        text,
    scope        text NOT NULL,
    label        text,
    created_at   bigint NOT NULL,
    expires_at   bigint,
    last_used_at bigint,
    CHECK ((person IS NULL) <> (agent IS NULL)),
    FOREIGN KEY (tenant_id, person) REFERENCES person (tenant_id, email) ON DELETE CASCADE,
    FOREIGN KEY (tenant_id, agent) REFERENCES agent (tenant_id, name) ON DELETE CASCADE
);
CREATE INDEX api_key_by_tenant ON api_key (tenant_id, id);
CREATE INDEX api_key_by_person ON api_key (tenant_id, person);
CREATE INDEX api_key_by_agent ON api_key (tenant_id, agent);

CREATE TABLE endpoint (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    name        text NOT NULL,
    remote      text NOT NULL,
    sealed_auth bytea NOT NULL,
    agents      text,
    created_at  bigint NOT NULL,
    updated_at  bigint NOT NULL,
    UNIQUE (tenant_id, name)
);

CREATE TABLE contact (
    tenant_id       uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    target_id       uuid NOT NULL,
    last_contact_at bigint,
    last_error      text,
    last_error_at   bigint,
    PRIMARY KEY (tenant_id, target_id)
);

CREATE TABLE audit_entry (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    at           bigint NOT NULL,
    actor        text,
    key_id       uuid,
    address      text,
    action       text NOT NULL,
    target       text NOT NULL,
    agent_id     uuid,
    agent_name   text,
    value_before text,
    value_after  text
);
CREATE INDEX audit_entry_by_tenant ON audit_entry (tenant_id, id);
CREATE INDEX audit_entry_by_agent ON audit_entry (tenant_id, agent_name, id);

CREATE TABLE refusal (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    at         bigint NOT NULL,
    request_id uuid NOT NULL,
    identity   text,
    agent      text,
    cause      text NOT NULL
);
CREATE INDEX refusal_by_tenant ON refusal (tenant_id, id);

-- Signatures that have been used, kept until they would be too old anyway.
CREATE TABLE replay_id (
    tenant_id  uuid NOT NULL,
    digest     bytea NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (tenant_id, digest)
);
CREATE INDEX replay_id_by_expiry ON replay_id (expires_at);
