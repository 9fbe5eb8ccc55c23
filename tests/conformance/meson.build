conformance = executable(
    'conformance',
    'cases/devices.c',
    'cases/memory.c',
    'cases/orin.c',
    'cases/submit.c',
    'cases/sync.c',
    'cases/tooling.c',
    'helpers.c',
    'main.c',
    'stand_in.c',
    platform / 'memory.c',
    c_args: '-DWITH_STAND_IN',
    dependencies: [support_dep, cudla_dep],
)

# Many cases are refusals, so the log is off. Checks must change no status.
foreach name, settings : {
    'eager': {'DLASHIM_CHECK': 'off', 'DLASHIM_FAKE': 'outputs=echo'},
    'lazy': {'DLASHIM_CHECK': 'off', 'DLASHIM_FAKE': 'outputs=echo,complete=lazy'},
    'checked': {'DLASHIM_CHECK': 'warn', 'DLASHIM_FAKE': 'outputs=echo'},
}
    variables = fake_env + settings + {'DLASHIM_LOG': 'off'}
    test(name, conformance, suite: 'conformance', kwargs: on_fakes + {'env': variables})
endforeach

test('table', pytest, args: files('test_table.py'), suite: 'conformance', kwargs: pytest_test)
