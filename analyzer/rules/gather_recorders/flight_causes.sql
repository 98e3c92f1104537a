-- What the Flight Recorder's waits come to.
-- After: flight_waits
CREATE TEMP VIEW worded_places AS
SELECT p.*, json_object('ranks', json(waiters), 'what', what, 'line', line) AS side
FROM stand_places p JOIN worded_calls c ON c.id = place;

-- Ranks that wait for each other in different collectives made them in different orders, whenever
-- each was dumped. A send or a receive may rightly be left open meanwhile, and so may any call of
-- gloo.
WITH RECURSIVE links AS MATERIALIZED (
    SELECT DISTINCT l.place, next FROM lacks l JOIN stand_places p ON p.place = l.place
        JOIN teams USING (team) LEFT JOIN stuck_places s ON s.place = l.place
    WHERE next <> l.place AND (l.verdict, rank) NOT IN overtaken
        AND (grade > 1 OR NOT is_direct AND (how = 'absent' OR backend <> 'gloo'))),
paths AS (
    SELECT * FROM links
    UNION SELECT p.place, l.next FROM paths p JOIN links l ON l.place = p.next LIMIT 1000000),
cycles AS (
    SELECT place, min(next) AS cycle FROM paths WHERE (next, place) IN paths GROUP BY place),
parts AS MATERIALIZED (
    SELECT * FROM (
        SELECT *, min(cycle) OVER (PARTITION BY verdict) AS first,
            max(count) OVER (PARTITION BY cycle) AS most
        FROM cycles JOIN worded_places USING (place))
    WHERE cycle = first),
tallies AS (
    SELECT verdict, total(count = most) > 1 AS is_tie, rank_set(waiters) AS everyone,
        rank_set(waiters) FILTER (WHERE count < most) AS odd
    FROM parts GROUP BY verdict)
INSERT INTO recorded_causes
SELECT verdict, 20, 'collective-order', 'flight-cycle', iif(is_tie, everyone, odd), NULL, 'likely',
    'flight-recorder', json_object('tie', is_tie, 'sides', json((
        SELECT json_group_array(json(side)) FROM (
            SELECT side FROM parts WHERE verdict = t.verdict ORDER BY count, waiters LIMIT 6))))
FROM tallies t;

-- For each verdict, the place that says most of whom it lacks.
CREATE TEMP TABLE shortfalls AS
WITH lacking AS (
    SELECT place, how, grade, rank_set(rank) AS ranks, min(rank) AS lowest, count(*) AS absent
    FROM absentees GROUP BY place, how),
ordered AS (
    SELECT *, (SELECT count(*) FROM team_ranks WHERE team = p.team) AS size, row_number() OVER (
        PARTITION BY verdict ORDER BY grade > 0 DESC, how = 'unseen', may_idle, grade DESC, since_ns
    ) AS turn
    FROM lacking JOIN worded_places p USING (place))
SELECT o.*, json_insert(side, '$.waiters', json(waiters), '$.awaited', json(o.ranks),
    '$.waited_ns', waited_ns, '$.timed_out', timed_out, '$.untimed', grade = 1, '$.how', how,
    '$.retired', retired, '$.is_gloo', backend = 'gloo', '$.last', json((
        SELECT json_array(json_object('what', what, 'line', line)) FROM worded_calls
        WHERE absent = 1 AND id = (
            SELECT c.id FROM pilots p JOIN flight_calls c USING (file)
            WHERE (p.verdict, p.rank) = (o.verdict, lowest) ORDER BY created_ns DESC, record DESC)))
) AS arguments
FROM ordered o JOIN teams USING (team) WHERE turn = 1;

-- Where most of a group is absent, the few that wait have rather made a call too many.
INSERT INTO recorded_causes
SELECT verdict, 50, iif(is_extra, 'rank-desync', 'late-rank'), 'flight',
    iif(is_extra, waiters, ranks),
    NULL, 'likely', 'flight-recorder', json_remove(arguments, '$.ranks')
FROM (SELECT *, how = 'absent' AND NOT is_direct AND 2 * absent > size AS is_extra FROM shortfalls)
WHERE grade AND how <> 'unseen';

INSERT INTO recorded_doubts
SELECT verdict, 8, iif(how = 'unseen', 'flight.unseen', 'flight.absent'), arguments,
    iif(may_idle AND NOT grade AND NOT retired, '[]', ranks)
FROM shortfalls WHERE grade OR verdict NOT IN (SELECT verdict FROM overtaken);

INSERT INTO recorded_doubts
SELECT verdict, 7.5, 'flight.moved', json_object('ranks', json(rank_set(rank))), '[]'
FROM overtaken GROUP BY verdict;

INSERT INTO recorded_doubts
SELECT verdict, 7.2, 'flight.open', side, '[]' FROM (
    SELECT verdict, side, max(count) FROM worded_places GROUP BY verdict);

WITH RECURSIVE everyone (verdict, rank, size) AS (
    SELECT verdict, 0, max(rank_count, 2) FROM recordings r JOIN verdicts v ON v.id = verdict
    WHERE source = 'flight-recorder'
    UNION ALL SELECT verdict, rank + 1, size FROM everyone WHERE rank + 1 < size)
INSERT INTO recorded_doubts
SELECT verdict, 7, 'flight.incomplete', json_object('ranks', json(rank_set(rank))), '[]'
FROM everyone WHERE (verdict, rank) NOT IN (SELECT verdict, rank FROM pilots) GROUP BY verdict;

INSERT INTO recorded_doubts
SELECT verdict, 7.1, 'flight.empty', '{}', '[]' FROM pilots GROUP BY verdict
HAVING NOT count(backend);
