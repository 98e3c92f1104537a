-- What the rules in gather_recorders leave for those that judge each verdict. It is empty if they
-- do not run. Ranks are the verdict's.

-- Of a verdict's causes, that with the lowest turn counts. From turn 50 on a cause rests on a
-- rank's absence, which any other finding explains better.
CREATE TEMP TABLE recorded_causes (verdict, turn, kind, form, ranks, call, confidence, source,
    arguments);

-- Their gravity lies between that of the logs' doubts and that of the dumps'.
CREATE TEMP TABLE recorded_doubts (verdict, gravity, name, arguments, suspects);

-- The kernels that faulted, each with its process if that is known.
CREATE TEMP TABLE core_faults (verdict, process, kind, place, time_ns, certain, arguments);
