"""What a function's bytecode does and reads, independent of comments and line numbers."""

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import resolve_name
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

from islands.core.imports import is_user_module


def describe_code(code: CodeType) -> list[Any]:
    """Return the signature, instructions and constants of `code`, without its docstring."""
    instructions = [
        (
            instruction.opname,
            instruction.argval if instruction.opcode in dis.hasconst else instruction.arg,
        )
        for instruction, successor in pairwise([*dis.get_instructions(code), None])
        if instruction and not (successor and successor.argval == "__firstlineno__")
    ]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [parameters, code.co_names, code.co_exceptiontable, *instructions]


def get_closure_variables(function: FunctionType) -> dict[str, Any]:
    """Return the closure variables of `function` that have a value, by name."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            variables[name] = cell.cell_contents
    return variables


def find_variables(function: FunctionType) -> dict[str, Any]:
    """Return the closure variables, globals and local imports that `function` reads, by name.

    A user's module is replaced by the attributes that the code names, such as `package.module.f`.
    """
    instructions = list(_walk_instructions(function.__code__))
    roots = get_closure_variables(function) | _import_local_modules(function, instructions)
    for instruction in instructions:
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            roots[name] = function.__globals__[name]
    names = dict.fromkeys(each.argval for each in instructions if isinstance(each.argval, str))
    variables, expanded_modules, queue = {}, set(), list(roots.items())
    for name, value in queue:
        if isinstance(value, ModuleType) and is_user_module(value.__name__):
            members = [(f"{name}.{key}", vars(value)[key]) for key in names if key in vars(value)]
            if members:  # Otherwise the module is passed on, and any of its members may be read.
                queue += [] if value in expanded_modules else members
                expanded_modules.add(value)
                value = value.__name__
        variables[name] = value
    return variables


def _walk_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            yield from _walk_instructions(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            yield instruction


def _import_local_modules(
    function: FunctionType, instructions: list[dis.Instruction]
) -> dict[str, ModuleType]:
    """Import the user's modules that the body of `function` imports. Libraries are skipped."""
    modules = {}
    for index, instruction in enumerate(instructions):
        if instruction.opname != "IMPORT_NAME":
            continue
        level, members = (operand.argval for operand in instructions[index - 2 : index])
        # An import that fails here also fails in the evaluation, which reports it.
        with suppress(Exception):
            name = resolve_name(
                "." * level + instruction.argval, function.__globals__["__package__"]
            )
            if is_user_module(package := name.partition(".")[0]):
                __import__(name, fromlist=members or ())
                modules[f"import {name}"] = import_module(name) if members else sys.modules[package]
    return modules
