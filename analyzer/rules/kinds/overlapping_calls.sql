INSERT INTO sentences VALUES
('overlapping-calls.hook', 'on {ranks:ranks}, call {call} ({op}) was sent before the hook of call
    {last_call}[ ({last_op})] had run. It zeroed the bank in which that call''s signals arrive.'),
('overlapping-calls.streams', 'on {ranks:ranks}, call {call} ({op}) was launched on another stream
    than call {last_call}[ ({last_op})], which had not ended, and with no wait for it. Both use one
    buffer''s counters and banks.'),
('overlapping-calls.advice', '[{form=hook}Run each hook before the next dispatch or combine on that
    buffer.|Make the second stream wait for the first, or give each stream a buffer of its own.]');
