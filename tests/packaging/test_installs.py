"""The installed package, away from the checkout. Its dependencies are this environment's."""

import re
import shutil
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest

from tests.deployment import Deployment
from tests.packaging.tools import ROOT, output_of, tool
from truetaste import Client


def docker_context(folder):
    """A copy of what .dockerignore lets through, which should be all that a build needs."""
    folder.mkdir()
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for path in (path for pattern in allowed for path in ROOT.glob(pattern)):
        if path.is_dir():
            shutil.copytree(path, folder / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(path, folder)
    return folder


def wheel(source):
    output_of(tool("uv"), "build", "--wheel", "--python", sys.executable, cwd=source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    shutil.copy(ROOT / ".gitignore", source)
    git = [tool("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        output_of(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


def install(requirement, venv, *options):
    """Returns the folder of packages, and the names that came to be in it."""
    output_of(tool("uv"), "venv", "--python", sys.executable, venv)
    packages = next(venv.glob("lib/*/site-packages"))
    before = set(packages.iterdir())
    output_of(tool("uv"), "pip", "install", *options, "--python", venv, requirement, cwd=venv)
    return packages, {path.name.partition("-")[0] for path in set(packages.iterdir()) - before}


def install_the_service(requirement, venv):
    packages, names = install(requirement, venv, "--no-deps")
    assert names == {"truetaste", "truetaste_app", "truetaste_migrations", "truetaste_workers"}
    # A bare path: the hook by which this environment finds the checkout is not followed.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    found = output_of(
        venv / "bin/python", "-c", "import truetaste_app; print(truetaste_app.__file__)", cwd=venv
    )
    assert Path(found.strip()).is_relative_to(venv)
    return str(venv / "bin/truetaste")


def dashboard_assets(url):
    """Everything that the page loads, through its scripts' imports too."""
    pending, loaded = [f"{url}/dashboard"], set()
    while pending:
        loaded.add(address := pending.pop())
        text = httpx.get(address).raise_for_status().text
        if "plotly" not in address:
            links = re.findall(r'(?:src=|href=|from )"([./][^"]+\.(?:js|css|svg)[^"]*)"', text)
            pending += {urljoin(address, link) for link in links} - loaded - set(pending)
    return loaded


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_imports_serves_and_recommends(package, tmp_path):
    source = docker_context(tmp_path / "source")
    executable = install_the_service(package(source), tmp_path / "venv")
    shutil.rmtree(source)
    for name in ("app", "workers", "migrations"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the shop\\'s own')")
    ratings = [
        f"u{u},i{i},{5 if u % 2 == i % 2 else 1}"
        for u in range(30)
        for i in range(12)
        if (u + i) % 5
    ]
    (tmp_path / "ratings.csv").write_text("\n".join(ratings))
    with Deployment(tmp_path, executable) as deployment:
        deployment.environment["PYTHONPATH"] = "."
        deployment.run("import", "ratings", "ratings.csv")
        url = deployment.serve().url
        with Client(url) as client:
            client.add_ratings([("new", f"i{i}", 5 if i % 2 else 1) for i in range(6)], wait=True)
            answer = client.recommend("new", 2, explore=False, objective="rating")
        assert answer.source == "personal"
        assert set(answer.item_ids) <= {"i7", "i9", "i11"}
        assets = dashboard_assets(url)
        assert all(any(part in each for each in assets) for part in ("plotly", "css", "views/"))
        assert "swagger" in httpx.get(f"{url}/docs").raise_for_status().text


SHOP = """import sys
from truetaste_client import AsyncClient, Client
from truetaste_client.errors import NotFound

with Client(sys.argv[1]) as client:
    client.add_items([("tea", "Tea")])
    client.rate("ann", "mug", 5, wait=True)
    print(client.recommend("ann").items[0].title)
    try:
        client.similar("nothing")
    except NotFound:
        print("not found")
"""


def test_the_client_installs_alone_and_shares_no_file_with_the_service(embedded_api, tmp_path):
    source, venv = docker_context(tmp_path / "source"), tmp_path / "venv"
    shutil.copytree(ROOT / "client", source / "client")
    pins = ("--constraints", ROOT / "constraints.txt")
    _, names = install(f"{git_url(source)}#subdirectory=client", venv, *pins)
    assert {name for name in names if "truetaste" in name} == {"truetaste_client"}
    assert not names & {"numpy", "numba", "scipy", "fastapi", "sqlalchemy"}
    said = output_of(venv / "bin/python", "-c", SHOP, embedded_api.base_url, cwd=venv)
    assert said.splitlines() == ["Tea", "not found"]
