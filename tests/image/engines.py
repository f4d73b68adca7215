"""Builds deploy/Dockerfile and runs its images: with Docker if an engine answers, and else with buildah."""

import ast
import hashlib
import json
import os
import platform
import shutil
import ssl
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from brokers import has_docker
from helpers import ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "maskwire"
# What the Dockerfile needs of python:3.11-slim-bookworm.
DEBOOTSTRAP = ("debootstrap", "--variant=minbase", "--include=python3,python3-venv,ca-certificates", "bookworm")
PIP_SETTINGS = ("index-url", "extra-index-url", "trusted-host", "proxy", "cert", "timeout", "default-timeout")
AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def build_image(target):
    """Gives the image as a context manager, which deletes it."""
    if has_docker():
        return DockerImage(target)
    if not (shutil.which("buildah") and shutil.which("debootstrap") and os.geteuid() == 0):
        pytest.fail("building an image needs a Docker engine, or root with buildah and debootstrap")
    return BuildahImage(target)


class Image(ExitStack):
    def __init__(self, target):
        super().__init__()
        self.name = f"localhost/maskwire-test:{target}-{uuid.uuid4().hex[:8]}"
        self.build_flags = ["--file", ROOT / "deploy" / "Dockerfile", "--target", target, "--tag", self.name, ROOT]

    def __enter__(self):
        try:
            self.build()
        except BaseException:
            self.close()
            raise
        return self


class DockerImage(Image):
    def build(self):
        subprocess.run(["docker", "build", *self.build_flags], check=True)
        self.callback(output, "docker", "rmi", "--force", self.name)

    def command(self, *arguments, entrypoint=None, **variables):
        name = f"maskwire-test-{uuid.uuid4().hex[:8]}"
        self.callback(subprocess.run, ["docker", "rm", "--force", name], capture_output=True)
        flags = [f"--name={name}", "--network=host", "--read-only", "--tmpfs=/tmp", "--cap-drop=ALL"]
        flags += [f"--entrypoint={entrypoint}"] if entrypoint else []
        return ["docker", "run", *flags, *(f"--env={k}={v}" for k, v in variables.items()), self.name, *arguments]

    def terminate(self, process):
        """Docker's client passes the signal to the entrypoint."""
        process.terminate()


class BuildahImage(Image):
    """Needs no container registry, since its base comes from Debian's packages."""

    def build(self):
        base = self._base()
        with tempfile.TemporaryDirectory() as folder:
            volumes = [f"--volume={source}:{target}:ro" for target, source in host_settings(Path(folder)).items()]
            flags = ["--isolation=chroot", "--ulimit=nofile=4096:4096", f"--build-arg=BASE={base}", *volumes]
            subprocess.run(["buildah", "bud", "--no-cache", "--force-rm", *flags, *self.build_flags], check=True)
        self.callback(output, "buildah", "rmi", self.name)
        config = json.loads(output("buildah", "inspect", "--type=image", self.name))["OCIv1"]["config"]
        self._entrypoint = config["Entrypoint"]
        self._container = output("buildah", "from", "--ulimit=nofile=4096:4096", self.name)
        self.callback(output, "buildah", "rm", self._container)

    def _base(self):
        name, files = f"{self.name}-base", base_files()
        container = output("buildah", "from", "scratch")
        self.callback(output, "buildah", "rm", container)
        output("buildah", "add", container, files, "/")
        output("buildah", "config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", "--env=LANG=C.UTF-8", container)
        output("buildah", "commit", "--quiet", container, name)
        self.callback(output, "buildah", "rmi", name)
        return name

    def command(self, *arguments, entrypoint=None, **variables):
        flags = ["--isolation=chroot", *(f"--env={name}={value}" for name, value in variables.items())]
        program = [entrypoint] if entrypoint else self._entrypoint
        return ["buildah", "run", *flags, self._container, "--", *program, *arguments]

    def terminate(self, process):
        """Signals the entrypoint, as an engine would."""
        children = psutil.Process(process.pid).children(recursive=True)
        [entrypoint] = [child for child in children if child.name() == self._entrypoint[0]]
        entrypoint.terminate()


def base_files():
    archive = CACHE / f"base-{hashlib.sha256(' '.join(DEBOOTSTRAP).encode()).hexdigest()[:12]}.tar"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            root = Path(scratch, "root")
            proxies = {f"{s}_proxy": apt_config("--format=%v", f"Acquire::{s}::Proxy") for s in ("http", "https")}
            env = os.environ | {name: proxy for name, proxy in proxies.items() if "://" in proxy}
            subprocess.run([*DEBOOTSTRAP, root, *debian_mirrors()[:1]], check=True, env=env)
            # As in the official image, `pip` and `python` are in /usr/local, and pip may install there.
            output("chroot", root, "/usr/bin/python3", "-m", "venv", "/usr/local")
            output("tar", "--create", f"--file={scratch}/base.tar", f"--directory={root}", "--exclude=*.deb", ".")
            Path(scratch, "base.tar").rename(archive)
    return archive


def apt_config(*arguments):
    return output("apt-config", "dump", "--no-empty", *arguments) if shutil.which("apt-config") else ""


def debian_mirrors():
    """Those that this host uses, if it runs Debian."""
    system = platform.freedesktop_os_release()
    if system["ID"] != "debian":
        return []
    wanted = f"Release: {system.get('VERSION_CODENAME')}", "Component: main"
    return output("apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)", *wanted).split()


def host_settings(folder):
    """Files with this host's mirrors, proxies and authorities, by where a build reads them. They stay out of the image.

    Buildah itself passes on the proxy variables.
    """
    listed = dict(line.split("=", 1) for line in output(sys.executable, "-m", "pip", "config", "list").splitlines())
    pip = {
        name: " ".join(ast.literal_eval(value).split())
        for section in ("global", "install", ":env:")
        for name in PIP_SETTINGS
        if (value := listed.get(f"{section}.{name}"))
    }
    bundles = {pip.get("cert"), os.environ.get("REQUESTS_CA_BUNDLE"), ssl.get_default_verify_paths().cafile}
    pip["cert"] = AUTHORITIES
    texts = {
        "/etc/pip.conf": "[global]\n" + "".join(f"{name} = {value}\n" for name, value in pip.items()),
        "/etc/apt/apt.conf.d/90host": apt_config("Acquire::http", "Acquire::https"),
        "/etc/apt/sources.list": "".join(f"deb {mirror} {DEBOOTSTRAP[-1]} main\n" for mirror in debian_mirrors()[:1]),
        AUTHORITIES: "\n".join(Path(path).read_text() for path in bundles if path and Path(path).is_file()),
    }
    files = {target: folder / Path(target).name for target, text in texts.items() if text}
    for target, file in files.items():
        file.write_text(texts[target] + "\n")
    return files
