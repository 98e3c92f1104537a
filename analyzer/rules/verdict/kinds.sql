-- How each kind of finding takes part in a chain, and what to do about it. The order settles ties.
CREATE TEMP TABLE kinds (
    kind   TEXT PRIMARY KEY,
    -- setup: the ranks did not do the same, or did too much; hazard: a flaw that timing may hide;
    -- failure: a rank stopped; signal: something went wrong in a slot
    role   TEXT,
    reach  INTEGER, -- how many calls before its own its effects can show
    can_stop_ranks INTEGER, -- or else it only spoils data
    advice TEXT
);

INSERT INTO kinds VALUES
('config-mismatch', 'setup', 3, TRUE,
    'Create the group and its handles with the same values on every rank.'),
('capacity-overflow', 'setup', 3, TRUE,
    'Split the batch, or create the group with room for the largest one.'),
('rank-desync', 'setup', 3, TRUE,
    'Make every rank issue every call, in one order, even with zero tokens. '
    || 'Look for a branch that only some ranks take.'),
('handle-aliasing', 'hazard', 2, TRUE,
    'Use one handle per group, or an NCCL EP with a group-owned epoch (33c183a). '
    || 'Generation tags do not cure this.'),
('graph-replay', 'hazard', 2, TRUE,
    'Capture an even number of calls for each handle, '
    || 'or use a library that picks the bank on the device (NCCL EP from 33c183a).'),
('illegal-access', 'failure', 1, TRUE,
    'Check that rank''s buffers, shapes and routing ids for the call, '
    || 'or run it under compute-sanitizer.'),
('dead-rank', 'failure', 1, TRUE,
    'Read that rank''s own output and its node''s kernel log: '
    || 'look for an exception or the out-of-memory killer.'),
('launch-starvation', 'failure', 0, TRUE,
    'Find what holds that GPU or stream: leave the EP kernel enough SMs, '
    || 'and launch communication kernels in one order on all ranks.'),
('late-rank', 'failure', 0, TRUE,
    'See what that rank was doing (its dump''s notes; eptrace run --on-dump). '
    || 'Warm up compilation first, or raise the timeout.'),
('lost-signal', 'signal', 0, TRUE,
    'Check the link between the two ranks, the network plugin and the proxy, '
    || 'and try another transport.'),
('stale-generation', 'signal', 1, TRUE,
    'Have each bank cleaned between its uses, before any signal that lets a peer go on.'),
('overwritten-signal', 'signal', 0, TRUE,
    'Have consecutive calls signal into different banks.'),
('wiped-signal', 'signal', 0, TRUE,
    'Finish the clean before sending any signal of that call, '
    || 'and have consecutive calls take the banks in turn.'),
('mask-divergence', 'signal', 0, TRUE,
    'Agree on the mask among all ranks before going on, and reset it together.'),
('buffer-overlap', 'hazard', 0, FALSE,
    'Give the handles of a group the same top-k and layout, '
    || 'or put handles that differ in groups of their own.'),
('early-read', 'hazard', 0, FALSE,
    'Synchronize the grid between the polls and the reads. '
    || 'Until the library does, make the combine in one call, without send-only.');
