-- What other recorders add to a verdict: their doubts, their suspects, and where the ranks waited.
-- After: doubts symptoms
DELETE FROM doubts
WHERE name = 'log.nothing' AND :verdict IN (SELECT verdict FROM recorder_files);

-- Beside dumps, what merely says that a recorder saw too little is no reason for doubt.
CREATE TEMP TABLE recorded_doubt AS
SELECT * FROM recorded_doubts
WHERE verdict = :verdict AND (gravity >= 8.2 OR NOT EXISTS (SELECT 1 FROM members))
ORDER BY gravity DESC, rowid LIMIT 1;
INSERT INTO doubts SELECT gravity, name, arguments FROM recorded_doubt;

UPDATE verdicts SET suspects = r.ranks, waiters = (
    SELECT rank_set(value) FROM json_each(verdicts.waiters)
    WHERE r.role <> 'failure' OR value NOT IN (SELECT value FROM json_each(r.ranks)))
FROM root r WHERE verdicts.id = :verdict AND r.source NOT IN ('dump', 'log');
UPDATE verdicts SET suspects = d.suspects FROM recorded_doubt d
WHERE id = :verdict AND root_cause IS NULL AND verdicts.suspects = '[]';

-- A core dump alone does not show whether a wait came before its trap.
DELETE FROM symptoms WHERE (verdict, label) = (:verdict, 'error 719')
    AND NOT EXISTS (SELECT 1 FROM job_faults WHERE code = 719 AND source <> 'core-dump');

-- Its sentence has the lines already if the Flight Recorder gave the root cause.
INSERT INTO symptoms
SELECT :verdict, 'hang', sentence('flight.stood', json_object('ranks', json(rank_set(rank)),
    'what', what, 'line', line))
FROM participants JOIN flight_waits ON process = process_id
    LEFT JOIN flight_stacks s ON s.id = stack
WHERE EXISTS (SELECT 1 FROM root WHERE observed AND (source <> 'flight-recorder' OR form = 'flight'
        AND kind <> 'collective-order' AND rank NOT IN (
            SELECT value FROM json_each(arguments, '$.waiters'))))
GROUP BY what, line ORDER BY count(*) DESC, min(rank) LIMIT 4;
