-- Who kept the others waiting, for the rules that follow.

-- The ranks whose failure is accounted for.
CREATE TEMP TABLE fallen AS
SELECT failed.value AS rank FROM findings f, json_each(f.ranks) failed
WHERE f.verdict = :verdict AND f.kind IN ('dead-rank', 'illegal-access');

-- The awaited ranks whose process was stuck in a call of another group, and for whom it waited.
CREATE TEMP TABLE detained AS
WITH siblings AS MATERIALIZED (
	SELECT o.id FROM verdicts v JOIN verdicts o USING (run_id, incident)
	WHERE v.id = :verdict AND o.group_id <> v.group_id
		AND EXISTS (SELECT 1 FROM waits WHERE verdict = o.id AND stuck))
SELECT a.rank, a.call, a.waiters, a.event, w.call AS other_call, w.event AS other_event,
	EXISTS (SELECT 1 FROM ranks p JOIN members waiter USING (host, pid)
		WHERE p.verdict = w.verdict AND waiter.waited_in = a.call AND waiter.rank <> a.rank
			AND coalesce(p.rank = w.peer, p.calls_made < w.call)) AS in_cycle
FROM siblings s CROSS JOIN awaited a CROSS JOIN members m USING (rank)
	CROSS JOIN ranks same ON (same.verdict, same.host, same.pid) = (s.id, m.host, m.pid)
	CROSS JOIN waits w ON (w.verdict, w.rank) = (same.verdict, same.rank)
WHERE a.stuck AND w.stuck AND NOT a.came_late
	-- Ranks that are threads of one process are told apart by their number.
	AND (same.rank = m.rank OR (SELECT count(*) FROM members WHERE (host, pid) = (m.host, m.pid)) = 1);

-- The live ranks that others were stuck behind, and that were not themselves stuck earlier.
CREATE TEMP TABLE laggards AS
SELECT a.*, m.first_process, m.first_calls_made, m.probed, m.last_kernel, c.op, c.state, c.host_event,
	c.start_ns - m.device_offset_ns - (c.host_ns - m.host_offset_ns) AS queued_ns,
	a.call = 1 OR m.calls_ended >= a.call - 1 AS was_free
FROM awaited a JOIN members m USING (rank)
	LEFT JOIN calls c ON (c.verdict, c.call, c.rank) = (:verdict, a.call, a.rank)
WHERE a.stuck AND coalesce(m.waited_in >= a.call, TRUE) AND a.rank NOT IN fallen
	AND a.rank NOT IN (SELECT rank FROM detained)
	AND m.first_process NOT IN ('closed', 'unknown') AND (m.error IS NULL OR m.gave_up);
