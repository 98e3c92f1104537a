INSERT INTO sentences VALUES
('config-mismatch', 'the ranks disagree: {mismatches*config-mismatch.value}.'),
('config-mismatch.value', '{name}[ in call {call}] is {odd} on {odd_ranks:ranks}, but {usual} on
    {usual_ranks:ranks}'),
('config-mismatch.advice', 'Create the group and its handles with the same values on every
    rank[{call?}, and pass the same in each call].');
