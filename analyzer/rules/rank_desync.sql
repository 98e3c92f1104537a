-- Ranks issued different sequences. standoff.sql has those that wait in different calls.

-- Rings wrap at different calls, so sides are counted where most ranks are remembered. Of two equal
-- sides, the odd one goes on as the other does a call later; or else makes a step that it never made
-- before; or else repeats an op.
WITH first AS (
	SELECT call FROM disagreements WHERE op OR handle OR history ORDER BY call LIMIT 1),
counted AS (
	SELECT * FROM disagreements WHERE op OR handle OR history ORDER BY ranks DESC, call LIMIT 1),
sides AS (
	SELECT rank_set(c.rank) AS ranks, count(*) AS size, min(c.rank) AS rank, c.call, c.op, c.handle,
		c.host_event, CASE WHEN d.op THEN c.op WHEN d.handle THEN c.handle ELSE c.sequence_hash END
		AS side
	FROM counted d JOIN calls c ON (c.verdict, c.call) = (:verdict, d.call)
	WHERE side IS NOT NULL GROUP BY side),
judged AS (
	SELECT s.*, s.size * 8 + 4 * EXISTS (
			SELECT 1 FROM sides other CROSS JOIN calls x CROSS JOIN calls y
			WHERE other.rank <> s.rank AND x.verdict = :verdict AND x.call BETWEEN s.call AND s.call + 16
				AND x.rank = s.rank AND (y.verdict, y.call, y.rank) = (:verdict, x.call + 1, other.rank)
				AND (x.op, x.handle) <> (y.op, y.handle))
		+ 2 * EXISTS (
			SELECT 1 FROM calls x JOIN calls y
				ON (y.verdict, y.call, y.rank) = (x.verdict, x.call + 1, x.rank)
			WHERE x.verdict = :verdict AND x.call BETWEEN s.call - 64 AND s.call - 2
				AND x.rank = s.rank AND (x.op, x.handle, y.op, y.handle) = (p.op, p.handle, s.op, s.handle))
		+ coalesce(s.op <> p.op, s.call = 1 AND s.op = 'dispatch') AS weight
	FROM sides s LEFT JOIN calls p ON (p.verdict, p.call, p.rank) = (:verdict, s.call - 1, s.rank)),
usual AS (SELECT * FROM judged ORDER BY weight DESC, rank LIMIT 1),
odd AS (
	SELECT rank_set(j.ranks) AS ranks, max(j.size) AS size, max(j.weight) AS weight, j.op, j.handle,
		j.host_event
	FROM judged j, usual u WHERE j.rank <> u.rank)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'rank-desync', iif(o.weight = u.weight, (SELECT rank_set(ranks) FROM sides), o.ranks),
	first.call,
	iif(o.size < u.size AND EXISTS (SELECT 1 FROM disagreements WHERE op), 'proven', 'likely'),
	job.harmed,
	iif((u.op, u.handle) IS (o.op, o.handle),
		printf('The calls of %s and of %s had come apart before call %d, the oldest that is remembered.',
			rank_text(o.ranks), rank_text(u.ranks), first.call),
		printf('Call %d was a %s%s on %s, but a %s%s on %s: one side skipped or added a call.', u.call,
			o.op, coalesce(' on handle ' || o.handle, ''), rank_text(o.ranks),
			u.op, coalesce(' on handle ' || u.handle, ''), rank_text(u.ranks))),
	json_array(o.host_event, u.host_event)
FROM first, usual u, odd o, job
-- Handles may just have been created in another order.
WHERE o.size AND (job.harmed OR EXISTS (SELECT 1 FROM disagreements WHERE op));

-- A rank that left out its last calls.
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'rank-desync', rank_set(a.rank), a.call, 'likely',
	printf('The group was destroyed on %s after %d %s, while %s waited in call %d.',
		rank_text(rank_set(a.rank)), m.calls_made, plural(m.calls_made, 'call', 'calls'),
		rank_text(rank_set(a.waiters)), a.call),
	json_array(a.event)
FROM awaited a JOIN members m USING (rank)
WHERE m.first_process = 'closed' AND m.calls_made < a.call AND a.stuck AND m.waited_in IS NULL
	AND m.wrong_call IS NULL AND m.error IS NULL
	AND NOT EXISTS (SELECT 1 FROM anomalies x WHERE x.verdict = :verdict AND x.rank = m.rank)
	AND NOT EXISTS (SELECT 1 FROM findings WHERE verdict = :verdict)
GROUP BY a.call ORDER BY a.call LIMIT 1;
