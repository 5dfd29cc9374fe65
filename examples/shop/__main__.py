"""python -m examples.shop [--truetaste URL] [--port N], beside a running `truetaste serve`."""

import argparse

import uvicorn

from examples.shop.products import open_for_business
from examples.shop.site import create_site
from truetaste import Client

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("--truetaste", default="http://127.0.0.1:8000")
parser.add_argument("--port", type=int, default=8080)
options = parser.parse_args()

with Client(options.truetaste) as patient:
    stock = open_for_business(patient)
with Client(options.truetaste, timeout=2, retry_for=0) as truetaste:
    uvicorn.run(create_site(truetaste, stock), host="127.0.0.1", port=options.port)
