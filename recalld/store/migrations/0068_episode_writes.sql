-- Lets a reader tell from a project's sessions alone whether its episodes have changed.

ALTER TABLE sessions ADD COLUMN episode_writes integer NOT NULL DEFAULT 0;
COMMENT ON COLUMN sessions.episode_writes IS 'Goes up whenever its episodes change';
