import shutil
import subprocess
from pathlib import Path

from tests.conftest import skip_for_lack_of

ROOT = Path(__file__).parents[2]


def tool(name):
    return shutil.which(name) or skip_for_lack_of(f"{name} is not installed")


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
