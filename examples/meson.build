examples = {}
foreach name, needs : {
    'hybrid': [cudla_dep, fake_dep],
    'standalone': [cudla_dep, fake_control_dep],
    'pipeline_plain': [cudla_dep, fake_control_dep],
    'pipeline_owned': [dlashim_dep],
}
    examples += {name: executable(name, name + '.c', dependencies: needs)}
endforeach

subdir('demo')
