-- What the migrations add up to. `python -m tests.support.schema` writes this file.

CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;
COMMENT ON EXTENSION vector IS 'vector data type and ivfflat and hnsw access methods';

CREATE TABLE dead_letters (
    id uuid NOT NULL,
    source uuid,
    seq bigint,
    machine text NOT NULL,
    tool text NOT NULL,
    path text NOT NULL,
    line bigint,
    stage text NOT NULL,
    reason text NOT NULL,
    detail text NOT NULL,
    payload text NOT NULL,
    state text NOT NULL,
    attempts integer DEFAULT 1 NOT NULL,
    announced boolean DEFAULT false NOT NULL,
    written_at timestamp with time zone NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT dead_letters_state_check CHECK ((state = ANY (ARRAY['open'::text, 'dismissed'::text, 'superseded'::text])))
);
COMMENT ON COLUMN dead_letters.seq IS 'The row of the log; null if the failure came before it';
COMMENT ON COLUMN dead_letters.state IS 'superseded: a torn line that was completed later';

CREATE TABLE decisions (
    seq bigint NOT NULL,
    kind text NOT NULL,
    subject text NOT NULL,
    value text,
    at timestamp with time zone DEFAULT now() NOT NULL
);
COMMENT ON TABLE decisions IS 'What a person decided: dismissals, project names and merges';

ALTER TABLE decisions ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME decisions_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE episode_backlog (
    session bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    error text
);
COMMENT ON TABLE episode_backlog IS 'Changes to messages that episodes do not show yet. It has no key, so that writers never wait';
COMMENT ON COLUMN episode_backlog.since IS 'The time of the earliest message that came or went';
COMMENT ON COLUMN episode_backlog.error IS 'Why the last try failed';

CREATE TABLE episode_edits (
    episode uuid NOT NULL,
    message uuid NOT NULL,
    path text NOT NULL,
    added bigint[] NOT NULL,
    removed bigint[] NOT NULL,
    taken_back bigint[] NOT NULL
);
COMMENT ON TABLE episode_edits IS 'A projection: what one tool call did to one file, as marks of lines';

CREATE TABLE episode_terms (
    episode bigint NOT NULL,
    terms bytea NOT NULL
);
ALTER TABLE ONLY episode_terms ALTER COLUMN terms SET STORAGE EXTERNAL;
COMMENT ON TABLE episode_terms IS 'A projection: the hashes and weights of an episode''s words';
COMMENT ON COLUMN episode_terms.episode IS 'episodes.number';

CREATE TABLE episode_vectors (
    digest bigint NOT NULL,
    model integer NOT NULL,
    embedding halfvec NOT NULL
);
COMMENT ON TABLE episode_vectors IS 'One unit vector for each model and distinct title with outcome';

CREATE TABLE episodes (
    number bigint NOT NULL,
    session bigint NOT NULL,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    made_at timestamp with time zone DEFAULT now() NOT NULL,
    id uuid NOT NULL,
    first_message uuid NOT NULL,
    last_message uuid NOT NULL,
    ordinal integer NOT NULL,
    version integer NOT NULL,
    unfinished boolean NOT NULL,
    branch text,
    title text NOT NULL,
    ask text NOT NULL,
    outcome text NOT NULL,
    files text[] NOT NULL,
    keys bigint[] NOT NULL,
    detail jsonb NOT NULL
);
COMMENT ON TABLE episodes IS 'A projection: one thing that was asked for, and what came of it';
COMMENT ON COLUMN episodes.number IS 'Names this version of the row; never reused';
COMMENT ON COLUMN episodes.session IS 'sessions.number';
COMMENT ON COLUMN episodes.version IS 'Of the rules that made it';
COMMENT ON COLUMN episodes.keys IS 'Digests of its files, errors and commits, to find it by';
COMMENT ON COLUMN episodes.detail IS 'Commits, pull requests, failures, open steps and concluding replies';

ALTER TABLE episodes ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME episodes_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE finding_fates (
    finding uuid NOT NULL,
    fate text NOT NULL,
    stamp text NOT NULL,
    checked_at timestamp with time zone NOT NULL
);
COMMENT ON TABLE finding_fates IS 'Operational: whether the work behind a finding was in the checkout when distillation last looked';
COMMENT ON COLUMN finding_fates.finding IS 'A digest of the finding''s id and its turn';

CREATE TABLE folds (
    source uuid NOT NULL,
    thread text NOT NULL,
    project text,
    mark text NOT NULL,
    state jsonb NOT NULL
);
COMMENT ON TABLE folds IS 'A projection: what distillation has made of each thread so far';
COMMENT ON COLUMN folds.project IS 'projects.id, before merges';
COMMENT ON COLUMN folds.mark IS 'Differs from the thread''s own once that has changed';

CREATE TABLE fragments (
    event text NOT NULL,
    part integer NOT NULL,
    data bytea NOT NULL,
    received_at timestamp with time zone DEFAULT now() NOT NULL
);
COMMENT ON TABLE fragments IS 'Parts of an event that is too long for one NATS message';

CREATE TABLE gatherings (
    source uuid NOT NULL,
    place text NOT NULL,
    state jsonb NOT NULL
);
COMMENT ON TABLE gatherings IS 'Operational: how each clone, and each repository on GitHub, last compared with the log';

CREATE TABLE hook_calls (
    machine text NOT NULL,
    tool text NOT NULL,
    outcome text NOT NULL,
    count bigint NOT NULL,
    last_at timestamp with time zone DEFAULT now() NOT NULL
);
COMMENT ON TABLE hook_calls IS 'How often hooks ran, and how that ended. Operational';

CREATE TABLE index_blocks (
    segment bigint NOT NULL,
    block integer NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY index_blocks ALTER COLUMN data SET STORAGE EXTERNAL;
COMMENT ON TABLE index_blocks IS 'The postings of the terms whose hashes start with `block`';

CREATE TABLE index_removals (
    number bigint NOT NULL
);
COMMENT ON TABLE index_removals IS 'Messages that have gone but are still in a segment';

CREATE TABLE index_segments (
    id bigint NOT NULL,
    size integer NOT NULL,
    postings bigint NOT NULL,
    bits smallint NOT NULL,
    documents bytea NOT NULL
);
ALTER TABLE ONLY index_segments ALTER COLUMN documents SET STORAGE EXTERNAL;
COMMENT ON TABLE index_segments IS 'Up to 65,536 messages that were indexed or merged together';
COMMENT ON COLUMN index_segments.id IS 'Random, so that caches stay right across a restore';
COMMENT ON COLUMN index_segments.bits IS 'The segment has 2^bits blocks';
COMMENT ON COLUMN index_segments.documents IS 'Number, session, time, length and kind of each';

CREATE TABLE injections (
    id text NOT NULL,
    at timestamp with time zone NOT NULL,
    machine text NOT NULL,
    tool text NOT NULL,
    session_id text NOT NULL,
    subagent text,
    moment text NOT NULL,
    refused boolean NOT NULL,
    items text[] NOT NULL,
    in_context boolean DEFAULT true NOT NULL,
    state text NOT NULL,
    watched boolean NOT NULL,
    looked_at bigint DEFAULT 0 NOT NULL,
    message uuid,
    recorded_at timestamp with time zone DEFAULT now() NOT NULL,
    reasons text[] DEFAULT '{}'::text[] NOT NULL,
    voted_down text[] DEFAULT '{}'::text[] NOT NULL,
    CONSTRAINT injections_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'delivered'::text, 'missing'::text, 'unverifiable'::text])))
);
COMMENT ON TABLE injections IS 'What hooks offered, by id and without text. Operational';
COMMENT ON COLUMN injections.id IS 'The marker in the injected block';
COMMENT ON COLUMN injections.at IS 'By the clock of the agent''s machine, as its transcript is';
COMMENT ON COLUMN injections.items IS 'note:ID, message:ID, session:TOOL:ID and the like';
COMMENT ON COLUMN injections.in_context IS 'False once the context was compacted or cleared';
COMMENT ON COLUMN injections.watched IS 'Its marker is still looked for';
COMMENT ON COLUMN injections.looked_at IS 'How many messages the session had at the last look';
COMMENT ON COLUMN injections.message IS 'messages.id of the captured copy';
COMMENT ON COLUMN injections.reasons IS 'Why each of its items was chosen, in their order. It quotes nobody';
COMMENT ON COLUMN injections.voted_down IS 'Those of its items that a reader found of no help there';

CREATE TABLE inventory (
    machine text NOT NULL,
    source uuid NOT NULL,
    entry jsonb NOT NULL
);
COMMENT ON TABLE inventory IS 'Every source that a reconciler has seen, even if it has gone';

CREATE TABLE invites (
    digest bytea NOT NULL,
    name text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    used_at timestamp with time zone,
    projects text[],
    tenant text
);
COMMENT ON TABLE invites IS 'Kept after use, to tell a used invite from a wrong one. Operational';
COMMENT ON COLUMN invites.digest IS 'SHA-256 of the invite''s secret';
COMMENT ON COLUMN invites.projects IS 'As in tokens';

CREATE TABLE journal (
    record uuid NOT NULL,
    id text NOT NULL,
    source uuid NOT NULL,
    seq bigint NOT NULL,
    line bigint NOT NULL,
    machine text NOT NULL,
    topic text NOT NULL,
    subject text NOT NULL,
    type text NOT NULL,
    at timestamp with time zone NOT NULL,
    body jsonb NOT NULL
);
COMMENT ON TABLE journal IS 'A projection: the entries of every machine''s journal, one a row';

CREATE TABLE log (
    seq bigint NOT NULL,
    source uuid NOT NULL,
    machine text NOT NULL,
    tool text NOT NULL,
    depth bigint NOT NULL,
    parent bytea,
    count integer NOT NULL,
    ids bytea NOT NULL,
    checksum bigint NOT NULL,
    torn boolean NOT NULL,
    pending boolean DEFAULT true NOT NULL,
    received_at timestamp with time zone DEFAULT now() NOT NULL,
    envelope jsonb NOT NULL,
    body bytea NOT NULL,
    scrubbed text[] DEFAULT '{}'::text[] NOT NULL,
    unread integer[] DEFAULT '{}'::integer[] NOT NULL
);
ALTER TABLE ONLY log ALTER COLUMN ids SET STORAGE EXTERNAL;
ALTER TABLE ONLY log ALTER COLUMN body SET STORAGE EXTERNAL;
COMMENT ON TABLE log IS 'Runs of records from one source; no record is in two rows';
COMMENT ON COLUMN log.ids IS '16 bytes for each record';
COMMENT ON COLUMN log.body IS 'A zstd-compressed JSON array of slimmed, redacted records';
COMMENT ON COLUMN log.scrubbed IS 'The versions of the redaction rules that the body has passed';
COMMENT ON COLUMN log.unread IS 'The places of the records that are older than the envelope''s rules';

ALTER TABLE log ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME log_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE machine_limits (
    name text NOT NULL,
    projects text[],
    tenant text
);
COMMENT ON TABLE machine_limits IS 'The limits that a machine joined with. They outlast its token, as its queued events do';

CREATE TABLE machines (
    name text NOT NULL,
    report jsonb NOT NULL,
    reported_at timestamp with time zone DEFAULT now() NOT NULL,
    retired_at timestamp with time zone
);
COMMENT ON TABLE machines IS 'The latest report of each machine''s reconciler';

CREATE TABLE messages (
    number bigint NOT NULL,
    session bigint NOT NULL,
    "position" bigint NOT NULL,
    revision bigint,
    at timestamp with time zone NOT NULL,
    id uuid NOT NULL,
    source uuid NOT NULL,
    exit_code integer,
    copied boolean NOT NULL,
    session_id text NOT NULL,
    subagent text,
    kind text NOT NULL,
    branch text,
    tool_name text,
    files text[] NOT NULL,
    text text NOT NULL,
    call text,
    failed boolean DEFAULT false NOT NULL
);
ALTER TABLE ONLY messages ALTER COLUMN text SET COMPRESSION lz4;
COMMENT ON TABLE messages IS 'Each message once, under the session that first said it';
COMMENT ON COLUMN messages.number IS 'Names this version of the row; never reused';
COMMENT ON COLUMN messages.session IS 'sessions.number';
COMMENT ON COLUMN messages."position" IS 'The order within the source';
COMMENT ON COLUMN messages.call IS 'The agent''s id for a tool call, on the call and on its result';

ALTER TABLE messages ALTER COLUMN number ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME messages_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE migrations (
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL,
    created text[] DEFAULT '{}'::text[] NOT NULL
);
COMMENT ON COLUMN migrations.created IS 'What is recalld''s, in a schema that others may share';

CREATE TABLE model_answers (
    source uuid NOT NULL,
    question text NOT NULL,
    answer text NOT NULL
);
COMMENT ON TABLE model_answers IS 'A projection: what a model said, so that it is never asked twice';
COMMENT ON COLUMN model_answers.question IS 'A keyed digest of the prompt';

CREATE TABLE model_use (
    day date NOT NULL,
    calls integer NOT NULL,
    trouble text
);
COMMENT ON TABLE model_use IS 'Operational: the calls that count against the daily budget';
COMMENT ON COLUMN model_use.trouble IS 'Why distillation last stopped short, until a call succeeds';

CREATE TABLE models (
    id integer NOT NULL,
    name text NOT NULL,
    endpoint text NOT NULL,
    probe bytea,
    complete boolean DEFAULT false NOT NULL,
    error text,
    seconds_left integer,
    estimated_at timestamp with time zone
);
COMMENT ON COLUMN models.endpoint IS 'Its URL without credentials; empty for a local model';
COMMENT ON COLUMN models.probe IS 'The vector of a fixed text, to notice new weights under one name';
COMMENT ON COLUMN models.complete IS 'It has caught up with the messages at least once';
COMMENT ON COLUMN models.seconds_left IS 'Until all is embedded, as of estimated_at';

ALTER TABLE models ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME models_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE note_use (
    note text NOT NULL COLLATE pg_catalog."C",
    reads bigint DEFAULT 0 NOT NULL,
    used_at timestamp with time zone DEFAULT now() NOT NULL,
    promoted boolean DEFAULT false NOT NULL
);
COMMENT ON COLUMN note_use.used_at IS 'The last read or helpful vote';
COMMENT ON COLUMN note_use.promoted IS 'Use has earned the note a place in tier 1';

CREATE TABLE note_vectors (
    note text NOT NULL COLLATE pg_catalog."C",
    digest bigint NOT NULL,
    model integer NOT NULL,
    embedding bytea NOT NULL
);
COMMENT ON COLUMN note_vectors.digest IS 'notes.digest when it was embedded';
COMMENT ON COLUMN note_vectors.embedding IS 'A unit vector of little-endian 16-bit floats';

CREATE TABLE notes (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    digest bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    helpful integer NOT NULL,
    unhelpful integer NOT NULL,
    anchored boolean NOT NULL,
    kind text NOT NULL,
    scope text NOT NULL,
    project text,
    tenant text,
    origin text NOT NULL,
    superseded_by text,
    text text NOT NULL,
    standing jsonb NOT NULL
);
COMMENT ON COLUMN notes.stamp IS 'A digest of `standing`, by which readers keep their caches right';
COMMENT ON COLUMN notes.digest IS 'Of the kind and the wording, to find duplicates';
COMMENT ON COLUMN notes.project IS 'projects.id, before merges; null for global and tenant notes';
COMMENT ON COLUMN notes.standing IS 'All that the note''s entries in the journal come to';

CREATE TABLE outcomes (
    at timestamp with time zone DEFAULT now() NOT NULL,
    machine text NOT NULL,
    tool text,
    outcome text NOT NULL,
    count bigint NOT NULL,
    detail text NOT NULL
);
COMMENT ON TABLE outcomes IS 'Repairs, losses, restarts and the like, for `recalld log` and metrics';

CREATE TABLE passages (
    seq bigint NOT NULL,
    message bigint NOT NULL,
    digest bigint NOT NULL,
    model integer NOT NULL,
    signs bytea NOT NULL
);
COMMENT ON TABLE passages IS 'Which vectors belong to which message';
COMMENT ON COLUMN passages.seq IS 'There is one writer at a time, so this is the order of commits';
COMMENT ON COLUMN passages.signs IS 'One bit for each dimension, to shortlist near vectors';

ALTER TABLE passages ALTER COLUMN seq ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME passages_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE projects (
    id text NOT NULL,
    name text NOT NULL,
    folder text NOT NULL,
    merged_into text
);
COMMENT ON COLUMN projects.id IS 'remote:HOST/PATH, commit:ROOT or path:FOLDER';

CREATE TABLE receipts (
    seq bigint NOT NULL,
    source uuid NOT NULL,
    messages uuid[] NOT NULL,
    dead integer NOT NULL,
    unrecognised integer NOT NULL,
    trimmed integer NOT NULL,
    redactions integer NOT NULL,
    withheld integer NOT NULL,
    erased integer NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
COMMENT ON TABLE receipts IS 'What each row of the log became';

CREATE TABLE revocations (
    digest bytea NOT NULL
);
COMMENT ON TABLE revocations IS 'The digests of revoked tokens and withdrawn invites, which no restore brings back. Operational';

CREATE TABLE sessions (
    number bigint NOT NULL,
    session_id text NOT NULL,
    tool text NOT NULL,
    owner text NOT NULL,
    machine text NOT NULL,
    account text NOT NULL,
    project text,
    folder text,
    branch text,
    title text,
    opening text,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    episode_title text,
    moved_to text,
    episode_writes integer DEFAULT 0 NOT NULL
);
COMMENT ON COLUMN sessions.project IS 'projects.id, after merges';
COMMENT ON COLUMN sessions.title IS 'The title that the agent or the user gave';
COMMENT ON COLUMN sessions.opening IS 'The start of the first prompt';
COMMENT ON COLUMN sessions.episode_title IS 'Shown if the agent gave no title';
COMMENT ON COLUMN sessions.moved_to IS 'The folder in which its agent now looks for it, if it was moved';
COMMENT ON COLUMN sessions.episode_writes IS 'Goes up whenever its episodes change';

ALTER TABLE sessions ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sessions_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sources (
    id uuid NOT NULL,
    session bigint,
    head bytea,
    state bytea,
    last_at timestamp with time zone,
    tool text DEFAULT ''::text NOT NULL,
    parser_version integer DEFAULT 1 NOT NULL,
    revised boolean DEFAULT false NOT NULL
);
COMMENT ON TABLE sources IS 'How far each source is projected, and its parser''s state there';
COMMENT ON COLUMN sources.parser_version IS 'Of the parser that projected its first row';
COMMENT ON COLUMN sources.revised IS 'A body in the log has changed since it was projected';

CREATE TABLE tenant_members (
    subject text NOT NULL,
    project text NOT NULL,
    tenant text,
    step bigint NOT NULL
);
COMMENT ON COLUMN tenant_members.project IS 'projects.id, before merges';
COMMENT ON COLUMN tenant_members.tenant IS 'Null once the project has left its tenant';

CREATE TABLE tokens (
    name text NOT NULL,
    digest bytea NOT NULL,
    read_only boolean NOT NULL,
    projects text[],
    tenant text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    used_at timestamp with time zone,
    expires_at timestamp with time zone,
    nats_password text
);
COMMENT ON TABLE tokens IS 'Who may use the HTTP API. Operational: a rebuild keeps it';
COMMENT ON COLUMN tokens.digest IS 'SHA-256 of the token, which is 256 random bits';
COMMENT ON COLUMN tokens.projects IS 'projects.id values; with no tenant either, null is all';
COMMENT ON COLUMN tokens.nats_password IS 'A bcrypt hash, if the token is a joined machine''s';

CREATE TABLE tombstones (
    id uuid NOT NULL,
    state bytea
);
COMMENT ON TABLE tombstones IS 'What was forgotten, without content: records, message identities, subjects and titles';
COMMENT ON COLUMN tombstones.state IS 'The parser''s after this record, for when it arrives again with its content already gone';

CREATE TABLE usage (
    source uuid NOT NULL,
    id uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    input bigint NOT NULL,
    output bigint NOT NULL,
    cache_read bigint NOT NULL,
    cache_write bigint NOT NULL,
    copied boolean NOT NULL,
    session_id text NOT NULL,
    tool text NOT NULL,
    owner text NOT NULL,
    model text
);
COMMENT ON TABLE usage IS 'The tokens of each request to a model, once for each source that repeats it';
COMMENT ON COLUMN usage.input IS 'Without the cached ones';

CREATE TABLE vectors (
    digest bigint NOT NULL,
    model integer NOT NULL,
    embedding halfvec NOT NULL
);
COMMENT ON TABLE vectors IS 'One unit vector for each model and distinct passage text';

CREATE TABLE waiting_events (
    seq bigint NOT NULL,
    digest uuid NOT NULL,
    machine text NOT NULL,
    subject text NOT NULL,
    version integer NOT NULL,
    data bytea NOT NULL,
    received_at timestamp with time zone DEFAULT now() NOT NULL
);
COMMENT ON TABLE waiting_events IS 'Events from a newer version, unread until this hub is upgraded';

ALTER TABLE waiting_events ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME waiting_events_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE writings (
    source uuid NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    record uuid NOT NULL,
    seq bigint NOT NULL,
    line bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    tool text NOT NULL,
    machine text NOT NULL,
    project text NOT NULL,
    terms text[] NOT NULL,
    body jsonb NOT NULL
);
COMMENT ON TABLE writings IS 'A projection: commits, and the latest text of decision documents, issues and pull requests';
COMMENT ON COLUMN writings.project IS 'projects.id, before merges';

ALTER TABLE ONLY dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);

ALTER TABLE ONLY decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (seq);

ALTER TABLE ONLY episode_terms
    ADD CONSTRAINT episode_terms_pkey PRIMARY KEY (episode);

ALTER TABLE ONLY episode_vectors
    ADD CONSTRAINT episode_vectors_pkey PRIMARY KEY (model, digest);

ALTER TABLE ONLY episodes
    ADD CONSTRAINT episodes_number_key UNIQUE (number);

ALTER TABLE ONLY episodes
    ADD CONSTRAINT episodes_pkey PRIMARY KEY (id);

ALTER TABLE ONLY episodes
    ADD CONSTRAINT episodes_session_ordinal_key UNIQUE (session, ordinal);

ALTER TABLE ONLY finding_fates
    ADD CONSTRAINT finding_fates_pkey PRIMARY KEY (finding);

ALTER TABLE ONLY folds
    ADD CONSTRAINT folds_pkey PRIMARY KEY (source);

ALTER TABLE ONLY folds
    ADD CONSTRAINT folds_thread_key UNIQUE (thread);

ALTER TABLE ONLY fragments
    ADD CONSTRAINT fragments_pkey PRIMARY KEY (event, part);

ALTER TABLE ONLY gatherings
    ADD CONSTRAINT gatherings_pkey PRIMARY KEY (source, place);

ALTER TABLE ONLY hook_calls
    ADD CONSTRAINT hook_calls_pkey PRIMARY KEY (machine, tool, outcome);

ALTER TABLE ONLY index_blocks
    ADD CONSTRAINT index_blocks_pkey PRIMARY KEY (segment, block);

ALTER TABLE ONLY index_removals
    ADD CONSTRAINT index_removals_pkey PRIMARY KEY (number);

ALTER TABLE ONLY index_segments
    ADD CONSTRAINT index_segments_pkey PRIMARY KEY (id);

ALTER TABLE ONLY injections
    ADD CONSTRAINT injections_pkey PRIMARY KEY (id);

ALTER TABLE ONLY inventory
    ADD CONSTRAINT inventory_pkey PRIMARY KEY (machine, source);

ALTER TABLE ONLY invites
    ADD CONSTRAINT invites_pkey PRIMARY KEY (digest);

ALTER TABLE ONLY journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (record);

ALTER TABLE ONLY log
    ADD CONSTRAINT log_pkey PRIMARY KEY (seq);

ALTER TABLE ONLY machine_limits
    ADD CONSTRAINT machine_limits_pkey PRIMARY KEY (name);

ALTER TABLE ONLY machines
    ADD CONSTRAINT machines_pkey PRIMARY KEY (name);

ALTER TABLE ONLY messages
    ADD CONSTRAINT messages_id_key UNIQUE (id);

ALTER TABLE ONLY messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (number);

ALTER TABLE ONLY migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (name);

ALTER TABLE ONLY model_answers
    ADD CONSTRAINT model_answers_pkey PRIMARY KEY (source, question);

ALTER TABLE ONLY model_use
    ADD CONSTRAINT model_use_pkey PRIMARY KEY (day);

ALTER TABLE ONLY models
    ADD CONSTRAINT models_name_endpoint_key UNIQUE (name, endpoint);

ALTER TABLE ONLY models
    ADD CONSTRAINT models_pkey PRIMARY KEY (id);

ALTER TABLE ONLY note_use
    ADD CONSTRAINT note_use_pkey PRIMARY KEY (note);

ALTER TABLE ONLY note_vectors
    ADD CONSTRAINT note_vectors_pkey PRIMARY KEY (note);

ALTER TABLE ONLY notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (id);

ALTER TABLE ONLY passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (model, message, digest);

ALTER TABLE ONLY projects
    ADD CONSTRAINT projects_name_key UNIQUE (name);

ALTER TABLE ONLY projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (id);

ALTER TABLE ONLY receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (seq);

ALTER TABLE ONLY revocations
    ADD CONSTRAINT revocations_pkey PRIMARY KEY (digest);

ALTER TABLE ONLY sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (number);

ALTER TABLE ONLY sessions
    ADD CONSTRAINT sessions_session_id_tool_owner_key UNIQUE (session_id, tool, owner);

ALTER TABLE ONLY sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (id);

ALTER TABLE ONLY tenant_members
    ADD CONSTRAINT tenant_members_pkey PRIMARY KEY (subject);

ALTER TABLE ONLY tokens
    ADD CONSTRAINT tokens_digest_key UNIQUE (digest);

ALTER TABLE ONLY tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (name);

ALTER TABLE ONLY tombstones
    ADD CONSTRAINT tombstones_pkey PRIMARY KEY (id);

ALTER TABLE ONLY usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (source, id);

ALTER TABLE ONLY vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (model, digest);

ALTER TABLE ONLY waiting_events
    ADD CONSTRAINT waiting_events_digest_key UNIQUE (digest);

ALTER TABLE ONLY waiting_events
    ADD CONSTRAINT waiting_events_pkey PRIMARY KEY (seq);

ALTER TABLE ONLY writings
    ADD CONSTRAINT writings_pkey PRIMARY KEY (source, kind, name);

CREATE INDEX dead_letters_by_source ON dead_letters USING btree (source);

CREATE INDEX dead_letters_unannounced ON dead_letters USING btree (at) WHERE (NOT announced);

CREATE INDEX decisions_by_subject ON decisions USING btree (kind, subject);

CREATE INDEX episode_backlog_by_session ON episode_backlog USING btree (session);

CREATE INDEX episode_edits_by_episode ON episode_edits USING btree (episode);

CREATE INDEX episode_edits_by_line ON episode_edits USING gin (((added || taken_back))) WITH (gin_pending_list_limit='256');

CREATE INDEX episodes_by_digest ON episodes USING btree (hashtextextended((title || outcome), (0)::bigint));

CREATE INDEX episodes_by_key ON episodes USING gin (keys) WITH (fastupdate=off);

CREATE INDEX episodes_by_version ON episodes USING btree (version);

CREATE INDEX injections_by_item ON injections USING gin (items) WITH (fastupdate=off);

CREATE INDEX injections_by_session ON injections USING btree (session_id, tool);

CREATE INDEX injections_voted_down ON injections USING gin (voted_down) WHERE (voted_down <> '{}'::text[]);

CREATE INDEX injections_watched ON injections USING btree (session_id, tool) WHERE watched;

CREATE INDEX journal_by_seq ON journal USING btree (seq);

CREATE INDEX journal_by_subject ON journal USING btree (topic, subject);

CREATE INDEX log_by_source ON log USING btree (source, ((depth + count)));

CREATE INDEX log_pending ON log USING btree (seq) WHERE pending;

CREATE INDEX messages_by_session ON messages USING btree (session, at);

CREATE INDEX messages_by_source ON messages USING btree (source);

CREATE INDEX messages_prose ON messages USING btree (number) WHERE (kind = ANY (ARRAY['prompt'::text, 'reply'::text, 'summary'::text]));

CREATE INDEX model_answers_by_question ON model_answers USING btree (question);

CREATE INDEX notes_by_digest ON notes USING btree (digest);

CREATE INDEX notes_current ON notes USING btree (stamp) WHERE (superseded_by IS NULL);

CREATE INDEX outcomes_by_time ON outcomes USING btree (at);

CREATE INDEX passages_in_order ON passages USING btree (model, seq);

CREATE INDEX receipts_by_source ON receipts USING btree (source);

CREATE INDEX sessions_by_project ON sessions USING btree (project, ended_at) INCLUDE (number, episode_writes);

CREATE INDEX sources_by_session ON sources USING btree (session);

CREATE INDEX writings_by_term ON writings USING gin (terms);
