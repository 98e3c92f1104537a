-- Weighs each finding against what the evidence lacks, and picks the root cause.
-- After: chain

-- A mask after a timeout was in doubt only for want of a reason for the timeout.
UPDATE findings SET confidence = 'proven'
WHERE verdict = :verdict AND kind = 'mask-divergence' AND caused_by IS NOT NULL;

-- Without checksums, damage can go unseen. Hazards rest only on entries that check themselves.
UPDATE findings SET confidence = 'likely'
WHERE confidence = 'proven' AND id IN (SELECT id FROM links WHERE role <> 'hazard')
    AND EXISTS (SELECT 1 FROM members WHERE NOT checksummed);

-- Nor is anything proven by an adapter's reading of kernels that it has never met at work.
UPDATE findings SET confidence = 'likely'
WHERE verdict = :verdict AND confidence = 'proven'
    AND EXISTS (SELECT 1 FROM job_facts WHERE (key, value) = ('decoding', 'untested'));

-- Trouble in a slot may be the wake of something that is no longer, or not at all, on record.
-- Matching looks four calls back, and a wrong output can precede its signal by one.
WITH records AS (
    SELECT max(recorded_from) AS first_call, min(intact) AS intact FROM members),
unexplained AS (
    SELECT f.id, records.intact,
        records.first_call > job.judged_from AND f.call <= records.first_call + 4 AS at_the_edge,
        job.wrong_call + 1 < f.call AS after_wrong_output,
        job.wrong_call + 2 < min(f.call, records.first_call + 2) AS began_off_the_record
    FROM job_findings f JOIN links USING (id), records, job
    WHERE role = 'signal' AND f.kind <> 'mask-divergence' AND caused_by IS NULL)
UPDATE findings SET confidence = iif(began_off_the_record, 'possible', 'likely')
FROM unexplained u WHERE u.id = findings.id AND (NOT intact OR at_the_edge OR after_wrong_output);

-- Of several findings that nothing explains, the one that stopped the job comes first. A log seldom
-- shows more than what is possible, so that counts where the dumps, if any, show nothing.
CREATE TEMP TABLE root AS
SELECT f.*, role, can_stop_ranks FROM job_findings f JOIN links USING (id)
WHERE caused_by IS NULL AND (f.confidence <> 'possible' OR source = 'log')
ORDER BY f.confidence = 'possible' AND EXISTS (SELECT 1 FROM members),
    observed DESC, role = 'hazard', position LIMIT 1;

UPDATE verdicts SET root_cause = (SELECT id FROM root) WHERE id = :verdict;
