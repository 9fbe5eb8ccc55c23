# nvcc is called by the script, so that the project needs no CUDA compiler to be set up.
test(
    'gpu',
    find_program('run'),
    args: meson.project_build_root(),
    suite: 'gpu',
    protocol: 'tap',
    timeout: 600,
    env: test_env + {'DLASHIM_TEST_NO_GPU': pytest_skips ? '1' : ''},
    depends: pytest_test['depends'],
)
