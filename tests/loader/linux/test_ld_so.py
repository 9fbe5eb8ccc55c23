"""The shim chooses the CUDA driver that the real ld.so does, which each test measures.

A private mount namespace gives the process an ld.so.conf and an ld.so.cache of the test's making.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

DOCTOR = [Path(os.environ["DLASHIM_TEST_BUILD"]) / "tools/dlashim", "doctor", "--json"]
UNSHARE = ["unshare", "--map-root-user", "--mount"]
NAME = "libcuda.so.1"
DRIVER = """
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
"""
# As libnvidia-container does, this names one folder on ldconfig's command line alone.
MACHINE = """
mount -t tmpfs none /var/cache
mount --bind ld.so.conf /etc/ld.so.conf
/sbin/ldconfig -X -C "$PWD/ld.so.cache" "$PWD/compat"
mount --bind ld.so.cache /etc/ld.so.cache
eval "$DAMAGE"
exec "$@"
"""
OLD, NEW = 12020, 12060


def put_driver(folder, version, *flags):
    folder.mkdir(exist_ok=True)
    command = ["cc", "-shared", "-xc", "-", f"-DVERSION={version}", f"-Wl,-soname,{NAME}", *flags]
    subprocess.run([*command, "-o", folder / NAME], input=DRIVER, text=True, check=True)


@pytest.fixture
def run(tmp_path):
    trial = [*UNSHARE, "mount", "-t", "tmpfs", "none", "/var/cache"]
    if subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    put_driver(tmp_path / "configured", OLD)
    put_driver(tmp_path / "compat", NEW)
    (tmp_path / "ld.so.conf").write_text(f"{tmp_path}/configured\n")

    def run_there(*command, **variables):
        env = {**os.environ, "DLASHIM_BACKEND": "none", "LD_LIBRARY_PATH": "", **variables}
        command = [*UNSHARE, "sh", "-ec", MACHINE, "sh", *command]
        result = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60
        )
        assert result.returncode >= 0 and result.stdout, result.stderr
        return json.loads(result.stdout)

    return run_there


def test_a_driver_that_only_the_cache_knows_is_chosen(run, tmp_path):
    ask = f"ctypes.CDLL('{NAME}').cuDriverGetVersion(ctypes.byref(v := ctypes.c_int()))"
    assert run(sys.executable, "-c", f"import ctypes; {ask}; print(v.value)") == NEW
    assert run(*DOCTOR)["cuda"]["path"] == f"{tmp_path}/compat/{NAME}"
    stray_colon = run(*DOCTOR, LD_LIBRARY_PATH="/nowhere:")
    assert stray_colon["cuda"]["path"] == f"{tmp_path}/compat/{NAME}"


def test_a_stray_colon_does_not_lead_to_the_working_directory(run, tmp_path):
    put_driver(tmp_path, 1)
    assert run(*DOCTOR)["cuda"]["path"] == f"{tmp_path}/compat/{NAME}"
    assert Path(run(*DOCTOR, LD_LIBRARY_PATH="/nowhere:")["cuda"]["path"]).parent.parent == tmp_path


@pytest.mark.parametrize(
    "damage", [f"head -c 5000 compat/{NAME} >first/{NAME}", f"mkfifo first/{NAME}"]
)
def test_the_loader_is_not_sent_to_a_file_that_would_stop_it(run, tmp_path, damage):
    (tmp_path / "first").mkdir()
    report = run(*DOCTOR, LD_LIBRARY_PATH=f"{tmp_path}/first", DAMAGE=damage)
    assert report["cuda"]["path"] == f"{tmp_path}/configured/{NAME}"


def test_a_failure_of_the_loaders_choice_is_told(run, tmp_path):
    put_driver(tmp_path / "gone", 1, "-Wl,-soname,libgone.so")
    put_driver(tmp_path / "compat", NEW, "-Wl,--no-as-needed", f"-Wl,{tmp_path}/gone/{NAME}")
    candidates = run(*DOCTOR)["cuda"]["candidates"]
    (asked,) = [one for one in candidates if one["origin"] == "the system's loader"]
    assert asked["reason"].startswith("it needs libgone.so, which is missing")
