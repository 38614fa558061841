import os
import subprocess
from pathlib import Path

import pytest

from tools.environment import conda_environment

# With only a loopback device there, Ray's servers can reach nothing and nothing can reach them.
ISOLATED = ["unshare", "--map-root-user", "--net"]


def test_ray_gives_the_single_process_model_even_if_a_worker_dies(tmp_path):
    if subprocess.call([*ISOLATED, "true"]) != 0:
        pytest.skip("this system allows no private network namespace")
    prefix = conda_environment("ray", ["python=3.12", "pip", "libstdcxx"], [["ray[data]==2.*"]])
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    job = [prefix / "bin/python", Path(__file__).with_name("ray_job.py"), tmp_path]
    assert subprocess.call([*ISOLATED, *job], env=os.environ | quiet, timeout=300) == 0
