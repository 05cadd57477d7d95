"""Reads requests as JSON, and fails unless botocore signs each as it was signed."""

import json
import re
import sys

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

for path, headers, body in json.load(sys.stdin):
    given = re.search(r"SignedHeaders=(.*), Signature=(\w+)", headers["authorization"])
    signed = {name: headers[name] for name in given[1].split(";")}
    request = AWSRequest("POST", f"http://{headers['host']}{path}", signed, body.encode())
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("KEYID", "the secret"), "bedrock", "eu-west-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert "host" in signed and signer.signature(text, request) == given[2], path
