"""A PDF's text. A page without any is an error, since no model would see what it shows."""

from typing import IO, Any

from tiebreak.inputs.rows import MAX_CHARACTERS, TOO_LONG, RowError


def read_pdf(file: IO[bytes]) -> str:
    import pypdfium2

    pages, length = [], 0
    try:
        with pypdfium2.PdfDocument(file) as pdf:
            pdf.init_forms()
            for number in range(len(pdf)):
                pages.append(_page_text(pdf, number))
                if (length := length + len(pages[-1])) > MAX_CHARACTERS:
                    raise RowError(TOO_LONG)
    except pypdfium2.PdfiumError:
        raise RowError("the PDF is damaged or needs a password") from None
    if blank := [str(number) for number, text in enumerate(pages, 1) if not text]:
        which = ", ".join(blank[:10]) + (f" and {len(blank) - 10} more" if blank[10:] else "")
        raise RowError(f"no text on page {which}; run OCR on scans, and remove blank pages")
    return "\n\n".join(pages)


def _page_text(pdf: Any, number: int) -> str:
    if pdf.formenv:
        # What was typed into a form becomes page text once flattened and loaded again.
        form = pdf[number]
        form.flatten()
        form.close()
    page = pdf[number]
    text: str = page.get_textpage().get_text_bounded()
    page.close()
    # PDFium marks a hyphen at the end of a line with U+0002.
    return text.replace("\r\n", "\n").replace("\x02", "-\n").strip()
