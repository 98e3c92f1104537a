-- Peers may write a call's receive range while the call before still uses part of it.
WITH overlaps AS (SELECT * FROM reuses WHERE NOT same_bank AND shared_bytes > 0),
first AS (SELECT * FROM overlaps ORDER BY call, rank LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'buffer-overlap', job.everyone, f.call,
	iif((SELECT min(inferred) FROM overlaps), 'likely', 'proven'), FALSE,
	printf('The receive range of call %d (%s, handle %d%s) meets %d bytes that call %d (%s, handle %d%s) '
		|| 'uses, on %s. A fast peer can overwrite payload that is still being read.',
		f.call, f.op, f.handle, coalesce(', top-k ' || f.topk, ''), f.shared_bytes, f.call - 1,
		f.last_op, f.last_handle, coalesce(', top-k ' || f.last_topk, ''),
		rank_text((SELECT rank_set(rank) FROM overlaps WHERE call = f.call))),
	json_array(f.last_event, f.host_event)
FROM first f, job;
