"""Compiles Protobuf schemas, for registries that serve them only as source text."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

_SECONDS_TO_COMPILE = 60


def compile_sources(sources: Mapping[str, str], compiled: Iterable[FileDescriptorProto]) -> list[FileDescriptorProto]:
    """Gives the descriptor of each source, by its file's name. They may import each other and the `compiled` ones.

    Blocks while protoc runs, and raises ValueError if it refuses them.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder, given, made = (Path(scratch).resolve() / name for name in ("sources", "given", "made"))
        for name, text in sources.items():
            if not (path := (folder / name).resolve()).is_relative_to(folder):
                raise ValueError("the name of a schema leads out of its folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        given.write_bytes(FileDescriptorSet(file=compiled).SerializeToString())
        command = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={folder}", f"--descriptor_set_in={given}"]
        command += [f"--descriptor_set_out={made}", *(str(folder / name) for name in sources)]
        if subprocess.run(command, capture_output=True, timeout=_SECONDS_TO_COMPILE, check=False).returncode:
            raise ValueError("protoc refuses the schema")
        return list(FileDescriptorSet.FromString(made.read_bytes()).file)
