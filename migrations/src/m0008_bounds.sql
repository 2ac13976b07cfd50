-- A large entry without its messages or its artifacts, for those who do not need them.
CREATE TABLE task_outline (
    task_id         uuid NOT NULL,
    revision        bigint NOT NULL,
    omits_history   boolean NOT NULL,
    omits_artifacts boolean NOT NULL,
    body            text NOT NULL,
    PRIMARY KEY (task_id, revision),
    FOREIGN KEY (task_id, revision) REFERENCES task_entry (task_id, revision) ON DELETE CASCADE
);

-- With the state, a list of one state costs no more than a list of all.
DROP INDEX task_by_caller;
CREATE INDEX task_by_caller ON task (caller_id, target_id, state, status_at, id, tenant_id)
    WHERE origin <> 'answer' AND NOT content_expired;

-- With the sender, a count of its unread messages reads no row.
DROP INDEX task_by_mailbox;
CREATE INDEX task_by_mailbox ON task (target_id, queued_at, id, caller_id) WHERE queued_at IS NOT NULL;
