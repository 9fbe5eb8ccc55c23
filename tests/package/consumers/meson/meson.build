# Takes dlashim from an installed prefix, or else from a subproject.
project('consumer', 'c', meson_version: '>= 0.61.0')

dlashim = dependency('dlashim', version: '>= 1.0')
static = dependency('dlashim', static: true)
cudla = dependency('dlashim-cudla')
fake = dependency('dlashim-fake')
command = find_program('dlashim')

loadable = custom_target(
    output: 'net.dla',
    command: [command, 'synth', '-o', '@OUTPUT@']
    + ['--input', 'in:int8:chw32:1x32x2x2', '--output', 'out:int8:chw32:1x32x2x2'],
)

foreach mode : ['hybrid', 'standalone']
    program = executable(mode, mode + '.c', dependencies: [cudla, fake])
    test(mode, program, args: loadable, env: {'DLASHIM_BACKEND': 'fake'})
    program = executable(mode + '-static', mode + '.c', dependencies: [static, fake])
    test(mode + '-static', command, args: ['run', '--', program, loadable])
endforeach

owned = executable('pipeline_owned', 'pipeline_owned.c', dependencies: dlashim)
preload = fake.get_variable('preload')
if preload.contains(' ')  # which LD_PRELOAD cannot hold
    test('owned', command, args: ['run', '--', owned, loadable])
else
    test('owned', owned, args: loadable, env: {'LD_PRELOAD': preload})
endif
