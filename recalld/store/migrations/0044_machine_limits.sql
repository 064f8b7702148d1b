ALTER TABLE invites ADD projects text[], ADD tenant text;
COMMENT ON COLUMN invites.projects IS 'As in tokens';

CREATE TABLE machine_limits (name text PRIMARY KEY, projects text[], tenant text);
COMMENT ON TABLE machine_limits IS
    'The limits that a machine joined with. They outlast its token, as its queued events do';
