-- Lets the first prompt in a project be answered without reading all its episodes' texts.

CREATE TABLE episode_terms (
    episode bigint PRIMARY KEY,
    terms bytea NOT NULL
);
ALTER TABLE episode_terms ALTER COLUMN terms SET STORAGE EXTERNAL;
COMMENT ON TABLE episode_terms IS 'A projection: the hashes and weights of an episode''s words';
COMMENT ON COLUMN episode_terms.episode IS 'episodes.number';
