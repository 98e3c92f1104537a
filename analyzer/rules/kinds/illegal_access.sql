INSERT INTO sentences VALUES
('illegal-access', '{ranks:ranks} [hit an illegal access (error {error}[, from {api}])|touched a bad
    address (signal {signal})][ in the {phase} phase of call {call} ({op}).|{one_kernel?} in kernel
    {kernels:list}.| in one of these kernels: {kernels:list}.|{unprobed?} in call {call} ({op}), or
    in a kernel just before it.| outside the traced kernels[, after call {calls_ended}].[ The last
    kernel launched was {last_kernel}.]][{after_a_death?} A peer had just died, and its memory had
    gone with it.]'),
('illegal-access.advice', 'Check [{phase?}the call''s buffers, shapes and routing ids|{kernels?}that
    kernel''s arguments|{kernel?}that kernel''s arguments|that rank''s buffers, shapes and routing
    ids], or run it under compute-sanitizer.');
