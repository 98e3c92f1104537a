-- Another recorder shows that a rank was missing from a collective, and nothing says why.
-- After: stated_error
CREATE TEMP TABLE recorded_absence AS
SELECT * FROM recorded_causes c WHERE verdict = :verdict AND turn >= 50
    AND NOT EXISTS (SELECT 1 FROM job_findings WHERE observed AND confidence <> 'possible')
    AND NOT EXISTS (
        SELECT 1 FROM members JOIN json_each(c.ranks) ON rank = value
        WHERE has_ended AND first_process <> 'alive')
    -- The dumps see the waits of NCCL too, and know how long they lasted.
    AND (json_extract(arguments, '$.is_gloo') OR NOT EXISTS (SELECT 1 FROM members))
ORDER BY turn LIMIT 1;

DELETE FROM findings WHERE (verdict, source, confidence) = (:verdict, 'log', 'possible')
    AND EXISTS (SELECT 1 FROM recorded_absence);

INSERT INTO findings (verdict, kind, form, ranks, call, confidence, source, arguments)
SELECT verdict, kind, form, ranks, call, confidence, source, arguments FROM recorded_absence;
