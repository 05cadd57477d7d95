import hashlib
import json

import pytest
from opentimestamps.core.notary import BitcoinBlockHeaderAttestation
from opentimestamps.core.serialize import BytesDeserializationContext
from opentimestamps.core.timestamp import DetachedTimestampFile

from lab import ROOT
from servers import Calendar, header_with

OUTSIDE = ROOT.parent / "shared/vectors/ots"
RECEIPT = "anchors/instrument.lock.sha256.ots"
TSA_CONFIG = """[tsa]
default_tsa = test
[test]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
"""
outside_receipts = pytest.mark.skipif(
    not OUTSIDE.exists(), reason="the OpenTimestamps project's example receipts are not at hand"
)


def status_of(lab, *options, status=1):
    return [a["status"] for a in lab.json("anchor", "verify", *options, status=status)]


def attestations(lab):
    """As python-opentimestamps reads our receipt."""
    receipt = DetachedTimestampFile.deserialize(
        BytesDeserializationContext((lab / RECEIPT).read_bytes())
    )
    assert receipt.file_digest == hashlib.sha256((lab / RECEIPT[:-4]).read_bytes()).digest()
    return [attestation for _, attestation in receipt.timestamp.all_attestations()]


@pytest.fixture
def attested(frozen, serve):
    calendar = Calendar(serve)
    frozen("anchor", "stamp", *calendar.option)
    calendar.mined = True
    frozen("anchor", "upgrade", *calendar.option)
    return calendar.header


def test_a_receipt_goes_from_pending_to_attested_to_verified(lab, serve):
    first, second = Calendar(serve), Calendar(serve)
    lab("freeze", lab.spec(), "--anchor", *first.option, *second.option)
    assert {a.uri for a in attestations(lab)} == {first.server.url, second.server.url}
    unsalted = hashlib.sha256((lab / "instrument.lock.sha256").read_bytes()).digest()
    assert first.server.requests[0].body != unsalted
    assert status_of(lab) == ["pending"]
    lab("anchor", "upgrade", *first.option, status=1)
    first.mined = True
    assert "not a well-known calendar" in lab("anchor", "upgrade", status=1).out
    lab("anchor", "upgrade", *first.option)
    assert len(second.server.requests) == 1
    assert BitcoinBlockHeaderAttestation(900000) in attestations(lab)
    assert status_of(lab) == ["attested"]
    lab.write("headers", f"\ufeff# height, header\r\n900000 {first.header.hex()}\r\n")
    assert status_of(lab, "--headers", "headers", status=0) == ["verified"]
    lab.run()
    shown = lab("show").out
    assert "2027-01-15T08:00:00Z" in shown and "does not prove when the run happened" in shown
    lab.write("headers", f"900000 {header_with(bytes(32)).hex()}")
    assert status_of(lab, "--headers", "headers") == ["failed"]


def test_a_header_can_come_from_a_node_or_an_explorer(frozen, serve, attested):
    name = hashlib.sha256(hashlib.sha256(attested).digest()).digest()[::-1].hex()
    pages = {"/block-height/900000": name, f"/block/{name}/header": attested.hex()}
    explorer = serve(lambda request: (200, pages[request.path].encode()))
    assert status_of(frozen, "--explorer", explorer.url, status=0) == ["verified"]

    def node(request):
        call = json.loads(request.body)
        answers = {("getblockhash", 900000): name, ("getblockheader", name, False): attested.hex()}
        return 200, json.dumps({"result": answers[call["method"], *call["params"]]}).encode()

    assert status_of(frozen, "--node", f"http://u:p@{serve(node).host}", status=0) == ["verified"]
    pages["/block-height/900000"] = "0" * 64
    pages[f"/block/{'0' * 64}/header"] = attested.hex()
    frozen("anchor", "verify", "--explorer", explorer.url, status=3)


def test_a_receipt_shows_nothing_of_a_later_lock_and_is_kept(frozen, serve, attested):
    earlier = (frozen / RECEIPT).read_bytes()
    frozen.freeze(version="v2")
    frozen.write("headers", f"900000 {attested.hex()}")
    assert status_of(frozen, "--headers", "headers") == ["failed"]
    frozen("anchor", "stamp", *Calendar(serve).option)
    assert [path.read_bytes() for path in frozen.root.glob("anchors/*/*.ots")] == [earlier]


def test_no_receipt_is_lost_when_a_lock_goes_back_and_forth(lab, serve):
    calendar, receipts = Calendar(serve), set()
    for version in ("v1", "v2", "v1", "v2"):
        lab(
            "freeze",
            lab.spec({"path": ".", "sealed": True}, version=version),
            "--anchor",
            *calendar.option,
        )
        receipts.add((lab / RECEIPT).read_bytes())
    assert len(receipts) == 4
    assert {path.read_bytes() for path in lab.root.glob("anchors/**/*.ots")} == receipts
    assert lab.findings() == {}


def test_too_few_answers_leave_the_lock_frozen_and_fail(lab, serve):
    options = [*Calendar(serve).option, "--calendar", serve(lambda _: (200, b"<html>")).url]
    assert "of the 2 needed" in lab("freeze", lab.spec(), "--anchor", *options, status=3).out
    assert lab.findings() == {} and not (lab / RECEIPT).exists()
    lab("anchor", "stamp", *options, "--answers", "1")
    assert [event["kind"] for event in lab.json("log")] == ["freeze", "anchor"]


def test_an_rfc_3161_token_verifies_offline_here_and_in_openssl(frozen, serve):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for name, more in (
        ("ca", ""),
        ("other", ""),
        ("tsa", "-CA ca.pem -CAkey ca.key -addext extendedKeyUsage=critical,timeStamping"),
    ):
        frozen.sh(*f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}".split())
    frozen.write("tsa.cnf", TSA_CONFIG)
    replies = []

    def authority(request):
        frozen.write("query", request.body)
        replies.append(
            frozen.sh(*"openssl ts -reply -config tsa.cnf -queryfile query".split()).stdout
        )
        return 200, replies[0]

    tsa = serve(authority).url
    frozen("anchor", "stamp", "--tsa", tsa)
    token = "anchors/instrument.lock.sha256.tsr"
    frozen.sh(
        *f"openssl ts -verify -data instrument.lock.sha256 -in {token} -CAfile ca.pem".split()
    )
    assert status_of(frozen) == ["attested"]
    assert status_of(frozen, "--ca", "ca.pem", status=0) == ["verified"]
    assert status_of(frozen, "--ca", "other.pem") == ["failed"]
    (frozen / token).unlink()
    assert "nonce" in frozen("anchor", "stamp", "--tsa", tsa, status=3).out


@outside_receipts
def test_real_receipts_read_as_the_reference_library_reads_them(lab):
    for name, expected in json.loads((OUTSIDE / "expected.json").read_text()).items():
        [read] = lab.json("anchor", "verify", OUTSIDE / f"{name}.ots", status=1)
        assert (read["blocks"], read["calendars"]) == (expected["bitcoin"], expected["pending"])
        assert expected["file_matches"] == ("other content" not in read["detail"])


@outside_receipts
def test_a_real_bad_stamp_fails_against_its_blocks_root(lab):
    [true] = json.loads((OUTSIDE / "expected.json").read_text())["hello-world.txt"]["bitcoin"]
    header = header_with(bytes.fromhex(true["merkle_root"])[::-1])
    trust = ["--headers", lab.write("headers", f"{true['height']} {header.hex()}")]
    assert status_of(lab, OUTSIDE / "hello-world.txt.ots", *trust, status=0) == ["verified"]
    assert status_of(lab, OUTSIDE / "bad-stamp.txt.ots", *trust) == ["failed"]
