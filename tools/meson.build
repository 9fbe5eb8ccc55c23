# What a board needs.
board_sources = files(
    'command.c',
    'doctor.c',
    'infer.c',
    'inspect.c',
    'libraries.c',
    'main.c',
    'progress.c',
    'recording/extract.c',
    'recording/listing.c',
    'recording/png.c',
    'recording/walk.c',
    'tensor.c',
    platform / 'files.c',
    platform / 'program.c',
)
if not is_windows
    board_sources += files('linux/preload.c', 'linux/start.c', 'recording/record.c')
endif
# Windows has no run path, so there the command carries the shim inside.
tool_shim_dep = is_windows ? dlashim_static_dep : dlashim_dep
tool_build = {
    'link_args': is_windows ? dll_link_args + ['-municode'] : [],
    'install': true,
    'install_rpath': '$ORIGIN' / prefix_from_bindir / get_option('libdir'),
}

install_man('../docs/dlashim.1')

# What `dlashim run` preloads from each folder, by the names that programs ask for.
groups = {'fakes': [], 'cuda': []}
if with_fakes
    groups = {'fakes': wrappers_libs + [nvcudla_lib] + nvsci_libs, 'cuda': [cuda_lib] + cudart_libs}
endif
preloaded_by_run = {}
foreach group, libraries : groups
    names = ''
    foreach library : libraries
        names += fs.name(library.full_path()) + ' '
    endforeach
    preloaded_by_run += {group: names}
endforeach

configure_file(
    input: 'tool_config.h.in',
    output: 'tool_config.h',
    configuration: {
        'shim_folder': prefix_from_bindir + shim_dir,
        'fakes_folder': prefix_from_bindir + fake_dir,
        'cuda_folder': prefix_from_bindir + fake_cuda_dir,
        'can_record': is_windows ? 0 : 1,
        'fakes': preloaded_by_run['fakes'],
        'fake_cuda': preloaded_by_run['cuda'],
    },
)

if not with_fakes
    dlashim_tool = executable(
        'dlashim',
        board_sources,
        dependencies: [tool_shim_dep, recorder_dep],
        kwargs: tool_build,
    )
    subdir_done()
endif

# The pkg-config variable preload_names lists these links, whose names no run path can shadow.
preloads = {'stubs': ['libdlashim-cudla.so'], 'stubs/cuda': []}
if not is_windows
    foreach folder, libraries : {
        'stubs': [nvcudla_lib] + nvsci_libs,
        'stubs/cuda': [cuda_lib] + cudart_libs,
    }
        links = preloads[folder]
        foreach library : libraries
            name = fs.name(library.full_path())
            links += 'libdlashim-' + name.substring(3)
            run_command(
                'ln', '-sf', name, meson.project_build_root() / folder / links[-1],
                check: true,
            )
            install_symlink(
                links[-1],
                pointing_to: name,
                install_dir: folder == 'stubs' ? fake_dir : fake_cuda_dir,
            )
        endforeach
        preloads += {folder: links}
    endforeach
    # No vendor has a library of this name, so it needs no link.
    preloads += {'stubs': preloads['stubs'] + 'libdlashim-cpu.so.1'}
endif

subdir('toolkit')

dlashim_tool = executable(
    'dlashim',
    board_sources,
    'build.c',
    'check/against.c',
    'check/check.c',
    'check/cut.c',
    'check/json.c',
    'check/judge.c',
    'check/limits.c',
    'check/print.c',
    'check/shapes.c',
    'plans.c',
    'recording/compare.c',
    'run/junit.c',
    'run/linked_in.c',
    'run/run.c',
    'run/sarif.c',
    'run/verdict.c',
    'synth/model.c',
    'synth/synth.c',
    totals_sources,
    platform / 'build.c',
    include_directories: fake_include,
    dependencies: [tool_shim_dep, options_dep, onnx_dep, recorder_dep, cc.find_library('m', required: false)],
    kwargs: tool_build,
)
