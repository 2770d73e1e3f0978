"""A user's file as text."""

import codecs
import contextlib
import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from ..errors import CBQGError

STANDARD_INPUT = "-"
MAX_FILE_BYTES = 2**30
MAX_TEXT_CHARACTERS = 1_000_000
_BLOCK_BYTES = 2**20
# What English text is saved in. Among all code pages, a few accented letters are too little to choose by.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def file_type(path: Path) -> str:
    """The file's suffix in lower case, looking through `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a file, gzipped or not, or of standard input, with every line end as "\\n"."""
    return "".join(text_blocks(path, encoding))


def text_blocks(path: Path, encoding: str | None = None, any_size: bool = False) -> Iterator[str]:
    """`read_text` in runs of whole lines. With `any_size`, the size limit holds for each run and not for the file."""
    size = 0
    with opened(path) as file:
        while block := file.read(_BLOCK_BYTES):
            # In UTF-16, which has zero bytes, a line does not end with the byte of "\n".
            block += file.read(MAX_FILE_BYTES) if b"\0" in block else file.readline(MAX_FILE_BYTES)
            size = len(block) + (0 if any_size else size)
            check_size(size, path)
            yield decode(block, str(path), encoding)


def joined(blocks: Iterable[str], source: object) -> str:
    """The blocks as one text, within the size limit."""
    text = io.StringIO()
    for block in blocks:
        check_size(text.tell() + text.write(block), source)
    return text.getvalue()


def decode(content: bytes, source: str, encoding: str | None = None) -> str:
    try:
        encodings = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    except LookupError:
        raise CBQGError(f"There is no encoding {encoding!r}; try utf-8, utf-16 or cp1252.") from None
    # The library ranks by how ordinary the text looks, which can put Windows-1252 above valid UTF-8.
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, preemptive_behaviour=False, threshold=100)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise CBQGError(f"{source} is not text in {expected}. If it is text, name its encoding with --encoding.")
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        content = file.read(MAX_FILE_BYTES + 1)
    check_size(len(content), path)
    return content


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file's bytes as a stream, unzipped."""
    try:
        if str(path) == STANDARD_INPUT:
            yield sys.stdin.buffer
        else:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                yield file
    except (OSError, EOFError, zlib.error) as error:
        raise CBQGError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_package(path: Path) -> io.BytesIO:
    """The bytes of a workbook or Word file, if they are within the size limit once unpacked."""
    content = io.BytesIO(read_bytes(path))
    with contextlib.suppress(zipfile.BadZipFile):
        check_size(sum(member.file_size for member in zipfile.ZipFile(content).infolist()), path)
    content.seek(0)
    return content


def check_size(unpacked_bytes: int, source: object) -> None:
    if unpacked_bytes > MAX_FILE_BYTES:
        raise CBQGError(f"{source} holds more than {MAX_FILE_BYTES >> 30} GiB; split it.")


def check_text(text: str, where: str) -> str:
    """`text`, if the tokenizer can take it."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise CBQGError(f"{where} has {len(text):,} characters in one text; the limit is {MAX_TEXT_CHARACTERS:,}.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise CBQGError(f"{where} holds half of a Unicode surrogate pair, so its text is damaged.") from None
    return text
