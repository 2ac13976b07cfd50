-- Times are milliseconds since 1970.

-- The caller showed a credential of `identity`. Such refusals are kept apart from strangers'.
ALTER TABLE refusal ADD COLUMN is_known boolean NOT NULL DEFAULT false;
UPDATE refusal SET is_known = true WHERE identity IS NOT NULL;

-- While it holds, reading the remote's card does not count as contact.
ALTER TABLE contact ADD COLUMN last_call_failed boolean NOT NULL DEFAULT false;
UPDATE contact SET last_call_failed = true WHERE last_error_at >= coalesce(last_contact_at, 0);

-- Tells whose key a refused call was made with. It admits nobody.
CREATE TABLE revoked_key (
    -- Ordered by `at`; not the key's own id.
    id        uuid PRIMARY KEY,
    tenant_id uuid NOT NULL REFERENCES tenant ON DELETE CASCADE,
    digest    bytea NOT NULL,
    holder    text NOT NULL,
    at        bigint NOT NULL
);
CREATE INDEX revoked_key_by_digest ON revoked_key (tenant_id, digest);

-- A host that a tenant has left. Unless another tenant takes it, it serves nothing.
CREATE TABLE retired_host (
    host     text PRIMARY KEY,
    revision bigint NOT NULL
);
