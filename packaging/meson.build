# pkg-config and CMake files. Each finds the prefix from its own place, so the tree can be moved.
# They are templates, since Meson 0.61 cannot generate such files.
up_from_libdir = []
foreach part : get_option('libdir').split('/')
    if part not in ['', '.']
        up_from_libdir += '..'
    endif
endforeach

package = {
    'version': meson.project_version(),
    'prefix_from_pc': '/'.join(['..'] + up_from_libdir),
    'prefix_from_cmake': '/'.join(['..', '..'] + up_from_libdir),
    'libdir': get_option('libdir'),
    'includedir': get_option('includedir'),
    'pc_includedir': '/'.join(['${libdir}'] + up_from_libdir) / get_option('includedir'),
    'command': get_option('bindir') / (is_windows ? 'dlashim.exe' : 'dlashim'),
    # Not -pthread, which nvcc refuses.
    'system_flags': is_windows ? '' : '-lpthread -ldl',
    'system_libraries': is_windows ? '' : 'pthread;dl',
    'link_prefix': is_windows ? '' : 'lib',
    'link_suffix': is_windows ? '.dll.a' : '.so',
}
pc_files = ['dlashim.pc', 'dlashim-cudla.pc']
cmake_files = ['dlashim-config.cmake', 'dlashim-config-version.cmake']

# The first of a name also answers dependency() calls that do not say `static`.
foreach name, shared : {'dlashim': dlashim_dep, 'dlashim-cudla': cudla_dep}
    meson.override_dependency(name, shared, static: false)
    meson.override_dependency(name, dlashim_static_dep, static: true)
endforeach

if with_fakes
    pc_files += 'dlashim-fake.pc'
    cmake_files += 'dlashim-fake.cmake'

    installed_dla = ['${shimdir}/libcudla.so.1']
    built_dla = [shims['cudla'].full_path()]
    foreach library : wrappers_libs + [core_lib, nvcudla_lib] + nvsci_libs
        installed_dla += '${fakedir}' / fs.name(library.full_path())
        built_dla += library.full_path()
    endforeach
    installed_cuda = []
    built_cuda = []
    foreach library : [cuda_lib] + cudart_libs
        installed_cuda += '${cudadir}' / fs.name(library.full_path())
        built_cuda += library.full_path()
    endforeach
    package += {
        'preload': is_windows ? '' : ':'.join(installed_dla + installed_cuda),
        'preload_real_cuda': is_windows ? '' : ':'.join(installed_dla),
        'preload_names': is_windows ? '' : ':'.join(preloads['stubs'] + preloads['stubs/cuda']),
        'wrappers': is_windows ? '' : '-ldlashim-cpu ',
        'cuda': cuda_lib.name(),
        'cudart': cudart_libs[0].name(),
    }

    foreach major : is_windows ? [] : cuda_releases.keys()
        configure_file(
            input: 'dlashim-fake-cuda.pc.in',
            output: 'dlashim-fake-cuda@0@.pc'.format(major),
            configuration: package + {'cuda_major': major},
            install_dir: get_option('libdir') / 'pkgconfig',
        )
    endforeach

    if meson.is_subproject()
        # Nothing links to the fake DLA, so `meson test` in the parent would not build it unasked.
        all_built = custom_target(
            output: 'dlashim-fakes-built.h',
            command: [find_program('true')],
            capture: true,
            depends: [fake_libs, onnx_module, shims['cudla']],
        )
        for_parent = declare_dependency(
            dependencies: fake_dep,
            sources: all_built,
            variables: {
                'preload': ':'.join(built_dla + built_cuda),
                'preload_real_cuda': ':'.join(built_dla),
            },
        )
        # The fakes share their state, so they are shared libraries even for a static program.
        meson.override_dependency('dlashim-fake', for_parent, static: false)
        meson.override_dependency('dlashim-fake', for_parent, static: true)
        meson.override_find_program('dlashim', dlashim_tool)
    endif
endif

foreach folder, outputs : {'pkgconfig': pc_files, 'cmake/dlashim': cmake_files}
    foreach name : outputs
        configure_file(
            input: name + '.in',
            output: name,
            configuration: package,
            install_dir: get_option('libdir') / folder,
        )
    endforeach
endforeach
