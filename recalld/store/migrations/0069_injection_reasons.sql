ALTER TABLE injections
    ADD COLUMN reasons text[] NOT NULL DEFAULT '{}',
    ADD COLUMN voted_down text[] NOT NULL DEFAULT '{}';
COMMENT ON COLUMN injections.reasons IS 'Why each of its items was chosen, in their order. It quotes nobody';
COMMENT ON COLUMN injections.voted_down IS 'Those of its items that a reader found of no help there';
CREATE INDEX injections_voted_down ON injections USING gin (voted_down) WHERE voted_down <> '{}';
