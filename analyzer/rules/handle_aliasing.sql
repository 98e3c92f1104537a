-- Consecutive calls of two handles use one bank. Two handles alone are no fault.
WITH aliased AS (SELECT * FROM reuses WHERE same_bank AND handle <> last_handle),
first AS (SELECT * FROM aliased ORDER BY call, rank LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'handle-aliasing', job.everyone, f.call,
	-- On one rank alone, a skipped call would look the same.
	iif((SELECT count(DISTINCT rank) FROM aliased WHERE NOT inferred) >= min(2, job.rank_count), 'proven', 'likely'),
	FALSE,
	printf('Handles %d and %d share the signal banks of their group, but each keeps its own parity. '
		|| 'Call %d (%s, handle %d) reused %s straight after call %d (%s, handle %d), on %s.',
		min(f.handle, f.last_handle), max(f.handle, f.last_handle), f.call, f.op, f.handle,
		coalesce('bank ' || f.bank, 'the bank'), f.call - 1, f.last_op, f.last_handle,
		rank_text((SELECT rank_set(rank) FROM aliased WHERE call = f.call))),
	json_array(f.last_event, f.host_event)
FROM first f, job;
