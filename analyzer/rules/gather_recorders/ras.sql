-- RAS counts the collectives that each rank has launched, of each kind, and knows who answers. In a
-- running job the counts differ all the time, so only a second report shows a wait.
-- After: flight_waits

-- The newest JSON counts, unless it shows nothing amiss and a text, which has no time, does.
CREATE TEMP TABLE ras_reports AS
WITH amiss AS MATERIALIZED (
    SELECT DISTINCT file FROM ras_ranks GROUP BY file, place, fact
    HAVING fact IN ('missing', 'error', 'status') OR min(value) <> max(value))
SELECT verdict, id AS file, time_ns, ranks FROM (
    SELECT *, row_number() OVER (PARTITION BY verdict ORDER BY id IN amiss DESC, time_ns DESC,
        (SELECT count(comm_rank) FROM ras_ranks WHERE file = id) DESC, id DESC) AS choice
    FROM (SELECT *, max(time_ns) OVER (PARTITION BY verdict) AS newest_ns FROM recorder_files
        WHERE source = 'ras' AND verdict)
    WHERE coalesce(time_ns = newest_ns, TRUE))
WHERE choice = 1;

-- A rank in a communicator of all ranks is taken for the rank in the job, if all such agree.
CREATE TEMP TABLE ras_seats AS
SELECT verdict, r.host, r.pid, device, min(comm_rank) AS rank
FROM ras_ranks r JOIN recorder_files f ON f.id = file WHERE size = f.ranks AND r.pid AND verdict
GROUP BY verdict, r.host, r.pid, device HAVING min(comm_rank) = max(comm_rank);
CREATE INDEX temp.ras_seats_by_pid ON ras_seats (verdict, pid);
INSERT INTO seatings SELECT verdict, rank, rank, host, pid, 'ras' FROM ras_seats;

-- Ranks that a text does not name are all those left over, if it has just one such set.
CREATE TEMP TABLE ras_facts AS
WITH RECURSIVE chosen AS MATERIALIZED (
    SELECT verdict, r.*, size = p.ranks AS is_world
    FROM ras_reports p JOIN ras_ranks r USING (file)),
unnamed AS (
    SELECT verdict, file, place, communicator, size, is_world, fact, value, 0 AS comm_rank
    FROM chosen WHERE typeof(value) = 'integer' GROUP BY file, place, fact
    HAVING total(comm_rank IS NULL) = 1 AND max(comm_rank IS NULL) AND (file, place) NOT IN (
        SELECT file, place FROM chosen WHERE comm_rank IS NULL AND fact IN ('missing', 'status'))
    UNION ALL
    SELECT verdict, file, place, communicator, size, is_world, fact, value, comm_rank + 1
    FROM unnamed WHERE comm_rank + 1 < size LIMIT 1000000),
named AS (
    SELECT verdict, place, communicator, size, is_world, comm_rank, ranks, host, pid, device, fact,
        value
    FROM chosen WHERE comm_rank NOT NULL
        OR (file, place, fact) NOT IN (SELECT file, place, fact FROM unnamed)
    UNION ALL
    SELECT verdict, place, communicator, size, is_world, comm_rank, 1, NULL, NULL, NULL, fact, value
    FROM unnamed WHERE (file, place, fact, comm_rank) NOT IN (
            SELECT file, place, fact, comm_rank FROM chosen WHERE comm_rank NOT NULL)
        AND (file, place, comm_rank) NOT IN (
            SELECT file, place, comm_rank FROM chosen
            WHERE comm_rank NOT NULL AND (fact = 'missing' OR value = 'NOCOMM')))
SELECT n.*, coalesce(s.rank, iif(is_world AND n.pid IS NULL, comm_rank, NULL)) AS rank,
    printf('the %d-rank communicator %.8s', size, communicator) AS title
FROM named n LEFT JOIN ras_seats s ON (s.verdict, s.pid) = (n.verdict, n.pid)
    AND (s.host, s.device) IS (n.host, n.device);
CREATE INDEX temp.ras_facts_by_place ON ras_facts (verdict, place, comm_rank, fact);

-- How long each communicator had been as it is: since the oldest report that says the same of it.
CREATE TEMP TABLE ras_stills AS
WITH states AS MATERIALIZED (
    SELECT verdict, file, place, communicator, time_ns, min(r.host || ' ' || r.pid) AS member,
        group_concat(comm_rank || fact || iif(fact = 'missing', '', value)) AS state
    FROM (SELECT * FROM ras_ranks ORDER BY file, place, comm_rank, fact) r
        JOIN recorder_files f ON f.id = file
    WHERE time_ns GROUP BY file, place)
SELECT verdict, now.place, max(now.time_ns - before.time_ns) AS still_ns
FROM ras_reports JOIN states now USING (verdict, file)
    JOIN states before USING (verdict, communicator, member, state)
GROUP BY verdict, now.place HAVING still_ns >= 5e9;

-- Each rank of a communicator whose counts differ. One that is ahead in broadcasts alone may idle.
CREATE TEMP TABLE ras_counts AS
WITH uneven AS (
    SELECT verdict, place, fact FROM ras_facts WHERE typeof(value) = 'integer'
    GROUP BY verdict, place, fact HAVING min(value) <> max(value) AND count(comm_rank) = count(*)
    ORDER BY verdict, place, fact)
SELECT verdict, place, comm_rank, max(rank) AS rank, max(host) AS host, max(pid) AS pid, size,
    title, coalesce(max(rank), max(host || ' ' || pid), json_array(place, comm_rank)) AS who,
    json_group_object(fact, value) AS counts,
    total(value) FILTER (WHERE fact <> 'broadcast') AS launched,
    group_concat(printf('%,d %s%s', value, fact, plural(value, '', 's')), ', ') AS text
FROM (SELECT * FROM uneven JOIN ras_facts USING (verdict, place, fact) ORDER BY fact)
GROUP BY verdict, place, comm_rank;

CREATE TEMP TABLE ras_sides AS
SELECT verdict, place, title, size, counts, count(*) AS votes, rank_set(rank) AS ranks, launched,
    json_object('ranks', iif(count(rank) = count(*), json(rank_set(rank)), NULL), 'count', count(*),
        'pid', iif(count(*) = 1, pid, NULL), 'host', host, 'text', text) AS side
FROM ras_counts GROUP BY verdict, place, counts;
CREATE INDEX temp.ras_sides_by_place ON ras_sides (verdict, place, votes);

-- Ranks that launch the same collectives in one order may lag, but none is ahead in one kind and
-- behind in another.
WITH crossed AS (
    SELECT verdict, min(place) AS place FROM (
        SELECT a.verdict, a.place FROM ras_sides a JOIN ras_sides b USING (verdict, place),
            json_each(a.counts) own
        WHERE b.rowid = (SELECT rowid FROM ras_sides WHERE (verdict, place) = (a.verdict, a.place)
            ORDER BY votes DESC)
        GROUP BY a.rowid HAVING max(value > json_extract(b.counts, printf('$."%s"', key)))
            AND max(value < json_extract(b.counts, printf('$."%s"', key))))
    GROUP BY verdict),
parts AS MATERIALIZED (
    SELECT *, max(votes) OVER (PARTITION BY verdict) AS most
    FROM crossed JOIN ras_sides USING (verdict, place))
INSERT INTO recorded_causes
SELECT verdict, 30, 'collective-order', 'ras',
    iif(total(votes = most) > 1, rank_set(ranks), rank_set(ranks) FILTER (WHERE votes < most)),
    NULL, 'likely', 'ras',
    json_object('title', title, 'tie', total(votes = most) > 1, 'sides', json((
        SELECT json_group_array(json(side)) FROM (
            SELECT side FROM parts WHERE verdict = p.verdict ORDER BY votes, ranks LIMIT 6))))
FROM parts p GROUP BY verdict;

-- Those behind in a communicator, unless they are ahead in another and so wait there.
CREATE TEMP TABLE ras_standings AS
SELECT *, NOT max(is_ahead) OVER (PARTITION BY verdict, who) AS is_end FROM (
    SELECT *, launched > min(launched) OVER own AS is_ahead,
        max(launched) OVER own > min(launched) OVER own AS lags
    FROM ras_counts LEFT JOIN ras_stills USING (verdict, place)
    WINDOW own AS (PARTITION BY verdict, place))
WHERE lags;

WITH awaited AS MATERIALIZED (
    SELECT verdict, place, process, max(is_end)
    FROM ras_standings JOIN group_ranks USING (verdict, rank) WHERE NOT is_ahead
    GROUP BY verdict, place)
INSERT INTO wait_edges (process, awaited, channel, ending, stuck, fate, proven, waited_ns, source)
SELECT g.process, a.process, 'nccl', 'open', TRUE, 'unknown', FALSE, still_ns, 'ras'
FROM ras_standings JOIN group_ranks g USING (verdict, rank)
    LEFT JOIN awaited a USING (verdict, place)
WHERE is_ahead AND still_ns AND g.process NOT IN (SELECT process FROM wait_edges WHERE process);

CREATE TEMP TABLE ras_lags AS
WITH lagging AS (
    SELECT verdict, place, size, title, still_ns, total(is_ahead) AS ahead, total(is_end) AS behind,
        rank_set(rank) FILTER (WHERE is_end) AS ranks
    FROM ras_standings GROUP BY verdict, place)
SELECT *, json_object('title', title, 'still_ns', still_ns, 'sides', json((
    SELECT json_group_array(json(side)) FROM (
        SELECT side FROM ras_sides WHERE (verdict, place) = (l.verdict, l.place)
        ORDER BY launched LIMIT 4)))) AS arguments
FROM (SELECT *, row_number() OVER (PARTITION BY verdict
    ORDER BY behind > 0 DESC, still_ns IS NULL, ahead / size DESC, place) AS turn FROM lagging) l
WHERE turn = 1;

-- Where most are behind, or all that are behind wait elsewhere, counts do not tell who is wrong.
INSERT INTO recorded_causes
SELECT verdict, 60, 'late-rank', 'ras', ranks, NULL, 'likely', 'ras', arguments
FROM ras_lags WHERE still_ns AND behind AND 2 * behind <= size;

INSERT INTO recorded_doubts
SELECT verdict, 7.8, iif(still_ns, 'ras.still', 'ras.uneven'), arguments,
    iif(2 * behind <= size, ranks, '[]')
FROM ras_lags;

INSERT INTO recorded_doubts
SELECT verdict, 7.3, 'ras.unnamed', json_object('title', min(title)), '[]' FROM ras_facts
WHERE comm_rank IS NULL AND typeof(value) = 'integer' AND fact <> 'broadcast' GROUP BY verdict;

-- RAS gives a process up for dead after a minute of silence. Waits for it say as much. If most are
-- silent, it is rather the one that was asked that is cut off, or the last to end.
CREATE TEMP TABLE ras_losses AS
SELECT verdict, rank_set(rank) AS ranks, is_dead,
    2 * total(ranks) <= (SELECT p.ranks FROM ras_reports p WHERE p.verdict = m.verdict) AS are_few,
    json_object('missing', iif(count(rank) = count(*), json(rank_set(rank)), NULL),
        'count', CAST(total(ranks) AS INT), 'pid', iif(count(*) = 1, pid, NULL), 'host', host,
        'dead', is_dead) AS arguments
FROM (SELECT *, max(value = 'dead') OVER (PARTITION BY verdict) AS is_dead FROM (
    SELECT verdict, rank, host, pid, min(value) AS value, max(ranks) AS ranks FROM ras_facts
    WHERE fact = 'missing' GROUP BY verdict, host, pid, device)) m
WHERE value = 'dead' OR NOT is_dead GROUP BY verdict;

INSERT INTO recorded_causes
SELECT verdict, 40, 'dead-rank', 'ras', ranks, NULL, 'likely', 'ras', arguments FROM ras_losses l
WHERE are_few AND (is_dead OR ranks = (
    SELECT rank_set(rank) FROM absentees WHERE verdict = l.verdict AND grade GROUP BY NULL));

INSERT INTO faults (verdict, process, kind, what, host, source)
SELECT verdict, process, iif(fact = 'error', 'effect', 'ended'), value, host, 'ras'
FROM ras_facts LEFT JOIN group_ranks USING (verdict, rank) WHERE value = 'dead' OR fact = 'error'
GROUP BY verdict, host, pid, fact;

INSERT INTO recorded_doubts
SELECT verdict, 8.5, 'ras.silent', arguments, iif(are_few, ranks, '[]') FROM ras_losses;

INSERT INTO recorded_doubts
SELECT verdict, 7.05, 'ras.empty', '{}', '[]' FROM recorder_files WHERE source = 'ras'
GROUP BY verdict HAVING NOT max(active);

-- An error of one rank is often the wake of another's end.
INSERT INTO recorded_doubts
SELECT verdict, 8.2, 'ras.error', json_object('ranks', json(ranks), 'title', title, 'what', value),
    iif(value = 'Remote process error', '[]', ranks)
FROM (SELECT verdict, value, min(title) AS title, rank_set(rank) AS ranks FROM ras_facts
    WHERE fact = 'error' GROUP BY verdict, value ORDER BY value = 'Remote process error');

INSERT INTO recorded_doubts
SELECT verdict, 7.4, 'ras.status', json_object('title', title, 'what', CASE min(value)
    WHEN 'ABORT' THEN 'had aborted' WHEN 'FINALIZE' THEN 'were destroying'
    WHEN 'INIT' THEN 'were still setting up' ELSE 'did not have' END), '[]'
FROM ras_facts WHERE fact = 'status' GROUP BY verdict;

INSERT INTO recorded_doubts
SELECT verdict, 7.25, 'ras.broadcast', json_object('title', min(title)), '[]' FROM ras_facts
WHERE fact = 'broadcast' GROUP BY verdict, place HAVING min(value) <> max(value);
