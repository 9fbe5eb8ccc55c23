# For any Python beneath `dlashim run`, whether or not it has the package.
startup_files = files('startup/_dlashim_cudart.py', 'startup/sitecustomize.py')
install_data(startup_files, install_dir: fake_cuda_dir / 'python')
run_command(
    'ln', '-sfn', meson.current_source_dir() / 'startup',
    meson.project_build_root() / 'stubs/cuda/python',
    check: true,
)

scales_module = shared_module(
    'dlashim-scales',
    'scales.c',
    dependencies: loadable_dep,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: fake_dir,
)

package_files = []
foreach name : [
    '__init__.py',
    '__main__.py',
    '_fakes.py',
    '_fences.py',
    '_native.py',
    '_owned.py',
    '_runner.py',
    '_tensor.py',
    'py.typed',
    'pytest_plugin.py',
]
    package_files += files('dlashim' / name)
endforeach

in_wheel = {}
if get_option('wheel')
    site_packages = import('python').find_installation().get_install_dir(pure: false)
    in_wheel = {'install': true, 'install_dir': site_packages, 'install_tag': 'wheel'}
endif

# The package as it stands in the wheel: its Python files, and a whole installation among them.
python_package = custom_target(
    input: package_files,
    output: 'dlashim',
    command: [
        find_program('stage.py'),
        '--build', meson.project_build_root(),
        '--prefix', get_option('prefix'),
        '--libdir', get_option('libdir'),
        '--version', meson.project_version(),
        '--output', '@OUTPUT@',
        '--inputs', '@INPUT@',
        '--linker', find_program('ld', required: get_option('wheel'), disabler: true),
        '--', cc.cmd_array(),
    ],
    depends: [
        dlashim_static,
        dlashim_tool,
        fake_libs,
        onnx_module,
        recorder_libs,
        scales_module,
        shims['cudla'],
        shims['dlashim'],
    ],
    depend_files: startup_files,
    kwargs: in_wheel,
)
