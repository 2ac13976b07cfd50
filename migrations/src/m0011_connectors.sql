-- The connectors that each replica has, for the others to see. A row counts for as long as its replica's lease lasts.
-- On SQLite there is no other replica, and the table stays empty.
CREATE TABLE connector (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    agent_id     uuid NOT NULL,
    backend      bigint NOT NULL,
    name         text NOT NULL,
    address      text,
    replica_id   uuid NOT NULL,
    connected_at bigint NOT NULL
);
CREATE INDEX connector_by_agent ON connector (agent_id);
CREATE INDEX connector_by_replica ON connector (replica_id);
