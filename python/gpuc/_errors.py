"""A class for each of the library's error codes. Most are also the built-in exception that means the same."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from gpuc import _library as lib

__all__ = [
    "BufferSizeError",
    "CompileError",
    "DeviceInitError",
    "DeviceLostError",
    "Error",
    "FileError",
    "FileFormatError",
    "IndexOutOfRangeError",
    "InternalError",
    "InterruptError",
    "InvalidArgumentError",
    "InvalidShapeError",
    "KernelAssertionError",
    "LoopLimitError",
    "OutOfMemoryError",
    "UnsupportedError",
    "VulkanNotSupportedError",
]


class Error(Exception):
    """A failure that the library reported. If it lies in a kernel's source, `file`, `line` and `column` say where."""

    status: ClassVar[lib.Status]
    file: str | None = None
    line: int | None = None
    column: int | None = None


class InvalidArgumentError(Error, ValueError):
    status = "error_invalid_argument"


class InvalidShapeError(Error, ValueError):
    status = "error_invalid_shape"


class BufferSizeError(Error, ValueError):
    status = "error_buffer_size"


class IndexOutOfRangeError(Error, IndexError):
    status = "error_index_out_of_range"


class CompileError(Error):
    status = "error_compile"


class UnsupportedError(Error, NotImplementedError):
    status = "error_unsupported"


class FileFormatError(Error, ValueError):
    status = "error_file_format"


class FileError(Error, OSError):
    status = "error_io"


class OutOfMemoryError(Error, MemoryError):
    status = "error_out_of_memory"


class VulkanNotSupportedError(Error):
    status = "error_vulkan_not_supported"


class DeviceInitError(Error):
    status = "error_device_init"


class DeviceLostError(Error):
    status = "error_device_lost"


class KernelAssertionError(Error, AssertionError):
    status = "error_assertion"


class LoopLimitError(Error):
    status = "error_loop_limit"


class InternalError(Error):
    status = "error_internal"


class InterruptError(Error):
    """Work was stopped. What stopped it, such as KeyboardInterrupt, is usually raised in its place."""

    status = "error_interrupted"


CLASSES = {kind.status: kind for kind in Error.__subclasses__()}


def make_error(fields: lib.Error) -> Error:
    error = CLASSES.get(fields["code"], Error)(fields["message"])
    error.file, error.line, error.column = fields["file"], fields["line"] or None, fields["column"] or None
    return error
