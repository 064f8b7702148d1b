-- Each search and prompt in a project lists its sessions. Now that reads the index alone.

DROP INDEX sessions_by_project;
CREATE INDEX sessions_by_project ON sessions (project, ended_at) INCLUDE (number, episode_writes);
