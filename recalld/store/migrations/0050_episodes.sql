-- Episodes, and the sessions that wait to be cut into them. At first that is all of them.

CREATE TABLE episodes (
    number bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    session bigint NOT NULL,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now(),
    id uuid PRIMARY KEY,
    first_message uuid NOT NULL,
    last_message uuid NOT NULL,
    ordinal integer NOT NULL,
    version integer NOT NULL,
    unfinished boolean NOT NULL,
    branch text,
    title text NOT NULL,
    ask text NOT NULL,
    outcome text NOT NULL,
    files text[] NOT NULL,
    keys bigint[] NOT NULL,
    detail jsonb NOT NULL,
    UNIQUE (session, ordinal)
);
COMMENT ON TABLE episodes IS 'A projection: one thing that was asked for, and what came of it';
COMMENT ON COLUMN episodes.number IS 'Names this version of the row; never reused';
COMMENT ON COLUMN episodes.session IS 'sessions.number';
COMMENT ON COLUMN episodes.version IS 'Of the rules that made it';
COMMENT ON COLUMN episodes.keys IS 'Digests of its files, errors and commits, to find it by';
COMMENT ON COLUMN episodes.detail IS 'Commits, pull requests, failures, open steps and concluding replies';
CREATE INDEX episodes_by_key ON episodes USING gin (keys) WITH (fastupdate = off);
CREATE INDEX episodes_by_version ON episodes (version);

CREATE TABLE episode_edits (
    episode uuid NOT NULL,
    message uuid NOT NULL,
    path text NOT NULL,
    added bigint[] NOT NULL,
    removed bigint[] NOT NULL,
    taken_back bigint[] NOT NULL
);
COMMENT ON TABLE episode_edits IS 'A projection: what one tool call did to one file, as marks of lines';
CREATE INDEX episode_edits_by_episode ON episode_edits (episode);
CREATE INDEX episode_edits_by_line ON episode_edits USING gin ((added || taken_back))
    WITH (gin_pending_list_limit = 256);

CREATE TABLE episode_backlog (
    session bigint NOT NULL,
    since timestamptz NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    error text
);
COMMENT ON TABLE episode_backlog IS 'Changes to messages that episodes do not show yet. It has no key, so that writers never wait';
COMMENT ON COLUMN episode_backlog.since IS 'The time of the earliest message that came or went';
COMMENT ON COLUMN episode_backlog.error IS 'Why the last try failed';
CREATE INDEX episode_backlog_by_session ON episode_backlog (session);

INSERT INTO episode_backlog (session, since) SELECT number, '-infinity' FROM sessions;
