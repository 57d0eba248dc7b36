import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# Compiling takes most of the tests' time. The commands that they start inherit these.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
os.environ["XDG_CACHE_HOME"] = str(ROOT / ".pytest_cache")
# Several processes share one GPU.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
# A GPU otherwise adds in a different order each time.
os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true"
# Every program is compiled the quick way, not only the product's largest.
os.environ["XLA_FLAGS"] += " --xla_cpu_opt_preset=FAST_COMPILE --xla_cpu_parallel_codegen_split_count=2"
# The commands add this flag, and the flags are part of the cache's keys. So calls share their programs.
os.environ["XLA_FLAGS"] += " --xla_gpu_autotune_level=0"
# A GPU's float32 products otherwise keep only ten bits.
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "float32"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data beside the checkout; tests that need it skip without it."""
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs ../shared/data")
    return path


def run_command(name, *arguments, **options):
    """Runs `python -m hygene_jax.<name>` as a user would."""
    command = [sys.executable, "-m", f"hygene_jax.{name}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False, **options)
