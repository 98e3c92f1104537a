-- Puts each finding below the earliest one that explains it. Those left over are root causes.
CREATE TEMP TABLE links AS
SELECT f.id, f.kind, f.confidence, k.role,
	row_number() OVER (ORDER BY coalesce(f.call, iif(k.role = 'setup', 0, 1e18)) - k.reach, k.rowid) AS position,
	-- A rank that had been given bad data, or that chose to quit, may have failed because of it.
	k.role = 'failure' AND EXISTS (
		SELECT 1 FROM json_each(f.ranks) named JOIN members m ON m.rank = named.value
		WHERE m.wrong_call OR m.timeout_ns AND f.kind = 'illegal-access'
			OR f.kind = 'dead-rank' AND (m.process = 'exited' OR m.exit_code = 6 OR m.error)
			OR EXISTS (SELECT 1 FROM anomalies a WHERE a.verdict = :verdict AND a.rank = m.rank
				AND a.kind IN ('stale', 'future', 'crossed') AND a.call >= f.call - 1
				AND (f.kind = 'illegal-access' OR m.process <> 'killed' AND a.call = f.call - 1 AND m.closed))
	) AS harmed_first
FROM findings f JOIN kinds k USING (kind) WHERE f.verdict = :verdict;

UPDATE findings SET caused_by = (
	SELECT cause.id FROM links cause JOIN links effect ON cause.position < effect.position
	WHERE effect.id = findings.id AND cause.confidence <> 'possible' AND CASE effect.role
		WHEN 'setup' THEN cause.role = 'setup'
		WHEN 'hazard' THEN effect.kind <> 'early-read' AND (cause.kind IN ('rank-desync', 'config-mismatch')
			OR effect.kind = 'buffer-overlap' AND cause.kind IN ('handle-aliasing', 'graph-replay', 'capacity-overflow'))
		WHEN 'failure' THEN cause.role IN ('setup', 'failure') OR effect.harmed_first
		ELSE cause.kind NOT IN ('buffer-overlap', 'early-read') END
	ORDER BY cause.position LIMIT 1)
WHERE verdict = :verdict;

-- What an explained timeout led to needs no more doubt.
UPDATE findings SET confidence = 'proven'
WHERE verdict = :verdict AND kind = 'mask-divergence' AND caused_by IS NOT NULL;

-- A flaw did harm if an effect of it was seen, or harm that nothing else accounts for.
UPDATE findings SET observed = TRUE
WHERE verdict = :verdict AND NOT observed AND (
	EXISTS (SELECT 1 FROM findings e WHERE e.caused_by = findings.id AND e.observed)
	OR (SELECT wrong_call FROM job)
	OR kind NOT IN ('buffer-overlap', 'early-read')
		AND ((SELECT stuck FROM job) OR EXISTS (SELECT 1 FROM members WHERE error))
		AND NOT EXISTS (SELECT 1 FROM findings o WHERE o.verdict = :verdict AND o.observed
			AND o.caused_by IS NULL AND o.confidence <> 'possible'));

-- Damage cannot be seen in a dump without checksums, except in records that check themselves.
UPDATE findings SET confidence = 'likely'
WHERE verdict = :verdict AND confidence = 'proven' AND EXISTS (SELECT 1 FROM members WHERE NOT checksummed)
	AND kind NOT IN ('handle-aliasing', 'graph-replay', 'buffer-overlap', 'early-read');

-- What went wrong in a slot may be the wake of something that is no longer, or not at all, on record.
WITH records AS (
	SELECT max(recorded_from) AS first_call, min(intact) AS intact FROM members)
UPDATE findings SET confidence = iif(job.wrong_call + 2 < min(call, records.first_call + 2), 'possible', 'likely')
FROM job, records
WHERE verdict = :verdict AND confidence <> 'possible' AND caused_by IS NULL AND kind <> 'mask-divergence'
	AND findings.id IN (SELECT id FROM links WHERE role = 'signal')
	AND (NOT records.intact OR job.wrong_call + 1 < call
		OR records.first_call > job.judged_from AND call <= records.first_call + 4);

UPDATE findings SET advice = (SELECT advice FROM kinds WHERE kind = findings.kind) WHERE verdict = :verdict;

-- Of several roots, the one that stopped the job comes first.
UPDATE verdicts SET root_cause = (
	SELECT f.id FROM findings f JOIN links l USING (id)
	WHERE f.caused_by IS NULL AND f.confidence <> 'possible'
	ORDER BY f.observed DESC, l.role = 'hazard', l.position LIMIT 1)
WHERE id = :verdict;
