# With the shim's checks off, whatever is said comes from a fake.
unchecked = on_fakes + {'env': fake_env + {'DLASHIM_CHECK': 'off'}}

foreach name : [
    'boards',
    'dla',
    'nvscibuf',
    'nvscibuf_gpu',
    'nvscisync',
    'orin',
    'statistics',
]
    program = executable(
        'fakes-' + name,
        name + '.c',
        '../clients/interop.c',
        dependencies: [support_dep, dlashim_dep],
    )
    test(name, program, suite: 'fakes', kwargs: unchecked)
endforeach

test('nvsci', pytest, args: files('test_nvsci.py'), suite: 'fakes', kwargs: pytest_test)