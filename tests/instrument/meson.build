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
