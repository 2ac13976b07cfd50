-- Both tables are the operator's. Their `tenant_id` is the default tenant's, and is part of what a secret is sealed to.

CREATE TABLE acme_account (
    id                 uuid PRIMARY KEY,
    tenant_id          uuid NOT NULL,
    -- The URL of the authority's directory.
    directory          text NOT NULL UNIQUE,
    sealed_credentials bytea NOT NULL
);

CREATE TABLE certificate (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL,
    directory   text NOT NULL,
    host        text NOT NULL,
    -- How many have been issued. The next two columns hold the last, in PEM.
    revision    bigint NOT NULL DEFAULT 0,
    chain       text,
    sealed_key  bytea,
    -- When a replica is to attend to it next. One that does moves this on first, which keeps the others away.
    due_at      bigint NOT NULL,
    is_leased   boolean NOT NULL DEFAULT false,
    -- When one last began to.
    attended_at bigint NOT NULL DEFAULT 0,
    -- Orders that have failed in a row, and why the last did.
    failures    bigint NOT NULL DEFAULT 0,
    last_error  text,
    -- During an order, the digest that the authority wants to be shown.
    challenge   bytea,
    UNIQUE (host, directory)
);
