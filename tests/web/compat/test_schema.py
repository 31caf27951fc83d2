import subprocess
import sys
from pathlib import Path
from shutil import which

from tests.processes import SAYSO


def test_schemathesis_finds_no_server_error(owner):
    owner.policy()
    url = owner.start(*SAYSO, "serve", "--port", 0, "--open-to-local", SAYSO_OWNER_TOKEN="mine")
    # The first never ends, and the others would call services beyond this machine.
    left_out = "^/api/(events|health/apis|chat|settings)$"
    command = [which("schemathesis", path=Path(sys.executable).parent), "run", f"{url}/openapi.json"]
    command += ["-H", "Authorization: Bearer mine", "--checks", "not_a_server_error", "--seed", "1"]
    command += ["--max-examples", "8", "--phases", "fuzzing", "--exclude-path-regex", left_out]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=owner.folder)
    assert done.returncode == 0, done.stdout
