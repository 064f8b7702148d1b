-- A session is named after its first episode, and a model's wording is found by its episode.

ALTER TABLE sessions ADD episode_title text;
COMMENT ON COLUMN sessions.episode_title IS 'Shown if the agent gave no title';

CREATE INDEX model_answers_by_question ON model_answers (question);
