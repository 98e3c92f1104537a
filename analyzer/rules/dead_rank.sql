-- A rank died, and died first. A launcher that then kills the others makes victims, not causes; so
-- does a rank that had waited itself. A fatal CUDA error counts as a death.
WITH first_timeout AS (
	SELECT min(timeout_ns - device_offset_ns) AS common_ns FROM members),
deaths AS (
	SELECT m.*, coalesce(m.error_ns, m.gone_ns) - m.host_offset_ns AS common_ns, a.call, a.waiters,
		a.stuck, a.event, m.first_reason IS 'death' AND job.incident > 0 AS seen_first
	FROM members m, job LEFT JOIN awaited a
		ON a.rowid = (SELECT rowid FROM awaited WHERE rank = m.rank ORDER BY call LIMIT 1)
	WHERE (m.first_process IN ('exited', 'killed', 'gone') OR m.error) AND NOT m.gave_up
		AND m.first_process IS NOT 'closed' AND coalesce(m.error, 0) NOT IN (700, 716, 717)
		AND m.rank NOT IN (SELECT value FROM findings f, json_each(f.ranks)
			WHERE f.verdict = :verdict AND f.kind = 'illegal-access')),
causes AS (
	SELECT d.*, coalesce(d.common_ns < t.common_ns, FALSE) AS before_timeouts
	FROM deaths d, first_timeout t, job
	WHERE CASE WHEN d.call IS NOT NULL AND (d.stuck OR NOT d.stopped)
		-- One that outlived the timeouts was late first.
		THEN d.seen_first OR d.clock_error_ns IS NULL OR coalesce(d.common_ns <= t.common_ns + d.clock_error_ns, TRUE)
		ELSE d.seen_first AND d.process = 'killed' AND NOT d.stopped
			AND EXISTS (SELECT 1 FROM members o WHERE o.first_reason IS NOT 'death' OR o.exit_code <> d.exit_code)
		END),
first AS (
	SELECT * FROM causes
	ORDER BY call IS NULL, stopped, NOT seen_first, call, waited_in IS NOT NULL, common_ns LIMIT 1),
-- The ranks of a node die together.
together AS (
	SELECT rank_set(o.rank) AS ranks FROM causes o, first f
	WHERE o.rank = f.rank OR (o.exit_code IS f.exit_code AND o.error IS f.error AND o.call = f.call
		AND coalesce(abs(o.common_ns - f.common_ns) < 200e6, TRUE)
		AND (o.waited_in IS NULL OR f.waited_in IS NOT NULL)))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'dead-rank', t.ranks, coalesce(f.call, f.open_call, f.calls_made + 1),
	CASE WHEN f.first_reason = 'recovery' AND NOT EXISTS (
			SELECT 1 FROM members WHERE NOT has_ended OR gave_up OR first_reason <> 'recovery') THEN 'possible'
		WHEN f.call IS NOT NULL AND f.error IS NULL AND (f.seen_first OR f.before_timeouts)
			AND (job.missing = '[]' OR f.waited_in IS NULL) THEN 'proven'
		ELSE 'likely' END,
	printf('R%s %s %s', substr(rank_text(t.ranks), 2),
		CASE WHEN f.error THEN printf('failed with CUDA error %d', f.error)
			WHEN f.process = 'killed' THEN printf('%s killed by signal %d', plural(t.ranks, 'was', 'were'), f.exit_code)
			WHEN f.process = 'exited' THEN printf('exited with status %d', f.exit_code)
			ELSE 'ended' END,
		CASE WHEN f.open_phase IS NOT NULL THEN printf('during call %d', f.open_call)
			WHEN f.calls_made THEN printf('after making call %d', f.calls_made)
			ELSE 'before its first call' END)
		|| iif(f.call IS NULL, '.', printf(', and %s waited for %s in call %d.',
			rank_text((SELECT rank_set(value) FROM json_each(f.waiters) WHERE value <> f.rank)),
			plural(t.ranks, 'it', 'them'), f.call)),
	json_array(f.event, (SELECT host_event FROM calls
		WHERE (verdict, call, rank) = (:verdict, f.calls_made, f.rank)))
FROM first f, together t, job;
