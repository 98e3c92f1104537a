-- Without a root cause, the first doubt that applies makes the verdict inconclusive.
WITH doubts (summary, needs) AS (
	SELECT printf('R%s waited for %s, with no usable dump.', substr(rank_text(rank_set(w.rank)), 2),
			iif(count(w.peer), rank_text(rank_set(w.peer)), 'a peer, perhaps ' || rank_text(job.missing))),
		printf('The dump of %s. On that node, `eptrace dump` saves the rings that a job left behind.',
			rank_text(iif(count(w.peer), rank_set(w.peer), job.missing)))
	FROM waits w, job
	WHERE w.verdict = :verdict AND job.missing <> '[]'
		AND (w.peer IS NULL OR w.peer NOT IN (SELECT rank FROM members))
	GROUP BY NULL
	UNION ALL
	SELECT printf('R%s held up call %d, being stuck in call %d of another group.',
			substr(rank_text(rank_set(rank)), 2), min(call), min(other_call)),
		'The verdict on that group.'
	FROM detained GROUP BY NULL
	UNION ALL
	SELECT printf('R%s waited, from call %d on, and the dumps do not show why.',
			substr(rank_text(rank_set(rank)), 2), min(waited_in)),
		CASE WHEN NOT min(probed) THEN 'Device events, which say what each kernel waits for: see `eptrace doctor`.'
		WHEN EXISTS (SELECT 1 FROM members WHERE NOT intact OR NOT checksummed OR outdated)
			THEN 'Whole snapshots of all ranks, taken during the wait: run the job under `eptrace run`.'
		ELSE 'What the awaited ranks were doing: add --on-dump with a stack dumper, and a larger --ring-size.' END
	FROM members WHERE waited_in GROUP BY NULL
	UNION ALL
	SELECT printf('R%s failed with CUDA error %d%s, and no rank is seen to have waited.',
			substr(rank_text(rank_set(rank)), 2), error, coalesce(' in call ' || min(open_call), '')),
		'The job''s log and the node''s kernel log, which name a failed assertion or an Xid: pass them to analyze too.'
	FROM members WHERE error GROUP BY error
	UNION ALL
	SELECT printf('The output of call %d was wrong, but every signal was right. That leaves a race inside a '
			|| 'kernel, such as a missing fence, or a fault in the program''s own buffers.', wrong_call),
		'A run under compute-sanitizer --tool racecheck, and one with another algorithm or a newer library.'
	FROM job WHERE wrong_call AND missing = '[]' AND (SELECT min(probed AND intact) FROM members)
		AND (SELECT count(first_event) FROM calls WHERE verdict = :verdict AND call = job.wrong_call) = rank_count
		AND NOT EXISTS (SELECT 1 FROM anomalies WHERE verdict = :verdict)
	UNION ALL
	SELECT printf('The output of call %d was wrong, and the dumps do not show all of its signals.', wrong_call),
		'Device events of all ranks for that call: see `eptrace doctor`, and stop the job at the first wrong output.'
	FROM job WHERE wrong_call
	UNION ALL
	SELECT summary, 'Whole snapshots of all ranks: run the job under `eptrace run`.'
	FROM findings WHERE verdict = :verdict
	UNION ALL
	SELECT printf('R%s never finished call %d, and %s not waiting for a peer.',
			substr(rank_text(rank_set(rank)), 2), min(open_call), plural(count(*), 'was', 'were')),
		'Where the kernel is stuck, from cuda-gdb. Two sends pending on one group can spin for ever.'
	FROM members WHERE open_call AND calls_ended <= open_call AND NOT closed
		AND EXISTS (SELECT 1 FROM members h WHERE h.first_reason = 'hang' AND h.open_call
			AND h.calls_made = h.first_calls_made)
	GROUP BY NULL
	UNION ALL
	SELECT printf('R%s died, and no rank is seen to have waited for %s.', substr(rank_text(rank_set(rank)), 2),
			plural(count(*), 'it', 'them')),
		'The job''s log: pass it to analyze too.'
	FROM members, job
	WHERE job.incident AND has_ended AND NOT closed AND NOT stopped AND (open_call OR process = 'killed')
	GROUP BY NULL
	UNION ALL
	SELECT 'Calls were captured into a graph, and its replays were not seen.',
		'Launch events: run with the launch layer, and see `eptrace doctor`.'
	FROM verdicts WHERE id = :verdict AND coalesce(layers, 'api') = 'api'
		AND EXISTS (SELECT 1 FROM members WHERE captures)
		AND NOT EXISTS (SELECT 1 FROM calls WHERE verdict = :verdict AND graph)
	UNION ALL
	SELECT 'No dispatch or combine was traced.', 'A run that makes calls; `eptrace doctor` says what can be traced here.'
	FROM job WHERE last_call IS NULL
	UNION ALL
	SELECT 'Nothing is wrong in the dumps that could be read, but they are not all there.',
		printf('The dump of %s.', rank_text(missing))
	FROM job WHERE missing <> '[]'
	UNION ALL
	SELECT 'Nothing is wrong in what could be read, but some of the evidence is lost.',
		printf('A whole dump of %s.', rank_text(rank_set(rank)))
	FROM members WHERE NOT intact OR outdated GROUP BY NULL
	UNION ALL
	SELECT * FROM (
		SELECT printf('Call %d changes the handle after an odd number of calls, which is unsafe in a library '
				|| 'that keeps a parity for each handle. The banks that this one uses were not seen.', min(call)),
			'Launch events: run with the launch layer, and see `eptrace doctor`.'
		FROM (SELECT call, handle, lag(handle) OVER (ORDER BY call) AS last_handle, turn % 2 AS parity,
				lag(turn % 2) OVER (ORDER BY call) AS last_parity
			FROM (SELECT call, handle, row_number() OVER (PARTITION BY handle ORDER BY call) AS turn FROM calls
				WHERE (SELECT layers = 'api' FROM verdicts WHERE id = :verdict) AND verdict = :verdict
					AND rank = (SELECT min(rank) FROM members) AND bank IS NULL
					AND NOT EXISTS (SELECT 1 FROM facts WHERE verdict = :verdict AND key = 'config.algorithm' AND value = 'ht')))
		WHERE handle <> last_handle AND parity = last_parity GROUP BY NULL)
	LIMIT 1)
UPDATE verdicts SET (summary, needs) = (SELECT summary, needs FROM doubts)
WHERE id = :verdict AND root_cause IS NULL;

UPDATE verdicts SET
	status = CASE WHEN root_cause IS NOT NULL THEN 'fault' WHEN needs IS NOT NULL THEN 'inconclusive' ELSE 'clean' END,
	summary = CASE WHEN root_cause IS NOT NULL OR needs IS NOT NULL THEN summary
		WHEN EXISTS (SELECT 1 FROM members WHERE first_reason = 'hang')
			THEN 'A call took longer than the hang timeout, and then ended by itself.'
		WHEN layers LIKE '%device%' THEN 'No poll took a wrong signal, no wait failed, and no hazard was found.'
		ELSE 'The ranks made the same calls, none hung, and no hazard was found in them.' END
WHERE id = :verdict;

DROP TABLE members;
DROP TABLE job;
DROP TABLE awaited;
DROP TABLE disagreements;
DROP TABLE reuses;
DROP TABLE fallen;
DROP TABLE detained;
DROP TABLE laggards;
DROP TABLE kinds;
DROP TABLE links;
DROP TABLE culprits;
DROP TABLE waiters;
