-- What several rules need to know about the verdict at hand. conclude.sql drops these tables.

UPDATE verdicts SET
	backend = (SELECT min(value) FROM facts WHERE verdict = :verdict AND key = 'backend'),
	library = (SELECT min(value) FROM facts WHERE verdict = :verdict AND key = 'library'),
	first_call = (SELECT min(call) FROM calls WHERE verdict = :verdict),
	last_call = (SELECT max(call) FROM calls WHERE verdict = :verdict)
WHERE id = :verdict;

CREATE TEMP TABLE members AS
SELECT r.*,
	(SELECT min(call) FROM waits w WHERE w.verdict = r.verdict AND w.rank = r.rank) AS waited_in,
	EXISTS (SELECT 1 FROM waits w WHERE w.verdict = r.verdict AND w.rank = r.rank
		AND w.ending <> 'open') AS gave_up,
	r.process IN ('exited', 'killed', 'gone') AS has_ended,
	-- Told to stop, by SIGHUP, SIGINT or SIGTERM.
	r.first_reason IS 'sigterm' OR (r.process = 'killed' AND r.exit_code IN (1, 2, 15)) AS stopped
FROM ranks r WHERE r.verdict = :verdict;
CREATE UNIQUE INDEX temp.members_by_rank ON members (rank);

CREATE TEMP TABLE job AS
WITH RECURSIVE everyone (rank) AS (
	SELECT 0 UNION ALL
	SELECT rank + 1 FROM everyone, verdicts v WHERE v.id = :verdict AND rank + 1 < v.rank_count)
SELECT id, incident, rank_count, backend, last_call,
	(SELECT rank_set(rank) FROM everyone) AS everyone,
	(SELECT rank_set(rank) FROM everyone WHERE rank NOT IN (SELECT rank FROM members)) AS missing,
	(SELECT min(judged_from) FROM members) AS judged_from,
	(SELECT min(wrong_call) FROM members) AS wrong_call,
	EXISTS (SELECT 1 FROM waits WHERE verdict = :verdict AND stuck) AS stuck,
	EXISTS (SELECT 1 FROM members WHERE wrong_call OR error OR waited_in)
		OR EXISTS (SELECT 1 FROM anomalies WHERE verdict = :verdict) AS harmed
FROM verdicts v WHERE v.id = :verdict;

-- The ranks whose signal was waited for and had not been sent. A wait that names no peer is for
-- whoever has not got as far as its call, or failed in it.
CREATE TEMP TABLE awaited AS
WITH blind AS (
	SELECT call, rank_set(rank) AS waiters, max(stuck) AS stuck, max(waited_ns) AS waited_ns,
		max(ending <> 'open') AS gave_up, min(event) AS event
	FROM waits WHERE verdict = :verdict AND peer IS NULL GROUP BY call)
SELECT peer AS rank, call, rank_set(rank) AS waiters, max(stuck) AS stuck,
	max(waited_ns) AS waited_ns, max(ending <> 'open') AS gave_up, min(event) AS event,
	max(proven) AS proven, min(fate = 'late') AS came_late
FROM waits WHERE verdict = :verdict AND fate IN ('unsent', 'late') GROUP BY peer, call
UNION ALL
SELECT m.rank, b.call, b.waiters, b.stuck, b.waited_ns, b.gave_up, b.event,
	m.calls_made < b.call, m.calls_made >= b.call AND m.first_calls_made < b.call
FROM blind b, members m LEFT JOIN calls c ON (c.verdict, c.call, c.rank) = (:verdict, b.call, m.rank)
WHERE NOT m.outdated AND (
	m.first_calls_made < b.call AND (m.calls_ended < b.call OR b.gave_up)
	OR c.state = 'called'
	OR c.state = 'enqueued' AND m.probed
	OR c.state IN ('enqueued', 'started') AND (m.has_ended OR m.error) AND NOT m.gave_up);
CREATE INDEX temp.awaited_by_rank ON awaited (rank, call);

-- The first calls in which the ranks did not all do the same.
CREATE TEMP TABLE disagreements AS
SELECT call, count(*) AS ranks, min(op) <> max(op) AS op, min(handle) <> max(handle) AS handle,
	min(sequence_hash) <> max(sequence_hash) AS history,
	CASE WHEN min(hidden) <> max(hidden) THEN 'hidden' WHEN min(topk) <> max(topk) THEN 'topk'
		WHEN min(dtype) <> max(dtype) THEN 'dtype' WHEN min(layout) <> max(layout) THEN 'layout'
	END AS shape
FROM calls WHERE verdict = :verdict GROUP BY call
HAVING min(op) <> max(op) OR min(handle) <> max(handle) OR history OR shape IS NOT NULL
LIMIT 1000;

-- Calls that use the signal bank or the payload of the call before. A peer's signal proves only
-- that it has finished the call before last, so that is never safe unless the ranks met in between.
CREATE TEMP TABLE reuses AS
SELECT b.rank, b.call, b.op, b.handle, b.bank, b.graph, b.generation, b.host_event, b.first_event,
	a.op AS last_op, a.handle AS last_handle, a.graph AS last_graph, a.host_event AS last_event,
	a.topk AS last_topk, b.topk, a.inferred OR b.inferred AS inferred,
	-- Handles of one shape lay their banks out alike, so their ranges meet only in one bank.
	coalesce(b.bank_address = a.bank_address, FALSE) OR (b.signals IS 'reset' AND b.bank_address IS NOT NULL
		AND (a.topk, a.layout) IS (b.topk, b.layout)) AS same_bank,
	max(coalesce(min(b.receive_end, a.receive_end) - max(b.receive_start, a.receive_start), 0),
		coalesce(min(b.receive_end, a.staging_end) - max(b.receive_start, a.staging_start), 0))
		AS shared_bytes
FROM calls b JOIN calls a ON (a.verdict, a.call, a.rank) = (b.verdict, b.call - 1, b.rank)
WHERE b.verdict = :verdict AND b.call >= (SELECT judged_from FROM job)
	AND b.signals IS NOT 'barrier' AND a.signals IS NOT 'barrier' AND b.preceded_by IS NOT 'reset'
	AND coalesce(a.buffer = b.buffer, TRUE)
	AND (b.bank_address = a.bank_address AND b.bank_address IS NOT b.cleans_address
			AND (b.preceded_by IS NULL OR b.signals IS NULL OR b.signals = 'cleaned'
				OR b.generation = a.generation AND b.signals = 'tagged')
		OR b.preceded_by IS NULL AND (
			b.receive_start < a.receive_end AND a.receive_start < b.receive_end
			OR b.receive_start < a.staging_end AND a.staging_start < b.receive_end))
LIMIT 20000;
