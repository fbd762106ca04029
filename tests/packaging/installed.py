"""What the tests of the packages and of deploy/ share."""

import shlex
from pathlib import Path

import yaml
from toolchain import ROOT, run

DEPLOY = ROOT / "deploy"


def script_output(command):
    """The path that a function of scripts/lib prints."""
    return Path(run("bash", "-c", f"source scripts/lib/common.sh; {command}", cwd=ROOT).strip())


def kubernetes():
    documents = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    return {document["kind"]: document for document in documents}


def container():
    [only] = kubernetes()["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    return only


def write_script(path, *command):
    """Makes a program that runs `command`, with its own arguments added."""
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)
    return path


def files_of_debian_packages(names):
    """The files of those packages, and of all that they depend on."""
    seen, waiting = set(), set(names)
    while waiting:
        seen |= waiting
        needs = run("dpkg-query", "--show", "--showformat=${Depends},", *waiting)
        waiting = {need.split()[0] for need in needs.split(",") if need.strip()} - seen
    return {Path(line).resolve() for line in run("dpkg-query", "--listfiles", *seen).splitlines()}
