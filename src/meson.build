public_include = include_directories('../include')
private_include = include_directories('.')

configure_file(
    input: 'config.h.in',
    output: 'config.h',
    configuration: {
        'version': meson.project_version(),
        'with_fakes': with_fakes ? 1 : 0,
        'fakes_folder': get_option('prefix') / fake_dir,
        'fakes_from_bindir': prefix_from_bindir + fake_dir,
    },
)

# Before glibc 2.34, parts of the C library have names of their own.
system_deps = is_windows ? [] : [dependency('threads'), cc.find_library('dl', required: false)]
dll_link_args = is_windows ? cc.get_supported_link_arguments('-static-libgcc') : []

if host_machine.cpu_family() not in ['x86_64', 'aarch64']
    error('dlashim is for x86-64 and AArch64')
endif

# What the fakes and the command share with the shim. Each gets a copy of its own.
base_sources = files(
    'base/cuda_functions.c',
    'base/file.c',
    'base/json.c',
    'base/map.c',
    'base/message.c',
    'base/number.c',
    'base/search.c',
    'base/status.c',
    'base/text.c',
    'layout' / host_machine.cpu_family() + '.c',
    'layout/convert.c',
    'layout/geometry.c',
    'layout/layout.c',
    'layout/match.c',
    platform / (is_windows ? 'pe.c' : 'elf.c'),
    platform / 'folders.c',
    platform / 'library.c',
    platform / 'process.c',
    platform / 'sharing.c',
    platform / 'thread.c',
    'report/environment.c',
    'report/ledger.c',
    'report/policy.c',
    'report/show.c',
    'report/trace.c',
)

shim_sources = files(
    'report/log.c',
    'report/settings.c',
    'loader/backend.c',
    'loader/choose.c',
    'loader/companion.c',
    'loader/cuda.c',
    'loader/doctor.c',
    'loader/fallback.c',
    'loader/nvsci.c',
    'track/handles.c',
    'track/marker.c',
    'track/memory.c',
    'track/pending.c',
    'track/record.c',
    'track/semaphore.c',
    'track/twin.c',
    'layers/call.c',
    'layers/check_submit.c',
    'layers/checks.c',
    'layers/dispatch.c',
    'layers/traced.c',
    'owned/buffer.c',
    'owned/device.c',
    'owned/job.c',
    'owned/module.c',
    'owned/submit.c',
    'owned/sync.c',
    'owned/task.c',
)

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

shim_objects = static_library(
    'shim',
    base_sources + shim_sources,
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
            'version': name == 'cudla' ? '1.0.0' : meson.project_version(),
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
foreach name : ['cuda', 'dlashim', 'doctor', 'layout', 'task']
    install_headers('../include/dlashim' / name + '.h', install_dir: header_dir)
endforeach
