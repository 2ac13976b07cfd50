-- Written with the deletion of an agent, an endpoint or a tenant, and kept until its tasks have been canceled.
CREATE TABLE deletion (
    -- The agent's, the endpoint's or the tenant's own.
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    kind       text NOT NULL,
    deleted_at bigint NOT NULL,
    -- When to look for its open tasks next.
    due_at     bigint NOT NULL
);
