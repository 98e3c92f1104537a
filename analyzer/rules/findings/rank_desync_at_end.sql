-- A rank that had seen nothing wrong destroyed the group without making the last calls.
WITH untroubled AS (
    SELECT * FROM members
    WHERE coalesce(waited_in, wrong_call, error) IS NULL
        AND rank NOT IN (SELECT rank FROM job_anomalies))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'rank-desync', rank_set(rank), call, 'likely',
    printf('%s destroyed the group after %d %s, and %s waited in call %d.',
        rank_text(rank_set(rank)), calls_made, plural(calls_made, 'call', 'calls'),
        rank_text(rank_set(waiters)), call),
    json_array(event)
FROM awaited JOIN untroubled USING (rank)
WHERE stuck AND first_process = 'closed' AND calls_made < call
    AND NOT EXISTS (SELECT 1 FROM job_findings WHERE kind = 'rank-desync')
GROUP BY call ORDER BY call LIMIT 1;
