"""Instrumenting breaks no build, and what it makes starts anywhere."""

import platform
import shlex
import shutil
from pathlib import Path

import pytest
from routes import need, run

HERE = Path(__file__).resolve().parent
COMPILERS = ["gcc", "clang"]
WIDE = "-DWIDE -mcx16" if platform.machine() == "x86_64" else "-DWIDE"
COUNTER = "int counter;\nint count(void) { return ++counter; }\n"
MAIN = "int count(void);\nint main(void) { return count() - 1; }\n"
# ThreadSanitizer can miss two accesses that coincide, so the threads take turns. A relaxed atomic
# orders nothing, which leaves every turn a race.
RACING = """
#include <pthread.h>
#include <sched.h>
int count(void);
static int turn;
static void take_turns(int first) {
    for (int own = first; own < 20; own += 2) {
        while (__atomic_load_n(&turn, __ATOMIC_RELAXED) != own) sched_yield();
        count();
        __atomic_store_n(&turn, own + 1, __ATOMIC_RELAXED);
    }
}
static void *run(void *unused) { take_turns(1); return unused; }
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, run, 0);
    take_turns(0);
    return pthread_join(thread, 0);
}
"""
OVERRUN = "#include <stdlib.h>\nint main(int n, char **v) { return ((char *)malloc(1))[n]; }\n"
IFUNC = """
static int state;
static int zero(void) { return 0; }
static int (*choose(void))(void) { state++; return zero; }
int chosen(void) __attribute__((ifunc("choose")));
int main(void) { return chosen(); }
"""
ANNOTATED = """
#if defined(__SANITIZE_THREAD__)
#error "ThreadSanitizer is not here"
#endif
#ifdef __clang__
#include <sanitizer/tsan_interface.h>
int main(void) { static int lock; __tsan_mutex_create(&lock, 0); __tsan_acquire(&lock); }
#else
int main(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
#endif
"""
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(probes C CXX)
include(CheckCCompilerFlag)
include(CheckCSourceRuns)
include(CheckIPOSupported)
check_c_compiler_flag(-Wall KNOWS_GOOD)
check_c_compiler_flag(-fno-such-flag KNOWS_BAD)
check_c_source_runs("int n; int main(void) { return n; }" RUNS)
check_ipo_supported()
if(NOT KNOWS_GOOD OR KNOWS_BAD OR NOT RUNS)
  message(FATAL_ERROR "a probe is wrong")
endif()
add_library(counter SHARED counter.c)
add_executable(app main.c)
target_link_libraries(app counter)
add_custom_command(TARGET app POST_BUILD COMMAND env -i $<TARGET_FILE:app>)
"""


@pytest.fixture
def shell(tool, tmp_path):
    """Runs a script under `dlashim build`, beside a few small sources."""
    sources = {"counter": COUNTER, "main": MAIN, "racing": RACING, "overrun": OVERRUN}
    for name, text in (sources | {"ifunc": IFUNC, "annotated": ANNOTATED}).items():
        (tmp_path / f"{name}.c").write_text(text)
    return lambda script, **more: tool.build("sh", "-ec", script, cwd=tmp_path, **more)


def is_instrumented(file):
    return "__tsan_write" in run("nm", file).stdout


def need_sanitizers(compiler):
    library = f"-print-file-name=libclang_rt.tsan-{platform.machine()}.a"
    if compiler == "clang" and "/" not in run(need("clang"), library).stdout:
        pytest.skip("Clang has no runtimes of sanitizers")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "flags", ["-O0", "-O2 -no-pie -pipe", "-O2 -fuse-ld=gold", "-O2 -fuse-ld=lld", "-O2 -flto"]
)
def test_a_bug_is_named_however_it_is_built(tool, compiler, flags):
    if "-fuse-ld" in flags:
        need("ld." + flags.split("=")[1])
    program = tool.compile(
        "buffers.c", "built", "-Wall", "-Werror", *flags.split(), compiler=compiler
    )
    assert tool.run("--strict", program, "slice_read", "bug").found == ["race"]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
def test_a_projects_sanitizer_and_the_wrappers_work_together(tool, compiler, sanitizer):
    need_sanitizers(compiler)
    program = tool.compile("buffers.c", "built", f"-fsanitize={sanitizer}", compiler=compiler)
    assert tool.run("--strict", program, "file_write", "bug").found == ["race"]
    mended = tool.run("--strict", program, "file_write", "fixed")
    assert mended.returncode == 0, mended.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "script",
    [
        "$CC main.c counter.c -static",
        "$CC main.c counter.c -static-pie -fPIE",
        "$CC -shared -fPIC -Wl,-z,defs counter.c -o libcounter.so; $CC main.c $PWD/libcounter.so",
        "$CC -shared -fPIC -nostdlib -Wl,-z,defs counter.c -o c.so; $CC main.c $PWD/c.so",
        "$CC -r counter.c -o one.o; $CC -r main.c -o two.o; $CC one.o two.o",
        "echo 'main.c counter.c' >words; $CC @words",
        "$CC ifunc.c",
        "$CC -Werror annotated.c",
        f"$CC {WIDE} {shlex.quote(str(HERE))}/atomics.c",
    ],
)
def test_it_links_and_starts_in_an_empty_environment(shell, tmp_path, compiler, script):
    if "annotated" in script:
        need_sanitizers(compiler)
    shell(script, env={"CC": str(need(compiler))})
    run("env", "-i", tmp_path / "a.out")
    assert is_instrumented(tmp_path / "a.out")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_library_exports_no_hook(shell, tmp_path, compiler):
    shell(f"{need(compiler)} -shared -fPIC counter.c")
    exports = run("nm", "-D", "--defined-only", tmp_path / "a.out").stdout
    assert [line.split()[-1] for line in exports.splitlines()] == ["count", "counter"]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "script, report",
    [
        ("$CC -fsanitize=address overrun.c", "heap-buffer-overflow"),
        ("$CC -c counter.c; $CC -fsanitize=address overrun.c counter.o", "heap-buffer-overflow"),
        ("$CC -fsanitize=thread racing.c counter.c", "data race"),
        (
            "$CC -fsanitize=thread -shared -fPIC counter.c -o c.so;"
            "$CC -fsanitize=thread racing.c $PWD/c.so",
            "data race",
        ),
    ],
)
def test_a_projects_sanitizer_still_reports(shell, tmp_path, compiler, script, report):
    need_sanitizers(compiler)
    shell(script, env={"CC": str(need(compiler))})
    assert report in run(tmp_path / "a.out", check=False).stderr


@pytest.mark.parametrize("compiler, cxx", [("gcc", "g++"), ("clang", "clang++")])
def test_cmakes_probes(shell, tmp_path, compiler, cxx):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    env = {"CC": str(need(compiler)), "CXX": str(need(cxx))}
    shell("cmake -GNinja -B build; cmake --build build", env=env)
    assert is_instrumented(tmp_path / "build/libcounter.so")


def test_gcc_for_another_processor_is_left_alone(shell):
    other = "x86_64" if platform.machine() == "aarch64" else "aarch64"
    shell(f"{need(f'{other}-linux-gnu-gcc')} main.c counter.c")


def test_nvcc_instruments_host_code(shell, tmp_path):
    need("nvcc")
    shutil.copy(tmp_path / "counter.c", tmp_path / "counter.cu")
    (tmp_path / "main.cu").write_text(MAIN + "__global__ void kernel() {}\n")
    shell("nvcc -Werror all-warnings -rdc=true -arch=sm_87 main.cu counter.cu; ./a.out")
    assert is_instrumented(tmp_path / "a.out")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("cache", ["", "ccache"])
def test_no_instrument_holds_even_inside_another_build(tool, shell, tmp_path, compiler, cache):
    command = f"{need(cache) if cache else ''} {need(compiler)} -c counter.c"
    env = {"CCACHE_DIR": str(tmp_path / "cache")}
    notice = shell(command, env=env).stderr
    assert notice.count("\n") == 1 and "for tests" in notice and "--no-instrument" in notice
    assert is_instrumented(tmp_path / "counter.o")
    assert shell(command, env=env, options=["--no-instrument"]).stderr == ""
    assert not is_instrumented(tmp_path / "counter.o")
    shell(f"{tool.command} build --no-instrument -- {command}", env=env)
    assert not is_instrumented(tmp_path / "counter.o")
