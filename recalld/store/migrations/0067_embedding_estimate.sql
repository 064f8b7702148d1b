-- How long the embedder expects to take, and finding an episode by the key of its vector.

ALTER TABLE models ADD COLUMN seconds_left integer, ADD COLUMN estimated_at timestamptz;
COMMENT ON COLUMN models.seconds_left IS 'Until all is embedded, as of estimated_at';

CREATE INDEX episodes_by_digest ON episodes (hashtextextended(title || outcome, 0));
