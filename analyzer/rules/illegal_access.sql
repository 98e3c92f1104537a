-- Error 700 or its kin; where threads stand in for kernels, SIGBUS or SIGSEGV inside a call. Ranks
-- that share a context share the error, so those that were waiting come last.
WITH faulted AS (
	SELECT m.*, m.waited_in IS NOT NULL AS waited FROM members m, job
	WHERE m.error IN (700, 716, 717)
		OR job.backend IS NOT 'cuda' AND m.process = 'killed' AND m.exit_code IN (7, 11)
			AND m.open_phase IS NOT NULL),
first AS (SELECT * FROM faulted ORDER BY waited, open_call IS NULL, open_call, rank LIMIT 1),
alike AS (
	SELECT rank_set(o.rank) AS ranks, count(DISTINCT o.pid) < count(*) AND job.backend IS 'cuda' AS share_context
	FROM faulted o, first f, job WHERE o.waited = f.waited AND o.open_call IS f.open_call)
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'illegal-access', alike.ranks, f.open_call,
	iif(f.open_phase IS NOT NULL AND NOT f.waited AND NOT alike.share_context, 'proven', 'likely'),
	printf('%s %s %s.',
		'R' || substr(rank_text(alike.ranks), 2),
		iif(f.error, printf('hit an illegal access (error %d%s)', f.error, coalesce(', from ' || f.error_api, '')),
			printf('touched a bad address (signal %d)', f.exit_code)),
		CASE WHEN f.open_phase IS NOT NULL
			THEN printf('in the %s phase of call %d (%s)', f.open_phase, f.open_call, c.op)
		WHEN f.open_call IS NULL OR f.probed
			THEN printf('outside the traced kernels, after call %d', f.calls_ended)
				|| coalesce('. The last kernel launched was ' || f.last_kernel, '')
		ELSE printf('in call %d (%s), or in a kernel just before it', f.open_call, c.op) END),
	json_array(c.host_event, c.first_event)
FROM first f, alike LEFT JOIN calls c ON (c.verdict, c.call, c.rank) = (:verdict, f.open_call, f.rank);
