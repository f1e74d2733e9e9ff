"""Decodes text as editors, spreadsheets and Windows save it."""


def decode_text(data: bytes) -> str:
    """Text with `\\n` line ends, from UTF-8, marked UTF-16 or UTF-32, or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    if not data.lstrip(b"\xef\xbb\xbf\xff\xfe"):
        return ""  # The library would log that it could not decode it.
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")
