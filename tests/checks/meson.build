checks = executable('checks', 'checks.c', dependencies: [dlashim_dep, support_dep])
fakes_only = executable('fakes-only', 'fakes_only.c', dependencies: [dlashim_dep, support_dep])

foreach mode : ['warn', 'strict']
    env = fake_env + {'DLASHIM_CHECK': mode}
    test(mode, checks, suite: 'checks', kwargs: on_fakes + {'env': env})
    test(mode + '-fakes-only', fakes_only, suite: 'checks', kwargs: on_fakes + {'env': env})
    # Without the hook, the fake's own messages would go to standard error.
    env += {'DLASHIM_LOG': 'off'}
    test(mode + '-board', checks, args: 'board', suite: 'checks', kwargs: on_fakes + {'env': env})
endforeach
