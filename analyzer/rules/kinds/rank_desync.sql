INSERT INTO sentences VALUES
('rank-desync', 'call {at} was a {odd_op}[ of handle {odd_handle}] on {odd:ranks}, but a
    {usual_op}[ of handle {usual_handle}] on {usual:ranks}: one side skipped or added a call.'),
('rank-desync.earlier', 'the calls of {odd:ranks} and of {usual:ranks} had come apart before call
    {call}, the oldest on record.'),
('rank-desync.habit', 'call {call} on {ranks:ranks} was a {op} of handle {handle}, where a {last_op}
    of handle {last_handle} had been followed by another call before. No other rank got as far:
    {ranks:it seems/they seem} to have skipped a call.'),
('rank-desync.ended', '{ranks:ranks} [{closed?}destroyed the group|ended normally][ after {calls}
    {calls:call/calls}][, but {others:ranks} made call {more}|, and [{waiters:ranks}|other
    ranks] waited in [{channel=nccl}NCCL {op} {number}|call {call}]].'),
('rank-desync.groups', 'in call {call}, {waiters:ranks} waited for {absent:ranks}, which waited for
    {waiters:it/them} in call {other_call} of another group.'),
('rank-desync.graphs', 'at call {call}, the graph that {one:ranks} replayed had {one_calls} EP
    {one_calls:call/calls}, but that of {other:ranks} had {other_calls}.'),
('rank-desync.marks', 'the ranks'' marks [{had_agreed?}parted in|had parted by] [{communicator?}NCCL
    collective|call] {at}: {sides*rank-desync.mark}.[{tie?} No side is the majority, so either may
    be wrong.]'),
('rank-desync.mark', '{ranks:ranks} {ranks:was/were} in {mark}'),
('rank-desync.positions', '{sides*rank-desync.position}.'),
('rank-desync.position', '{ranks:ranks} {ranks:is/are} in [{op}|a call] (call {call})'),
('rank-desync.misfit', 'in call {call}, ranks {rank} and {peer} disagreed on the op, the bank or
    the generation.'),
('rank-desync.advice', '[{source=log}A skipped call, two handles on one group or a stale signal can
    each do this.|{form=graphs}Capture the same layers on every rank, and choose the graph
    together.|Make every rank issue every call, in one order[{call?}, even with zero tokens].
    Look for a branch that only some ranks take.]');
