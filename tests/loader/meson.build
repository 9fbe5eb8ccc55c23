# stage.h explains how these tests work.
loader_include = include_directories('.', 'fixtures')
os_dep = declare_dependency(
    link_with: static_library(
        'os',
        platform / 'os.c',
        dependencies: base_dep,
        gnu_symbol_visibility: 'hidden',
        pic: true,
    ),
    include_directories: loader_include,
    dependencies: base_dep,
)

# Wherever a test puts one of these, it looks beside itself and then in runpath/.
nearby = '$ORIGIN:$ORIGIN/runpath'
movable = is_windows ? dll_link_args : ['-Wl,--enable-new-dtags']
as_vendor = is_windows ? [] : [
    '-Wl,-soname,libcudla.so.1',
    '-Wl,--version-script=' + meson.current_source_dir() / 'linux/vendor.map',
]

needed_lib = shared_library('nvdla-fixture', 'fixtures/dependency.c', name_prefix: '')
steps = 'fixtures/steps.c'
fixtures = {}
foreach name, recipe : {
    'vendor': {'c_args': ['-DPREFIX=cudla', '-DENGINES=3'], 'link_args': as_vendor},
    'driver-names': {'c_args': ['-DPREFIX=cudlaDrv', '-DENGINES=4']},
    'other-fake': {'c_args': ['-DPREFIX=cudlaDrv', '-DENGINES=7', '-DOTHER_FAKE']},
    'old': {'c_args': ['-DPREFIX=cudla', '-DENGINES=5', '-DOLD']},
    'needy': {'c_args': ['-DPREFIX=cudla', '-DENGINES=6', '-DNEEDY'], 'link_with': needed_lib},
    'interposer': {'source': 'fixtures/interposer.c', 'link_with': shims['cudla']},
    'cuda': {'source': 'fixtures/driver.c'},
    'cuda-old': {'source': 'fixtures/driver.c', 'c_args': '-DOLD'},
    'cuda-stub': {'source': 'fixtures/driver.c', 'c_args': '-DLINK_STUB'},
    'plugin': {'source': steps, 'c_args': '-DPLUGIN', 'link_with': shims['cudla']},
    'plugin-dlashim': {'source': steps, 'c_args': '-DPLUGIN', 'link_with': shims['dlashim']},
    'plugin-embedded': {'source': steps, 'c_args': '-DPLUGIN', 'link_with': dlashim_static},
}
    fixtures += {
        name: shared_library(
            name,
            recipe.get('source', 'fixtures/backend.c'),
            name_prefix: '',
            c_args: recipe.get('c_args', []),
            link_args: movable + recipe.get('link_args', []),
            link_with: recipe.get('link_with', []),
            build_rpath: nearby,
            dependencies: os_dep,
        ),
    }
endforeach

# The two files that -Dfakes=false changes find this before the one in src/.
configure_file(
    input: '../../src/build_config.h.in',
    output: 'build_config.h',
    configuration: {
        'with_fakes': 0,
        'fakes_folder': '',
        'fakes_from_bindir': '',
    },
)

wrapping = [
    '-Wl,--wrap=dls_library_open,--wrap=dls_library_open_by_name',
    '-Wl,--wrap=dls_fopen,--wrap=dls_is_privileged',
]
confined = {'sources': 'fixtures/confine.c', 'link_with': dlashim_static}
probes = {
    'probe': {'link_with': shims['cudla'], 'link_args': movable},
    'static': {'link_with': dlashim_static, 'link_args': movable},
    'confined': confined + {'link_args': movable + wrapping},
    'production': {
        'sources': files('../../src/loader/choose.c', '../../src/base/search.c'),
        'link_with': dlashim_static,
        'link_args': movable,
    },
}
programs = [
    executable(
        'host',
        'fixtures/probe.c',
        c_args: '-DHOST',
        link_args: movable,
        build_rpath: nearby,
        dependencies: os_dep,
    ),
]
suites = {platform / 'test_search.c': 'search'}

if not is_windows
    suites += {'linux/test_process.c': 'process'}
    probes += {
        'probe-rpath': {'link_with': shims['cudla'], 'link_args': '-Wl,--disable-new-dtags'},
        'confined-bare': confined + {'link_args': wrapping, 'build_rpath': ''},
    }
    test('ld-so', pytest, args: files('linux/test_ld_so.py'), suite: 'loader', kwargs: pytest_test)
    asan = '-fsanitize=address'
    if not pytest_skips and cc.links('int main(void) { return 0; }', args: asan, name: asan)
        probes += {'probe-asan': {'link_with': shims['cudla'], 'link_args': movable + [asan]}}
    endif
    user_lib = shared_library(
        'user',
        'linux/user.c',
        name_prefix: '',
        include_directories: public_include,
        link_with: fixtures['vendor'],
        link_args: movable,
        build_rpath: nearby,
    )
    programs += [
        executable(
            'client',
            'linux/client.c',
            link_with: [user_lib, shims['cudla']],
            link_args: movable + ['-Wl,--no-as-needed'],
            build_rpath: nearby,
        ),
        executable('forker', 'linux/forker.c', dependencies: [dlashim_dep, support_dep]),
    ]
endif

probe_objects = static_library('steps', 'fixtures/probe.c', steps, dependencies: os_dep)
foreach name, recipe : probes
    programs += executable(
        name,
        objects: probe_objects.extract_all_objects(recursive: false),
        dependencies: os_dep,
        kwargs: {'build_rpath': nearby} + recipe,
    )
endforeach

needs = [programs, fake_libs, shims['cudla'], shims['dlashim']]
foreach name, library : fixtures
    needs += library
endforeach

stage_lib = static_library('stage', 'stage.c', dependencies: [cmocka_dep, loadable_dep, os_dep])
foreach name : ['backends', 'candidates', 'cuda', 'doctor', 'embedding', 'interface', 'moments']
    suites += {'test_@0@.c'.format(name): name}
endforeach
foreach source, name : suites
    test(
        name,
        executable(
            'test-' + name,
            source,
            c_args: '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
            link_with: stage_lib,
            dependencies: [cmocka_dep, loadable_dep, os_dep, dlashim_static_dep],
        ),
        suite: 'loader',
        depends: needs,
        kwargs: cmocka_test,
    )
endforeach
