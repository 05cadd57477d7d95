"""The real OCI registry, on loopback."""

import json
import re

import bcrypt

from lab import ROOT, eventually

LOGIN = "user:hunter2"


class Registry:
    def __init__(self, lab, password=False, tls=False):
        self.lab = lab
        self.log = lab / "registry.log"
        config = {
            "version": "0.1",
            "http": {"addr": "127.0.0.1:0"},
            "storage": {"filesystem": {"rootdirectory": str(lab / "storage")}},
        }
        if password:
            lab.write("htpasswd", b"user:" + bcrypt.hashpw(b"hunter2", bcrypt.gensalt(4)))
            config["auth"] = {"htpasswd": {"realm": "test", "path": str(lab / "htpasswd")}}
        if tls:
            lab.sh(
                *"""openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem
                   -subj /CN=test -addext subjectAltName=IP:127.0.0.1""".split()
            )
            config["http"]["tls"] = {"certificate": "cert.pem", "key": "key.pem"}
        with open(self.log, "w") as log:
            lab.start(
                ROOT / "build/tools/usr/bin/docker-registry",
                "serve",
                lab.write("registry.yaml", json.dumps(config)),
                stdout=log,
                stderr=log,
            )
        self.host = eventually(lambda: re.search(r"listening on ([\d.:]+)", self.log.read_text()))[
            1
        ]

    def push(self, tag, *options):
        self.lab.sh(
            "skopeo",
            "--insecure-policy",
            "copy",
            "--all",
            "--dest-tls-verify=false",
            f"--dest-creds={LOGIN}",
            *(options or ["--preserve-digests"]),
            f"oci:images:{tag}",
            f"docker://{self.host}/team/pack:1.0",
        )
        return f"{self.host}/team/pack:1.0"
