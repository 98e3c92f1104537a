-- A signal was sent in good time, into a slot that was ready, and never seen. A rank that failed
-- may have taken its last signals with it, so those do not count.
WITH losses AS (
    SELECT *, CASE place WHEN 'after-proxy' THEN rank WHEN 'delayed' THEN json_array(rank, peer)
        ELSE peer END AS at_fault
    FROM job_waits WHERE fate = 'lost' AND peer NOT IN fallen AND rank NOT IN fallen),
first AS (SELECT * FROM losses ORDER BY call, proven DESC, peer, rank LIMIT 1),
extent AS (
    SELECT rank_set(losses.at_fault) AS ranks, count(*) - 1 AS others
    FROM losses JOIN first USING (call)),
places (place, account) AS (VALUES
    ('before-proxy', ' It was lost before the proxy, which never took it from the kernel.'),
    ('in-proxy', ' It was lost in the proxy, which took it and never sent it.'),
    ('network', ' It was lost after the proxy, which handed it to the network.'),
    ('after-proxy', ' It was lost after the receiver''s proxy had delivered it.'),
    ('delayed', ' It was delivered, but too late: a proxy or the link was slow.'))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'lost-signal', ranks, call,
    iif(proven AND place IS NOT 'delayed', 'proven', 'likely'),
    printf('rank %d sent rank %d its signal for call %d, into a slot that was ready, ',
        peer, rank, call)
    || printf('and it was never seen.%s%s', account,
        iif(others, printf(' %d more of that call went the same way.', others), '')),
    json_array(sent_event, event)
FROM first LEFT JOIN places USING (place), extent;
