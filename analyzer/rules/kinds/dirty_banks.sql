INSERT INTO sentences VALUES
('dirty-banks', 'on {ranks:ranks}, low-latency call {call} ({op}) came after high-throughput calls
    between nodes, with no clean in between. Those use the memory of its banks, so it can take their
    leftovers for signals.'),
('dirty-banks.advice', 'Have every rank clean the low-latency buffer whenever it returns to that
    mode.');
