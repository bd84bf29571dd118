"""Passes a named tuple of arrays to compiled code as one pointer.

Numba would copy every array's seven or more fields into each call. With dozens of arrays, that copying takes a third
of an iteration and half of the compile time.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, unbox
from numba.np.arrayobj import populate_array

_WORD = ir.IntType(64)


def by_reference(*tuples: Any) -> list[Any]:
    """Compiled code reads each result's fields as it would the tuple's. They are C-ordered arrays, or such tuples."""
    return [None if parts is None else _Reference(parts) for parts in tuples]


class _Reference:
    """Holds each array's address and shape in a table, and keeps the arrays alive."""

    def __init__(self, parts: Any) -> None:
        words: list[int] = []
        self._numba_type_ = _type_of(_describe(parts, words))
        self.parts, self.table = parts, np.array(words, np.int64)
        self.address = self.table.ctypes.data


def _describe(part: Any, words: list[int]) -> tuple[Any, ...]:
    if isinstance(part, np.ndarray):
        assert part.flags.c_contiguous
        words += part.ctypes.data, *part.shape
        return part.dtype, part.ndim
    return type(part), *(_describe(item, words) for item in part)


@cache
def _type_of(description: tuple[Any, ...]) -> Any:
    kind, *rest = description
    if isinstance(kind, np.dtype):
        return types.Array(from_dtype(kind), rest[0], "C")
    return _ReferenceType(kind.__name__, tuple(zip(kind._fields, map(_type_of, rest), strict=True)))


class _ReferenceType(types.Type):
    def __init__(self, name: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.fields, self.offsets, self.words = dict(fields), {}, 0
        for field, kind in fields:
            self.offsets[field] = self.words
            self.words += kind.words if isinstance(kind, _ReferenceType) else 1 + kind.ndim
        self._key = name, fields
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self._key


@register_model(_ReferenceType)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _ReferenceType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@unbox(_ReferenceType)
def _unbox(kind: _ReferenceType, reference: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(reference, "address")
    table = c.builder.inttoptr(c.pyapi.long_as_longlong(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(table)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _ReferenceType

    def generic_resolve(self, kind: _ReferenceType, field: str) -> Any:
        return kind.fields.get(field)


@lower_getattr_generic(_ReferenceType)
def _read_field(context: Any, builder: Any, kind: _ReferenceType, table: Any, field: str) -> Any:
    start, part = builder.gep(table, [_WORD(kind.offsets[field])]), kind.fields[field]
    if isinstance(part, _ReferenceType):
        return start
    address, *shape = words = [builder.load(builder.gep(start, [_WORD(word)])) for word in range(1 + part.ndim)]
    for word in words:  # so that the reads are moved out of loops
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    strides = [_WORD(part.dtype.bitwidth // 8 if part.dtype != types.boolean else 1)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(part)(context, builder)
    data = builder.inttoptr(address, array.data.type)
    populate_array(
        array, data, cgutils.pack_array(builder, shape), cgutils.pack_array(builder, strides), strides[-1], None
    )
    return array._getvalue()
