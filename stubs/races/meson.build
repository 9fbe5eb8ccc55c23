# Buffers, order and the judging of accesses, which are part of libdlashim-fake.
core_sources += files(
    'accesses.c',
    'arena.c',
    'block.c',
    'clock.c',
    'deque.c',
    'hazard.c',
    'history.c',
    'order.c',
    'races.c',
    'registry.c',
    'report.c',
    'shape.c',
    'written.c',
    platform / 'pages.c',
)
