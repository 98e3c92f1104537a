INSERT INTO sentences VALUES
('lost-signal', 'rank {peer} sent rank {rank} its signal for call {call}, into a slot that was
    ready, and it was never seen.[{place=before-proxy}
    It was lost before the proxy, which never took it from the kernel.|{place=in-proxy}
    It was lost in the proxy, which took it and never sent it.|{place=network}
    It was lost after the proxy, which handed it to the network.|{place=after-proxy}
    It was lost after the receiver''s proxy had delivered it.|{place=delayed}
    It was delivered, but too late: a proxy or the link was slow.][{others?}
    {others} more of that call went the same way.][{proven?}
    The slot was read later, still without it.|
    No later reading of the slot rules out that rank {rank} had stopped looking.][{added?}
    The slot only counts signals, so the missing one may be an earlier call''s.]'),
('lost-signal.sum', 'every rank added its part to rank {rank}''s sum for call {call}, and the total
    was never seen. The word does not tell whose part is missing.'),
('lost-signal.words', 'rank {peer} had finished sending in call {call}, but its signal was not in
    rank {rank}''s slot when that was read.[{others?} {others} more of that call went the same way.]
    It was lost on the way, or it came so early that rank {rank}''s clean erased it.'),
('lost-signal.advice', 'Check the link between the two ranks, the network plugin and the proxy, and
    try another transport.[{form=words} See also whether anything else writes to the signal banks.]'),
('unread', 'in call {call}, {ranks:ranks} did not take [the signal of {peers:ranks}|a signal],
    though it was sent[{came?} and lay in its slot|{early?}. The wait ended after
    {waited_ns:duration}, long before its timeout]. Nothing shows a loss: a GPU that is paused, or
    shares another job''s fault, does not look at its slots.'),
('unread.needs', 'The kernel log of that node, for an Xid of any process at that time: pass it to
    analyze too.');
