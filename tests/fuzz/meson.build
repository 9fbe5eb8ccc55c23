# The parsers are the same on every platform, and the rig around them is Linux's.
if is_windows
    subdir_done()
endif

fuzz_targets = static_library(
    'targets',
    '../../src/windows/pe.c',
    'binary.c',
    'cache.c',
    'ld_conf.c',
    'loadable.c',
    'net.c',
    'npy.c',
    'onnx.c',
    'options.c',
    'recording.c',
    'target.c',
    'trtexec.c',
    dependencies: options_dep,
).extract_all_objects(recursive: false)

test(
    'fuzz-seeds',
    executable(
        'replay',
        'replay.c',
        objects: fuzz_targets,
        dependencies: [cmocka_dep, options_dep],
    ),
    kwargs: cmocka_test,
)

# scripts/fuzz sets up such a build.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable(
        'fuzzer',
        'fuzzer.c',
        objects: fuzz_targets,
        dependencies: options_dep,
        link_args: '-fsanitize=fuzzer',
    )
endif
