-- A live rank had not made the call that its peers waited in, or had not got as far as its launch.
WITH late AS (
	SELECT * FROM laggards
	WHERE was_free AND (came_late OR state IS NULL OR state = 'called' OR first_calls_made < call)
		AND rank NOT IN (SELECT value FROM findings f, json_each(f.ranks)
			WHERE f.verdict = :verdict AND f.kind = 'launch-starvation'))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'late-rank', rank_set(rank), call,
	iif(min(proven AND (first_process = 'alive' OR came_late)) AND job.incident > 0, 'proven', 'likely'),
	printf('R%s %s alive but had not %s call %d, in which %s waited%s.',
		substr(rank_text(rank_set(rank)), 2), plural(count(*), 'was', 'were'),
		iif(state = 'called', 'launched', 'made'), call, rank_text(rank_set(waiters)),
		coalesce(' for ' || duration(max(waited_ns)), ''))
		|| iif(min(came_late), printf(' %s made it later.', plural(count(*), 'It', 'They')), ''),
	json_array(min(event), min(host_event))
FROM late, job GROUP BY call ORDER BY call LIMIT 1;
