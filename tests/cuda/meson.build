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

test(
    'kernels',
    executable('cuda-kernels', 'kernels.c', dependencies: [support_dep, dlashim_dep]),
    suite: 'cuda',
    kwargs: racing,
)

# tests/gpu/run builds this too, for a real driver. Its refusals' messages are tested above.
behaviour = executable(
    'cuda-behaviour',
    'behaviour/contexts.c',
    'behaviour/graphs.c',
    'behaviour/kernels.c',
    'behaviour/main.c',
    'behaviour/memory.c',
    'behaviour/order.c',
    'behaviour/per_thread.c',
    c_args: '-DDLASHIM_CUDA_SUBSET',
    dependencies: [base_dep, fake_dep],
)
test(
    'behaviour',
    behaviour,
    suite: 'cuda',
    protocol: 'tap',
    env: test_env + {'DLASHIM_LOG': 'off'},
    depends: fake_libs,
    timeout: 120,
)

test('interface', pytest, args: files('test_interface.py'), suite: 'cuda', kwargs: pytest_test)
test('nvcc', pytest, args: files('test_nvcc.py'), suite: 'cuda', kwargs: pytest_test)
