import contextlib
import http.client
import json
import re
import resource
import shutil
import socket
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from gateway import CHAT, Gateway, question
from lab import BUILD, ROOT, eventually
from provider import Provider
from timing import figure, medians, ratio

BIN = BUILD / "harness-venv/bin"
BODY = json.dumps(question("Grade this answer. " * 50)).encode()
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OPENAI_API_KEY": "k", "INSPECT_DISPLAY": "none"}


def hits_per_second(lab, url):
    lab.write(
        "post.lua",
        f"""wrk.method = "POST"; wrk.body = [[{BODY.decode()}]]
        wrk.headers["content-type"] = "application/json"; wrk.headers["x-runlock-replicate"] = "0"
        wrk.headers["authorization"] = "Bearer sk-bench-1234567890" """,
    )
    for connections, duration in (("-c1", "-d2s"), ("-c16", "-d5s")):
        said = lab.sh("wrk", "-t1", connections, duration, "-s", "post.lua", url).out
    assert "Non-2xx" not in said, said
    return float(re.search(r"Requests/sec: *(\S+)", said)[1])


def litellm_proxy(lab, provider):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    model = {"model": "openai/m", "api_base": provider.url + "/v1", "api_key": "k"}
    lab.write(
        "litellm.yaml",
        json.dumps(
            {
                "model_list": [{"model_name": "m", "litellm_params": model}],
                "general_settings": {"master_key": "sk-bench-1234567890"},
                "litellm_settings": {"cache": True, "cache_params": {"type": "local"}},
            }
        ),
    )
    options = f"--config litellm.yaml --host 127.0.0.1 --port {port}".split()
    proxy = lab.start(
        BIN / "litellm", *options, env=OFFLINE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )

    def is_up():
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health/liveliness")

    eventually(is_up)
    return proxy, f"http://127.0.0.1:{port}/chat/completions"


def median_wait(host, path, body, sent):
    """For the whole reply, and for its first chunk from when the provider sent that."""
    connection, wholes, chunks = http.client.HTTPConnection(host), [], []
    for _ in range(1500):
        start = time.perf_counter()
        connection.request("POST", path, body)
        reply = connection.getresponse()
        reply.read1()
        chunks.append(time.perf_counter() - sent[0])
        reply.read()
        wholes.append(time.perf_counter() - start)
    return statistics.median(wholes), statistics.median(chunks)


def gateway(lab):
    """the gateway, beside LiteLLM's proxy with its cache in memory"""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    lab.freeze()
    sent = [0]
    provider = Provider(lambda call: sent.__setitem__(0, time.perf_counter()))
    ours = Gateway(lab, provider)
    rate = hits_per_second(lab, f"{ours.url.geturl()}/{CHAT}")
    figure("hits", rate, "a second", least=10_000)
    proxy, url = litellm_proxy(lab, provider)
    theirs = hits_per_second(lab, url)
    lab.kill(proxy)
    assert len(provider.calls) < 10, "they were not all hits"
    figure(f"hits / LiteLLM's {theirs:.0f} a second", rate / theirs, "×", least=20)

    ways = [
        (ours.url.netloc, f"{ours.url.path}/{CHAT}"),
        (provider.url[7:], "/v1/chat/completions"),
    ]
    (through, _), (direct, _) = (median_wait(*way, BODY, sent) for way in ways)
    figure("a miss adds", (through - direct) * 1e3, "ms", most=0.5)
    streamed = json.dumps(question(stream=True))
    (_, through), (_, direct) = (median_wait(*way, streamed, sent) for way in ways)
    figure("a chunk adds", (through - direct) * 1e3, "ms", most=1)
    ours.close()

    ours = Gateway(lab, provider)
    provider.tamper = lambda call: setattr(call, "stall_at", 2)
    replies = [ours.send(question(str(n), stream=True)).getresponse() for n in range(1000)]
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{ours.process.pid}/status").read_text())[1]
    figure("1,000 open streams", int(peak) / 1000, "MB", most=150)
    provider.go_on()
    assert all(reply.read().endswith(b"[DONE]\n\n") for reply in replies)
    ours.close()


def trace(lab):
    """an Inspect task of nine samples, all served"""
    shutil.copytree(ROOT / "tests/harnesses/files", lab.root, dirs_exist_ok=True)
    lab.freeze("*.py", "rubric.txt", "cases.jsonl")
    served = ["--gateway", f"--upstream=openai={Provider().url}/v1", "--upstream-id=openai=test"]
    task = [BIN / "inspect", *"eval task.py --model openai/gpt-4o-mini --epochs 3".split()]
    # With bytecode, as after an ordinary installation. Compiling would hide what tracing costs.
    variables = OFFLINE | {"PYTHONDONTWRITEBYTECODE": ""}
    works = (
        lambda more=more: lab("run", *served, *more, "--", *task, env=variables)
        for more in (["--trace"], [])
    )
    ratio("traced / not", *medians(*works, rounds=15), most=1.1)
