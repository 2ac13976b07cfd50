-- Only an `mcp` agent has it. Those that exist keep the form of answer that their callers know.
ALTER TABLE agent ADD COLUMN answers text;
UPDATE agent SET answers = 'chunks_then_whole' WHERE kind = 'mcp';

-- The contexts of one side thread begin alike, with `ff`. All other contexts are those of the main thread.
DROP INDEX task_by_thread;
CREATE INDEX task_by_thread ON task (
    caller_id, target_id, (CASE WHEN substr(context_id, 1, 2) = 'ff' THEN substr(context_id, 1, 23) ELSE '' END), id
) WHERE origin = 'mcp';
