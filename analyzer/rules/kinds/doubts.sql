-- What a verdict without a root cause says, and the evidence that would decide it.
INSERT INTO sentences VALUES
('clean', '[{slow?}[{no_group?}a wait|a call] took longer than the hang timeout, and then
    ended by itself.|{no_group?}no rank hung on its GPU[ or met a CUDA error, but {failed:ranks}
    did not exit with status 0| or failed]. A wait on the CPU would not be seen.|{probed?}no poll
    took a wrong signal, no wait failed, and no hazard was found.|the ranks made the same
    calls[{uneven?} as far as each had got], none hung, and no hazard was found in them.]'),
('shut-down', 'the job was being shut down: rank {first} was told to stop first[, and
    {waiters:ranks} waited until {waiters:it was/they were} told too]. No fault is seen before
    that.'),
('shut-down.needs', 'Who sent the signal: the launcher''s or the scheduler''s log.'),
('idle', 'all ranks had stopped calling {idle_ns:duration} before the job was ended, after call
    {call}. It was idle, or stuck outside the EP calls.'),
('idle.needs', 'Unless it had no work: where the ranks stood, from --on-dump with a stack dumper.'),
('waited-elsewhere', '{ranks:ranks} gave up on a wait outside this group.'),
('waited-elsewhere.needs', 'The verdict on the other group.'),
('awaited-unseen', '{waiters:ranks} waited for [{awaited:ranks}|a peer, perhaps {missing:ranks}],
    with no usable dump.'),
('awaited-unseen.needs', 'The dump of [{awaited:ranks}|{missing:ranks}]. On that node,
    `eptrace dump` saves the rings that a job left behind.'),
('detained', '{ranks:ranks} held up [call {call}|a collective], being stuck in [{channel=nccl}NCCL
    {op} {other_call}|call {other_call} of another group].'),
('detained.needs', 'The verdict on that group, or the dumps of all ranks of the job.'),
('two-pending', 'call {call} was made while call {last_call} was still pending, and the job then
    failed. Many libraries allow a group only one pending call.'),
('two-pending.needs', 'A run that completes call {last_call} before it makes the next.'),
('waited', '{ranks:ranks} waited[ for {peers:ranks}][, from call {call} on], and the dumps do not show why.'),
('waited.needs', '[{unprobed?}Device events, which say what each kernel waits for: see
    `eptrace doctor`.|{partial?}Whole snapshots of all ranks, taken during the wait by
    `eptrace run`.|What the awaited ranks were doing: add --on-dump with a stack dumper, and a
    larger --ring-size.]'),
('failed', '{ranks:ranks} failed with CUDA error {error}[ in call {call}], and no rank is seen to
    have waited.'),
('failed.needs', 'The job''s log and the node''s kernel log, which name a failed assertion or an
    Xid: pass them to analyze too.'),
('wrong-while-masked', 'the output of call {call} was wrong, with {masked:ranks} masked since call
    {since}.'),
('wrong-while-masked.needs', 'A run in which no rank is masked. An earlier verdict may say why this
    one was.'),
('wrong-output', 'the output[ of call {call}] was wrong, [{signals_right?}but every signal was
    right. That leaves a race inside a kernel, such as a missing fence, or a fault in the program''s
    own buffers.|and the dumps do not show all of its signals.]'),
('wrong-output.needs', '[{signals_right?}A run under compute-sanitizer --tool racecheck, and one
    with another algorithm or a newer library.|Device events of all ranks for that call: see
    `eptrace doctor`, and stop the job at the first wrong output.]'),
('hint', '{summary}'),
('hint.needs', 'Whole snapshots of all ranks, taken at the first fault by `eptrace run`.'),
('unfinished', '{ranks:ranks} never finished call {call}, and {ranks:was/were} not waiting for a
    peer.'),
('unfinished.needs', 'Where the kernel is stuck, from cuda-gdb.'),
('died', '{ranks:ranks} died[ of signal {signal}], and no rank is seen to have waited for
    {ranks:it/them}.'),
('died.needs', 'The job''s log: pass it to analyze too.'),
('vanished', '{ranks:ranks} ended with communication under way, and {ranks:was/were} dumped only
    later. That does not show whether the job was running or stuck.'),
('vanished.needs', 'Dumps of the live job: run `eptrace dump` before it is killed, or lower
    --hang-timeout.'),
('replays-unseen', 'calls were captured into a graph, and its replays were not seen.'),
('replays-unseen.needs', 'Launch events: run with the launch layer, and see `eptrace doctor`.'),
('no-calls', 'no dispatch or combine was traced.'),
('no-calls.needs', 'A run that makes calls; `eptrace doctor` says what can be traced here.'),
('dumps-missing', 'nothing is wrong in the dumps that could be read, but they are not all there.'),
('dumps-missing.needs', 'The dump of {ranks:ranks}.'),
('origin-missing', 'nothing is wrong in these dumps, but they were taken for a fault in another
    ring, whose dump is not among them.'),
('origin-missing.needs', 'All dumps of the run. The job''s log names the rank that began the
    incident.'),
('evidence-lost', 'nothing is wrong in what could be read, but some of the evidence is lost.'),
('evidence-lost.needs', 'A whole dump of {ranks:ranks}.'),
('banks-unseen', 'call {call} changes the handle after an odd number of calls, which is unsafe in a
    library that keeps a parity for each handle. The banks that this one uses were not seen.'),
('banks-unseen.needs', 'The banks, from the launches or the kernels of a known build: see
    `eptrace doctor`.');
