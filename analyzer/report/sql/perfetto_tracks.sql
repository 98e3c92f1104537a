-- A process a rank. Calls and signals have a thread each, because slices of one thread must nest.
WITH threads(tid, name) AS (VALUES (0, NULL), (1, 'calls'), (2, 'signals'), (3, 'host'))
SELECT json_object('ph', 'M', 'name', iif(t.tid, 'thread_name', 'process_name'),
	'pid', r.verdict * 100000 + r.rank * 4, 'tid', r.verdict * 100000 + r.rank * 4 + t.tid,
	'args', json_object('name', coalesce(t.name, printf('verdict %d, rank %d on %s', r.verdict,
		r.rank, printable(coalesce(r.host, 'an unknown host'))))))
FROM ranks r, threads t WHERE r.verdict = :verdict
UNION ALL
SELECT json_object('ph', 'i', 's', 'p', 'cat', 'finding', 'name', f.kind,
	'pid', s.verdict * 100000 + s.rank * 4, 'tid', s.verdict * 100000 + s.rank * 4 + 1,
	'ts', (s.from_ns - o.origin_ns) / 1e3,
	'args', json_object('confidence', f.confidence, 'summary', printable(f.summary)))
FROM findings f JOIN origins o USING (verdict)
JOIN spans s ON (s.verdict, s.call, s.rank) = (f.verdict, f.call, json_extract(f.ranks, '$[0]'))
WHERE f.verdict = :verdict AND s.from_ns IS NOT NULL
