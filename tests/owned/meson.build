strict = on_fakes + {'env': fake_env + {'DLASHIM_CHECK': 'strict'}}
on_board = on_fakes + {'env': fake_env + {'DLASHIM_LOG': 'off'}}

foreach name : ['api', 'hazards', 'lifetimes']
    suite = executable(name, name + '.c', 'scene.c', dependencies: [dlashim_dep, support_dep])
    test(name, suite, suite: 'owned', kwargs: strict)
    test(name + '-board', suite, args: 'board', suite: 'owned', kwargs: on_board)
endforeach

edges = executable('edges', 'edges.c', 'scene.c', dependencies: [dlashim_dep, support_dep])
test('edges', edges, suite: 'owned', kwargs: on_board)

chains = executable('chains', 'chains.c', 'scene.c', dependencies: [dlashim_dep, support_dep])
test('chains', chains, suite: 'owned', kwargs: strict)

# The same with a shim of its own, whose semaphore needs a new counter every five tasks.
test(
    'chains-short-counters',
    executable(
        'chains-short-counters',
        'chains.c',
        'scene.c',
        '../../src/dlashim.c',
        c_args: '-DDLS_COUNTER_SPAN=5',
        override_options: 'optimization=0',
        dependencies: support_dep,
    ),
    suite: 'owned',
    kwargs: on_fakes + {
        'env': fake_env + {'DLASHIM_CHECK': 'strict', 'DLASHIM_BACKEND': nvcudla_lib.full_path()},
    },
)

model = executable('model', 'model.c', 'scene.c', dependencies: [dlashim_dep, support_dep])
test('model', model, suite: 'owned', kwargs: strict)

# The static shim, so that its allocations can be wrapped.
failures = executable(
    'failures',
    'failures.c',
    'scene.c',
    dependencies: [dlashim_static_dep, support_dep],
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free',
)
test(
    'failures',
    failures,
    suite: 'owned',
    kwargs: on_fakes + {
        'env': fake_env + {'DLASHIM_CHECK': 'strict', 'DLASHIM_BACKEND': nvcudla_lib.full_path()},
    },
)
