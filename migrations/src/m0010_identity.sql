-- Times are milliseconds since 1970.

-- JSON lists. Null is an empty one.
ALTER TABLE person ADD COLUMN assigned_groups text;
ALTER TABLE person ADD COLUMN provider_groups text;
-- Who the person is at the provider that they sign in through.
ALTER TABLE person ADD COLUMN issuer text;
ALTER TABLE person ADD COLUMN subject text;
CREATE UNIQUE INDEX person_by_subject ON person (tenant_id, issuer, subject) WHERE subject IS NOT NULL;

ALTER TABLE agent ADD COLUMN public_card boolean NOT NULL DEFAULT true;

-- An email address, which outlasts its account.
ALTER TABLE api_key ADD COLUMN created_by text;

-- The secret that goes with `sign_in` in the tenant's settings.
CREATE TABLE sign_in_client (
    tenant_id     uuid PRIMARY KEY REFERENCES tenant ON DELETE CASCADE,
    sealed_secret bytea NOT NULL
);

-- When the provider last confirmed a person, and the means of asking it again.
CREATE TABLE provider_session (
    person_id            uuid PRIMARY KEY REFERENCES person ON DELETE CASCADE,
    tenant_id            uuid NOT NULL,
    sealed_refresh_token bytea,
    confirmed_at         bigint NOT NULL,
    due_at               bigint NOT NULL
);
CREATE INDEX provider_session_by_due ON provider_session (due_at);

-- Those who have called with a token of the identity provider's, as their latest token described them.
CREATE TABLE end_user (
    tenant_id   uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    issuer      text NOT NULL,
    subject     text NOT NULL,
    -- What their tasks are stored under.
    caller_id   text NOT NULL,
    name        text NOT NULL,
    group_names text NOT NULL,
    -- To the day.
    seen_at     bigint NOT NULL,
    PRIMARY KEY (tenant_id, issuer, subject),
    UNIQUE (tenant_id, caller_id)
);
CREATE INDEX end_user_by_name ON end_user (tenant_id, name);

CREATE TABLE oauth_client (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    name          text NOT NULL,
    redirect_uris text NOT NULL,
    is_dynamic    boolean NOT NULL,
    secret_digest bytea,
    -- At most one of these two: whom it calls as with its own credentials.
    person        text,
    agent         text,
    created_by    text,
    created_at    bigint NOT NULL,
    FOREIGN KEY (tenant_id, person) REFERENCES person (tenant_id, email) ON DELETE CASCADE,
    FOREIGN KEY (tenant_id, agent) REFERENCES agent (tenant_id, name) ON DELETE CASCADE
);
CREATE INDEX oauth_client_by_tenant ON oauth_client (tenant_id, is_dynamic, id);

CREATE TABLE oauth_grant (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL,
    -- As the client sends it: the id of its row, or the URL of its metadata document.
    client_id     text NOT NULL,
    registration  uuid REFERENCES oauth_client ON DELETE CASCADE,
    client_name   text NOT NULL,
    -- Null for client credentials, where each token has a grant of its own.
    redirect_host text,
    person_id     uuid REFERENCES person ON DELETE CASCADE,
    agent_id      uuid REFERENCES agent ON DELETE CASCADE,
    created_at    bigint NOT NULL,
    renewed_at    bigint NOT NULL,
    expires_at    bigint NOT NULL
);
CREATE INDEX oauth_grant_by_tenant ON oauth_grant (tenant_id, id);
CREATE INDEX oauth_grant_by_registration ON oauth_grant (registration);
CREATE INDEX oauth_grant_by_person ON oauth_grant (person_id);
CREATE INDEX oauth_grant_by_agent ON oauth_grant (agent_id);
CREATE INDEX oauth_grant_by_expiry ON oauth_grant (expires_at);

-- Codes, access tokens and refresh tokens.
CREATE TABLE oauth_token (
    digest       bytea PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    grant_id     uuid NOT NULL REFERENCES oauth_grant ON DELETE CASCADE,
    kind         text NOT NULL,
    resource     text NOT NULL,
    -- These two are a code's.
    redirect_uri text,
    challenge    text,
    -- A used one is kept for a while, so that a second use is noticed.
    used_at      bigint,
    expires_at   bigint NOT NULL
);
CREATE INDEX oauth_token_by_grant ON oauth_token (grant_id);
CREATE INDEX oauth_token_by_expiry ON oauth_token (expires_at);
