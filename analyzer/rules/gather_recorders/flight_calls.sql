-- Turns the Flight Recorder's entries into the calls of each rank, in groups that all ranks share.
-- After: verdicts

-- The newest dump of each rank and backend counts. An empty one is of any backend.
CREATE TEMP TABLE pilots (file INTEGER PRIMARY KEY, verdict, rank, backend, first_ns, last_record,
    has_no_gap, is_whole);
INSERT INTO pilots
SELECT file, verdict, rank, backend, first_ns, last_record,
    coalesce(entries = last_record - first_record + 1, NOT active), coalesce(first_record = 0, TRUE)
FROM (SELECT l.*, verdict, row_number() OVER (PARTITION BY verdict, l.rank, backend
        ORDER BY last_ns DESC, ended DESC, until_ns DESC, file) AS newness
    FROM flights l JOIN recorder_files ON id = file WHERE verdict)
WHERE newness = 1;
CREATE INDEX temp.pilots_by_rank ON pilots (verdict, rank);

INSERT INTO seatings SELECT DISTINCT verdict, rank, rank, NULL, NULL, 'flight-recorder' FROM pilots;

-- A group is known by its ranks too, since the parts of a split one may share its name. One that is
-- made anew counts from 1 again, and a rank that has yet to make it has no calls in it.
CREATE TEMP TABLE enrolments AS
WITH own AS (
    SELECT file, verdict, rank, e.backend, group_name, group_id, max(is_default) AS is_default,
        min(created_ns) AS first_ns, max(created_ns) AS last_ns,
        group_id > min(group_id) OVER (PARTITION BY file, group_name) AS is_anew
    FROM pilots JOIN flight_entries e USING (file) GROUP BY file, e.backend, group_name, group_id),
keyed AS (
    SELECT own.*, ranks, dense_rank() OVER (ORDER BY verdict, backend, group_name, ranks) AS team
    FROM own LEFT JOIN flight_groups g ON (g.file, g.name) = (own.file, nullif(group_name, '')))
SELECT *, CAST(team AS INT) AS team_id,
    last_ns < max(iif(is_anew, first_ns, 0)) OVER (PARTITION BY team)
    AND NOT is_anew AS is_past
FROM keyed;
CREATE INDEX temp.enrolments_by_file ON enrolments (file, group_name);

CREATE TEMP TABLE teams (team INTEGER PRIMARY KEY, verdict, backend, name, ranks, is_default,
    title);
INSERT INTO teams
SELECT team, verdict, backend, group_name, ranks, max(is_default),
    iif(max(is_default), 'the default process group', 'process group ' || group_name)
FROM enrolments GROUP BY team;

-- Of a group of gloo, only the ranks with a call on record are known.
CREATE TEMP TABLE team_ranks (team INTEGER, rank INTEGER, place, PRIMARY KEY (team, rank));
WITH RECURSIVE everyone (team, rank, size) AS (
    SELECT team, 0, rank_count FROM teams JOIN verdicts ON id = verdict
    WHERE is_default AND ranks IS NULL
    UNION ALL SELECT team, rank + 1, size FROM everyone WHERE rank + 1 < size)
INSERT OR IGNORE INTO team_ranks
SELECT team, value, key FROM teams, json_each(ranks)
UNION ALL SELECT team, rank, rank FROM everyone
UNION ALL SELECT team, rank, NULL FROM enrolments WHERE ranks IS NULL;

-- The entries of a batch never end by themselves: the one that closes it does. A batch of sends and
-- receives has no number of its own, and a batch of collectives has one for all.
CREATE TEMP TABLE logged_calls AS
SELECT e.*, verdict, rank, team_id AS team, op IN ('send', 'receive') AS is_direct,
    op = 'batch' AND coalesce((SELECT op IN ('send', 'receive') FROM flight_entries
        WHERE (file, record) = (e.file, e.record - 1)), TRUE) AS closes_direct
FROM flight_entries e JOIN enrolments n ON (n.file, n.group_name) = (e.file, e.group_name)
    AND (n.backend, n.group_id) IS (e.backend, e.group_id)
WHERE NOT is_past AND op <> 'part' AND (team, rank) IN (SELECT team, rank FROM team_ranks);

UPDATE logged_calls AS c SET state = b.state, seen_ns = b.seen_ns
FROM (SELECT file, team, p2p_number, record, state, seen_ns FROM logged_calls WHERE closes_direct) b
WHERE (c.file, c.team, c.p2p_number) = (b.file, b.team, b.p2p_number) AND c.is_direct
    AND c.record < b.record AND c.state = 'enqueued';

CREATE TEMP TABLE flight_calls (id INTEGER PRIMARY KEY, verdict, team INTEGER, rank INTEGER,
    file INTEGER, record INTEGER, is_direct, op, number INTEGER, p2p_number, peer, sizes, dtype,
    state, created_ns, seen_ns, timeout_ns, stack);
INSERT INTO flight_calls
SELECT NULL, verdict, team, rank, file, max(record), is_direct, iif(count(*) > 1, 'batch', op),
    number,
    p2p_number, (SELECT rank FROM team_ranks WHERE (team, place) = (c.team, c.peer)), sizes, dtype,
    state, created_ns, seen_ns, timeout_ns, stack
FROM logged_calls c WHERE NOT closes_direct
GROUP BY file, team, number, iif(is_direct, record, NULL);
CREATE INDEX temp.flight_calls_by_number ON flight_calls (team, is_direct, number, rank);
CREATE INDEX temp.flight_calls_by_file ON flight_calls (file, record);

-- JSON has no stacks, but a pickle of the same process may.
UPDATE flight_calls AS c SET stack = (
    SELECT e.stack FROM flights f JOIN flight_entries e USING (file)
    WHERE f.rank = c.rank AND has_stacks AND (e.record, e.created_ns) = (c.record, c.created_ns))
WHERE file IN (SELECT file FROM flights WHERE NOT has_stacks
    AND rank IN (SELECT rank FROM flights WHERE has_stacks));

-- Older releases of PyTorch number a batch of sends as a collective, on the ranks that make it.
CREATE TEMP TABLE unnumbered AS
SELECT DISTINCT team FROM logged_calls b
WHERE closes_direct AND NOT EXISTS (
        SELECT 1 FROM flight_calls
        WHERE (team, is_direct, number, rank) = (b.team, 0, b.number, b.rank))
    AND (b.number AND b.file IN (SELECT file FROM pilots WHERE is_whole AND has_no_gap) OR EXISTS (
        SELECT 1 FROM flight_calls WHERE (team, is_direct, +rank) = (b.team, 0, b.rank)
            AND number < b.number));
DROP TABLE logged_calls;

CREATE TEMP VIEW worded_calls AS
SELECT c.*, line, iif(backend = 'nccl', 'NCCL', backend) || ' ' || CASE
    WHEN is_direct THEN op || printf('%s', iif(op = 'send', ' to rank ', ' from rank ') || peer)
    ELSE printf('%s %d of %s', op, number, title) END AS what
FROM flight_calls c JOIN teams USING (team) LEFT JOIN flight_stacks s ON s.id = stack;

-- How far each rank of a group has got. With `is_known`, it has made no later call there. One
-- whose calls there are all overwritten has not made the newest, if its record reaches back so far.
CREATE TEMP TABLE team_reach (team INTEGER, rank INTEGER, file, reached, is_known,
    PRIMARY KEY (team, rank));
WITH lasts AS (SELECT team, rank, max(number) AS reached FROM flight_calls GROUP BY team, rank),
tops AS (
    SELECT team, max(number) AS top, top_ns FROM (
        SELECT team, number, min(created_ns) AS top_ns FROM flight_calls WHERE NOT is_direct
        GROUP BY team, number)
    GROUP BY team)
INSERT INTO team_reach
SELECT team, r.rank, p.file, coalesce(reached, iif(is_whole, 0, top - 1), 0),
    (has_no_gap AND team NOT IN unnumbered AND (reached NOT NULL OR is_whole OR first_ns < top_ns))
        IS TRUE
FROM teams t JOIN team_ranks r USING (team) LEFT JOIN lasts USING (team, rank)
    LEFT JOIN tops USING (team)
    LEFT JOIN pilots p ON p.file = (
        SELECT file FROM pilots WHERE (verdict, rank) = (t.verdict, r.rank) AND coalesce(
            backend = t.backend, (t.ranks IS NULL) <> (file IN (
                SELECT file FROM flight_groups WHERE name <> '')))
        ORDER BY backend IS NULL);
