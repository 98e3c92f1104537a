INSERT INTO sentences VALUES
('graph-replay', '[graph {graph} replays the bank[{generation?} and the generation] that it was
    captured with|a capture moved the host on to the other bank, by calls that had not run]. Call
    {call} ({op}[, handle {handle}]) reused [bank {bank}|the bank] straight after
    call {last_call} ({last_op}), on {witnesses:ranks}.'),
('graph-replay.advice', 'Capture an even number of calls[{handle?} for each handle, or use a version
    of the library that picks the bank on the device|, and make an even number between replays].');
