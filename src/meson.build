# SPDX-License-Identifier: MIT
public_include = include_directories('../include')
private_include = include_directories('.')

configure_file(
    input: 'build_config.h.in',
    output: 'build_config.h',
    configuration: {
        'with_fakes': with_fakes ? 1 : 0,
        'fakes_folder': get_option('prefix') / fake_dir,
        'fakes_from_bindir': prefix_from_bindir + fake_dir,
    },
)

# Before glibc 2.34, parts of the C library have names of their own.
system_deps = is_windows ? [] : [dependency('threads'), cc.find_library('dl', required: false)]
dll_link_args = is_windows ? cc.get_supported_link_arguments('-static-libgcc') : []
dll_sources = is_windows and cc.get_id() == 'gcc' ? files('windows/emutls.c') : []

if host_machine.cpu_family() not in ['x86_64', 'aarch64']
    error('dlashim is for x86-64 and AArch64')
endif

# The fakes and the command share the lower layers with the shim, and each gets a copy of its own.
base_sources = []
shim_sources = []
shim_file_names = []
not_shared = ['report/log.c', 'report/settings.c']
not_here = [
    is_windows ? 'linux' : 'windows',
    host_machine.cpu_family() == 'aarch64' ? 'layout/x86_64.c' : 'layout/aarch64.c',
]
foreach line : fs.read('dlashim.c').split('\n')
    source = line.startswith('#include "') ? line.split('"')[1] : ''
    layer = source.split('/')[0]
    if source == '' or source in not_here or layer in not_here
        continue
    endif
    shim_file_names += 'src' / source
    if layer in [platform, 'base', 'layout', 'report'] and source not in not_shared
        base_sources += files(source)
    else
        shim_sources += files(source)
    endif
endforeach

shim_build = {'include_directories': [public_include, private_include], 'dependencies': system_deps}

base_lib = static_library(
    'base',
    base_sources,
    gnu_symbol_visibility: 'hidden',
    pic: true,
    kwargs: shim_build,
)
base_dep = declare_dependency(link_with: base_lib, kwargs: shim_build)

# Hidden, so that two runtimes in one process can each carry their own.
dlashim_static = static_library(
    'dlashim',
    shim_sources,
    objects: base_lib.extract_all_objects(recursive: true),
    gnu_symbol_visibility: 'hidden',
    pic: true,
    install: true,
    kwargs: shim_build,
)

# As one unit, a submission's many small steps are inlined into one another.
shim_objects = static_library(
    'shim',
    'dlashim.c',
    pic: true,
    kwargs: shim_build,
).extract_all_objects(recursive: true)

# One library under two names.
shims = {}
foreach name : ['cudla', 'dlashim']
    if is_windows
        exports = custom_target(
            input: 'exports.map',
            output: name + '.def',
            command: [find_program('windows/map_to_def.py'), '@INPUT@', '@OUTPUT@'],
            install: true,
            install_dir: name == 'cudla' ? shim_dir : get_option('libdir'),
        )
        linking = {'vs_module_defs': exports, 'name_prefix': '', 'link_args': dll_link_args}
    else
        linking = {
            # This numbers the ABI, which has only grown, and not the release.
            'version': name == 'cudla' ? '1.0.0' : '1.2.0',
            'link_depends': 'exports.map',
            'link_args': [
                '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
                '-Wl,-Bsymbolic',
                # No call waits for lazy binding, and the records outlive any dlclose.
                '-Wl,-z,now,-z,nodelete',
            ],
        }
    endif
    if name == 'cudla'
        linking += {'install_dir': shim_dir}
    endif
    shims += {
        name: shared_library(
            name,
            dll_sources,
            objects: shim_objects,
            dependencies: system_deps,
            install: true,
            kwargs: linking,
        ),
    }
endforeach

if not is_windows
    # For the pkg-config variable preload_names; see tools/meson.build.
    run_command(
        'ln', '-sf', 'libcudla.so.1', meson.current_build_dir() / 'libdlashim-cudla.so',
        check: true,
    )
    install_symlink('libdlashim-cudla.so', pointing_to: 'libcudla.so.1', install_dir: shim_dir)
    # So that one folder on the path serves both names, without the rest of libdir.
    install_symlink('libdlashim.so.1', pointing_to: '../libdlashim.so.1', install_dir: shim_dir)
endif

cudla_dep = declare_dependency(link_with: shims['cudla'], include_directories: public_include)
dlashim_dep = declare_dependency(link_with: shims['dlashim'], include_directories: public_include)
dlashim_static_dep = declare_dependency(
    link_with: dlashim_static,
    include_directories: public_include,
    dependencies: system_deps,
)

cudla_headers = files('../include/cudla.h', '../include/cudlaExternalEtbl.hpp')
install_headers(cudla_headers, install_dir: header_dir / 'cudla')
foreach name : ['cuda.h', 'dlashim.h', 'doctor.h', 'layout.h', 'task.h', 'task.hpp']
    install_headers('../include/dlashim' / name, install_dir: header_dir)
endforeach
