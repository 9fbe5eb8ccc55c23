demo_programs = []
foreach name, how : {
    'hybrid': {'sources': 'hybrid.c'},
    'hybrid-without-wait': {'sources': 'hybrid.c', 'c_args': '-DWITHOUT_THE_WAIT'},
    'standalone': {'sources': 'standalone.c'},
}
    demo_programs += executable(
        name,
        'picture.c',
        include_directories: '..',
        dependencies: [cudla_dep, fake_dep],
        kwargs: how,
    )
endforeach

# All that scripts/demo builds.
alias_target('demo', demo_programs, dlashim_tool, shims['dlashim'], fake_libs, onnx_module)
