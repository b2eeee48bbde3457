"""The pages of a PDF or a TIFF."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from PIL import ExifTags, Image, ImageSequence

from sightwise.core.errors import InputError
from sightwise.core.extras import require
from sightwise.media.decoding import check_pixels, corrupt, open_image, upright_rgb

MAX_PAGES = 5000

_PAGE_EDGE = 1754  # A4 at 150 dots an inch, where 8-point type is still legible.
_STAMP_CHARACTERS = 600
_REDUCED_COPY = 1
_PDFIUM = threading.Lock()  # It isn't thread-safe, even across documents.


class Pdf:
    def __init__(self, data: bytes, name: str) -> None:
        require("documents", "pypdfium2")
        self._data, self._name = data, name
        with self._document() as document:
            self.pages = _checked(len(document), name)

    def picture(self, page: int) -> Image.Image:
        with self._document() as document, closing(document[page - 1]) as sheet:
            with closing(sheet.render(_PAGE_EDGE / max(sheet.get_size()))) as bitmap:
                picture: Image.Image = bitmap.to_pil().convert("RGB")
            return picture

    def text(self, page: int) -> str | None:
        """A scan often has a few words of real text too, such as a stamp or a page number."""
        with self._document() as document, closing(document[page - 1]) as sheet:
            with closing(sheet.get_textpage()) as layer:
                text: str = layer.get_text_bounded()
            length = len(text.strip())
            is_scan = not length or (length < _STAMP_CHARACTERS and _has_large_picture(sheet))
            return None if is_scan else text

    @contextmanager
    def _document(self) -> Iterator[Any]:
        import pypdfium2 as pdfium

        with _PDFIUM:
            try:
                with closing(pdfium.PdfDocument(self._data)) as document:
                    document.init_forms()  # Or filled-in fields would be blank.
                    yield document
            except pdfium.PdfiumError as error:
                if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                    cause = f"{self._name} is encrypted; save a copy without its password"
                    raise InputError(cause) from None
                raise corrupt(self._name, error) from None


class Tiff:
    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name = data, name
        with self._opened() as image:
            kinds = (f.getexif().get(ExifTags.Base.NewSubfileType, 0) for f in _frames(image))
            self._frames = [n for n, kind in enumerate(kinds) if not kind & _REDUCED_COPY] or [0]
        self.pages = _checked(len(self._frames), name)

    def picture(self, page: int) -> Image.Image:
        with self._opened() as image:
            image.seek(self._frames[page - 1])
            check_pixels(image, self._name)
            return upright_rgb(image, self._name)

    def text(self, page: int) -> None:
        return None

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        with open_image(self._data, self._name) as image:
            try:
                yield image
            except InputError:
                raise
            except Exception as error:
                raise corrupt(self._name, error) from None


def _frames(image: Image.Image) -> Iterator[Image.Image]:
    return islice(ImageSequence.Iterator(image), 2 * MAX_PAGES)


def _has_large_picture(sheet: Any) -> bool:
    import pypdfium2.raw as raw

    boxes = (one.get_bounds() for one in sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > sheet.get_width() * sheet.get_height() / 5)


def _checked(pages: int, name: str) -> int:
    if pages > MAX_PAGES:
        raise InputError(f"{name} is too long: the limit is {MAX_PAGES:,} pages")
    if not pages:
        raise InputError(f"{name} has no pages")
    return pages
