-- CUDA error 700 or its kin; where threads stand in for kernels, a crash inside a call. Ranks that
-- share a CUDA context share the error, so those that were waiting come last.
WITH faulted AS (
    SELECT members.*, waited_in IS NOT NULL AS waited, json_array(host, pid) AS owner
    FROM members, job
    WHERE bad_access OR job.backend IS NOT 'cuda' AND segfaulted AND open_phase IS NOT NULL),
first AS (SELECT * FROM faulted ORDER BY waited, open_call NULLS LAST, rank LIMIT 1),
alike AS (
    SELECT rank_set(f.rank) AS ranks,
        first.bad_access AND count(DISTINCT f.owner) < count(*) AS share_a_context
    FROM faulted f JOIN first ON (f.waited, f.open_call) IS (first.waited, first.open_call))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'illegal-access', ranks, open_call,
    iif(open_phase IS NULL OR waited OR share_a_context, 'likely', 'proven'),
    rank_text(ranks)
    || iif(error, printf(' hit an illegal access (error %d%s) ', error, ', from ' || error_api),
        printf(' touched a bad address (signal %d) ', exit_code))
    || CASE WHEN open_phase IS NOT NULL
            THEN printf('in the %s phase of call %d (%s).', open_phase, open_call, op)
        WHEN open_call AND NOT probed
            THEN printf('in call %d (%s), or in a kernel just before it.', open_call, op)
        ELSE printf('outside the traced kernels, after call %d.%s', calls_ended,
            ' The last kernel launched was ' || last_kernel || '.') END,
    json_array(host_event, first_event)
FROM first, alike LEFT JOIN job_calls c ON (c.call, c.rank) = (first.open_call, first.rank);
