foreach name : ['fences', 'modules', 'streams']
    program = executable(
        'clients-' + name,
        name + '.c',
        'interop.c',
        dependencies: [support_dep, dlashim_dep],
    )
    foreach complete : ['eager', 'lazy']
        variables = fake_env + {'DLASHIM_CHECK': 'warn', 'DLASHIM_FAKE': 'complete=' + complete}
        test(name + '-' + complete, program, suite: 'clients', kwargs: on_fakes + {'env': variables})
    endforeach
endforeach
