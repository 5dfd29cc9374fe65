"""Throwaway nginx and PgBouncer on loopback, each as near to its defaults as it will run."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.servers import eventually, free_port, program


class _Proxy:
    def _start(self, name, configuration, *options, files=None):
        executable, self.port = program(name), free_port()
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        files = {"config": configuration.replace("PORT", str(self.port)), **(files or {})}
        for file_name, text in files.items():
            (folder / file_name).write_text(text)
        account = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root
        if account:
            shutil.chown(folder, account)
        self._process = subprocess.Popen(
            [executable, *options], cwd=folder, user=account, stderr=subprocess.DEVNULL
        )
        address = ("127.0.0.1", self.port)
        eventually(lambda: socket.create_connection(address).close(), errors=OSError)

    def close(self):
        self._process.terminate()
        self._process.wait()
        self._folder.cleanup()


class Nginx(_Proxy):
    def __init__(self, upstream, directives="", https=False):
        tls = "ssl; ssl_certificate pem; ssl_certificate_key pem" if https else ""
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        configuration = f"""daemon off; master_process off; pid pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:PORT {tls};
                    location / {{ proxy_pass {upstream}; {directives} }}
                }}
            }}"""
        files = {"pem": _self_signed()} if https else None
        self._start("nginx", configuration, "-p", ".", "-c", "config", "-e", "stderr", files=files)
        self.url = f"{'https' if https else 'http'}://127.0.0.1:{self.port}"


def _self_signed():
    """A key and its certificate."""
    options = "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -keyout -"
    command = [program("openssl"), "req", *options.split()]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class PgBouncer(_Proxy):
    """In transaction mode, with so few server connections that clients must share them."""

    def __init__(self, postgres):
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={postgres.port} user=truetaste",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            "listen_port = PORT",
            "unix_socket_dir =",
            "auth_type = any",
            "pool_mode = transaction",
            "default_pool_size = 4",
        ]
        self._start("pgbouncer", "\n".join(lines), "config")
