"""The README's examples, run as they are written, and the links of every page."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.conftest import skip_for_lack_of
from tests.service.calls import pages

ROOT = Path(__file__).parents[1]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


def test_the_curl_and_python_examples_work(embedded_api, capsys):
    if not shutil.which("curl"):
        skip_for_lack_of("curl is not installed")
    address = embedded_api.base_url.netloc.decode()
    (requests,) = [block for block in blocks("sh") if block.startswith("curl")]
    script = requests.replace("localhost:8000", address)
    answers = subprocess.run(["sh", "-ec", script], check=True, capture_output=True, text=True)
    assert re.fullmatch(
        r'{"accepted":3}{"accepted":1,"duplicates":0}.*"personal".*Assam.*Espresso.*',
        answers.stdout,
    )

    for block in blocks("python"):
        exec(block.replace("localhost:8000", address), {})
    assert capsys.readouterr().out.splitlines() == ["Assam", "[1. 2. 3.] 150"]
    assert [event["item_id"] for event in pages(embedded_api, "events")] == ["assam"]


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
