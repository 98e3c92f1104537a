-- Consecutive calls of two handles use one bank. Two handles alone are no fault.
WITH aliased AS (SELECT * FROM reuses WHERE same_bank AND handle <> last_handle),
first AS (SELECT * FROM aliased ORDER BY call, rank LIMIT 1),
witnesses AS (SELECT count(DISTINCT rank) AS count FROM aliased WHERE NOT any_inferred),
-- On one rank alone, a skipped call looks the same. Did the same call lead to another before?
habit AS (
    SELECT EXISTS (
        SELECT 1 FROM first f CROSS JOIN job_calls a CROSS JOIN job_calls b
        WHERE a.call BETWEEN f.call - 64 AND f.call - 2 AND a.rank = f.rank
            AND (b.call, b.rank) = (a.call + 1, a.rank)
            AND (a.op, a.handle) = (f.last_op, f.last_handle)
            AND (b.op, b.handle) <> (f.op, f.handle)) AS broken)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'handle-aliasing', job.everyone, call,
    iif(witnesses.count > 1 OR witnesses.count AND job.complete AND NOT habit.broken,
        'proven', 'likely'),
    FALSE,
    printf('handles %d and %d share the signal banks of their group, ',
        min(handle, last_handle), max(handle, last_handle))
    || 'but each keeps its own parity. '
    || printf('Call %d (%s, handle %d) reused %s straight after call %d (%s, handle %d), on %s.',
        call, op, handle, coalesce('bank ' || bank, 'the bank'), call - 1, last_op,
        last_handle, (SELECT rank_text(rank_set(rank)) FROM aliased WHERE call = first.call)),
    json_array(last_launch, host_event)
FROM first, witnesses, habit, job;
