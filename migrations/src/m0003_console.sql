-- Times are milliseconds since 1970.

CREATE TABLE password (
    person_id uuid PRIMARY KEY REFERENCES person ON DELETE CASCADE,
    tenant_id uuid NOT NULL,
    -- argon2id, as a PHC string.
    hash      text NOT NULL
);

-- A link that sets a password, once. A person's new one replaces the last.
CREATE TABLE invitation (
    person_id  uuid PRIMARY KEY REFERENCES person ON DELETE CASCADE,
    tenant_id  uuid NOT NULL,
    digest     bytea NOT NULL UNIQUE,
    expires_at bigint NOT NULL
);

CREATE TABLE sign_in (
    digest     bytea PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    person_id  uuid NOT NULL REFERENCES person ON DELETE CASCADE,
    created_at bigint NOT NULL,
    used_at    bigint NOT NULL
);
CREATE INDEX sign_in_by_person ON sign_in (person_id);

-- How many tasks ended in the `span` milliseconds from `start_at`. The nil target stands for the whole tenant.
CREATE TABLE tally (
    tenant_id uuid NOT NULL,
    span      bigint NOT NULL,
    ending    text NOT NULL,
    target_id uuid NOT NULL,
    start_at  bigint NOT NULL,
    -- Of completed tasks: they took less than 2^(speed / 2) milliseconds.
    speed     bigint NOT NULL,
    tasks     bigint NOT NULL,
    PRIMARY KEY (tenant_id, span, ending, target_id, start_at, speed)
);
CREATE INDEX tally_by_age ON tally (span, start_at);

-- A task that completes never enters it.
CREATE INDEX task_by_bad_end ON task (tenant_id, state, id)
    WHERE state = 'failed' OR state = 'canceled' OR state = 'rejected';
