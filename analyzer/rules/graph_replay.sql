-- A graph repeats the bank that the host chose when it was captured, so one handle's calls stop
-- taking the banks in turn.
WITH frozen AS (
	SELECT * FROM reuses WHERE same_bank AND handle = last_handle
		AND coalesce(graph, last_graph) IS NOT NULL),
first AS (SELECT * FROM frozen ORDER BY call, rank LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'graph-replay', job.everyone, f.call,
	iif((SELECT count(DISTINCT rank) FROM frozen WHERE NOT inferred) >= min(2, job.rank_count), 'proven', 'likely'),
	FALSE,
	printf('Graph %d replays the bank%s that it was captured with. '
		|| 'Call %d (%s, handle %d) reused %s straight after call %d (%s), on %s.',
		coalesce(f.graph, f.last_graph), iif(f.generation, ' and the generation', ''), f.call, f.op,
		f.handle, coalesce('bank ' || f.bank, 'the bank'), f.call - 1, f.last_op,
		rank_text((SELECT rank_set(rank) FROM frozen WHERE call = f.call))),
	json_array(f.last_event, f.host_event)
FROM first f, job;
