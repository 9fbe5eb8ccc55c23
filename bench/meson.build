if is_windows or meson.is_cross_build() or not cmocka_dep.found()
    subdir_done()
endif

tiny = shared_library('tiny', 'tiny_backend.c', include_directories: public_include)
foreach link, dependency : {
    'direct': declare_dependency(link_with: tiny, include_directories: public_include),
    'shared': cudla_dep,
    'static': dlashim_static_dep,
    'one-file': declare_dependency(sources: files('../src/dlashim.c'), kwargs: shim_build),
}
    executable('dispatch-' + link, 'dispatch.c', dependencies: dependency)
endforeach

foreach name : ['frames', 'scaling', 'submit']
    executable(name, name + '.c', dependencies: [dlashim_dep, support_dep])
endforeach

# run.py builds this itself. Here it only meets the compiler's warnings and the linters.
static_library('host-frame', 'host_frame.c', dependencies: [cudla_dep, support_dep])

executable('first-call', 'first_call.c', dependencies: [cudla_dep, base_dep])
executable('gpu', 'gpu.c', dependencies: [dlashim_dep, fake_control_dep, loadable_dep])
executable('kernel-first-launch', 'kernel_first_launch.c', dependencies: [base_dep, fake_dep])
executable('layout', 'layout.c', dependencies: [dlashim_dep, loadable_dep])
executable('onnx', 'onnx.c', dependencies: [dlashim_dep, fake_control_dep, onnxruntime_dep])
executable('recorded-frame', 'recorded_frame.c', dependencies: [dlashim_dep, base_dep])
