//! Tenants, people, keys, agents, endpoints and the audit log.
