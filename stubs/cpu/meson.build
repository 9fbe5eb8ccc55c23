# How the CPU is seen, which is part of libdlashim-fake.
core_sources += files(
    'checksum.c',
    'coverage.c',
    'delays.c',
    'entry.c',
    'protection.c',
    'regions.c',
    'slack.c',
    'watch.c',
    'watcher.c',
    platform / 'fault.c',
    platform / 'process.c',
)

if is_windows
    subdir_done()
endif

# libdlashim-cpu.
wrapper_sources = files(
    'linux/wrappers/files.c',
    'linux/wrappers/memory.c',
    'linux/wrappers/process.c',
    'linux/wrappers/rulings.c',
)

# These go into users' binaries, after the C library and the compiler's own, so they may need neither.
hooks_lib = static_library(
    'dlashim-hooks',
    'hooks/accesses.c',
    'hooks/annotations.c',
    'hooks/atomics.c',
    'hooks/copies.c',
    'hooks/wide_atomics.c',
    c_args: ['-fno-stack-protector', '-fno-builtin', '-U_FORTIFY_SOURCE', '-g0', '-fno-lto'] + {
        'x86_64': ['-mcx16'],
        'aarch64': cc.get_supported_arguments('-mno-outline-atomics'),
    }.get(host_machine.cpu_family(), []),
    override_options: ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
    install: true,
    install_dir: fake_dir / 'instrument',
    kwargs: internal,
)
