test(
    'control',
    executable('control', 'control.c', dependencies: [dlashim_dep, support_dep]),
    suite: 'verdict',
    kwargs: on_fakes,
)

# These go through `dlashim run`, and do things that only Linux has.
if not is_windows and not pytest_skips
    scenarios = executable('scenarios', 'scenarios.c', dependencies: [cudla_dep, support_dep])
    plugin = shared_library('plugin', 'plugin.c', dependencies: dlashim_static_dep)
    test(
        'runs',
        pytest,
        args: files('test_runs.py'),
        suite: 'verdict',
        kwargs: pytest_test + {'depends': pytest_test['depends'] + [scenarios, plugin]},
    )
endif

if is_windows
    late_calls = shared_library(
        'late-calls',
        'windows/late_calls.c',
        include_directories: [public_include, fake_include],
    )
    test(
        'late-calls',
        executable('late-calls', 'windows/late_main.c', link_with: late_calls),
        suite: 'verdict',
        kwargs: on_fakes + {'depends': [fake_libs, shims['dlashim']]},
    )
endif
