-- How each kind of finding takes part in a chain. A kind's own file has its sentences:
-- KIND, or KIND.FORM for a finding with a form, and KIND.advice. They get the finding's ranks, call
-- and form beside its arguments, and their capital afterwards.
CREATE TEMP TABLE kinds (
    kind           TEXT PRIMARY KEY,
    -- setup: the ranks did not do the same, or did too much; hazard: a flaw that timing may hide;
    -- failure: a rank stopped; signal: something went wrong in a slot
    role           TEXT NOT NULL,
    reach          INTEGER NOT NULL, -- how many calls before its own its effects can show
    can_stop_ranks INTEGER NOT NULL, -- or else it only spoils data
    precedence     INTEGER NOT NULL  -- of findings that reach back equally far, the lowest is first
);
INSERT INTO kinds VALUES
('config-mismatch', 'setup', 3, TRUE, 10),
('capacity-overflow', 'setup', 3, TRUE, 20),
('collective-order', 'setup', 3, TRUE, 25),
('rank-desync', 'setup', 3, TRUE, 30),
('handle-aliasing', 'hazard', 2, TRUE, 40),
('graph-replay', 'hazard', 2, TRUE, 50),
('overlapping-calls', 'hazard', 2, TRUE, 52),
('dirty-banks', 'hazard', 2, TRUE, 53),
('hardware-fault', 'failure', 1, TRUE, 55),
('illegal-access', 'failure', 1, TRUE, 60),
('job-error', 'failure', 1, TRUE, 65),
('dead-rank', 'failure', 1, TRUE, 70),
('stuck-kernel', 'failure', 0, TRUE, 75),
('launch-starvation', 'failure', 0, TRUE, 80),
('late-rank', 'failure', 0, TRUE, 90),
('lost-signal', 'signal', 0, TRUE, 100),
('stale-generation', 'signal', 1, TRUE, 110),
('overwritten-signal', 'signal', 0, TRUE, 120),
('wiped-signal', 'signal', 0, TRUE, 130),
('mask-divergence', 'signal', 0, TRUE, 140),
('buffer-overlap', 'hazard', 0, FALSE, 150),
('early-read', 'hazard', 0, FALSE, 160);

-- Each finding with its sentences.
CREATE TEMP VIEW worded_findings AS
SELECT id, verdict, confidence, sentence(kind || coalesce('.' || form, ''), given) AS summary,
    sentence(kind || '.advice', given) AS advice
FROM (SELECT *, json_insert(arguments, '$.ranks', json(ranks), '$.call', call, '$.form', form,
    '$.source', source) AS given FROM findings);
