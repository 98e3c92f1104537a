-- What the Flight Recorder or RAS shows outright, unless the dumps show more. It takes the place of
-- a log's finding of the same kind, and of a log's guesses.
-- After: collective_order recorded_cores
CREATE TEMP TABLE recorded_cause AS
SELECT * FROM recorded_causes c
WHERE verdict = :verdict AND turn < 50 AND NOT EXISTS (
    SELECT 1 FROM job_findings WHERE observed AND confidence <> 'possible'
        AND (c.kind = 'dead-rank' OR source = 'dump' AND kind <> 'late-rank'))
ORDER BY turn LIMIT 1;

DELETE FROM findings WHERE (verdict, source) = (:verdict, 'log') AND EXISTS (
    SELECT 1 FROM recorded_cause c
    WHERE findings.kind = c.kind OR findings.confidence = 'possible');

INSERT INTO findings (verdict, kind, form, ranks, call, confidence, source, arguments)
SELECT verdict, kind, form, ranks, call, confidence, source, arguments FROM recorded_cause;
