-- Consecutive calls of two handles use one bank. Two handles alone are no fault.
WITH aliased AS (SELECT * FROM reuses WHERE same_bank AND handle <> last_handle),
first AS (SELECT * FROM aliased ORDER BY call, rank LIMIT 1),
-- On one rank alone, a skipped call would look the same.
witnesses AS (SELECT count(DISTINCT rank) AS count FROM aliased WHERE NOT any_inferred)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'handle-aliasing', job.everyone, call,
    iif(witnesses.count >= min(2, job.rank_count), 'proven', 'likely'), FALSE,
    printf('handles %d and %d share the signal banks of their group, ',
        min(handle, last_handle), max(handle, last_handle))
    || 'but each keeps its own parity. '
    || printf('Call %d (%s, handle %d) reused %s straight after call %d (%s, handle %d), on %s.',
        call, op, handle, coalesce('bank ' || bank, 'the bank'), call - 1, last_op,
        last_handle, (SELECT rank_text(rank_set(rank)) FROM aliased WHERE call = first.call)),
    json_array(last_launch, host_event)
FROM first, witnesses, job;
