# How the CPU is seen, which is part of libdlashim-fake.
core_sources += files(
    'checksum.c',
    'watch.c',
    platform / 'fault.c',
)
