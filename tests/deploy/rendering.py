"""Runs the files' own tools, and turns what they render into a command that can run without a container."""

import functools
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from helpers import environment, unavailable
from maskwire.cli import app
from maskwire.service.topics import check_names
from maskwire.settings.loading import load_settings, read_secret

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CHART = ROOT / "deploy" / "helm" / "maskwire"
COMPOSE = ROOT / "deploy" / "compose"
LEAST = ("--values", HERE / "least.yaml")
MOST = (*LEAST, "--values", HERE / "most.yaml")
_FETCHED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "maskwire" / "check-tools" / "bin"


@functools.cache
def _command(name):
    if found := shutil.which(name) or shutil.which(name, path=_FETCHED):
        return (found,)
    plugin = ("docker", "compose")
    if name == "docker-compose" and shutil.which("docker"):  # noqa: SIM102
        if subprocess.run([*plugin, "version"], capture_output=True).returncode == 0:
            return plugin
    return unavailable(f"{name} is missing; deploy/install-check-tools fetches it")


def tool(name, *arguments, fails=False, **variables):
    """Its output, or its errors if it is meant to fail."""
    env = {key: value for key, value in environment().items() if key != "GRAFANA_PASSWORD"} | variables
    done = subprocess.run([*_command(name), *map(str, arguments)], capture_output=True, text=True, env=env)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stderr if fails else done.stdout


@functools.cache
def manifests(*arguments, release="maskwire"):
    """The chart's objects by kind and name."""
    rendered = tool("helm", "template", release, CHART, "--namespace=data", *arguments)
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(rendered) if item}


def compose(*files, fails=False, **variables):
    named = [f"--file={COMPOSE / name}" for name in ("compose.yaml", *files)]
    # Not the .env of whoever runs the tests.
    output = tool(
        "docker-compose", *named, f"--env-file={os.devnull}", "config", "--format=json", fails=fails, **variables
    )
    return output if fails else json.loads(output)["services"]


def parse_command(arguments):
    """The options, as the real command reads them. Raises if it does not take them."""
    name, *options = arguments
    return app.commands[name].make_context(name, options).params


@dataclass
class Launch:
    """What a container would run."""

    arguments: list[str]
    variables: dict[str, str]

    def settings(self, monkeypatch, caplog):
        """Those of its variables and files, which must be all that a command beside it needs."""
        parse_command(self.arguments)
        for name, value in self.variables.items():
            monkeypatch.setenv(name, value)
        settings = load_settings()
        check_names(settings)
        assert read_secret(settings)
        assert caplog.messages == []
        return settings


def launch_pod(objects, workload, secrets, folder):
    """Does the kubelet's part for the workload's first pod, with `folder` as the root of its mounts."""
    pod = objects[workload]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        place = folder / mount["mountPath"].lstrip("/")
        place.mkdir(parents=True)
        for name, text in _files(volumes[mount["name"]], objects, secrets).items():
            (place / name).write_text(text)
    variables = {}
    for variable in container["env"]:
        match variable:
            case {"value": str(value)}:
                value = f"{folder}{value}" if value.startswith("/") else value
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                value = secrets[name][key]
            case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                value = f"{workload[1]}-0"
            case _:
                raise AssertionError(f"not a variable: {variable}")
        assert variable["name"] not in variables
        variables[variable["name"]] = value
    return Launch([re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], a) for a in container["args"]], variables)


def _files(volume, objects, secrets):
    if "configMap" in volume:
        return objects["ConfigMap", volume["configMap"]["name"]]["data"]
    sources = [source["secret"] for source in volume.get("projected", {}).get("sources", ())]
    return {item["path"]: secrets[source["name"]][item["key"]] for source in sources for item in source["items"]}
