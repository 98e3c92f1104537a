-- What a verdict says of PyTorch's Flight Recorder, NCCL's RAS and CUDA's core dumps.
INSERT INTO sentences VALUES
('collective-order.flight', 'the ranks of a process group made different collectives under one
    number: {sides*flight.side}.[{tie?} No side is the majority, so either may be wrong.][{ended?}
    They ended all the same, so their results are not to be trusted.]'),
('collective-order.flight-cycle', 'ranks wait for each other in different collectives:
    {sides*flight.side}.[{tie?} No side is the majority, so either may be wrong.]'),
('flight.side', '{ranks:ranks} in {what}[ ({bytes} bytes[ of {dtype}])][, at {line}]'),
('late-rank.flight', '{ranks:ranks} had [{how=unstarted}enqueued, but not begun,|not reached]
    {what}, in which {waiters:ranks} [{timed_out?}gave up waiting|waited[ for
    {waited_ns:duration}]][, at {line}].[ Its last call was {last*flight.call}.][{untimed?} The
    dumps do not say for how long: if they were taken on request, and not at a timeout, the job may
    only have been slow.]'),
('rank-desync.flight', '{ranks:ranks} made {what}[, at {line}], which most of its ranks had not
    reached: {awaited:ranks}.[{untimed?} The dumps do not say for how long: if they were taken on
    request, and not at a timeout, those may only have been slow.]'),
('flight.call', '{what}[, at {line}]'),
('flight.stood', '{ranks:ranks} stood in {what}[, at {line}].'),
('flight.absent', '{waiters:ranks} [{retired?}had made|{waiters:was/were} in] {what}[, at {line}],
    which {awaited:ranks} had not reached. [{retired?}Either it failed, which gloo does not record,
    or the job went on between the dumps.|Nothing shows that the wait was long, and a healthy job
    has such waits too.]'),
('flight.absent.needs', 'Whether the call timed out, from the job''s log.'),
('flight.unseen', '{waiters:ranks} {waiters:was/were} in {what}[, at {line}], and no dump shows
    whether {awaited:ranks} had reached it.'),
('flight.unseen.needs', 'The Flight Recorder''s dump of {awaited:ranks}, with a buffer that reaches
    back so far. A rank that has died leaves none: add the job''s log, or a report of RAS.'),
('flight.moved', 'the job went on between the dumps: other ranks had ended a collective that the
    dump of {ranks:ranks} has yet to reach.'),
('flight.moved.needs', 'Dumps of all ranks that are taken while the job stands still.'),
('flight.open', '{ranks:ranks} {ranks:was/were} in {what}[, at {line}], and no rank is seen to be
    missing from it. The job may have been running, or a GPU or the network may have held it up.'),
('flight.open.needs', 'The job''s log with NCCL_DEBUG=INFO, and dumps with
    TORCH_NCCL_ENABLE_TIMING=1, which tell who had begun it and when.'),
('flight.incomplete', 'no fault is seen in the Flight Recorder''s dumps, but they are not all
    there.'),
('flight.incomplete.needs', 'The dump of {ranks:ranks}.'),
('flight.empty', 'the Flight Recorder''s dumps list no collective.'),
('flight.empty.needs', 'A run with TORCH_FR_BUFFER_SIZE=2000, and dumps with all of its entries.'),

('collective-order.ras', 'the ranks of {title} launched different collectives, by the counts of RAS:
    {sides*ras.side}.[{tie?} No side is the majority, so either may be wrong.]'),
('ras.side', '[{ranks:ranks}|pid {pid} on {host}|{count} {count:rank/ranks}] had launched {text}'),
('late-rank.ras', '[{ranks:ranks}|a rank] had stayed behind in {title} for {still_ns:duration}, by
    the counts of RAS: {sides*ras.side}.'),
('dead-rank.ras', '[{missing:ranks}|pid {pid} on {host}|{count} {count:process/processes}]
    [{dead?}had been silent for so long that RAS took {count:it/them} for dead|did not answer RAS,
    and the other ranks waited for {count:it/them}].'),
('ras.silent', '[{missing:ranks}|pid {pid} on {host}|{count} {count:process/processes}] did not
    answer RAS: {count:it/they} had ended, been stopped or been cut off.'),
('ras.silent.needs', 'The job''s log, or a report a minute later, by when RAS gives a process up.'),
('ras.uneven', 'the ranks of {title} had not got equally far: {sides*ras.side}. That is so in a
    running job too.'),
('ras.uneven.needs', 'Two reports from `ncclras -f json`, ten seconds apart.'),
('ras.still', 'the ranks of {title} had stayed apart for {still_ns:duration}: {sides*ras.side}.
    Counts do not tell which side is wrong.'),
('ras.still.needs', 'The dumps of PyTorch''s Flight Recorder, or those of `eptrace run`.'),
('ras.unnamed', 'the ranks of {title} had not got equally far, and the report does not name them.'),
('ras.unnamed.needs', 'Two reports from `ncclras -f json`, ten seconds apart.'),
('ras.broadcast', 'some ranks of {title} were in a broadcast that others had not reached, as the
    idle ranks of a healthy job may be.'),
('ras.broadcast.needs', 'Unless the job had no work: the dumps of PyTorch''s Flight Recorder.'),
('ras.empty', 'RAS knew of no communicator.'),
('ras.empty.needs', 'A report that is taken while the job runs or hangs.'),
('ras.error', 'RAS reports an error of {title}[ on {ranks:ranks}]: {what}.'),
('ras.error.needs', 'The job''s log with NCCL_DEBUG=WARN, which says what failed.'),
('ras.status', 'some ranks {what} {title}.'),
('ras.status.needs', 'A report that is taken while the job runs or hangs, and the job''s log.'),

('core.running', 'no kernel had faulted when the core dump {path} was taken.[ It shows kernel
    {kernel} running[{others?}, and {others} more].]'),
('core.running.needs', 'What the other ranks were doing: run the job under `eptrace run`.'),
('core.trap', '[kernel {kernel}|a kernel] trapped[ at {line}][, in the {op} of {library}''s rank
    {ep_rank}][, call {ep_call}]. A wait that times out ends so too, and then marks a victim.'),
('core.trap.needs', 'What that line checks, and the job''s log, in which a timeout names whom it
    waited for.'),

('recorders.seen', '[{dumps}. Also ][the Flight Recorder''s dumps of {flights} of {size}
    {size:rank/ranks}[{reports?}, |{cores?}, ]][{reports} {reports:report/reports} of
    RAS[{cores?}, ]][{cores} core {cores:dump/dumps}].'),
('recorders.clean', '[{flights?}The ranks made the same collectives as far as the dumps reach back,
    and none is left open.[{gloo?} Gloo does not record whether one failed, nor its sends and
    receives, nor always its ranks.] A hang anywhere else would not be seen.|Every rank
    answered RAS, and had launched as many collectives as its peers. RAS does not tell whether those
    ended, so a hang within one, or anywhere else, would not be seen.]'),
('recorders.apart', 'the files from {name} on are of different runs, by their times and ranks, so
    they are judged apart[{left_out?}; {left_out} of them are left out, beyond the limit of 64
    runs]');

INSERT INTO sentences
SELECT value || '.core', '[{ranks:ranks}|pid {pid} on {host}|a process] hit {what}[ (error {code})][
    in kernel {kernel}][, at {line}].[ That is the {op} of {library}''s rank {ep_rank}[ of
    {ep_ranks}][, call {ep_call}|, with generation {generation}].][{others?} The core dump does not
    name the instruction, and shows {others} more {others:kernel/kernels} that may have done
    it.][{after_a_death?} A peer had just died, and its memory had gone with it.]'
FROM json_each('["illegal-access", "job-error"]');
