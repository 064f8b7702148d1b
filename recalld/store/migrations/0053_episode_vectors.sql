-- What episodes are found by in meaning. The embedder fills it.

CREATE TABLE episode_vectors (
    digest bigint NOT NULL,
    model integer NOT NULL,
    embedding halfvec NOT NULL,
    PRIMARY KEY (model, digest)
);
COMMENT ON TABLE episode_vectors IS 'One unit vector for each model and distinct title with outcome';
