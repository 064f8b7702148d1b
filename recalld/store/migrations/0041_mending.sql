-- Which rules made each row, so that what corrected rules would make otherwise is found and mended.

ALTER TABLE log ADD scrubbed text[] NOT NULL DEFAULT '{}', ADD unread integer[] NOT NULL DEFAULT '{}';
UPDATE log SET scrubbed = ARRAY[split_part(envelope ->> 'rules', '.', 2)];
COMMENT ON COLUMN log.scrubbed IS 'The versions of the redaction rules that the body has passed';
COMMENT ON COLUMN log.unread IS 'The places of the records that are older than the envelope''s rules';

ALTER TABLE sources
    ADD tool text NOT NULL DEFAULT '',
    ADD parser_version integer NOT NULL DEFAULT 1,
    ADD revised boolean NOT NULL DEFAULT false;
UPDATE sources SET tool = log.tool FROM (SELECT DISTINCT source, tool FROM log) log WHERE source = id;
COMMENT ON COLUMN sources.parser_version IS 'Of the parser that projected its first row';
COMMENT ON COLUMN sources.revised IS 'A body in the log has changed since it was projected';
