-- How many migrations the replica knows. 0.1.0 knows three, and does not write this.
ALTER TABLE replica ADD COLUMN format bigint NOT NULL DEFAULT 3;
