CREATE TABLE revocations (digest bytea PRIMARY KEY);
COMMENT ON TABLE revocations IS
    'The digests of revoked tokens and withdrawn invites, which no restore brings back. Operational';
