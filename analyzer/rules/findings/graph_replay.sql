-- A graph repeats the bank that the host chose when it was captured, so one handle's calls stop
-- taking the banks in turn. Where calls have no handles, so does a capture alone: the host moves
-- on by calls that have not run.
WITH frozen AS (
    SELECT * FROM reuses
    WHERE same_bank AND of_one_parity AND (coalesce(graph, last_graph) IS NOT NULL
        OR handle IS NULL AND rank IN (SELECT rank FROM members WHERE captures))),
first AS (SELECT * FROM frozen ORDER BY call, rank LIMIT 1),
witnesses AS (SELECT count(DISTINCT rank) AS count FROM frozen WHERE NOT any_inferred)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, arguments, events)
SELECT :verdict, 'graph-replay', job.everyone, call,
    iif(witnesses.count > 1 OR witnesses.count AND job.complete, 'proven', 'likely'), FALSE,
    json_object('graph', coalesce(graph, last_graph), 'generation', generation, 'op', op,
        'handle', handle, 'bank', bank, 'last_call', call - 1, 'last_op', last_op,
        'witnesses', json((SELECT rank_set(rank) FROM frozen WHERE call = first.call))),
    json_array(last_launch, host_event)
FROM first, witnesses, job;
