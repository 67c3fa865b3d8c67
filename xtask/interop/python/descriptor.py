"""Compares a .proto file with the descriptor in the installed a2a-sdk.

Usage: descriptor.py MODULE INCLUDE_DIRECTORY PROTO
"""

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)


def main(module: str, include: str, proto: str) -> None:
    ours = set(facts(compile_proto(include, proto)))
    official = import_module(module).DESCRIPTOR.serialized_pb
    theirs = set(facts(FileDescriptorProto.FromString(official)))
    differences = [f"only ours: {fact}" for fact in sorted(ours - theirs)]
    differences += [f"only theirs: {fact}" for fact in sorted(theirs - ours)]
    if differences:
        sys.exit("\n".join(differences))
    print(f"{len(ours)} declarations")


def compile_proto(include: str, proto: str) -> FileDescriptorProto:
    with TemporaryDirectory() as directory:
        out = Path(directory, "descriptors")
        # The installed packages supply any google/api imports.
        includes = [f"-I{include}", f"-I{sysconfig.get_path('purelib')}"]
        run([sys.executable, "-m", "grpc_tools.protoc", *includes, f"-o{out}", proto], check=True)
        return FileDescriptorSet.FromString(out.read_bytes()).file[0]


def facts(file: FileDescriptorProto) -> Iterator[str]:
    """One line for each declaration, so that their order does not count."""
    yield from enum_facts(file.package, file.enum_type)
    yield from message_facts(file.package, file.message_type)
    for service in file.service:
        for method in service.method:
            request = "stream " * method.client_streaming + method.input_type
            response = "stream " * method.server_streaming + method.output_type
            yield f"rpc {file.package}.{service.name}/{method.name}({request}) {response}"


def enum_facts(scope: str, enums: Iterable[EnumDescriptorProto]) -> Iterator[str]:
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name} = {value.number}"


def message_facts(scope: str, messages: Iterable[DescriptorProto]) -> Iterator[str]:
    for message in messages:
        name = f"{scope}.{message.name}"
        yield f"message {name}"
        yield from enum_facts(name, message.enum_type)
        yield from message_facts(name, message.nested_type)
        for field in message.field:
            label = FieldDescriptorProto.Label.Name(field.label)
            kind = field.type_name or FieldDescriptorProto.Type.Name(field.type)
            # An `optional` field shows as a oneof of its own.
            if field.HasField("oneof_index"):
                label = f"oneof {message.oneof_decl[field.oneof_index].name}"
            yield f"{name}.{field.name} = {field.number}: {label} {kind}, JSON {json_name(field)}"


def json_name(field: FieldDescriptorProto) -> str:
    """Generated code may leave out a JSON name that is the default one."""
    first, *rest = field.name.split("_")
    return field.json_name or first + "".join(word.capitalize() for word in rest)


main(*sys.argv[1:])
