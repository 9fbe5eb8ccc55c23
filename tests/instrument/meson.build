foreach name : ['instrument', 'stress']
    program = executable(name, name + '.c', dependencies: [dlashim_dep, support_dep])
    test(name, program, suite: 'instrument', kwargs: on_fakes)
endforeach

programs = []
foreach name, example : examples
    programs += example
endforeach
test(
    'programs',
    pytest,
    args: files('test_programs.py'),
    suite: 'instrument',
    kwargs: pytest_test + {'depends': pytest_test['depends'] + programs},
)

plain_driver = shared_library(
    'plain-driver',
    objects: cuda_lib.extract_objects(cuda_public_sources),
    dependencies: core_dep,
    link_args: fake_link_args,
)
test(
    'staging',
    executable('staging', 'staging.c', dependencies: [dlashim_dep, support_dep]),
    suite: 'instrument',
    kwargs: on_fakes + {
        'env': fake_env + {'DLASHIM_CUDA_DRIVER': plain_driver.full_path()},
        'depends': [fake_libs, plain_driver],
    },
)
