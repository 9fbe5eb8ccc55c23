# For each CUDA version, a folder that is shaped like a toolkit. tools/linux/build.c explains it.
# The releases are those of JetPack 5, 6 and 7.
cuda_releases = {
    '11': {'release': '11.4', 'number': 11040, 'soname': 'libcudart.so.11.0'},
    '12': {'release': '12.6', 'number': 12060, 'soname': 'libcudart.so.12'},
    '13': {'release': '13.0', 'number': 13000, 'soname': 'libcudart.so.13'},
}

configure_file(
    output: 'build_config.h',
    configuration: {
        'TOOL_LIB_FOLDER': '"@0@"'.format(prefix_from_bindir + get_option('libdir')),
        'TOOL_INCLUDE_FOLDER': '"@0@"'.format(prefix_from_bindir / get_option('includedir')),
    },
)

if is_windows
    subdir_done()
endif

machine = {
    'processor': host_machine.cpu_family(),
    'emulation': host_machine.cpu_family() == 'x86_64' ? 'elf_x86_64' : 'aarch64linux',
}
linker_script = configure_file(input: 'ld.in', output: 'ld', configuration: machine)
compiler_script = configure_file(
    input: 'cc1.in',
    output: 'cc1',
    configuration: machine + {'instruments': 'true', 'to_fake': '..'},
)
plain_compiler_script = configure_file(
    input: 'cc1.in',
    output: 'cc1-plain',
    configuration: machine + {'instruments': 'false', 'to_fake': '../..'},
)
install_data('orin-flags', install_dir: fake_dir, install_mode: 'rwxr-xr-x')
install_data('site_init.py', install_dir: fake_dir / 'scons')
foreach name : ['cc1', 'cc1plus', 'lto1']
    install_data(
        compiler_script,
        rename: name,
        install_dir: fake_dir / 'instrument',
        install_mode: 'rwxr-xr-x',
    )
endforeach

foreach major, release : cuda_releases
    root = fake_dir / 'toolkit-' + major
    foreach path, template : {
        'bin/nvcc': 'nvcc.in',
        'version.txt': 'version.txt.in',
        'version/dlashim_cuda_version.h': 'dlashim_cuda_version.h.in',
    }
        install_data(
            configure_file(
                input: template,
                output: major + '-' + fs.name(path),
                configuration: release,
            ),
            rename: path,
            install_dir: root,
            install_mode: path == 'bin/nvcc' ? 'rwxr-xr-x' : 'rw-r--r--',
        )
    endforeach
    # Newer releases of Meson look for libraries only under targets/.
    target = 'targets/@0@-linux/lib'.format(host_machine.cpu_family())
    foreach path, library : {
        'lib64/libcuda.so': '../../cuda/libcuda.so.1',
        'lib64/libcudart.so': '../../cuda' / release['soname'],
        'lib64/libcudart_static.a': '../../cuda' / release['soname'],
        target / 'libcudart.so': '../../../../cuda' / release['soname'],
        target / 'libcudart_static.a': '../../../../cuda' / release['soname'],
        target / 'libcuda.so': '../../../../cuda/libcuda.so.1',
        target / 'libcudla.so': '../../../../../libcudla.so.1',
    }
        install_data(
            configure_file(
                input: 'library.in',
                output: major + '-' + path.underscorify(),
                configuration: {'library': library},
            ),
            rename: path,
            install_dir: root,
        )
    endforeach
    foreach name : ['cuda.h', 'cuda_runtime.h', 'cuda_runtime_api.h', 'device_functions.h']
        install_data(
            configure_file(
                input: 'header.h.in',
                output: major + '-' + name,
                configuration: {'name': name == 'device_functions.h' ? 'cuda_runtime.h' : name},
            ),
            rename: name,
            install_dir: root / 'include',
        )
    endforeach
    install_data(
        plain_compiler_script,
        rename: 'cc1plus',
        install_dir: root / 'linker',
        install_mode: 'rwxr-xr-x',
    )
    # A compiler runs the linker by the name that -fuse-ld gives it.
    foreach name : ['ld', 'ld.bfd', 'ld.gold', 'ld.lld', 'ld.mold']
        install_data(
            linker_script,
            rename: name,
            install_dir: root / 'linker',
            install_mode: 'rwxr-xr-x',
        )
    endforeach
endforeach
