"""The product as its users run it: `truetaste` commands in processes of their own."""

import os
import subprocess
import sys
from pathlib import Path

import httpx

from tests.servers import eventually, free_port

TRUETASTE = str(Path(sys.executable).with_name("truetaste"))
START_SECONDS = 300  # the first start compiles the kernels


class Process:
    def __init__(self, command, log, **options):
        self._command, self._options, self.log = command, options, log
        self.start()

    def start(self):
        with self.log.open("a") as output:
            self.popen = subprocess.Popen(
                self._command, stdout=output, stderr=subprocess.STDOUT, **self._options
            )

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def wait_until(self, check, errors=(AssertionError,)):
        def alive_and_checked():
            if self.popen.poll() is not None:
                raise RuntimeError(f"{self._command} ended:\n{self.log.read_text()}")
            check()

        eventually(alive_and_checked, START_SECONDS, errors)


class Deployment:
    """Settings are keyword arguments: `redis_url` is TRUETASTE_REDIS_URL."""

    def __init__(self, folder, executable=TRUETASTE, **settings):
        self.folder, self._executable, self.processes = Path(folder), executable, []
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("TRUETASTE_")}
        self.environment |= {f"TRUETASTE_{k.upper()}": str(v) for k, v in settings.items()}

    def run(self, *arguments, check=True):
        """A command that ends by itself."""
        done = subprocess.run(
            [self._executable, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=START_SECONDS,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def spawn(self, *arguments, **options):
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        command = [self._executable, *map(str, arguments)]
        self.processes.append(
            Process(command, log, env=self.environment, cwd=self.folder, **options)
        )
        return self.processes[-1]

    def serve(self, command="serve", **options):
        """A process with `url`, once it is ready."""
        port = free_port()
        process = self.spawn(command, "--port", port, **options)
        process.url = f"http://127.0.0.1:{port}"
        self.wait_until_ready(process)
        return process

    def wait_until_ready(self, process):
        process.wait_until(
            lambda: httpx.get(f"{process.url}/readyz").raise_for_status(), errors=httpx.HTTPError
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
