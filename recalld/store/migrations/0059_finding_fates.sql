CREATE TABLE finding_fates (
    finding uuid PRIMARY KEY,
    fate text NOT NULL,
    stamp text NOT NULL,
    checked_at timestamptz NOT NULL
);
COMMENT ON TABLE finding_fates IS
    'Operational: whether the work behind a finding was in the checkout when distillation last looked';
COMMENT ON COLUMN finding_fates.finding IS 'A digest of the finding''s id and its turn';
