ALTER TABLE sessions ADD COLUMN moved_to text;
COMMENT ON COLUMN sessions.moved_to IS 'The folder in which its agent now looks for it, if it was moved';
