# An empty variable counts as unset, so the caller's own settings cannot reach a test.
test_env = {
    'DLASHIM_BACKEND': '',
    'DLASHIM_CHECK': '',
    'DLASHIM_CUDA_DRIVER': '',
    'DLASHIM_FAKE': '',
    'DLASHIM_LOG': '',
    'DLASHIM_MESSAGE_FILE': '',
    'DLASHIM_RUN': '',
    'DLASHIM_TRACE': '',
    'DLASHIM_TEST_BUILD': meson.project_build_root(),
    'DLASHIM_TEST_SOURCE': meson.project_source_root(),
    'DLASHIM_TEST_SANITIZE': get_option('b_sanitize'),
    'ORT_DISABLE_TELEMETRY': '1',
    'PYTHONDONTWRITEBYTECODE': '1',
    'TSAN_OPTIONS': 'halt_on_error=1:suppressions="@0@"'.format(
        meson.current_source_dir() / 'support/tsan.supp',
    ),
}

# For a pytest suite: test(name, pytest, args: files(...), kwargs: pytest_test). It runs programs of
# the build's, so it is for native builds without a sanitizer, and skips visibly in others.
pytest = find_program('support/run-pytest')
pytest_skips = meson.is_cross_build() or get_option('b_sanitize') != 'none'
pytest_test = {
    'timeout': 300,
    'env': test_env + {
        'DLASHIM_TEST_NO_PYTEST': pytest_skips ? '1' : '',
        'LDFLAGS': get_option('b_coverage') ? '--coverage' : '',
    },
    'depends': [fake_libs, recorder_libs, shims['cudla'], shims['dlashim'], dlashim_tool],
}

# Staging it needs a native linker, and every test of it would skip in other builds.
staged_package = pytest_skips or is_windows ? [] : python_package

# A machine with a GPU often has no CMocka, and this suite needs none.
subdir('gpu')

cmocka_dep = dependency('cmocka', required: get_option('tests'))
if not cmocka_dep.found()
    message('CMocka was not found, so the other tests are left out; scripts/test installs it')
    subdir_done()
endif

# The rig uses the vendor's API alone. The fixture adds the fakes' control API.
rig_sources = files('support/rig.c')
support_dep = declare_dependency(
    link_with: static_library(
        'support',
        rig_sources,
        'support/fixture.c',
        'support/proxy.c',
        'support' / platform / 'thread.c',
        c_args: '-DDLASHIM_CUDA_SUBSET',
        include_directories: 'support',
        dependencies: [cmocka_dep, fake_dep, loadable_dep],
    ),
    compile_args: '-DDLASHIM_CUDA_SUBSET',
    include_directories: 'support',
    dependencies: [cmocka_dep, fake_dep, loadable_dep],
)

# For a CMocka suite: test(name, executable, kwargs: on_fakes). Not TAP: CMocka 1.1.5 writes a skip
# there as a failure. The scripts list the skips from the log instead.
cmocka_env = test_env + {'CMOCKA_MESSAGE_OUTPUT': 'STDOUT'}
cmocka_test = {'timeout': 120, 'env': cmocka_env}
fake_env = cmocka_env + {'DLASHIM_BACKEND': 'fake'}
on_fakes = cmocka_test + {'env': fake_env, 'depends': fake_libs}
# For a suite whose work races on purpose.
racing = on_fakes + {
    'env': fake_env + {
        'TSAN_OPTIONS': 'halt_on_error=1:suppressions="@0@"'.format(
            meson.current_source_dir() / 'races/tsan.supp',
        ),
    },
}

foreach folder : [
    'checks',
    'clients',
    'conformance',
    'cpu',
    'cuda',
    'docs',
    'fakes',
    'formats',
    'fuzz',
    'gate',
    'instrument',
    'kernels',
    'loader',
    'owned',
    'package',
    'python',
    'races',
    'record',
    'results',
    'tool',
    'vendor',
    'verdict',
]
    subdir(folder)
endforeach
