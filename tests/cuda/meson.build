# With the shim's checks off, whatever is said comes from a fake.
foreach name : ['objects', 'order']
    program = executable(
        'cuda-' + name,
        name + '.c',
        '../clients/interop.c',
        dependencies: [support_dep, dlashim_dep],
    )
    test(name, program, suite: 'cuda', kwargs: on_fakes + {'env': fake_env + {'DLASHIM_CHECK': 'off'}})
endforeach

test('nvcc', pytest, args: files('test_nvcc.py'), suite: 'cuda', kwargs: pytest_test)
