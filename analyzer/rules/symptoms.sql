-- What the user saw, and who merely suffered it.

CREATE TEMP TABLE culprits AS
SELECT named.value AS rank, k.role
FROM verdicts v JOIN findings f ON f.id = v.root_cause JOIN kinds k USING (kind), json_each(f.ranks) named
WHERE v.id = :verdict AND k.role <> 'hazard';

CREATE TEMP TABLE waiters AS
SELECT * FROM members
WHERE waited_in IS NOT NULL AND rank NOT IN (SELECT rank FROM culprits WHERE role = 'failure');

INSERT INTO symptoms
SELECT :verdict, 'wrong data',
	printf('The output was wrong on %s, first in call %d.', rank_text(rank_set(rank)), min(wrong_call))
FROM members WHERE wrong_call GROUP BY NULL;

INSERT INTO symptoms
SELECT :verdict, 'error ' || error, 'R' || substr(rank_text(rank_set(rank)), 2) ||
	CASE WHEN error <> 719 THEN ' failed with it.'
	WHEN waited_in IS NULL THEN ' trapped with no wait before it.'
	ELSE ' trapped after waiting' || iif(rank IN (SELECT rank FROM culprits), '.',
		plural(count(*), ': it is a victim.', ': they are victims.')) END
FROM members WHERE error AND rank NOT IN fallen
GROUP BY error, waited_in IS NULL, rank IN (SELECT rank FROM culprits) ORDER BY min(rank) LIMIT 4;

INSERT INTO symptoms
SELECT :verdict, iif(gave_up, 'timeout', 'hang'), 'R' || substr(rank_text(rank_set(rank)), 2) ||
	iif(gave_up, ' gave up waiting', plural(count(*), ' was', ' were') || ' still waiting') ||
	iif(min(waited_in) = max(waited_in), ' in call ' || waited_in || '.', ' from call ' || min(waited_in) || ' on.')
FROM waiters WHERE error IS NULL GROUP BY gave_up ORDER BY gave_up DESC;

UPDATE verdicts SET
	waiters = (SELECT rank_set(rank) FROM waiters),
	suspects = iif(root_cause IS NOT NULL, (SELECT rank_set(rank) FROM culprits), (
		SELECT rank_set(rank) FROM (
			SELECT peer AS rank FROM waits WHERE verdict = :verdict
			UNION SELECT rank FROM awaited
			UNION SELECT rank FROM members WHERE error
			UNION SELECT value FROM job, json_each(job.missing)
				WHERE EXISTS (SELECT 1 FROM waits WHERE verdict = :verdict AND peer IS NULL))
		WHERE rank NOT IN (SELECT rank FROM waiters))),
	cuda_error = (SELECT error FROM members WHERE error ORDER BY error = 719, error_ns - host_offset_ns LIMIT 1)
WHERE id = :verdict;
