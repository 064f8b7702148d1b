ALTER TABLE messages ADD call text, ADD failed boolean NOT NULL DEFAULT false;
UPDATE messages SET failed = true WHERE exit_code <> 0;
COMMENT ON COLUMN messages.call IS 'The agent''s id for a tool call, on the call and on its result';

CREATE TABLE usage (
    source uuid NOT NULL,
    id uuid NOT NULL,
    at timestamptz NOT NULL,
    input bigint NOT NULL,
    output bigint NOT NULL,
    cache_read bigint NOT NULL,
    cache_write bigint NOT NULL,
    copied boolean NOT NULL,
    session_id text NOT NULL,
    tool text NOT NULL,
    owner text NOT NULL,
    model text,
    PRIMARY KEY (source, id)
);
COMMENT ON TABLE usage IS 'The tokens of each request to a model, once for each source that repeats it';
COMMENT ON COLUMN usage.input IS 'Without the cached ones';
